"""The built-in grammars and rules. What a lost file covered would pass in silence, so each is expected."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Callable, Mapping

from cmdguard._core import places
from cmdguard._core.schema import SchemaError, strings
from cmdguard._policy.loading import Damaged

Files = Callable[[str], list[tuple[str, dict[str, object]]]]

INDEX = "index.txt"
_MARK = "SECRET"
_SECRET_OPTION = re.compile(r"(?<!\S)(-[A-Za-z]) --[\w-]*(?:password|passwd|passphrase|token|api-key)(?!\S)")


def files(folder: str) -> list[tuple[str, dict[str, object]]]:
    """Each file of `grammars` or `rules`, by its name without the suffix."""
    present = [name for name in os.listdir(places.shipped(folder)) if name.endswith(".toml")]
    names = sorted({*present, *_text(folder, INDEX).split()})
    return [(name.removesuffix(".toml"), _parsed(folder, name)) for name in names]


def secret_marks() -> dict[str, tuple[str, ...]]:
    """For the log of a call that had no policy."""
    tables = _parsed("grammars", "secrets.toml")
    return {name: marks(name, table)[1] for name, table in tables.items() if isinstance(table, dict)}


def marks(title: str, table: Mapping[str, object]) -> tuple[str, tuple[str, ...]]:
    """A grammar table's program and its `secrets`, each with the subcommands that the title names."""
    place = f"grammar {title!r}"
    program, *subcommands = title.lower().split() or [""]
    found = []
    for mark in strings(table["secrets"], place, "secrets"):
        piped, pipe, _ = mark.partition("|")
        if mark.count(_MARK) != 1 or not piped.strip().endswith(_MARK):
            raise SchemaError(place, f"{mark!r} must end in {_MARK}, or start with `{_MARK} |`", "secrets")
        found.append(" ".join([mark, *subcommands] if pipe else [*subcommands, mark]))
    return program, tuple(found)


def implied_marks(table: Mapping[str, object]) -> list[str]:
    """Marks for the short options that a grammar spells `-p --password`."""
    return [
        short + gap + _MARK
        for key, gap in (("options", " "), ("attached", ""))
        if isinstance(options := table.get(key), dict)
        for spellings in options.values()
        for short in _SECRET_OPTION.findall(str(spellings))
    ]


def _text(folder: str, name: str) -> str:
    path = os.path.join(places.shipped(folder), name)
    try:
        with open(path, encoding="utf-8") as file:
            text = file.read()
    except FileNotFoundError:
        raise Damaged(f"{path} is missing") from None
    except (OSError, ValueError) as error:
        raise Damaged(f"{path} cannot be read: {error}") from None
    if not text.strip("\0 \n"):
        raise Damaged(f"{path} is empty")
    return text


def _parsed(folder: str, name: str) -> dict[str, object]:
    try:
        return tomllib.loads(_text(folder, name))
    except tomllib.TOMLDecodeError as error:
        raise Damaged(f"{os.path.join(places.shipped(folder), name)} is not valid TOML: {error}") from None
