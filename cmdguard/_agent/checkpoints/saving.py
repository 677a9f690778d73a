"""Making one checkpoint, within its limits. Whatever is left out is listed, with the reason."""

from __future__ import annotations

import errno
import stat
import sys
import time

from cmdguard._agent.checkpoints.manifest import Gap, Item
from cmdguard._agent.checkpoints.store import chunks_of, create, discard, open_plain
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import BinaryIO

    from cmdguard._agent.checkpoints.manifest import Checkpoint, Ref
    from cmdguard._agent.checkpoints.store import Store

MEGABYTE = 1_000_000
MAX_FILES = 10_000
OUT_OF_TIME = "the save ran out of time"
_MAX_GAPS = 100
_SPARE_BYTES = 500 * MEGABYTE  # What a save leaves free, or a twentieth of a smaller disk.


class Limits(NamedTuple):
    file_bytes: int
    save_bytes: int
    deadline: float  # By `time.monotonic`.
    files: int = MAX_FILES


class Unsaved(Exception):
    """One thing cannot be saved. The message says why."""


class Save:
    """Use it in a `with`, which keeps tidying away from what it has copied so far."""

    def __init__(self, store: Store, limits: Limits) -> None:
        self.store, self.limits = store, limits
        self.items: list[Item] = []
        self.refs: list[Ref] = []
        self.gaps: list[Gap] = []
        self._room = limits.save_bytes

    def __enter__(self) -> Save:
        self.store.prepare()
        self._free = _free_bytes(self.store.root)
        self._mark = self.store.draft_path()
        create(self._mark).close()
        return self

    def __exit__(self, *failure: object) -> None:
        discard(self._mark)

    def add_paths(self, paths: Iterable[str]) -> None:
        """Files, links and folders, but not what is in the folders."""
        for path in paths:
            try:
                self._check_time()
                if item := self._item(path):
                    self.items.append(item)
            except (FileNotFoundError, NotADirectoryError):
                pass  # There is nothing to lose.
            except (OSError, Unsaved) as problem:
                self.skip(path, problem)

    def skip(self, what: str, problem: Exception) -> None:
        self.gaps.append(Gap(what, reason_of(problem)))

    def _item(self, path: str) -> Item | None:
        info = os.lstat(path)
        if len(self.items) >= self.limits.files:
            raise Unsaved(f"a save holds at most {self.limits.files:,} files")
        if stat.S_ISLNK(info.st_mode):
            return Item(path, "link", 0, 0, os.readlink(path))
        if stat.S_ISDIR(info.st_mode):
            return Item(path, "folder", stat.S_IMODE(info.st_mode))
        if not stat.S_ISREG(info.st_mode):
            return None  # A pipe, a socket or a device holds nothing.
        self.check_size(info.st_size)
        with open_plain(path) as file:
            name, size = self.add_content(file)
        return Item(path, "file", stat.S_IMODE(info.st_mode), size, name)

    def check_size(self, size: int) -> None:
        if size > self.limits.file_bytes:
            raise Unsaved(f"it is larger than the limit of {self.limits.file_bytes // MEGABYTE:,} MB a file")
        if size > self._room:
            raise Unsaved(f"it would pass the limit of {self.limits.save_bytes // MEGABYTE:,} MB a save")
        if size > self._free - self.store.added:
            raise Unsaved("the disk is nearly full")

    def add_content(self, file: BinaryIO) -> tuple[str, int]:
        def chunks() -> Iterator[bytes]:
            size = 0
            for chunk in chunks_of(file):
                size += len(chunk)
                self.check_size(size)  # A file can grow while it is read.
                self._check_time()
                yield chunk

        name, size = self.store.add(chunks)
        self._room -= size
        return name, size

    def _check_time(self) -> None:
        if time.monotonic() > self.limits.deadline:
            raise Unsaved(OUT_OF_TIME)

    def commit(self, heading: Checkpoint) -> Checkpoint:
        """With nothing saved and nothing missed, nothing is stored, and the result has no id."""
        gaps = self.gaps[:_MAX_GAPS]
        if more := len(self.gaps) - len(gaps):
            gaps.append(Gap(f"{more:,} more", self.gaps[-1].why))
        checkpoint = heading._replace(
            items=tuple(sorted(self.items)), refs=tuple(self.refs), gaps=tuple(gaps)
        )
        # Even a session that finds nothing to save is what `undo --session` must go back to.
        if not (self.items or self.refs or gaps or heading.kind == "session"):
            return checkpoint
        if not os.path.exists(self._mark):
            raise Unsaved(OUT_OF_TIME)  # The machine slept, and tidying took this save for a killed one.
        return self.store.commit(checkpoint)


def reason_of(problem: BaseException) -> str:
    if isinstance(problem, OSError):
        return (
            "the disk is full"
            if problem.errno == errno.ENOSPC
            else (problem.strerror or str(problem)).lower()
        )
    return str(problem) or OUT_OF_TIME


def _free_bytes(folder: str) -> int:
    if sys.platform == "win32":
        import shutil  # Too slow an import for where there is another way.

        total, _, free = shutil.disk_usage(folder)
    else:
        disk = os.statvfs(folder)
        total, free = disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize
    # Some network file systems report no size at all.
    return free - min(_SPARE_BYTES, total // 20) if total else sys.maxsize
