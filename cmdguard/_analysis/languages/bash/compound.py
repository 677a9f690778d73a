"""Compound commands: `if`, `case`, loops, `[[ ]]`, and any of them under a redirect."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.commands import redirected
from cmdguard._analysis.languages.bash.conditions import not_empty, run_test
from cmdguard._analysis.languages.bash.state import (
    NEVER,
    Outcome,
    State,
    combine,
    merge,
    merge_all,
)
from cmdguard._analysis.languages.bash.syntax import tree
from cmdguard._analysis.languages.bash.words import expand_one, expand_pattern
from cmdguard._analysis.languages.bash.world import World, in_each_world
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, is_certain, shown
from cmdguard._core.wildcards import matches

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.scope import Scope, Shell


def run_compound(shell: Shell, node: tree.Node, state: State, scope: Scope) -> Outcome:
    if isinstance(node, tree.Test):
        return in_each_world(shell, state, scope, lambda world: run_test(world, node))
    if isinstance(node, tree.Redirected):
        site = scope.site(node.redirects[0].target.start, node.redirects[-1].target.end)

        def body(world: World) -> Outcome:
            return shell.run(node.body, world.state, world.scope._replace(doubt=world.doubt))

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
    outcome = shell.run(node.body, state, scope)
    leaving = [end.either for each, count in zip(ends, ended, strict=True) for end in each[count:]]
    leaving += [end for each, count in zip(jumps, jumped, strict=True) for end in each[count:]]
    start = merge_all([*outcome, *leaving])
    end = shell.run(node.cleanup, start, scope).either if start else None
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
        taken, refused = shell.run(condition, rest, scope._replace(tested=True))
        if taken and refused:
            scope = scope.guarded()
        outcomes.append(shell.run(body, taken, scope) if taken else NEVER)
        if refused is None:
            return combine(outcomes)
        rest = refused
    return combine(
        [*outcomes, shell.run(node.otherwise, rest, scope) if node.otherwise else Outcome(rest, None)]
    )


def _run_case(shell: Shell, node: tree.Case, state: State, scope: Scope) -> Outcome:
    entries: list[State | None] = [None] * len(node.arms)

    def match(world: World) -> Outcome:
        subject = expand_one(world, node.subject)
        for index, arm in enumerate(node.arms):
            patterns = [expand_pattern(world, word) for word in arm.patterns]
            fits = [_fits(subject, pattern) for pattern in patterns]
            if any(fit is not False for fit in fits):
                entries[index] = merge(entries[index], world.state)
            if any(fits) and not arm.falls_through:
                return NEVER
            if "" in patterns:
                world.state = not_empty(world, node.subject, subject)
        return world.succeed()

    outcomes = [in_each_world(shell, state, scope, match)]
    carried = None
    for arm, entry in zip(node.arms, entries, strict=True):
        start = merge(entry, carried)
        outcomes.append(shell.run(arm.body, start, scope) if start else NEVER)
        carried = merge(carried, outcomes[-1].either) if arm.falls_through else None
    return combine(outcomes)


def _fits(subject: Value, pattern: str | None) -> bool | None:
    if pattern == "*":
        return True
    return matches(pattern, shown(subject)) if pattern is not None and is_certain(subject) else None
