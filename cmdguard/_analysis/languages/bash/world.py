"""One way that a command may go.

After a branch a variable may hold any of a few values. Expansion still deals with one value at a time: at
each fork it takes the branch that its world is told to, and the command is run again for every other.
"""

from __future__ import annotations

from cmdguard._analysis.engine.calls import perform, run_program
from cmdguard._analysis.engine.context import Context, Environment
from cmdguard._analysis.languages.bash.scope import Shell
from cmdguard._analysis.languages.bash.state import (
    ATTRIBUTE,
    CWD,
    EXPORT_ALL,
    INHERITED,
    MAX_OPTIONS,
    NEVER,
    OUTPUT,
    Binding,
    Outcome,
    State,
    combine,
    merge,
    widened,
)
from cmdguard._core.model import Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, compact, derived, of_a_script, shown, unknown

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.languages.bash.scope import Scope
    from cmdguard._analysis.languages.bash.syntax.tree import Assignment, Word
    from cmdguard._core.model import Step

MAX_WORLDS = 64
_SCRIPT = frozenset(("script",))


class Abort(Exception):
    """The shell exits in the middle of an expansion, as for `${unset:?}`."""


class Dialect(Shell):
    """A shell that is evaluated as bash is, but for these steps. zsh is the one there is."""

    def expand(self, world: World, words: tuple[Word, ...], role: str) -> list[Value]:
        raise NotImplementedError

    def expand_one(self, world: World, word: Word | None, role: str) -> Value:
        raise NotImplementedError

    def expand_pattern(self, world: World, word: Word | None) -> str | None:
        raise NotImplementedError

    def assign(self, world: World, assignment: Assignment, export: bool | None) -> None:
        raise NotImplementedError

    def declared(self, world: World, name: str, flags: str) -> None:
        """After `typeset` or its kin has dealt with a name."""
        raise NotImplementedError

    def run_command(self, world: World, argv: list[Value], site: Site, words: tuple[Word, ...]) -> Outcome:
        """A builtin or a program."""
        raise NotImplementedError

    def has_multios(self, world: World) -> bool:
        """Whether `>a >b` writes to both files, and `<a <b` reads both."""
        raise NotImplementedError


class World:
    def __init__(self, shell: Shell, state: State, scope: Scope, decisions: list[int] | None) -> None:
        """With `decisions` None, the world is not run again, so it cannot fork."""
        self.shell, self.state, self.scope = shell, state, scope
        self.engine = shell.engine
        self.dialect = shell if isinstance(shell, Dialect) else None
        self.doubt = scope.doubt
        self.shared_stdin = scope.stdin  # Before the command's own redirects.
        self.trail: list[tuple[int, int]] = []
        self._suppositions: dict[str, bool] = {}
        self._forked: dict[str, tuple[Binding, ...]] = {}
        self.forked: set[str] = set()
        self.captures: dict[object, tuple[Value, int]] = {}  # Shared by the worlds of one command.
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
        return tuple(
            type(item)([p._replace(traits=p.traits - _SCRIPT) if p.traits else p for p in item])
            for item in items
        )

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
            self.engine.budget.spend(sum(len(binding.value) for binding in before) // 64)
            after = tuple(Binding((compact(binding.value + value),)) for binding in before)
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
        )

    def inside(self, site: Site, via: str) -> Scope:
        """The scope of a function, an alias or `eval`."""
        return self.scope._replace(
            via=via, parent=site, depth=self.scope.deeper(), doubt=self.doubt, outer=None
        )

    def run_program(self, argv: list[Value], site: Site) -> None:
        if argv[0]:
            self.print(run_program(self.engine, self.context(self.cwd), tuple(argv), site))

    def perform(self, step: Step, site: Site) -> None:
        perform(self.engine, self.context(), (step,), site)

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
