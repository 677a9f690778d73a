"""What a repository alone holds, as versions: its refs and stashes, their packs, and its settings."""

from __future__ import annotations

from cmdguard._agent.checkpoints import packing
from cmdguard._agent.checkpoints.contents import open_plain
from cmdguard._agent.checkpoints.stamps import stamp_of
from cmdguard._agent.checkpoints.versions import BRANCHES, MEGABYTE, STASH, Unsaved, Version
from cmdguard._analysis.facts import history
from cmdguard._analysis.facts.git import Failed
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.copying import Copier
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.checkpoints.repositories import GitFolders
    from cmdguard._analysis.facts.git import Git

_TRUNKS = (f"{BRANCHES}main", f"{BRANCHES}master")
_MAX_STASHED_PATHS = 1_000


def versions_of(
    repository: GitFolders, git: Git, record: Record, copier: Copier, retries: bool
) -> tuple[list[Version], bool]:
    """With whether all was packed in time. `retries` is for the packs that have failed before."""
    living, heads = record.journal.living, repository.heads(git)
    named = _named(repository, heads, git, living)
    # The trunk goes first, so that a history too large to save takes no branch's own commits with it.
    tips = [each.stamp for each in sorted(named, key=lambda v: (v.name not in _TRUNKS, v.kind != "head"))]
    graph = packing.unpushed(git, tips)
    # A project has thousands of tags, and its remote has them too.
    named = [each for each in named if not each.name.startswith("refs/tags/") or each.stamp in graph]
    if not record.settings.checkpoints_enabled:
        return named, True
    most = record.settings.checkpoints_max_file_mb * MEGABYTE
    packs = [each for each in living.values() if each.kind == "pack" and each.scope == repository.common]
    if retries:
        packs = [each for each in packs if each.unsaved in ("", packing.too_large(most))]
    work = packing.Packing(git, Version(repository.home, "", "pack", repository.common), copier.kept, most)
    found = [*named, *work.packs(graph, tips, packs)]
    return [*found, _settings(repository, heads[repository.home], living, copier)], work.is_done


def _settings(
    repository: GitFolders, head: str, known: dict[tuple[str, str], Version], copier: Copier
) -> Version:
    """With its remotes, which say where the rest of its history is."""
    detail = f"{head}\0{os.path.relpath(repository.common, repository.home)}"
    version = Version(repository.home, "repository", "repository", repository.common, detail=detail)
    try:
        with open_plain(f"{repository.common}/config") as file:
            stamp = f"{stamp_of(os.fstat(file.fileno()))} {head}"
            if (old := known.get(version.key)) and old.stamp == stamp:
                return old
            copy = copier.kept(file.read())
    except (OSError, Unsaved):
        return version
    return version._replace(stamp=stamp, size=copy.size, content=copy.content)


def _named(
    repository: GitFolders, heads: dict[str, str], git: Git, known: dict[tuple[str, str], Version]
) -> list[Version]:
    """Its branches, tags, notes, heads and stashes, the oldest stash first. `known` spares asking again."""
    home, scope = repository.home, repository.common
    fields = "%(refname)%00%(objectname)%00%(*objectname)%00%(symref)%00%(subject)%00%(committerdate:unix)"
    rows = git.lines("for-each-ref", f"--format={fields}", BRANCHES, "refs/tags/", "refs/notes/", STASH)
    refs = {
        name: Version(home, name, "ref", scope, "", peeled or commit, detail)
        for name, commit, peeled, target, detail in (row.split("\0", 4) for row in rows)
        if not target
    }
    found = [each for name, each in refs.items() if name != STASH]
    for top, head in heads.items():
        if head in refs:
            found.append(Version(top, "HEAD", "head", scope, head, refs[head].stamp, refs[head].detail))
        elif head.isalnum():
            found.append(Version(top, "HEAD", "head", scope, "", head, "a detached HEAD"))
    if STASH in refs:
        for commit, message in reversed(history.stashes(git)):
            stash = Version(home, f"{STASH} {commit}", "stash", scope, "", commit)
            found.append(known.get(stash.key) or stash._replace(detail=_described(git, commit, message)))
    return found


def _described(git: Git, stash: str, message: str) -> str:
    try:
        paths = history.stashed_paths(git, stash)[:_MAX_STASHED_PATHS]
    except (Failed, ValueError):  # It is no stash as git makes them.
        paths = ()
    return "\0".join([message, *(path[len(git.top) + 1 :] for path in paths)])
