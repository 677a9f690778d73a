"""The records that the resident server keeps open, watched, and up to date while the model thinks."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping

from cmdguard._agent.checkpoints.looking import Look
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.stamps import UNSURE
from cmdguard._agent.checkpoints.versions import OUT_OF_TIME
from cmdguard._core.model import Action
from cmdguard._policy import Policy

_MAX_KEPT = 4
_MAX_ROUNDS = (
    4  # After one event. A build that goes on making folders would otherwise be scanned without end.
)
_FIRST_SECONDS, _LONGEST_SECONDS = 0.5, 32.0


class _Kept:
    def __init__(self, record: Record) -> None:
        self.record, self.seconds = record, _FIRST_SECONDS
        self.rounds = 0
        self.is_used = True  # Since it was last found to lack nothing.


class KeptRecords:
    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], _Kept] = {}

    def expect(self, action: Action, project: str, policy: Policy, environ: Mapping[str, str]) -> None:
        """A record that is watched needs no head start."""

    def open(self, project: str, policy: Policy, environ: Mapping[str, str]) -> Record:
        key = project, environ.get("HOME", "") + environ.get("XDG_STATE_HOME", "")
        kept = self._kept.pop(key, None)
        if kept and not (kept.record.journal.is_there and kept.record.policy.digest == policy.digest):
            kept.record.close()
            kept = None
        if kept is None:
            kept = _Kept(Record(project, policy, environ))
            if len(self._kept) >= _MAX_KEPT:
                self._kept.pop(next(iter(self._kept))).record.close()
        kept.record.environ, kept.is_used, kept.rounds = environ, True, 0
        self._kept[key] = kept
        return kept.record

    @property
    def may_be_behind(self) -> bool:
        return any(kept.is_used for kept in self._kept.values())

    def catch_up(self) -> None:
        """One short step. A failure is left for the next call to meet, and to tell."""
        for kept in [each for each in self._kept.values() if each.is_used][-1:]:
            kept.is_used = False
            try:
                kept.is_used = kept.record.journal.is_there and _catch_up(kept)
            except Exception:
                kept.record.seen.clear()


def _catch_up(kept: _Kept) -> bool:
    """Whether there was anything to do."""
    record = kept.record
    if not record.settings.checkpoints_enabled:
        return False
    if record.watcher is None and sys.platform == "linux":
        from cmdguard._agent.checkpoints.watching import Watcher

        record.watcher = Watcher()
    kept.rounds += 1
    is_behind = kept.rounds <= _MAX_ROUNDS and _needs_scan(record)
    with record.locked(time.monotonic()):
        before = _unfinished(record)
        if not (is_behind or before):
            return False
        roots = list(dict.fromkeys([*record.roots, *record.seen]))
        Look(record, time.monotonic() + max(kept.seconds, 2 * is_behind), False).run(roots, [])
        after = _unfinished(record)
    # One step that needs longer, such as a slow git or a very large file, is given longer.
    kept.seconds = kept.seconds * 2 if after and after == before else _FIRST_SECONDS
    return kept.seconds <= _LONGEST_SECONDS


def _needs_scan(record: Record) -> bool:
    """Sets the watches. Hints are good only from a scan that follows that."""
    watcher, is_needed = record.watcher, False
    if watcher:
        for top, seen in record.seen.items():
            is_needed |= watcher.watch(top, frozenset([*seen.listing.passed_over, *seen.listing.nested]))
            is_needed |= seen.signature.endswith(UNSURE)
    return is_needed


def _unfinished(record: Record) -> tuple[int, int] | None:
    count = sum(each.unsaved == OUT_OF_TIME for each in record.journal.unsaved)
    return (count, record.journal.living_bytes) if count else None
