"""Compiled policies on disk. A cache that is stale, corrupt or unwritable costs time and nothing else."""

from __future__ import annotations

import _imp
import marshal
import sys

from cmdguard._core import places
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    Data = TypeVar("Data")  # What `marshal` can store.

PREFIX = "compiled-"
_CHECKSUM_BYTES = 8
_MAX_KEPT = 100
_SHIPPED = ("grammars", "grammars/targets", "grammars/writes", "rules", "rules/targets")
_COMPILERS = ("_policy", "_policy/loading", "_analysis/programs", "_analysis/services")


def remembered(path: str, inputs: object, build: Callable[[], Data], mode: int) -> Data:
    key = (sys.hexversion, places.RELEASE, _installation(), inputs)
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            stored = file.readall() or b""
        body: bytes | memoryview = memoryview(stored)[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] == _checksum(body):
            data: Data
            stored_key, data = marshal.loads(body)
            if stored_key == key:
                return data
    except (OSError, ValueError, EOFError, TypeError):
        pass
    data = build()
    body = marshal.dumps((key, data))  # type: ignore[arg-type]  # Both are plain data.
    try:
        places.write_private(path, _checksum(body) + body, mode)
        _forget_oldest(os.path.dirname(path))
    except OSError:
        pass
    return data


def _forget_oldest(folder: str) -> None:
    entries = [entry for entry in os.scandir(folder) if entry.name.startswith(PREFIX)]
    for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime)[:-_MAX_KEPT]:
        os.unlink(entry)


def _checksum(body: bytes | memoryview) -> bytes:
    """The hash of Python's own bytecode cache, which needs no import."""
    return _imp.source_hash(0, body)


def _installation() -> list[tuple[str, int, int]]:
    """The state of each shipped file that goes into a compiled policy, the compilers among them."""
    folders = list(map(places.shipped, _SHIPPED))
    folders += [f"{places.PACKAGE}/{name}" for name in _COMPILERS]
    return sorted(
        (entry.path, entry.stat().st_mtime_ns, entry.stat().st_size)
        for folder in folders
        for entry in os.scandir(folder)
        if entry.name.endswith((".toml", ".txt", ".py"))
    )
