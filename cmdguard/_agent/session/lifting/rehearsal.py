"""A repository as it will be at some point of a call: git's effects, played over what the disk says now.

An effect is sure if the stopped command runs only once it has succeeded. Only a sure one takes work out of
harm's way; any other leaves both outcomes possible.
"""

from __future__ import annotations

import re
from functools import cached_property

from cmdguard._analysis.facts import history
from cmdguard._analysis.facts.changes import changes
from cmdguard._analysis.facts.git import Git
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.wildcards import ancestry, is_within

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from cmdguard._analysis.facts import Facts
    from cmdguard._analysis.facts.changes import Change
    from cmdguard._core.model import GitEffect

LOSING = ("discard", "clean", "move-head", "set-ref", "delete-ref", "drop-stash", "remove-work-tree")
_LEAVES_ALONE = ("enter", "keep", "fetch", "make")
_BRANCHES, _REMOTES = "refs/heads/", "refs/remotes/"
_UNKNOWN = ""  # In place of a commit or a branch.
_IGNORE_FILES = (".gitignore", "exclude", "ignore")


class Unforeseeable(Exception):
    """What the command would lose cannot be told. The message says why."""


class Tip(NamedTuple):
    """A commit that a ref, or a detached HEAD, is taken away from."""

    commit: str
    ref: str
    follows_remote: bool = False  # The branch only goes to where its remote's is.

    @property
    def shown(self) -> str:
        return self.ref.removeprefix(_BRANCHES) if self.ref != "HEAD" else f"commit {self.commit[:8]}"


class Tree:
    """What git says of one work tree now. Each question is asked once."""

    def __init__(self, git: Git) -> None:
        self.git = git

    @cached_property
    def changes(self) -> dict[str, Change]:
        return {each.path: each for each in changes([self.git.top], self.git.environ, self.git.deadline)}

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
        return {path: self.changes[entry].state for path, entry in _overlap(self.changes, roots).items()}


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


def _overlap(entries: Iterable[str], roots: Iterable[str]) -> dict[str, str]:
    """Each path that is both in an entry and below a root, with that entry. An entry may be a folder."""
    listed, wanted = dict.fromkeys(entries), dict.fromkeys(roots)
    found = {entry: entry for entry in listed if not wanted.keys().isdisjoint(ancestry(entry))}
    return found | {root: entry for root in wanted for entry in ancestry(root)[1:] if entry in listed}


class _Files:
    """The uncommitted files of a work tree, each with what it may be: tracked, untracked or ignored."""

    def __init__(self, tree: Tree) -> None:
        self.changes, self._top = tree.changes, tree.git.top
        self.kinds = {
            path: {each.state if each.state in ("untracked", "ignored") else "tracked"}
            for path, each in self.changes.items()
        }
        self.in_index = {path for path, each in self.changes.items() if each.is_in_index}
        self.stashed: dict[str, set[str]] = {}  # By this call.
        self.committed: dict[str, str] = {}  # What may be in its commits.

    def at(self, roots: tuple[str, ...] | None, kinds: Iterable[str]) -> dict[str, str]:
        """The paths that may be of these kinds, with their entries."""
        wanted = set(kinds)
        return _overlap([path for path, may in self.kinds.items() if may & wanted], roots or [self._top])

    def surely_at(self, effect: GitEffect) -> list[str]:
        """Neither a stash nor a commit takes a submodule's changes, a repository or a hidden change."""
        found = {} if effect.paths is None else self.at(effect.paths, effect.files)
        return [
            path
            for path, entry in found.items()
            if path == entry and self.kinds[path] <= set(effect.files) and self._is_ordinary(path)
        ]

    def _is_ordinary(self, path: str) -> bool:
        change = self.changes[path]
        return change.repository == self._top and not change.is_hidden and not os.path.isdir(path)

    def stage(self, effect: GitEffect, is_sure: bool) -> None:
        taken = self.surely_at(effect) if is_sure else []
        for entry in self.at(effect.paths, effect.files).values():
            self.kinds[entry] = self.kinds[entry] | {"tracked"}
        self.kinds |= {path: {"tracked"} for path in taken}
        self.in_index.update(taken)

    def unstage(self, roots: tuple[str, ...] | None, is_removed: bool) -> None:
        """What the last commit has stays tracked, unless it is removed from the index."""
        for entry in self.at(roots, ["tracked"]).values():
            self.in_index.discard(entry)
            if is_removed or self.changes[entry].state != "modified":
                self.kinds[entry] = self.kinds[entry] | {"untracked"}

    def commit(self, effect: GitEffect, is_sure: bool) -> None:
        self.committed |= self.at(None, ["tracked"])
        if is_sure and effect.paths == ():
            self._remove(list(filter(self._is_ordinary, self.in_index)))

    def stash(self, effect: GitEffect, is_sure: bool) -> None:
        self.stashed |= {entry: self.kinds[entry] for entry in self.at(effect.paths, effect.files).values()}
        self._remove(self.surely_at(effect) if is_sure else [])
        self.in_index.clear()

    def unstash(self) -> None:
        self.kinds = self.stashed | self.kinds

    def _remove(self, paths: list[str]) -> None:
        for path in paths:
            del self.kinds[path]
            self.in_index.discard(path)


class Rehearsal:
    def __init__(self, top: str, repositories: Repositories) -> None:
        self._repositories, self._tree = repositories, repositories.tree(top)
        self.git = self._tree.git
        self._siblings = set(map(repositories.facts.resolve, repositories.facts.work_trees(top)))
        self.work_trees = [top]
        self.lost_files: dict[str, str] = {}  # With their states, as in `Facts.status`.
        self.lost_stashes: dict[str, str] = {}
        self.left_tips: list[Tip] = []
        self._files: dict[str, _Files] = {}
        self._heads: dict[str, set[str]] = {}  # For each work tree that has switched, where it may be.
        self._tips: dict[str, set[str]] = {}  # For each ref that the call changes, where it may point.
        self._grown: set[str] = set()  # The branches that have got commits on top.
        self._made: list[str] = []
        self._applied: dict[str, str] = {}  # The stashes that may be in the work tree by now.
        self._sources: list[str] = []  # The commits whose ignore rules may hold by now.
        self._has_fetched = self._is_renumbered = self._has_other_rules = False

    def note_change(self, path: str) -> None:
        self._has_other_rules |= os.path.basename(path) in _IGNORE_FILES

    def note_unknown_call(self, effect: GitEffect) -> None:
        if self._top_of(effect):
            raise Unforeseeable("it follows a call of git that may do anything")

    def play(self, effect: GitEffect, is_sure: bool, is_stopped: bool = False) -> None:
        """Only what a stopped command takes is lost, and commits that an earlier one has left to it."""
        self._has_fetched |= effect.op == "fetch"
        if effect.op == "make":
            self._made += effect.paths or ()
        if effect.op not in _LEAVES_ALONE and (top := self._top_of(effect)):
            if effect.paths:
                effect = effect._replace(paths=tuple(map(self._real, effect.paths)))
            getattr(self, "_" + effect.op.replace("-", "_"))(top, effect, is_sure, is_stopped)

    def kept(self) -> set[str]:
        """The commits that a branch, a tag or a remote branch surely has."""
        changed = {name.lower() for name in self._tips}  # A Mac's disk finds a branch in any letter case.
        kept = {
            commit
            for name, commit in self._tree.refs.items()
            if name.startswith((_BRANCHES, _REMOTES, "refs/tags/")) and name.lower() not in changed
        }
        return kept.union(*(tips for tips in self._tips.values() if len(tips) == 1)) - {_UNKNOWN}

    def _top_of(self, effect: GitEffect) -> str:
        """Empty for another repository."""
        if any(is_within(effect.folder, folder) for folder in self._made):
            raise Unforeseeable("its repository is not there yet")
        top = self._repositories.top(effect.folder)
        return top if top in self._siblings else ""

    def _real(self, path: str) -> str:
        folder, name = os.path.split(path)
        facts = self._repositories.facts
        is_top = os.path.lexists(os.path.join(path, ".git"))
        return facts.resolve(path) if is_top else facts.spelling(os.path.join(facts.resolve(folder), name))

    # Files

    def _files_of(self, top: str) -> _Files:
        if top not in self._files:
            self._files[top] = _Files(self._repositories.tree(top))
        return self._files[top]

    def _lose(self, files: _Files, found: Mapping[str, str]) -> None:
        self.lost_files |= {path: files.changes[entry].state for path, entry in found.items()}

    def _stage(self, top: str, effect: GitEffect, is_sure: bool, _is_stopped: bool) -> None:
        self._files_of(top).stage(effect, is_sure)

    def _unstage(self, top: str, effect: GitEffect, _is_sure: bool, _is_stopped: bool) -> None:
        self._files_of(top).unstage(effect.paths, is_removed=bool(effect.files))

    def _commit(self, top: str, effect: GitEffect, is_sure: bool, _is_stopped: bool) -> None:
        self._files_of(top).commit(effect, is_sure)
        self._grown |= self._heads_of(top)

    def _discard(self, top: str, effect: GitEffect, _is_sure: bool, is_stopped: bool) -> None:
        files, sources = self._files_of(top), [self._commit_of(top, name) for name in effect.names]
        tracked = files.at(effect.paths, ["tracked"])
        for path in tracked:
            self.note_change(path)
        self._sources += filter(None, sources)
        if not is_stopped:
            return
        self._lose(files, tracked)
        self.lost_stashes |= self._applied
        # A commit's files also replace those here that git does not track.
        others = files.at(effect.paths, ["untracked", "ignored"])
        if _UNKNOWN in sources or (sources and self._has_fetched):
            self._lose(files, files.at(effect.paths, ["untracked"]))
        git = self._repositories.tree(top).git
        for commit in filter(None, sources or [history.commit_of(git, "HEAD")]) if others else ():
            replaced = _overlap(others, history.differing_from_index(git, commit, "D"))
            for path, other in replaced.items():
                self._lose(files, {path if os.path.isdir(other) else other: others[other]})

    def _clean(self, top: str, effect: GitEffect, _is_sure: bool, is_stopped: bool) -> None:
        files, git = self._files_of(top), self._repositories.tree(top).git
        if not is_stopped:
            for path in files.at(effect.paths, effect.files):
                self.note_change(path)
            return
        rules = [
            path for commit in self._sources for path in history.differing_from_index(git, commit, "ADM")
        ]
        for path in (*rules, *files.stashed):
            self.note_change(path)
        is_open = self._has_other_rules or bool(self._applied)
        taken = files.at(effect.paths, ("untracked", "ignored") if is_open else effect.files)
        spared = self._spared_by_clean(git, effect, files) if taken else set()
        self._lose(files, {path: entry for path, entry in taken.items() if spared.isdisjoint(ancestry(path))})
        self.lost_stashes |= self._applied

    def _spared_by_clean(self, git: Git, effect: GitEffect, files: _Files) -> set[str]:
        spared = set()
        if "repositories" not in effect.files:
            spared |= {path for path in files.kinds if os.path.isdir(os.path.join(path, ".git"))}
            spared |= {each.repository for each in files.changes.values()} - {git.top}
        if excluded := [f"--exclude={pattern}" for pattern in effect.names]:
            spared.update(history.not_tracked(git, "--ignored", *excluded))
        if (
            "folders" not in effect.files
            and "ignored" not in effect.files
            and not self._is_index_changed(files)
        ):
            here = self._repositories.facts.resolve(effect.folder)
            folders = filter(os.path.isdir, history.not_tracked(git, "--exclude-standard"))
            spared |= {path for path in folders if not (is_within(here, path) or os.path.islink(path))}
        return spared

    def _is_index_changed(self, files: _Files) -> bool:
        return bool(self._sources or self._heads) or any(
            "tracked" in files.kinds.get(path, {"tracked"})
            for path, each in files.changes.items()
            if each.state == "untracked"
        )

    def _remove_work_tree(self, _top: str, effect: GitEffect, _is_sure: bool, is_stopped: bool) -> None:
        if effect.paths is None:
            raise Unforeseeable("its work tree is not known")
        for top in effect.paths if is_stopped else ():
            if not os.path.isfile(os.path.join(top, ".git")) or os.path.exists(top + "/.gitmodules"):
                raise Unforeseeable("it is no linked work tree, or has submodules with commits of their own")
            self.work_trees.append(top)
            files = self._files_of(top)
            self._lose(files, files.at(None, ["tracked", "untracked", "ignored"]))
            self.lost_stashes |= self._applied
            if "HEAD" in self._heads_of(top):
                self._leave(top, "HEAD")

    # Stashes

    def _chosen_stashes(self, effect: GitEffect) -> dict[str, str]:
        """Each push, pop or drop renumbers them."""
        named = {commit: f"stash@{{{number}}}" for number, commit in enumerate(self._tree.stashes)}
        number = effect.names[0]
        if self._is_renumbered or effect.may_repeat or number is None:
            return named
        return dict(list(named.items())[int(number) :][:1])

    def _stash(self, top: str, effect: GitEffect, is_sure: bool, _is_stopped: bool) -> None:
        self._files_of(top).stash(effect, is_sure)
        self._is_renumbered = True

    def _apply_stash(self, top: str, effect: GitEffect, _is_sure: bool, _is_stopped: bool) -> None:
        self._applied |= self._chosen_stashes(effect)
        self._files_of(top).unstash()
        for other, files in self._files.items():
            if other != top:
                self._lose(files, {path: path for path in files.stashed})

    def _pop_stash(self, top: str, effect: GitEffect, is_sure: bool, is_stopped: bool) -> None:
        self._apply_stash(top, effect, is_sure, is_stopped)
        self._is_renumbered = True

    def _drop_stash(self, _top: str, effect: GitEffect, _is_sure: bool, is_stopped: bool) -> None:
        if is_stopped:
            self.lost_stashes |= self._chosen_stashes(effect)
            for files in self._files.values():
                self._lose(files, {path: path for path in files.stashed})
        self._is_renumbered = True

    # Branches

    def _heads_of(self, top: str) -> set[str]:
        return self._heads.get(top) or {self._repositories.tree(top).head}

    def _tips_of(self, top: str, ref: str) -> set[str]:
        """`_UNKNOWN` among them may also stand for none."""
        if (key := self._key(top, ref)) in self._tips:
            return self._tips[key]
        known = self._tree.refs.get(ref)
        return {known or history.commit_of(self._repositories.tree(top).git, ref)}

    def _key(self, top: str, ref: str) -> str:
        return f"{top}/HEAD" if ref == "HEAD" else ref

    def _set(self, top: str, ref: str, commit: str, is_sure: bool) -> None:
        self._tips[self._key(top, ref)] = {commit} if is_sure else self._tips_of(top, ref) | {commit}

    def _leave(self, top: str, ref: str, follows_remote: bool = False) -> None:
        if ref == _UNKNOWN:
            raise Unforeseeable("the branch that it moves is not known")
        self.left_tips += [Tip(commit, ref, follows_remote) for commit in self._tips_of(top, ref) if commit]
        if self._grown & {ref, _UNKNOWN} or self._key(top, ref) in self._tips:
            for files in self._files.values():  # What the call has committed may be nowhere else.
                self._lose(files, files.committed)

    def _full_name(self, top: str, name: str | None) -> str:
        if name is None or (name.startswith(("@", "-", "HEAD")) and self._heads):
            return _UNKNOWN
        made = [ref for ref in (name, f"refs/tags/{name}", _BRANCHES + name) if ref in self._tips]
        if name.startswith("refs/") or made:
            return [*made, name][0]
        return history.full_name(self._repositories.tree(top).git, "@{-1}" if name == "-" else name)

    def _commit_of(self, top: str, revision: str | None) -> str:
        git = self._repositories.tree(top).git
        if revision is None or not (self._tips or self._heads or self._grown or self._has_fetched):
            return history.commit_of(git, "@{-1}" if revision == "-" else revision) if revision else _UNKNOWN
        base, steps = re.split(r"(?=[~^]|$)", revision, maxsplit=1)
        if base == "-" or "@{" in base or base.endswith("_HEAD"):
            return _UNKNOWN
        refs = self._heads_of(top) if base in ("HEAD", "@") else {self._full_name(top, base) or base}
        tips = {tip for ref in refs for tip in (self._tips_of(top, ref) if ref else [_UNKNOWN])}
        if len(tips) > 1 or _UNKNOWN in tips or refs & self._grown:
            return _UNKNOWN
        return history.commit_of(git, tips.pop() + steps)

    def _switch(self, top: str, effect: GitEffect, is_sure: bool, is_stopped: bool) -> None:
        name = effect.names[0]
        ref = self._full_name(top, name)
        if name and _BRANCHES + name in self._tree.refs:
            ref = _BRANCHES + name  # Here a branch wins over a tag.
        commit = self._commit_of(top, ref or name)
        if commit and not ref.startswith(_BRANCHES):
            self._detach(top, effect, is_sure, is_stopped)
            return
        if not ref and name and any(each.endswith("/" + name) for each in self._tree.refs):
            ref = _BRANCHES + name  # Git makes it from a remote's.
        self._go_to(top, ref if ref.startswith(_BRANCHES) else _UNKNOWN, commit, is_sure, is_stopped)

    def _detach(self, top: str, effect: GitEffect, is_sure: bool, is_stopped: bool) -> None:
        self._go_to(top, "HEAD", self._commit_of(top, effect.names[0]), is_sure, is_stopped)

    def _go_to(self, top: str, ref: str, commit: str, is_sure: bool, is_stopped: bool) -> None:
        if is_stopped and "HEAD" in self._heads_of(top):
            self._leave(top, "HEAD")
        if ref == "HEAD":
            self._set(top, ref, commit, is_sure)
        self._sources += filter(None, [commit])
        self._heads[top] = {ref} if is_sure else self._heads_of(top) | {ref}

    def _integrate(self, top: str, _effect: GitEffect, _is_sure: bool, _is_stopped: bool) -> None:
        for ref in self._heads_of(top) - {_UNKNOWN}:
            self._set(top, ref, _UNKNOWN, is_sure=False)

    def _move_head(self, top: str, effect: GitEffect, is_sure: bool, is_stopped: bool) -> None:
        name, heads = effect.names[0], self._heads_of(top)
        commit = _UNKNOWN if effect.may_repeat else self._commit_of(top, name)
        for ref in heads:
            self._leave(top, ref, follows_remote=self._is_remote_of(top, ref, name or ""))
            self._set(top, ref, commit, is_sure and len(heads) == 1)
        if not is_stopped:
            self._files_of(top).unstage(None, is_removed=True)

    def _is_remote_of(self, top: str, ref: str, revision: str) -> bool:
        """Its upstream, or the branch of its name on any remote. A fetch in the same call may bring that."""
        name = revision.removeprefix("refs/").removeprefix("remotes/")
        if not ref.startswith(_BRANCHES) or self._full_name(top, revision).startswith(
            (_BRANCHES, "refs/tags")
        ):
            return False
        git, branch = self._repositories.tree(top).git, ref.removeprefix(_BRANCHES)
        if name.removeprefix("HEAD").removeprefix(branch) in ("@{u}", "@{upstream}"):
            return True
        return name.partition("/")[2] == branch or _REMOTES + name == history.full_name(git, branch + "@{u}")

    def _add_ref(self, top: str, effect: GitEffect, is_sure: bool, _is_stopped: bool) -> None:
        if ref := self._full_name(top, effect.names[0]):
            if is_sure or _UNKNOWN in self._tips_of(top, ref):
                self._set(top, ref, self._commit_of(top, effect.names[1]), is_sure)

    def _set_ref(self, top: str, effect: GitEffect, is_sure: bool, is_stopped: bool) -> None:
        commit = self._commit_of(top, effect.names[1])
        for ref in self._named_refs(top, effect.names[:1]):
            if is_stopped:
                self._leave(top, ref)
            self._set(top, ref, commit, is_sure)

    def _delete_ref(self, top: str, effect: GitEffect, _is_sure: bool, is_stopped: bool) -> None:
        for ref in self._named_refs(top, effect.names):
            if is_stopped:
                self._leave(top, ref)
            self._set(top, ref, _UNKNOWN, is_sure=False)

    def _forget_ref(self, top: str, effect: GitEffect, is_sure: bool, _is_stopped: bool) -> None:
        self._delete_ref(top, effect, is_sure, is_stopped=False)
        if self._heads_of(top) & self._named_refs(top, effect.names):
            self._heads[top] = {_UNKNOWN}  # It has been renamed.

    def _named_refs(self, top: str, names: Iterable[str | None]) -> set[str]:
        refs: set[str] = set()
        for name in names:
            refs |= self._heads_of(top) if name == "HEAD" else {self._full_name(top, name)}
        if _UNKNOWN in refs:
            raise Unforeseeable("not all of its branches are known")
        return refs
