"""Work is limited by counting steps, so that load cannot change a verdict."""

from __future__ import annotations

from cmdguard._core.model import LimitExceeded


class StepCounter:
    def __init__(self, max_steps: int, purpose: str) -> None:
        """The purpose ends the message: "more than 40,000 steps of analysis"."""
        self.steps, self.max_steps, self._purpose = 0, max_steps, purpose

    @property
    def is_spent(self) -> bool:
        """For work that only adds to `steps`, and goes on more coarsely past the limit."""
        return self.steps > self.max_steps

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.max_steps:
            raise LimitExceeded(f"more than {self.max_steps:,} steps {self._purpose}")
