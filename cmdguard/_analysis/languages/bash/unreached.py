"""For the linter: the parts of a script that running it does not reach."""

from __future__ import annotations

from cmdguard._analysis.engine.hazards import IN_UNCALLED_FUNCTION
from cmdguard._analysis.languages.bash.state import (
    ARGUMENTS,
    CWD,
    INHERITED,
    Binding,
    Outcome,
    State,
    merge_all,
)
from cmdguard._analysis.languages.bash.subshells import run_to_exit
from cmdguard._analysis.languages.bash.syntax.tree import Node, Unreadable, Word
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import unknown

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.scope import Scope, Shell


def run_unreached(shell: Shell, root: Node, start: State, ending: Outcome, scope: Scope) -> None:
    _run_uncalled(shell, merge_all(ending))
    # What lies behind `DRY_RUN=1` or `exit` is an edit away from running. Only its own words count.
    state = start.bind(CWD, Binding((unknown("$PWD", may_be_empty=False),)))
    nodes: list[object] = [root]
    for node in nodes:
        if isinstance(node, tuple) and not isinstance(node, Word | Unreadable):
            if isinstance(node, Node) and id(node) not in shell.reached:
                run_to_exit(shell, node, state, scope._replace(followed=True))
            nodes += node


def _run_uncalled(shell: Shell, end: State | None) -> None:
    """Something else may source the file and call these."""
    while shell.uncalled:
        body, defined, scope = shell.uncalled.pop(next(iter(shell.uncalled)))
        if scope.file:
            continue  # A sourced file is linted by itself.
        scope = scope._replace(
            via=IN_UNCALLED_FUNCTION, returns=[], local_names=[], tested=False, capturing=False, outer=None
        )
        run_to_exit(shell, body, (end or defined).bind(ARGUMENTS, INHERITED), scope)
        shell.uncalled.pop(id(body), None)
