"""What a program prints when it lists paths. `facts.searches.py` has the tests that select them."""

from __future__ import annotations

from cmdguard._analysis.facts import ANY_DEPTH
from cmdguard._core.paths import under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Listing,
    Piece,
    Search,
    Value,
    joined,
    shown,
    split_all,
    with_operands,
)

if TYPE_CHECKING:
    from collections.abc import Callable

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


def _narrowed(test: Test, condition: Test) -> Test:
    if test == TAKE:
        return ("and", condition, TAKE)
    return with_operands(test, lambda operand: _narrowed(operand, condition))


def narrow_input(invocation: Invocation, condition: Callable[[str], Test]) -> bool:
    """If the input is a listing, print the part that meets the condition for its form of line."""
    lines = split_all(invocation.stdin, "\n")
    narrowed: list[Value] = []
    for piece, *rest in lines:
        if rest or not (listing := piece.listing):
            return False
        search = listing.filter._replace(test=_narrowed(listing.filter.test, condition(listing.form)))
        narrowed.append((piece._replace(listing=Listing(listing.root, search, listing.form)),))
    if narrowed:
        invocation.stdout = joined([*narrowed, ()], "\n")
    return bool(narrowed)
