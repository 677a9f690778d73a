"""The logic of a search, apart from any disk.

A test is one of
("and" | "or", *tests), ("not", test), ("name" | "iname" | "path" | "ipath", pattern), ("names", *patterns),
("regex", in Python's syntax, the form of line), ("holds", such a regex), ("type" | "xtype", letters),
("mtime" | "mmin" | "size", "+3"), ("newer", path), ("since", date), ("empty",), ("true",), ("maybe",),
("prune",) and ("take",), the action in question. A first test ("git", *states) keeps to the files in those
states. As in find, tests run from left to right; a path is selected if the run may reach "take".
"""

from __future__ import annotations

from cmdguard._analysis.facts import ANY_DEPTH
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._core.values import Search, Test


def operands(test: Test) -> list[Test]:
    return [part for part in test if isinstance(part, tuple)]


def words(test: Test) -> list[str]:
    """A simple test's name, and then its arguments."""
    return [part for part in test if isinstance(part, str)]


def reads_files(test: Test) -> bool:
    return test[0] == "holds" or any(map(reads_files, operands(test)))


class Visit:
    """One path's run through a test, in a logic of True, False and None for "maybe"."""

    def __init__(self, is_folder: bool) -> None:
        self.is_folder = is_folder
        self.taken = self.surely_taken = self.pruned = False

    def run(self, test: Test, certain: bool) -> bool | None:
        kind = test[0]
        if kind in ("and", "or"):
            decisive = kind == "or"
            result: bool | None = not decisive
            for operand in operands(test):
                outcome = self.run(operand, certain and result is not None)
                if outcome is decisive:
                    return decisive
                if outcome is None:
                    result = None
            return result
        if kind == "not":
            outcome = self.run(operands(test)[0], certain)
            return None if outcome is None else not outcome
        if kind not in ("true", "maybe", "prune", "take"):
            return self.passes(test)
        self.taken |= kind == "take"
        self.surely_taken |= kind == "take" and certain
        self.pruned |= kind == "prune" and certain
        return None if kind == "maybe" else True

    def passes(self, test: Test) -> bool | None:
        """The answer for a file or folder of which nothing else is known."""
        if test[0] in ("type", "xtype"):
            return ("d" if self.is_folder else "f") in words(test)[1]
        return True if test[1:] == ("*",) else None


def whole_extent(search: Search, recursive: bool) -> str:
    """A search that leaves nothing out takes the "tree" or its "contents"; for any other, ""."""
    _, least, greatest, test = search
    file, folder = Visit(is_folder=False), Visit(is_folder=True)
    for visit in (file, folder):
        visit.run(test, certain=True)
    if recursive and folder.surely_taken:
        return "contents" if least else "tree"
    return "contents" if file.surely_taken and greatest >= ANY_DEPTH and least <= 1 else ""
