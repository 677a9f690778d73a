"""What a stopped call would lose, whoever it belongs to. Each command is judged at its place in the call."""

from __future__ import annotations

import time

from cmdguard._agent.checkpoints.remade import CACHE_MARKS, Remade
from cmdguard._agent.session.lifting.rehearsal import LEAVES_ALONE, LOSING, Rehearsal
from cmdguard._agent.session.lifting.repositories import Repositories, Unforeseeable
from cmdguard._analysis.facts import Unavailable, history
from cmdguard._analysis.facts.repository import by_work_tree
from cmdguard._analysis.programs.git import REDIRECTING_VARIABLES
from cmdguard._analysis.programs.quiet import declaration_for
from cmdguard._core.model import UNKNOWN_NAME, Command, File, GitEffect, Opaque, Operation
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import excerpt
from cmdguard._core.wildcards import ancestry
from cmdguard._policy.matching.files import Reach, in_real_folders

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping

    from cmdguard._core.model import Call, Decision, Effect, Site
    from cmdguard._policy import Policy
    from cmdguard._policy.matching.labels import Labels

    Course = tuple[tuple[Effect, Site], ...]

_SECONDS = 2
_MAX_STOPS = 100
_MAX_FILES = 10_000
_MAX_COMMITS = 200
_TAKING = ("delete", "shred", "overwrite", "edit")
_FORESEEN = ("git", "rm", "rmdir", "cp")  # Git is rehearsed, and the others do only what their effects say.
_GUESSED = Operation("unknown.arguments")  # An unknown program, which may or may not run its arguments.


class Loss:
    def __init__(self, find_changed: Callable[[], set[str] | None]) -> None:
        self.work_trees: dict[str, None] = {}
        self.paths: dict[str, None] = {}  # Files and links.
        self.stashes: dict[str, str] = {}  # Each commit, with its name for a person.
        self.tips: dict[str, str] = {}
        # The commits that a block would orphan. Under an ask they are nobody's, as a branch comes back whole.
        self.discarded_commits: list[history.Commit] = []
        self.is_certain = True  # Or a program that cannot be foreseen runs before a block, and may add to it.
        # All that the whole call changes, if it names each path. Only work that was copied needs it.
        self.find_changed = find_changed

    def summary(self, labels: Labels) -> str:
        names = [*self.tips.values(), *self.stashes.values(), *map(labels.shown, self.paths)]
        more = f" and {len(names) - 1:,} more" if names[1:] else ""
        return excerpt(names[0], 80) + more if names else ""


def loss_of(decision: Decision, policy: Policy, labels: Labels) -> Loss | None:
    """None unless it is known, in the project, and no part of what is protected."""
    sites, environ = dict.fromkeys(finding.site for finding in decision.findings), policy.environ
    if len(sites) > _MAX_STOPS or any(map(environ.get, REDIRECTING_VARIABLES)):
        return None
    forecast = _Forecast(decision, policy, labels)
    try:
        for site in sites:
            forecast.add(site)
    except (Unforeseeable, Unavailable, OSError):
        return None
    loss = forecast.loss
    places = [*loss.work_trees, *loss.paths]
    if labels.having("project", places) != places:
        return None
    return None if any(labels.having(label, list(loss.paths)) for label in ("guard", "protected")) else loss


class _Forecast:
    def __init__(self, decision: Decision, policy: Policy, labels: Labels) -> None:
        self._decision, self._policy, self._labels = decision, policy, labels
        self._repositories = Repositories(labels.facts, policy.environ, time.monotonic() + _SECONDS)
        self._remade = Remade(labels)
        self.loss = Loss(self._changed_paths)
        self._effects = decision.effects
        self._at: dict[Site, list[Effect]] = {}
        for effect, site in self._effects:
            self._at.setdefault(site, []).append(effect)
        self._calls: dict[Site, list[Call]] = {}
        for call in decision.calls:
            self._calls.setdefault(call.site, []).append(call)
        self._wrappers = {outer for call in decision.calls for outer in call.site.chain()[:-1]}
        self._repeating = {call.site for call in decision.calls if call.may_repeat}

    def add(self, site: Site) -> None:
        """The loss of the stopped command at this site."""
        findings = [finding for finding in self._decision.findings if finding.site == site]
        is_block = any(finding.verdict == "block" for finding in findings)
        course = self._course(site)
        earlier = [pair for pair in course if pair[1] != site]
        if any(_upsets_places(effect) for effect, _ in earlier):
            raise Unforeseeable("it follows a move, which changes what it would lose")
        # The folder of a `cd` before it is there now, and so will be unless something has changed.
        if any(call.doubt for call in self._calls.get(site, ())):
            if any(_changes_files(effect) or self._is_unforeseen(effect, place) for effect, place in earlier):
                raise Unforeseeable("it may run in another folder")
        if is_block and any(self._is_unforeseen(*pair) for pair in earlier):
            self.loss.is_certain = False
        ops = {finding.effect.op if type(finding.effect) is File else "" for finding in findings}
        files = [effect for effect in self._at[site] if type(effect) is File]
        if not ops.isdisjoint(_TAKING):
            self._add_taken([effect for effect in files if effect.op in _TAKING])
        if "discard" in ops:
            self._add_discarded(site, course, [effect for effect in files if effect.op == "discard"])
        if "" in ops:
            self._add_gits(site, course, is_block)

    def _changed_paths(self) -> set[str] | None:
        if any(type(effect) is GitEffect or self._is_unforeseen(effect, at) for effect, at in self._effects):
            return None
        places = [each.location for each, _ in self._effects if type(each) is File and each.op != "read"]
        if any(each.pattern or UNKNOWN_NAME in each.path for each in places):
            return None
        return {self._labels.facts.resolve(each.path) for each in places}

    def _add_gits(self, site: Site, course: Course, is_block: bool) -> None:
        folders = [each.folder for each in self._at[site] if type(each) is GitEffect and each.op in LOSING]
        if not folders:
            raise Unforeseeable("its grammar does not say what it loses")
        for top in dict.fromkeys(map(self._repositories.top, folders)):
            self._add_rehearsed(self._rehearse(top, site, course, with_own=True), is_block)

    def _add_discarded(self, site: Site, course: Course, named: list[File]) -> None:
        """These effects say more exactly than git's own which files are meant, and need not be git's."""
        own = [each for each in self._at[site] if type(each) is GitEffect and each.op == "discard"]
        sources = tuple(name for each in own for name in each.names)
        for top, paths in by_work_tree(self._reached(named)).items():
            rehearsal = self._rehearse(self._repositories.top(top or ""), site, course, with_own=False)
            rehearsal.play(GitEffect("discard", top or "", sources, tuple(paths)), False, is_stopped=True)
            self._add_rehearsed(rehearsal, is_block=False)

    def _course(self, site: Site) -> Course:
        """What may happen up to the site's last effect. In a loop, what comes after it also comes before."""
        end = max(index for index, (_, place) in enumerate(self._effects) if place == site) + 1
        if site in self._repeating:
            again = tuple(pair for pair in self._effects if pair[1] in self._repeating)
            return self._effects[:end] + again + again
        if self._decision.leaves_running:  # `git reset --hard & git stash pop`
            later = [pair for pair in self._effects[end:] if type(pair[0]) is GitEffect]
            if overtaking := [pair for pair in later if pair[0][0] in ("apply-stash", "pop-stash")]:
                return (*self._effects[:end], *overtaking, *((effect, site) for effect in self._at[site]))
        return self._effects[:end]

    def _is_unforeseen(self, effect: Effect, site: Site) -> bool:
        """A wrapper, a task runner or an interpreter is judged by what it runs."""
        if type(effect) is not Command:
            return type(effect) is Opaque or effect == _GUESSED
        return not (effect.words[0] in _FORESEEN or site in self._wrappers or self._is_quiet(site))

    def _is_quiet(self, site: Site) -> bool:
        declared, grammars = self._policy.quiet, self._policy.grammars
        calls = self._calls.get(site, ())
        return bool(calls) and all(declaration_for(call, declared, grammars) for call in calls)

    def _rehearse(self, top: str, site: Site, course: Course, with_own: bool) -> Rehearsal:
        rehearsal, has_begun = Rehearsal(top, self._repositories), False
        for effect, place in course:
            if type(effect) is File and effect.op not in ("read", "upload"):
                rehearsal.note_change(effect.location.path)
            elif type(effect) is GitEffect and place != site:
                if not self._is_declared(place):
                    rehearsal.note_unknown_call(effect)
                rehearsal.play(effect, is_sure=not has_begun and self._surely_precedes(place, site))
            elif type(effect) is GitEffect:
                has_begun = True
                if with_own:
                    rehearsal.play(effect, is_sure=not effect.may_repeat, is_stopped=True)
        return rehearsal

    def _is_declared(self, site: Site) -> bool:
        """Whether the git call at this site says what it does."""
        has_op = any(type(effect) is GitEffect and effect.op != "enter" for effect in self._at[site])
        return has_op or self._is_quiet(site)

    def _surely_precedes(self, earlier: Site, site: Site) -> bool:
        """`xargs git stash` succeeds without running, and a call that may be in two folders is in one."""
        if earlier in self._repeating and site not in self._repeating:
            return False
        if any(_GUESSED in self._at.get(outer, ()) for outer in earlier.chain()):
            return False
        folders = {effect.folder for effect in self._at[earlier] if type(effect) is GitEffect}
        return len(folders) == 1 and self._decision.follows(site, earlier)

    def _add_rehearsed(self, rehearsal: Rehearsal, is_block: bool) -> None:
        loss = self.loss
        loss.work_trees |= dict.fromkeys(rehearsal.work_trees)
        loss.stashes |= rehearsal.lost_stashes
        self._add_files(rehearsal.lost_files)
        for tip in rehearsal.left_tips:
            commits = history.only_in(rehearsal.git, tip.commit, rehearsal.kept(), _MAX_COMMITS + 1)
            if commits:
                loss.tips[tip.commit] = tip.shown
            if is_block and not tip.follows_remote:
                loss.is_certain &= len(commits) <= _MAX_COMMITS
                loss.discarded_commits += history.described(rehearsal.git, commits[:_MAX_COMMITS])

    def _reached(self, effects: list[File]) -> list[str]:
        paths = []
        for effect in effects:
            place = effect.location
            if place.machine != "local" or UNKNOWN_NAME in place.path or not os.path.isabs(place.path):
                raise Unforeseeable("not all of its paths are known")
            paths += Reach(effect, self._labels).selected()
            if place.filter and not self._labels.having("project", [place.path]):
                paths.append(place.path)  # No search is made there.
        paths = self._without_disposable(in_real_folders(paths, self._labels.facts))
        if self._labels.having("project", paths) != paths:
            raise Unforeseeable("it acts outside the project")
        return paths

    def _without_disposable(self, paths: list[str]) -> list[str]:
        disposable = set(self._labels.having("disposable outside-project", paths))
        return [path for path in paths if path not in disposable and path != os.devnull]

    def _add_taken(self, effects: list[File]) -> None:
        """Files and folders that any program deletes or replaces."""
        paths = self._reached(effects)
        if self._labels.having("project-root", paths) or any("/.git/" in path + "/" for path in paths):
            raise Unforeseeable("it takes the repository")
        found: dict[str, str] = {}
        for top, inside in by_work_tree(paths).items():
            if top is None:
                found |= dict.fromkeys(inside, "untracked")
            else:
                self.loss.work_trees[top] = None
                found |= self._repositories.tree(top).uncommitted(inside)
        if not self._add_files(found):
            raise Unforeseeable("its rule is about something else than uncommitted work")

    def _add_files(self, states: Mapping[str, str]) -> list[str]:
        """All but what tools make again."""

        def having(*wanted: str) -> list[str]:
            return [path for path in states if states[path] in wanted and os.path.lexists(path)]

        others = self._not_remade(having("untracked"), False)
        others += self._not_remade(having("ignored"), True)
        files = [path for path in states if states[path] not in ("untracked", "ignored")]
        files += self._files_in(others)
        self.loss.paths |= dict.fromkeys(files)
        return files

    def _not_remade(self, paths: list[str], is_ignored_by_name: bool) -> list[str]:
        """Logs and the like count here, though the record passes over them: a stop is lifted on this word."""
        folders = [path for path in paths if os.path.isdir(path)]
        remade = self._remade.files(set(paths).difference(folders), "untracked")
        remade |= self._remade.folders(folders, "untracked", is_ignored_by_name)
        above = self._labels.having("project", list({folder for p in paths for folder in ancestry(p)[1:]}))
        suspects = self._remade.folders(
            set(above).difference(self._labels.anchors.projects), "untracked", False
        )
        remade |= {folder for folder in suspects if not self._labels.facts.holds_tracked(folder)}
        return [path for path in paths if remade.isdisjoint(ancestry(path))]

    def _files_in(self, paths: Iterable[str]) -> list[str]:
        """Git lists an ignored folder as one entry. No link is followed."""
        pending, files = list(paths), []
        for path in pending:
            if len(pending) > _MAX_FILES or os.path.basename(path) == ".git":
                raise Unforeseeable("it takes too many files, or a repository")
            if os.path.islink(path) or not os.path.isdir(path):
                files.append(path)
            elif set(names := os.listdir(path)).isdisjoint(CACHE_MARKS):
                pending += self._not_remade([os.path.join(path, name) for name in sorted(names)], False)
        return files


def _changes_files(effect: Effect) -> bool:
    if type(effect) is GitEffect:
        return effect.op not in LEAVES_ALONE
    return type(effect) is File and effect.op in ("delete", "move", "permissions")


def _upsets_places(effect: Effect) -> bool:
    """After these, a path may hold other work or lead elsewhere than the disk now says."""
    if type(effect) is not File or effect.location.machine != "local" or effect.op in ("read", "upload"):
        return False
    path = effect.location.path
    changes_git = "/.git/" in path + "/" and not path.endswith((".lock", "/info/exclude"))
    return (
        changes_git
        or effect.manner.content == "link"
        or (effect.op == "move" and effect.manner.fate != "away")
    )
