"""Starting a shell: the agent's own, or a child of some program."""

from __future__ import annotations

from cmdguard._analysis.engine import flow
from cmdguard._analysis.languages.bash import control
from cmdguard._analysis.languages.bash.shell import Scope, Shell
from cmdguard._analysis.languages.bash.state import (
    ARGUMENTS,
    CWD,
    INHERITED,
    OUTPUT,
    Binding,
    State,
    without_foreign_settings,
)
from cmdguard._analysis.languages.bash.subshells import NO_OUTPUT, printed, run_to_exit, shown_by_success
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code, Context
    from cmdguard._analysis.languages.bash.state import Outcome
    from cmdguard._analysis.languages.bash.syntax.tree import Node
    from cmdguard._core.values import Value

_NEVER_INHERITED = ("IFS", "PWD", "0", "BASH_SOURCE")


def run(code: Code, context: Context, engine: Engine) -> Value | None:
    shell = engine.memory.get("bash")
    if not isinstance(shell, Shell):
        shell = engine.memory["bash"] = Shell(engine, control.run)
    return run_in(shell, code, context)


def run_in(shell: Shell, code: Code, context: Context) -> Value | None:
    engine, scope = shell.engine, Scope.of(code, context)
    earlier = len(engine.effects)
    node, state = shell.read(scope), _first_state(code, context)
    if code.language == "typed":
        del engine.effects[earlier:]  # What is not shell may be meant for a prompt or a REPL.

    def run_to_end(shell: Shell, node: Node, state: State, scope: Scope) -> Outcome:
        outcome = shell.run(node, state, scope)
        if end := outcome.ok or outcome.failed:
            flow.end_in(engine, code, end.options(CWD)[0].value)
        return outcome

    if code.file:
        from cmdguard._analysis.languages.bash.skim import within_share

        endings = run_to_exit(shell, node, state, scope, within_share)
    else:
        endings = run_to_exit(shell, node, state, scope, run_to_end)
    if engine.is_lint and code.parent is None:
        from cmdguard._analysis.languages.bash.linting import run_unreached

        run_unreached(shell, node, state, endings[-1], scope)
    if engine.noted:
        engine.shown_by_success = shown_by_success(endings)
    output = printed([end for ending in endings for end in ending if end]) if scope.capturing else ()
    return without_foreign_settings(output) if code.file and context.followed else output


def _first_state(code: Code, context: Context) -> State:
    exports, changes, is_cleared = context.env
    if isinstance(exports, State):
        slots = {"HOME": exports.options("HOME")} if is_cleared else exports.slots()
    else:
        slots, changes = {}, (*context.env.variables().items(), *changes)
    slots |= {name: (Binding(None if value is None else (value,), True),) for name, value in changes}
    if code.parent:
        slots = _inherited(slots) | {OUTPUT: NO_OUTPUT, ARGUMENTS: (Binding(code.argv[1:]),)}
    if code.argv:
        slots["0"] = slots["BASH_SOURCE"] = (Binding(code.argv[:1]),)
    state = State(slots | {CWD: (Binding((context.cwd,)),)})
    return state.having(context.found) if any(context.found) else state


def _inherited(slots: dict[str, tuple[Binding, ...]]) -> dict[str, tuple[Binding, ...]]:
    """A child shell has only what was exported, and never an array. Its options are its own."""
    kept = {
        name: tuple(b if b.exported and not (b.items or ())[1:] else INHERITED for b in held)
        for name, held in slots.items()
        if any(binding.exported for binding in held) and name not in _NEVER_INHERITED
    }
    return kept | {name: (held[0]._replace(exported=False),) for name, held in kept.items() if name[0] == "-"}
