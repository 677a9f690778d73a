"""Edits to TOML text that leave the rest as it was, comments included."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

import tomlkit
from tomlkit.items import AoT, Array

from cmdguard._core.text import BYTE_ORDER_MARK

_GONE = "cmdguard-removed"


def with_hooks(text: str, tables: Iterable[Mapping[str, object]]) -> str:
    """Add tables to the array `hooks`, which is either inline or a row of `[[hooks]]`."""
    document = _parsed(text)
    if not isinstance(hooks := document.get("hooks"), Array):
        # At the very end, since one among the others would part a comment from the table that it heads.
        parts = [tomlkit.dumps({"hooks": [table]}) for table in tables]
        body = tomlkit.dumps(document)
        return _like(text, "\n".join([body.removesuffix("\n") + "\n", *parts] if body else parts))
    for table in tables:
        hooks.append(item := tomlkit.inline_table())
        item.update(table)
    return _like(text, tomlkit.dumps(document))


def without_hooks(text: str, indexes: Sequence[int]) -> str:
    document = _parsed(text)
    hooks = document["hooks"]
    assert isinstance(hooks, AoT | Array)
    for index in sorted(indexes, reverse=True):
        if isinstance(hooks, Array):
            del hooks[index]
        else:  # Deleting the table would also delete the comments between it and the next.
            hooks[index].clear()
            hooks[index].comment(_GONE)
    rest = re.sub(rf"(?m)(^\n)?^.*# {_GONE}\n", "", tomlkit.dumps(document))
    # tomlkit gathers an array's tables in one place, and leaves behind the blank line that led to ours.
    was_moved = rest.endswith("\n\n") and not re.search(rf"# {_GONE}\s*\Z", tomlkit.dumps(document))
    return _like(text, rest[:-1] if was_moved else rest)


def with_value(text: str, route: Sequence[str], value: object) -> str:
    table = document = _parsed(text)
    for key in route[:-1]:
        table = table.setdefault(key, {})
    table[route[-1]] = value
    return _like(text, tomlkit.dumps(document))


def _parsed(text: str) -> tomlkit.TOMLDocument:
    return tomlkit.parse(text.removeprefix(BYTE_ORDER_MARK).replace("\r\n", "\n"))


def _like(old: str, new: str) -> str:
    mark = BYTE_ORDER_MARK if old.startswith(BYTE_ORDER_MARK) else ""
    return mark + (new.replace("\n", "\r\n") if "\r\n" in old else new)
