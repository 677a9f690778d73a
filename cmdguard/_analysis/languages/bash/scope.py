"""The surroundings in which a piece of shell runs, and what all the shell code of one action shares."""

from __future__ import annotations

from cmdguard._analysis.engine.budget import deeper
from cmdguard._analysis.languages.bash.syntax import Reader
from cmdguard._core.model import Site
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code, Context, Frame
    from cmdguard._analysis.languages.bash.state import Binding, Outcome, State
    from cmdguard._analysis.languages.bash.syntax.tree import Node
    from cmdguard._core.values import Value

    class Outer(Protocol):
        """The world of the command whose word a substitution is part of."""

        doubt: str

        def chosen(self, name: str, options: tuple[Binding, ...]) -> Binding | None: ...


_STEPS_A_FUNCTION, _STEPS_A_CALL = 100, 20


class Scope(NamedTuple):
    """The fields from `stdin` to `may_repeat` are those of the engine's `Context`."""

    source: str
    file: str
    via: str
    parent: Site | None
    stdin: Value | None
    capturing: bool  # The OUTPUT slot is kept.
    followed: bool
    doubt: str
    machine: str
    mounts: tuple[tuple[str, Value], ...]
    frames: tuple[Frame, ...]
    depth: int
    branches: int
    forks: int
    guards: int
    may_repeat: bool
    exits: list[Outcome]  # Where `exit` leads. A jump adds its state to such a list and yields NEVER.
    tested: bool = False  # In a condition, where `set -e` does not act.
    returns: list[Outcome] | None = None
    local_names: list[str] | None = None
    loops: tuple[tuple[list[State], list[State]], ...] = ()  # Each loop's breaks and continues.
    loop_steps: int = 0  # The step until which the `for` loops around it go round exactly.
    outer: Outer | None = None
    piped_since: int | None = None  # In a pipeline's last command, how many effects came before the pipeline.

    def site(self, start: int, end: int) -> Site:
        return Site(self.source, start, end, self.file, self.via, self.parent)

    def guarded(self) -> Scope:
        return self._replace(guards=self.guards + 1)

    def deeper(self) -> int:
        return deeper(self.depth)


def scope_of(code: Code, context: Context) -> Scope:
    return Scope(
        code.source,
        code.file,
        code.via,
        code.parent,
        context.stdin,
        context.capturing,
        context.followed,
        context.doubt,
        context.machine,
        context.mounts,
        context.frames,
        context.depth,
        context.branches,
        context.forks,
        context.guards,
        context.may_repeat,
        [],
    )


class Shell:
    reader = Reader

    def __init__(self, engine: Engine, run: Callable[[Shell, Node, State, Scope], Outcome]) -> None:
        self.engine, self._run = engine, run
        self.trees: dict[str, Node] = {}
        self.reached: set[int] = set()
        self.uncalled: dict[int, tuple[Node, State, Scope]] = {}
        self._costs: dict[object, tuple[int, int]] = {}  # Each function's calls and steps.

    def run(self, node: Node, state: State, scope: Scope) -> Outcome:
        """The way back to `control.run`, for the parts of the language that hold commands."""
        return self._run(self, node, state, scope)

    def is_exhausted(self, function: object, is_sourced: bool) -> bool:
        """A file must be judged whole in linear time, so a costly function is followed only so often."""
        calls, steps = self._costs.get(function, (0, 0))
        is_strict = (self.engine.is_lint and is_sourced) or self.engine.budget.is_coarse
        return is_strict and steps > _STEPS_A_FUNCTION + _STEPS_A_CALL * calls

    def charge(self, function: object, steps: int) -> None:
        calls, before = self._costs.get(function, (0, 0))
        self._costs[function] = calls + 1, before + steps
