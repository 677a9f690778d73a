"""The databases that a statement reaches, which need not be the one that its client connects to."""

from __future__ import annotations

import re

from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import shown

if TYPE_CHECKING:
    from cmdguard._analysis.services.history import History, Started
    from cmdguard._analysis.services.records import Target
    from cmdguard._core.model import Operation, Site

_SWITCH = re.compile(
    r"""(?imx) (?:^|(?<=[;\s]))
    (?: (?P<use>use) [ \t]+ [`"\['(]* (?P<name>[\w$-]+) (?=[`"\]')]*[ \t]*(?:;|$))
      | \\c(?:onnect)? [ \t]+ "? (?P<other>[\w$-]+) "? [ \t]*;?[ \t]*$
      | (?: \\c(?:onnect)? | \\[ru] | attach(?=\s+(?:database|')) | \.open
          | ^connect | :connect | use(?=\s*\() ) \b )
    | getSiblingDB | getDB | \bconnect\( | \bMongo\( | dblink"""
)
_SCHEMA_IS_DATABASE = ("mysql", "clickhouse-client", "clickhouse")
_HAS_SCHEMAS = ("psql", "cockroach", "sqlcmd")


def reached(
    target: Target, operation: Operation, site: Site, history: History, started: Started, program: str
) -> list[Target]:
    names = _connected(target.name, site, history, started)
    if names is None:
        return [target._replace(name=UNKNOWN_NAME, host=UNKNOWN_NAME, label="")]
    parts = operation.subject.split(".")[: -1 if operation.name == "sql.drop-column" else None]
    if operation.name == "sql.drop-database" or (
        operation.name == "sql.drop-schema" and program in _SCHEMA_IS_DATABASE
    ):
        # `dropdb` reports all its operands, and is settled already.
        names = names if site == started.call.site else [operation.subject or UNKNOWN_NAME]
    elif operation.name.startswith("sql.") and len(parts) > (2 if program in _HAS_SCHEMAS else 1):
        names = names if parts[0] == "main" else [parts[0]]
    return [target if name == target.name else target._replace(name=name, label=name) for name in names]


def _connected(first: str, site: Site, history: History, started: Started) -> list[str] | None:
    """The last `USE` before the statement decides. One in any other text of the call may have come first."""
    before = list(_SWITCH.finditer(site.source, 0, site.start)) if site != started.call.site else []
    others = {step.source for step in site.chain()[len(started.call.site.chain()) :]}
    others |= {*map(shown, started.call.argv), *_files_read(history)}
    elsewhere = [found for text in others - {site.source} for found in _SWITCH.finditer(text)]
    if site != started.call.site:
        elsewhere += _SWITCH.finditer(site.source, site.start, site.end)  # db.getSiblingDB("a").drop...
    names = [found["name"] or found["other"] for found in (*before, *elsewhere)]
    if not all(names):
        return None
    return names[len(before) - 1 : len(before)] if before and not elsewhere else [first, *names]


def _files_read(history: History) -> list[str]:
    """A harmless file leaves no effect to find it by, so each script that was read counts."""
    texts = [
        answer
        for question, answer in history.facts.answers.items()
        if question[0] == "text" and answer and str(question[1]).endswith((".sql", ".js"))
    ]
    return [text for text, _ in texts]
