"""A shell as we follow it: what its code shares, the scope of a piece of it, and one way that it may go.

After a branch a variable may hold any of a few values. Expansion still deals with one value at a time: at
each fork it takes the branch that its `World` is told to, and the command is run again for every other.
"""

from __future__ import annotations

from cmdguard._analysis.engine.budget import deeper
from cmdguard._analysis.engine.calls import perform, run_program
from cmdguard._analysis.engine.context import Context, Environment, Spacing
from cmdguard._analysis.languages.bash.state import (
    ATTRIBUTE,
    CWD,
    EXPORT_ALL,
    INHERITED,
    NEVER,
    OUTPUT,
    Binding,
    Outcome,
    State,
    combine,
    merge,
    widened,
)
from cmdguard._analysis.languages.bash.syntax import Reader, parse, unreadable
from cmdguard._analysis.parsing import ParseLimits
from cmdguard._core.limits import MAX_OPTIONS
from cmdguard._core.model import Opaque, Site
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Value, appended, derived, known, of_a_script, shown, unknown

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code, Frame
    from cmdguard._analysis.languages.bash.syntax.tree import Assignment, Node, Word
    from cmdguard._core.model import Step

    class Dialect(Protocol):
        """A shell that is evaluated as bash is, but for these steps. zsh is the one there is."""

        reader: type[Reader]

        def expand(self, world: World, words: tuple[Word, ...], role: str) -> list[Value]: ...

        def expand_one(self, world: World, word: Word | None, role: str) -> Value: ...

        def expand_pattern(self, world: World, word: Word | None) -> str | None: ...

        def assign(self, world: World, assignment: Assignment, export: bool | None) -> None: ...

        def declared(self, world: World, name: str, flags: str) -> None:
            """After `typeset` or its kin has dealt with a name."""

        def run_command(
            self, world: World, argv: list[Value], site: Site, words: tuple[Word, ...]
        ) -> Outcome:
            """A builtin or a program."""

        def has_multios(self, world: World) -> bool:
            """Whether `>a >b` writes to both files, and `<a <b` reads both."""


_STEPS_A_FUNCTION, _STEPS_A_CALL = 100, 20
_TOKENS_A_STEP, _TOKENS_A_STEP_IN_A_FILE = 3, 15  # Most of a long file is only skimmed.
_MAX_GAPS_NAMED = 10
MAX_WORLDS = 64
COPIES_A_STEP = 4_096  # Of the pieces of a value, or the items of an array, that grows.
_NO_SPACING = Spacing()
_SCRIPT = frozenset(("script",))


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
    outer: World | None = None  # That of the command whose word a substitution is part of.
    piped_since: int | None = None  # In a pipeline's last command, how many effects came before the pipeline.

    @staticmethod
    def of(code: Code | Site, context: Context) -> Scope:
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

    def site(self, start: int, end: int) -> Site:
        return Site(self.source, start, end, self.file, self.via, self.parent)

    def guarded(self) -> Scope:
        return self._replace(guards=self.guards + 1)

    def deeper(self) -> int:
        return deeper(self.depth)


class Shell:
    """What all the code in one shell's language shares, within one action."""

    def __init__(
        self,
        engine: Engine,
        run: Callable[[Shell, Node, State, Scope], Outcome],
        dialect: Dialect | None = None,
    ) -> None:
        self.engine, self._run, self.dialect = engine, run, dialect
        self.reader = dialect.reader if dialect else Reader
        self.trees: dict[str, Node] = {}
        self.last_recalled: tuple[tuple[Value, ...], tuple[Value, ...]] = (
            (),
            (),
        )  # A long array, and its items.
        self.jobs_started = 0
        self.reached: set[int] = set()
        self.uncalled: dict[int, tuple[Node, State, Scope]] = {}
        self._costs: dict[object, tuple[int, int]] = {}  # Each function's calls and steps.

    def anew(self, engine: Engine) -> Shell:
        """The same kind of shell, for another analysis."""
        return Shell(engine, self._run, self.dialect)

    def run(self, node: Node, state: State, scope: Scope) -> Outcome:
        """The way back to `control.run`, for the parts of the language that hold commands."""
        return self._run(self, node, state, scope)

    def read(self, scope: Scope) -> Node:
        """The tree of the scope's source. A syntax error is held against the agent only in its own text."""
        source = scope.source
        if source not in self.trees:
            rate = _TOKENS_A_STEP_IN_A_FILE if scope.file else _TOKENS_A_STEP
            limits = ParseLimits(
                len(source), (self.engine.budget.max_steps - self.engine.budget.steps) * rate
            )
            self.trees[source] = parse(source, limits, self.reader)
            # Reading a script is no part of its share, which is for following it.
            self.engine.budget.spend_apart(limits.tokens // rate)
        node = self.trees[source]
        if scope.followed:
            return node
        for gap in unreadable(node)[:_MAX_GAPS_NAMED]:
            from cmdguard._core.text import line_and_column

            line, column = line_and_column(source, gap.start)
            problem = Opaque("unparsable", f"{gap.problem} at line {line}, column {column}")
            self.engine.effects.append((problem, scope.site(gap.start, gap.end)))
        return node

    def is_exhausted(self, function: object, is_sourced: bool) -> bool:
        """A file must be judged whole in linear time, so a costly function is followed only so often."""
        calls, steps = self._costs.get(function, (0, 0))
        is_strict = (self.engine.is_lint and is_sourced) or self.engine.budget.is_coarse
        return is_strict and steps > _STEPS_A_FUNCTION + _STEPS_A_CALL * calls

    def charge(self, function: object, steps: int) -> None:
        calls, before = self._costs.get(function, (0, 0))
        self._costs[function] = calls + 1, before + steps


class Abort(Exception):
    """The shell exits in the middle of an expansion, as for `${unset:?}`."""


class World:
    def __init__(self, shell: Shell, state: State, scope: Scope, decisions: list[int] | None) -> None:
        """With `decisions` None, the world is not run again, so it cannot fork."""
        self.shell, self.state, self.scope = shell, state, scope
        self.engine = shell.engine
        self.dialect = shell.dialect
        self.doubt = scope.doubt
        self.shared_stdin = scope.stdin  # Before the command's own redirects.
        self.trail: list[tuple[int, int]] = []
        self._suppositions: dict[str, bool] = {}
        self._forked: dict[str, tuple[Binding, ...]] = {}
        self.forked: set[str] = set()
        self.captures: dict[object, tuple[Value, int]] = {}  # Shared by the worlds of one command.
        self.spacing = _NO_SPACING
        self._captured = 0
        self._decisions = decisions
        self._breadth = 1

    def choose(self, count: int) -> int | None:
        """Take one of several branches; None once there are too many to try."""
        most = MAX_OPTIONS if self.engine.budget.is_coarse else MAX_WORLDS
        if self._decisions is None or self._breadth * count > most:
            return None
        self._breadth *= count
        taken = self._decisions[len(self.trail)] if len(self.trail) < len(self._decisions) else 0
        taken = min(taken, count - 1)  # What an earlier world wrote or spent may have left fewer choices.
        self.trail.append((taken, count))
        return taken

    def once(self, capture: Callable[[], Value]) -> Value:
        """Worlds that have not yet parted share a substitution's output, or nesting would be exponential."""
        self._captured += 1
        key, state, upsets = (self._captured, *self.trail), self.state, self.engine.upsets
        if key in self.captures:
            self.engine.upsets += self.captures[key][1]
            return self.captures[key][0]
        output = capture()
        if self.state is state and len(self.trail) == len(key) - 1:
            self.captures[key] = output, min(self.engine.upsets - upsets, 1)
        return output

    def supposes(self, question: str) -> bool:
        """Yes in one world and no in another, but the same throughout each."""
        if question not in self._suppositions:
            self._suppositions[question] = self.choose(2) == 1
        return self._suppositions[question]

    def attribute(self, name: str) -> str:
        return shown(self.binding(ATTRIBUTE + name).value)

    def referent(self, name: str) -> str:
        """The variable that a name stands for: another, after `declare -n`."""
        attribute = self.attribute(name)
        return attribute[1:] if attribute.startswith("&") else name

    def binding(self, name: str) -> Binding:
        options = self.state.options(name)
        if len(options) == 1:
            return options[0]
        outer = self.scope.outer
        self._forked[name] = options
        if outer and (chosen := outer.chosen(name, options)):
            self.state, self.doubt = self.state.bind(name, chosen), self.doubt or outer.doubt
            return chosen
        index = self.choose(len(options))
        chosen = widened(name, options) if index is None else options[index]
        if chosen.doubt and not all(binding.doubt for binding in options):
            self.doubt = self.doubt or chosen.doubt
        self.state = self.state.bind(name, chosen)
        return chosen

    def chosen(self, name: str, options: tuple[Binding, ...]) -> Binding | None:
        """This world's pick of a slot's options, so that a substitution in it picks the same."""
        if self.state.options(name) is options or self._forked.get(name) is options:
            if (binding := self.binding(name)) in options:
                return binding
        return None

    @property
    def cwd(self) -> Value:
        return self.binding(CWD).value

    def recalled(self, binding: Binding) -> tuple[Value, ...]:
        """A binding's items. What a sourced script left unknown is, in the agent's own text, the agent's."""
        items = binding.items or ()
        if self.scope.followed:
            return tuple(map(self.fresh, items)) if binding.wide else items
        if items is not self.shell.last_recalled[0]:
            own = [
                type(item)([p._replace(traits=p.traits - _SCRIPT) if p.traits else p for p in item])
                for item in items
            ]
            if len(items) <= MAX_OPTIONS:
                return tuple(own)
            self.shell.last_recalled = items, tuple(own)
        return self.shell.last_recalled[1]

    def extended(self, name: str, more: Value) -> Value:
        """For `name+=more`. An inherited variable may be unset, even under `set -u`."""
        held = self.binding(name)
        before = self.unknown(f"${name}") if held is INHERITED else held.value
        value = appended(self.fresh(before) if held.wide else before, more)
        self.engine.budget.spend(len(value) // COPIES_A_STEP + len(shown(value[-1:])) // 20_000)
        return value

    def fresh(self, value: Value) -> Value:
        """Mark the unknowns that followed code makes for itself."""
        return of_a_script(value) if self.scope.followed else value

    def unknown(self, source: str, may_be_empty: bool = True) -> Value:
        return self.fresh(unknown(source, may_be_empty=may_be_empty))

    def assign(self, name: str, items: tuple[Value, ...] | None, export: bool | None = None) -> None:
        if attribute := self.attribute(name):
            name = self.referent(name)
            attribute = self.attribute(name)
        if attribute == "converted" and items:
            items = tuple(self.fresh(derived(f"${name}", item)) for item in items)
        if export is None and not self.state.is_on(EXPORT_ALL):
            exports = sorted({b.exported and b is not INHERITED for b in self.state.options(name)})
        else:
            exports = [export is not False]
        options = tuple([Binding(items, exported, self.doubt, False, None) for exported in exports])
        state = self.state.updated({name: options})
        # A variable may be read-only on some paths only, so the refused value is judged as well.
        self.state = merge(self.state, state) or state if attribute == "readonly" else state

    def print(self, value: Value) -> None:
        if self.scope.capturing and value:
            before = self.state.options(OUTPUT)
            self.engine.budget.spend(sum(len(binding.value) for binding in before) // COPIES_A_STEP)
            after = tuple(Binding((appended(binding.value, value),)) for binding in before)
            self.state = self.state.updated({OUTPUT: (widened(OUTPUT, after),) if before[0].wide else after})

    def context(self, cwd: Value = ()) -> Context:
        """The world as the engine sees it. Asking for the folder may fork it, so the caller does that."""
        scope, state = self.scope, self.state
        return Context(
            cwd,
            Environment(state, (), False),
            scope.stdin,
            scope.capturing,
            scope.followed,
            self.doubt,
            scope.machine,
            scope.mounts,
            scope.frames,
            scope.depth,
            scope.branches,
            scope.forks,
            scope.guards,
            bool(scope.returns or scope.exits),
            state.found,
            scope.may_repeat,
            self.spacing,
        )

    def inside(self, site: Site, via: str) -> Scope:
        """The scope of a function, an alias or `eval`."""
        return self.scope._replace(
            via=via, parent=site, depth=self.scope.deeper(), doubt=self.doubt, outer=None
        )

    def run_program(self, argv: list[Value], site: Site) -> None:
        if argv[0]:
            cwd = self.state.options(CWD)[0].value if self.is_nothing_to_linter(argv[0]) else self.cwd
            self.print(run_program(self.engine, self.context(cwd), tuple(argv), site))

    def is_nothing_to_linter(self, program: Value) -> bool:
        """It has no finding for a program with no grammar, in whichever folder that runs."""
        name = known(program) if self.engine.is_lint else None
        return name is not None and "/" not in name and self.engine.grammars.canonical(name) is None

    def perform(self, step: Step, site: Site) -> None:
        perform(self.engine, self.context(), (step,), site)

    def not_followed(self, function: str) -> Outcome:
        self.print(self.unknown(f"$({function})"))
        return self.finish()

    def succeed(self) -> Outcome:
        return Outcome(self.state, None)

    def finish(self) -> Outcome:
        return Outcome(self.state, self.state)


def in_each_world(shell: Shell, state: State, scope: Scope, act: Callable[[World], Outcome]) -> Outcome:
    outcomes = []
    decisions: list[int] = []
    captures: dict[object, tuple[Value, int]] = {}
    while True:
        shell.engine.budget.spend(1)
        world = World(shell, state, scope, decisions)
        world.captures = captures
        try:
            outcomes.append(act(world))
        except Abort:
            scope.exits.append(Outcome(None, world.state))
            outcomes.append(NEVER)
        trail = world.trail
        while trail and trail[-1][0] + 1 == trail[-1][1]:
            trail.pop()
        if not trail:
            return outcomes[0] if len(outcomes) == 1 else combine(outcomes)
        decisions = [taken for taken, _ in trail]
        decisions[-1] += 1
