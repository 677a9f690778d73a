"""Control flow: lists, pipelines and branches. Every branch that may be taken is taken."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.commands import run_simple
from cmdguard._analysis.languages.bash.redirects import redirected
from cmdguard._analysis.languages.bash.shell import World, in_each_world
from cmdguard._analysis.languages.bash.state import (
    ERREXIT,
    ERROR_TRAP,
    LAST_PIPE,
    NEVER,
    Binding,
    Definition,
    Outcome,
    State,
    combine,
    merge,
    merge_all,
)
from cmdguard._analysis.languages.bash.subshells import capture, run_subshell
from cmdguard._analysis.languages.bash.syntax import tree
from cmdguard._core.model import Opaque
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, is_certain, maybe_empty, shown
from cmdguard._core.wildcards import matches

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import Scope, Shell


def run(shell: Shell, node: tree.Node, state: State, scope: Scope) -> Outcome:
    shell.reached.add(id(node))
    if isinstance(node, tree.Simple):
        return _checked(run_simple(shell, node, state, scope), scope)
    shell.engine.budget.spend(1)
    if isinstance(node, tree.Sequence):
        return _run_sequence(shell, node, state, scope)
    if isinstance(node, tree.AndOr):
        return _run_and_or(shell, node, state, scope)
    if isinstance(node, tree.Pipeline):
        return _checked(_run_pipeline(shell, node, state, scope), scope)
    if isinstance(node, tree.Not):
        outcome = run(shell, node.body, state, scope._replace(tested=True))
        return Outcome(outcome.failed, outcome.ok)
    if isinstance(node, tree.Subshell):
        outcome = run_subshell(shell, node.body, state, scope._replace(forks=scope.forks + node.background))
        if not node.background:
            return _checked(outcome, scope)
        shell.jobs_started += 1
        if scope.machine == "local":
            shell.engine.unwaited[id(scope.exits)] = scope.exits
        return Outcome(outcome.either, None)
    if isinstance(node, tree.Function):
        shell.uncalled[id(node.body)] = (node.body, state, scope)
        definition = Binding((), extra=Definition(node.body, scope.source, scope.file, scope.followed))
        return Outcome(state.bind(f"{node.name}()", definition), None)
    if isinstance(node, tree.Unreadable):
        # Where this spoils the agent's own text, `Shell.read` has said so. A shell would skip the rest.
        shell.engine.effects.append((Opaque("unread-script", node.problem), scope.site(node.start, node.end)))
        return Outcome(state, state)
    return _run_compound(shell, node, state, scope)


def _checked(outcome: Outcome, scope: Scope) -> Outcome:
    """Under `set -e`, a failure that nothing tests ends the shell."""
    failed = outcome.failed
    # Traps are run where the shell ends, so a failure that springs one counts as a possible end.
    if failed and ((not scope.tested and failed.may_be_on(ERREXIT)) or failed.may_be_on(ERROR_TRAP)):
        scope.exits.append(Outcome(None, failed))
        return Outcome(outcome.ok, None if not scope.tested and failed.is_on(ERREXIT) else failed)
    return outcome


def _run_sequence(shell: Shell, node: tree.Sequence, state: State, scope: Scope) -> Outcome:
    outcome, items, index = Outcome(state, None), node.items, 0
    while index < len(items) and (current := outcome.either) is not None:
        item, jumps = items[index], len(scope.exits) + len(scope.returns or ())
        if index and _parts_outcomes(shell, items[index - 1], item, outcome, scope):
            from cmdguard._analysis.languages.bash.status import hands_status_to, with_status

            shell.reached.add(id(item))
            rest = [
                each for each in items[index + 1 : index + 2] if hands_status_to(item, each, scope.source)
            ]
            sides = zip(outcome, (tree.Sequence((with_status(item, n), *rest)) for n in "01"), strict=True)
            outcome = combine([run(shell, settled, side, scope) for side, settled in sides if side])
            item, index = (item, *rest)[-1], index + len(rest)
        else:
            outcome = run(shell, item, current, scope)
        if not isinstance(item, tree.Simple) and len(scope.exits) + len(scope.returns or ()) > jumps:
            scope = scope.guarded()
        index += 1
    return outcome


def _parts_outcomes(shell: Shell, last: tree.Node, node: tree.Node, outcome: Outcome, scope: Scope) -> bool:
    """Whether the node reads a status that something hangs on, and 1 may stand for a failure."""
    ok, failed = outcome
    if not (ok and failed):
        return False
    has_moved = isinstance(last, tree.Simple) and tree.name_of(last) in ("cd", "pushd")
    if not (has_moved or (shell.engine.noted and ok.found != failed.found)) or "$?" not in scope.source:
        return False
    from cmdguard._analysis.languages.bash.status import acts_on_status, tests_for_zero

    return acts_on_status(node, ok) if has_moved else tests_for_zero(node, scope.source)


def _run_and_or(shell: Shell, node: tree.AndOr, state: State, scope: Scope) -> Outcome:
    """`a && b`: b starts where a succeeded, and a failure of either fails the whole. `||` is its mirror."""
    outcome = run(shell, node.first, state, scope._replace(tested=True))
    last = scope._replace(branches=scope.branches + 1)
    if outcome.ok and outcome.failed and _is_test(node.first):
        last = last.guarded()
    inner = last._replace(tested=True)
    for index, (operator, item) in enumerate(node.rest, 1):
        start = outcome.ok if operator == "&&" else outcome.failed
        after = run(shell, item, start, last if index == len(node.rest) else inner) if start else NEVER
        if operator == "&&":
            outcome = Outcome(after.ok, merge(outcome.failed, after.failed))
        else:
            outcome = Outcome(merge(outcome.ok, after.ok), after.failed)
    return outcome


def _is_test(node: tree.Node) -> bool:
    if isinstance(node, tree.Simple):
        return tree.name_of(node) in ("[", "test")
    return isinstance(node, tree.Test | tree.Not | tree.Pipeline)


def _run_pipeline(shell: Shell, node: tree.Pipeline, state: State, scope: Scope) -> Outcome:
    scope = scope._replace(forks=scope.forks + 1)
    since = len(shell.engine.effects) if isinstance(node.stages[-1], tree.Simple) else None
    shell.engine.pipelines.append((scope.source, [s.start for s in node.stages if type(s) is tree.Simple]))
    for stage in node.stages[:-1]:
        scope = scope._replace(stdin=capture(shell, stage, state, scope))
    is_zsh = shell.dialect is not None  # It runs the last stage itself.
    last = scope._replace(piped_since=since)
    end = None if is_zsh else run_subshell(shell, node.stages[-1], state, last).either
    if is_zsh or state.may_be_on(LAST_PIPE):
        end = merge(end, run(shell, node.stages[-1], state, last._replace(tested=True)).either)
    return Outcome(end, end)


def _run_compound(shell: Shell, node: tree.Node, state: State, scope: Scope) -> Outcome:
    if isinstance(node, tree.Test):
        from cmdguard._analysis.languages.bash.conditions import run_test

        return _checked(in_each_world(shell, state, scope, lambda world: run_test(world, node)), scope)
    if isinstance(node, tree.Redirected):
        site = scope.site(node.redirects[0].target.start, node.redirects[-1].target.end)

        def body(world: World) -> Outcome:
            return run(shell, node.body, world.state, world.scope._replace(doubt=world.doubt))

        return in_each_world(shell, state, scope, lambda world: redirected(world, node.redirects, site, body))
    if isinstance(node, tree.Always):
        return _run_always(shell, node, state, scope)
    scope = scope._replace(branches=scope.branches + 1)
    if isinstance(node, tree.If):
        return _run_if(shell, node, state, scope)
    if isinstance(node, tree.Case):
        return _run_case(shell, node, state, scope.guarded())
    from cmdguard._analysis.languages.bash.loops import run_for, run_while

    if isinstance(node, tree.For):
        return in_each_world(shell, state, scope.guarded(), lambda world: run_for(world, node))
    assert isinstance(node, tree.While)
    return run_while(shell, node, state, scope)


def _run_always(shell: Shell, node: tree.Always, state: State, scope: Scope) -> Outcome:
    """The cleanup also runs on the way out by `return`, `break` or an error."""
    ends = [scope.exits, *([] if scope.returns is None else [scope.returns])]
    jumps = [states for loop in scope.loops for states in loop]
    ended, jumped = list(map(len, ends)), list(map(len, jumps))
    outcome = run(shell, node.body, state, scope)
    leaving = [end.either for each, count in zip(ends, ended, strict=True) for end in each[count:]]
    leaving += [end for each, count in zip(jumps, jumped, strict=True) for end in each[count:]]
    start = merge_all([*outcome, *leaving])
    end = run(shell, node.cleanup, start, scope).either if start else None
    for each, count in zip(ends, ended, strict=True):
        each[count:] = [
            Outcome(ok and (end or ok), failed and (end or failed)) for ok, failed in each[count:]
        ]
    for states, count in zip(jumps, jumped, strict=True):
        states[count:] = [end or before for before in states[count:]]
    return Outcome(outcome.ok and end, outcome.failed and end)


def _run_if(shell: Shell, node: tree.If, state: State, scope: Scope) -> Outcome:
    outcomes, rest = [], state
    for condition, body in node.branches:
        taken, refused = run(shell, condition, rest, scope._replace(tested=True))
        if taken and refused:
            scope = scope.guarded()
        outcomes.append(run(shell, body, taken, scope) if taken else NEVER)
        if refused is None:
            return combine(outcomes)
        rest = refused
    return combine(
        [*outcomes, run(shell, node.otherwise, rest, scope) if node.otherwise else Outcome(rest, None)]
    )


def _run_case(shell: Shell, node: tree.Case, state: State, scope: Scope) -> Outcome:
    from cmdguard._analysis.languages.bash.conditions import not_empty
    from cmdguard._analysis.languages.bash.expansion import expand_one, expand_pattern

    entries: list[State | None] = [None] * len(node.arms)

    def match(world: World) -> Outcome:
        subject = expand_one(world, node.subject)
        for index, arm in enumerate(node.arms):
            patterns = [expand_pattern(world, word) for word in arm.patterns]
            fits = [_fits(subject, pattern) for pattern in patterns]
            if any(fit is not False for fit in fits):
                may_be_empty = any(_fits((), pattern) is not False for pattern in patterns)
                is_shown = maybe_empty(subject) and not may_be_empty
                entries[index] = merge(
                    entries[index], not_empty(world, node.subject, subject) if is_shown else world.state
                )
            if any(fits) and not arm.falls_through:
                return NEVER
            if "" in patterns:
                world.state = not_empty(world, node.subject, subject)
        return world.succeed()

    outcomes = [in_each_world(shell, state, scope, match)]
    carried = None
    for arm, entry in zip(node.arms, entries, strict=True):
        start = merge(entry, carried)
        outcomes.append(run(shell, arm.body, start, scope) if start else NEVER)
        carried = merge(carried, outcomes[-1].either) if arm.falls_through else None
    return combine(outcomes)


def _fits(subject: Value, pattern: str | None) -> bool | None:
    if pattern == "*":
        return True
    return matches(pattern, shown(subject)) if pattern is not None and is_certain(subject) else None
