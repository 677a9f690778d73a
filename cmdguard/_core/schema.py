"""Checking the tables of a TOML file, with messages that name the place and the nearest valid word."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from typing import Any


class SchemaError(Exception):
    def __init__(self, place: str, problem: str, word: str = "") -> None:
        super().__init__(f"{place}: {problem}" if place else problem)
        self.word = word  # What to look for in the file, to give a line number.
        self.after = ""  # What to look for first.


_TYPE_NAMES = {str: "a string", bool: "true or false", int: "a number", dict: "a table", list: "a list"}


def one_of(word: object, valid: Iterable[str], place: str, noun: str = "value") -> str:
    choices = sorted(valid)
    if isinstance(word, str) and word in choices:
        return word
    nearest = difflib.get_close_matches(
        str(word).lower(), choices, n=1, cutoff=0.5 if len(choices) < 9 else 0
    )
    advice = f"did you mean {nearest[0]!r}?" if nearest else "use one of " + ", ".join(choices)
    raise SchemaError(place, f"unknown {noun} {word!r}; {advice}", str(word))


def table(
    value: object, shape: Mapping[str, type], place: str, required: Iterable[str] = ()
) -> dict[str, Any]:
    """Check a table's keys and types. The type `tuple` means strings: a list of them, or just one."""
    if not isinstance(value, dict):
        raise SchemaError(place, "expected a table")
    checked = {}
    for key, item in value.items():
        expected = shape[one_of(key, shape, place, "key")]
        if expected is tuple:
            item = strings(item, place, key)
        elif expected is not object and type(item) is not expected:
            raise SchemaError(place, f"{key!r} must be {_TYPE_NAMES[expected]}", key)
        checked[key] = item
    for key in required:
        if not checked.get(key):
            raise SchemaError(place, f"{key!r} is missing")
    return checked


def strings(value: object, place: str, key: str) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(i, str) and i.strip() for i in items):
        raise SchemaError(place, f"{key!r} must be a string or a list of strings, none of them empty", key)
    return tuple(item.strip() for item in items)
