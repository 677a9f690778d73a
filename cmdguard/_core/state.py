"""The folders of cmdguard's state, and how long each keeps a file. A name ends in its format's version."""

from __future__ import annotations

import os
import time

from cmdguard._core import places
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Mapping

_DAY = 86_400


class StateFolder(NamedTuple):
    name: str
    kept_seconds: float = float("inf")  # Since a file was last written.

    def path(self, environ: Mapping[str, str], *names: str) -> str:
        return os.path.join(places.state_dir(environ), self.name, *names)

    def write(self, environ: Mapping[str, str], name: str, data: bytes) -> None:
        """Each new file is the occasion to remove those whose time is over."""
        path = self.path(environ, name)
        is_new = not os.path.exists(path)
        places.write_private(path, data)
        if is_new:
            self.tidy(environ)

    def tidy(self, environ: Mapping[str, str]) -> None:
        places.remove_older(self.path(environ), time.time() - self.kept_seconds)


ALLOWANCES = StateFolder("allowances-v1", 600)  # Longer than one lasts, for the hooks that see it spent.
SESSIONS = StateFolder("sessions-v1", 30 * _DAY)
WORK = StateFolder("work-v1", 30 * _DAY)
SECRET_COPIES = StateFolder("secret-copies-v1", 30 * _DAY)
TERMINALS = StateFolder("terminals-v1", 7 * _DAY)
TRUSTED = StateFolder("trusted-v1")
RESIDENT = StateFolder("resident-v1")  # `client.c` spells it too.
