"""Whether a SQLite database has lost its rows, judged by the copies of two of its versions."""

from __future__ import annotations

from cmdguard._agent.checkpoints.journal import sqlite
from cmdguard._agent.checkpoints.likeness import KEPT_SHARE
from cmdguard._core.platform import native
from cmdguard._core.record import NamedTuple

_SAMPLED_ROWS = 100
_SAMPLED_LENGTH = 64


class _Table(NamedTuple):
    definition: str
    rows: int  # No more than are sampled, unless they were counted.
    values: set[object]  # Of its first rows, without their keys.


def fate_of_rows(old: str, new: str) -> str:
    """One of "emptied", "replaced" and "edited".

    SQLite counts transactions and changes of the schema in the header. The first shows a file that was put in
    the other's place; the second a restore, or tables that were dropped and made again.
    """
    first, second = _header(old), _header(new)
    has_log = second[18:19] == b"\2"  # One with a write-ahead log does not count transactions.
    is_another = not has_log and second[24:28] <= first[24:28]
    has_new_schema = first[40:44] != second[40:44]
    before, after = (_tables(copy, is_another or has_new_schema) for copy in (old, new))
    if before is None or after is None:
        return "edited"
    values = {value for table in after.values() for value in table.values}
    is_remade = has_new_schema and _schema(before) == _schema(after)
    has_renamed = any([table.rows for name, table in after.items() if name not in before])
    fate = "edited"
    for name, table in before.items():
        now = after.get(name)
        is_kept = len(table.values & values) > len(table.values) * KEPT_SHARE
        if table.rows and not (now.rows if now else has_renamed and is_kept):
            return "emptied"
        has_shrunk = now is not None and now.rows * 10 < table.rows * 9
        if (has_shrunk and (is_another or is_remade)) or (table.rows > 1 and table.values and not is_kept):
            fate = "replaced"
    return fate


def _schema(tables: dict[str, _Table]) -> set[str]:
    return {table.definition for table in tables.values()}


def _header(copy: str) -> bytes:
    with open(native(copy), "rb") as file:
        return file.read(100)


def _tables(copy: str, counts: bool) -> dict[str, _Table] | None:
    address = native(copy).replace("%", "%25").replace("?", "%3f").replace("#", "%23").replace("\\", "/")
    try:
        database = sqlite.connect(f"file:{address}?immutable=1", uri=True)
    except (sqlite.Error, ValueError):
        return None
    try:
        query = "select name, sql from sqlite_master where type = 'table' and rootpage"
        found = database.execute(query + " and name not like 'sqlite_%'").fetchall()
        return {name: _table(database, name, definition, counts) for name, definition in found}
    except sqlite.Error:
        return None
    finally:
        database.close()


def _table(database: sqlite.Connection, name: str, definition: str, counts: bool) -> _Table:
    columns = database.execute("select name from pragma_table_info(?) where not pk", [name]).fetchall()
    cells = [f"substr(cast({_quoted(column)} as blob), 1, {_SAMPLED_LENGTH})" for (column,) in columns]
    source = f"from {_quoted(name)}"
    rows = database.execute(f"select {', '.join(cells) or 'null'} {source} limit {_SAMPLED_ROWS}").fetchall()
    count = database.execute(f"select count(*) {source}").fetchone()[0] if counts else len(rows)
    return _Table(definition, count, {cell for row in rows for cell in row if cell})


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
