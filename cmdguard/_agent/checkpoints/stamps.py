"""Telling by a file's times, size and number whether it has changed, without reading it."""

from __future__ import annotations

import time

from cmdguard._agent.checkpoints.contents import DATABASE_LOGS
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

UNSURE = "?"  # Ends a stamp that was taken so soon after a change that the next might leave it as it is.
_FINE_CLOCK_NS = 20_000_000
_COARSE_CLOCK_NS = 2_000_000_000  # FAT's.


def stamp_of(info: os.stat_result) -> str:
    return f"{info.st_mtime_ns} {info.st_size} {info.st_ino} {info.st_mode} {info.st_ctime_ns}"


def is_racy(info: os.stat_result) -> bool:
    margin = _FINE_CLOCK_NS if info.st_mtime_ns % 1_000_000_000 else _COARSE_CLOCK_NS
    now = time.time_ns()
    return abs(now - info.st_mtime_ns) < margin or abs(now - info.st_ctime_ns) < _FINE_CLOCK_NS


def changed_at(stamp: str) -> float:
    """When the file was last written, made or moved."""
    fields = stamp.removesuffix(UNSURE).split()
    return max(int(fields[0]), int(fields[4])) / 1e9


def signature(paths: Iterable[str]) -> str:
    """Two that are equal, and not UNSURE, show that none of the files has changed."""
    stamps, doubt = [], ""
    for path in paths:
        try:
            stamps.append(stamp_of(info := os.stat(path)))
        except OSError:
            stamps.append("")
        else:
            doubt = UNSURE if is_racy(info) else doubt
    return ",".join(stamps) + doubt


def is_same(before: str, now: str) -> bool:
    return before == now and not now.endswith(UNSURE)


def is_alike(one: str, other: str) -> bool:
    """Whether they show no change, though one may be UNSURE."""
    return one.removesuffix(UNSURE) == other.removesuffix(UNSURE)


def has_same_content(one: str, other: str) -> bool:
    """Whether at most its mode or owner has changed."""
    return one.split()[:3] == other.split()[:3]


def file_stamp(path: str, info: os.stat_result, detail: str) -> str:
    """A database changes with its logs too."""
    stamp = stamp_of(info) + UNSURE * is_racy(info)
    return joined(stamp, signature([path + end for end in DATABASE_LOGS])) if detail == "database" else stamp


def joined(first: str, second: str) -> str:
    both = f"{first} {second}"
    return both.replace(UNSURE, "") + UNSURE * (UNSURE in both)
