"""A simple command: expanding it, and finding the function, builtin or program that it names."""

from __future__ import annotations

from cmdguard._analysis.bash.state import BENEATH, INHERITED, OUTPUT, Binding, Outcome, State, combine, merge
from cmdguard._analysis.bash.subshells import NO_OUTPUT, printed
from cmdguard._analysis.bash.syntax.tree import Redirect, Simple, Text, Word
from cmdguard._analysis.bash.words import expand, expand_one
from cmdguard._analysis.bash.world import World, in_each_world
from cmdguard._analysis.programs import describe, program_name
from cmdguard._core.model import Access, Behaviour, Call, Flow, Opaque, Run, Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Several,
    Value,
    derived,
    is_wholly_unknown,
    known,
    literal,
    origins_of,
    shown,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.bash.scope import Analysis, Scope

FOREIGN = ("socket", "network", "decoded")
DECLARATIONS = frozenset(("declare", "export", "local", "readonly", "typeset"))
_BUILTINS = DECLARATIONS | frozenset(
    ". : [ alias break builtin cd command continue eval exec exit false getopts let mapfile popd printf "
    "pushd read readarray return set shift shopt source test trap true unset".split()
)


def run_simple(analysis: Analysis, node: Simple, state: State, scope: Scope) -> Outcome:
    site = scope.site(node.start, node.end)
    return in_each_world(analysis, state, scope, lambda world: _run(world, node, site))


def _run(world: World, node: Simple, site: Site) -> Outcome:
    words = node.words
    first = words[0].parts[0] if words and words[0].parts else None
    if isinstance(first, Text) and first.text in DECLARATIONS and len(words[0].parts) == 1:
        from cmdguard._analysis.bash.variables import declare_words

        return redirected(
            world, node.redirects, site, lambda world: declare_words(world, first.text, words[1:])
        )
    argv = expand(world, words)
    if argv and is_wholly_unknown(argv[0]):
        _note_unknown_code(world, argv, isinstance(first, Text), site)
    if argv and node.assignments:
        return redirected(world, node.redirects, site, lambda world: _run_with(world, node, argv, site))
    if argv:
        return redirected(world, node.redirects, site, lambda world: dispatch(world, argv, site, words))
    from cmdguard._analysis.bash.variables import assign

    steps = world.analysis.steps
    for assignment in node.assignments:
        assign(world, assignment)
    # With no command, the status is that of the last substitution, if one ran.
    may_fail = words or world.analysis.steps > steps
    return redirected(world, node.redirects, site, World.finish if may_fail else World.succeed)


def _run_with(world: World, node: Simple, argv: list[Value], site: Site) -> Outcome:
    """`NAME=value command`: the variable is exported, and only for this command."""
    from cmdguard._analysis.bash.parameters import value_of

    outer: dict[str, tuple[Binding, ...]] = {}
    for name, word, append, _ in node.assignments:
        value = expand_one(world, word, "assigned")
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
    is_foreign = note_foreign_code(world, argv[0], (site.parent or site) if was_code else site)
    if not is_foreign and was_code and all(map(is_wholly_unknown, argv)):
        note_unknown_code(world, argv[0], site)


def note_foreign_code(world: World, code: Value, site: Site) -> bool:
    origin = next((origin for origin in FOREIGN if origin in origins_of(code)), None)
    if origin:
        world.emit(Flow(origin, "execute"), site)
    return origin is not None


def note_unknown_code(world: World, code: Value, site: Site) -> None:
    if not origins_of(code) & {"script", "setup", "override"}:
        world.emit(Opaque("unknown-code", shown(code)), site.parent or site)


def redirected(
    world: World, redirects: tuple[Redirect, ...], site: Site, act: Callable[[World], Outcome]
) -> Outcome:
    if not redirects:
        return act(world)
    from cmdguard._analysis.bash.redirects import deliver, redirect

    stdin, destination, earlier = redirect(world, redirects, site)
    before, scope = world.state, world.scope
    # Where a file to read is missing, the command does not run.
    skipped = (
        before if any(piece.kind == "contents" for piece in stdin or ()) and stdin != scope.stdin else None
    )
    if destination is None:
        world.scope = scope._replace(stdin=stdin)
        outcome = act(world)
        return Outcome(outcome.ok, merge(outcome.failed or outcome.ok, skipped))
    world.scope = scope._replace(stdin=stdin, capturing=True)
    world.state = before.updated({OUTPUT: NO_OUTPUT})
    ok, failed = act(world)
    world.scope = scope
    deliver(world, destination, printed([end for end in (ok, failed) if end]), site, earlier)
    failed = merge(failed or ok, skipped)  # The redirect itself may fail.
    return Outcome(ok and ok.restored([OUTPUT], before), failed and failed.restored([OUTPUT], before))


def dispatch(world: World, argv: list[Value], site: Site, words: tuple[Word, ...] = ()) -> Outcome:
    name = known(argv[0])
    outcomes = []
    if name is not None and world.state.options(f"alias {name}")[-1] is not INHERITED:
        from cmdguard._analysis.bash.functions import run_alias

        # Whether an alias is expanded hangs on the shell and its options, so both are judged.
        outcomes.append(run_alias(world, name, argv, site))
    if name is not None and (function := world.binding(f"{name}()").function):
        from cmdguard._analysis.bash.functions import call_function

        outcomes.append(call_function(world, name, function, argv, site))
    else:
        outcomes.append(run_builtin_or_program(world, argv, site, words))
    return outcomes[0] if len(outcomes) == 1 else combine(outcomes)


def run_builtin_or_program(
    world: World, argv: list[Value], site: Site, words: tuple[Word, ...] = ()
) -> Outcome:
    name = known(argv[0])
    if name in _BUILTINS and not (name == "printf" and argv[1:2] != [literal("-v")]):
        from cmdguard._analysis.bash.builtins import run_builtin

        _record(world, argv, site, ())
        return run_builtin(world, name, argv[1:], site, words[1:])
    world.print(run_program(world, argv, site))
    return world.finish()


def _record(world: World, argv: list[Value], site: Site, cwd: Value) -> Call:
    state = world.state

    def environment() -> dict[str, Value]:
        slots = state.slots().items()
        return {name: held[-1].value for name, held in slots if held[-1].exported and held[-1].items}

    call = Call(tuple(argv), environment, cwd, world.scope.stdin, world.scope.machine, site)
    world.analysis.calls.append(call)
    world.analysis.spend(len(argv) // 16)
    return call


def run_program(world: World, argv: list[Value], site: Site) -> Value:
    """Judge a program and all that it runs, and return what it prints."""
    analysis = world.analysis
    if not argv[0]:
        return ()
    call = _record(world, argv, site, world.cwd)
    steps: tuple[Run, ...] = ()
    if program_name(argv[0]) is None:
        if "setup" not in origins_of(argv[0]):
            world.emit(Opaque("unknown-program", shown(argv[0])), site)
        # `$SUDO rm ...`: the variable may be empty, or name a wrapper.
        if len(argv) > 1 and argv[1] and _may_be_program(analysis, argv[1]):
            perform(world, Behaviour((Run(call.argv[1:], via=shown(argv[0])),)), site)
        return derived(f"$({shown(argv[0])})", call.stdin or ())
    behaviour = describe(call, analysis.disk, analysis.grammars)
    if "/" in shown(argv[0]):
        from cmdguard._analysis.bash.children import local_script

        steps = local_script(world, call)
    outputs = perform(world, Behaviour(behaviour.steps + steps) if steps else behaviour, site)
    analysis.upsets += world.scope.capturing and any(isinstance(word, Several) for word in argv)
    if behaviour.stdout is not None or not world.scope.capturing:
        return behaviour.stdout or ()
    if len(outputs) == 1 and not steps:
        return outputs[0]
    return derived(f"$({shown(argv[0])})", call.stdin or (), *outputs, *argv[1:])


def _may_be_program(analysis: Analysis, word: Value) -> bool:
    """`$EDITOR ./wipe.sh` does not run the script."""
    name = program_name(word)
    return name is None or "/" not in shown(word) or analysis.grammars.canonical(name) is not None


def perform(world: World, behaviour: Behaviour, site: Site) -> list[Value]:
    """Emit a program's effects, follow what it runs, and return what each of those prints."""
    outputs = []
    for step in behaviour.steps:
        if isinstance(step, Run):
            from cmdguard._analysis.bash.children import run_child

            outputs.append(run_child(world, step, site))
        elif isinstance(step, Access):
            world.touch(step, site)
        else:
            world.emit(step, site)
    return outputs
