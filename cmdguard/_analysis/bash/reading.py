"""Parsing the shell text that is about to run."""

from __future__ import annotations

from cmdguard._analysis.bash.syntax import Budget, parse, unreadable
from cmdguard._core.model import Opaque
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.bash.scope import Analysis, Scope
    from cmdguard._analysis.bash.syntax.tree import Node

_TOKENS_A_STEP, _TOKENS_A_STEP_IN_A_FILE = 3, 15  # Most of a long file is only skimmed.
_MAX_GAPS_NAMED = 10


def read(analysis: Analysis, scope: Scope) -> Node:
    """The tree of the scope's source. What does not parse is held against the agent only if it is its own."""
    source = scope.source
    if source not in analysis.trees:
        rate = _TOKENS_A_STEP_IN_A_FILE if scope.file else _TOKENS_A_STEP
        budget = Budget(len(source), (analysis.max_steps - analysis.steps) * rate)
        analysis.trees[source] = parse(source, budget)
        # Reading a script is no part of its share, which is for following it.
        analysis.script_steps += budget.tokens // rate
        analysis.spend(budget.tokens // rate)
    node = analysis.trees[source]
    for gap in () if scope.followed else unreadable(node)[:_MAX_GAPS_NAMED]:
        from cmdguard._core.text import line_and_column

        line, column = line_and_column(source, gap.start)
        problem = Opaque("unparsable", f"{gap.problem} at line {line}, column {column}")
        analysis.effects.append((problem, scope.site(gap.start, gap.end)))
    return node
