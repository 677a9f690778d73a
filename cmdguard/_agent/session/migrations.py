"""When a session last ran a migration command. What it generated before then is no longer a draft.

The time is that of a file. While the call that migrates may still be running, and may generate more, the file
is not empty, and nothing is a draft. The session's next call empties it.
"""

from __future__ import annotations

from cmdguard._core import places
from cmdguard._core.platform import os


def note_call(record: str, migrates: bool) -> None:
    try:
        if migrates:
            places.write_private(record, b"running")
        elif _is_running(record):
            os.truncate(record, 0)
    except OSError:
        pass  # Without a state folder there is no record of the session either, and so no draft.


def came_later(record: str, path: str) -> bool:
    """Whether the file was written after the last migration command, if there was one."""
    if not os.path.exists(record):
        return True
    return not _is_running(record) and os.stat(path).st_mtime_ns >= os.stat(record).st_mtime_ns


def _is_running(record: str) -> bool:
    try:
        return os.stat(record).st_size > 0
    except OSError:
        return False
