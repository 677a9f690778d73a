"""Running shell apart from its caller: subshells, pipeline stages and child shells, each with its traps."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.shell import Shell
from cmdguard._analysis.languages.bash.state import (
    CWD,
    OUTPUT,
    TRAPS,
    Binding,
    Outcome,
    State,
    combine,
    merge_all,
    traps_set,
    widened,
)
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, of_a_script

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.languages.bash.shell import Scope
    from cmdguard._analysis.languages.bash.syntax.tree import Node

    Runner = Callable[[Shell, Node, State, Scope], Outcome]

NO_OUTPUT = (Binding(((),)),)
_NO_TRAPS = (Binding(()),)


def run_to_exit(
    shell: Shell, node: Node, state: State, scope: Scope, run: Runner = Shell.run
) -> list[Outcome]:
    """Run a shell to its end, its traps included, and return each way in which it may end."""
    endings: list[Outcome] = []
    returns = None if scope.returns is None else endings
    scope = scope._replace(exits=endings, returns=returns, loops=())
    if state.may_be_on(TRAPS):
        state = state.updated({TRAPS: _NO_TRAPS})
    endings.append(run(shell, node, state, scope))
    trapped = merge_all(end for ending in endings for end in ending if end and end.may_be_on(TRAPS))
    if trapped:
        endings.append(_run_traps(shell, trapped, scope))
    return endings


def _run_traps(shell: Shell, state: State, scope: Scope) -> Outcome:
    outcomes = []
    for code, site in traps_set(state).items():
        text = shell.engine.placeholders.encode(code)
        inner = scope._replace(source=text, file="", via="trap", parent=site, depth=scope.deeper())
        inner = inner._replace(followed=scope.followed or bool(site.file))
        outcomes += run_to_exit(shell, shell.read(inner), state, inner)
    return combine(outcomes)


def run_subshell(shell: Shell, node: Node, state: State, scope: Scope) -> Outcome:
    """Of all that a subshell does to its state, only its output and its status come back."""
    endings = run_to_exit(shell, node, state, scope)
    if scope.capturing:
        ok = merge_all(state.restored([OUTPUT], end.ok) for end in endings if end.ok)
        failed = merge_all(state.restored([OUTPUT], end.failed) for end in endings if end.failed)
    else:
        ok = state if any(end.ok for end in endings) else None
        failed = state if any(end.failed for end in endings) else None
    if ok and shell.engine.noted:
        ok = ok.having(ok.found.with_success(*shown_by_success(endings)))
    # One that never ends, such as a server's loop, can still be killed.
    return Outcome(ok, failed if ok or failed else state)


def shown_by_success(endings: list[Outcome]) -> tuple[str, ...]:
    """The calls that have succeeded if the shell has."""
    ok = merge_all(end.ok for end in endings)
    return ok.found.succeeded if ok else ()


def capture(shell: Shell, node: Node, state: State, scope: Scope) -> Value:
    endings = run_to_exit(shell, node, state.updated({OUTPUT: NO_OUTPUT}), scope._replace(capturing=True))
    output = printed([end for ending in endings for end in ending if end])
    return of_a_script(output) if scope.followed else output


def printed(states: list[State]) -> Value:
    """The one value that stands for the output in any of the states."""
    sure = [state for state in states if not all(binding.doubt for binding in state.options(CWD))]
    options = tuple(dict.fromkeys(binding for state in sure or states for binding in state.options(OUTPUT)))
    if len(options) != 1:
        return widened(OUTPUT, options).value if options else ()
    if sure and any(state.options(OUTPUT) == NO_OUTPUT for state in states):
        # `$(cd x && pwd)` is the folder, or else nothing.
        return tuple(piece._replace(may_be_empty=True) for piece in options[0].value)
    return options[0].value
