"""Edits to JSON text that leave every other byte as it was, comments included."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from cmdguard._core.jsonc import without_comments

Route = tuple[str | int, ...]  # The keys and indexes that lead to a value.

_NEXT_TOKEN = re.compile(r"[^\s,:]")


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def append(text: str, route: Route, value: object) -> str:
    """Put a value at the end of the array at `route`, making the array and objects above it as needed."""
    is_there = _depth_present(text, route) == len(route)
    return insert(text, route, None, value) if is_there else put(text, route, [value])


def put(text: str, route: Route, value: object) -> str:
    """Give a value to a key that is not there, making the objects above it as needed."""
    depth = _depth_present(text, route)
    for key in reversed(route[depth + 1 :]):
        value = {key: value}
    return insert(text, route[:depth], str(route[depth]), value)


def insert(text: str, route: Route, key: str | None, value: object) -> str:
    """Add a last member to the object, or with no key the array, at `route`."""
    members, close = _members(text, route)
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r'\n([ \t]+)"', without_comments(text))) else "  "
    outer, inner = newline + step * len(route), newline + step * (len(route) + 1)
    member = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=step)
    member = inner + member.replace("\n", inner)
    last = len(text[:close].rstrip())  # After any comment on the member before.
    if not members:
        return text[:last] + member + outer + text[close:]
    return text[: members[-1].end] + "," + text[members[-1].end : last] + member + text[last:]


def remove(text: str, route: Route) -> str:
    """Take out the member at `route`, with its comma and the white space before it."""
    members, close = _members(text, route[:-1])
    member = [member for member in members if member.key == route[-1]][-1]
    before, after = text[: member.start].rstrip(), text[member.end :]
    plain = without_comments(text)
    if member != members[-1]:
        comma = plain.index(",", member.end)
        return text[: member.start] + text[member.end : comma] + text[comma + 1 :].lstrip()
    if len(members) > 1:
        comma = plain.index(",", members[-2].end)
        before = before[:comma] + before[comma + 1 :]
    elif before[-1] in "[{" and plain[len(before) - 1] != " " and not text[member.end : close].strip():
        return before + text[close:]
    ends_in_comment = plain[len(text[: member.start].rstrip()) - 1] == " "
    if ends_in_comment and not after.startswith(("\r", "\n")):
        before += "\r\n" if "\r\n" in text else "\n"
    return before + after


def holds_comment(text: str, route: Route) -> bool:
    member = {member.key: member for member in _members(text, route[:-1])[0]}[route[-1]]
    source = text[member.start : member.end]
    return without_comments(source) != source


def _depth_present(text: str, route: Route) -> int:
    present, depth = json.loads(without_comments(text)), 0
    while depth < len(route) and route[depth] in present:
        present, depth = present[route[depth]], depth + 1
    return depth


def _members(text: str, route: Route) -> tuple[list[_Member], int]:
    """The members of the object or array at `route`, and where its closing bracket is."""
    plain, decode = without_comments(text), json.JSONDecoder().raw_decode

    def token(position: int) -> int:
        return next(_NEXT_TOKEN.finditer(plain, position)).start()

    def scan(opening: int) -> tuple[list[_Member], int]:
        members: list[_Member] = []
        start = token(opening + 1)
        while plain[start] not in "]}":
            key, after_key = decode(plain, start) if plain[opening] == "{" else (len(members), start)
            members.append(_Member(key, start, token(after_key), decode(plain, token(after_key))[1]))
            start = token(members[-1].end)
        return members, start

    members, close = scan(token(0))
    for key in route:
        members, close = scan({member.key: member.value for member in members}[key])
    return members, close
