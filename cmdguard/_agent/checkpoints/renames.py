"""A project keeps its record when its folder is renamed or moved."""

from __future__ import annotations

import time

from cmdguard._agent.checkpoints import journal
from cmdguard._agent.checkpoints.contents import listed
from cmdguard._agent.checkpoints.versions import Unsaved
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.store import Store

_WITNESSES = 20


def follow_rename(store: Store, project: str) -> bool:
    """Give a project that has no record the one that it had under another name."""
    for former in store.projects():
        if not os.path.lexists(former) and _is_moved(store, former, project):
            os.rename(store.folder_of(former), store.folder_of(project))
            store.name(project)
            return True
    return False


def _is_moved(store: Store, former: str, project: str) -> bool:
    def moved(path: str) -> str:
        return project + path[len(former) :] if is_within(path, former) else path

    try:
        entries = journal.Journal(os.path.join(store.folder_of(former), "journal"))
    except (OSError, journal.Error):
        return False
    try:
        entries.lock(time.monotonic())
        marks = entries.note("witnesses", {})
        if not any([mark and mark == _mark_of(f"{project}/{name}") for name, mark in marks.items()]):
            return False
        for each in entries.versions():
            entries.change(each, path=moved(each.path), scope=moved(each.scope))
        scopes = {moved(scope): seen for scope, seen in entries.note("scopes", {}).items()}
        entries.set_note("scopes", scopes)
        entries.commit()
    except (Unsaved, journal.Error, journal.UnknownFormat):
        return False
    finally:
        entries.close()
    return True


def witnesses(project: str) -> dict[str, str]:
    """A few files by which to know it elsewhere. A folder's number would not do: it is soon reused."""
    names = sorted(entry.name for entry in listed(project) if entry.is_file(follow_symlinks=False))
    return {name: _mark_of(f"{project}/{name}") for name in (".git/description", *names[:_WITNESSES])}


def _mark_of(path: str) -> str:
    """A move keeps a file's time to the nanosecond, even to another disk; an archive only the second."""
    try:
        info = os.lstat(path)
    except OSError:
        return ""
    return f"{info.st_mtime_ns} {info.st_size} {0 if info.st_mtime_ns % 1_000_000_000 else info.st_ino}"
