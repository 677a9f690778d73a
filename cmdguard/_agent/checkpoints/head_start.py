"""In one process, `git status` runs while the other modules load, which takes about as long."""

from __future__ import annotations

import _thread
import time

from cmdguard._analysis.facts.changes import status
from cmdguard._analysis.facts.git import Git
from cmdguard._core import limits
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

_RECENT_SECONDS = 0.25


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
            self._lines = status(self.git, "normal")
        except Exception:
            pass  # The look asks again, and meets it itself.
        finally:
            self._running.release()

    def lines(self, deadline: float) -> list[str] | None:
        self._running.acquire(timeout=max(deadline - time.monotonic(), 0))
        return self._lines
