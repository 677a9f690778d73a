"""Reading the records for a person: which calls changed what."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import NamedTuple

from cmdguard._agent.checkpoints import claims
from cmdguard._agent.checkpoints.looking import Look
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.versions import FILES, LOSSES, WORK, Checkpoint, Version

PATIENCE_SECONDS = 60


class FileChange(NamedTuple):
    what: str  # "added", "modified", "deleted", or the fate of the version that was ended.
    before: Version | None  # None if git has what was there, or nothing was.
    after: Version | None

    @property
    def version(self) -> Version:
        found = self.before or self.after
        assert found is not None
        return found

    @property
    def is_loss(self) -> bool:
        """Of a kind that is told."""
        return self.before is not None and self.before.notice != ""


class Episode(NamedTuple):
    checkpoint: Checkpoint  # A call, an undo, or the look before changes that no call made.
    changes: list[FileChange]


def patience() -> float:
    return time.monotonic() + PATIENCE_SECONDS


def trees_in_use(record: Record) -> list[str]:
    """The project, and the other work trees of its latest session and of those that are in a call."""
    journal = record.journal
    calls = [*journal.checkpoints("is_open = 1"), *journal.checkpoints("kind = 'call'", most=1)]
    others = [top for call in calls for top in journal.session(call.session).trees]
    return list(dict.fromkeys([*record.own_tree, *others]))


def settle(record: Record) -> None:
    """Look, and give each call whose end was never reported what has changed since it began."""
    calls = record.journal.checkpoints("is_open = 1")
    places = [path for call in calls for path in call.reach.places]
    Look(record, patience(), False).run(trees_in_use(record), places)
    for call in calls:
        claims.claim_meanwhile(record, call, patience())


def entries(record: Record) -> Iterator[Episode]:
    """The latest first. What changed between two calls is given with the checkpoint before it."""
    journal = record.journal
    checkpoints = journal.checkpoints()
    for later, checkpoint in zip([None, *checkpoints], checkpoints, strict=False):
        if later and later.kind == "look":
            ended = journal.versions("died = ? and +taker = 0", later.tick)
            replaced = {each.key for each in ended}
            born = [each for each in journal.versions("born = ?", later.tick) if each.key in replaced]
            if changes := _changes(ended, born):
                yield Episode(
                    checkpoint._replace(kind="look", command="", session_id="", time=later.time), changes
                )
        if checkpoint.kind in ("call", "undo") and (changes := changes_of(record, checkpoint)):
            yield Episode(checkpoint, changes)


def changes_of(record: Record, call: Checkpoint) -> list[FileChange]:
    ended = record.journal.versions("taker = ?1 and (maker != ?1 or born <= ?1)", call.tick)
    ended = [v._replace(notice="undone") if v.notice and record.journal.has_returned(v) else v for v in ended]
    return _changes(ended, record.journal.versions("maker = ?1 and taker != ?1", call.tick))


def _changes(ended: list[Version], born: list[Version]) -> list[FileChange]:
    new = {each.key: each for each in born if each.kind in (*FILES, "missing", "stash", "ref")}
    changes = []
    for each in [each for each in ended if each.kind in WORK and not (each.kind == "head" and each.state)]:
        after = new.pop(each.key, None)
        if each.fate != "kept" and (each.kind in FILES or each.fate in (*LOSSES, "rewritten")):
            changes.append(FileChange("deleted" if each.fate == "gone" else each.fate, each, after))
        elif each.kind == "ref" and after:
            changes.append(FileChange("advanced", None, after))
    for each in new.values():
        what = "deleted" if each.kind == "missing" else "modified" if each.state == "modified" else "added"
        changes.append(FileChange(what, None, each))
    return sorted(changes, key=lambda change: (not change.is_loss, change.version.key))


def held_by(record: Record, checkpoint: Checkpoint, since: int) -> list[Version]:
    """A session's first has all that lives; any other, what is new `since` and what its call ended."""
    tick = checkpoint.tick
    if checkpoint.kind == "session":
        return record.journal.at(tick)
    new = "born > ?2 and born <= ?1 and (died = 0 or died > ?1)"
    return record.journal.versions(f"({new}) or (taker = ?1 and born <= ?1 and fate != 'kept')", tick, since)


def outstanding_losses(record: Record) -> list[Version]:
    """Those of a kind that is told which no undo has taken back, the latest first."""
    return record.journal.versions("notice in ('due', 'told') order by taker desc, number")
