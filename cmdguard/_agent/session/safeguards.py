"""The hook's way into the record. Most events need none, and pay only for finding that out.

No failure here may stop a call that would have passed. That goes for the hook's deadline too, which is no
Exception: a disk that hangs is no fault of the call's. But no failure is silent either.
"""

from __future__ import annotations

from cmdguard._agent import hosts
from cmdguard._agent.hosts import Answer
from cmdguard._core import places
from cmdguard._core.model import File
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Protocol, TypeVar

    from cmdguard._agent.checkpoints.journal import Journal
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.session import Judged, Session
    from cmdguard._agent.session.lifting import Stake
    from cmdguard._agent.session.ownership import Ownership
    from cmdguard._agent.session.recording import Recording
    from cmdguard._core.model import Action, Decision
    from cmdguard._policy import Policy

    Result = TypeVar("Result")

    class OpenRecords(Protocol):
        """Those that a process keeps open beyond one event."""

        def expect(self, action: Action, project: str, policy: Policy, environ: Mapping[str, str]) -> None:
            """An action is about to be judged, after which the project's record may be opened."""

        def open(self, project: str, policy: Policy, environ: Mapping[str, str]) -> Record: ...


class Safeguards:
    def __init__(self, session: Session, policy: Callable[[], Policy], records: OpenRecords | None) -> None:
        self._session, self._policy, self._records = session, policy, records
        self._ownership: Ownership | None = None
        self._record: Record | None = None
        self._recording: Recording | None = None
        self._has_caught_up = False
        self.trouble = ""  # Why something could not be saved during this event.

    def ownership(self) -> Ownership:
        if self._ownership is None:
            from cmdguard._agent.session.ownership import Ownership

            self._ownership = Ownership(self._session, self._up_to_date)
        return self._ownership

    def _attempt(self, step: Callable[[], Result]) -> Result | None:
        if self.trouble or self._session.environ.get("CMDGUARD_PROBE"):
            return None
        return self._caught(step)

    def _caught(self, step: Callable[[], Result]) -> Result | None:
        try:
            return step()
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as failure:
            self.trouble = _described(failure)
            return None

    def _opened(self) -> Recording:
        if self._recording is None:
            self._record = self._open_record()
            from cmdguard._agent.session.recording import Recording

            self._recording = Recording(self._session, self._record, self.ownership())
        return self._recording

    def _open_record(self) -> Record:
        arguments = self._session.project, self._policy(), self._session.environ
        if self._records:
            return self._records.open(*arguments)
        from cmdguard._agent.checkpoints.record import Record

        return Record(*arguments)

    def _up_to_date(self) -> Journal | None:
        self.catch_up()
        return self._attempt(lambda: self._opened().up_to_date())

    def _is_on(self) -> bool:
        return self._policy().settings.checkpoints_enabled

    def catch_up(self) -> None:
        """With all since the session's last event. A verdict that does not hang on it comes first."""
        if self._has_caught_up:
            return
        self._has_caught_up = True
        session, kind = self._session, self._session.event.kind
        if kind == "after":
            if session.has("in-call"):
                self._attempt(lambda: self._opened().after())
            if session.has("begun") and not session.has("reports-ends"):
                self._attempt_marking()
        elif (
            (session.key and not session.has("begun"))
            or session.has("in-call")
            or (kind in ("prompt", "session-start", "turn-end") and self._is_on())
        ):
            self._attempt(lambda: self._opened().catch_up())

    def _attempt_marking(self) -> None:
        try:
            self._session.mark("reports-ends")
        except OSError:
            pass  # The next call that may write says so.

    def before_unknown_tool(self) -> None:
        self.catch_up()
        if self._is_on():
            self._attempt(lambda: self._opened().before(None, None))

    def before_judging(self, action: Action) -> None:
        if (records := self._records) and self._is_on():
            session = self._session
            self._attempt(lambda: records.expect(action, session.project, self._policy(), session.environ))

    def after_judging(self, call: Judged) -> Judged:
        """Save what the call may lose, which may lift a stop."""
        self.catch_up()
        if self._is_on() and (call.decision.findings or _may_write(call.decision, self._session)):
            call = self._saved(call)
        return call._replace(notes=call.notes | {"unsaved": self.trouble}) if self.trouble else call

    def _stake(self, call: Judged) -> Stake | None:
        from cmdguard._agent.session.lifting import stake_of

        return stake_of(call.decision, call.policy, call.facts, self._session, self.ownership())

    def _saved(self, call: Judged) -> Judged:
        stake = None
        if call.notes.get("outcome") in ("stopped", "asked"):
            stake = self._caught(lambda: self._stake(call))
        if not (stake or call.may_run):
            return call
        failure = "It would pass once saved, but that failed: "
        saved = self._attempt(lambda: self._opened().before(call, stake))
        checkpoint, refusal = saved or (None, failure + self.trouble if stake else "")
        if checkpoint:
            call = call._replace(notes=call.notes | {"checkpoint": checkpoint.id})
        if refusal:
            return call._replace(answer=call.answer._replace(text=f"{call.answer.text}\n{refusal}"))
        if stake and checkpoint:
            return call._replace(answer=Answer("pass"), notes=call.notes | {"outcome": "saved"})
        return call

    def finish(self, answer: Answer) -> Answer:
        """A pass becomes a notice, if there is something to tell."""
        self.catch_up()
        session, lines = self._session, []
        can_tell = answer.kind == "pass" and hosts.carries_notice(session.event)
        if self._recording or (can_tell and session.has("has-news")):
            lines = self._attempt(lambda: self._opened().news(can_tell)) or []
            self._attempt(lambda: self._opened().tidy())
        if self.trouble and can_tell and self._is_first_mention():
            lines.append(
                f"cmdguard could not save this project's work, so `cmdguard undo` may lack it: {self.trouble}"
            )
        return Answer("notice", "\n".join(lines)) if lines and can_tell else answer

    def close(self) -> None:
        if self._record and not self._records:
            self._record.close()

    def _is_first_mention(self) -> bool:
        """The state folder may be the very thing that cannot be written."""
        import tempfile

        name = places.digest(self._session.files, self.trouble)
        for folder in (os.path.dirname(self._session.files), tempfile.gettempdir()):
            try:
                os.close(
                    os.open(f"{folder}/cmdguard-told-{name}", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
                )
            except FileExistsError:
                return False
            except OSError:
                continue
            break
        return True


def _may_write(decision: Decision, session: Session) -> bool:
    if (writes := decision.writes) != "listed":
        return writes == "anything"
    return not all(
        [
            effect.op in ("read", "upload") or session.is_fleeting(effect)
            for effect, _ in decision.effects
            if type(effect) is File
        ]
    )


def _described(failure: BaseException) -> str:
    from cmdguard._core.text import excerpt

    return excerpt(str(failure) or type(failure).__name__, 300)
