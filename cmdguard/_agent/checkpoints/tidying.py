"""Holding the store to its size and age, while other hooks go on saving.

A save marks itself in `drafts/` before it touches any content, and sets the time of each content that it
uses. So a content that no manifest names, and that is older than every mark, belongs to nobody.
"""

from __future__ import annotations

import time

from cmdguard._agent.checkpoints.store import CONDEMNED, create, discard, listed
from cmdguard._core import places
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.manifest import Checkpoint
    from cmdguard._agent.checkpoints.store import Store

MAX_CHECKPOINTS = 5_000
MAX_ITEMS = 200_000  # In all manifests together, which a hook must have the time to read.
_ABANDONED_SECONDS = 600  # A draft as old as this was left by a kill.
_SAVES_BETWEEN = 200
_SECONDS_BETWEEN = 6 * 3_600
_BLOCK = 4_096  # The least that a file takes on the disk.


def after_save(store: Store, items: int, max_bytes: int, max_days: int) -> None:
    """Tidying reads every manifest, so it waits until the store may have grown by a tenth of its limit."""
    with open(os.open(store.ledger, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "r+b") as ledger:
        ledger.write(b"%d %d %d\n" % (time.time(), store.added, items))
        ledger.seek(0)
        rows = [row for row in map(bytes.split, ledger) if len(row) == 3 and b"".join(row).isdigit()]
    grown, listed_since = (sum(int(row[column]) for row in rows) for column in (1, 2))
    is_small = grown <= max_bytes // 10 and listed_since <= MAX_ITEMS // 10 and len(rows) <= _SAVES_BETWEEN
    is_recent = bool(rows) and time.time() - int(rows[0][0]) < _SECONDS_BETWEEN
    if not (is_small and is_recent):
        places.write_private(store.ledger, b"%d 0 0\n" % time.time())
        tidy(store, max_bytes - max_bytes // 10, max_days)


def tidy(store: Store, max_bytes: int, max_days: int) -> None:
    quiet = _before_every_save(store)
    checkpoints, damaged = store.checkpoints()
    sizes = {entry.name: max(info.st_size, _BLOCK) for entry, info in _contents(store)}
    needed: set[str] = set()
    room, items, oldest = max_bytes, MAX_ITEMS, time.time() - max_days * 86_400
    for count, checkpoint in enumerate(_by_worth(checkpoints)):
        new = checkpoint.contents - needed
        size = sum(sizes.get(name, 0) for name in new) + _BLOCK + 200 * len(checkpoint.items)
        fits = size <= room and len(checkpoint.items) <= items and count < MAX_CHECKPOINTS
        # The latest stays whatever its size: a stop may just have been lifted for it.
        if (fits and checkpoint.time >= oldest) or not count:
            needed |= new
            room -= size
            items -= len(checkpoint.items)
        else:
            discard(store.path_of(checkpoint))
    for path in damaged:
        discard(path)
    _sweep(store, needed, quiet)


def forget(store: Store, project: str | None) -> int:
    """Remove one project's checkpoints, or all, with the contents that only they need."""
    manifests = store.manifests(project)
    for path in manifests:
        discard(path)
    if os.path.isdir(store.root):
        time.sleep(0.02)  # File times are coarse, and a content saved just now must count as older.
        quiet = _before_every_save(store)
        _sweep(store, {name for each in store.checkpoints()[0] for name in each.contents}, quiet)
    return len(manifests)


def _by_worth(checkpoints: list[Checkpoint]) -> list[Checkpoint]:
    """The latest, then what `undo --session` would take in each project, then the others by time."""
    sessions = {each.project: each.id for each in reversed(checkpoints) if each.kind == "session"}
    return checkpoints[:1] + sorted(checkpoints[1:], key=lambda each: sessions.get(each.project) != each.id)


def _before_every_save(store: Store) -> float:
    """A time, by the clock that stamps files, before which no save now in progress began."""
    store.prepare()
    mark = store.draft_path()
    create(mark).close()
    now = earliest = os.stat(mark).st_mtime
    discard(mark)
    for entry in listed(store.drafts):
        try:
            began = entry.stat().st_mtime
        except FileNotFoundError:
            continue
        if began < now - _ABANDONED_SECONDS:
            discard(entry.path)
        else:
            earliest = min(earliest, began)
    return earliest


def _contents(store: Store) -> list[tuple[os.DirEntry[str], os.stat_result]]:
    found = []
    for entry in listed(store.contents):
        try:
            found.append((entry, entry.stat()))
        except FileNotFoundError:
            pass
    return found


def _sweep(store: Store, needed: set[str], quiet: float) -> None:
    for entry, info in _contents(store):
        path = entry.path.removesuffix(CONDEMNED)
        is_needed = os.path.basename(path) in needed
        try:
            if path == entry.path:
                if is_needed or info.st_mtime >= quiet:
                    continue
                # A save either has touched it by now, which shows below, or finds it gone and writes it anew.
                os.replace(path, path + CONDEMNED)
            if is_needed or os.stat(path + CONDEMNED).st_mtime >= quiet:
                os.replace(path + CONDEMNED, path)
            else:
                os.unlink(path + CONDEMNED)
        except FileNotFoundError:
            pass  # Another hook is tidying too.
