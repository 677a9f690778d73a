"""The languages that have a scanner, what every scanner is given, and what it gives back."""

from __future__ import annotations

from cmdguard._core.model import Step
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Value, literal

if TYPE_CHECKING:
    from collections.abc import Callable


class Guarded(NamedTuple):
    """A step that is taken only where tests have found nothing at some paths, or programs have succeeded."""

    step: Step
    absent: tuple[str, ...]  # They may be relative.
    follows: tuple[tuple[int, int, Step], ...] = ()  # Earlier steps, each with its span.


Scanned = list[tuple[int, int, Step | Guarded]]

SCRIPTS = ("python", "javascript", "typescript", "ruby", "perl", "php", "mongo")
SQL = ("sql", "postgres", "mysql", "sqlite", "duckdb", "clickhouse", "tsql")
LANGUAGES = (*SCRIPTS, *SQL, "awk", "sed", "redis", "patch", "diff")

IN_MEMORY = literal(":memory:")
"""As the one argument of SQL code: the database that it starts in holds nothing to lose."""

SWITCH = "client.switch"
"""The operation of `USE shop`. It has no subject where even the host may be another."""


class Surroundings(NamedTuple):
    home: str
    cwd: Value
    file: str = ""  # The script's path, if the code was read from one.
    argv: tuple[Value, ...] = ()  # The arguments after the script.
    env: tuple[tuple[str, Value], ...] = ()
    # Takes what would give the strings and paths in a script, from the folder that it starts in.
    mention: Callable[[Callable[[], list[Value]]], None] = lambda values: None
