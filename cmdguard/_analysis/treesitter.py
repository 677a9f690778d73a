"""Parsing with tree-sitter, which loads a grammar only when its language is met."""

from __future__ import annotations

import sys
from _thread import allocate_lock

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from types import ModuleType

    from tree_sitter import Node as Node
    from tree_sitter import Parser

_lock = allocate_lock()  # A parser may not be used by two threads at once.
_parsers: dict[tuple[str, str], Parser] = {}


def parse(package: str, source: bytes, grammar: str = "language") -> Node:
    """The root of the tree. `grammar` is the package's function that gives the grammar."""
    with _lock:
        if (package, grammar) not in _parsers:
            binding = _binding("tree_sitter")
            language = binding.Language(getattr(_binding(package), grammar)())
            _parsers[package, grammar] = binding.Parser(language)
        return _parsers[package, grammar].parse(source).root_node


def is_installed(package: str) -> bool:
    return sys.modules["_frozen_importlib_external"].PathFinder.find_spec(package) is not None


def _binding(package: str) -> ModuleType:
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
