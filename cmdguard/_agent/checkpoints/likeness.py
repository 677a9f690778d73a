"""Whether a file's new content is an edit of the old, or something else in its place."""

from __future__ import annotations

from cmdguard._agent.checkpoints.journal import sqlite
from cmdguard._core.platform import native

MAX_COMPARED_BYTES = 2_000_000
_KEPT_SHARE = 0.25  # An edit keeps more of the work than this.
_BLOCK_BYTES = 1_024
# Layout, quotes and punctuation are a formatter's to change.
_WORDS = bytes([c if c > 127 or chr(c).isalnum() or chr(c) == "_" else ord(" ") for c in range(256)]).lower()


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8_000] and not data.startswith((b"\xff\xfe", b"\xfe\xff"))


def _pairs(data: bytes) -> set[object]:
    """Single words would not do: any two programs share most of theirs."""
    words = data.replace(b"\0", b"").translate(_WORDS).split()
    return set(zip(words, words[1:] or [b""], strict=False))


def _lines(data: bytes) -> set[object]:
    """These show a file that was only sorted."""
    return {line.strip() for line in data.splitlines() if line.strip()}


def _blocks(data: bytes) -> set[object]:
    return {data[start : start + _BLOCK_BYTES] for start in range(0, len(data), _BLOCK_BYTES)}


def keeps(old: bytes, new: bytes, committed: bytes = b"") -> bool:
    """Whether the new content has a fair part of what the old had, beyond the committed one."""
    if old in new:
        return True
    for parts in (_blocks,) if is_binary(old) else (_pairs, _lines):
        work = parts(old) - parts(committed)
        if not work or len(work & parts(new)) > len(work) * _KEPT_SHARE:
            return True
    return False


def loses_settings(old: bytes, new: bytes) -> bool:
    """A `.env` that is put back to its example keeps its comments and most values, but not its passwords."""
    before, after = (
        {name.strip(): value.strip(b" \t\"'") for name, _, value in (line.partition(b"=") for line in lines)}
        for lines in (old.splitlines(), new.splitlines())
    )
    values = {name: value for name, value in before.items() if value and not name.startswith(b"#")}
    changed = [name for name in values if after.get(name) != values[name] and values[name] not in new]
    return any([not after.get(name) for name in changed]) or len(changed) > 1


def loses_rows(old: str, new: str) -> str:
    """For the copies of two SQLite databases: "emptied", "replaced", or empty for an edit.

    SQLite counts its transactions in the header, which shows a file that was put in the other's place.
    """
    headers = [_header(copy) for copy in (old, new)]
    has_log = headers[1][18:19] == b"\2"  # One with a write-ahead log does not count them.
    is_edited = has_log or headers[1][24:28] > headers[0][24:28]
    before, after = _rows(old, is_edited), _rows(new, is_edited)
    if before is None or after is None:
        return ""
    if any([count and not after.get(table) for table, count in before.items()]):
        return "emptied"
    return (
        "replaced" if any([after[table] * 10 < count * 9 for table, count in before.items() if count]) else ""
    )


def _header(copy: str) -> bytes:
    with open(native(copy), "rb") as file:
        return file.read(100)


def _rows(copy: str, only_whether: bool) -> dict[str, int] | None:
    address = native(copy).replace("%", "%25").replace("?", "%3f").replace("#", "%23").replace("\\", "/")
    try:
        database = sqlite.connect(f"file:{address}?immutable=1", uri=True)
    except (sqlite.Error, ValueError):
        return None
    try:
        tables = (
            "select name from sqlite_master where type = 'table' and rootpage and name not like 'sqlite_%'"
        )
        names = {str(name): str(name).replace('"', '""') for (name,) in database.execute(tables)}
        query = 'select exists (select 1 from "{}")' if only_whether else 'select count(*) from "{}"'
        return {name: database.execute(query.format(quoted)).fetchone()[0] for name, quoted in names.items()}
    except sqlite.Error:
        return None
    finally:
        database.close()


def resembles(one: bytes, other: bytes) -> bool:
    """Whether two files under different names are versions of one."""
    parts = _blocks if is_binary(one) else _pairs
    ours, theirs = parts(one), parts(other)
    return len(ours & theirs) > len(ours | theirs) / 2
