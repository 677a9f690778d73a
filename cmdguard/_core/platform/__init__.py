"""All that differs between POSIX and Windows.

The rest of cmdguard is written for POSIX, and spells a user's path as Git Bash does: `/c/Users/dev`. Code
that handles such paths takes `os` from here. On POSIX that is the standard module itself, and on Windows one
that translates. `portable` and `native` convert at the other edges: events, child processes and messages.
cmdguard's own folders, in `places`, keep the platform's spelling, which this `os` accepts too.

The POSIX half is in this file, so that the hook there loads one module and no more.
"""

from __future__ import annotations

import sys

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import BinaryIO

__all__ = [
    "WINDOWS",
    "claim_folder",
    "clone",
    "copy_owner",
    "end_process_in",
    "keep_interrupting",
    "lock",
    "native",
    "os",
    "portable",
    "read_input",
    "sync",
    "turn_over",
]

WINDOWS = sys.platform == "win32"
_FICLONE = 0x40049409

if sys.platform == "win32":
    from cmdguard._core.drives import from_windows as portable
    from cmdguard._core.platform import windows_os as os
    from cmdguard._core.platform.windows_path import native
    from cmdguard._core.platform.windows_process import (
        claim_folder,
        clone,
        copy_owner,
        end_process_in,
        keep_interrupting,
        lock,
        read_input,
        sync,
        turn_over,
    )
else:
    import _signal  # type: ignore[import-not-found]  # `signal` spends a millisecond on its enums.
    import _thread
    import fcntl
    import os
    import select
    import time

    def portable(path: str) -> str:
        """The platform's path as cmdguard spells it."""
        return path

    def native(path: str) -> str:
        """cmdguard's path as the platform spells it."""
        return path

    def keep_interrupting(seconds: float, check: Callable[[], None]) -> None:
        """Call `check` in the main thread so often, even while that waits for the system."""

        def beat(thread: int) -> None:
            while True:
                time.sleep(seconds)
                _signal.pthread_kill(thread, _signal.SIGUSR1)

        _signal.signal(_signal.SIGUSR1, lambda number, frame: check())
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [_signal.SIGUSR1])
        _thread.start_new_thread(beat, (_thread.get_ident(),))

    def end_process_in(seconds: float) -> None:
        """The kernel does it, so it needs nothing of Python's."""
        _signal.signal(_signal.SIGALRM, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [_signal.SIGALRM])
        _signal.setitimer(_signal.ITIMER_REAL, seconds)

    def read_input(size: int, patience: float) -> bytes | None:
        """The next part of standard input: empty at its end, and None if it stays silent for so long."""
        return os.read(0, size) if select.select([0], [], [], patience)[0] else None

    def copy_owner(model: str, path: str) -> None:
        """As far as this user may."""
        info = os.stat(model)
        try:
            os.chown(path, info.st_uid, info.st_gid)
        except OSError:
            pass  # Not root, or a file system without owners.

    def clone(source: BinaryIO, copy: BinaryIO) -> bool:
        """Let the copy share the file's blocks, where the disk can."""
        try:
            return sys.platform == "linux" and not fcntl.ioctl(copy, _FICLONE, source.fileno())
        except OSError:
            return False

    def sync(path: str) -> None:
        """Wait until a file or a folder is on the disk."""
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def lock(file: BinaryIO) -> None:
        """Wait to be the only one that has locked the file. Closing it unlocks it."""
        fcntl.flock(file, fcntl.LOCK_EX)

    def claim_folder(path: str) -> bool:
        """Whether no other living process has claimed it."""
        try:
            fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def turn_over(file: BinaryIO, path: str, older: str) -> None:
        """Move a locked file's contents to `older`. What is at `path` afterwards must be opened anew."""
        os.replace(path, older)
