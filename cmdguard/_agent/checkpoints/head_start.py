"""In one process, `git status` runs while the other modules load, which takes about as long."""

from __future__ import annotations

import _thread
import time

from cmdguard._analysis.facts.changes import status
from cmdguard._analysis.facts.git import Git
from cmdguard._core import limits
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

_RECENT_SECONDS = 0.25
_SMALL_INDEX_BYTES = 1_000_000  # About 10,000 files.


class HeadStart:
    def __init__(self, top: str, environ: Mapping[str, str]) -> None:
        self.git = Git(top, environ, time.monotonic() + limits.SAVE_SECONDS)
        self.began = time.time()
        self._lines: list[str] | None = None
        self._running = _thread.allocate_lock()
        self._running.acquire()
        try:
            _thread.start_new_thread(self._run, ())
        except RuntimeError:  # The user may start no more threads.
            self._running.release()

    @property
    def is_recent(self) -> bool:
        """During a long analysis a person may save a file."""
        return 0 <= time.time() - self.began < _RECENT_SECONDS

    def _run(self) -> None:
        try:
            if self._would_crowd_us():
                self.git.keep_to_one_core()
            self._lines = status(self.git, "normal")
        except Exception:
            pass  # The look asks again, and meets it itself.
        finally:
            self._running.release()

    def _would_crowd_us(self) -> bool:
        """On two cores, git's threads hold up the imports for longer than they save in a small project."""
        index = f"{self.git.top}/.git/index"
        is_small = os.path.isfile(index) and os.path.getsize(index) < _SMALL_INDEX_BYTES
        return is_small and (os.cpu_count() or 1) <= 2

    def lines(self, deadline: float) -> list[str] | None:
        self._running.acquire(timeout=max(deadline - time.monotonic(), 0))
        return self._lines
