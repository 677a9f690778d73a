"""Where work lives on that has left its place: in a copy, a commit, a stash, an archive or other files."""

from __future__ import annotations

import time
from functools import cache, cached_property

from cmdguard._agent.checkpoints import likeness
from cmdguard._agent.checkpoints.contents import open_plain
from cmdguard._agent.checkpoints.likeness import MAX_COMPARED_BYTES
from cmdguard._agent.checkpoints.repositories import blobs, only_in, repository_at
from cmdguard._agent.checkpoints.versions import FILES, REFS
from cmdguard._analysis.facts.changes import blob_id
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cmdguard._agent.checkpoints.aftermath import Aftermath
    from cmdguard._agent.checkpoints.likeness import Parts
    from cmdguard._agent.checkpoints.versions import Version
    from cmdguard._analysis.facts.git import Git

_MOVED_SHARE = 2 / 3  # Of the work. Files of one kind have much in common, so an edit's share would not do.
_MAX_COMMITS = 200
_MAX_FILES = 100  # Of those that the call or a range of commits has written.
_MAX_WRITTEN_BYTES = 2_000_000
_MAX_TIPS = 20
_MAX_ASKED = 20_000
_MAX_NAMESAKES = 20
_MAX_ARCHIVES = 20
_ARCHIVES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")


class _Edit(NamedTuple):
    path: str
    old: bytes
    new: bytes
    version: Version | None = None  # None for one in a commit.


class Remains:
    def __init__(self, aftermath: Aftermath, heirs: dict[int, Version]) -> None:
        """`heirs` is filled in: where each version that was moved lives on, by its number."""
        self._after, self._heirs = aftermath, heirs
        self._new_blobs, self._in_tips = cache(self._find_new_blobs), cache(self._find_in_tips)
        self._added = cache(self._find_added)

    def of_file(self, version: Version) -> str:
        """Its fate, or empty if it is lost. The cheaper questions come first."""
        if fate := self._as_it_was(version):
            return fate
        if not version.content:
            return ""
        if self.is_committed(version):
            return "committed"
        if version.content in self._packed or self._is_unpacked(version):
            return "copied"
        return "moved" if self._is_in_other_files(version) else self.in_git(version)

    def _as_it_was(self, version: Version) -> str:
        heir = self._holders.get(version.content) or self._holders.get(version.identity)
        # An older file with the same content is no copy of it.
        if heir and heir.path != version.path and heir.born > version.born:
            self._heirs[version.number] = heir
            return "moved" if heir in self._after.born else "copied"
        return "stashed" if version.path in self.stashed else ""

    @cached_property
    def _holders(self) -> dict[str, Version]:
        born = self._after.born
        files = [*sorted(self._after.living.values(), key=lambda each: each.born), *born]
        found = {each.content: each for each in files if each.kind == "file" and each.size and each.content}
        return found | {each.identity: each for each in born if each.kind in FILES}

    @cached_property
    def stashed(self) -> set[str]:
        stashes = [each for each in self._after.born if each.kind == "stash"]
        return {path for each in stashes for path in self._after.record.journal.stashed_paths(each)}

    def _new_commits(self, top: str, repository: str, *options: str) -> list[str]:
        """Those that the call has put refs on, and that no ref had before."""
        after, born = self._after, {each.number for each in self._after.born}
        untouched = [each for each in after.living.values() if each.number not in born]
        old = _tips_among([*after.ended, *untouched], repository)
        revisions = [*_tips_among(after.born, repository), *(f"^{tip}" for tip in old)]
        options += ("--ignore-missing", f"--max-count={_MAX_COMMITS}", "--stdin")
        return after.git(top).lines("rev-list", *options, given=revisions)

    def _find_new_blobs(self, top: str, repository: str) -> set[str]:
        """Their ids, and their paths as far as the first line."""
        rows = self._new_commits(top, repository, "--objects", "--missing=allow-any")
        return {word for row in rows for word in row.split(" ", 1)}

    def is_committed(self, version: Version) -> bool:
        """By this call: as it was, or as a hook or an earlier part of the call has edited it."""
        after, head = self._after, self._after.head_of(version)
        tips = _tips_among(after.born, head.scope) if head and version.content else []
        if not (head and tips and (top := after.top_of(version))):
            return False
        data = after.data(version)
        if blob_id(data, tips[0]) in (written := self._new_blobs(top, head.scope)):
            return True
        if not (after.has_commits and version.inner.partition("\n")[0] in written):
            return False
        names = [f"{tip}:{version.inner}" for tip in tips[:4]]
        found = [text for _, _, text in blobs(after.git(top), names, version.size + MAX_COMPARED_BYTES)]
        before = after.committed(version) if found else b""
        return any([new and new != before and likeness.keeps(data, new, before) for new in found])

    def _tips(self, top: str) -> dict[str, str]:
        """The commits that a file may well have been taken from, each with the fate that it means."""
        git, repository = self._after.git(top), repository_at(top)
        options = ("--sort=-committerdate", f"--count={_MAX_TIPS}", "--format=%(objectname)")
        tips = git.lines("for-each-ref", *options, "refs/heads", "refs/remotes")
        stashes = [v.stamp for v in self._after.living.values() if v.kind == "stash"][-_MAX_TIPS:]
        stashes += repository.autostashes() if repository else []
        return dict.fromkeys(tips, "discarded") | {
            s + end: "stashed" for s in stashes for end in ("", "^2", "^3")
        }

    def _find_in_tips(self, scope: str, top: str) -> dict[tuple[str, str], str]:
        """The fate of each blob that they have at a path where the call has ended something."""
        ended = [v for v in self._after.ended if v.scope == scope and v.content and v.state != "ignored"]
        tips, names = self._tips(top), dict.fromkeys([v.inner for v in ended if "\n" not in v.path])
        asked = [(name, tip) for name in names for tip in tips][:_MAX_ASKED]
        question = [f"{tip}:{name}" for name, tip in asked]
        found = self._after.git(top).lines("cat-file", "--batch-check=%(objectname)", given=question)
        return {(name, blob): tips[tip] for (name, tip), blob in zip(asked, found, strict=True)}

    def in_git(self, version: Version) -> str:
        """Its fate, if a branch or a stash has just this at its path."""
        after, head = self._after, self._after.head_of(version)
        if not (head and version.content and version.state != "ignored" and (top := after.top_of(version))):
            return ""
        found = self._in_tips(version.scope, top)
        return found.get((version.inner, blob_id(after.data(version), head.stamp)), "")

    @cached_property
    def _packed(self) -> set[str]:
        archives = list(filter(_is_archive, self._after.born))[:_MAX_ARCHIVES]
        return {content for each in archives for content in self._contents_in(each)}

    def _is_unpacked(self, version: Version) -> bool:
        inside = self._contents_in(version) if self._after.born and _is_archive(version) else set()
        return bool(inside) and inside <= {each.content for each in self._after.living.values()}

    def _contents_in(self, archive: Version) -> set[str]:
        from cmdguard._agent.checkpoints.archives import contents_in

        with self._after.record.contents.open(archive.content) as file:
            return contents_in(file, self._after.deadline)

    @cached_property
    def _written(self) -> list[Version]:
        return [each for each in self._after.born if each.kind == "file" and each.content]

    @cached_property
    def _new_by_name(self) -> dict[str, list[Version]]:
        found: dict[str, list[Version]] = {}
        for each in self._written:
            if each.key not in self._after.earlier:
                found.setdefault(os.path.basename(each.path), []).append(each)
        return found

    @cached_property
    def _edits(self) -> list[_Edit]:
        """What the call has done to files, as far as there is time to read it."""
        after, edits, room = self._after, [], _MAX_WRITTEN_BYTES
        files = sorted(self._written, key=lambda each: each.state == "ignored")[:_MAX_FILES]
        for each in files:
            if each.size <= room:
                room -= each.size
                earlier = after.earlier.get(each.key)
                old = after.data(earlier) if earlier and earlier.content else after.committed(each, files)
                edits.append(_Edit(each.path, old, after.data(each), each))
        heads = {v.scope: v for v in after.born if v.kind in ("ref", "head") and after.has_commits}
        for repository, head in heads.items():
            if top := after.record.top_of(head):
                edits += _edits_in(after.git(top), self._new_commits(top, repository))
        return edits

    def _find_added(self, parts: Parts) -> list[tuple[set[object], Version | None]]:
        return [(parts(edit.new) - parts(edit.old), edit.version) for edit in self._edits]

    def _is_in_other_files(self, version: Version) -> bool:
        """It was moved and edited, split up, or joined to another."""
        after = self._after
        if not (self._written or after.has_commits) or time.monotonic() > after.deadline:
            return False
        if version.detail == "database" or version.size > MAX_COMPARED_BYTES:
            return False
        data = after.data(version)
        parts = likeness.parts_for(version.path, data)
        work = parts(data) - parts(after.committed(version))
        namesakes = self._new_by_name.get(os.path.basename(version.path), [])[:_MAX_NAMESAKES]
        added = [*((parts(after.data(each)), each) for each in namesakes), *self._added(parts)]
        shares = [(work & new, heir) for new, heir in added if not heir or heir.path != version.path]
        if len({part for share, _ in shares for part in share}) <= len(work) * _MOVED_SHARE:
            return False
        if heir := max(shares, key=lambda each: len(each[0]))[1]:
            self._heirs[version.number] = heir
        return True

    def has_work_of(self, ref: Version, top: str, kept: list[str]) -> bool | None:
        """Whether the files or the call's commits have what only that ref had. None if it added nothing."""
        git = self._after.git(top)
        if ref.kind == "stash":
            base, _, *untracked = git.lines("rev-parse", f"{ref.stamp}^@")
            commits = [f"{ref.stamp} {base}", *untracked]
        else:
            commits = only_in(git, [ref.stamp], kept, f"-{_MAX_COMMITS}")
        tops = {v.path for v in self._after.living.values() if v.kind == "head" and v.scope == ref.scope}
        total = left = 0
        for edit in _edits_in(git, commits):
            parts = likeness.parts_for(edit.path, edit.new)
            work = parts(edit.new) - parts(edit.old)
            missing = work.difference(*(parts(_start_of(f"{each}/{edit.path}")) for each in tops))
            if missing:
                missing = missing.difference(*(new for new, _ in self._added(parts)))
            total, left = total + len(work), left + len(work) - len(missing)
        return left > total * _MOVED_SHARE if total else None

    def is_rewritten(self, ref: Version, now: Version, top: str) -> bool:
        """By a rebase, which keeps the last subject, or by amending alone."""
        git = self._after.git(top)
        if not (self._after.has_commits and git.lines("rev-list", "-1", now.stamp, f"^{ref.stamp}", "--")):
            return False
        if now.subject == ref.subject:
            return True
        entries = git.lines("log", "--walk-reflogs", "-20", "--format=%H %gs", ref.name, "--")
        for commit, _, step in (entry.partition(" ") for entry in entries):
            if commit == ref.stamp or not step.startswith("commit"):
                return commit == ref.stamp
        return False


def _tips_among(versions: Iterable[Version], repository: str) -> list[str]:
    return list(dict.fromkeys([v.stamp for v in versions if v.kind in REFS and v.scope == repository]))


def _edits_in(git: Git, commits: list[str]) -> list[_Edit]:
    """Of commits that are listed the newest first, taken together. Their paths are relative."""
    options = ("--stdin", "-r", "-z", "--root", "--no-commit-id", "--no-renames")
    fields = os.fsdecode(git.output("diff-tree", *options, given=commits)).split("\0") if commits else []
    sides: dict[str, tuple[str, str]] = {}
    for row, path in zip(fields[::2], fields[1::2], strict=False):
        old, new = row.split()[2:4]
        if path in sides or len(sides) < _MAX_FILES:
            sides[path] = old, sides[path][1] if path in sides else new
    names = [name for pair in sides.values() for name in pair]
    found = {name: data or b"" for name, _, data in blobs(git, names, _MAX_WRITTEN_BYTES // 10)}
    return [_Edit(path, found.get(old, b""), found.get(new, b"")) for path, (old, new) in sides.items()]


def _start_of(path: str) -> bytes:
    try:
        with open_plain(path) as file:
            return file.read(MAX_COMPARED_BYTES)
    except OSError:
        return b""


def _is_archive(version: Version) -> bool:
    return version.kind == "file" and bool(version.content) and version.path.lower().endswith(_ARCHIVES)
