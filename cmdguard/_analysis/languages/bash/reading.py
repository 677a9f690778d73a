"""Parsing the shell text that is about to run."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax import parse, unreadable
from cmdguard._analysis.parsing import ParseLimits
from cmdguard._core.model import Opaque
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.scope import Scope, Shell
    from cmdguard._analysis.languages.bash.syntax.tree import Node

_TOKENS_A_STEP, _TOKENS_A_STEP_IN_A_FILE = 3, 15  # Most of a long file is only skimmed.
_MAX_GAPS_NAMED = 10


def read(shell: Shell, scope: Scope) -> Node:
    """The tree of the scope's source. What does not parse is held against the agent only if it is its own."""
    source = scope.source
    if source not in shell.trees:
        rate = _TOKENS_A_STEP_IN_A_FILE if scope.file else _TOKENS_A_STEP
        limits = ParseLimits(len(source), (shell.engine.budget.max_steps - shell.engine.budget.steps) * rate)
        shell.trees[source] = parse(source, limits, shell.reader)
        # Reading a script is no part of its share, which is for following it.
        shell.engine.budget.spend_apart(limits.tokens // rate)
    node = shell.trees[source]
    for gap in () if scope.followed else unreadable(node)[:_MAX_GAPS_NAMED]:
        from cmdguard._core.text import line_and_column

        line, column = line_and_column(source, gap.start)
        problem = Opaque("unparsable", f"{gap.problem} at line {line}, column {column}")
        shell.engine.effects.append((problem, scope.site(gap.start, gap.end)))
    return node
