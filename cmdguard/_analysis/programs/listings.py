"""What a program prints when it lists paths. `facts/filters.py` has the tests that select them."""

from __future__ import annotations

from cmdguard._analysis.facts import ANY_DEPTH
from cmdguard._core.paths import under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Listing, Piece, Search, Value, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation
    from cmdguard._core.values import Test

MAYBE, TAKE, TRUE = ("maybe",), ("take",), ("true",)


def found(
    invocation: Invocation,
    root: Value,
    test: Test,
    least: int = 0,
    greatest: int = ANY_DEPTH,
    form: str = "path",
) -> Value:
    """Any one of the paths below the root that pass the test."""
    listing = Listing(under(invocation.cwd, root), Search(shown(root), least, greatest, test), form)
    return (Piece("listing", shown(root) + "/...", False, frozenset(), listing),)


def regex_test(regex: str | None, flavour: str, form: str, around: str = "{}") -> Test:
    """A test of a path in some form, or of a file's "content". `around` is a format for anchors and flags."""
    from cmdguard._core.regexes import translated

    pattern = None if regex is None else translated(regex, flavour)
    if form == "content":
        return ("holds", around.format(pattern or ""))
    return MAYBE if pattern is None else ("regex", around.format(pattern), form)
