"""What an expression in a script stands for, as far as a scan can tell."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import prod

from cmdguard._core.limits import MAX_CHOICES
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.paths import join_paths, split_path
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import (
    FIRST_PLACEHOLDER,
    Origin,
    Piece,
    Value,
    known,
    literal,
    origins_of,
    shown,
    traits_of,
    unknown,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from cmdguard._core.values import Source

FOREIGN = frozenset((Origin("network"), Origin("decoded"), Origin("socket")))
_MOST_PIECES = 256
_MOST_CHARACTERS = 1 << 20
_MOST_ITEMS = 4096
_MOST_ORIGINS = 32
# Whether a condition may be decided by a term. A value that is good enough to judge a call by may yet be
# stale or inexact, and a branch that is wrongly ruled out is a miss.
DOUBTED = -1  # No, and by none of its items or fields.
UNSURE = 0  # No; but by those of its items or fields that are given.
WRITTEN = 1  # Yes: it is a literal.
GIVEN = 2  # Yes: it comes from the script's arguments.


class Term(NamedTuple):
    value: Value
    name: str = ""  # A dotted name ("os.path.join"), or a kind of object ("<path>", "<true>").
    items: tuple[Term, ...] | None = None
    fields: dict[str, Term] | None = None
    payload: object = None  # A function, an option parser, a test of a path, or the step that opened a file.
    choices: tuple[Term, ...] = ()  # It is one of these, and `value` is an unknown made from them all.
    certainty: int = UNSURE


def text(string: str) -> Term:
    return Term(literal(string))


def vague(source: str = UNKNOWN_NAME, *parts: Term, name: str = "", origin: Source | None = None) -> Term:
    """Something unknown that was made from `parts`."""
    values = [part.value for part in parts]
    origins = origins_of(*values) | ({Origin(origin)} if origin else set())
    if len(origins) > _MOST_ORIGINS:
        origins &= FOREIGN
    return Term(
        (Piece("unknown", source[-80:], False, origins, None, traits_of(*values) | {"script"}),),
        name[-200:],
        None,
        None,
        None,
        (),
        UNSURE,
    )


NOTHING = vague(name="<none>")


def constant(value: str | int | None, certainty: int) -> Term:
    if value is None or isinstance(value, bool):
        return vague(str(value), name=f"<{value}>".lower())._replace(certainty=certainty)
    return Term(
        literal(str(value)), "" if isinstance(value, str) else "<number>", None, None, None, (), certainty
    )


def doubted(term: Term) -> Term:
    if term.certainty == DOUBTED:
        return term
    return term._replace(certainty=DOUBTED, choices=tuple(map(doubted, term.choices)))


def part_of(whole: Term, part: Term) -> Term:
    """An item or field is no surer than what holds it."""
    is_literal = part.certainty == WRITTEN or part.choices
    return doubted(part) if whole.certainty == DOUBTED or (whole.certainty == UNSURE and is_literal) else part


def members(term: Term) -> tuple[Term, ...]:
    return tuple(part_of(term, item) for item in term.items or ())


def skipped(*parts: Term) -> Term:
    return vague(UNKNOWN_NAME, *parts, Term(unknown(UNKNOWN_NAME, traits=("skipped",))))


def sequence(items: Iterable[Term], certainty: int = UNSURE) -> Term:
    held = tuple(items)
    if len(held) > _MOST_ITEMS:
        return skipped(*held)
    return vague(UNKNOWN_NAME, *held)._replace(items=held, certainty=certainty)


def spread(terms: Iterable[Term]) -> list[Term]:
    return [item for term in terms for item in ((term,) if term.items is None else members(term))]


def concatenate(*values: Value) -> Value:
    pieces: list[Piece] = []
    for piece in [piece for value in values for piece in value]:
        if pieces and piece.kind == pieces[-1].kind == "text" and piece[3:] == pieces[-1][3:]:
            pieces[-1] = Piece("text", pieces[-1].text + piece.text, False, *piece[3:])
        else:
            pieces.append(piece)
    if len(pieces) > _MOST_PIECES or sum(len(piece.text) for piece in pieces) > _MOST_CHARACTERS:
        return vague(UNKNOWN_NAME, Term(tuple(pieces))).value
    return tuple(pieces)


def as_item(term: Term) -> Term:
    """Mark a loop's item, so that a condition on it can be told from any other."""
    is_glob = any(piece.kind == "glob" for piece in term.value)
    marked = tuple(
        p if is_glob and p.kind == "text" else p._replace(traits=p.traits | {"item"}) for p in term.value
    )
    items = term.items and tuple(map(as_item, term.items))
    return term._replace(value=marked, items=items, choices=tuple(map(as_item, term.choices)))


def blurred(term: Term) -> Term:
    """What is left of a term once a condition has picked among the loop's items."""
    if not term.items and "item" not in traits_of(term.value):
        return term
    pieces = [vague(p.text, Term((p,))).value[0] if "item" in p.traits else p for p in term.value]
    items = term.items and tuple(map(blurred, term.items))
    return doubted(term._replace(value=tuple(pieces), items=items, choices=tuple(map(blurred, term.choices))))


def is_relative(path: Value) -> bool:
    return bool(path) and path[0].kind in ("text", "glob") and "/" != path[0].text[0] < FIRST_PLACEHOLDER


def joined_path(*parts: Value, from_root: bool = True) -> Value:
    return concatenate(join_paths(parts, from_root=from_root))


def halves_of(path: Value) -> tuple[Value, Value]:
    """A path's folder and its last name."""
    if halves := split_path(path):
        return halves[0] or literal("."), halves[1]
    return (vague(UNKNOWN_NAME, Term(path)).value,) * 2


def normalized(path: Value) -> Value:
    plain = len(path) == 1 and path[0].kind == "text" and max(path[0].text) < FIRST_PLACEHOLDER
    return (path[0]._replace(text=posixpath.normpath(path[0].text)),) if plain else path


def as_glob(pattern: Value) -> Value:
    pieces: list[Piece] = []
    for piece in pattern:
        magic = [piece.text.index(char) for char in "*?[" if char in piece.text]
        if piece.kind == "text" and magic:
            cut = piece.text.rfind("/", 0, min(magic)) + 1
            pieces += (*literal(piece.text[:cut]), Piece("glob", piece.text[cut:]))
        else:
            pieces.append(piece)
    return tuple(pieces)


def substitute(template: Term, pattern: str, fill: Callable[[re.Match[str]], Term]) -> Term:
    """Replace each match in a known template with the term that `fill` gives for it."""
    if known(template.value) is None:
        return vague(UNKNOWN_NAME, template)
    source, position = shown(template.value), 0
    parts: list[Value] = []
    for match in re.finditer(pattern, source):
        parts += literal(source[position : match.start()]), fill(match).value
        position = match.end()
    return Term(concatenate(*parts, literal(source[position:])))


def unread(value: Value) -> Value:
    """A part of a file, such as one token in it, is not the file."""
    return tuple(p._replace(origins=frozenset(o for o in p.origins if o.source != "opened")) for p in value)


# A value that a condition chooses. Whatever is made from it is made for each branch.


def each_choice(term: Term) -> tuple[Term, ...]:
    return term.choices or (term,)


def either(terms: Iterable[Term]) -> Term:
    """One of these. A branch that gives nothing adds no value, but no condition can rest on the others."""
    distinct: dict[object, Term] = {}
    for term in [choice for one in terms for choice in each_choice(one)]:
        key = term.value, term.name, id(term.items), id(term.fields), id(term.payload)
        if key not in distinct or term.certainty < distinct[key].certainty:
            distinct[key] = term
    choices = [term for term in distinct.values() if term.name != "<none>"]
    if not choices:
        return min(distinct.values(), key=lambda term: term.certainty, default=NOTHING)
    if len(choices) < len(distinct):
        choices = [*map(doubted, choices)]
    if len(choices) == 1:
        return choices[0]
    if len(choices) <= MAX_CHOICES:
        return vague(UNKNOWN_NAME, *choices)._replace(choices=tuple(choices))
    if all(term.items is not None for term in choices):
        return longest(choices)
    return vague(UNKNOWN_NAME, *choices)


def texts_of(term: Term) -> set[Value]:
    """Those of its choices that are text, at least in part."""
    choices = [one for one in each_choice(term) if one.name != "<number>"]
    return {one.value for one in choices if any(piece.kind != "unknown" for piece in one.value)}


def widened(term: Term, earlier: Term) -> Term:
    """A text that each round of a loop lengthens or shortens, as `d = dirname(d)` does, is left as it was."""
    before, now = texts_of(earlier), texts_of(term)
    is_derived = any(a in b or b in a for a in map(shown, now - before) for b in map(shown, before))
    return earlier if is_derived or not before <= now else term


def longest(lists: Sequence[Term]) -> Term:
    return doubted(max(reversed(lists), key=lambda term: len(term.items or ())))


def combinations(terms: Sequence[Term]) -> list[list[Term]]:
    """The terms, once for each way to choose. Where there are too many, each choice still comes up once."""
    open_ = {id(one.choices): one.choices for term in terms for one in (term, *_parts(term)) if one.choices}
    if not open_:
        return [list(terms)]
    if prod(map(len, open_.values())) <= MAX_CHOICES:
        ways: Iterable[Sequence[Term]] = product(*open_.values())
    else:
        ways = [[choices[n % len(choices)] for choices in open_.values()] for n in range(MAX_CHOICES)]
    return [[_chosen(term, dict(zip(open_, way, strict=True))) for term in terms] for way in ways]


def across(make: Callable[[list[Term]], Term], terms: Sequence[Term]) -> Term:
    results = [make(way) for way in combinations(terms)]
    return results[0] if len(results) == 1 else either(results)


def _parts(term: Term) -> Iterable[Term]:
    return term.fields.values() if term.fields else term.items or ()


def _chosen(term: Term, way: dict[int, Term]) -> Term:
    if term.choices:
        return way[id(term.choices)]
    if not any(part.choices for part in _parts(term)):
        return term
    if term.fields:
        return term._replace(fields={key: way.get(id(one.choices), one) for key, one in term.fields.items()})
    return term._replace(items=tuple(way.get(id(one.choices), one) for one in term.items or ()))
