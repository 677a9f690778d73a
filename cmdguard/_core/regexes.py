"""The regular expressions of grep and find, in Python's syntax."""

from __future__ import annotations

import re
import warnings

from cmdguard._core.wildcards import CLASSES

# What each flavour takes as an operator only after a backslash.
_NEED_BACKSLASH = {"basic": "(){}|+?", "emacs": "(){}|", "extended": ""}
_TOKEN = re.compile(r"\[\^?\]?(?:\[:\w+:\]|[^]])*\]|\\.|.", re.DOTALL)
# Such as `(a+)+`, on which Python's matcher takes exponential time.
_RUNAWAY = re.compile(r"\((?:\?:)?(?:(?:\\.|\[[^]]*\]|[^()\\[])[+*?])+\)[+*{]")


def translated(regex: str, flavour: str) -> str | None:
    """None where Python cannot match it. The flavours are basic, emacs, extended, perl and fixed."""
    if flavour == "fixed":
        return re.escape(regex)
    if flavour in _NEED_BACKSLASH:
        regex = _TOKEN.sub(lambda token: _token(token[0], _NEED_BACKSLASH[flavour]), regex)
    if _RUNAWAY.search(regex):
        return None
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(f"(?:{regex})")
    except (re.error, Warning, OverflowError, RecursionError):
        return None
    return regex


def _token(text: str, need_backslash: str) -> str:
    if len(text) > 2:
        members = text[1:-1].replace("\\", "\\\\")  # In brackets a backslash is an ordinary character.
        return "[" + re.sub(r"\[:(\w+):\]", lambda name: CLASSES.get(name[1], name[0]), members) + "]"
    if text[-1] in need_backslash:
        return text[1:] or "\\" + text
    return r"\b" if text in (r"\<", r"\>") else text
