"""The databases that a statement reaches, which need not be the one that its client connects to."""

from __future__ import annotations

from cmdguard._analysis.scanners import SWITCH
from cmdguard._core.model import UNKNOWN_NAME, Operation
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.services.history import History, Started
    from cmdguard._analysis.services.records import Target
    from cmdguard._core.model import Site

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
    before, elsewhere = [], []
    for switch, place in history.operations(SWITCH):
        if started.call.site not in place.chain():
            continue
        if place.source != site.source or site.start <= place.start < site.end:  # db.getSiblingDB("a").drop()
            elsewhere.append(switch.subject)
        elif place.start < site.start:
            before.append(switch.subject)
    if not all(before + elsewhere):
        return None
    return before[-1:] if before and not elsewhere else [first, *before, *elsewhere]
