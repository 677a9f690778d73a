"""Whether a file's new content is an edit of the old, or something else in its place."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

    Parts = Callable[[bytes], set[object]]

MAX_COMPARED_BYTES = 2_000_000
KEPT_SHARE = 0.25  # An edit keeps more of the work than this.
_BLOCK_BYTES = 1_024
_DATA = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".yaml", ".yml", ".toml", ".ini")
_LEAST_VALUES = 3  # To change fewer is an edit, however few there are.
# How the characters of Chinese and Japanese begin in UTF-8. They have no spaces, so each counts as a word.
_UNSPACED = [bytes([first]) for first in range(0xE3, 0xEA)]
_FIELDS = bytes.maketrans(b",;\t{}[]=", b"\n\n\n\n\n\n\n:")
# Layout, quotes and punctuation are a formatter's to change.
_WORDS = bytes([c if c > 127 or chr(c).isalnum() or chr(c) == "_" else ord(" ") for c in range(256)]).lower()


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8_000] and not data.startswith((b"\xff\xfe", b"\xfe\xff"))


def _pairs(data: bytes) -> set[object]:
    """Single words would not do: any two programs share most of theirs."""
    for start in () if data.isascii() else _UNSPACED:
        data = data.replace(start, b" " + start)
    words = data.replace(b"\0", b"").translate(_WORDS).split()
    return set(zip(words, words[1:] or [b""], strict=False))


def _lines(data: bytes) -> set[object]:
    """These show a file that was only sorted."""
    return {line.strip() for line in data.splitlines() if line.strip()}


def _blocks(data: bytes) -> set[object]:
    return {data[start : start + _BLOCK_BYTES] for start in range(0, len(data), _BLOCK_BYTES)}


def _values(data: bytes) -> set[object]:
    """Of records, without their keys: those stay when a program writes other data in their place."""
    fields = data.replace(b"\0", b"").translate(_FIELDS).splitlines()
    values = [field.split(b":", 1)[-1].translate(_WORDS).split() for field in fields]
    return {tuple(words) for words in values if words}


def parts_for(path: str, data: bytes) -> Parts:
    """By what such a content is known again in another file."""
    return _blocks if is_binary(data) else _values if path.lower().endswith(_DATA) else _pairs


def keeps(old: bytes, new: bytes, committed: bytes = b"") -> bool:
    """Whether the new content has a fair part of what the old had, beyond the committed one."""
    if old in new:
        return True
    for parts in (_blocks,) if is_binary(old) else (_pairs, _lines):
        work = parts(old) - parts(committed)
        if not work or len(work & parts(new)) > len(work) * KEPT_SHARE:
            return True
    return False


def loses_values(path: str, old: bytes, new: bytes) -> bool:
    """Data that is made anew keeps its keys and its row numbers."""
    if parts_for(path, old) is not _values:
        return False
    before = _values(old)
    return len(before - _values(new)) >= max(len(before) / 2, _LEAST_VALUES)


def loses_settings(old: bytes, new: bytes) -> bool:
    """A `.env` that is put back to its example keeps its comments and most values, but not its passwords."""
    before, after = (
        {name.strip(): value.strip(b" \t\"'") for name, _, value in (line.partition(b"=") for line in lines)}
        for lines in (old.splitlines(), new.splitlines())
    )
    values = {name: value for name, value in before.items() if value and not name.startswith(b"#")}
    changed = [name for name in values if after.get(name) != values[name] and values[name] not in new]
    return any([not after.get(name) for name in changed]) or len(changed) > 1
