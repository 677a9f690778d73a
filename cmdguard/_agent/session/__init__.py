"""What a session's past decides: whose work a file is, and what becomes of a stop."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cmdguard._agent.hosts import Answer
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Decision
    from cmdguard._policy import Policy


class Judged(NamedTuple):
    """A call that has its verdict, on its way to an answer."""

    decision: Decision
    policy: Policy
    facts: Facts
    answer: Answer
    notes: dict[str, str]  # For the audit log.

    @property
    def may_run(self) -> bool:
        return self.notes.get("outcome") != "stopped"
