"""Which files are worth saving: those that git has not got and that no tool makes again."""

from __future__ import annotations

import time

from cmdguard._agent.checkpoints.committed import differ_from_head
from cmdguard._agent.checkpoints.remade import CACHE_MARKS, Remade
from cmdguard._agent.checkpoints.saving import MAX_FILES, OUT_OF_TIME, Unsaved, reason_of
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.git import Git
from cmdguard._analysis.facts.repository import by_work_tree, work_tree
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import ancestry

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from cmdguard._analysis.facts.changes import Change
    from cmdguard._policy.matching.labels import Labels

_INSIDE = "inside an ignored folder"
_NOT_TRACKED = ("ignored", "untracked", "deleted", _INSIDE)
_KERNEL = ("/dev/", "/proc/", "/sys/")
_COPYING_SECONDS = 0.3  # What a slow git leaves of the time.
_MAX_QUESTIONS = 4  # After so many about parts of a work tree, git is asked once about all of it.
_FEW = 200  # So many files are compared with the last commit here; for more, git is faster.


def is_git_state(path: str) -> bool:
    """Whether a path is part of a repository's state, which is whole or nothing, unlike its hooks."""
    _, inside, rest = (path + "/").partition("/.git/")
    return bool(inside) and not rest.startswith(("hooks/", "info/"))


def is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def first_entries(folder: str, most: int) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        return [entry for _, entry in zip(range(most), listing, strict=False)]


class Survey:
    def __init__(self, labels: Labels, environ: Mapping[str, str], deadline: float, thorough: bool) -> None:
        """A `thorough` survey passes over no more than the rules do, as a stop may be lifted on its word."""
        self.labels, self.environ, self.deadline = labels, environ, deadline
        self._built = Remade(labels, ("build-output",))
        self._remade = self._built if thorough else Remade(labels, ("build-output", "by-product"))
        self._inside: dict[str, str] = {}  # The state of what lies in each ignored folder.
        self._changes: dict[tuple[str, ...], list[Change]] = {}

    def git(self, top: str) -> Git:
        return Git(top, self.environ, self.deadline - _COPYING_SECONDS)

    def changes(self, *paths: str) -> list[Change]:
        from cmdguard._analysis.facts.changes import changes

        asked = paths
        if len(self._changes) >= _MAX_QUESTIONS:
            asked = tuple(sorted(set(filter(None, map(work_tree, paths)))))
        if asked not in self._changes:
            self._changes[asked] = changes(asked, self.environ, self.deadline - _COPYING_SECONDS)
        if asked == paths:
            return self._changes[asked]
        above, roots = {folder for path in paths for folder in ancestry(path)}, set(paths)
        return [c for c in self._changes[asked] if c.path in above or not roots.isdisjoint(ancestry(c.path))]

    def without(self, labels: tuple[str, ...], paths: list[str]) -> list[str]:
        labelled = {path for label in labels for path in self.labels.having(label, paths)}
        return [path for path in paths if path not in labelled]

    def lasting(self, paths: list[str]) -> list[str]:
        """Those of the real paths that exist, outside temporary folders and caches."""
        paths = [path for path in paths if not path.startswith(_KERNEL) and os.path.lexists(path)]
        return self.without(("disposable",), paths)

    def worth_saving(self, states: Mapping[str, str]) -> list[str]:
        """Of what git has not got."""

        def having(state: str) -> list[str]:
            return [path for path in states if states[path] == state]

        tracked = [path for path, state in states.items() if state not in _NOT_TRACKED]
        ignored = self._remade.without(having("ignored"), ignored_by_name=True)
        return (
            tracked
            + self._built.without(having("untracked"))
            + ignored
            + self._remade.without(having(_INSIDE))
        )

    def _state_of(self, path: str, states: Mapping[str, str]) -> str:
        """Git lists an ignored folder, or an untracked repository, as one entry."""
        entry = next((folder for folder in ancestry(path) if folder in states), None)
        if entry is None or entry == path or states[entry] != "ignored":
            return states[entry] if entry else ""
        if entry not in self._inside:
            self._inside[entry] = _INSIDE if self._remade.without([entry], ignored_by_name=True) else ""
        return self._inside[entry]

    def files(self, paths: list[str]) -> list[str]:
        """Of files and links that are about to be replaced or deleted."""
        paths = [path for path in paths if not is_git_state(path)]
        settled = {}
        if len(paths) <= _FEW and self._judged(paths) is None:
            settled = differ_from_head(sorted(set(paths) - self._remade.named(paths)), self.git)
        others = [path for path in paths if path not in settled]
        states = self._states(others)
        found = {path: state for path in others if (state := self._state_of(path, states))}
        return [path for path in settled if settled[path]] + self.worth_saving(found)

    def _judged(self, paths: list[str]) -> dict[str, str] | None:
        """What git said of these paths while the call was judged, if it was asked."""
        for question, answer in self.labels.facts.answers.items():
            if question[0] == "status" and isinstance(question[1], tuple) and isinstance(answer, list):
                asked = set(question[1])
                if all(not asked.isdisjoint(ancestry(path)) for path in paths):
                    return {path: state for path, state, _ in answer}
        return None

    def _states(self, paths: list[str]) -> dict[str, str]:
        """Where there is no git to ask, everything counts as untracked."""
        states = dict.fromkeys(by_work_tree(paths).get(None, ()), "untracked")
        if asked := [path for path in paths if path not in states]:
            try:
                known = self._judged(asked)
                states |= {each.path: each.state for each in self.changes(*asked)} if known is None else known
            except Unavailable:
                states |= dict.fromkeys(asked, "untracked")
        return states

    def trees(self, roots: list[str], deleted: bool) -> Iterator[str]:
        """What is worth saving in the folders. Raises Unsaved, after all that it could find."""
        states = self._states(roots)
        found = {path: state for path, state in states.items() if not set(roots).isdisjoint(ancestry(path))}
        found |= {root: state for root in roots if (state := self._state_of(root, states))}
        paths = self.worth_saving(found)
        if deleted:  # Git says nothing of the history of a repository that it is asked in.
            clones = [
                root for root in roots if os.path.isdir(os.path.join(root, ".git")) or is_git_state(root)
            ]
            paths += self._remade.without(clones)
        yield from self.walk(paths)
        if deleted:
            holders = {folder for path in paths for folder in ancestry(path)[1:]}
            yield from self._folders([root for root in roots if root in holders], frozenset(paths))

    def _folders(self, roots: list[str], walked: frozenset[str]) -> Iterator[str]:
        """Git lists no folders, but their modes and the empty ones belong to a tree."""
        folders = list(roots)
        for folder in folders:
            if len(folders) > MAX_FILES // 10 or time.monotonic() > self.deadline:
                return
            yield folder
            inner = [entry.path for entry in _entries(folder) if entry.is_dir(follow_symlinks=False)]
            folders += self._remade.without([path for path in inner if path not in walked])

    def walk(self, paths: list[str]) -> Iterator[str]:
        """The paths and all below them, the nearest first, but for what tools make. No link is followed."""
        yield from paths
        folders = list(filter(is_folder, paths))
        count, trouble = 0, ""
        for folder in folders:
            if time.monotonic() > self.deadline:
                raise Unsaved(OUT_OF_TIME)
            try:
                entries = {entry.path: entry for entry in first_entries(folder, 2 * MAX_FILES)}
            except OSError as problem:
                trouble = f"{os.path.basename(folder)} cannot be read: {reason_of(problem)}"
                continue
            if is_git_state(folder):  # A branch may have any name, such as `build`.
                inner = [path for path in entries if not path.endswith(".lock")]
            elif any(os.path.join(folder, mark) in entries for mark in CACHE_MARKS):
                continue
            else:
                inner = self._remade.without(list(entries))
            if os.path.join(folder, ".git") in entries:  # It may have work in a folder that is passed over.
                yield from (p for p, state in self._states([folder]).items() if state not in _NOT_TRACKED)
            yield from inner
            if (count := count + len(inner)) > MAX_FILES or len(entries) == 2 * MAX_FILES:
                raise Unsaved(f"a save holds at most {MAX_FILES:,} files")
            folders += [path for path in inner if entries[path].is_dir(follow_symlinks=False)]
        if trouble:
            raise Unsaved(trouble)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return first_entries(folder, MAX_FILES)
    except OSError:
        return []
