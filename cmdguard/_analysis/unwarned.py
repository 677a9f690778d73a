"""Parsing other people's code without printing the warnings that it earns, as for `"\\d"` in Python."""

from __future__ import annotations

import _thread
import re
import warnings

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    import ast

_FILENAME = "<cmdguard>"
_PYTHON_LOCK = _thread.allocate_lock()
_ONLY_THE_TREE = 0x400  # `ast.PyCF_ONLY_AST`


class Unwarned:
    """Hides one module's warnings for a while. `catch_warnings` would swap the filters of every thread."""

    def __init__(self, module: str) -> None:
        self._filter = ("ignore", None, Warning, re.compile(module), 0)
        self._filters: list[object] = vars(warnings)["filters"]

    def __enter__(self) -> None:
        self._filters.insert(0, self._filter)

    def __exit__(self, *_: object) -> None:
        if self._filter in self._filters:
            self._filters.remove(self._filter)


def parse_python(code: str) -> ast.Module:
    """As `ast.parse`, which is slow to import."""
    with _PYTHON_LOCK, Unwarned(_FILENAME):
        try:
            tree: ast.Module = compile(code, _FILENAME, "exec", _ONLY_THE_TREE, dont_inherit=True)
        except MemoryError:  # The parser's word for deep nesting.
            raise RecursionError from None
    return tree
