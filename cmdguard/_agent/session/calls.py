"""A session's calls in the record: which one an event is about, and when each has ended."""

from __future__ import annotations

import time

from cmdguard._agent.checkpoints import claims
from cmdguard._agent.checkpoints.versions import Checkpoint
from cmdguard._core import jsonio, places
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.checkpoints.versions import Foresight
    from cmdguard._agent.session import Judged, Session

_TOGETHER_SECONDS = 2  # Calls that begin within this may be running side by side.
_MAX_TOGETHER = 4
_MAX_OVERTAKEN = 50  # So many calls may begin while a long one runs.
_COMMAND_LENGTH = 500


class Calls:
    """Use it while the record is locked."""

    def __init__(self, session: Session, record: Record) -> None:
        self._session, self._event, self._record, self._journal = (
            session,
            session.event,
            record,
            record.journal,
        )
        self.shredded: list[str] = []  # By the calls that have ended.
        action = self._event.action
        texts = (
            (action.command, action.patch, ascii(action.files), self._event.written or "") if action else ()
        )
        self._fingerprint = places.digest(*texts)[:12] if texts else ""

    def open(self) -> list[Checkpoint]:
        """The latest first."""
        return self._journal.checkpoints("is_open = 1 and session = ?", self._session.key)

    def begin(self, call: Judged | None, reach: Foresight) -> Checkpoint:
        """A call that the host reports twice has one checkpoint."""
        event = self._event
        checkpoint = next(filter(self._is_about, self.open()), None) or self._record.mark(
            self.heading("call")._replace(
                command=self._command(call),
                call_id=event.parent_id or event.call_id,
                fingerprint=self._fingerprint,
                stored_reach=jsonio.dumps(reach),
                is_open=1,
            )
        )
        if event.leaves_running or (call and call.decision.leaves_running):
            self._leave_running(checkpoint)
        self._session.mark("in-call")
        return checkpoint

    def heading(self, kind: str) -> Checkpoint:
        return Checkpoint(kind, self._session.key, session_id=self._event.session[:200])

    def reported(self) -> Checkpoint | None:
        """The call whose end this event reports, unless it could write nothing."""
        key, event = self._session.key, self._event
        if event.call_id:
            where = "tick > (select max(tick) from checkpoints) - ? and session = ? and call_id = ?"
            found = self._journal.checkpoints(where, 3 * _MAX_OVERTAKEN, key, event.call_id, most=1)
        else:
            found = [each for each in self.open() if self._fingerprint in ("", each.fingerprint)]
        return found[0] if found else None

    def end(self, call: Checkpoint, deadline: float) -> None:
        claims.claim(self._record, call, deadline, self._event.kind in ("prompt", "session-start"))
        claims.close(self._record, call)
        self.shredded += [
            path for path, op in call.reach.named if op == "shred" and self._has_changed(path, call)
        ]
        if self._event.kind == "after" and self._event.leaves_running:
            self._leave_running(call)

    def end_unreported(self, deadline: float) -> None:
        """Where the host reports no end of a call, its next event stands for it."""
        is_call, reports_ends = self._event.kind in ("tool", "permission"), self._session.has("reports-ends")
        for later, call in reversed(list(enumerate(self.open()))):
            is_recent = later < _MAX_TOGETHER and abs(time.time() - call.time) < _TOGETHER_SECONDS
            if is_call and self._is_about(call):
                continue
            if reports_ends and is_call and is_recent:
                claims.claim(self._record, call, deadline)
            elif reports_ends and call.reach.was_asked:
                claims.close(self._record, call)  # The person has declined it.
            else:
                self.end(call, deadline)

    def end_abandoned(self, deadline: float) -> None:
        """When a session starts, another whose host reports no ends has most likely been closed."""
        for call in reversed(self._journal.checkpoints("is_open = 1 and session != ?", self._session.key)):
            if self._journal.session(call.session).reports_ends:
                claims.claim_meanwhile(self._record, call, deadline)
            else:
                self.end(call, deadline)

    def _is_about(self, call: Checkpoint) -> bool:
        event = self._event
        if call.fingerprint != self._fingerprint:
            return False
        if call.call_id and (event.call_id or event.parent_id):
            return call.call_id in (event.call_id, event.parent_id)
        return event.kind == "permission"

    def _has_changed(self, path: str, call: Checkpoint) -> bool:
        """Or else the person has declined the call."""
        if not os.path.lexists(path):
            return True
        now = self._journal.living.get((path, ""))
        return now.born > call.tick if now else os.lstat(path).st_mtime >= call.time - 1

    def _leave_running(self, call: Checkpoint) -> None:
        if not self._journal.session(self._session.key).running:
            self._journal.note_session(self._session.key, running=call.tick)

    def _command(self, call: Judged | None) -> str:
        action, tool = self._event.action, self._event.foreign
        if not (call and action):
            return tool.name[:_COMMAND_LENGTH] if tool else ""
        if not action.command:
            return ", ".join([self._described(*each) for each in action.files]) or "apply a patch"
        from cmdguard._agent.audit.redaction import Redactor

        redact = Redactor(call.policy.secrets, call.decision.calls, self._session.environ)
        return redact(action.command[: 8 * _COMMAND_LENGTH])[:_COMMAND_LENGTH]

    def _described(self, op: str, path: str) -> str:
        path = os.path.normpath(os.path.join(self._event.cwd, path))
        return f"{'write' if op == 'overwrite' else op} {self._record.labels.shown(path)}"[:_COMMAND_LENGTH]
