"""Code that the shell has kept for later: functions, aliases and traps."""

from __future__ import annotations

from cmdguard._analysis.bash.code import entered, inside, returning, within_share
from cmdguard._analysis.bash.reading import read
from cmdguard._analysis.bash.scope import Analysis
from cmdguard._analysis.bash.state import (
    ARGUMENTS,
    INHERITED,
    TRAPS,
    Binding,
    Outcome,
    State,
    combine,
)
from cmdguard._analysis.bash.subshells import run_to_exit
from cmdguard._analysis.bash.variables import without_locals
from cmdguard._analysis.bash.world import World
from cmdguard._core.model import Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    literal,
)

if TYPE_CHECKING:
    from typing import Any

    from cmdguard._analysis.bash.scope import Scope

_FORWARDED = literal(' "$@"')


def call_function(world: World, name: str, function: Any, argv: list[Value], site: Site) -> Outcome:
    body, source, file, followed = function
    world.analysis.uncalled.pop(id(body), None)
    frames = entered(world, name, site, len(argv))
    if frames is None or world.analysis.is_exhausted(body):
        world.print(world.unknown(f"$({name})"))
        return world.finish()
    returns: list[Outcome] = []
    scope = inside(world, site, f"function {name}")._replace(
        source=source,
        file=file,
        followed=followed,
        frames=frames,
        returns=returns,
        local_names=[],
        loops=(),
    )
    steps = world.analysis.steps
    state = world.state.bind(ARGUMENTS, Binding(tuple(argv[1:])))
    if followed and not world.scope.followed:
        outcome = within_share(world.analysis, body, state, scope, Analysis.run)
    else:
        outcome = world.analysis.run(body, state, scope)
    world.analysis.charge(body, world.analysis.steps - steps)
    ok, failed = returning(world, outcome, returns, [ARGUMENTS])
    return Outcome(ok and without_locals(ok, scope), failed and without_locals(failed, scope))


def run_alias(world: World, name: str, argv: list[Value], site: Site) -> Outcome:
    slot = f"alias {name}"
    text = world.analysis.encode(world.state.options(slot)[-1].value + _FORWARDED)
    state = world.state.updated({slot: (INHERITED,), ARGUMENTS: (Binding(tuple(argv[1:])),)})
    scope = inside(world, site, slot)._replace(source=text, file="")
    outcome = world.analysis.run(read(world.analysis, scope), state, scope)
    return returning(world, outcome, [], [slot, ARGUMENTS])


def run_traps(analysis: Analysis, state: State, scope: Scope) -> Outcome:
    outcomes = []
    held = state.options(TRAPS)
    traps = {code: site for b in held for code, site in zip(b.items or (), b.function or (), strict=True)}
    for code, site in traps.items():
        text = analysis.encode(code)
        inner = scope._replace(source=text, file="", via="trap", parent=site, depth=scope.deeper())
        inner = inner._replace(followed=scope.followed or bool(site.file))
        outcomes += run_to_exit(analysis, read(analysis, inner), state, inner)
    return combine(outcomes)
