"""The calls that changed something or were stopped: the record and the audit log, as one list."""

from __future__ import annotations

import heapq
import os
from collections.abc import Container
from typing import NamedTuple

from cmdguard._agent.audit import reading
from cmdguard._agent.audit.records import LogLine
from cmdguard._agent.checkpoints import history
from cmdguard._agent.checkpoints.history import FileChange
from cmdguard._agent.checkpoints.versions import Checkpoint
from cmdguard._cli.log import is_in, work_trees_of
from cmdguard._cli.outstanding import outstanding
from cmdguard._cli.records import Records


class CallRow(NamedTuple):
    time: float
    session: str
    command: str
    checkpoint: Checkpoint | None = None  # None if it changed nothing.
    changes: tuple[FileChange, ...] = ()
    stop: LogLine | None = None  # What the log says, if a rule objected.
    lost: frozenset[int] = frozenset()  # The numbers of the versions that have not come back.

    @property
    def has_losses(self) -> bool:
        return any(change.is_loss for change in self.changes)

    def is_lost(self, change: FileChange) -> bool:
        return change.version.number in self.lost


def calls_of(records: Records) -> list[CallRow]:
    """The latest first."""
    changing = {call.checkpoint.id: call for call in _changing(records) if call.checkpoint}
    folders, stopped, latest = work_trees_of(records.project), [], 0.0
    for line in reversed(_logged(changing)):
        is_objection = line["verdict"] != "allow" and is_in(line, folders)
        if call := changing.get(name := line.get("checkpoint", "")):
            changing[name], latest = call._replace(stop=line) if is_objection else call, call.time
        elif is_objection and line["outcome"] in reading.STOPPING:
            second = reading.moment(line).timestamp()  # The log has no finer time, but it has the order.
            time = latest if int(latest) == second else second
            stopped.append(CallRow(time, line["session"], reading.subject(line), stop=line))
    # Each list keeps its own order, whatever the clock did.
    return list(heapq.merge(reversed(stopped), changing.values(), key=lambda call: call.time, reverse=True))


def _changing(records: Records) -> list[CallRow]:
    if records.project not in records.projects:
        return []
    with records.opened(records.project) as record:
        entries = list(history.entries(record))
        lost = {
            call.tick: frozenset(each.version.number for each in its) for call, its in outstanding(record)
        }
    return [
        CallRow(at.time, at.session_id, at.command, at, tuple(changes), lost=lost.get(at.tick, frozenset()))
        for at, changes in entries
    ]


def _logged(checkpoints: Container[str]) -> list[LogLine]:
    """The calls that did not simply pass, and those that have one of the checkpoints."""

    def is_wanted(line: bytes) -> bool:
        checkpoint = line.rpartition(b'"checkpoint": "')[2].partition(b'"')[0].decode(errors="replace")
        return checkpoint in checkpoints or b'"outcome": "passed"' not in line

    return list(reading.newest_first(os.environ, is_wanted))


def matches(call: CallRow, words: list[str], project: str) -> bool:
    """Whether each word, in lower case, is in its command, its ids, its rules or the names of its files."""
    names = (change.version.shown(lambda path: path.removeprefix(project)) for change in call.changes)
    ids = [call.session, call.checkpoint.id if call.checkpoint else ""]
    rules = [*call.stop["rules"], call.stop["outcome"], call.stop.get("id", "")] if call.stop else []
    text = "\n".join([call.command, *ids, *rules, *names]).lower()
    return all(word in text for word in words)
