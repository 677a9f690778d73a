"""The items of a `for` over files and folders."""

from __future__ import annotations

from cmdguard._analysis.programs.handlers.windows import matching
from cmdguard._analysis.windows.environment import with_slashes
from cmdguard._analysis.windows.lines import split_line
from cmdguard._core.paths import under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import shown

if TYPE_CHECKING:
    from cmdguard._core.values import Value


def items_of(options: list[Value], items: Value, cwd: Value) -> list[Value]:
    """A word with no wildcard is an item as it is, unless `/r` looks for it in every folder."""
    switches = [shown(option).lower() for option in options]
    roots = [option for option, switch in zip(options, switches, strict=True) if switch not in ("/r", "/d")]
    root = under(cwd, with_slashes(roots[0])) if roots and roots[0] else cwd
    found = []
    for word in split_line(items, is_builtin=True):
        if "/r" in switches or "*" in shown(word) or "?" in shown(word):
            kind = "d" if "/d" in switches else "f" if "*" in shown(word) else ""
            word = matching(under(root, with_slashes(word)), kind, is_deep="/r" in switches)
        found.append(word)
    return found
