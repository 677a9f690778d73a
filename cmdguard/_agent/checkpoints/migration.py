"""Taking the checkpoints of format 1 into the records.

There, each checkpoint was a JSON manifest in `checkpoints-v1/projects/`, which named copies in `contents/`.
Each becomes a checkpoint with the same id, at a tick below zero, whose versions live for that tick alone.
"""

from __future__ import annotations

import json
import math
import shutil
import time
from contextlib import closing, suppress
from typing import Any

from cmdguard._agent.checkpoints.contents import discard, listed
from cmdguard._agent.checkpoints.journal import Journal
from cmdguard._agent.checkpoints.store import DAY, Store, remove_tree
from cmdguard._agent.checkpoints.versions import REFS, STASH, Checkpoint, Version
from cmdguard._core import places
from cmdguard._core.platform import native, os

_TICKS_A_SECOND = 100_000
_FIRST_TICK = -(10**16)
_ITEM, _REF, _GAP = (str, str, int, int, str), (str, str, str, str, str, int), (str, str)


def migrate(store: Store, max_days: int, deadline: float) -> list[str]:
    """Returns the manifests that are damaged. Those stay until they expire."""
    root = os.path.join(store.state, "checkpoints-v1")
    manifests = [entry for folder in listed(f"{root}/projects") for entry in listed(folder.path)]
    damaged: list[str] = []
    for entry in manifests:
        if time.monotonic() > deadline:
            return damaged
        try:
            with open(native(entry.path), "rb") as file:
                _take(store, root, json.load(file), max_days)
            discard(entry.path)
        except FileNotFoundError:
            pass  # Another process has taken it.
        except (ValueError, LookupError, TypeError, RecursionError):
            if abs(time.time() - entry.stat().st_mtime) < max_days * DAY:
                damaged.append(entry.path)
    if not damaged and os.path.isdir(root):
        remove_tree(root)
    return damaged


def _rows(rows: Any, types: tuple[type, ...]) -> list[Any]:
    if not isinstance(rows, list) or any(tuple(map(type, row)) != types for row in rows):
        raise TypeError
    return rows


def _take(store: Store, root: str, manifest: Any, max_days: int) -> None:
    texts = [manifest[key] for key in ("kind", "project", "session", "command", "id")]
    kind, project, session, command, name = _rows([texts], (str,) * 5)[0]
    moment = float(manifest["time"])
    if manifest["version"] != 1 or not name.isalnum() or not (math.isfinite(moment) and 0 < moment < 1e10):
        raise ValueError
    versions = _versions(manifest, project)
    paths = [project, *(each.path for each in versions if each.kind != "gap")]
    if not all(os.path.isabs(path) and os.path.normpath(path) == path and "\0" not in path for path in paths):
        raise ValueError
    if not all(each.content.isalnum() for each in versions if each.content):
        raise ValueError
    store.name(project)
    folder = store.folder_of(project)
    with closing(Journal(f"{folder}/journal")) as entries:
        entries.lock(time.monotonic() + 1)
        if entries.checkpoints("id = ?", name):
            return
        tick = _FIRST_TICK + int(moment * _TICKS_A_SECOND) * 2
        while entries.checkpoints("tick = ?", tick):
            tick += 2
        age = min(max(time.time() - moment, 0), max_days * DAY / 2)
        checkpoint = Checkpoint(kind, session and places.digest(session), command, session_id=session)
        entries.adopt(checkpoint._replace(id=name, time=moment, steady=store.now(max_days) - age, tick=tick))
        for each in versions:
            fate = "gone" if each.kind in REFS else "changed"
            entries.add(each._replace(born=tick, died=tick + 1, maker=tick, taker=tick, fate=fate))
            if each.content:
                _bring(f"{root}/contents/{each.content}", f"{folder}/contents/{each.content}")
        entries.commit()
        entries.sync()


def _versions(manifest: Any, project: str) -> list[Version]:
    found = []
    for path, kind, mode, size, content in _rows(manifest["items"], _ITEM):
        if kind not in ("file", "link", "folder", "staged"):
            raise ValueError
        version = Version(path, "index" if kind == "staged" else "", kind, project, mode=mode, size=size)
        found.append(
            version._replace(detail=content) if kind == "link" else version._replace(content=content)
        )
    for top, name, commit, subject, pack, size in reversed(_rows(manifest["refs"], _REF)):
        kind, name = ("stash", f"{STASH} {commit}") if name == STASH else ("ref", name)
        found.append(Version(top, name, kind, f"{top}/.git", stamp=commit, detail=subject))
        found.append(Version(top, f"pack {pack}", "pack", f"{top}/.git", size=size, content=pack))
    gaps = _rows(manifest["gaps"], _GAP)
    return found + [Version(what, "gap", "gap", project, unsaved=why) for what, why in gaps]


def _bring(source: str, copy: str) -> None:
    """Several projects may share it. One that a tidying was about to remove has an ending."""
    for path in (source, source + ".condemned"):
        if not os.path.exists(copy):
            with suppress(FileNotFoundError):
                shutil.copy(native(path), native(copy + ".part"))
                os.replace(copy + ".part", copy)
