"""A repository's branches and tags, as they will be at some point of a call."""

from __future__ import annotations

import re

from cmdguard._agent.session.lifting.repositories import Unforeseeable
from cmdguard._analysis.facts import history
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cmdguard._agent.session.lifting.repositories import Tree

BRANCHES, _TAGS, _REMOTES = "refs/heads/", "refs/tags/", "refs/remotes/"
UNKNOWN = ""  # In place of a branch or a commit; for a commit it may also stand for none.


class Refs:
    """A ref is a full name, or "HEAD" for a work tree's own where that is detached."""

    def __init__(self) -> None:
        self._heads: dict[str, set[str]] = {}  # For each work tree that has switched, where it may be.
        self._tips: dict[str, set[str]] = {}  # For each ref that the call changes, where it may point.
        self._grown: set[str] = set()  # Those that have got the call's commits on top.
        self.has_fetched = False

    def heads(self, tree: Tree) -> set[str]:
        return self._heads.get(tree.top) or {tree.head}

    def tips(self, tree: Tree, ref: str) -> set[str]:
        return self._tips.get(_key(tree, ref)) or {tree.refs.get(ref) or history.commit_of(tree.git, ref)}

    def may_have_new_commits(self, tree: Tree, ref: str) -> bool:
        return bool(self._grown & {ref, UNKNOWN}) or _key(tree, ref) in self._tips

    def kept(self, tree: Tree) -> set[str]:
        """The commits that a branch, a tag or a remote branch surely has."""
        changed = {name.lower() for name in self._tips}  # A Mac's disk finds a branch in any letter case.
        kept = {
            commit
            for name, commit in tree.refs.items()
            if name.startswith((BRANCHES, _TAGS, _REMOTES)) and name.lower() not in changed
        }
        return kept.union(*(tips for tips in self._tips.values() if len(tips) == 1)) - {UNKNOWN}

    def named(self, tree: Tree, names: Iterable[str | None]) -> set[str]:
        refs: set[str] = set()
        for name in names:
            refs |= self.heads(tree) if name == "HEAD" else {self._full_name(tree, name)}
        if UNKNOWN in refs:
            raise Unforeseeable("not all of its branches are known")
        return refs

    def _full_name(self, tree: Tree, name: str | None) -> str:
        if name is None or (name.startswith(("@", "-", "HEAD")) and self._heads):
            return UNKNOWN
        made = [ref for ref in (name, _TAGS + name, BRANCHES + name) if ref in self._tips]
        if made or name.startswith("refs/"):
            return [*made, name][0]
        return history.full_name(tree.git, "@{-1}" if name == "-" else name)

    def commit_of(self, tree: Tree, revision: str | None) -> str:
        if not revision:
            return UNKNOWN
        if not (self._tips or self._heads or self._grown or self.has_fetched):
            return history.commit_of(tree.git, "@{-1}" if revision == "-" else revision)
        base, steps = re.split(r"(?=[~^]|$)", revision, maxsplit=1)
        if base == "-" or "@{" in base or base.endswith("_HEAD"):
            return UNKNOWN
        refs = self.heads(tree) if base in ("HEAD", "@") else {self._full_name(tree, base) or base}
        if UNKNOWN in refs or refs & self._grown:
            return UNKNOWN
        tips = {tip for ref in refs for tip in self.tips(tree, ref)}
        is_settled = len(tips) == 1 and UNKNOWN not in tips
        return history.commit_of(tree.git, tips.pop() + steps) if is_settled else UNKNOWN

    def is_remote_of(self, tree: Tree, ref: str, revision: str) -> bool:
        """Its upstream, or the branch of its name on any remote. A fetch in the same call may bring that."""
        if not ref.startswith(BRANCHES) or self._full_name(tree, revision).startswith((BRANCHES, _TAGS)):
            return False
        name, branch = revision.removeprefix("refs/").removeprefix("remotes/"), ref.removeprefix(BRANCHES)
        return (
            name.removeprefix("HEAD").removeprefix(branch) in ("@{u}", "@{upstream}")
            or name.partition("/")[2] == branch
            or _REMOTES + name == history.full_name(tree.git, branch + "@{u}")
        )

    def is_absent_branch(self, tree: Tree, revision: str) -> bool:
        """`origin/x` that is not here, and that nothing in the call has fetched or made. Git refuses it."""
        if self.has_fetched or self._tips or self._grown or not re.fullmatch(r"[\w.-]+/[\w./-]+", revision):
            return False
        return not history.commit_of(tree.git, revision)

    def point(self, tree: Tree, ref: str, commit: str, is_sure: bool) -> None:
        self._tips[_key(tree, ref)] = {commit} if is_sure else self.tips(tree, ref) | {commit}

    def add(self, tree: Tree, name: str | None, start: str | None, is_sure: bool) -> None:
        """It fails on a ref that exists."""
        if (ref := self._full_name(tree, name)) and (is_sure or UNKNOWN in self.tips(tree, ref)):
            self.point(tree, ref, self.commit_of(tree, start), is_sure)

    def remove(self, tree: Tree, refs: set[str]) -> None:
        for ref in refs:
            self.point(tree, ref, UNKNOWN, is_sure=False)
        if refs & self.heads(tree):
            self._heads[tree.top] = {UNKNOWN}  # It may have been renamed.

    def commit(self, tree: Tree) -> None:
        self._grown |= self.heads(tree)

    def integrate(self, tree: Tree) -> None:
        for ref in self.heads(tree) - {UNKNOWN}:
            self.point(tree, ref, UNKNOWN, is_sure=False)

    def switch(self, tree: Tree, name: str | None, is_sure: bool, detaches: bool) -> str:
        """Returns the commit that is checked out."""
        # Here a branch wins over a tag of its name.
        ref = f"{BRANCHES}{name}" if name and BRANCHES + name in tree.refs else self._full_name(tree, name)
        commit = self.commit_of(tree, ref or name)
        if detaches or (commit and not ref.startswith(BRANCHES) and name not in ("HEAD", "@")):
            ref = "HEAD"
            self.point(tree, ref, commit, is_sure)
        elif (
            name
            and not ref
            and any(each.startswith(_REMOTES) and each.endswith("/" + name) for each in tree.refs)
        ):
            ref = BRANCHES + name  # Git makes it from a remote's.
        elif not ref.startswith(BRANCHES):
            ref = UNKNOWN
        self._heads[tree.top] = {ref} if is_sure else self.heads(tree) | {ref}
        return commit


def _key(tree: Tree, ref: str) -> str:
    return f"{tree.top}/HEAD" if ref == "HEAD" else ref
