"""`for` and `while`. A loop's cost is bounded: what is left of a long one is judged in a single round."""

from __future__ import annotations

from cmdguard._analysis.engine import flow
from cmdguard._analysis.languages.bash.expansion import expand, expand_one
from cmdguard._analysis.languages.bash.shell import World, in_each_world
from cmdguard._analysis.languages.bash.state import (
    Binding,
    Outcome,
    State,
    holds_values,
    merge,
    merge_all,
    widened,
)
from cmdguard._analysis.languages.bash.syntax import tree
from cmdguard._core.limits import MAX_OPTIONS
from cmdguard._core.model import Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Several,
    Value,
    is_certain,
    literal,
    maybe_empty,
    shown,
    unlikely,
    word_pattern,
)
from cmdguard._core.wildcards import escape

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.languages.bash.shell import Scope, Shell

_EXACT_STEPS, _COARSE_STEPS = 2_000, 100  # For a loop with all the loops inside it.
_MAX_COUNTED = 10_000
_ALL_ARGUMENTS = (tree.Word((tree.Parameter("@", True, "$@"),), 0, 0),)


def run_while(shell: Shell, node: tree.While, state: State, scope: Scope) -> Outcome:
    condition = node.condition
    if isinstance(condition, tree.Test) and condition.arithmetic:
        header = (
            shown(expand_one(World(shell, state, scope, None), condition.words[0])) if _is_plain(node) else ""
        )
        if counted := _counted(header):
            return in_each_world(shell, state, scope, lambda world: _take_each(world, *counted, node.body))
        if header.count(";") == 2 and not header.split(";")[1].strip():
            condition = tree.Sequence(())  # `for ((;;))`
    loop, jobs = _Loop(shell, node.body, scope), shell.jobs_started
    testing = loop.scope._replace(tested=True)
    left = loop.repeat(state, lambda start: shell.run(condition, start, testing))
    if (shell.jobs_started > jobs or left is None) and not loop.always_leaves:
        from cmdguard._analysis.languages.bash.jobs import runaway_job

        if job := runaway_job(node, condition_never_fails=left is None):
            site = scope.site(job.start, job.end)
            shell.engine.emit(Operation("machine.fork-bomb", "a loop"), site, scope.doubt)
    # What follows a loop that seems endless is still judged: a signal or a trap may end it.
    return loop.outcome(left, otherwise=None if loop.always_leaves else state)


def _is_plain(node: tree.While) -> bool:
    """Whether the header can be expanded beforehand without running anything."""
    words = node.condition.words if isinstance(node.condition, tree.Test) else ()
    parts = [part for word in words for part in word.parts]
    return len(words) == 1 and all(
        isinstance(part, tree.Text) or (isinstance(part, tree.Parameter) and not part.operator)
        for part in parts
    )


def _counted(header: str) -> tuple[str, list[Value]] | None:
    """The variable and the numbers of `for ((i = 1; i <= 5; i++))`."""
    if header.count(";") != 2:
        return None
    start, test, step = "".join(header.split()).split(";")
    name, _, first = start.partition("=")
    last = test.removeprefix(f"{name}<").removeprefix("=")
    if step not in (f"{name}++", f"++{name}", f"{name}+=1") or last == test or not name.isidentifier():
        return None
    if not all(text.isascii() and text.isdigit() and len(text) < 9 for text in (first, last)):
        return None
    numbers = range(int(first), int(last) + ("<=" in test))
    return (name, [literal(str(n)) for n in numbers]) if len(numbers) <= _MAX_COUNTED else None


def run_for(world: World, node: tree.For) -> Outcome:
    values = expand(world, _ALL_ARGUMENTS if node.words is None else node.words)
    if world.engine.is_lint:
        from cmdguard._analysis.languages.bash.linting import as_items

        values = as_items(world, node.name, values)
    if " " in node.name:
        return _take_in_groups(world, node.name.split(), values, node.body)
    return _take_each(world, node.name, values, node.body)


def _take_in_groups(world: World, names: list[str], values: list[Value], body: tree.Node) -> Outcome:
    """zsh's `for key value in ...`."""
    loop, start = _Loop(world.shell, body, world.scope._replace(doubt=world.doubt)), world.state

    def take(state: State, group: list[Value]) -> State:
        world.state = state
        for index, name in enumerate(names):
            world.assign(name, (group[index] if index < len(group) else (),))
        return world.state

    if any(isinstance(value, Several) for value in values):
        # Any item may fall to any name, and the last names may be left without one.
        items = (*[Binding((tuple(value),)) for value in _summary(values)], Binding((unlikely("$@"),)))
        given = {name: items if len(items) <= MAX_OPTIONS else (widened(name, items),) for name in names}
        return loop.outcome(loop.repeat(start, lambda again: Outcome(again.updated(given), again)))
    current: State | None = start
    for first in range(0, len(values), len(names)):
        current = current and loop.round(take(current, values[first : first + len(names)]))
    return loop.outcome(current)


def _take_each(world: World, name: str, values: list[Value], body: tree.Node) -> Outcome:
    scope, budget = world.scope, world.engine.budget
    is_outermost = not scope.loop_steps
    if is_outermost:
        scope = scope._replace(
            loop_steps=budget.steps + (_COARSE_STEPS if budget.is_coarse else _EXACT_STEPS)
        )
    is_once = len(values) == 1 and not isinstance(values[0], Several)
    loop = _Loop(world.shell, body, scope._replace(doubt=world.doubt), is_once)
    current: State | None = world.state
    # Where a round of a count changes no file, as in a loop that polls, the other rounds are alike.
    is_count, changes = len(values) > MAX_OPTIONS and all(shown(v).isdigit() for v in values), budget.changes

    def take(start: State, value: Value) -> State:
        world.state = start
        world.assign(name, (value,))
        return world.state

    def take_any(start: State, value: Value) -> State | None:
        """A glob or an unquoted unknown stands for any number of items."""
        item = tuple(p._replace(may_be_empty=False) if maybe_empty(value) else p for p in value)
        # Of `x$Y`, only the first item starts with x.
        splits = len(item) > 1 and (
            any(piece.kind in ("unknown", "contents") for piece in item)
            or any(piece.listing and piece.may_be_empty for piece in item)  # All that a search printed.
        )
        items = [item, unlikely(f"${name}", item)] if splits else [item]
        return loop.repeat(start, lambda again: Outcome(merge_all(take(again, i) for i in items), again))

    for index, value in enumerate(values):
        if current is None:
            break
        is_costly = budget.steps > scope.loop_steps and not (is_outermost and len(values) <= MAX_OPTIONS)
        if is_costly or (is_count and index and budget.changes == changes):
            rest = _summary(values[index:])
            for first in range(0, len(rest), MAX_OPTIONS):
                current = loop.blur(
                    current, [take(current, item) for item in rest[first : first + MAX_OPTIONS]]
                )
            break
        current = take_any(current, value) if isinstance(value, Several) else loop.round(take(current, value))
    return loop.outcome(current)


def _summary(values: list[Value]) -> list[Value]:
    """A few values that stand for them all: `logs/@(a|b|...)` for a thousand such names."""
    distinct = list(dict.fromkeys(map(tuple, values)))
    names = [shown(value).split("/") for value in distinct if _is_plain_path(value)]
    if len(names) <= MAX_OPTIONS:
        return distinct
    groups: dict[object, list[list[str]]] = {}
    for name in names:
        shape = tuple([part if part in ("", ".", "..") else None for part in name])
        groups.setdefault(shape, []).append(name)
    return [*map(_pattern_for, groups.values()), *(value for value in distinct if not _is_plain_path(value))]


def _is_plain_path(value: Value) -> bool:
    return is_certain(value) and set(shown(value)).isdisjoint(" \t\n|*?[")


def _pattern_for(paths: list[list[str]]) -> Value:
    choices = [list(dict.fromkeys(names)) for names in zip(*paths, strict=True)]
    segments = [f"@({'|'.join(names)})" if names[1:] else escape(names[0]) for names in choices]
    return word_pattern("/".join(segments))


class _Loop:
    def __init__(self, shell: Shell, body: tree.Node, scope: Scope, is_once: bool = False) -> None:
        self._shell, self._body = shell, body
        self._breaks: list[State] = []
        self._continues: list[State] = []
        self.always_leaves = False
        self.scope = scope._replace(
            loops=(*scope.loops, (self._breaks, self._continues)), may_repeat=scope.may_repeat or not is_once
        )

    def round(self, state: State) -> State | None:
        end = merge_all([self._shell.run(self._body, state, self.scope).either, *self._continues])
        self._continues.clear()
        return end

    def blur(self, state: State, entries: list[State]) -> State:
        """One round for all the ways in. Whatever it changes is unknown afterwards."""
        return _settled(merge(state, self.round(merge_all(entries) or state)) or state, state)

    def repeat(self, state: State, condition: Callable[[State], Outcome]) -> State | None:
        """The state in which the condition fails at last."""
        left: State | None = None

        def go_round(start: State) -> tuple[State | None, bool]:
            nonlocal left
            entered, refused = condition(start)
            left = merge(left, refused)
            if entered and refused:
                self.scope = self.scope.guarded()
            end = self.round(entered) if entered else None
            self.always_leaves = end is None
            return end, refused is None and not self._breaks

        flow.repeat(
            state, go_round, lambda start, end: merge(start, end) or start, _settled, State.differences
        )
        return left

    def outcome(self, left: State | None, otherwise: State | None = None) -> Outcome:
        end = merge_all([left, *self._breaks]) or otherwise
        return Outcome(end, end)


def _settled(state: State, earlier: State) -> State:
    changing = [name for name in state.differences(earlier) if holds_values(name)]
    return state.updated({name: (widened(name, state.options(name)),) for name in changing})
