"""Starting a PowerShell: the agent's own, or a child of some program."""

from __future__ import annotations

from cmdguard._analysis.engine import flow
from cmdguard._analysis.languages.powershell.binding import as_argument
from cmdguard._analysis.languages.powershell.blocks import call, read, run_script, run_uncalled
from cmdguard._analysis.languages.powershell.data import NULL, String
from cmdguard._analysis.languages.powershell.expressions import evaluate
from cmdguard._analysis.languages.powershell.native import lines_of, stream_of
from cmdguard._analysis.languages.powershell.shell import Ended, Shell
from cmdguard._analysis.languages.powershell.state import Exports, State
from cmdguard._analysis.languages.powershell.statements import run_statement
from cmdguard._core.limits import STEPS_A_SCRIPT
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code, Context
    from cmdguard._core.values import Value

_CHARACTERS_A_STEP = 8  # A linted file has a share that grows with it.


def run(code: Code, context: Context, engine: Engine) -> Value:
    exports = Exports({name.upper(): String(value) for name, value in context.env.variables().items()})
    state = State((flow.Folder(context.cwd),), exports, context.found)
    state.output = NULL if context.capturing else None
    shell = Shell(engine, code, context, state, run_statement, evaluate)
    script = read(engine, code, context.followed)
    is_linted = engine.is_lint and code.parent is None
    arguments = None if is_linted else [as_argument(String(word)) for word in code.argv[1:]]
    piped = lines_of(context.stdin) if context.stdin else None

    def act() -> None:
        try:
            shell.catching("exit", lambda: call(shell, script, arguments, piped, own_scope=False))
        except Ended:
            pass  # It always throws.
        if is_linted:
            run_uncalled(shell)  # Something else may load the file and call these.

    if code.file or is_linted:
        run_script(shell, act, STEPS_A_SCRIPT + (len(code.source) // _CHARACTERS_A_STEP if is_linted else 0))
    else:
        act()
    flow.end_in(engine, code, shell.cwd)
    return stream_of(shell.state.output or NULL)
