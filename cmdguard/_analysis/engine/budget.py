"""The limits of one analysis. They count steps, so that load cannot change a verdict."""

from __future__ import annotations

from cmdguard._core.model import LimitExceeded

MAX_STEPS = 40_000
STEPS_A_SCRIPT = 3_000
MAX_DEPTH = 200


class TooIntricate(Exception):
    """A followed script has used its share of the steps."""


class Budget:
    def __init__(self) -> None:
        self.steps, self.max_steps = 0, MAX_STEPS
        self.script_steps = float("inf")  # The step at which the script being followed has had its share.

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.max_steps:
            raise LimitExceeded(f"more than {self.max_steps:,} steps of analysis")
        if self.steps > self.script_steps:
            raise TooIntricate


def deeper(depth: int) -> int:
    if depth >= MAX_DEPTH:
        raise LimitExceeded(f"more than {MAX_DEPTH} nested wrappers, scripts and function calls")
    return depth + 1
