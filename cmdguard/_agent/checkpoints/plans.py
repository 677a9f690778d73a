"""What it takes to bring versions back, and what stands in their way. Planning changes no project."""

from __future__ import annotations

import stat
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from cmdguard._agent.checkpoints.contents import digest_at, logs_of, open_plain
from cmdguard._agent.checkpoints.history import patience
from cmdguard._agent.checkpoints.likeness import MAX_COMPARED_BYTES, is_binary
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.repositories import blobs, repository_at
from cmdguard._agent.checkpoints.versions import FILES, INDEX, MEGABYTE, REFS, Checkpoint, Unsaved, Version
from cmdguard._analysis.facts import Unavailable, history
from cmdguard._analysis.facts.git import Git
from cmdguard._core.platform import native, os
from cmdguard._core.wildcards import is_within

OUTSIDE = "_outside"  # Under `--to`, the folder for what was not in the project.
_SUPERSEDED = "it has been worked on since"
_BEHIND_ITS_BRANCH = "it has been worked on since, and `git diff` shows what it lacks of its branch"
_POINTER = b"version https://git-lfs"


class UndoStep(NamedTuple):
    version: Version
    place: str  # The path that is written, or the ref. Empty for the index.
    obstacle: str = ""
    data: bytes | None = None  # In place of the version's own content: merged with later work, or git's.
    now: str = ""  # The commit that the ref has now.
    tree: str = ""  # The work tree whose index moves with the ref.

    @property
    def is_superseded(self) -> bool:
        return self.obstacle == _SUPERSEDED

    @property
    def is_file(self) -> bool:
        return self.version.kind in (*FILES, "folder")


class UndoPlan(NamedTuple):
    sources: tuple[Checkpoint, ...] = ()
    steps: tuple[UndoStep, ...] = ()
    gaps: tuple[Version, ...] = ()  # What it would have had, but was not saved.
    passed_over: tuple[Checkpoint, ...] = ()  # A later loss, which cannot simply come back.

    def with_files(self, steps: tuple[UndoStep, ...]) -> UndoPlan:
        """They take the place of any other step for the same file."""
        places = {step.place for step in steps}
        return self._replace(steps=tuple(step for step in self.steps if step.place not in places) + steps)

    @property
    def can_restore(self) -> bool:
        return any(not step.obstacle and step.version.kind != "folder" for step in self.steps)


class Planner:
    def __init__(
        self, record: Record, source: Checkpoint, spares_later_work: bool, merges: bool = True
    ) -> None:
        self._record, self._journal, self._source = record, record.journal, source
        self._spares_later_work, self._merges = spares_later_work, merges
        self._committed_between = cache(self._find_committed)
        self._head_at = cache(self._find_head)

    def _git(self, top: str) -> Git:
        return Git(top, self._record.environ, patience())

    def plan(self, versions: list[Version]) -> UndoPlan:
        gaps = [each for each in versions if each.unsaved and (each.kind not in FILES or self.differs(each))]
        if self._spares_later_work:  # Someone has written it again.
            gaps = [each for each in gaps if each.kind not in FILES or not self._has_later_work(each)]
        saved = [each for each in versions if not each.unsaved]
        coming = {each.scope for each in saved if each.kind == "repository"}
        # So that a repository which format 1 saved as files counts too.
        coming |= {each.path.removesuffix("/HEAD") for each in saved if each.path.endswith("/.git/HEAD")}
        steps: list[UndoStep | None] = []
        for ref in filter(None, [self._ref_step(each, coming) for each in saved if each.kind in REFS]):
            steps.append(ref)
            if ref.tree and ref.version.fate == "reset":
                steps += self._brought_along(ref, saved)
        moving = {step.tree for step in steps if step and step.tree}
        for each in saved:
            if each.kind in (*FILES, "folder"):
                steps.append(self._file_step(each))
            elif each.kind in INDEX:
                steps += self._index_steps(each, saved, each.scope in moving)
            elif each.kind == "repository" and not os.path.exists(f"{each.scope}/HEAD"):
                steps.append(UndoStep(each, each.scope, obstacle(each._replace(kind="folder"), each.scope)))
        return UndoPlan((self._source,), tuple(filter(None, steps)), tuple(gaps))

    def differs(self, version: Version) -> bool:
        now = self._journal.living.get(version.key)
        if version.kind == "file" and not version.content:
            return now is None or now.number != version.number
        if now and now.detail == "database" and logs_of(now.path):
            return now.content != version.content
        return differs(version, version.path)

    def _find_head(self, top: str, tick: int) -> str:
        where = "path = ?1 and name = 'HEAD' and born <= ?2 and (died = 0 or died > ?2)"
        return next((each.stamp for each in self._journal.versions(where, top, tick)), "")

    def _find_committed(self, top: str, then: str) -> frozenset[str]:
        """The paths that the commit which is checked out has otherwise than an earlier one had."""
        now = self._journal.living.get((top, "HEAD"))
        if not then or now is None or now.stamp == then:
            return frozenset()
        try:
            names = self._git(top).fields("diff-tree", "-r", "-z", "--name-only", then, now.stamp)
        except Unavailable:
            return frozenset()
        return frozenset(f"{top}/{name}" for name in names)

    def committed_since(self) -> Iterator[Version]:
        """The files that commits have changed since the source's moment, by their names alone."""
        for top in [each.path for each in self._journal.living.values() if each.kind == "head"]:
            paths = self._committed_between(top, self._head_at(top, self._source.tick))
            yield from (Version(path, "", "file", top) for path in sorted(paths))

    def _is_committed_since(self, version: Version, tick: int) -> bool:
        return version.path in self._committed_between(version.scope, self._head_at(version.scope, tick))

    def _file_step(self, version: Version) -> UndoStep | None:
        if not self.differs(version):
            return None
        step = UndoStep(version, version.path, obstacle(version, version.path))
        if step.obstacle or version.kind == "folder" or not version.died:
            return step
        is_committed = self._is_committed_since(version, version.died)
        if self._spares_later_work and is_committed and version.key not in self._journal.living:
            return None
        if not (is_committed or self._has_later_work(version)):
            return step
        merged = self._merged(version) if self._merges else None
        if merged is not None:
            return step._replace(data=merged) if merged != _read(version.path) else None
        return step._replace(obstacle=_SUPERSEDED) if self._spares_later_work else step

    def _has_later_work(self, version: Version) -> bool:
        """What a program has made of the file since is no one's work."""
        if not os.path.lexists(version.path):
            return False
        later = self._journal.versions("path = ? and name = '' and born > ?", version.path, version.died)
        is_the_calls = [bool(each.maker) and each.maker == version.taker for each in later]
        return any(
            each.kind in FILES and each.origin not in ("made", "remade") and not own
            for each, own in zip(later, is_the_calls, strict=True)
        )

    def _merged(self, version: Version) -> bytes | None:
        """The lost work and the later one together, if they touch different lines."""
        contents, top = self._record.contents, version.scope
        if version.kind != "file" or version.size > MAX_COMPARED_BYTES or not repository_at(top):
            return None
        left = self._journal.versions("path = ? and name = '' and born = ?", version.path, version.died)
        try:
            if left:
                base = contents.read(left[0].content)
            else:
                base = self._in_commit(self._head_at(top, version.died), version)
            return self._merge(version, base, contents.read(version.content))
        except (OSError, Unsaved, Unavailable):
            return None

    def _in_commit(self, commit: str, file: Version) -> bytes:
        found = blobs(self._git(file.scope), [f"{commit}:{file.inner}"], MAX_COMPARED_BYTES)
        return next((data or b"" for _, _, data in found), b"")

    def _merge(self, file: Version, base: bytes, lost: bytes) -> bytes | None:
        contents, texts = self._record.contents, {".now": _read(file.path), ".base": base, ".lost": lost}
        if not all(text and not is_binary(text) for text in texts.values()):
            return None
        try:
            for ending, text in texts.items():
                with contents.draft(ending) as draft:
                    draft.write(text or b"")
            drafts = [native(f"{contents.folder}/draft{ending}") for ending in texts]
            return self._git(file.scope).output("merge-file", "--stdout", "--quiet", *drafts)
        except (OSError, Unavailable):
            return None  # They conflict.
        finally:
            contents.remove(f"draft{ending}" for ending in texts)

    def _index_steps(
        self, version: Version, others: list[Version], is_head_back: bool
    ) -> list[UndoStep | None]:
        now = self._journal.living.get(version.key)
        if now and (now.stamp == version.stamp or (now.content and now.content == version.content)):
            return []
        since = version.died if is_head_back else max(version.died - 1, version.born)
        if version.fate == "committed" or self._is_committed_since(version, since):
            return []
        if self._spares_later_work and now and now.born > version.died and now.maker != version.taker:
            return []
        has_index = repository_at(version.scope) or any(
            v.key == (version.scope, "repository") for v in others
        )
        steps: list[UndoStep | None] = [UndoStep(version, "")] if has_index else []
        has_file = os.path.lexists(version.path) or any(
            v.key == (version.path, "") and v.kind in FILES for v in others
        )
        if version.kind == "staged" and not has_file:  # It is all that is left of the file.
            file = as_file(version)
            steps.append(UndoStep(file, file.path, obstacle(file, file.path)))
        return steps

    def _ref_step(self, version: Version, coming: set[str]) -> UndoStep | None:
        if version.kind == "head" and version.state:
            return None
        if not (top := self._record.top_of(version)):
            is_coming = version.scope in coming
            return UndoStep(version, version.ref, "" if is_coming else "its repository is gone")
        git = self._git(top)
        try:
            if version.kind == "stash":
                return None if version.stamp in dict(history.stashes(git)) else UndoStep(version, version.ref)
            if not (now := history.commit_of(git, version.ref)):
                return UndoStep(version, version.ref)
            if _has(git, now, version.stamp):
                return None
            if step := self._moved_back(version, now, git):
                return step
            apart = f"{version.ref}-recovered-{version.stamp[:8]}"
            return None if history.commit_of(git, apart) else UndoStep(version, apart)
        except Unavailable as problem:
            return UndoStep(version, version.ref, str(problem))

    def _moved_back(self, version: Version, now: str, git: Git) -> UndoStep | None:
        """Only from where the call left it, and not under another work tree."""
        left = self._journal.versions("path = ? and name = ? and born = ?", *version.key, version.died)
        heads = {
            v.path: v.state
            for v in self._journal.living.values()
            if (v.kind, v.scope) == ("head", version.scope)
        }
        own = self._record.project if self._record.project in heads else version.path
        trees = {top for top, branch in heads.items() if branch == version.name}
        if all(each.stamp != now for each in left) or trees - {own}:
            return None
        # A commit that git has pruned cannot be read until it is back, so then only the branch moves.
        tree = own if trees and history.commit_of(git, version.stamp) else ""
        return UndoStep(version, version.ref, now=now, tree=tree)

    def _brought_along(self, branch: UndoStep, saved: list[Version]) -> list[UndoStep]:
        """The files of a branch that is checked out go back with it, and keep what was done to them since."""
        top, commit = branch.tree, branch.version.stamp
        names = self._git(top).fields("diff-tree", "-r", "-z", "--name-only", branch.now, commit)
        paths = {f"{top}/{name}" for name in names} - {each.path for each in saved if each.kind in FILES}
        steps = []
        for step in self._from(top, commit, [Version(path, "", "file", top) for path in sorted(paths)]):
            now = self._journal.living.get((step.place, ""))
            if step.obstacle or not (now and now.kind in FILES):
                steps.append(step)
            elif (merged := self._merge(now, self._in_commit(branch.now, now), step.data or b"")) is None:
                steps.append(step._replace(obstacle=_BEHIND_ITS_BRANCH))
            elif merged != _read(step.place):
                steps.append(step._replace(data=merged))
        return steps

    def from_commit(self, changed: list[Version]) -> tuple[UndoStep, ...]:
        """For files that were as the commit of the source's moment has them."""
        steps: list[UndoStep] = []
        for top in {each.scope for each in changed}:
            if (head := self._head_at(top, self._source.tick)) and repository_at(top):
                steps += self._from(top, head, [each for each in changed if each.scope == top])
        return tuple(steps)

    def _from(self, top: str, commit: str, files: list[Version]) -> Iterator[UndoStep]:
        git, names = self._git(top), {f"{commit}:{each.inner}": each for each in files}
        found = list(blobs(git, list(names), 100 * MEGABYTE))
        rows = git.fields("ls-tree", "-r", "-z", commit) if found else []
        modes = {row.partition("\t")[2]: row[:6] for row in rows}
        for name, size, data in found:
            if data is None or data.startswith(_POINTER):
                continue
            file = names[name]
            mode = 0o755 if modes[file.inner] == "100755" else 0o644
            if data == _read(file.path) and not (os.lstat(file.path).st_mode ^ mode) & stat.S_IXUSR:
                continue
            version = Version(file.path, "", "file", top, mode=mode, size=size)
            if modes[file.inner] == "120000":
                version, data = version._replace(kind="link", detail=os.fsdecode(data)), None
            yield UndoStep(version, file.path, obstacle(version, file.path), data)


def as_file(staged: Version) -> Version:
    mode = staged.mode or int(staged.stamp[:6], 8) & 0o777
    return staged._replace(kind="file", name="", mode=mode)


def elsewhere(plan: UndoPlan, versions: Iterable[Version], project: str, folder: str) -> UndoPlan:
    """The same files, under another folder. A staged version that is not the file's gets an ending."""
    versions = [each for each in versions if each.kind in (*FILES, "folder", "staged")]
    contents = {(each.path, each.content) for each in versions if each.kind == "file"}
    steps = []
    for each in versions:
        if each.unsaved or (each.kind == "staged" and (each.path, each.content) in contents):
            continue
        inner = each.path[len(project) :] if is_within(each.path, project) else f"/{OUTSIDE}{each.path}"
        path = os.path.normpath(folder + inner) + ".staged" * (each.kind == "staged")
        version = as_file(each) if each.kind == "staged" else each
        if differs(version, path):
            steps.append(UndoStep(version, path, obstacle(version, path)))
    return UndoPlan(plan.sources, tuple(steps), tuple(each for each in versions if each.unsaved))


def _has(git: Git, tip: str, commit: str) -> bool:
    return bool(history.commit_of(git, commit)) and not git.lines("rev-list", "-1", commit, f"^{tip}", "--")


def _read(path: str) -> bytes | None:
    try:
        with open_plain(path) as file:
            return file.read(100 * MEGABYTE)
    except OSError:
        return None


def differs(version: Version, path: str) -> bool:
    try:
        info = os.lstat(path)
        if version.kind == "link":
            return not stat.S_ISLNK(info.st_mode) or os.readlink(path) != version.detail
    except OSError:
        return True
    if version.kind == "folder":
        return not stat.S_ISDIR(info.st_mode) or stat.S_IMODE(info.st_mode) != version.mode
    is_alike = stat.S_ISREG(info.st_mode) and (info.st_mode & 0o777, info.st_size) == (
        version.mode & 0o777,
        version.size,
    )
    return not is_alike or digest_at(path) != version.content


def obstacle(version: Version, path: str) -> str:
    """Why it cannot be put at the path without deleting something, or writing through a link."""
    folder = path if version.kind == "folder" else os.path.dirname(path)
    while folder != os.path.dirname(folder):
        if os.path.islink(folder):
            return f"{folder} is now a link"
        if os.path.lexists(folder) and not os.path.isdir(folder):
            return f"{folder} is now a file"
        folder = os.path.dirname(folder)
    if version.kind != "folder" and _is_living_git_state(path):
        return "it is part of a repository that exists"
    if version.kind == "folder" or not os.path.lexists(path) or os.path.islink(path) or os.path.isfile(path):
        return ""
    return "a folder is there now" if os.path.isdir(path) else "a special file is there now"


def _is_living_git_state(path: str) -> bool:
    """Format 1 saved a clone's `.git` as files. Old refs would corrupt a repository; an object cannot."""
    top, inside, inner = path.partition("/.git/")
    if not inside or inner.startswith(("hooks/", "info/")):
        return False
    is_new_object = inner.startswith(("objects/", "lfs/")) and not os.path.lexists(path)
    return not is_new_object and repository_at(top) is not None
