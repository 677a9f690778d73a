"""Holding the store to its age and its size. The last thing to go is the only copy of something lost."""

from __future__ import annotations

import time
from contextlib import closing, suppress
from typing import NamedTuple

from cmdguard._agent.checkpoints import journal, migration
from cmdguard._agent.checkpoints.contents import Contents, listed
from cmdguard._agent.checkpoints.journal import Journal
from cmdguard._agent.checkpoints.stamps import stamp_of
from cmdguard._agent.checkpoints.store import DAY, Store, on_disk, remove_tree
from cmdguard._agent.checkpoints.versions import (
    CHANGES,
    EVICTED,
    LOSSES,
    MEGABYTE,
    SHREDDED,
    Unsaved,
    Version,
)
from cmdguard._core.platform import os
from cmdguard._core.wildcards import is_within
from cmdguard._policy.records import Settings

_KEPT_OF_A_LARGE_FILE = 10  # Of one that changes at every call, such as a development database.
_KEPT_WHEN_FULL = 2
_WAIT_SECONDS = 0.3
_ROW_BYTES = 400
# One record keeps no other from its turn.
_UNUSABLE = (OSError, Unsaved, journal.Error, journal.UnknownFormat)
# What goes first when the store is full.
_ELSEWHERE, _THINNED, _IDLE, _EDITED, _IN_USE, _UNTOLD, _LOST = range(7)


class _Candidate(NamedTuple):
    worth: tuple[int, float, int]
    project: str
    content: str
    size: int


def tidy(store: Store, settings: Settings, current: str, deadline: float) -> None:
    """`current` is the project in use. What is not done by the deadline stays due."""
    days, most = settings.checkpoints_max_days, settings.checkpoints_max_store_mb * MEGABYTE
    oldest = store.now(days) - days * DAY
    migration.migrate(store, days, deadline)
    for project in sorted(store.projects(), key=lambda project: project != current):
        if time.monotonic() > deadline:
            return
        with suppress(*_UNUSABLE):
            _age(store, project, oldest, project == current)
    for entry in listed(store.root):
        if ".damaged-" in entry.name and abs(time.time() - entry.stat().st_mtime) > days * DAY:
            remove_tree(entry.path)
    # A tenth is left for what is added before the next tidying.
    if (excess := store.size() - (most - most // 10)) > 0:
        _evict(store, current, excess)
    store.note_tidying(days)


def shred(store: Store, paths: list[str]) -> None:
    """What a person agreed to shred is not kept, in any version or project."""
    for project in store.projects():
        with (
            suppress(*_UNUSABLE),
            _opened(store, project) as entries,
        ):
            copies = entries.versions("content != '' and kind in ('file', 'staged')")
            named = [each for each in copies if any(is_within(each.path, path) for path in paths)]
            doomed = {each.content for each in named if each.died and not _is_on_disk(each)}
            for each in copies:
                if each.content in doomed and each.died:
                    entries.change(each, content="", unsaved=SHREDDED, notice="")
            _sweep(store, project, entries)


def _opened(store: Store, project: str) -> closing[Journal]:
    entries = Journal(os.path.join(store.folder_of(project), "journal"))
    try:
        entries.lock(time.monotonic() + _WAIT_SECONDS)
    except BaseException:
        entries.close()
        raise
    return closing(entries)


def _age(store: Store, project: str, oldest: float, is_current: bool) -> None:
    with _opened(store, project) as entries:
        latest = entries.value("select max(steady) from checkpoints")
        is_abandoned = latest is not None and latest < oldest and not is_current
        if (cut := entries.value("select max(tick) from checkpoints where steady < ?", oldest)) is not None:
            entries.remove("(died != 0 and died <= ?1) or (scope = '' and born <= ?1)", cut)
            entries.run("delete from checkpoints where tick <= ?", cut)
        # A project or a work tree that nobody has used for so long loses its living copies too.
        scopes = entries.note("scopes", {})
        for scope in [scope for scope, seen in scopes.items() if seen + 3_600 < oldest or is_abandoned]:
            entries.remove("scope = ? and died = 0", scope)
            entries.set_note(f"refs {scope}", None)
            entries.set_note("scopes", scopes := {s: seen for s, seen in scopes.items() if s != scope})
        sessions = "select 'session ' || session from checkpoints"
        entries.run(f"delete from notes where name like 'session %' and name not in ({sessions})")
        large = entries.versions("died != 0 and size >= ? and kind = 'file' order by died desc", MEGABYTE)
        _drop(
            entries,
            [v for v, depth in _with_depths(large) if depth >= _KEPT_OF_A_LARGE_FILE and not v.notice],
        )
        _sweep(store, project, entries)
    if is_abandoned:
        store.remove(project)


def _with_depths(versions: list[Version]) -> list[tuple[Version, int]]:
    """Each with the number of later versions of its file, given the latest first."""
    counts: dict[str, int] = {}
    found = []
    for each in versions:
        found.append((each, counts.get(each.path, 0)))
        counts[each.path] = found[-1][1] + (each.kind == "file" and each.died != 0)
    return found


def _sweep(store: Store, project: str, entries: Journal) -> None:
    """Commit, and remove the copies that nothing names: those of a killed save too."""
    entries.commit()
    entries.lock(time.monotonic() + _WAIT_SECONDS)
    needed = {content for (content,) in entries.run("select distinct content from versions")}
    contents = Contents(os.path.join(store.folder_of(project), "contents"))
    contents.remove([entry.name for entry in listed(contents.folder) if entry.name not in needed])
    entries.commit()
    entries.shrink()


def _drop(entries: Journal, versions: list[Version]) -> None:
    """A gap takes their place, so that no checkpoint passes for whole."""
    spans: dict[str, Version] = {}
    for each in versions:
        if not each.died or each.notice or each.kind == "pack":
            entries.change(each, content="", unsaved=EVICTED)
            continue
        entries.remove("number = ?", each.number)
        place = each.path if len(spans) < 20 or each.path in spans else each.scope or each.path
        span = spans.get(place, each)
        spans[place] = each._replace(born=min(span.born, each.born), died=max(span.died, each.died))
    for place, span in spans.items():
        gap = Version(place, "evicted", "gap", span.scope, unsaved=EVICTED, born=span.born, died=span.died)
        entries.add(gap._replace(maker=span.born, taker=span.died, fate="kept"))


def _evict(store: Store, current: str, excess: int) -> None:
    candidates = []
    for project in store.projects():
        with (
            suppress(*_UNUSABLE),
            _opened(store, project) as entries,
        ):
            candidates += _candidates(entries, project, project == current)
    chosen: dict[str, set[str]] = {}
    for each in sorted(candidates):
        if excess > 0:
            chosen.setdefault(each.project, set()).add(each.content)
            excess -= on_disk(each.size) + _ROW_BYTES
    for project, contents in chosen.items():
        with (
            suppress(*_UNUSABLE),
            _opened(store, project) as entries,
        ):
            _drop(entries, [each for each in entries.versions("content != ''") if each.content in contents])
            _sweep(store, project, entries)


def _candidates(entries: Journal, project: str, is_current: bool) -> list[_Candidate]:
    """A content is worth as much as the best version that has it."""
    times = dict(entries.run("select tick, steady from checkpoints"))
    latest = max(times.values(), default=0)
    best: dict[str, _Candidate] = {}
    for each, depth in _with_depths(entries.versions("content != '' order by died desc")):
        worth = _rank(each, depth, is_current), times.get(each.died, latest), each.died or -each.size
        candidate = _Candidate(worth, project, each.content, each.size)
        best[each.content] = max(candidate, best.get(each.content, candidate))
    return list(best.values())


def _rank(version: Version, depth: int, is_current: bool) -> int:
    if not version.died:
        if version.kind == "file" and not _is_on_disk(version):
            return _LOST  # Its project has not been looked at since.
        return _IN_USE if is_current else _IDLE
    if version.notice in ("due", "told"):
        return _LOST if depth < _KEPT_WHEN_FULL or version.origin != "remade" else _THINNED
    if version.kind == "pack":
        return _LOST  # A lost branch may build on it.
    if version.fate not in (*LOSSES, *CHANGES):
        return _ELSEWHERE
    if depth >= _KEPT_WHEN_FULL:
        return _THINNED
    if version.fate == "gone" and not version.taker:
        return _LOST
    return _UNTOLD if version.fate in LOSSES or not version.taker else _EDITED


def _is_on_disk(version: Version) -> bool:
    try:
        return version.stamp.startswith(stamp_of(os.lstat(version.path)))
    except OSError:
        return False
