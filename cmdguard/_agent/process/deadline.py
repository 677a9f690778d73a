"""How long a call may take. Hosts let a call through after 10 seconds, so the hook must block before that."""

from __future__ import annotations

import time

from cmdguard._core.limits import DEADLINE_SECONDS, GRACE_SECONDS, PROCESSOR_SECONDS

BEAT_SECONDS = 0.1
_REPEAT_SECONDS = 0.4


class Overdue(BaseException):
    """The message says which limit has passed. Not an Exception, so that no handler catches it by chance."""

    def __init__(self, *, by_work: bool) -> None:
        limit = f"{PROCESSOR_SECONDS} seconds of work" if by_work else f"{DEADLINE_SECONDS} seconds"
        super().__init__(f"the check passed its limit of {limit}")
        self.by_work = by_work  # Or else by waiting, for the processor or for a disk.


class Deadline:
    def __init__(self, spent: float = 0) -> None:
        """`spent` is the seconds for which the host has waited already."""
        self.end = time.monotonic() + max(DEADLINE_SECONDS - spent, _REPEAT_SECONDS)
        self._work_end = time.process_time() + PROCESSOR_SECONDS
        self._quiet_until = 0.0
        self._last_ring = self.end + GRACE_SECONDS - _REPEAT_SECONDS

    def check(self) -> None:
        """Raises Overdue once the time is up, and then again and again, since a late step may catch it."""
        now, by_work = time.monotonic(), time.process_time() > self._work_end
        if (by_work or now > self.end) and now > self._quiet_until:
            self._quiet_until = now + _REPEAT_SECONDS
            raise Overdue(by_work=by_work)

    def allow_only(self, seconds: float) -> None:
        """For what follows the answer, and must not hold it up."""
        self.end = self._quiet_until = min(time.monotonic() + seconds, self._last_ring)

    def cancel(self) -> None:
        self._quiet_until = float("inf")
