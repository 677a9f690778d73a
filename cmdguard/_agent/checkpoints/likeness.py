"""Whether a file's new content is an edit of the old, or something else in its place."""

from __future__ import annotations

from cmdguard._agent.checkpoints.journal import sqlite
from cmdguard._core.platform import native

MAX_COMPARED_BYTES = 2_000_000
_KEPT_SHARE = 0.25  # An edit keeps more of the work than this.
_BLOCK_BYTES = 1_024
# Layout, quotes and punctuation are a formatter's to change.
_WORDS = bytes([byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)]).lower()


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8_000] and not data.startswith((b"\xff\xfe", b"\xfe\xff"))


def _pairs(data: bytes) -> set[object]:
    """Single words would not do: any two programs share most of theirs."""
    words = [b"", *data.replace(b"\0", b"").translate(_WORDS).split(), b""]
    return set(zip(words, words[1:], strict=False))  # noqa: RUF007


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


def filled_tables(copy: str) -> set[str] | None:
    """The tables of a saved SQLite database that have rows; None if it cannot be read."""
    address = native(copy).replace("%", "%25").replace("?", "%3f").replace("#", "%23").replace("\\", "/")
    try:
        database = sqlite.connect(f"file:{address}?immutable=1", uri=True)
    except (sqlite.Error, ValueError):
        return None
    try:
        query = (
            "select name from sqlite_master where type = 'table' and rootpage and name not like 'sqlite_%'"
        )
        names = [str(name) for (name,) in database.execute(query)]
        quoted = {name: name.replace('"', '""') for name in names}
        return {n for n in names if database.execute(f'select 1 from "{quoted[n]}" limit 1').fetchone()}
    except sqlite.Error:
        return None
    finally:
        database.close()


def resembles(one: bytes, other: bytes) -> bool:
    """Whether two files under different names are versions of one."""
    parts = _blocks if is_binary(one) else _pairs
    ours, theirs = parts(one), parts(other)
    return len(ours & theirs) > len(ours | theirs) / 2
