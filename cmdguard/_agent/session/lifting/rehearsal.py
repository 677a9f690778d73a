"""Git's effects in a call, played over what a repository is now, to see what a stopped command would take.

An effect is sure if the stopped command runs only once it has succeeded. Only a sure one takes work out of
harm's way; any other leaves both outcomes possible.
"""

from __future__ import annotations

from cmdguard._agent.session.lifting.files import Files
from cmdguard._agent.session.lifting.refs import BRANCHES, UNKNOWN, Refs
from cmdguard._agent.session.lifting.repositories import Unforeseeable
from cmdguard._analysis.facts import history
from cmdguard._analysis.facts.changes import differing_from_index
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from cmdguard._agent.session.lifting.files import States
    from cmdguard._agent.session.lifting.repositories import Repositories, Tree
    from cmdguard._core.model import GitEffect

LOSING = ("discard", "clean", "move-head", "set-ref", "delete-ref", "drop-stash", "remove-work-tree")
LEAVES_ALONE = ("enter", "keep", "fetch", "make")
_IGNORE_FILES = (".gitignore", "exclude", "ignore")


class Tip(NamedTuple):
    """A commit that a ref, or a detached HEAD, is taken away from."""

    commit: str
    ref: str
    follows_remote: bool = False  # The branch only goes to where its remote's is.

    @property
    def shown(self) -> str:
        return self.ref.removeprefix(BRANCHES) if self.ref != "HEAD" else f"commit {self.commit[:8]}"


class Rehearsal:
    def __init__(self, top: str, repositories: Repositories) -> None:
        self._repositories, self._tree = repositories, repositories.tree(top)
        self.git = self._tree.git
        self.work_trees = [top]
        self.lost_files: States = {}
        self.lost_stashes: dict[str, str] = {}  # Each commit, with its name for a person.
        self.left_tips: list[Tip] = []
        self._siblings = {top, *map(repositories.facts.resolve, repositories.facts.work_trees(top))}
        self._refs = Refs()
        self._files: dict[str, Files] = {}
        self._made: list[str] = []  # The folders of new clones and work trees.
        self._applied: dict[str, str] = {}  # The stashes that may be in a work tree by now.
        self._sources: list[str] = []  # The commits whose files, and so whose ignore rules, may be there.
        self._is_renumbered = self._has_other_rules = False

    def kept(self) -> set[str]:
        return self._refs.kept(self._tree)

    def note_change(self, *paths: str) -> None:
        self._has_other_rules |= any(os.path.basename(path) in _IGNORE_FILES for path in paths)

    def note_unknown_call(self, effect: GitEffect) -> None:
        if self._tree_of(effect):
            raise Unforeseeable("it follows a call of git that may do anything")

    def play(self, effect: GitEffect, is_sure: bool, is_stopped: bool = False) -> None:
        """Only what a stopped command takes is lost, and commits that an earlier one has left to it."""
        self._refs.has_fetched |= effect.op == "fetch"
        if effect.op == "make":
            self._made += effect.paths or ()
        if effect.op in LEAVES_ALONE or not (tree := self._tree_of(effect)):
            return
        if effect.paths:
            effect = effect._replace(paths=tuple(map(self._real, effect.paths)))
        if is_stopped or effect.op == "move-head":
            self._take(tree, effect)
        self._change(tree, effect, is_sure, is_stopped)

    def _tree_of(self, effect: GitEffect) -> Tree | None:
        """None in another repository."""
        if any(is_within(effect.folder, folder) for folder in self._made):
            raise Unforeseeable("its repository is not there yet")
        top = self._repositories.top(effect.folder)
        return self._repositories.tree(top) if top in self._siblings else None

    def _real(self, path: str) -> str:
        """Git follows no link at a path's end, but to the top of a work tree."""
        facts, (folder, name) = self._repositories.facts, os.path.split(path)
        is_top = os.path.lexists(os.path.join(path, ".git"))
        return facts.resolve(path) if is_top else facts.spelling(os.path.join(facts.resolve(folder), name))

    def _files_of(self, tree: Tree) -> Files:
        if tree.top not in self._files:
            self._files[tree.top] = Files(tree)
        return self._files[tree.top]

    def _take(self, tree: Tree, effect: GitEffect) -> None:
        """Note what the effect loses."""
        refs, names = self._refs, effect.names
        match effect.op:
            case "discard":
                self._lose(self._discarded(tree, effect))
            case "clean":
                self._lose(self._cleaned(tree, effect))
            case "remove-work-tree":
                for top in effect.paths or [""]:
                    self._remove_work_tree(top)
            case "drop-stash":
                self.lost_stashes |= self._chosen_stashes(effect)
                for files in self._files.values():
                    self.lost_files |= files.stashed
            case "switch" | "detach" if "HEAD" in refs.heads(tree):
                self._leave(tree, "HEAD")
            case "move-head" if not refs.is_absent_branch(tree, names[0] or ""):
                for ref in refs.named(tree, ["HEAD"]):
                    self._leave(tree, ref, refs.is_remote_of(tree, ref, names[0] or ""))
            case "set-ref" | "delete-ref":
                for ref in refs.named(tree, names[:1] if effect.op == "set-ref" else names):
                    self._leave(tree, ref)

    def _change(self, tree: Tree, effect: GitEffect, is_sure: bool, is_stopped: bool) -> None:
        """Note what the effect leaves for later ones."""
        refs, names = self._refs, effect.names
        match effect.op:
            case "stage":
                self._files_of(tree).stage(effect, is_sure)
            case "unstage":
                self._files_of(tree).unstage(effect.paths, is_removed=bool(effect.files))
            case "commit":
                self._files_of(tree).commit(effect, is_sure)
                refs.commit(tree)
            case "discard" | "clean":
                self.note_change(*self._files_of(tree).at(effect.paths, effect.files or ["tracked"]))
                if effect.op == "discard":
                    self._sources += [refs.commit_of(tree, name) for name in names]
            case "stash":
                self._files_of(tree).stash(effect, is_sure)
                self.note_change(*self._files_of(tree).stashed)
            case "apply-stash" | "pop-stash":
                self._unstash(tree, effect)
            case "switch" | "detach":
                self._sources.append(refs.switch(tree, names[0], is_sure, detaches=effect.op == "detach"))
            case "integrate":
                refs.integrate(tree)
            case "move-head":
                heads = refs.heads(tree)
                commit = UNKNOWN if effect.may_repeat else refs.commit_of(tree, names[0])
                for ref in heads:
                    refs.point(tree, ref, commit, is_sure and len(heads) == 1)
                if not is_stopped:  # The commit that it goes to may lack any of the files.
                    self._files_of(tree).unstage(None, is_removed=True)
            case "add-ref":
                refs.add(tree, names[0], names[1], is_sure)
            case "set-ref":
                for ref in refs.named(tree, names[:1]):
                    refs.point(tree, ref, refs.commit_of(tree, names[1]), is_sure)
            case "delete-ref" | "forget-ref":
                refs.remove(tree, refs.named(tree, names))
        self._is_renumbered |= effect.op in ("stash", "pop-stash", "drop-stash")

    def _lose(self, files: States) -> None:
        self.lost_files |= files
        self.lost_stashes |= self._applied

    def _discarded(self, tree: Tree, effect: GitEffect) -> States:
        files, sources = self._files_of(tree), [self._refs.commit_of(tree, name) for name in effect.names]
        # A commit that is not known, or that a fetch brings, may have a file of any name.
        is_open = UNKNOWN in sources or (sources and self._refs.has_fetched)
        lost = files.at(effect.paths, ["tracked", "untracked"] if is_open else ["tracked"])
        for commit in filter(None, sources or [history.commit_of(tree.git, "HEAD")]):
            lost |= files.replaced_from(commit, effect.paths)
        return lost

    def _cleaned(self, tree: Tree, effect: GitEffect) -> States:
        for commit in filter(None, self._sources):
            self.note_change(*differing_from_index(tree.git, commit, "ADM"))
        has_other_rules = self._has_other_rules or bool(self._applied)
        return self._files_of(tree).cleaned(effect, has_other_rules, has_other_index=bool(self._sources))

    def _remove_work_tree(self, top: str) -> None:
        if not (top and os.path.isfile(top + "/.git")) or os.path.exists(top + "/.gitmodules"):
            raise Unforeseeable("it is no linked work tree, or has submodules with commits of their own")
        tree = self._repositories.tree(top)
        self.work_trees.append(top)
        self._lose(self._files_of(tree).at(None, ["tracked", "untracked", "ignored"]))
        # A submodule's commits stay in the repository around it.
        if top in self._siblings and "HEAD" in self._refs.heads(tree):
            self._leave(tree, "HEAD")

    def _chosen_stashes(self, effect: GitEffect) -> dict[str, str]:
        named = {commit: f"stash@{{{number}}}" for number, commit in enumerate(self._tree.stashes)}
        number = effect.names[0]
        if self._is_renumbered or effect.may_repeat or number is None:
            return named
        return dict(list(named.items())[int(number) :][:1])

    def _unstash(self, tree: Tree, effect: GitEffect) -> None:
        self._applied |= self._chosen_stashes(effect)
        self._files_of(tree).unstash()
        for top, files in self._files.items():
            if top != tree.top:  # What the call has set aside in another work tree is not followed further.
                self.lost_files |= files.stashed

    def _leave(self, tree: Tree, ref: str, follows_remote: bool = False) -> None:
        self.left_tips += [Tip(tip, ref, follows_remote) for tip in sorted(self._refs.tips(tree, ref)) if tip]
        if self._refs.may_have_new_commits(tree, ref):
            for files in self._files.values():
                self.lost_files |= files.committed
