"""A person's leave for one exact call, in one folder, to pass once."""

from __future__ import annotations

import time

from cmdguard._core import places
from cmdguard._core.places import ALLOWANCES
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._agent.hosts import Event
    from cmdguard._core.model import Action

LIFETIME_SECONDS = 300
_SAME_CALL_SECONDS = 30
ID_LENGTH = 8


def key_of(action: Action) -> str:
    """The stop's id is the start of this. It depends on the call alone, so equal calls get equal answers."""
    given = ascii((action.files, action.env))
    return places.digest(
        action.command, action.cwd, action.patch, given, *action.tool.split(), *map(ascii, action.also)
    )


def grant(key: str, environ: Mapping[str, str]) -> None:
    ALLOWANCES.write(environ, key, b"")


def spend(key: str, event: Event, environ: Mapping[str, str]) -> bool:
    """Renaming is atomic, so of many hooks one wins. A hook that is told of the same call passes with it."""
    folder = ALLOWANCES.path(environ)
    spent = f"{key}.{places.digest(event.session, event.report_id or os.urandom(8).hex())}"
    try:
        if 0 <= time.time() - os.stat(f"{folder}/{key}").st_mtime + 1 < LIFETIME_SECONDS:
            os.rename(f"{folder}/{key}", f"{folder}/{spent}")
    except OSError:
        pass
    parent = f".{places.digest(event.session, event.parent_id)}"
    try:
        # The host's own request for permission follows the call, without the call's id.
        return any(
            time.time() - entry.stat().st_ctime < _SAME_CALL_SECONDS
            for entry in os.scandir(folder)
            if entry.name == spent
            or (event.kind == "permission" and entry.name.startswith(key + "."))
            or (event.parent_id and entry.name.endswith(parent))
        )
    except OSError:
        return False
