"""What one event does to the record.

before a call:  end the session's last call, if its host did not ─► judge ─► look ─► lift ─► checkpoint
after a call:   look ─► give the call its changes ─► tell of what was lost
"""

from __future__ import annotations

import time

from cmdguard._agent import hosts
from cmdguard._agent.checkpoints import claims
from cmdguard._agent.checkpoints.looking import Look
from cmdguard._agent.checkpoints.versions import MEGABYTE, Checkpoint
from cmdguard._agent.session import notices
from cmdguard._agent.session.footprint import Footprint
from cmdguard._core import jsonio, places
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cmdguard._agent.checkpoints.journal import Journal
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.session.judged import Judged
    from cmdguard._agent.session.lifting import Stake
    from cmdguard._agent.session.ownership import Ownership
    from cmdguard._agent.session.start import Session

SAVE_SECONDS = 2
_LATEST_SECONDS = 4  # After the event came, which leaves time for the rest of the hook's work.
_LEAST_SECONDS = 0.3
_TOGETHER_SECONDS = 2  # Calls that begin within this may be running side by side.
_PAUSE_SECONDS = 10  # Some hosts report a prompt after each call.
_MAX_TREES = 8
_COMMAND_LENGTH = 500


class Recording:
    def __init__(self, session: Session, record: Record, ownership: Ownership) -> None:
        self._session, self._event, self._record, self._ownership = session, session.event, record, ownership
        self._journal = record.journal
        self._end = min(time.monotonic() + SAVE_SECONDS, session.opened + _LATEST_SECONDS)
        self._looked: set[str] = set()
        self._has_looked = False
        self._name = f"session {session.key}"
        self._places: tuple[str, ...] = ()
        self._is_at_risk = False

    @property
    def _deadline(self) -> float:
        return max(self._end, time.monotonic() + _LEAST_SECONDS)

    def _locked(self) -> Record:
        return self._record.locked(self._deadline)

    def _note(self, **fields: object) -> None:
        self._journal.set_note(self._name, self._journal.note(self._name, {}) | fields)

    def _trees(self) -> list[str]:
        return [*self._record.own_tree, *self._journal.note(self._name, {}).get("trees", ())]

    def _look(self, more: Iterable[str] = (), is_thorough: bool = False) -> None:
        """Each tree is looked at once in an event."""
        calls = self._journal.checkpoints("is_open = 1 and session = ?", self._session.key)
        paths = [*more, *(path for call in calls for path in call.reach.places)]
        trees = self._trees()
        roots = [each for each in trees if each not in self._looked]
        if roots or paths or not self._has_looked:
            Look(self._record, self._deadline, is_thorough).run(roots, paths)
            self._looked.update(roots)
            self._has_looked = True

    def up_to_date(self) -> Journal:
        """For a verdict that hangs on whose work something is."""
        if not self._has_looked:
            with self._locked():
                self._look()
                if (
                    not self._record.settings.checkpoints_enabled
                ):  # No call is followed, so all of them are one.
                    for first in self._journal.checkpoints(
                        "tick = ?", self._journal.note(self._name, {}).get("tick")
                    ):
                        claims.claim(self._record, first, self._deadline)
        return self._journal

    def begin(self) -> None:
        """At a session's start, a prompt, the end of a turn, or the next call: no earlier call still runs."""
        session, kind = self._session, self._event.kind
        is_first = bool(session.key) and not session.has("begun")
        is_late = is_first and session.started is not None and not os.path.exists(session.files)
        with self._locked():
            latest = self._journal.value("select time from checkpoints order by tick desc limit 1") or 0
            has_paused = kind in ("prompt", "session-start") and abs(time.time() - latest) > _PAUSE_SECONDS
            self._look(is_thorough=is_first or has_paused)
            for call in reversed(self._journal.checkpoints("is_open = 1")):
                if call.session == session.key:
                    self._end_unreported(call)
                elif is_first and not self._journal.note(f"session {call.session}", {}).get("reports_ends"):
                    self._finish(call)  # Its agent has most likely been closed.
            if is_first and "tick" not in self._journal.note(self._name, {}):
                tick = self._record.mark(self._heading("session")).tick
                self._note(tick=tick, late=tick if is_late else 0)
                self._ownership.take_over_list(self._journal)
            elif kind == "prompt":
                self._record.mark(self._heading("prompt"))
            self._mark_open_calls()
        if is_first:
            session.start()

    def _end_unreported(self, call: Checkpoint) -> None:
        """Where the host reports no end of a call, its next event stands for it."""
        is_call = self._event.kind in ("tool", "permission")
        if is_call and self._is_about(call):
            return  # The host reports this call twice.
        if not self._session.has("reports-ends"):
            self._finish(call)
        elif is_call and abs(time.time() - call.time) < _TOGETHER_SECONDS:
            claims.claim(self._record, call, self._deadline)
        elif call.reach.was_asked:
            claims.close(self._record, call)  # The person has declined it.
        else:
            self._finish(call)

    def _is_about(self, call: Checkpoint) -> bool:
        event = self._event
        if call.call_id and (event.call_id or event.parent_id):
            return (
                call.call_id in (event.call_id, event.parent_id) and call.fingerprint == self._fingerprint()
            )
        return event.kind == "permission" and call.fingerprint == self._fingerprint()

    def _finish(self, call: Checkpoint) -> None:
        claims.claim(self._record, call, self._deadline)
        claims.close(self._record, call)
        self._record.shredded += [
            p for p, op in call.reach.named if op == "shred" and self._is_changed(p, call)
        ]

    def _is_changed(self, path: str, call: Checkpoint) -> bool:
        """Or else the person has declined the call."""
        if not os.path.lexists(path):
            return True
        now = self._journal.living.get((path, ""))
        return now.born > call.tick if now else os.lstat(path).st_mtime >= call.time - 1

    def after(self) -> None:
        event = self._event
        with self._locked():
            self._note(reports_ends=True)
            recent = self._journal.checkpoints("kind = 'call' and session = ?", self._session.key, most=20)
            if event.call_id:
                calls = [each for each in recent if each.call_id == event.call_id]
            else:
                calls = [
                    each
                    for each in recent
                    if each.is_open and (event.action is None or each.fingerprint == self._fingerprint())
                ]
            for call in calls[:1]:
                self._look(call.reach.places)
                self._finish(call)
                if event.leaves_running:
                    self._leave_running(call)
            self._mark_open_calls()

    def _leave_running(self, call: Checkpoint) -> None:
        if not self._session.has("left-running"):
            self._note(running=call.tick)
            self._session.mark("left-running")

    def _mark_open_calls(self) -> None:
        is_in_call = bool(self._journal.checkpoints("is_open = 1 and session = ?", self._session.key, most=1))
        self._session.mark("in-call", is_in_call)
        self._note(seen=self._record.now() // 3_600 * 3_600)

    def before(self, call: Judged | None, stake: Stake | None) -> tuple[Checkpoint | None, list[str], str]:
        """For a call that may run or be lifted: its checkpoint, lines to tell, and why no lift is made."""
        record, session = self._record, self._session
        decision, facts = (call.decision, call.facts.aside()) if call else (None, record.labels.facts)
        with self._locked():
            footprint = Footprint(decision, record.labels, facts, self._trees())
            self._use([*footprint.used, *(stake.work_trees if stake else ())])
            self._places = footprint.places()
            self._look([*self._places, *footprint.mentioned])
            self._follow_unlisted(footprint)
            refusal = self._secure(stake) if stake else ""
            if call and not call.may_run and refusal:
                return None, [], refusal
            is_lifted, lines = stake is not None and not refusal, []
            foretold = [*stake.paths, *stake.commits] if stake and is_lifted else []
            foreseen = []
            if decision and call and call.answer.kind == "pass" and not session.has("reports-ends"):
                if hosts.carries_notice(self._event):
                    foreseen = notices.foreseen_losses(record, session, decision, facts)
            if not hosts.carries_notice(self._event):
                foretold = []
            was_asked = bool(call and call.notes.get("outcome") == "asked" and not is_lifted)
            reach = footprint.reach([*foretold, *(each.path for each in foreseen)], was_asked)
            same = [
                c
                for c in self._journal.checkpoints("is_open = 1 and session = ?", session.key)
                if self._is_about(c)
            ]
            heading = self._heading("call", call)._replace(stored_reach=jsonio.dumps(reach), is_open=1)
            checkpoint = same[0] if same else record.mark(heading)
            if foreseen:
                lines.append(notices.of_foreseen(record, foreseen, checkpoint))
            if self._event.leaves_running or (decision and decision.leaves_running):
                self._leave_running(checkpoint)
            session.mark("in-call")
            self._is_at_risk = True
        if is_lifted:
            self._journal.sync()
        footprint.note(self._ownership)
        return checkpoint, lines, refusal

    def _use(self, tops: list[str]) -> None:
        """From now on these trees are saved before each of the session's calls."""
        if new := [top for top in dict.fromkeys(tops) if top not in self._trees()]:
            self._note(trees=[*self._journal.note(self._name, {}).get("trees", ()), *new][-_MAX_TREES:])

    def _follow_unlisted(self, footprint: Footprint) -> None:
        """Where a tree could not be listed whole, the files that the call names are saved all the same."""
        if gaps := [each.path for each in self._journal.unsaved if each.kind == "gap"]:
            self._look([path for path in footprint.named_within(gaps) if not os.path.isdir(path)])

    def _secure(self, stake: Stake) -> str:
        from cmdguard._agent.checkpoints.securing import secure

        return secure(self._record, stake.work_trees, stake.paths, stake.commits, self._deadline)

    def news(self, can_tell: bool) -> list[str]:
        """What is still to be told. If this event cannot carry it, a later one does."""
        session, record = self._session, self._record
        with self._locked():
            if self._event.kind == "turn-end" or (
                self._event.kind == "prompt" and not session.has("reports-ends")
            ):
                self._note(turn_has_ended=True)
            has_ended = self._journal.note(self._name, {}).get("turn_has_ended")
            if not can_tell:
                if has_ended or self._journal.unsaved or self._journal.versions("notice = 'due' limit 1"):
                    session.mark("has-news")
                return []
            lines = notices.of_losses(record, session.key)
            lines += notices.of_gaps(record, session.key, self._is_at_risk, self._places)
            if has_ended:
                self._note(turn_has_ended=False)
                lines += notices.of_stashes(record, session.key)
            if session.has("has-news"):
                session.mark("has-news", False)
        return lines

    def tidy(self) -> None:
        record = self._record
        if record.shredded or record.store.needs_tidying(record.settings.checkpoints_max_store_mb * MEGABYTE):
            from cmdguard._agent.checkpoints import tidying

            tidying.shred(record.store, record.shredded)
            record.shredded = []
            tidying.tidy(record.store, record.settings, record.project, self._deadline)

    def _fingerprint(self) -> str:
        action = self._event.action
        return (
            places.digest(action.command, action.patch, ascii(action.files), self._event.written or "")[:12]
            if action
            else ""
        )

    def _heading(self, kind: str, call: Judged | None = None) -> Checkpoint:
        event = self._event
        heading = Checkpoint(kind, self._session.key, session_id=event.session[:200])
        if kind != "call":
            return heading
        return heading._replace(
            command=self._command(call),
            call_id=event.parent_id or event.call_id,
            fingerprint=self._fingerprint(),
        )

    def _command(self, call: Judged | None) -> str:
        action, foreign = self._event.action, self._event.foreign
        if not (call and action):
            return foreign.name[:_COMMAND_LENGTH] if foreign else ""
        if not action.command:
            return (
                ", ".join([f"{op} {os.path.basename(path)}" for op, path in action.files]) or "apply a patch"
            )
        from cmdguard._agent.audit.redaction import Redactor

        redact = Redactor(call.policy.secrets, call.decision.calls)
        return redact(action.command[: 8 * _COMMAND_LENGTH])[:_COMMAND_LENGTH]
