"""Edits to a TOML file's `hooks` array that leave every other byte as it was."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping

_INLINE_ARRAY = re.compile(r"^hooks[ \t]*=[ \t]*\[", re.MULTILINE)
# A table runs to its last key, so that a comment after it stays.
_TABLE = re.compile(
    r"(?:(?<=\n)\r?\n)?^[ \t]*\[\[[ \t]*hooks[ \t]*\]\].*\n"
    r"(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[\w\"]+[ \t]*=.*(?:\n|\Z))+",
    re.MULTILINE,
)
_INLINE_TABLE = re.compile(r"\r?\n[ \t]*\{(?:\"(?:[^\"\\\n]|\\.)*\"|'[^'\n]*'|[^\"'}\n])*\},?")


def append(text: str, table: Mapping[str, object]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    pairs = [f"{key} = {json.dumps(value)}" for key, value in table.items()]
    top = re.split(r"(?m)^[ \t]*\[+[\w\"]", text)[0]
    if opening := _INLINE_ARRAY.search(top.replace("\ufeff", "\n")):
        return f"{text[: opening.end()]}{newline}  {{ {', '.join(pairs)} }},{text[opening.end() :]}"
    if text and not text.endswith("\n"):
        text += newline
    return text + (newline if text else "") + newline.join(["[[hooks]]", *pairs, ""])


def remove(text: str, is_ours: Callable[[str], bool]) -> str:
    """Take out each table that `is_ours` says yes to, given as a TOML file of its own."""
    text = _TABLE.sub(lambda table: "" if is_ours(table[0]) else table[0], text)
    return _INLINE_TABLE.sub(lambda table: "" if is_ours(f"hooks = [{table[0]}]") else table[0], text)
