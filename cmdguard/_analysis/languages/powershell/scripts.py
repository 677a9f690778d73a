"""Running text: a command, a followed `.ps1` file, or what `Invoke-Expression` is given."""

from __future__ import annotations

from cmdguard._analysis.engine.budget import STEPS_A_SCRIPT, TooIntricate
from cmdguard._analysis.engine.nesting import sources
from cmdguard._analysis.languages.powershell.blocks import call, run_unattended
from cmdguard._analysis.languages.powershell.data import Closure, Data
from cmdguard._analysis.languages.powershell.syntax import Budget, parse, unreadable
from cmdguard._analysis.languages.powershell.syntax.tree import ScriptBlock
from cmdguard._core.model import Opaque, Run, Site
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code
    from cmdguard._analysis.languages.powershell.binding import Argument
    from cmdguard._analysis.languages.powershell.shell import Shell
    from cmdguard._analysis.languages.powershell.state import State
    from cmdguard._core.values import Value

_TOKENS_A_STEP, _TOKENS_A_STEP_IN_A_FILE = 3, 15  # Most of a long file is only skimmed.


def read(engine: Engine, code: Code, followed: bool) -> Closure:
    """What does not parse is held against the agent only if it is its own."""
    key, budget = f"powershell {code.source}", engine.budget
    script = engine.memory.get(key)
    if not isinstance(script, ScriptBlock):
        rate = _TOKENS_A_STEP_IN_A_FILE if code.file else _TOKENS_A_STEP
        tokens = Budget(len(code.source), (budget.max_steps - budget.steps) * rate)
        script = engine.memory[key] = parse(code.source, tokens)
        # Reading a script is no part of its share, which is for following it.
        budget.script_steps += tokens.tokens // rate
        budget.spend(tokens.tokens // rate)
    for gap in () if followed else unreadable(script)[:1]:
        from cmdguard._core.text import line_and_column

        line, column = line_and_column(code.source, gap.start)
        cause = "unparsable" if engine.is_lint else "unreadable"
        problem = Opaque(cause, f"{gap.problem} at line {line}, column {column}")
        engine.effects.append((problem, code.site(gap.start, gap.end)))
    return Closure(script, code, followed)


def within_share(shell: Shell, act: Callable[[], None], share: int = STEPS_A_SCRIPT) -> None:
    """Run a script exactly if its share of the steps allows, and else skim it."""
    budget, disk, start = shell.engine.budget, shell.engine.disk, shell.fork()
    steps, outer, was_skimming = budget.steps, budget.script_steps, shell.is_skimming
    budget.script_steps = steps + share
    try:
        act()
    except TooIntricate:
        budget.script_steps, shell.engine.disk, shell.engine.has_gaps = float("inf"), disk, True
        shell.state, shell.is_skimming = start, True
        act()
        run_uncalled(shell)
    finally:
        budget.script_steps, shell.is_skimming = outer + budget.steps - steps, was_skimming


def run_uncalled(shell: Shell) -> None:
    while shell.uncalled:
        run_unattended(shell, shell.uncalled.pop(next(iter(shell.uncalled))))


def run_text(
    shell: Shell,
    text: Value,
    via: str,
    site: Site,
    arguments: Sequence[Argument] = (),
    piped: Data | None = None,
    own_scope: bool = False,
) -> None:
    """Run code in this same shell. A file's `exit` ends only the file."""

    def end_of(closure: Closure) -> State | None:
        def act() -> None:
            call(shell, closure, arguments, piped, own_scope)

        def run_file() -> None:
            within_share(shell, lambda: shell.catching("exit", act))

        return shell.branch(shell.fork(), run_file if closure.code.file else act, certain=True)

    outer, ends = shell.context, []
    try:
        for code, inner in sources(shell.engine, outer, Run((), text, "powershell", via), site):
            shell.context = inner
            ends.append(end_of(read(shell.engine, code, inner.followed)))
    finally:
        shell.context = outer
    # What follows is judged even where the script seems always to throw.
    shell.join(ends if any(ends) else [shell.state])
