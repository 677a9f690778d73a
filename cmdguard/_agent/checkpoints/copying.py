"""Giving new versions their copies, within the policy's limits. One that gets none says why."""

from __future__ import annotations

import time

from cmdguard._agent.checkpoints.contents import CHUNK_BYTES, digest_at
from cmdguard._agent.checkpoints.repositories import blobs
from cmdguard._agent.checkpoints.stamps import UNSURE, file_stamp, has_same_content, is_alike
from cmdguard._agent.checkpoints.versions import (
    EXCLUDED,
    MEGABYTE,
    OUT_OF_TIME,
    SWITCHED_OFF,
    Unsaved,
    reason_of,
)
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.git import Git
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.contents import Stored
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.checkpoints.versions import Key, Version


_TRIES = 3


class Copier:
    def __init__(self, record: Record, deadline: float) -> None:
        self._record, self._deadline = record, deadline
        self._room = record.settings.checkpoints_max_save_mb * MEGABYTE  # The next look goes on from there.
        self._free: int | None = None

    def copied(self, versions: list[Version], unlimited: frozenset[str]) -> dict[Key, Version]:
        """If not all fits, small files that git does not ignore are the likeliest to be someone's work."""
        excluded = set(self._record.labels.having("never-saved", [each.path for each in versions]))
        done, staged = {}, dict[str, list["Version"]]()
        for each in sorted(versions, key=lambda each: (each.state == "ignored", each.size)):
            has_limits = each.path not in unlimited
            if has_limits and not self._record.settings.checkpoints_enabled:
                done[each.key] = each._replace(unsaved=SWITCHED_OFF)
            elif each.path in excluded:
                done[each.key] = each._replace(unsaved=EXCLUDED)
            elif each.kind == "staged":
                staged.setdefault(each.scope, []).append(each)
            elif copied := self._file(each, has_limits):
                done[each.key] = copied
        for top, entries in staged.items():
            done |= {each.key: each for each in self._from_index(top, entries)}
        return done

    def kept(self, data: bytes) -> Stored:
        self._make_room(len(data))
        return self._record.contents.add_bytes(data)

    def _file(self, version: Version, has_limits: bool) -> Version | None:
        """None if it has gone since it was listed."""
        path, old = version.path, self._record.journal.living.get(version.key)
        try:
            if time.monotonic() > self._deadline:
                raise Unsaved(OUT_OF_TIME)
            if old and _is_as_it_was(old, version):
                return version._replace(content=old.content, detail=old.detail, unsaved="")
            if has_limits:
                self._make_room(version.size, old.size if old and old.content else 0)
            for _ in range(_TRIES):  # A database that is written meanwhile may be torn.
                as_database = file_stamp(path, os.lstat(path), "database")
                copy = self._record.contents.add_file(path, version.size, self._deadline)
                if not copy.is_database or is_alike(
                    as_database, file_stamp(path, os.lstat(path), "database")
                ):
                    break
        except (OSError, Unsaved) as problem:
            is_shut = isinstance(problem, PermissionError)
            if is_shut and old and old.content and has_same_content(old.stamp, version.stamp):
                return version._replace(content=old.content, detail=old.detail, unsaved="")
            return version._replace(unsaved=reason_of(problem)) if os.path.lexists(path) else None
        if copy.is_database:
            version = version._replace(detail="database", stamp=as_database)
        return version._replace(content=copy.content, size=copy.size, unsaved="")

    def _from_index(self, top: str, entries: list[Version]) -> list[Version]:
        by_blob: dict[str, list[Version]] = {}
        for each in entries:
            by_blob.setdefault(each.stamp.split()[1], []).append(each)
        record, done, why = self._record, [], "git has not got it"
        git, most = (
            Git(top, record.environ, self._deadline),
            record.settings.checkpoints_max_file_mb * MEGABYTE,
        )
        try:
            for blob, size, data in blobs(git, list(by_blob), most):
                try:
                    self._make_room(size)
                    content, unsaved = record.contents.add_bytes(data or b"").content, ""
                except (OSError, Unsaved) as problem:
                    content, unsaved = "", reason_of(problem)
                done += [v._replace(size=size, content=content, unsaved=unsaved) for v in by_blob.pop(blob)]
        except (OSError, Unavailable) as problem:
            why = OUT_OF_TIME if time.monotonic() >= self._deadline else reason_of(problem)
        return done + [each._replace(unsaved=why) for left in by_blob.values() for each in left]

    def _make_room(self, size: int, replaced: int = 0) -> None:
        """Raises Unsaved for a content that would pass a limit."""
        record, settings = self._record, self._record.settings
        for unit, limit in (
            ("file", settings.checkpoints_max_file_mb),
            ("save", settings.checkpoints_max_save_mb),
        ):
            if size > limit * MEGABYTE:
                raise Unsaved(f"it is larger than the limit of {limit:,} MB a {unit} (`max_{unit}_mb`)")
        if size > self._room:
            raise Unsaved(OUT_OF_TIME)
        if self._free is None:
            self._free = record.store.free_bytes()
            self._share = settings.checkpoints_max_store_mb * MEGABYTE // 2 - record.journal.living_bytes
        if size - replaced > self._share:
            raise Unsaved("one project's files may take only half of the store (`max_store_mb`)")
        if size > self._free:
            raise Unsaved("the disk is nearly full")
        record.store.note_growth(size)
        self._room -= size
        self._free -= size
        self._share -= size - replaced


def _is_as_it_was(old: Version, new: Version) -> bool:
    """A large file that was saved just after its last change is only read again."""
    if not old.content or old.size < CHUNK_BYTES or old.stamp != new.stamp.removesuffix(UNSURE) + UNSURE:
        return False
    return digest_at(new.path) == old.content
