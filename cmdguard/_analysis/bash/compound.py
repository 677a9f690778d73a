"""Compound commands: `if`, `case`, loops, `[[ ]]`, and any of them under a redirect."""

from __future__ import annotations

from cmdguard._analysis.bash.commands import redirected
from cmdguard._analysis.bash.conditions import not_empty, run_test
from cmdguard._analysis.bash.state import (
    NEVER,
    Outcome,
    State,
    combine,
    holds_values,
    merge,
    merge_all,
    widened,
)
from cmdguard._analysis.bash.syntax import tree
from cmdguard._analysis.bash.words import expand, expand_one, expand_pattern
from cmdguard._analysis.bash.world import World, in_each_world
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Several, Value, is_certain, maybe_empty, shown, unknown_name, unlikely
from cmdguard._core.wildcards import matches

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.bash.scope import Scope, Shell

_EXACT_ROUNDS = 24
_MERGED_ROUNDS = 2
_FEW_NUMBERS = 3
_ALL_ARGUMENTS = (tree.Word((tree.Parameter("@", True, "$@"),), 0, 0),)


def run_compound(shell: Shell, node: tree.Node, state: State, scope: Scope) -> Outcome:
    if isinstance(node, tree.Test):
        return in_each_world(shell, state, scope, lambda world: run_test(world, node))
    if isinstance(node, tree.Redirected):
        site = scope.site(node.redirects[0].target.start, node.redirects[-1].target.end)

        def body(world: World) -> Outcome:
            return shell.run(node.body, world.state, world.scope._replace(doubt=world.doubt))

        return in_each_world(shell, state, scope, lambda world: redirected(world, node.redirects, site, body))
    scope = scope._replace(branches=scope.branches + 1)
    if isinstance(node, tree.If):
        return _run_if(shell, node, state, scope)
    if isinstance(node, tree.Case):
        return _run_case(shell, node, state, scope)
    if isinstance(node, tree.For):
        return in_each_world(shell, state, scope, lambda world: _run_for(world, node))
    assert isinstance(node, tree.While)
    loop = _Loop(shell, node.body, scope)
    testing = loop.scope._replace(tested=True)
    left = loop.repeat(state, lambda start: shell.run(node.condition, start, testing))
    # What follows a loop that seems endless is still judged: a signal or a trap may end it.
    return loop.outcome(left, otherwise=None if loop.always_leaves else state)


def _run_if(shell: Shell, node: tree.If, state: State, scope: Scope) -> Outcome:
    outcomes, rest = [], state
    for condition, body in node.branches:
        taken, refused = shell.run(condition, rest, scope._replace(tested=True))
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


def _run_for(world: World, node: tree.For) -> Outcome:
    values = expand(world, _ALL_ARGUMENTS if node.words is None else node.words)
    if len(values) > _FEW_NUMBERS and all(is_certain(value) and shown(value).isdigit() for value in values):
        values = [Several(unknown_name(f"${node.name}"))]
    loop = _Loop(world.shell, node.body, world.scope._replace(doubt=world.doubt))
    current: State | None = world.state

    def take(start: State, value: Value) -> State:
        world.state = start
        world.assign(node.name, (value,))
        return world.state

    def take_any(start: State, value: Value) -> State | None:
        """A glob or an unquoted unknown stands for any number of items."""
        item = tuple(p._replace(may_be_empty=False) if maybe_empty(value) else p for p in value)
        # Of `x$Y`, only the first item starts with x.
        splits = len(item) > 1 and (
            any(piece.kind in ("unknown", "contents") for piece in item)
            or any(piece.listing and piece.may_be_empty for piece in item)  # All that a search printed.
        )
        items = [item, unlikely(f"${node.name}", item)] if splits else [item]
        return loop.repeat(start, lambda again: Outcome(merge_all(take(again, i) for i in items), again))

    for value in values:
        if current is None:
            break
        current = take_any(current, value) if isinstance(value, Several) else loop.round(take(current, value))
    return loop.outcome(current)


class _Loop:
    def __init__(self, shell: Shell, body: tree.Node, scope: Scope) -> None:
        self._shell, self._body = shell, body
        self._breaks: list[State] = []
        self._continues: list[State] = []
        self.always_leaves = False
        self.scope = scope._replace(loops=(*scope.loops, (self._breaks, self._continues)))

    def round(self, state: State) -> State | None:
        end = merge_all([self._shell.run(self._body, state, self.scope).either, *self._continues])
        self._continues.clear()
        return end

    def repeat(self, state: State, condition: Callable[[State], Outcome]) -> State | None:
        """Go round until nothing new can happen, and return the state in which the condition fails.

        While the condition is sure to hold, as in a loop over known arguments, each round is exact. After
        that the rounds are merged, and then a variable that still changes becomes unknown.
        """
        left = None
        exact = merged = 0
        while True:
            entered, refused = condition(state)
            left = merge(left, refused)
            end = self.round(entered) if entered else None
            self.always_leaves = end is None
            if end is None or not end.differences(state):
                return left
            if refused is None and not merged and exact < _EXACT_ROUNDS and not self._breaks:
                state, exact = end, exact + 1
                continue
            joined = merge(state, end) or state
            merged += 1
            if merged >= _MERGED_ROUNDS:
                changing = [name for name in joined.differences(state) if holds_values(name)]
                joined = joined.updated({name: (widened(name, joined.options(name)),) for name in changing})
            if not joined.differences(state) or merged > 2 * _MERGED_ROUNDS + 2:
                return left
            state = joined

    def outcome(self, left: State | None, otherwise: State | None = None) -> Outcome:
        end = merge_all([left, *self._breaks]) or otherwise
        return Outcome(end, end)
