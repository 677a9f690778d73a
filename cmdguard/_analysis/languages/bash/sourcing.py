"""`eval` and `source`, which run more code in the caller's own shell."""

from __future__ import annotations

from cmdguard._analysis.engine.nesting import sources
from cmdguard._analysis.languages.bash.reading import read
from cmdguard._analysis.languages.bash.skim import within_share
from cmdguard._analysis.languages.bash.state import ARGUMENTS, Binding, Outcome, combine
from cmdguard._analysis.languages.bash.world import World
from cmdguard._core.model import Run, Site
from cmdguard._core.paths import STANDARD_INPUT, absolute
from cmdguard._core.values import Value, contents, is_certain, joined, known, shown


def returning(world: World, outcome: Outcome, returns: list[Outcome], names: list[str]) -> Outcome:
    ok, failed = combine([outcome, *returns])
    return Outcome(ok and ok.restored(names, world.state), failed and failed.restored(names, world.state))


def run_here(world: World, builtin: str, operands: list[Value], site: Site) -> Outcome:
    state, names = world.state, []
    if builtin == "eval" or not operands:
        code = joined(operands)
    else:
        path = absolute(world.cwd, operands[0])
        if world.engine.is_lint:
            from cmdguard._analysis.languages.bash.linting import sourced

            path = sourced(world, operands[0], site) or path
        code = (
            world.scope.stdin or ()
            if known(operands[0]) in STANDARD_INPUT
            else contents(path)
            if path
            else ()
        )
        changes = {"BASH_SOURCE": (Binding((operands[0],)),)}
        changes |= {ARGUMENTS: (Binding(tuple(operands[1:])),)} if operands[1:] else {}
        state, names = world.state.updated(changes), list(changes)
    outcomes = []
    world.engine.has_gaps |= not code
    for each, context in sources(world.engine, world.context(), Run(code=code, language="shell"), site):
        text, scope = each.value, world.inside(site, builtin)
        scope = scope._replace(
            source=each.source, file=each.file, followed=context.followed, frames=context.frames
        )
        world.engine.has_gaps |= not (text and is_certain(text))
        returns: list[Outcome] = []
        scope = scope if builtin == "eval" else scope._replace(returns=returns)
        node = read(world.shell, scope)
        if scope.file:
            outcome = within_share(world.shell, node, state, scope)
        else:
            outcome = world.shell.run(node, state, scope)
        outcomes.append(returning(world, outcome, returns, names))
        end = combine([outcome, *returns]).either
        if ARGUMENTS in names and end and end.options(ARGUMENTS) is not state.options(ARGUMENTS):
            # Arguments that the file sets outlive it.
            outcomes.append(returning(world, outcome, returns, ["BASH_SOURCE"]))
    if not outcomes or not shown(code):
        return world.finish()
    ok, failed = combine(outcomes)
    return Outcome(ok, failed or ok)
