"""The modifiers of `$file:h` and `*.c(:r)`, which mostly take a path apart."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.expansion import check_size
from cmdguard._analysis.languages.bash.lookup import blurred
from cmdguard._core.paths import absolute, under
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    is_certain,
    joined,
    known_prefix,
    literal,
    records,
    replaced,
    shown,
    unknown_name,
    unlikely,
)

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import World

SHELL_SYNTAX = frozenset(" \t\n!\"#$&'()*;<>?[\\]^`{|}~")


def modified(world: World, value: Value, written: Value, source: str) -> Value:
    """`written` is `h:t` or `gs/old/new/`."""
    rest = shown(written)
    if not is_certain(written):
        return blurred(world, source, value, written)
    while rest:
        world.engine.budget.spend(len(shown(value)) // 1_000)
        if rest.removeprefix("g").startswith("s") and (delimiter := rest.removeprefix("g")[1:2]):
            letters, old, new, rest = [*rest.split(delimiter, 3), "", "", ""][:4]
            if not (is_certain(value) and old) or "\\" in old + new:
                return blurred(world, source, value)
            check_size(shown(value).count(old) * len(new) * (len(old) if "&" in new else 1))
            count = -1 if letters == "gs" else 1
            value, rest = literal(shown(value).replace(old, new.replace("&", old), count)), rest[1:]
        else:
            modifier, _, rest = rest.partition(":")
            value = _apply(world, value, modifier, source)
    return value


def _apply(world: World, value: Value, modifier: str, source: str) -> Value:
    letter, count = modifier[:1], modifier[1:]
    if letter in ("a", "A", "P") and value:
        place = absolute(world.cwd, value) if is_certain(value) else None
        if place is None:
            return under(world.cwd, value)
        return literal(place if letter == "a" else world.engine.disk.facts.resolve(place))
    if letter == "q":
        return quoted(value) if value else ()
    if letter == "c":  # As `=name`: the program keeps its name.
        return value
    if is_certain(value) and (not count or (count.isascii() and count.isdigit() and len(count) < 4)):
        text = _of_text(shown(value), letter, int(count or 0))
        if text is not None:
            return literal(text)
    elif not count and (part := _of_partly_known(world, value, letter, source)):
        return part
    return blurred(world, source, value if letter in ("h", "l", "u") else (), value)


def _of_text(text: str, letter: str, count: int) -> str | None:
    trimmed = text.rstrip("/")
    stem, dot, extension = text.rpartition(".")
    has_extension = bool(dot) and "/" not in extension
    if letter == "h" and count:
        return "/".join(trimmed.split("/")[:count]) or text[:1]
    results = {
        "h": os.path.dirname(trimmed or text) or ".",
        "t": "/".join(trimmed.split("/")[-(count or 1) :]),
        "r": stem if has_extension else text,
        "e": extension if has_extension else "",
        "l": text.lower(),
        "u": text.upper(),
    }
    return results.get(letter, text if set("'\"\\").isdisjoint(text) and letter in "QaAP" else None)


def _of_partly_known(world: World, value: Value, letter: str, source: str) -> Value:
    """Of `$ROOT/dist`, or of any one of `logs/*.gz`."""
    is_match = value[-1].kind in ("glob", "listing") or any(piece.kind == "glob" for piece in value)
    *folders, name = records(value + literal("/"), "/")
    if letter == "t" and (is_match or (folders and name and is_certain(name))):
        return unknown_name(source) if is_match else name
    if (
        letter == "h"
        and name
        and not any(p.kind != "text" and (p.kind != "glob" or "/" in p.text) for p in name)
    ):
        return joined(folders, "/") or literal("/" if folders else ".")
    if is_match and letter in ("h", "r", "l", "u"):
        # Some other name in the folder that was searched, and not all that a shorter pattern selects.
        if world.supposes("the folder is edited too"):
            return unlikely(source, value)
        listing = value[0].listing
        folder = listing.root + literal("/") if listing else literal(known_prefix(value))
        return folder + unknown_name(source)
    return ()


def quoted(value: Value, count: int = 1) -> Value:
    """`(q)` and `(qq)`. An unknown stays as it is, for in code it is one word anyway."""
    check_size(len(shown(value)))
    if count > 1:
        return (*literal("'"), *replaced(tuple(value), "'", literal("'\\''")), *literal("'"))
    escapes = {ord(c): "$'\\n'" if c == "\n" else "\\" + c for c in SHELL_SYNTAX - {"!"}}
    pieces = [p._replace(text=p.text.translate(escapes)) if p.kind == "text" else p for p in value]
    return tuple(pieces) or literal("''")
