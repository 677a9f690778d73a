"""One look at the disk: what has changed since the last gets a new version, and its content a copy."""

from __future__ import annotations

import stat
import time

from cmdguard._agent.checkpoints.copying import Copier
from cmdguard._agent.checkpoints.repositories import repository_at
from cmdguard._agent.checkpoints.scanning import NeedsScan, Seen, WorkListing
from cmdguard._agent.checkpoints.stamps import (
    UNSURE,
    file_stamp,
    is_alike,
    is_same,
    joined,
    signature,
    stamp_of,
)
from cmdguard._agent.checkpoints.versions import (
    OUT_OF_TIME,
    Checkpoint,
    Unsaved,
    Version,
    may_pass,
    reason_of,
)
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.changes import GitIndex, status
from cmdguard._analysis.facts.git import Git
from cmdguard._core import limits
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.checkpoints.repositories import GitFolders
    from cmdguard._agent.checkpoints.versions import Key

_MAX_RESTATED = 300
_COPYING_SHARE = 0.2  # Of the time, what a slow git leaves.
_COPIED = ("file", "staged")


class Look:
    """Use it while the record is locked."""

    def __init__(self, record: Record, deadline: float, is_thorough: bool) -> None:
        """A thorough look trusts no hint, and tries again what failed before."""
        self._record, self._journal = record, record.journal
        self._deadline, self._is_thorough = deadline, is_thorough
        self._git_deadline = deadline - max(deadline - time.monotonic(), 0) * _COPYING_SHARE
        self._living = record.journal.living
        self._settings = record.settings
        self._wanted: dict[Key, Version | None] = {}  # None for what is no longer work.
        self._whole: set[str] = set()  # The scopes of which nothing else lives.
        self._refs: dict[str, str] = {}  # For each repository that was read, the signature of its refs.
        self._copier = Copier(record, deadline)
        self._tick = 0

    def run(self, roots: list[str], places: list[str], has_limits: bool = True) -> None:
        """`places` are more files and folders. The files that were followed so before are looked at again."""
        scopes = self._journal.note("scopes", {})
        folders = [
            path for path in places if path in scopes or (os.path.isdir(path) and not os.path.islink(path))
        ]
        followed = [path for path in places if not os.path.isdir(path) or os.path.islink(path)]
        if self._record.project in roots:
            self._record.roots = roots
            if self._is_thorough or not self._journal.note("witnesses"):
                from cmdguard._agent.checkpoints.renames import witnesses

                self._journal.set_note("witnesses", witnesses(self._record.project))
        if roots or folders:
            self._trees(list(dict.fromkeys(roots + folders)))
        if self._whole:
            for key, each in self._living.items():
                if each.scope in self._whole:
                    self._wanted.setdefault(key, None)
        for path in (*(each.path for each in self._journal.followed), *followed):
            if self._wanted.get((path, "")) is None:
                old = self._living[path, ""] if self._is_listed(path) else None
                if old is None:
                    self._file(path, "", "")
                elif old.kind == "file" and os.path.lexists(path):
                    self._file(path, old.scope, old.state)
        self._save(frozenset(() if has_limits else places))

    def _is_listed(self, path: str) -> bool:
        old = self._living.get((path, ""))
        return old is not None and old.scope != "" and old.key not in self._wanted

    def _git(self, top: str) -> Git:
        return Git(top, self._record.environ, self._git_deadline)

    def _gap(self, path: str, scope: str, why: str) -> None:
        self._wanted[path, "gap"] = Version(path, "gap", "gap", scope, stamp=why, unsaved=why)

    def _trees(self, roots: list[str]) -> None:
        queue, repositories, skipped = list(roots), {}, set[str]()
        for top in queue:
            repository = repository_at(top)
            if repository and repository.common not in repositories:
                repositories[repository.common] = repository
                files = self._journal.note(f"refs {repository.common}", [[]])[0]
                self._refs[repository.common] = signature(files or repository.ref_files())
            for inner in self._tree(top, repository):
                if inner not in queue and len(queue) < len(roots) + limits.MAX_NESTED_REPOSITORIES:
                    queue.append(inner)
                elif inner not in queue:
                    skipped.add(inner)
        for top in skipped:
            most = limits.MAX_NESTED_REPOSITORIES
            self._gap(top, top, f"only {most} nested repositories are saved, and those that a call works in")
        for repository in repositories.values():
            self._repository(repository)
        reached = {*queue, *repositories, *skipped}
        scopes = self._journal.note("scopes", {})
        gone = {scope for scope in scopes.keys() - reached if any([is_within(scope, root) for root in roots])}
        for scope in gone:
            self._whole.add(scope)
            self._journal.set_note(f"refs {scope}", None)
            self._record.drop(scope)
        hour = self._record.now() // 3_600 * 3_600
        kept = {scope: seen for scope, seen in scopes.items() if scope not in gone}
        self._journal.set_note("scopes", kept | dict.fromkeys(reached, hour))

    def _tree(self, top: str, repository: GitFolders | None) -> list[str]:
        """Returns the repositories inside it."""
        record = self._record
        hints = record.watcher.take_hints(top) if record.watcher else None
        state = joined(self._refs[repository.common], signature(repository.tree_files)) if repository else ""
        seen = record.seen.pop(top, None)
        try:
            if seen is None or hints is None or self._is_thorough or not is_same(seen.signature, state):
                raise NeedsScan
            self._hinted(seen, hints)
        except (NeedsScan, OSError, Unavailable):
            try:
                seen = self._scanned(top, repository, state)
            except (Unavailable, Unsaved):
                return self._unscanned(top)
        record.seen[top] = seen
        return seen.listing.nested

    def _hinted(self, seen: Seen, hints: set[str]) -> None:
        listing = seen.listing
        changed = {path for path in seen.largest if self._has_changed(path)}
        if hints or changed:
            for path in listing.update(hints | changed, self._git(listing.top)):
                if path in listing.files:
                    self._file(path, listing.top, listing.files[path])
                    if len(seen.largest) < _MAX_RESTATED and path not in seen.largest:
                        seen.largest.append(path)
                elif self._is_listed(path):
                    self._wanted[path, ""] = None

    def _has_changed(self, path: str) -> bool:
        old = self._living.get((path, ""))
        if old is None or old.kind != "file":
            return False
        try:
            return not is_alike(file_stamp(path, os.lstat(path), old.detail), old.stamp)
        except OSError:
            return True

    def _scanned(self, top: str, repository: GitFolders | None, stamps: str) -> Seen:
        listing = self._listing(top, repository)
        for path, state in (listing.files | listing.folders).items():
            self._file(path, top, state)
        for path, entries in listing.index.items():
            kind = "conflict" if entries.count(" ") > 1 else "staged"
            unsaved = OUT_OF_TIME if kind == "staged" else ""
            self._wanted[path, "index"] = Version(path, "index", kind, top, stamp=entries, unsaved=unsaved)
        for path, why in listing.gaps.items():
            self._gap(path, top, why)
        self._whole.add(top)
        largest = []
        if self._record.watcher:
            files = [each for path in listing.files if (each := self._wanted.get((path, "")))]
            largest = [each.path for each in sorted(files, key=lambda each: -each.size)[:_MAX_RESTATED]]
        return Seen(listing, stamps, [*listing.unwatched, *largest])

    def _listing(self, top: str, repository: GitFolders | None) -> WorkListing:
        record, most = self._record, self._settings.checkpoints_max_files
        known = () if self._is_thorough else self._living
        if repository:
            listing, stamp = WorkListing(top, record.remade, most), signature(repository.tree_files[:1])
            before, memo = self._journal.note(f"index {top}", ["", {}])
            try:
                git, lines = self._status(top)
                index = GitIndex(git, (), memo if is_same(before, stamp) else {})
                listing.scan_tree(lines, index, known, self._deadline)
                listing.files |= dict.fromkeys(repository.own_files(), "ignored")
                self._journal.set_note(f"index {top}", [stamp, index.memo])
                return listing
            except Unavailable:
                if time.monotonic() >= self._git_deadline:
                    raise
        listing = WorkListing(top, record.remade, most)
        listing.scan_folder(known, self._deadline)
        return listing

    def _status(self, top: str) -> tuple[Git, list[str]]:
        """One that was begun early will do, unless another process has looked since."""
        early, self._record.head_start = self._record.head_start, None
        if early and early.git.top == top and not self._journal.has_changed_since(early.began):
            if (lines := early.lines(self._git_deadline)) is not None:
                early.git.deadline = self._git_deadline
                return early.git, lines
        git = self._git(top)
        return git, status(git, "normal")

    def _unscanned(self, top: str) -> list[str]:
        """What is known as work is kept up to date all the same."""
        for old in [each for each in self._living.values() if each.scope == top and each.kind == "file"]:
            self._file(old.path, top, old.state)
        self._gap(top, top, OUT_OF_TIME)
        return [
            s for s in self._journal.note("scopes", {}) if is_within(s, top) and os.path.lexists(s + "/.git")
        ]

    def _file(self, path: str, scope: str, state: str) -> None:
        key, old = (path, ""), self._living.get((path, ""))
        try:
            info = os.lstat(path)
            target = os.readlink(path) if stat.S_ISLNK(info.st_mode) else ""
        except (FileNotFoundError, NotADirectoryError):
            self._wanted[key] = Version(path, "", "missing", scope) if state == "missing" else None
            return
        except (OSError, ValueError) as problem:
            self._gap(path, scope, reason_of(problem))
            return
        mode, state = info.st_mode & 0o7777, "modified" if state == "missing" else state
        if stat.S_ISREG(info.st_mode):
            stamp = file_stamp(path, info, old.detail if old else "")
            if old and (old.scope, old.state) == (scope, state) and is_same(old.stamp, stamp):
                self._wanted[key] = old
                return
            new = Version(path, "", "file", scope, state, stamp, "", mode, info.st_size, "", OUT_OF_TIME)
        elif target:
            new = Version(path, "", "link", scope, state, stamp_of(info), target)
        elif stat.S_ISDIR(info.st_mode) and state != "modified":
            new = Version(path, "", "folder", scope, state, str(mode), "", mode)
        else:  # A pipe, a socket or a device holds nothing.
            self._wanted[key] = None
            return
        self._wanted[key] = new

    def _repository(self, repository: GitFolders) -> None:
        scope = repository.common
        before = self._journal.note(f"refs {scope}", [[], ""])[1]
        retries = self._is_thorough and any([v.scope == scope for v in self._journal.unsaved])
        if is_same(before, self._refs[scope]) and not retries:
            return
        files = repository.ref_files()
        stamp, git = signature(files), self._git(repository.top)
        from cmdguard._agent.checkpoints.commits import versions_of

        try:
            versions, is_done = versions_of(repository, git, self._record, self._copier, self._is_thorough)
        except (Unavailable, OSError) as problem:
            is_late = time.monotonic() >= self._git_deadline
            self._gap(scope, scope, OUT_OF_TIME if is_late else f"its history cannot be read: {problem}")
            return
        self._wanted |= {each.key: each for each in versions}
        self._whole.add(scope)
        if not is_done:
            self._gap(scope, scope, OUT_OF_TIME)
        self._journal.set_note(f"refs {scope}", [files, stamp if is_done else ""])

    def _save(self, unlimited: frozenset[str]) -> None:
        changed = []
        for key, new in self._wanted.items():
            old = self._living.get(key)
            if old is new:
                continue
            if not (old and new and _is_unchanged(old, new)):
                changed.append((old, new))
            elif (old.scope, old.state) != (new.scope, new.state):
                self._journal.change(old, scope=new.scope, state=new.state)
        ending = {old.key for old, _ in changed if old}
        retried = [
            old
            for old in self._journal.unsaved
            if old.kind in _COPIED and old.key not in ending
            if may_pass(old.unsaved) or self._is_thorough or old.path in unlimited
        ]
        uncopied = [new for _, new in changed if new and new.kind in _COPIED] + retried
        copied = self._copier.copied(uncopied, unlimited) if uncopied else {}
        for old in retried:
            self._journal.change(old, **_held(copied.get(old.key, old)))
        for old, new in changed:
            new = copied.get(new.key) if new and new.kind in _COPIED else new
            if old or new:
                self._replace(old, new)

    def _replace(self, old: Version | None, new: Version | None) -> None:
        if old and new and old.kind == new.kind == "file" and old.mode == new.mode:
            is_same_file = is_alike(old.stamp, new.stamp)
            if is_same_file and old.content and not new.content:
                return  # It could not be read again.
            if old.content == new.content if old.content else is_same_file:
                self._journal.change(old, **_held(new), scope=new.scope, state=new.state)
                return
        self._tick = self._tick or self._record.mark(Checkpoint("look")).tick
        if old:
            self._journal.change(old, died=self._tick, fate=_first_fate(old, new))
        if new:
            self._journal.add(new._replace(born=self._tick))


def _is_unchanged(old: Version, new: Version) -> bool:
    if (old.kind, old.stamp) != (new.kind, new.stamp) or new.stamp.endswith(UNSURE):
        return False
    return old.state == new.state if new.kind == "head" else new.kind != "pack"


def _held(version: Version) -> dict[str, object]:
    return {name: getattr(version, name) for name in ("content", "size", "detail", "unsaved", "stamp")}


def _first_fate(old: Version, new: Version | None) -> str:
    """As far as a look can tell. `fates` knows better, for the changes of a call."""
    if new and new.kind != "missing":
        return "changed"
    if old.kind not in ("file", "link", "folder"):
        return "gone"
    try:
        info = os.lstat(old.path)
    except OSError:
        return "gone"
    is_untouched = stamp_of(info).split()[:4] == old.stamp.split()[:4]
    return "kept" if is_untouched or (old.kind == "folder" and stat.S_ISDIR(info.st_mode)) else "changed"
