"""The two parsers. Each returns the top-level nodes of a repair, or None if it rejects it."""

from __future__ import annotations

import sys
from _thread import allocate_lock

from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from tree_sitter import Node, Parser

    Parsed: TypeAlias = "Node | _Translated"

_lock = allocate_lock()  # Neither parser may be used by two threads at once.
_parser: Parser | None = None

_BASHLEX_KINDS = {
    "if": "if_statement",
    "for": "for_statement",
    "while": "while_statement",
    "until": "while_statement",
    "{": "compound_statement",
    "(": "subshell",
}


class _Translated(NamedTuple):
    """A bashlex node in tree-sitter's terms."""

    type: str
    start_byte: int
    children: list[Parsed]


def tree_sitter(repair: str) -> list[Parsed] | None:
    global _parser
    with _lock:
        if _parser is None:
            binding = _binding("tree_sitter")
            _parser = binding.Parser(binding.Language(_binding("tree_sitter_bash").language()))
        root = _parser.parse(repair.encode()).root_node
    return None if root.has_error else [*root.children]


def _binding(package: str) -> Any:
    """A package's C module alone: its `__init__` imports typing or importlib.resources, which are slow."""
    name = package + "._binding"
    if name in sys.modules:
        return sys.modules[name]
    # The import system's own modules, always loaded; importlib.machinery and .util only re-export them.
    finder = sys.modules["_frozen_importlib_external"].PathFinder
    outer = finder.find_spec(package)
    spec = outer and finder.find_spec(name, outer.submodule_search_locations)
    if not spec:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    # As it loads, the binding fetches re.compile for queries and enum.IntEnum for logging. We use neither,
    # and those imports are a sixth of the hook's time. So the hook, and only it, lends stand-ins.
    absent = {"re", "enum"} - sys.modules.keys() if "cmdguard._hook" in sys.modules else ()
    sys.modules.update(dict.fromkeys(absent, _Unused))  # type: ignore[arg-type]
    try:
        module = sys.modules["_frozen_importlib"].module_from_spec(spec)
        spec.loader.exec_module(module)
    finally:
        for stand_in in absent:
            del sys.modules[stand_in]
    return sys.modules.setdefault(name, module)


class _Unused:
    compile = IntEnum = slice  # Something that takes any two arguments.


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
