"""Parsing the shell text that is about to run."""

from __future__ import annotations

from cmdguard._model import Opaque
from cmdguard._record import TYPE_CHECKING
from cmdguard._syntax import parse, unreadable
from cmdguard._text import line_and_column

if TYPE_CHECKING:
    from cmdguard._shell.scope import Analysis, Scope
    from cmdguard._syntax.tree import Node

_MAX_GAPS_NAMED = 10


def read(analysis: Analysis, scope: Scope) -> Node:
    """The tree of the scope's source. What does not parse is held against the agent only if it is its own."""
    source = scope.source
    if source not in analysis.trees:
        analysis.spend(source.count("\n") // 16)
        analysis.trees[source] = parse(source)
    node = analysis.trees[source]
    for gap in () if scope.followed else unreadable(node)[:_MAX_GAPS_NAMED]:
        line, column = line_and_column(source, gap.start)
        problem = Opaque("unparsable", f"{gap.problem} at line {line}, column {column}")
        analysis.effects.append((problem, scope.site(gap.start, gap.end)))
    return node
