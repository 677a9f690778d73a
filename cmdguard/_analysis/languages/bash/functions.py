"""Code that the shell has kept for later: functions and aliases."""

from __future__ import annotations

from cmdguard._analysis.engine.nesting import entered
from cmdguard._analysis.languages.bash.reading import read
from cmdguard._analysis.languages.bash.skim import within_share
from cmdguard._analysis.languages.bash.sourcing import returning
from cmdguard._analysis.languages.bash.state import (
    ARGUMENTS,
    INHERITED,
    Binding,
    Definition,
    Outcome,
)
from cmdguard._analysis.languages.bash.variables import without_locals
from cmdguard._analysis.languages.bash.world import World
from cmdguard._core.model import Site
from cmdguard._core.values import (
    Value,
    known,
    literal,
)

_FORWARDED = literal(' "$@"')


def call_function(world: World, name: str, function: Definition, argv: list[Value], site: Site) -> Outcome:
    body, source, file, followed = function
    world.shell.uncalled.pop(id(body), None)
    inner = entered(world.engine, world.context(), name, site, len(argv))
    account = _account(world, function, argv)
    if inner is None or world.shell.is_exhausted(account, followed):
        world.print(world.unknown(f"$({name})"))
        return world.finish()
    returns: list[Outcome] = []
    scope = world.inside(site, f"function {name}")._replace(
        source=source,
        file=file,
        followed=followed,
        frames=inner.frames,
        may_repeat=inner.may_repeat,
        returns=returns,
        local_names=[],
        loops=(),
    )
    steps, changes = world.engine.budget.steps, world.engine.budget.changes
    state = world.state.bind(ARGUMENTS, Binding(tuple(argv[1:])))
    if followed and not world.scope.followed:
        outcome = within_share(world.shell, body, state, scope)
    else:
        outcome = world.shell.run(body, state, scope)
    if world.engine.is_lint or world.engine.budget.changes == changes:
        world.shell.charge(account, world.engine.budget.steps - steps)
    ok, failed = returning(world, outcome, returns, [ARGUMENTS])
    return Outcome(ok and without_locals(ok, scope), failed and without_locals(failed, scope))


def _account(world: World, function: Definition, argv: list[Value]) -> object:
    """What a call is charged to. In the hook, a costly `tool use` does not spare `tool install`."""
    first = known(argv[1]) if argv[1:] and not world.engine.is_lint else None
    is_subcommand = first and any(
        first + end in function.source for end in (")", '")', "')", "|", '" ', " |")
    )
    return id(function.body), first if is_subcommand else None


def run_alias(world: World, name: str, argv: list[Value], site: Site) -> Outcome:
    slot = f"alias {name}"
    text = world.engine.placeholders.encode(world.state.options(slot)[-1].value + _FORWARDED)
    state = world.state.updated({slot: (INHERITED,), ARGUMENTS: (Binding(tuple(argv[1:])),)})
    scope = world.inside(site, slot)._replace(source=text, file="")
    outcome = world.shell.run(read(world.shell, scope), state, scope)
    return returning(world, outcome, [], [slot, ARGUMENTS])
