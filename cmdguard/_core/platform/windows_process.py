"""An alarm, input with a time limit and a lock, with no SIGALRM, no `flock` and no `select` for pipes."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` spends a millisecond on its enums.
import _thread
import errno
import msvcrt
import os
import sys
import time

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import BinaryIO

assert sys.platform == "win32"

# A lock on Windows keeps readers out too, so it is put on a byte past any file's end.
_LOCKED_BYTE = 2**31 - 2
_alarms: list[object] = []


def set_alarm(seconds: float, ring: Callable[[int, object], None]) -> None:
    def wait(ticket: object) -> None:
        time.sleep(seconds)
        if ticket in _alarms:
            _thread.interrupt_main()

    _alarms[:] = [object()]
    _signal.signal(_signal.SIGINT, ring)
    if seconds:
        _thread.start_new_thread(wait, (_alarms[0],))


def read_input(size: int, patience: float) -> bytes | None:
    chunk, done = b"", _thread.allocate_lock()

    def read() -> None:
        nonlocal chunk
        try:
            chunk = os.read(0, size)
        except OSError:
            pass  # Closed, which is an end too.
        done.release()

    done.acquire()
    _thread.start_new_thread(read, ())
    return chunk if done.acquire(timeout=patience) else None


def copy_owner(model: str, path: str) -> None:
    """A new file inherits its folder's rights."""


def lock(file: BinaryIO) -> None:
    file.seek(_LOCKED_BYTE)
    while True:
        try:
            return msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except OSError as error:
            if error.errno not in (0, errno.EACCES):  # Wine sets none.
                raise
            time.sleep(0.002)  # The waiting mode sleeps for whole seconds.


def turn_over(file: BinaryIO, path: str, older: str) -> None:
    """A file that is open cannot be renamed."""
    import shutil

    shutil.copyfile(path, older)
    file.truncate(0)
