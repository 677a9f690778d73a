"""The parsers. Each returns the top-level nodes of a repair, or None if it rejects it."""

from __future__ import annotations

from _thread import allocate_lock

from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from cmdguard._analysis.treesitter import Node

    Parsed: TypeAlias = "Node | _Translated"

_lock = allocate_lock()  # bashlex may not be used by two threads at once.

_BASHLEX_KINDS = {
    "if": "if_statement",
    "for": "for_statement",
    "while": "while_statement",
    "until": "while_statement",
    "{": "compound_statement",
    "(": "subshell",
}


class _Translated(NamedTuple):
    """A node in tree-sitter's terms."""

    type: str
    start_byte: int
    children: list[Parsed]


def flat(repair: str) -> list[Parsed] | None:
    """`_ && _ ; _` has no structure to find, and loading a parser is a tenth of the hook's own work."""
    words = repair.split()
    if {*words[::2]} != {"_"} or {*words[1::2]} - {"&&", ";", "&"} or words[-1] == "&&":
        return None
    nodes: list[Parsed] = []
    start = 0
    for word in words:
        nodes.append(_Translated("command" if word == "_" else word, start, []))
        start += len(word) + 1
    return nodes


def tree_sitter(repair: str) -> list[Parsed] | None:
    from cmdguard._analysis import treesitter

    root = treesitter.parse("tree_sitter_bash", repair.encode())
    return None if root.has_error else [*root.children]


def bashlex(repair: str) -> list[Parsed] | None:
    import bashlex

    with _lock:
        try:
            return [_translate(node) for node in bashlex.parse(repair)]
        except Exception:  # It also rejects text with AssertionError, TypeError and others.
            return None


def _translate(node: Any) -> _Translated:
    kind, children = node.kind, getattr(node, "parts", [])
    if kind == "compound":
        if len(node.list) == 1:
            return _translate(node.list[0])
        kind, children = node.list[0].word, node.list
    elif kind in ("operator", "reservedword"):
        return _Translated(node.op if kind == "operator" else node.word, node.pos[0], [])
    return _Translated(_BASHLEX_KINDS.get(kind, kind), node.pos[0], [_translate(child) for child in children])
