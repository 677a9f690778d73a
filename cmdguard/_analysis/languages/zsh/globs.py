"""zsh's patterns for files. Each becomes a plain glob or, where it also filters, a search like `find`'s.

Where a pattern has no exact equal among those, it becomes one that selects more.
"""

from __future__ import annotations

from cmdguard._analysis.facts import ANY_DEPTH
from cmdguard._analysis.facts.searches import whole_extent
from cmdguard._analysis.languages.bash.lookup import value_of
from cmdguard._analysis.languages.zsh.options import is_on, may_be_on
from cmdguard._core.model import LimitExceeded
from cmdguard._core.paths import absolute, under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Listing,
    Piece,
    Search,
    Several,
    Value,
    compact,
    is_certain,
    literal,
    shown,
    word_pattern,
)
from cmdguard._core.wildcards import escape, is_pattern

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.languages.bash.shell import World
    from cmdguard._analysis.languages.zsh.qualifiers import Qualifiers
    from cmdguard._core.values import Test

_FIRST_STAND_IN, _MAX_STAND_INS = 0x100000, 60_000
_MAX_ALTERNATIVES = 64
_HIDDEN = ("name", ".*")


class _Pattern:
    """A word as one text, in which a private character stands for each stretch that is not pattern."""

    def __init__(self, pieces: list[Piece], active: set[int]) -> None:
        self._stretches: dict[str, Piece] = {}
        self.text = "".join(
            piece.text if index in active else self._stand_ins(piece) for index, piece in enumerate(pieces)
        )

    def _stand_ins(self, piece: Piece) -> str:
        if piece == literal(piece.text)[0] and "/" in piece.text:
            return "/".join("".join(map(self._stand_ins, literal(name))) for name in piece.text.split("/"))
        if len(self._stretches) == _MAX_STAND_INS:
            raise LimitExceeded(f"a pattern of more than {_MAX_STAND_INS:,} parts")
        character = chr(_FIRST_STAND_IN + len(self._stretches))
        self._stretches[character] = piece
        return character

    def value(self, text: str, plain: Callable[[str], Value] = literal) -> Value:
        pieces: list[Piece] = []
        start = 0
        for index, character in enumerate(text if self._stretches else ""):
            if character in self._stretches:
                pieces += (*plain(text[start:index]), self._stretches[character])
                start = index + 1
        return compact((*pieces, *plain(text[start:])))

    def wildcards(self, text: str) -> str:
        """For a test, where an unknown may be anything."""
        known = {ord(c): escape(p.text) if p.kind == "text" else "*" for c, p in self._stretches.items()}
        return text.translate(known)


def generate(
    world: World, pieces: list[Piece], active: set[int], is_several: bool, span: tuple[int, int]
) -> list[Value]:
    """The words that a field stands for. `active` has the indexes of its pieces that are pattern."""
    pattern = _Pattern(pieces, active)
    text, qualifiers = _without_qualifiers(world, pattern)
    # `rm -r ^keep` is an error or a stray name without the option, so its writer counts on having it.
    is_meant = ("/^" in "/" + text or "*~" in text or "(#" in text) and not world.scope.capturing
    is_extended = may_be_on(world, "extendedglob") if is_meant else is_on(world, "extendedglob")
    is_grouped = (
        ")" in text.partition("(")[2] or ">" in text or (is_extended and set("^#~") & set(text[1:] or text))
    )
    if not (qualifiers or is_grouped or is_pattern(text) or (is_extended and text.startswith("^"))):
        value = pattern.value(text)
        return [Several(value) if is_several else value]
    switches = qualifiers.switches if qualifiers else {}
    if switches.get("N", is_on(world, "nullglob")) and world.supposes("a glob matches nothing"):
        return []
    dots, test = switches.get("D", is_on(world, "globdots")), qualifiers.test if qualifiers else ()
    values: list[Value] = []
    for each in _alternatives(text) if is_grouped else [text]:
        plain, exclusions = _extended(pattern, each) if is_extended else (each, [])
        ignores_case = is_extended and "(#i)" in text
        values.append(
            _selection(
                world, pattern, _plain(plain), [*exclusions, *filter(None, [test])], dots, ignores_case
            )
        )
    if qualifiers:
        values = [word for value in values for word in _qualified(world, value, qualifiers, span)]
    return [*map(Several, values)]


def _without_qualifiers(world: World, pattern: _Pattern) -> tuple[str, Qualifiers | None]:
    text = pattern.text
    head, _, inside = text[:-1].rpartition("(")
    is_bare = not inside.startswith("#q") and "|" not in inside and is_on(world, "bareglobqual")
    if not (head and text.endswith(")") and ")" not in inside and (is_bare or inside.startswith("#q"))):
        return text, None
    from cmdguard._analysis.languages.zsh.qualifiers import read_qualifiers

    found = read_qualifiers(world.engine.placeholders.encode(pattern.value(inside.removeprefix("#q"))))
    return (head, found) if found else (text, None)


def _alternatives(text: str) -> list[str]:
    """The patterns that `(a|b)` stands for, with `[0-9]*` for `<1-10>`."""
    import re

    text = re.sub(r"<[0-9]*-[0-9]*>", "[0-9]*", text).replace("(*/)#", "**/")
    done: list[str] = []
    waiting = [re.sub(r"\(#[a-zA-Z0-9,]*\)", "", text)]
    for _ in range(_MAX_ALTERNATIVES):
        if not waiting:
            return done
        each = waiting.pop()
        if not (group := re.search(r"\(([^()]*)\)(#{0,2})", each)):
            done.append(each)
            continue
        choices = ["*"] if group[2] else group[1].split("|")
        waiting += [each[: group.start()] + choice + each[group.end() :] for choice in reversed(choices)]
    # Too many to go through: anything may stand from the first group to the last.
    return done + [
        each.partition("(")[0] + "*" + each.rpartition(")")[2] if "(" in each else each for each in waiting
    ]


def _extended(pattern: _Pattern, text: str) -> tuple[str, list[Test]]:
    """`a~b` and `^b` as a wider pattern, and the tests that narrow it again."""
    import re

    text, *excluded = re.sub(r"(\[[^\[\]]+\]|[^/])#(#?)", lambda m: (m[1] if m[2] else "") + "*", text).split(
        "~"
    )
    is_exact = "#" not in pattern.text and "<" not in pattern.text and pattern.text.count("(") < 2
    tests: list[Test] = [("not", ("path", _printed(pattern.wildcards(each)))) for each in excluded if each]
    start, caret, negated = text.rpartition("/")[2].replace("[^", "[!").partition("^")
    if caret and "|" not in pattern.text:
        tests.append(("not", ("name", pattern.wildcards(start + negated))))
    wider = re.sub(r"(?<!\[)\^[^/]*", "*", text)
    return wider, (tests if is_exact else [("maybe",)] if tests else [])


def _printed(path: str) -> str:
    """The path as a search from its first folder prints it."""
    return path if path.startswith(("/", "./", "../", "*")) else "./" + path


def _plain(text: str) -> str:
    """Only `**/` and `***/` go down into folders."""
    *folders, name = text.split("/")
    while "**" in name:
        name = name.replace("**", "*")
    return "/".join([*("**" if folder == "***" else folder for folder in folders), name])


def _selection(
    world: World, pattern: _Pattern, text: str, tests: list[Test], dots: bool, ignores_case: bool
) -> Value:
    segments = text.rstrip("/").split("/")
    first = next((n for n, segment in enumerate(segments) if is_pattern(segment)), None)
    if first is None or not (tests or dots or ignores_case) or ".." in segments[first:]:
        return pattern.value(text, word_pattern)
    root = pattern.value("/".join(segments[:first]) or ("/" if first else "."))
    if any(piece.kind == "glob" for piece in root):
        return pattern.value(text, word_pattern)
    if _takes_all_that_matters(world, root, segments[first:], tests):
        return pattern.value(text, word_pattern)
    *folders, name = map(pattern.wildcards, segments[first:])
    spelled = _printed(shown(root) + "/").rstrip("/") or "/" if is_certain(root) else shown(root)
    case = "i" if ignores_case else ""
    steps: list[Test] = [(case + "name", name)]
    if not dots and not any(folder.startswith(".") for folder in folders):
        steps.insert(0, ("or", ("not", _HIDDEN), ("prune",)))
    if not dots and not name.startswith("."):
        steps.append(("not", _HIDDEN))
    if set(folders) - {"**"}:
        below = "/".join([*folders, name]).replace("**/", "*")
        steps.append((case + "path", f"{escape(spelled.rstrip('/'))}/{below}"))
    if text.endswith("/"):
        steps.append(("xtype", "d"))
    depth = len([folder for folder in folders if folder != "**"]) + 1
    search = Search(
        spelled, depth, ANY_DEPTH if "**" in folders else depth, ("and", *steps, *tests, ("take",))
    )
    listing = Listing(under(world.cwd, root), search, "bare")
    return (Piece("listing", shown(pattern.value(text)), False, frozenset(), listing),)


def _takes_all_that_matters(world: World, root: Value, segments: list[str], tests: list[Test]) -> bool:
    """`/*(/)` and `~/**/*(.)` leave out so little that they are judged as `/*` and `~/**/*`."""
    if not set(segments) <= {"*", "**"} or absolute(world.cwd, root) not in (
        "/",
        shown(value_of(world, "HOME")),
    ):
        return False
    depth = ANY_DEPTH if "**" in segments else 1
    return bool(whole_extent(Search("", 1, depth, ("and", *tests, ("take",))), recursive=True))


def _qualified(world: World, value: Value, qualifiers: Qualifiers, span: tuple[int, int]) -> list[Value]:
    """Run the code of `e:code:` with the file in $REPLY, and give the words that then stand for the file."""
    from cmdguard._analysis.languages.bash.subroutines import run_here
    from cmdguard._analysis.languages.zsh.modifiers import modified

    decode, site = world.engine.placeholders.decode, world.scope.site(*span)
    words = [value]
    for code in qualifiers.code:
        before = world.state
        world.assign("REPLY", (value,))
        world.assign("reply", None)
        end = run_here(world, "eval", [decode(code)], site).either or world.state
        replies = [binding.items for binding in end.options("reply") if binding.items]
        words = [item for items in replies or [b.items or () for b in end.options("REPLY")] for item in items]
        world.state = end.restored(("REPLY", "reply"), before)
    if qualifiers.modifiers:
        words = [modified(world, word, decode(qualifiers.modifiers), site.text) for word in words]
    return [*map(decode, qualifiers.prefixes), *words]
