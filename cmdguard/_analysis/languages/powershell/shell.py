"""One running PowerShell: its state, how a path can branch or end, and its link to the engine."""

from __future__ import annotations

from cmdguard._analysis.engine import flow
from cmdguard._analysis.engine.calls import perform
from cmdguard._analysis.engine.context import Environment
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Data,
    String,
    appended,
    elements,
    leaves,
    not_empty,
    one_of,
    options,
    text,
    truth,
)
from cmdguard._analysis.languages.powershell.state import State, differs, merge
from cmdguard._analysis.windows.environment import rooted
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    derived,
    is_certain,
    of_a_script,
    shown,
    unknown,
    unlikely,
    word_pattern,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import NoReturn

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code, Context
    from cmdguard._analysis.languages.powershell.data import Closure
    from cmdguard._analysis.languages.powershell.syntax.tree import Block, Expression, Statement
    from cmdguard._core.model import Site, Step

_WORK_A_STEP = 400


def _as_path(cwd: Value, data: Data) -> Value:
    path = rooted(cwd, text(data))
    return word_pattern(shown(path)) if is_certain(path) else path


class Ended(Exception):
    """No path goes on from here. Where it leads instead has been noted in `Shell.jumps`."""


class Shell:
    """A cmdlet may be given code to run, so it is handed the way back to statements and expressions."""

    def __init__(
        self,
        engine: Engine,
        code: Code,
        context: Context,
        state: State,
        run_statement: Callable[[Shell, Statement], None],
        evaluate: Callable[[Shell, Expression], Data],
    ) -> None:
        self.engine, self.code, self.context, self.state = engine, code, context, state
        self._run_statement, self._evaluate = run_statement, evaluate
        self.jumps: dict[str, list[State]] = {}  # By keyword, for each statement around that catches one.
        self.shadowed: dict[str, Data | None] | None = None  # What a function's own variables hide.
        self.uncalled: dict[int, Closure] = {}
        self.is_skimming = False  # Each command is judged once, whichever branch or function it is in.
        self._work = 0

    def run(self, block: Block) -> None:
        for statement in block:
            self._run_statement(self, statement)

    def evaluate(self, expression: Expression) -> Data:
        return self._evaluate(self, expression)

    def charge(self, work: int) -> None:
        """For what is much less than a step: a unit is one part of a value, or one variable."""
        steps, self._work = divmod(self._work + work, _WORK_A_STEP)
        if steps:
            self.engine.budget.spend(steps)

    @property
    def cwd(self) -> Value:
        return self.state.folders[0].path

    @property
    def doubt(self) -> str:
        return self.context.doubt or self.state.folders[0].doubt

    def here(self, stdin: Value | None = None) -> Context:
        """The context of a program that starts now."""
        return self.context._replace(
            cwd=self.cwd,
            env=Environment(self.state.exports),
            stdin=stdin,
            capturing=self.state.output is not None,
            doubt=self.doubt,
            found=self.state.found,
        )

    def perform(self, steps: Iterable[Step], site: Site) -> list[Value]:
        return perform(self.engine, self.here(), steps, site)

    def mention(self, arguments: Sequence[Data]) -> None:
        """What a cmdlet or a method is given may name files, in a spelling that only PowerShell reads."""
        if self.context.machine == "local" and not self.context.followed:
            cwd = self.cwd
            self.engine.mentions.append(
                lambda: [(cwd, _as_path(cwd, leaf)) for data in arguments for leaf in leaves(data)]
            )

    def fresh(self, value: Value) -> String:
        """Mark the unknowns that followed code makes for itself."""
        return String(of_a_script(value) if self.context.followed else value)

    def unknown(self, source: str, may_be_empty: bool = True) -> String:
        return self.fresh(unknown(source, may_be_empty=may_be_empty))

    def derived(self, source: str, *data: Data) -> String:
        return self.fresh(derived(source, *map(text, data)))

    def source(self, start: int, end: int) -> str:
        return self.code.source[start : min(end, start + 80)]

    def write(self, data: Data) -> None:
        if self.state.output is not None and data != NULL:
            self.state.output = appended(self.state.output, data)
            self.charge(self.state.output.size)

    def capture(self, act: Callable[[], object]) -> Data:
        """What the act writes. A jump out of it, as in `$(return)`, takes nothing along."""
        outer, self.state.output = self.state.output, NULL
        counts = [(states, len(states)) for states in self.jumps.values()]
        try:
            act()
            return self.state.output or NULL
        finally:
            for state in [self.state, *[state for states, count in counts for state in states[count:]]]:
                state.output = outer

    def fork(self) -> State:
        self.charge(len(self.state.variables) + len(self.state.stack))
        return self.state.copy()

    def branch(self, start: State | None, act: Callable[[], object], certain: bool = False) -> State | None:
        """Where the act ends, if it does. It uses `start` up."""
        if start is None:
            return None
        context, before, self.state = self.context, self.state, start
        self.context = context if certain else context._replace(branches=context.branches + 1)
        try:
            act()
            return self.state
        except Ended:
            return None
        finally:
            self.context, self.state = context, before

    def join(self, ends: Iterable[State | None]) -> None:
        states = list(filter(None, ends))
        self.charge(sum([len(state.variables) for state in states[1:]]))
        if (merged := merge(states)) is None:
            raise Ended
        self.state = merged

    def repeating(self, act: Callable[[], object], may_repeat: bool = True) -> None:
        """Run what is one round of several."""
        context = self.context
        self.context = context._replace(may_repeat=context.may_repeat or may_repeat)
        try:
            act()
        finally:
            self.context = context

    def repeat(self, one_round: Callable[[], object]) -> None:
        """Run a loop that may end after any round. A round ends in a state that holds its start too."""
        output = self.state.output

        def go_round(start: State) -> tuple[State | None, bool]:
            self.state = start
            self.state = self.fork()
            self.state.output = output  # The last round writes all that any may.
            self.repeating(one_round)
            return None if self.is_skimming else self.state, False

        flow.repeat(self.state, go_round, lambda _, end: end, self._widened, differs)

    def _widened(self, state: State, earlier: State) -> State:
        """A text that still changes may be anything. An array that still grows has shown its items."""
        wide = state.copy()
        for name, data in earlier.variables.items():
            if ":" not in name and (now := state.variables.get(name, data)) != data:
                is_text = all(isinstance(option, String) for option in options(now))
                blur = String(not_empty(self.derived(f"${name}", now).value))
                wide.variables[name] = blur if is_text else data
        return wide

    def for_each(
        self, data: Data, name: str, act: Callable[[Data], None], keeps_output: bool = False
    ) -> None:
        """Run the act for each item. With `keeps_output`, what a round may write counts as written."""
        items = elements(data)

        def perhaps(item: Data) -> None:
            start, end = self.state, self.branch(self.fork(), lambda: act(item))
            if end and keeps_output:
                start.output = end.output
            self.join([start, end])

        def take(item: Data, is_one: bool) -> None:
            if is_one:
                self.repeating(lambda: act(item), may_repeat=len(items) > 1)
            else:
                self.repeat(lambda: perhaps(item))

        if self.is_skimming or not items:
            # An array that looks empty may have been filled in a way that is not followed.
            return take(one_of(*items) if items else String(unlikely(f"${name}")), is_one=False)
        for item in items:
            take(item, is_one=truth(item) is not None)  # An unknown stands for any number of items.

    def jump(self, keyword: str) -> NoReturn:
        self.jumps.get(keyword, []).append(self.fork())
        raise Ended

    def catching(self, keyword: str, act: Callable[[], object]) -> None:
        """Run the act, and go on from its end and from each such jump in it."""
        outer, caught = self.jumps, list[State]()
        self.jumps = {**outer, keyword: caught}
        try:
            end = self.branch(self.state, act, certain=True)
        finally:
            self.jumps = outer
        self.join([end, *caught])

    def in_each_folder(self, act: Callable[[], object]) -> None:
        """Where a `Set-Location` may have failed, the act is judged there too. Only its moves are kept."""
        folders = tuple(
            [folder._replace(stayed=False) if folder.stayed else folder for folder in self.state.folders]
        )
        self.state.folders = folders
        if len(folders) == 1:
            act()
            return
        ends: list[tuple[State, bool]] = []
        for folder in folders:
            start = self.fork()
            start.folders = (folder,)
            if end := self.branch(start, act, certain=True):
                ends.append((end, bool(folder.doubt)))
        self.join([end for end, is_doubtful in ends if not is_doubtful] or [end for end, _ in ends])
        self.state.folders = flow.fewer([folder for end, _ in ends for folder in end.folders])
        self.state.stack = (merge([end for end, _ in ends]) or self.state).stack
