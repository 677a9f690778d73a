"""An alarm, input with a time limit and a lock, with no SIGALRM, no `flock` and no `select` for pipes."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` spends a millisecond on its enums.
import _thread
import errno
import faulthandler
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


def keep_interrupting(seconds: float, check: Callable[[], None]) -> None:
    def beat() -> None:
        while True:
            time.sleep(seconds)
            _thread.interrupt_main()

    _signal.signal(_signal.SIGINT, lambda number, frame: check())
    _thread.start_new_thread(beat, ())


def end_process_in(seconds: float) -> None:
    """The standard library's only timer that needs no turn of Python's."""
    faulthandler.dump_traceback_later(seconds, exit=True, file=os.open(os.devnull, os.O_WRONLY))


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


def claim_folder(path: str) -> bool:
    """A folder cannot be locked here."""
    return False


def turn_over(file: BinaryIO, path: str, older: str) -> None:
    """A file that is open cannot be renamed."""
    import shutil

    shutil.copyfile(path, older)
    file.truncate(0)


def clone(source: BinaryIO, copy: BinaryIO) -> bool:
    return False


def sync(path: str) -> None:
    """A folder cannot be opened, and NTFS journals its entries."""
    if not os.path.isdir(path):
        with open(path, "r+b") as file:
            os.fsync(file.fileno())
