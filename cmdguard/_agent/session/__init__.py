"""An agent's session in one project, and the few marks that each of its events reads.

The modules here tell what its past decides: whose work a file is, and what becomes of a stop.
"""

from __future__ import annotations

import time

from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core import places
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Literal

    from cmdguard._agent.hosts import Event
    from cmdguard._core.model import File

    Mark = Literal["begun", "in-call", "has-news", "reports-ends"]
    from cmdguard._agent.hosts import Answer
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Decision
    from cmdguard._policy import Policy


class Judged(NamedTuple):
    """A call that has its verdict, on its way to an answer."""

    decision: Decision
    policy: Policy
    facts: Facts
    answer: Answer
    notes: dict[str, str]  # For the audit log.

    @property
    def may_run(self) -> bool:
        return self.notes.get("outcome") != "stopped"


# A byte each, so that a call which writes nothing need not open the record, and two hooks need no lock.
_MARKS = ("begun", "in-call", "has-news", "reports-ends")


def project_of(folder: str, environ: Mapping[str, str]) -> str:
    """What checkpoints are filed under: the work tree around the folder, unless that is home's."""
    folder = os.path.realpath(folder.partition("\0")[0])
    top, home = work_tree(folder), places.home(environ)
    is_below_home = top and top.startswith(home + "/")  # Then no link lies on the way to home.
    return top if top and (is_below_home or not is_within(os.path.realpath(home), top)) else folder


class Session:
    """With no id, all uncommitted content counts as the user's work."""

    def __init__(self, event: Event, environ: Mapping[str, str]) -> None:
        self.event, self.environ = event, environ
        self.opened = time.monotonic()
        self.project = project_of(event.project, environ)
        self.key = places.digest(event.session) if event.session else ""
        self.files = places.WORK.path(environ, places.digest(event.session, self.project))
        self.migrations = self.files + ".migrated"
        self._marks: bytes | None = None

    def has(self, mark: Mark) -> bool:
        if self._marks is None:
            try:
                with open(self.files + ".marks", "rb", 0) as file:
                    self._marks = file.read(len(_MARKS))
            except OSError:
                self._marks = b""
        return self._marks[_MARKS.index(mark) :].startswith(b"1")

    def mark(self, mark: Mark, is_set: bool = True) -> None:
        if self.has(mark) == is_set and mark != "in-call":  # Another hook may just have changed that one.
            return
        if not self.has("begun"):
            places.make_private_folder(os.path.dirname(self.files))
        with open(os.open(self.files + ".marks", os.O_RDWR | os.O_CREAT, 0o600), "r+b", 0) as file:
            file.seek(_MARKS.index(mark))
            file.write(b"1" if is_set else b"0")
        self._marks = None

    def is_fleeting(self, effect: File) -> bool:
        """`> /dev/null` and `> /tmp/test.log` are so common that they are told without the policy's sets."""
        place = effect.location
        if effect.op == "move" or place.extent != "entry" or not place.path.startswith(("/dev/", "/tmp/")):
            return False
        real = os.path.realpath(place.path)
        if place.pattern or not real.startswith(("/dev/", "/proc/", "/tmp/", "/private/tmp/")):
            return False
        return not (is_within(real, self.project) or is_within(real, self.environ["HOME"]) or work_tree(real))

    @property
    def started(self) -> float | None:
        """The time of the first event with this id, by the clock that stamps files."""
        try:
            return os.stat(places.SESSIONS.path(self.environ, self.key)).st_mtime if self.key else None
        except OSError:
            return None

    def start(self) -> None:
        if self.started is None:
            places.SESSIONS.write(self.environ, self.key, b"")
        self.mark("begun")
        places.WORK.tidy(self.environ)
