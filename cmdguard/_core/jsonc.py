"""JSON as editors' settings have it: with comments, and perhaps a comma after the last item."""

from __future__ import annotations

import re

from cmdguard._core.text import BYTE_ORDER_MARK

_STRING = r'("(?:[^"\\]|\\.)*+"?)'


def without_comments(text: str) -> str:
    """Comments and a byte order mark become blanks, so that positions hold."""
    pattern = _STRING + r"|//[^\r\n]*|/\*.*?(?:\*/|\Z)|\A" + BYTE_ORDER_MARK
    return re.sub(pattern, lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text, flags=re.DOTALL)


def plain_json(text: str) -> str:
    return re.sub(_STRING + r"|,(?=\s*+[\]}])", lambda found: found[1] or " ", without_comments(text))
