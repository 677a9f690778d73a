"""A glob's qualifiers, such as the `(.Nm+7)` of `*.log(.Nm+7)`, as the tests of a search."""

from __future__ import annotations

import re

from cmdguard._analysis.languages.zsh.syntax import PAIRS
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._core.values import Test

MAYBE = ("maybe",)
_TYPES = {"/": "d", ".": "f", "@": "l", "=": "s", "p": "p", "%": "bc", "%b": "b", "%c": "c"}
_MINUTES = {"M": 43_200, "w": 10_080, "d": 1_440, "": 1_440, "h": 60, "m": 1, "s": 1 / 60}
_SIZES = {"": "c", "k": "k", "m": "M", "g": "G", "p": "b"}
_ONE = re.compile(
    r"""(?P<time>[amc])(?P<unit>[Mwdhms]?)(?P<sign>[-+]?)(?P<age>[0-9]{1,9})
    | L(?P<scale>[kmgpKMGP]?)(?P<size>[-+]?[0-9]{1,18})
    | [oO]?\+(?P<command>\w+)
    | [dlugY][-+]?[0-9]+ | f[-+=]?[0-7?]+ | \[[^\]]*\]
    | (?P<delimited>[oO]?e|[Pugf]) | [oO][nLlamcdN] | %[bc]? | [-/.@=p*rwxAIERWXsStUGF^,MTNDn]""",
    re.VERBOSE,
)


class Qualifiers:
    def __init__(self) -> None:
        self.test: Test = ()  # Empty if they select all that the pattern does.
        self.switches: dict[str, bool] = {}  # N, D, M, T and n.
        self.code: list[str] = []  # To be run for each file.
        self.prefixes: list[str] = []  # Words to put before each file.
        self.modifiers = ""


def read_qualifiers(text: str) -> Qualifiers | None:
    """None if the text is something else, such as a group of a pattern."""
    found, position = Qualifiers(), 0
    alternatives: list[list[Test]] = [[]]
    is_negated = follows_links = False
    while position < len(text) and text[position] != ":":
        if not (match := _ONE.match(text, position)):
            return None
        written, position, argument = match[0], match.end(), match["command"] or ""
        if match["delimited"]:
            opener = text[position : position + 1]
            end = text.find(PAIRS.get(opener, opener), position + 1)
            if end < 0 or not opener:
                return None
            argument, position = text[position + 1 : end], end + 1
        if match["command"] or written.endswith("e"):
            found.code.append(argument)
        if written == ",":
            alternatives.append([])
            is_negated = follows_links = False
        elif written in ("^", "-"):
            is_negated, follows_links = is_negated ^ (written == "^"), follows_links ^ (written == "-")
        elif written in ("N", "D", "M", "T", "n"):
            found.switches[written] = not is_negated
        elif written == "P":
            found.prefixes.append(argument)
        elif written[0] not in "oO":
            test = _test(match, follows_links)
            alternatives[-1].append(("not", test) if is_negated else test)
    if all(alternatives):
        either: list[Test] = [("and", *tests) for tests in alternatives]
        found.test = ("or", *either)
    found.modifiers = text[position + 1 :]
    return found


def _test(match: re.Match[str], follows_links: bool) -> Test:
    written = match[0]
    if written in _TYPES:
        return ("xtype" if follows_links else "type", _TYPES[written])
    if written == "F":
        return ("and", ("type", "d"), ("not", ("empty",)))
    if written == "*":
        return ("and", ("type", "f"), MAYBE)
    if match["size"]:
        return ("size", match["size"] + _SIZES[match["scale"].lower()])
    if match["time"] == "m":
        # An age is rounded down to whole units before it is compared.
        least, greatest = ((int(match["age"]) + n) * _MINUTES[match["unit"]] for n in (0, 1))
        bounds: dict[str, Test] = {"+": ("mmin", f"+{greatest}"), "-": ("mmin", f"-{least}")}
        return bounds.get(match["sign"], ("and", ("mmin", f"+{least}"), ("mmin", f"-{greatest}")))
    return MAYBE
