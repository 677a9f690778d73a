"""Tools that administer databases."""

from __future__ import annotations

from cmdguard._core.model import Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    shown,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def shadow_database(invocation: Invocation) -> None:
    """Prisma empties the shadow database, which matters unless it is one that is kept for that."""
    for url in invocation.values("shadow"):
        if not any(
            word in shown(url).lower().rpartition("/")[2] for word in ("shadow", "test", "tmp", "temp")
        ):
            invocation.steps.append(Operation("database.reset", shown(url).rpartition("/")[2]))
