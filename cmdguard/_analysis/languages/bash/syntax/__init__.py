"""Shell text to our own tree. docs/parsing.md gives the design."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax.scanner import Reader
from cmdguard._analysis.languages.bash.syntax.tree import Node, Sequence, Unreadable
from cmdguard._analysis.parsing import ParseLimits

__all__ = ["Reader", "parse", "unreadable"]


def parse(text: str, limits: ParseLimits | None = None, reader: type[Reader] = Reader) -> Node:
    """The tree of a script, with an Unreadable for what bash rejects. Raises only LimitExceeded."""
    nul = text.find("\0")
    if nul < 0:
        return reader(text, limits or ParseLimits(len(text))).program()
    # Shells disagree on NUL: one drops it, one stops there, one refuses the file.
    before = _top_level(parse(text[: text.rfind("\n", 0, nul) + 1], limits, reader))
    readable = (item for item in before if not isinstance(item, Unreadable))
    return Sequence((*readable, Unreadable("a NUL character", nul, len(text))))


def unreadable(node: Node) -> list[Unreadable]:
    """The syntax errors in a tree that `parse` returned, in order.

    An error spoils its whole top-level command, so no walk is needed. Those that bash meets only when it
    expands a word (in backticks or a heredoc's body) stay in their Substitution and are not listed.
    """
    return [item for item in _top_level(node) if isinstance(item, Unreadable)]


def _top_level(node: Node) -> tuple[Node, ...]:
    return node.items if isinstance(node, Sequence) else (node,)
