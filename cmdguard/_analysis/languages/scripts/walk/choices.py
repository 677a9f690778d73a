"""A value that a condition chooses. Whatever is made from it is made for each branch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import prod

from cmdguard._analysis.languages.scripts.walk.terms import NOTHING, Term, doubted, vague
from cmdguard._core.model import UNKNOWN_NAME

_MOST_CHOICES = 16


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
    if len(choices) <= _MOST_CHOICES:
        return vague(UNKNOWN_NAME, *choices)._replace(choices=tuple(choices))
    if all(term.items is not None for term in choices):
        return longest(choices)
    return vague(UNKNOWN_NAME, *choices)


def longest(lists: Sequence[Term]) -> Term:
    return doubted(max(reversed(lists), key=lambda term: len(term.items or ())))


def combinations(terms: Sequence[Term]) -> list[list[Term]]:
    """The terms, once for each way to choose. Where there are too many, each choice still comes up once."""
    open_ = {id(one.choices): one.choices for term in terms for one in (term, *_parts(term)) if one.choices}
    if not open_:
        return [list(terms)]
    if prod(map(len, open_.values())) <= _MOST_CHOICES:
        ways: Iterable[Sequence[Term]] = product(*open_.values())
    else:
        ways = [[choices[n % len(choices)] for choices in open_.values()] for n in range(_MOST_CHOICES)]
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
