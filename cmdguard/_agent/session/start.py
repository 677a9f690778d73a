"""When an agent's session began, which is what tells the user's work from the agent's own scratch."""

from __future__ import annotations

import os
import time

from cmdguard._core import places
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

_KEPT_SECONDS = 30 * 86_400


def start_of(session: str, environ: Mapping[str, str]) -> float | None:
    """The time of the first event with this id, by the clock that stamps files; None if unknown."""
    if not session:
        return None
    folder = os.path.join(places.state_dir(environ), "sessions-v1")
    marker = os.path.join(folder, places.digest(session))
    try:
        if not os.path.exists(marker):
            places.make_private_folder(folder)
            os.close(os.open(marker, os.O_WRONLY | os.O_CREAT, 0o600))
            places.remove_older(folder, time.time() - _KEPT_SECONDS)
        return os.stat(marker).st_mtime
    except OSError:
        return None
