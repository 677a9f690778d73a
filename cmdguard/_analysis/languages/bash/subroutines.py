"""More code that runs in the caller's own shell: functions, aliases, `eval` and `source`."""

from __future__ import annotations

from cmdguard._analysis.engine.nesting import entered, sources
from cmdguard._analysis.languages.bash.shell import Scope, World
from cmdguard._analysis.languages.bash.skim import within_share
from cmdguard._analysis.languages.bash.state import (
    ARGUMENTS,
    CWD,
    INHERITED,
    Binding,
    Definition,
    Outcome,
    State,
    combine,
)
from cmdguard._analysis.languages.bash.syntax import tree
from cmdguard._analysis.languages.bash.variables import without_locals
from cmdguard._core.model import Run, Site
from cmdguard._core.paths import STANDARD_INPUT, absolute
from cmdguard._core.values import (
    Value,
    contents,
    is_certain,
    joined,
    known,
    literal,
    shown,
)

_FORWARDED = literal(' "$@"')


def call_function(world: World, name: str, function: Definition, argv: list[Value], site: Site) -> Outcome:
    body, source, file, followed = function
    world.shell.uncalled.pop(id(body), None)
    if file and followed and world.engine.is_lint:
        from cmdguard._analysis.languages.bash.libraries import pass_over

        if outcome := pass_over(world, name, function, len(argv) > 1):
            return outcome
    inputs = _inputs(world, name, body, argv)
    inner = entered(world.engine, world.context(), name, site, len(argv), inputs)
    account = _account(world, function, argv)
    if inner is None or world.shell.is_exhausted(account, followed):
        return world.not_followed(name)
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
    ok, failed = _returning(world, outcome, returns, [ARGUMENTS])
    return Outcome(ok and without_locals(ok, scope), failed and without_locals(failed, scope))


def _inputs(world: World, name: str, body: tree.Node, argv: list[Value]) -> object:
    """What may end a recursion that forks, if the function tests anything at all."""
    scope = world.scope
    if not any(frame.name == name and frame.forks < scope.forks for frame in scope.frames):
        return None
    nodes: list[object] = [body]
    for node in nodes:
        is_bracket = isinstance(node, tree.Simple) and tree.name_of(node) in ("[", "test")
        if is_bracket or isinstance(node, tree.Test | tree.Case):
            slots = world.state.slots()
            return argv, {slot: slots[slot] for slot in slots if slot == CWD or slot.isidentifier()}
        if isinstance(node, tuple) and not isinstance(node, tree.Word):
            nodes += node
    return None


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
    outcome = world.shell.run(world.shell.read(scope), state, scope)
    return _returning(world, outcome, [], [slot, ARGUMENTS])


def _returning(world: World, outcome: Outcome, returns: list[Outcome], names: list[str]) -> Outcome:
    ok, failed = combine([outcome, *returns])
    return Outcome(ok and ok.restored(names, world.state), failed and failed.restored(names, world.state))


def run_here(world: World, builtin: str, operands: list[Value], site: Site) -> Outcome:
    state, names = world.state, []
    if builtin == "eval" or not operands:
        code = joined(operands)
    else:
        path = absolute(world.cwd, operands[0]) or world.engine.disk.pattern_for(operands[0])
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
        outcome = (
            _run_file(world, state, scope)
            if scope.file
            else world.shell.run(world.shell.read(scope), state, scope)
        )
        outcomes.append(_returning(world, outcome, returns, names))
        end = combine([outcome, *returns]).either
        if ARGUMENTS in names and end and end.options(ARGUMENTS) is not state.options(ARGUMENTS):
            # Arguments that the file sets outlive it.
            outcomes.append(_returning(world, outcome, returns, ["BASH_SOURCE"]))
    if not outcomes or not shown(code):
        return world.finish()
    ok, failed = combine(outcomes)
    return Outcome(ok, failed or ok)


def _run_file(world: World, state: State, scope: Scope) -> Outcome:
    if world.engine.is_lint and scope.followed:
        from cmdguard._analysis.languages.bash.libraries import source_once

        if outcome := source_once(world, state, scope):
            return outcome
    return within_share(world.shell, world.shell.read(scope), state, scope)
