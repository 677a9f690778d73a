"""A simple command: expanding it, and finding the function, builtin or program that it names."""

from __future__ import annotations

from cmdguard._analysis.engine.calls import record
from cmdguard._analysis.engine.flow import success_of
from cmdguard._analysis.languages.bash.redirects import redirected
from cmdguard._analysis.languages.bash.shell import World, in_each_world
from cmdguard._analysis.languages.bash.state import (
    BENEATH,
    DECLARATIONS,
    INHERITED,
    NEVER,
    NEW_INPUT,
    Binding,
    Definition,
    Outcome,
    State,
    combine,
    merge,
)
from cmdguard._analysis.languages.bash.syntax.tree import Simple, Text, Word
from cmdguard._analysis.languages.bash.words import assigned_value, values_of
from cmdguard._core.model import Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    is_wholly_unknown,
    known,
    literal,
)

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import Scope, Shell

_BUILTINS = DECLARATIONS | frozenset(
    ". : [ alias break builtin cd command continue eval exec exit false getopts let mapfile popd printf "
    "pushd read readarray return set shift shopt source test trap true unset".split()
)


def run_simple(shell: Shell, node: Simple, state: State, scope: Scope) -> Outcome:
    site = scope.site(node.start, node.end)
    return in_each_world(shell, state, scope, lambda world: _run(world, node, site))


def _run(world: World, node: Simple, site: Site) -> Outcome:
    words = node.words
    first = words[0].parts[0] if words and words[0].parts else None
    if isinstance(first, Text) and first.text in DECLARATIONS and len(words[0].parts) == 1:
        from cmdguard._analysis.languages.bash.variables import declare_words

        return redirected(
            world, node.redirects, site, lambda world: declare_words(world, first.text, words[1:])
        )
    argv = values_of(world, words)
    if world.engine.is_lint:
        world.spacing = world.spacing._replace(written=_unquoted_gaps(words))
    was_code = isinstance(first, Text)  # Then what follows the unknown may start another line.
    if argv and is_wholly_unknown(argv[0][:1] if was_code else argv[0]):
        _note_unknown_code(world, argv, was_code, site)
    if argv and node.assignments:
        return redirected(world, node.redirects, site, lambda world: _run_with(world, node, argv, site))
    if argv:
        return redirected(world, node.redirects, site, lambda world: dispatch(world, argv, site, words))
    from cmdguard._analysis.languages.bash.variables import assign

    steps = world.engine.budget.steps
    for assignment in node.assignments:
        assign(world, assignment)
    # With no command, the status is that of the last substitution, if one ran.
    may_fail = words or world.engine.budget.steps > steps
    return redirected(world, node.redirects, site, World.finish if may_fail else World.succeed)


def _unquoted_gaps(words: tuple[Word, ...]) -> tuple[str, ...]:
    ends = [(words[n - 1].parts[-1], words[n].parts[0]) for n in range(2, len(words))]
    texts = [(left, right) for left, right in ends if isinstance(left, Text) and isinstance(right, Text)]
    return tuple([f"{left.text} {right.text}" for left, right in texts if not (left.quoted or right.quoted)])


def _run_with(world: World, node: Simple, argv: list[Value], site: Site) -> Outcome:
    """`NAME=value command`: the variable is exported, and only for this command."""
    from cmdguard._analysis.languages.bash.lookup import value_of

    outer: dict[str, tuple[Binding, ...]] = {}
    for name, word, append, _ in node.assignments:
        value = assigned_value(world, word)
        outer.setdefault(name, world.state.options(name))
        world.assign(name, (value_of(world, name) + value if append else value,), export=True)
    given = world.state

    def afterwards(end: State) -> State | None:
        """Bash keeps a variable that the command goes on to export."""
        untouched = {name: held for name, held in outer.items() if end.options(name) is given.options(name)}
        back = dict(outer)
        for name, held in outer.items():
            earlier, beneath = given.options(BENEATH + name), end.options(BENEATH + name)
            if declared := tuple(binding for binding in beneath if binding not in earlier):
                back[name] = declared if declared == beneath else held + declared
                back[BENEATH + name] = earlier
        return merge(end.updated(back), end.updated(untouched))

    ok, failed = dispatch(world, argv, site, node.words)
    return Outcome(ok and afterwards(ok), failed and afterwards(failed))


def _note_unknown_code(world: World, argv: list[Value], was_code: bool, site: Site) -> None:
    """An unknown that stood in the text of `eval` or `sh -c` is code, not merely a program's name."""
    from cmdguard._analysis.engine.nesting import note_foreign_code, note_unknown_code

    is_foreign = note_foreign_code(
        world.engine, argv[0], (site.parent or site) if was_code else site, world.doubt
    )
    if not is_foreign and was_code and all(map(is_wholly_unknown, argv)):
        note_unknown_code(world.engine, argv[0], site, world.doubt)


def dispatch(world: World, argv: list[Value], site: Site, words: tuple[Word, ...] = ()) -> Outcome:
    name = known(argv[0])
    outcomes = []
    if name is not None and world.state.options(f"alias {name}")[-1] is not INHERITED:
        from cmdguard._analysis.languages.bash.subroutines import run_alias

        # Whether an alias is expanded hangs on the shell and its options, so both are judged.
        outcomes.append(run_alias(world, name, argv, site))
    if name is not None and isinstance(function := world.binding(f"{name}()").extra, Definition):
        from cmdguard._analysis.languages.bash.subroutines import call_function

        outcomes.append(call_function(world, name, function, argv, site))
    elif not (outcomes and world.is_nothing_to_linter(argv[0]) and name not in _BUILTINS):
        outcomes.append(run_builtin_or_program(world, argv, site, words))
    return outcomes[0] if len(outcomes) == 1 else combine(outcomes)


def run_builtin_or_program(
    world: World, argv: list[Value], site: Site, words: tuple[Word, ...] = ()
) -> Outcome:
    if world.dialect:
        return world.dialect.run_command(world, argv, site, words)
    return run_as_in_bash(world, argv, site, words)


def run_as_in_bash(world: World, argv: list[Value], site: Site, words: tuple[Word, ...] = ()) -> Outcome:
    name = known(argv[0])
    if name in _BUILTINS and not (name == "printf" and argv[1:2] != [literal("-v")]):
        from cmdguard._analysis.languages.bash.builtins import run_builtin

        record(world.engine, world.context(), argv, site)
        if name in ("builtin", "command", "exec"):
            return _run_wrapped(world, name, argv[1:], site)
        return run_builtin(world, name, argv[1:], site, words[1:])
    world.run_program(argv, site)
    if name == "wait" and not argv[1:] and not world.scope.branches:
        world.engine.unwaited.pop(id(world.scope.exits), None)
    if noted := success_of(world.engine, site, argv):
        return Outcome(world.state.having(world.state.found.with_success(*noted)), world.state)
    return world.finish()


def _run_wrapped(world: World, name: str, arguments: list[Value], site: Site) -> Outcome:
    from cmdguard._analysis.languages.bash.builtins import options_of

    options, operands = options_of(name, arguments)
    if not operands:
        if name == "exec" and world.scope.stdin is not world.shared_stdin:
            world.assign(NEW_INPUT, (world.scope.stdin or (),), False)
        return world.succeed()
    inner = site._replace(via=name, parent=site)
    world.scope = world.scope._replace(depth=world.scope.deeper())
    if options.keys() & {"v", "V"}:
        return run_builtin_or_program(world, [literal("which"), *operands], inner)
    if name != "exec":
        return run_builtin_or_program(world, operands, inner)
    world.run_program(operands, inner)
    world.scope.exits.append(world.finish())
    return NEVER
