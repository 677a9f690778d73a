"""Parsing with tree-sitter, which is imported, with a grammar, only when their language is met."""

from __future__ import annotations

from _thread import allocate_lock

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node as Node
    from tree_sitter import Parser

_lock = allocate_lock()  # A parser may not be used by two threads at once.
_parsers: dict[tuple[str, str], Parser] = {}


def parse(package: str, source: bytes, grammar: str = "language") -> Node:
    """The root of the tree. `grammar` is the package's function that gives the grammar."""
    with _lock:
        if (package, grammar) not in _parsers:
            from importlib import import_module

            import tree_sitter

            language = tree_sitter.Language(getattr(import_module(package), grammar)())
            _parsers[package, grammar] = tree_sitter.Parser(language)
        return _parsers[package, grammar].parse(source).root_node


def is_installed(package: str) -> bool:
    from importlib.util import find_spec

    return find_spec(package) is not None
