"""From the effects of an action to findings: which rules they meet."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._core.model import UNKNOWN_NAME, Command, File, Finding, Flow, GitEffect, Opaque, Operation
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.wildcards import ancestry, fits, is_within, matches, matches_sequence

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Action, Effect, Site
    from cmdguard._policy import Policy
    from cmdguard._policy.matching.context import CallContext
    from cmdguard._policy.matching.files import Reach
    from cmdguard._policy.matching.labels import Labels
    from cmdguard._policy.patterns import Pattern
    from cmdguard._policy.records import Clause, CommandMatch, Exemption


_MANY_EFFECTS = 200


class Hit(NamedTuple):
    """A match that holds."""

    clause: Clause
    evidence: dict[str, str]  # What fills in the rule's reason.
    paths: Sequence[str] = ()  # Those for which it holds.


class Matcher:
    def __init__(self, action: Action, policy: Policy, facts: Facts, analysis: Engine) -> None:
        self._action, self._policy, self._facts, self._effects = action, policy, facts, analysis.effects
        self._analysis = analysis
        self._context: CallContext | None = None
        self._scope = "lint" if action.is_lint else "hook"
        self._labels: dict[bool, Labels] = {}
        self._reaches: dict[File, Reach] = {}
        self._concerns: dict[File, set[int]] = {}  # The only matches that may hold, by their numbers.
        self._moves: list[File] = []  # What has been moved out of a folder is not lost with it.
        self._commands: dict[Site, list[Command]] = {}

    def findings(self) -> list[Finding]:
        found: dict[tuple[str, Site], Finding] = {}
        if len(self._effects) > _MANY_EFFECTS:
            self._screen()
        wrappers: set[Site] = set()
        for effect, site in self._effects:
            if type(effect) is Operation and effect.name == "unknown.arguments":
                wrappers.add(site)
            elif wrappers and (wrapper := next((s for s in site.chain()[:-1] if s in wrappers), None)):
                for guess in self._guesses(effect, site, wrapper):
                    found.setdefault((guess.rule, wrapper), guess)
                continue
            if type(effect) is File and effect.op == "move" and effect.manner.fate == "kept":
                self._moves.append(effect)
            for hit in self._hits(effect, site):
                key = hit.clause.rule, site
                if key not in found:
                    found[key] = self._finding(hit, effect, site)
                elif hit.paths and _goes_with(effect, found[key]):
                    # `rm a b` is one finding, which names both.
                    paths = list(dict.fromkeys((*found[key].paths, *hit.paths)))
                    first = found[key].effect
                    found[key] = self._finding(hit._replace(paths=paths), first, site)
        return list(found.values())

    def _finding(self, hit: Hit, effect: Effect, site: Site) -> Finding:
        from cmdguard._policy.matching import reasons

        clause, evidence, paths = hit
        rule = self._policy.rule(clause.rule)
        target, names = self._context_of().described(clause, effect, site)
        if paths and isinstance(effect, File):
            shown = self._reach(effect).labels.shown
            first = shown(paths[0])
            files = reasons.listed([shown(path) for path in paths[: reasons.MAX_NAMED]], len(paths))
            evidence = evidence | {"path": first, "files": files}
            if "{tool}" in rule.reason + rule.instead:
                evidence["tool"] = self._policy.lockfile(first.rpartition("/")[2]).tool
        culprit = reasons.culprit(site, self._action, self._analysis.pipelines)
        found = reasons.finding(rule, evidence | {"target": target}, culprit, effect, site)
        return found._replace(target_names=names, paths=tuple(paths))

    def _screen(self) -> None:
        """Many paths are tested far more quickly all at once, and few of them concern any one match."""
        by_op: dict[str, list[File]] = {}
        for effect, _ in self._effects:
            if type(effect) is File and effect.location.machine == "local":
                if not (effect.location.pattern or effect.location.filter):
                    by_op.setdefault(effect.op, []).append(effect)
        for op, effects in by_op.items():
            from cmdguard._policy.matching.files import named_by

            matches = [match for _, match in self._policy.file_matches(op)]
            owners: dict[str, list[File]] = {}
            for effect in effects:
                self._concerns[effect] = set()
                if matches:
                    for path in self._reach(effect).selected():
                        owners.setdefault(path, []).append(effect)
            for number, match in enumerate(matches):
                try:
                    paths = named_by(match, self._labels_of(True), list(owners))
                except Unavailable:
                    paths = list(owners)
                for effect in [owner for path in paths for owner in owners.get(path, ())]:
                    self._concerns[effect].add(number)

    def _guesses(self, effect: Effect, site: Site, wrapper: Site) -> Iterator[Finding]:
        """What an unknown program may only be running meets a rule of its own, in place of any other."""
        if isinstance(effect, Opaque):
            return
        for hit in self._hits(effect, site):
            from cmdguard._policy.matching.reasons import culprit

            inner, wrapping = self._finding(hit, effect, site), Operation("unknown.wrapper", hit.clause.rule)
            said = inner.reason
            if site.text == wrapper.text:
                said = said.replace(culprit(site, self._action, self._analysis.pipelines), "That", 1)
            for own in self._hits(wrapping, wrapper):
                outer = self._finding(own, wrapping, wrapper)
                yield outer._replace(reason=f"{outer.reason} {said}", instead=inner.instead or outer.instead)

    def _hits(self, effect: Effect, site: Site) -> Iterator[Hit]:
        if isinstance(effect, File):
            yield from self._supposed(effect, site) if effect.assuming else self._file_hits(effect, site)
            return
        if isinstance(effect, GitEffect):
            return  # It tells what a stop would lose, and is no reason for one.
        hits: list[tuple[Clause, dict[str, str]]]
        if isinstance(effect, Command):
            hits = [
                (clause, {})
                for clause, match in self._policy.command_matches(effect.words[0] or "")
                if _fits_command(match, effect, self._action.home)
            ]
        elif isinstance(effect, Operation):
            hits = [
                (clause, {"subject": effect.subject})
                for clause, match in self._policy.name_matches("operation")
                if _fits_any(match.names, effect.name) and _fits_any(match.subjects, effect.subject)
            ]
        else:
            named = self._policy.name_matches("flow" if isinstance(effect, Flow) else "opaque")
            hits = [(clause, {"subject": effect[1]}) for clause, match in named if effect[0] in match.names]
        for clause, evidence in hits:
            if self._scope in clause.scope and () not in self._excused(clause.rule, effect, site):
                if self._context_of().upholds(clause, effect, site):
                    yield Hit(clause, evidence)

    def _file_hits(self, effect: File, site: Site) -> Iterator[Hit]:
        blocked, entries = False, self._policy.file_matches(effect.op)
        if (concerns := self._concerns.get(effect)) is not None:
            entries = [entries[number] for number in sorted(concerns)]
        reach = None
        for clause, match in entries:
            if blocked and match.is_costly:
                break  # These are sorted last, and no verdict now hangs on their facts.
            if self._scope not in clause.scope or () in (excused := self._excused(clause.rule, effect, site)):
                continue
            reach = reach or self._reach(effect)
            try:
                paths = reach.matching(match, excused)
                if paths and match.git and effect.op == "delete" and effect.manner.selection != "moved":
                    moved = {path for earlier in self._moves for path in self._reach(earlier).selected()}
                    paths = [path for path in paths if moved.isdisjoint(ancestry(path))]
                if not paths or (match.unless_tracked_script and self._in_tracked_script(site)):
                    continue
            except Unavailable as problem:
                yield Hit(clause._replace(verdict="ask"), {"unavailable": str(problem)})
                continue
            paths = self._context_of().not_copied(clause, effect, site, paths)
            if not (paths and self._context_of().upholds(clause, effect, site)):
                continue
            blocked |= clause.verdict == "block" and clause.rule not in self._policy.audited
            yield Hit(clause, {}, paths)

    def _supposed(self, effect: File, site: Site) -> Iterator[Hit]:
        """A delete that happens only if something goes wrong counts only where it would be blocked."""
        target = effect.location
        if effect.assuming == "failed-cd" and not target.pattern and target.extent == "tree":
            if (
                target.machine == "local"
                and not self._facts.kind(target.path)
                and target.path != self._action.cwd
            ):
                return
        if target.extent == "entry" or target.filter:
            return
        for clause, match in self._policy.name_matches("assuming"):
            if effect.assuming in match.names and self._scope in clause.scope:
                if () not in self._excused(clause.rule, effect, site):
                    for hit in self._file_hits(effect, site):
                        if hit.clause.verdict == "block" and self._context_of().upholds(clause, effect, site):
                            yield Hit(clause, hit.evidence | {"culprit": effect.culprit}, hit.paths)
                            break

    def _context_of(self) -> CallContext:
        if self._context is None:
            from cmdguard._policy.matching.context import CallContext

            self._context = CallContext(
                self._action, self._analysis, self._policy, lambda: self._labels_of(True)
            )
        return self._context

    def _labels_of(self, local: bool) -> Labels:
        if local not in self._labels:
            from cmdguard._policy.matching.labels import Labels

            self._labels[local] = Labels(self._action, self._policy, self._facts, local)
            self._labels[local].expected = self._paths_at_stake
            self._labels[local].is_replaced = self._is_replaced
        return self._labels[local]

    def _reach(self, effect: File) -> Reach:
        if effect not in self._reaches:
            from cmdguard._policy.matching.files import Reach

            self._reaches[effect] = Reach(effect, self._labels_of(effect.location.machine == "local"))
        return self._reaches[effect]

    def _paths_at_stake(self) -> list[str]:
        """So that one question to git serves every delete in the command."""
        targets = [
            e.location for e, _ in self._effects if isinstance(e, File) and e.op in ("delete", "discard")
        ]
        paths = [t.path for t in targets if t.machine == "local" and not t.filter and not t.pattern]
        labels = self._labels_of(True)
        return [path for path in labels.having("project", paths) if path not in labels.anchors.projects]

    def _is_replaced(self, path: str) -> bool:
        return any(
            type(e) is File and e.op == "overwrite" and e.location.path == path for e, _ in self._effects
        )

    def _in_tracked_script(self, site: Site) -> bool:
        labels = self._labels_of(True)
        scripts = labels.having("project", [step.file for step in site.chain() if step.file][-1:])
        return bool(scripts) and bool(self._facts.kind(scripts[0])) and not labels.uncommitted(scripts)

    def _excused(self, rule: str, effect: Effect, site: Site) -> list[tuple[Pattern, ...]]:
        """The paths of each exception that applies here. An empty entry excuses everything."""
        return [
            entry.path
            for entry in self._policy.exceptions
            if entry.covers(rule)
            and (not entry.commands or self._under(entry, site))
            and (not entry.project or self._is_in(entry.project))
            and (not entry.target or self._context_of().acts_only_on(entry.target, effect, site))
        ]

    def _is_in(self, project: str) -> bool:
        folder = self._action.home + project[1:] if project.startswith("~/") else project
        folder, here = folder.rstrip("/") or "/", self._action.project or self._action.cwd
        return is_within(here, folder) or folder in self._labels_of(True).anchors.projects

    def _under(self, exception: Exemption, site: Site) -> bool:
        """Whether the exception's command is the call at this site, or one that it was reached through."""
        if not self._commands:
            for effect, place in self._effects:
                if isinstance(effect, Command):
                    self._commands.setdefault(place, []).append(effect)
        programs = {match.words[0] for match in exception.commands}
        steps = [[c for c in self._commands.get(step, ()) if c.words[0] in programs] for step in site.chain()]
        return any(
            calls
            and all(
                any(_fits_command(match, call, self._action.home) for match in exception.commands)
                for call in calls
            )
            for calls in steps
        )


def _goes_with(effect: Effect, finding: Finding) -> bool:
    first = finding.effect
    is_alike = isinstance(effect, File) and isinstance(first, File) and effect.op == first.op
    return is_alike and len(finding.paths) < _MANY_EFFECTS


def _fits_command(match: CommandMatch, command: Command, home: str) -> bool:
    def fits_word(pattern: str, word: str | None) -> bool:
        if pattern.isalnum():
            return pattern == word
        choices = [home + each[1:] if each.partition("/")[0] == "~" else each for each in pattern.split("|")]
        return any([matches(choice, UNKNOWN_NAME if word is None else word) for choice in choices])

    words = command.words
    if not matches_sequence(match.words, words, fits_word):
        return False
    given = {name for name, _ in command.options}
    operands = words[sum(word != "**" for word in match.words) :]
    return (
        any(map(given.issuperset, match.with_options))
        and given.isdisjoint(match.without)
        and not any(matches_sequence(other, words, fits_word) for other in match.unless)
        and (not match.operands or any(fits_word(p, word) for p in match.operands for word in operands))
        and all(
            any(fits_word(p, value) for p in patterns for key, value in command.options if key == name)
            for name, patterns in match.options.items()
        )
    )


def _fits_any(patterns: Sequence[str], word: str) -> bool:
    return any(fits(pattern, word) for pattern in patterns)
