"""Other languages inside a command: scanned for what they would do, never interpreted."""

from __future__ import annotations

from cmdguard._analysis.scanners import SCRIPTS, SQL, Context, Found
from cmdguard._core.model import LimitExceeded, Opaque


def scan(language: str, code: str, context: Context) -> Found:
    """What the code would do, in order, each step with its span in `code`."""
    if code.startswith("\ufeff"):
        return [(start + 1, end + 1, step) for start, end, step in _scan(language, code[1:], context)]
    return _scan(language, code, context)


def _scan(language: str, code: str, context: Context) -> Found:
    if language in SCRIPTS:
        from cmdguard._analysis.languages.scripts import scan as scanner
    elif language in SQL:
        from cmdguard._analysis.languages.sql import scan as scanner
    elif language == "awk":
        from cmdguard._analysis.languages.awk import scan as scanner
    elif language == "redis":
        from cmdguard._analysis.languages.redis import scan as scanner
    elif language in ("patch", "diff"):
        from cmdguard._analysis.languages.patch import scan as scanner
    else:
        return [(0, len(code), Opaque("unknown-code", language))]
    try:
        return scanner(language, code, context)
    except RecursionError:
        raise LimitExceeded(f"more nesting in {language} code than can be read") from None
