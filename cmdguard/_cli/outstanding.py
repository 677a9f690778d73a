"""The losses that are still losses: not undone, not brought back in another way, and not committed over."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from cmdguard._agent.checkpoints import history
from cmdguard._agent.checkpoints.plans import Planner
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.versions import Checkpoint, Version


class Lost(NamedTuple):
    version: Version
    obstacle: str  # What keeps it from simply coming back.
    is_superseded: bool = False


class OutstandingLoss(NamedTuple):
    call: Checkpoint
    lost: list[Lost]


def outstanding(record: Record) -> Iterator[OutstandingLoss]:
    """The latest first."""
    for tick, told in groupby(history.outstanding_losses(record), lambda each: each.taker):
        versions = [each for each in told if not record.journal.has_returned(each)]
        for call in record.journal.checkpoints("tick = ?", tick):
            plan = Planner(record, call, spares_later_work=True).plan(versions)
            lost = [Lost(step.version, step.obstacle, step.is_superseded) for step in plan.steps]
            lost += [Lost(gap, f"it was not saved: {gap.unsaved}") for gap in plan.gaps]
            if lost:
                yield OutstandingLoss(call, sorted(lost))
