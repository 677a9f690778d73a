"""A restore, in two steps, between which a person decides and the record is not locked."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from cmdguard._agent.checkpoints import choosing
from cmdguard._agent.checkpoints.history import FileChange
from cmdguard._agent.checkpoints.plans import Planner, UndoPlan
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.versions import FILES, Checkpoint
from cmdguard._cli import undo, undo_report
from cmdguard._cli.common import Failure
from cmdguard._cli.records import Records

Choice = Callable[[Record], UndoPlan]

_GUARDED = "it is the guard's own, or protected: only `cmdguard undo` restores it, for a person in a terminal"


class Offer(NamedTuple):
    plan: UndoPlan
    lines: list[str]  # As `cmdguard undo` would print them.

    @property
    def can_restore(self) -> bool:
        return any(not step.obstacle for step in self.plan.steps)

    def is_like(self, other: Offer) -> bool:
        ours, theirs = ([(s.place, s.data, s.obstacle) for s in each.plan.steps] for each in (self, other))
        return ours == theirs and self.lines == other.lines


def of_call(call: Checkpoint) -> Choice:
    return lambda record: choosing.of_checkpoint(record, call)


def of_moment(call: Checkpoint) -> Choice:
    return lambda record: choosing.of_moment(record, call, [], with_committed=True)


def of_change(call: Checkpoint, change: FileChange) -> Choice:
    def choose(record: Record) -> UndoPlan:
        if change.version.kind == "repository":  # It is of no use without its branches.
            return choosing.of_checkpoint(record, call)
        if change.before and change.before.kind not in FILES:
            return Planner(record, call, spares_later_work=False).plan([change.before])
        return choosing.of_moment(record, call, [change.version.path], with_committed=True)

    return choose


def offered(records: Records, choose: Choice) -> Offer:
    """An agent can have a terminal too, and the hook does not see which file it picks here."""
    with records.opened(records.project) as record:
        if records.broken:
            raise Failure(str(records.broken))
        plan = choose(record)
        pairs = zip(plan.steps, undo.held_back(record, plan, asks_a_person=False).steps, strict=True)
        plan = plan._replace(
            steps=tuple(step if held == step else step._replace(obstacle=_GUARDED) for step, held in pairs)
        )
        lines = undo_report.summary(record, plan, shows_diffs=False, is_plain=False)
        return Offer(plan, [line for line, _ in lines if not line.startswith("With --diff")])


def carried_out(records: Records, offer: Offer) -> list[str]:
    """What `cmdguard undo` would say afterwards."""
    lines: list[undo_report.Line] = []
    undo.restored(
        records, records.project, offer.plan, lambda *done: lines.extend(undo_report.outcome(*done))
    )
    return [line for line, _ in lines]
