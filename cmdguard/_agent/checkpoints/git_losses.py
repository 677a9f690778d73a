"""What git's own commands put at risk. Their words and options are named as in grammars/git.toml."""

from __future__ import annotations

from cmdguard._agent.checkpoints.commits import Tip
from cmdguard._agent.checkpoints.losses import Loss
from cmdguard._agent.checkpoints.manifest import BRANCHES, STASH, Ref
from cmdguard._analysis.facts import Unavailable, history
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import is_pattern

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.git_calls import GitCall
    from cmdguard._agent.checkpoints.survey import Survey
    from cmdguard._core.model import Site

_USUAL_REMOTES = ("origin", "upstream")
_UPSTREAM = ("@{u}", "@{upstream}")
_MOVES_HEAD = ("checkout", "switch", "commit", "reset", "rebase", "merge", "pull", "cherry-pick", "am")


class _Unknown(Exception):
    """What the command would lose cannot be told. The message says why."""


def add_git_losses(losses: dict[Site, Loss], calls: list[GitCall], survey: Survey) -> None:
    readers = []
    for index, call in enumerate(calls):
        if call.may_lose:
            loss = losses.setdefault(call.site, Loss())
            # One command may have two readings.
            earlier = [each for each in calls[:index] if each.site != call.site]
            try:
                readers.append(_Reader(call, earlier, loss, survey))
                readers[-1].read()
            except _Unknown as problem:
                loss.unknown = str(problem)
            except Unavailable as problem:
                loss.missed = str(problem)
    doomed = {(reader.repository, name) for reader in readers for name in reader.doomed}
    for reader in readers:
        reader.add_tips({name for repository, name in doomed if repository == reader.repository})


def main_work_tree(top: str, survey: Survey) -> str:
    """A linked work tree may be gone by the time that a branch is restored."""
    trees = survey.labels.facts.work_trees(top)
    return next((tree for tree in trees if os.path.isdir(os.path.join(tree, ".git"))), top)


class _Reader:
    def __init__(self, call: GitCall, earlier: list[GitCall], loss: Loss, survey: Survey) -> None:
        if not (call.folder and os.path.isdir(call.folder) and (top := work_tree(call.folder))):
            raise _Unknown("its repository is not known")
        self.call, self.earlier, self.loss, self.survey = call, earlier, loss, survey
        self.git, self.repository = survey.git(top), main_work_tree(top, survey)
        self.doomed: list[str] = []  # The refs that cannot be counted on to keep a commit.
        self._at_risk: list[Tip] = []
        self._refs: dict[str, str] = {}
        loss.places.append(top)

    def read(self) -> None:
        call = self.call
        if not self.survey.lasting([self.git.top]):
            raise _Unknown("nothing is saved in a temporary folder")
        if call.after_move:
            self.loss.unknown = "it follows a move, which changes what it would lose"
        for branch in call.orphans:
            self._branch(BRANCHES + branch)
        if call.discards_all or call.discards_files:
            self._overwritten_by(call.value("source") or next(iter(call.operands), None))
        if call.discards_all:
            self.loss.add_changes(self.survey.changes(self.git.top))
        if call.is_lossy:
            _READINGS[call.name](self)
        if self._at_risk and self._follows("commit", "stash"):
            # The work tree's changes may be in the branch or stash by then.
            changes = self.survey.changes(self.git.top)
            self.loss.add_changes(changes)
            self.loss.add(
                self.survey.worth_saving({c.path: c.state for c in changes if c.state != "ignored"})
            )
        if self._follows("stash pop", "stash apply"):
            self._stashes(None)

    def add_tips(self, doomed: set[str]) -> None:
        others = {commit for name, commit in self._refs.items() if name not in {*doomed, STASH}}
        self.loss.tips += [Tip(ref, tuple(sorted(others.union(kept)))) for ref, kept in self._at_risk]

    def _follows(self, *names: str) -> bool:
        return any(call.name in names for call in self.earlier)

    def _known_refs(self) -> dict[str, str]:
        self._refs = self._refs or history.refs(self.git)
        return self._refs

    def _operands(self) -> list[str]:
        known = [word for word in self.call.operands if word is not None]
        if len(known) < len(self.call.operands):
            raise _Unknown("not all of its arguments are known")
        return known

    def _branch(self, name: str, kept: str = "") -> None:
        if not (commit := self._known_refs().get(name)):
            self.loss.unknown = f"there is no {name.removeprefix(BRANCHES)} to save"
            return
        self.doomed.append(name)
        self._commit(name, commit, kept)

    def _commit(self, name: str, commit: str, kept: str = "") -> None:
        self._known_refs()
        ref = Ref(self.repository, name or f"{BRANCHES}recovered-{commit[:8]}", commit, "")
        self._at_risk.append(
            Tip(ref._replace(subject=history.subject(self.git, commit)), (kept,) if kept else ())
        )

    def _head(self, base: str | None, unless_kept: bool = False) -> None:
        """The checked-out branch is moved or rewritten. The history of `base` stays."""
        switches = [call for call in self.earlier if call.name in ("checkout", "switch")]
        names = ["HEAD", *(word or "" for call in switches for word in call.operands[:1])]
        if "" in names:
            self.loss.unknown = "the branch that it moves is not known"
        is_settled = not self._follows(*_MOVES_HEAD)
        kept = history.commit_of(self.git, base) if base and is_settled else ""
        for name in dict.fromkeys(
            history.full_name(self.git, "@{-1}" if n == "-" else n) for n in names if n
        ):
            if not (name == "HEAD" or name.startswith(BRANCHES)) or not (
                tip := history.commit_of(self.git, name)
            ):
                continue
            if unless_kept and kept and not self._follows("fetch", "remote"):
                if not self.git.lines("rev-list", "-1", tip, f"^{kept}", "--"):
                    continue
            self.doomed.append(name)
            self._commit("" if name == "HEAD" else name, tip, kept)

    def _stashes(self, chosen: int | None) -> None:
        found = list(enumerate(history.stashes(self.git)))
        if len(found) <= (chosen or 0):
            self.loss.unknown = "there is no such stash to save"
        self._known_refs()
        self._at_risk += [
            Tip(Ref(self.repository, STASH, commit, message), ())
            for number, (commit, message) in found
            if chosen in (None, number)
        ]

    def _overwritten_by(self, revision: str | None) -> None:
        """Taking files from another commit by force also replaces those here that git does not track."""
        if revision is None or revision == "HEAD":
            return
        if self._follows("fetch", "pull", "remote"):
            changes = self.survey.changes(self.git.top)
            self.loss.add(
                self.survey.worth_saving({c.path: c.state for c in changes if c.state == "untracked"})
            )
        if (commit := history.commit_of(self.git, revision)) and history.commit_of(self.git, "HEAD"):
            names = self.git.fields("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", "HEAD", commit)
            paths = [os.path.normpath(os.path.join(self.git.top, name)) for name in names]
            self.loss.add(
                self.survey.walk([p for p in paths if os.path.realpath(p) == p and os.path.exists(p)])
            )

    def unstage(self) -> None:
        self.loss.staged += [each for each in self.survey.changes(self.git.top) if each.staged]

    def abandon(self) -> None:
        self.loss.add_changes(self.survey.changes(self.git.top))

    def reset(self) -> None:
        call = self.call
        if call.has("hard", "merge"):
            self.abandon()
        elif not call.has("soft", "keep"):
            self.unstage()
        if len(call.operands) == 1 and (target := self._operands()[0]) != "HEAD":
            if call.has("hard", "soft", "keep", "merge") or history.commit_of(self.git, target):
                self._head(target, unless_kept=True)
            if call.has("hard"):
                self._overwritten_by(target)
                is_clean = all(each.state == "ignored" for each in self.survey.changes(self.git.top))
                self.loss.only_follows_remote = is_clean and self._is_remote(target)

    def _is_remote(self, revision: str) -> bool:
        name, refs = revision.removeprefix("refs/").removeprefix("remotes/"), self._known_refs()
        if name in _UPSTREAM or f"refs/remotes/{name}" in refs:
            return BRANCHES + name not in refs
        # A fetch in the same call may bring it.
        remote, slash, branch = name.partition("/")
        is_plain = bool(slash) and not set(branch) & set("~^@:") and BRANCHES + name not in refs
        return is_plain and (remote in _USUAL_REMOTES or remote in self.git.lines("remote"))

    def amend(self) -> None:
        self._head("HEAD^")

    def rebase(self) -> None:
        if self.call.has("abort"):
            self.abandon()
        elif len(operands := self._operands()) == 2:
            self._branch(BRANCHES + operands[1], history.commit_of(self.git, operands[0]))
        else:
            self._head(next(iter(operands), None), unless_kept=True)

    def clean(self) -> None:
        specs = self._operands() or ["."]
        is_plain = not any(is_pattern(spec) or spec.startswith(":") for spec in specs)
        roots = [os.path.realpath(os.path.join(self.call.folder, spec)) for spec in specs] if is_plain else []
        roots = [root for root in roots if work_tree(root) == self.git.top] or [self.git.top]
        states = ("untracked", "ignored") if self.call.has("ignored", "exclude") else ("untracked",)
        taken = {each.path: each.state for each in self.survey.changes(*roots) if each.state in states}
        self.loss.add(self.survey.walk(self.survey.worth_saving(taken)))

    def delete_branches(self) -> None:
        for operand in self._operands() or [""]:
            name = history.full_name(self.git, operand) if operand.startswith("@") else BRANCHES + operand
            if name and self._stays_absent(name):
                continue
            self._branch(name)
            # Its copy on a remote is often deleted next.
            ending = name.removeprefix("refs/heads")
            self.doomed += [
                ref for ref in self._refs if ref.startswith("refs/remotes/") and ref.endswith(ending)
            ]

    def _stays_absent(self, name: str) -> bool:
        """Git refuses to delete a branch that it has not got, so nothing is lost."""
        short = name.removeprefix(BRANCHES).lower()  # A Mac's disk finds a branch in any letter case.
        if not short or any(ref.lower() == BRANCHES + short for ref in self._known_refs()):
            return False
        words = [word for call in self.earlier for word in (*call.operands, *dict(call.options).values())]
        return not any(word is None or short in word.lower() or is_pattern(word) for word in words)

    def delete_ref(self) -> None:
        name = history.full_name(self.git, next(iter(self._operands()), "HEAD"))
        if name == STASH:
            self._stashes(None)
        elif name.startswith(BRANCHES):
            self._branch(name)
        else:
            raise _Unknown("it deletes a ref that is no branch")

    def drop_stash(self) -> None:
        number = next(iter(self._operands()), "0").removeprefix("stash@{").removesuffix("}")
        # Each drop or push renumbers the stashes.
        is_alone = not self.call.may_repeat and not self._follows("stash", "stash drop", "stash pop")
        self._stashes(int(number) if number.isdecimal() and is_alone else None)

    def clear_stashes(self) -> None:
        self._stashes(None)

    def remove_work_trees(self) -> None:
        for operand in self._operands() or [""]:
            top = os.path.realpath(os.path.join(self.call.folder, operand))
            if top == self.repository or not os.path.isfile(os.path.join(top, ".git")):
                raise _Unknown(f"there is no work tree {operand} to save")
            self.loss.places.append(top)
            self.loss.add(self.survey.trees([top], deleted=True))
            self.loss.staged += [each for each in self.survey.changes(top) if each.staged]
            other = self.survey.git(top)
            if os.path.exists(os.path.join(top, ".gitmodules")) or self.call.name != "worktree remove":
                self.loss.unknown = "a submodule's own commits are not saved"
            elif history.full_name(other, "HEAD") == "HEAD":
                self._commit("", history.commit_of(other, "HEAD"))


_READINGS = {
    "reset": _Reader.reset,
    "restore": _Reader.unstage,
    "rm": _Reader.unstage,
    "read-tree": _Reader.abandon,
    "merge": _Reader.abandon,
    "cherry-pick": _Reader.abandon,
    "commit": _Reader.amend,
    "rebase": _Reader.rebase,
    "clean": _Reader.clean,
    "branch": _Reader.delete_branches,
    "update-ref": _Reader.delete_ref,
    "stash drop": _Reader.drop_stash,
    "stash clear": _Reader.clear_stashes,
    "worktree remove": _Reader.remove_work_trees,
    "submodule deinit": _Reader.remove_work_trees,
}
