"""Other languages inside a command: scanned for what they would do, never interpreted."""

from __future__ import annotations

from cmdguard._analysis.embedded.context import IN_MEMORY, Context, Found, Step
from cmdguard._core.model import LimitExceeded, Opaque

__all__ = ["IN_MEMORY", "LANGUAGES", "Context", "Found", "Step", "scan"]

_SCRIPTS = ("python", "javascript", "typescript", "ruby", "perl", "php", "mongo")
_SQL = ("sql", "postgres", "mysql", "sqlite", "duckdb", "clickhouse", "tsql")
LANGUAGES = (*_SCRIPTS, *_SQL, "awk", "redis", "patch", "diff")


def scan(language: str, code: str, context: Context) -> Found:
    """What the code would do, in order, each step with its span in `code`."""
    if code.startswith("\ufeff"):
        return [(start + 1, end + 1, step) for start, end, step in _scan(language, code[1:], context)]
    return _scan(language, code, context)


def _scan(language: str, code: str, context: Context) -> Found:
    if language in _SCRIPTS:
        from cmdguard._analysis.embedded.scripts import scan as scanner
    elif language in _SQL:
        from cmdguard._analysis.embedded.sql import scan as scanner
    elif language == "awk":
        from cmdguard._analysis.embedded.awk import scan as scanner
    elif language == "redis":
        from cmdguard._analysis.embedded.redis import scan as scanner
    elif language in ("patch", "diff"):
        from cmdguard._analysis.embedded.patch import scan as scanner
    else:
        return [(0, len(code), Opaque("unknown-code", language))]
    try:
        return scanner(language, code, context)
    except RecursionError:
        raise LimitExceeded(f"more nesting in {language} code than can be read") from None
