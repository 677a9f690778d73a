"""Compiled policies on disk. A cache that is stale, corrupt or unwritable costs time and nothing else.

A file is a checksum, the size of its head, the head, and then parts that are read only when they are met.
"""

from __future__ import annotations

import _imp
import marshal
import sys

from cmdguard._core import places
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import TypeVar

    Data = TypeVar("Data")  # What `marshal` can store.
    Index = dict[str, tuple[int, int, bytes]]  # Each part's offset after the head, its size and its checksum.

PREFIX = "compiled-"
_CHECKSUM_BYTES, _SIZE_BYTES = 8, 4
_MAX_KEPT = 100
_SHIPPED = ("grammars", "grammars/targets", "grammars/writes", "rules", "rules/targets")
_COMPILERS = ("_policy", "_policy/loading", "_analysis/programs", "_analysis/services")


class Parts:
    """Named bytes. If the file no longer holds one, all are made again."""

    def __init__(self, path: str, start: int, index: Index, remake: Callable[[], dict[str, bytes]]) -> None:
        self._path, self._start, self._index, self._remake = path, start, index, remake
        self._remade: dict[str, bytes] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._index)

    def __contains__(self, name: object) -> bool:
        return name in self._index

    def __getitem__(self, name: str) -> bytes:
        if not self._remade:
            offset, size, checksum = self._index[name]
            if _checksum(part := _read(self._path, self._start + offset, size)) == checksum:
                return part
            self._remade = self._remake()
        return self._remade[name]


def remembered(path: str, inputs: object, build: Callable[[], Data], mode: int) -> Data:
    return remembered_with_parts(path, inputs, lambda: (build(), {}), mode)[0]


def remembered_with_parts(
    path: str, inputs: object, build: Callable[[], tuple[Data, dict[str, bytes]]], mode: int
) -> tuple[Data, Parts | dict[str, bytes]]:
    key = (sys.hexversion, places.RELEASE, _installation(), inputs)

    def made() -> tuple[Data, dict[str, bytes]]:
        data, parts = build()
        _write(path, key, data, parts, mode)
        return data, parts

    lead = _read(path, 0, _CHECKSUM_BYTES + _SIZE_BYTES)
    head = _read(path, len(lead), int.from_bytes(lead[_CHECKSUM_BYTES:]))
    try:
        if lead[:_CHECKSUM_BYTES] == _checksum(head):
            stored_key, data, index = marshal.loads(head)
            if stored_key == key:
                return data, Parts(path, len(lead) + len(head), index, lambda: made()[1])
    except (ValueError, EOFError, TypeError):
        pass
    return made()


def _read(path: str, offset: int, size: int) -> bytes:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            file.seek(offset)
            return file.read(min(size, os.fstat(file.fileno()).st_size)) or b""
    except OSError:
        return b""


def _write(path: str, key: object, data: object, parts: dict[str, bytes], mode: int) -> None:
    index, offset = {}, 0
    for name, part in parts.items():
        index[name] = offset, len(part), _checksum(part)
        offset += len(part)
    head = marshal.dumps((key, data, index))  # type: ignore[arg-type]  # All are plain data.
    try:
        lead = _checksum(head) + len(head).to_bytes(_SIZE_BYTES)
        places.write_private(path, b"".join([lead, head, *parts.values()]), mode)
        _forget_oldest(os.path.dirname(path))
    except OSError:
        pass


def _forget_oldest(folder: str) -> None:
    entries = [entry for entry in os.scandir(folder) if entry.name.startswith(PREFIX)]
    for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime)[:-_MAX_KEPT]:
        os.unlink(entry)


def _checksum(body: bytes) -> bytes:
    """The hash of Python's own bytecode cache, which needs no import."""
    return _imp.source_hash(0, body)


def _installation() -> dict[str, dict[str, tuple[int, int]]]:
    """The state of each shipped file that goes into a compiled policy, the compilers among them."""
    folders = list(map(places.shipped, _SHIPPED))
    folders += [f"{places.PACKAGE}/{name}" for name in _COMPILERS]
    return {
        folder: {
            entry.name: (entry.stat().st_mtime_ns, entry.stat().st_size)
            for entry in os.scandir(folder)
            if entry.name.endswith((".toml", ".txt", ".py"))
        }
        for folder in folders
    }
