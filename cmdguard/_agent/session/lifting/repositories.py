"""What git says now of the repositories that a call acts in. Each question is asked once."""

from __future__ import annotations

from functools import cached_property

from cmdguard._analysis.facts import history
from cmdguard._analysis.facts.changes import changes
from cmdguard._analysis.facts.git import Git
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import ancestry

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from cmdguard._analysis.facts import Facts
    from cmdguard._analysis.facts.changes import Change


class Unforeseeable(Exception):
    """What the command would lose cannot be told. The message says why."""


class Tree:
    """One work tree."""

    def __init__(self, git: Git) -> None:
        self.git, self.top = git, git.top

    @cached_property
    def changes(self) -> dict[str, Change]:
        return {each.path: each for each in changes([self.top], self.git.environ, self.git.deadline)}

    @cached_property
    def refs(self) -> dict[str, str]:
        return history.refs(self.git)

    @cached_property
    def stashes(self) -> list[str]:
        return [commit for commit, _ in history.stashes(self.git)]

    @cached_property
    def head(self) -> str:
        """The branch's full name, or "HEAD" if it is detached."""
        return history.full_name(self.git, "HEAD")

    def uncommitted(self, roots: Iterable[str]) -> dict[str, str]:
        """The paths at or below the roots, with their states."""
        return {path: self.changes[entry].state for path, entry in overlap(self.changes, roots).items()}


class Repositories:
    def __init__(self, facts: Facts, environ: Mapping[str, str], deadline: float) -> None:
        self.facts, self._environ, self._deadline = facts, environ, deadline
        self._trees: dict[str, Tree] = {}

    def top(self, folder: str) -> str:
        if not (folder and os.path.isdir(folder) and (top := work_tree(self.facts.resolve(folder)))):
            raise Unforeseeable("its repository is not known")
        return top

    def tree(self, top: str) -> Tree:
        if top not in self._trees:
            self._trees[top] = Tree(Git(top, self._environ, self._deadline))
        return self._trees[top]


def overlap(entries: Iterable[str], roots: Iterable[str]) -> dict[str, str]:
    """Each path that is both in an entry and below a root, with that entry. An entry may be a folder."""
    listed, wanted = dict.fromkeys(entries), dict.fromkeys(roots)
    found = {entry: entry for entry in listed if not wanted.keys().isdisjoint(ancestry(entry))}
    return found | {root: entry for root in wanted for entry in ancestry(root)[1:] if entry in listed}
