"""grep and its kin, whose input or output may be a list of paths."""

from __future__ import annotations

from cmdguard._analysis.programs.listings import MAYBE, TAKE, TRUE, found, narrow_input, regex_test
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import derived, joined, known, literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation
    from cmdguard._core.values import Test

_FLAVOURS = {"egrep": "extended", "fgrep": "fixed", "rg": "perl"}


def grep(invocation: Invocation) -> None:
    files = invocation.operands if invocation.has("regexp", "file") else invocation.operands[1:]
    for file in files:
        invocation.read(file)
    if not files and not invocation.has("other-output"):
        narrow_input(invocation, lambda form: _grep_test(invocation, form))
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


def translate(invocation: Invocation) -> None:
    """`tr` leaves a character for each, so a name stays a name unless it is turned into blanks."""
    into = known(invocation.operands[1]) if invocation.operands[1:] else None
    may_blank = not into or any(blank in into for blank in (" ", "\n", "\\", "space", "blank"))
    has_text = any(not piece.may_be_empty and piece.text.strip() for piece in invocation.stdin)
    if has_text and not (may_blank or invocation.has("delete")):
        invocation.stdout = tuple([piece._replace(may_be_empty=False) for piece in invocation.output()])
