"""The uncommitted files of a work tree, as they will be at some point of a call."""

from __future__ import annotations

from cmdguard._agent.session.lifting.repositories import overlap
from cmdguard._analysis.facts.changes import differing_from_index, not_tracked
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import ancestry, is_within

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cmdguard._agent.session.lifting.repositories import Tree
    from cmdguard._core.model import GitEffect

    States = dict[str, str]  # Paths, with their states as in `Facts.status`.

_NOT_TRACKED = ("untracked", "ignored")


class Files:
    def __init__(self, tree: Tree) -> None:
        self._git, self._changes = tree.git, tree.changes
        # What each may be by now: tracked, untracked or ignored.
        self._kinds = {
            path: {each.state if each.state in _NOT_TRACKED else "tracked"}
            for path, each in self._changes.items()
        }
        self._in_index = {path for path, each in self._changes.items() if each.is_in_index}
        self._set_aside: dict[str, set[str]] = {}
        self.committed: States = {}  # What may be in the call's own commits.

    @property
    def stashed(self) -> States:
        """What may be in the call's own stashes."""
        return {path: self._changes[path].state for path in self._set_aside}

    def at(self, roots: tuple[str, ...] | None, kinds: Iterable[str]) -> States:
        """Those that may be of these kinds."""
        return {path: self._changes[entry].state for path, entry in self._entries(roots, kinds).items()}

    def _entries(self, roots: tuple[str, ...] | None, kinds: Iterable[str]) -> dict[str, str]:
        wanted = set(kinds)
        return overlap([path for path, may in self._kinds.items() if may & wanted], roots or [self._git.top])

    def _surely_taken(self, effect: GitEffect) -> list[str]:
        found = {} if effect.paths is None else self._entries(effect.paths, effect.files)
        whole = [path for path, entry in found.items() if path == entry]
        return [path for path in whole if self._kinds[path] <= set(effect.files) and self._is_ordinary(path)]

    def _is_ordinary(self, path: str) -> bool:
        """Neither a stash nor a commit takes a submodule's changes, a repository or a hidden change."""
        change = self._changes[path]
        return change.repository == self._git.top and not change.is_hidden and not os.path.isdir(path)

    def _remove(self, paths: list[str]) -> None:
        for path in paths:
            del self._kinds[path]
            self._in_index.discard(path)

    def stage(self, effect: GitEffect, is_sure: bool) -> None:
        taken = self._surely_taken(effect) if is_sure else []
        for entry in self._entries(effect.paths, effect.files).values():
            self._kinds[entry] = self._kinds[entry] | {"tracked"}
        self._kinds |= {path: {"tracked"} for path in taken}
        self._in_index.update(taken)

    def unstage(self, roots: tuple[str, ...] | None, is_removed: bool) -> None:
        """What the last commit has stays tracked, unless it is removed from the index."""
        for entry in self._entries(roots, ["tracked"]).values():
            self._in_index.discard(entry)
            if is_removed or self._changes[entry].state != "modified":
                self._kinds[entry] = self._kinds[entry] | {"untracked"}

    def commit(self, effect: GitEffect, is_sure: bool) -> None:
        self.committed |= self.at(None, ["tracked"])
        if is_sure and effect.paths == ():
            self._remove(list(filter(self._is_ordinary, self._in_index)))

    def stash(self, effect: GitEffect, is_sure: bool) -> None:
        entries = self._entries(effect.paths, effect.files).values()
        self._set_aside |= {entry: self._kinds[entry] for entry in entries}
        if is_sure:
            self._remove(self._surely_taken(effect))
        self._in_index.clear()

    def unstash(self) -> None:
        self._kinds = self._set_aside | self._kinds

    def replaced_from(self, commit: str, roots: tuple[str, ...] | None) -> States:
        """Those that git does not track, and that are in the way of the commit's files."""
        others = self.at(roots, _NOT_TRACKED)
        if not others:
            return {}
        replaced = overlap(others, differing_from_index(self._git, commit, "D"))
        return {path if os.path.isdir(other) else other: others[other] for path, other in replaced.items()}

    def cleaned(self, clean: GitEffect, has_other_rules: bool, has_other_index: bool) -> States:
        """Under other ignore rules, whatever git does not track may be taken."""
        taken = self.at(clean.paths, _NOT_TRACKED if has_other_rules else clean.files)
        if not taken:
            return {}
        spared = set()
        if "repositories" not in clean.files:
            spared |= {path for path in taken if os.path.isdir(os.path.join(path, ".git"))}
            spared |= {each.repository for each in self._changes.values()} - {self._git.top}
        if clean.names:
            spared.update(not_tracked(self._git, "--ignored", *(f"--exclude={each}" for each in clean.names)))
        if {"folders", "ignored"}.isdisjoint(clean.files) and not (has_other_index or self._has_added()):
            here = os.path.realpath(clean.folder)
            folders = filter(os.path.isdir, not_tracked(self._git, "--exclude-standard"))
            spared |= {path for path in folders if not (is_within(here, path) or os.path.islink(path))}
        return {path: state for path, state in taken.items() if spared.isdisjoint(ancestry(path))}

    def _has_added(self) -> bool:
        """`git clean` enters a folder once a file in it is tracked."""
        others = [path for path, each in self._changes.items() if each.state in _NOT_TRACKED]
        return any("tracked" in self._kinds.get(path, ["tracked"]) for path in others)
