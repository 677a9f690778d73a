"""What one event does to the record.

before a call:  judge ─► look ─► end the last call, if its host did not ─► secure a lift ─► checkpoint
after a call:   look ─► give the call its changes ─► tell of what was lost
"""

from __future__ import annotations

import time

from cmdguard._agent import hosts
from cmdguard._agent.checkpoints import claims
from cmdguard._agent.checkpoints.looking import Look
from cmdguard._agent.checkpoints.versions import MEGABYTE
from cmdguard._agent.session import notices
from cmdguard._agent.session.calls import Calls
from cmdguard._agent.session.footprint import Footprint
from cmdguard._analysis.engine.mentions import mentioned_in
from cmdguard._core import limits
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cmdguard._agent.checkpoints.journal import Journal
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.checkpoints.versions import Checkpoint, SessionNote
    from cmdguard._agent.session import Judged, Session
    from cmdguard._agent.session.lifting import Stake
    from cmdguard._agent.session.ownership import Ownership

_LATEST_SECONDS = 4  # After the event came, which leaves time for the rest of the hook's work.
_LEAST_SECONDS = 0.3
_PAUSE_SECONDS = 10  # Some hosts report a prompt after each call.


class Saved(NamedTuple):
    checkpoint: Checkpoint | None = None  # None if the call stays stopped.
    refusal: str = ""  # Why its stop is not lifted.


class Recording:
    def __init__(self, session: Session, record: Record, ownership: Ownership) -> None:
        self._session, self._event, self._ownership = session, session.event, ownership
        self._record, self._journal, self._calls = record, record.journal, Calls(session, record)
        self._end = min(time.monotonic() + limits.SAVE_SECONDS, session.opened + _LATEST_SECONDS)
        self._looked: set[str] | None = None
        self._at_risk: tuple[str, ...] | None = None  # Set before a call that may write: its places outside.
        self._foretold: list[str] = []

    @property
    def _deadline(self) -> float:
        return max(self._end, time.monotonic() + _LEAST_SECONDS)

    @property
    def _note(self) -> SessionNote:
        return self._journal.session(self._session.key)

    def _trees(self) -> list[str]:
        return [*self._record.own_tree, *self._note.trees]

    def _look(self, places: Iterable[str] = (), is_thorough: bool = False) -> None:
        """Each tree is looked at once in an event."""
        roots, places = self._trees(), list(places)
        if self._looked is None:
            places += [path for call in self._calls.open() for path in call.reach.places]
        elif not (roots := [each for each in roots if each not in self._looked]) and not places:
            return
        Look(self._record, self._deadline, is_thorough).run(roots, places)
        self._looked = {*roots, *(self._looked or ())}

    def up_to_date(self) -> Journal:
        """For a verdict that hangs on whose work something is."""
        if self._looked is None:
            with self._record.locked(self._deadline):
                self._look()
                if not self._record.settings.checkpoints_enabled:
                    # No call is followed then, so the whole session counts as one.
                    for first in self._journal.checkpoints("tick = ?", self._note.tick):
                        claims.claim(self._record, first, self._deadline)
        return self._journal

    def catch_up(self) -> None:
        """At a session's start, a prompt, the end of a turn, or a call that follows one with no end."""
        session, kind, journal = self._session, self._event.kind, self._journal
        is_first = bool(session.key) and not session.has("begun")
        with self._record.locked(self._deadline):
            self._look(is_thorough=is_first or (kind in ("prompt", "session-start") and self._has_paused()))
            self._calls.end_unreported(self._deadline)
            if is_first and not self._note.tick:
                self._begin_session()
            elif kind == "prompt":
                self._record.mark(self._calls.heading("prompt"))
            if kind == "turn-end" or (kind == "prompt" and not session.has("reports-ends")):
                journal.note_session(session.key, has_turn_ended=True)
            session.mark("in-call", bool(self._calls.open()))
        if is_first:
            session.start()

    def _has_paused(self) -> bool:
        latest = self._journal.checkpoints(most=1)
        return not latest or abs(time.time() - latest[0].time) > _PAUSE_SECONDS

    def _begin_session(self) -> None:
        session = self._session
        self._calls.end_abandoned(self._deadline)
        tick = self._record.mark(self._calls.heading("session")).tick
        has_list = os.path.exists(session.files)
        self._journal.note_session(
            session.key, tick=tick, is_late=session.started is not None and not has_list
        )
        if has_list:
            self._ownership.take_over_list(self._journal)

    def after(self) -> None:
        with self._record.locked(self._deadline):
            self._journal.note_session(self._session.key, reports_ends=True)
            if call := self._calls.reported():
                self._look(call.reach.places)
                self._calls.end(call, self._deadline)
            self._session.mark("in-call", bool(self._calls.open()))

    def before(self, call: Judged | None, stake: Stake | None) -> Saved:
        """For a call that may run, or whose stop is lifted once its `stake` is safe."""
        record = self._record
        decision, facts = (call.decision, call.facts.aside()) if call else (None, record.labels.facts)
        with record.locked(self._deadline):
            footprint = Footprint(decision, record.labels, facts, self._trees(), self._session.is_fleeting)
            if not call and (tool := self._event.foreign):
                footprint.add_mentioned(mentioned_in(tool.arguments, tool.place.cwd, tool.place.home))
            self._use([*footprint.used, *(stake.work_trees if stake else ())])
            self._look([*footprint.places, *footprint.mentioned])
            # Where a tree could not be listed whole, the files that the call names are saved all the same.
            self._look(footprint.files_within([v.path for v in self._journal.unsaved if v.kind == "gap"]))
            refusal = self._secured(stake) if stake else ""
            if call and refusal and not call.may_run:
                return Saved(None, refusal)
            checkpoint = self._begin_call(call, footprint, None if refusal else stake)
        if stake and not refusal:
            self._journal.sync()
        footprint.note(self._ownership)
        self._at_risk = footprint.places
        return Saved(checkpoint, refusal)

    def _begin_call(self, call: Judged | None, footprint: Footprint, lifted: Stake | None) -> Checkpoint:
        """What it is known to lose is told now, if it is lifted, or if its end may never be reported."""
        can_tell, replaced = hosts.carries_notice(self._event), []
        if call and can_tell and call.answer.kind == "pass" and not self._session.has("reports-ends"):
            replaced = notices.foreseen_losses(self._record, self._session, call)
        foretold = [*lifted.paths, *lifted.commits] if lifted and can_tell else [v.path for v in replaced]
        was_asked = call is not None and call.notes.get("outcome") == "asked" and not lifted
        checkpoint = self._calls.begin(call, footprint.reach(foretold, was_asked))
        if call and lifted and lifted.summary:
            self._foretold.append(notices.of_lift(call.decision, lifted.summary, checkpoint))
        if replaced:
            self._foretold.append(notices.of_foreseen(self._record, replaced, checkpoint))
        return checkpoint

    def _use(self, tops: list[str]) -> None:
        """From now on these trees are saved before each of the session's calls."""
        if new := [top for top in dict.fromkeys(tops) if top not in self._trees()]:
            self._journal.note_session(
                self._session.key, trees=[*self._note.trees, *new][-limits.MAX_TREES :]
            )

    def _secured(self, stake: Stake) -> str:
        from cmdguard._agent.checkpoints.securing import secure

        return secure(self._record, stake.work_trees, stake.paths, stake.commits, self._deadline)

    def news(self, can_tell: bool) -> list[str]:
        """What is still to be told. If this event cannot carry it, a later one does."""
        session, record, journal = self._session, self._record, self._journal
        lines = []
        if self._looked is None or journal.unsaved or self._note.has_turn_ended or journal.has_due_notices():
            session.mark("has-news", not can_tell)
            if can_tell:
                with record.locked(self._deadline):
                    lines = notices.of_losses(record, session.key)
                    lines += notices.of_gaps(record, session.key, self._at_risk)
                    if self._note.has_turn_ended:
                        journal.note_session(session.key, has_turn_ended=False)
                        lines += notices.of_stashes(record, session.key)
        return lines + self._foretold

    def tidy(self) -> None:
        record, shredded = self._record, self._calls.shredded
        if shredded or record.store.needs_tidying(record.settings.checkpoints_max_store_mb * MEGABYTE):
            from cmdguard._agent.checkpoints import tidying

            if shredded:
                tidying.shred(record.store, shredded)
            tidying.tidy(record.store, record.settings, record.project, self._deadline)
