"""Programs that pass some of a list of paths on, and grep, which can also make one."""

from __future__ import annotations

from cmdguard._analysis.facts.searches import with_operands
from cmdguard._analysis.programs.listings import MAYBE, TAKE, TRUE, found, regex_test
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Listing, Value, derived, joined, known, literal, shown, split_all

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.programs.invocation import Invocation
    from cmdguard._core.values import Test

_FLAVOURS = {"egrep": "extended", "fgrep": "fixed", "rg": "perl"}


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


def _pass_on(invocation: Invocation, files: list[Value], condition: Callable[[str], Test]) -> None:
    """Of any text but a listing, only the origins are kept."""
    for file in files:
        invocation.read(file)
    if not files and not invocation.has("other-output"):
        narrow_input(invocation, condition)


def grep(invocation: Invocation) -> None:
    files = invocation.operands if invocation.has("regexp", "file") else invocation.operands[1:]
    _pass_on(invocation, files, lambda form: _grep_test(invocation, form))
    is_recursive = invocation.has("recursive") or invocation.arguments.words == ["rg"]
    if invocation.has("names", "other-names") and (files or is_recursive) and all(map(known, files)):
        test = _grep_test(invocation, "content")
        if invocation.has("other-names"):
            test = ("not", test)
        roots = [found(invocation, root, ("and", *_searched(invocation), test, TAKE)) for root in files]
        everything = found(invocation, literal("."), ("and", *_searched(invocation), test, TAKE), form="bare")
        invocation.stdout = joined([*(roots or [everything]), ()], "\n")
    elif invocation.has("names", "other-names", "count"):
        invocation.stdout = derived("$(grep)")


def _searched(invocation: Invocation) -> list[Test]:
    """The tests for the files that a recursive search looks into."""
    skipped = [shown(name) for name in invocation.values("exclude-dir")]
    if invocation.arguments.words == ["rg"]:
        skipped.append(".[!.]*")
    tests: list[Test] = [
        ("or", ("not", ("name", name)), ("and", ("prune",), ("not", TRUE))) for name in skipped
    ]
    if included := invocation.values("include"):
        tests.append(("or", *(("name", shown(name)) for name in included)))
    return [*tests, *(("not", ("name", shown(name))) for name in invocation.values("exclude")), ("type", "f")]


def _grep_test(invocation: Invocation, form: str) -> Test:
    flavour = _FLAVOURS.get(shown(invocation.call.argv[0]).rpartition("/")[2], "basic")
    flavour = next((name for name in ("extended", "fixed", "perl") if invocation.has(name)), flavour)
    around = "^(?:{})$" if invocation.has("whole-line") else r"\b(?:{})\b" if invocation.has("word") else "{}"
    if invocation.has("ignore-case"):
        around = "(?i)" + around
    patterns = invocation.values("regexp") or invocation.operands[:1]
    test: Test = ("or", *(regex_test(known(pattern), flavour, form, around) for pattern in patterns))
    if invocation.has("file") or (form == "content" and invocation.has("invert")):
        return ("holds", "") if form == "content" else MAYBE
    return ("not", test) if invocation.has("invert") else test


def some_lines(invocation: Invocation) -> None:
    _pass_on(invocation, invocation.operands, lambda _: MAYBE)


def same_lines(invocation: Invocation) -> None:
    _pass_on(invocation, invocation.operands, lambda _: TRUE)


def picked(invocation: Invocation) -> bool:
    """What cut, awk or sed make of `git status` is its paths."""
    is_status = any(piece.listing and piece.listing.form == "status" for piece in invocation.stdin)
    if is_status and not invocation.inputs and narrow_input(invocation, lambda _: TRUE):
        invocation.stdout = tuple(
            piece._replace(listing=piece.listing._replace(form="bare")) if piece.listing else piece
            for piece in invocation.output()
        )
        return True
    return False


def git_status(invocation: Invocation) -> None:
    if invocation.has("short"):
        changed = ("git", "modified", "added", "conflicted", "untracked")
        roots = invocation.operands or [literal(".")]
        listed = [found(invocation, root, ("and", changed, TAKE), form="status") for root in roots]
        invocation.stdout = joined([*listed, ()], "\n")
