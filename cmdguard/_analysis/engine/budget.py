"""The limits of one analysis."""

from __future__ import annotations

from cmdguard._analysis.steps import StepCounter
from cmdguard._core.limits import (
    EXACT_STEPS_A_SCRIPT,
    MAX_DEPTH,
    MAX_STEPS,
    MAX_STEPS_WITH_FILES,
    STEPS_A_SCRIPT,
    STEPS_FOR_REPEATS,
    STEPS_OF_A_COSTLY_FILE,
)
from cmdguard._core.model import LimitExceeded

_LINT_STEPS_A_CHARACTER = 4
_EXACT_LINT_STEPS, _CHARACTERS_AN_EXACT_LINT_STEP = 200, 20
_LIBRARY_SHARES = 50, 200
_CHARACTERS_A_STEP, _SCANNED_CHARACTERS_A_STEP = 3, 8


class TooIntricate(Exception):
    """A followed script has used its share of the steps."""


class Budget(StepCounter):
    def __init__(self) -> None:
        super().__init__(MAX_STEPS, "of analysis")
        # The steps at which the script being followed is no longer followed exactly, and has had its share.
        self.exact_steps = self.script_steps = float("inf")
        self.exact_share, self.share = EXACT_STEPS_A_SCRIPT, STEPS_A_SCRIPT  # What each such script gets.
        self.changes = 0
        self._by_file: dict[str, int] = {}
        self._scanning_steps = 0

    @property
    def is_coarse(self) -> bool:
        return self.steps > self.exact_steps

    @property
    def work(self) -> int:
        return self.steps + self._scanning_steps

    def charge(self, file: str, steps: int) -> None:
        self._by_file[file] = self._by_file.get(file, 0) + steps

    def charge_scan(self, file: str, length: int) -> None:
        """A scan of another language has a limit of its own, but is no cheaper to repeat."""
        self._scanning_steps += length // _SCANNED_CHARACTERS_A_STEP
        self.charge(file, length // _SCANNED_CHARACTERS_A_STEP)

    def is_tired_of(self, file: str) -> bool:
        """A suite of tests starts the same scripts again and again, and would use up any budget."""
        is_costly = bool(file) and self._by_file.get(file, 0) > STEPS_OF_A_COSTLY_FILE
        return is_costly and self.work > STEPS_FOR_REPEATS

    def earn(self, file_length: int) -> None:
        """A long file is not refused for its length alone."""
        earned = min(self.max_steps + file_length // _CHARACTERS_A_STEP, MAX_STEPS_WITH_FILES)
        self.max_steps = max(self.max_steps, earned)

    def fit_to_linted(self, length: int) -> None:
        """A linted file's time goes by its own length, whatever it sources and however it branches."""
        self.max_steps += _LINT_STEPS_A_CHARACTER * length
        self.exact_steps = _EXACT_LINT_STEPS + length // _CHARACTERS_AN_EXACT_LINT_STEP
        self.exact_share, self.share = _LIBRARY_SHARES

    def spend_apart(self, steps: int) -> None:
        """For work that is no part of the share of the script being followed."""
        self.exact_steps += steps
        self.script_steps += steps
        self.spend(steps)

    def spend_on_change(self) -> None:
        """For a changed path, which must be matched against the rules."""
        self.changes += 1
        self.spend(3)

    def spend(self, steps: int) -> None:
        super().spend(steps)
        if self.steps > self.script_steps:
            raise TooIntricate


def deeper(depth: int) -> int:
    if depth >= MAX_DEPTH:
        raise LimitExceeded(f"more than {MAX_DEPTH} nested wrappers, scripts and function calls")
    return depth + 1
