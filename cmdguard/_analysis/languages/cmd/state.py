"""What cmd knows on one path through a script. Values are text, with placeholders for what is unknown."""

from __future__ import annotations

from cmdguard._analysis.engine.context import NOTHING_FOUND, Found
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cmdguard._core.values import Value


class State(NamedTuple):
    cwd: Value
    variables: dict[str, str]  # By their names in upper case. It is replaced, never changed.
    seen: dict[str, str]  # The same as the line began: `%X%` is expanded then, and `!X!` as it runs.
    arguments: tuple[str, ...]  # From `%0` on.
    doubt: str = ""  # Only if this `cd` failed.
    stack: tuple[Value, ...] = ()
    loops: tuple[tuple[str, str], ...] = ()  # The variable of each `for` around, with its item.
    behind_status: tuple[str, ...] = ()  # The calls that have succeeded if the errorlevel is 0.
    found: Found = NOTHING_FOUND  # It stays last, since paths are compared without it.


class Outcome(NamedTuple):
    """The states after success and after failure."""

    ok: list[State]
    failed: list[State]
