"""Answering one call of an agent. The process around it brings the input, keeps the time and logs."""

from __future__ import annotations

from cmdguard import _policy
from cmdguard._agent import hosts
from cmdguard._agent.audit import entries
from cmdguard._agent.audit.entries import Entry
from cmdguard._agent.hosts import Answer, BadEvent, Event, Reply
from cmdguard._agent.process.deadline import Overdue
from cmdguard._agent.session import Judged, Session
from cmdguard._agent.session.safeguards import Safeguards
from cmdguard._core import jsonio, places
from cmdguard._core.model import Command, File
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.text import decoded

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from cmdguard._agent.session.safeguards import OpenRecords
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Action, Decision

    LoadPolicy = Callable[[str, Mapping[str, str]], _policy.Policy]
    Run = Callable[[Callable[[], "Response"]], "Response"]


class Request(NamedTuple):
    """All that a host gives to its hook."""

    event: bytes
    environ: Mapping[str, str]
    folder: str  # Where the hook was started; empty if that folder has been deleted.
    ticket: str = ""  # The same for a second try at one call, after a resident server failed to answer.


class Response(NamedTuple):
    reply: Reply
    entry: Entry | None = None  # For the audit log.
    resident: bool | None = None  # Whether the policy wants a server; None if the call needed no policy.
    uncompiled: str = ""  # The project whose policy was not ready by the deadline.


def respond(
    request: Request,
    load_policy: LoadPolicy = _policy.load,
    run: Run | None = None,
    records: OpenRecords | None = None,
) -> Response:
    """A failure becomes a block, unless the policy says otherwise. `run` may keep the deadline."""
    call = _Call(request, load_policy, records)
    try:
        return run(call.answer) if run else call.answer()
    except (Exception, Overdue) as failure:
        response = call.failed(failure)
        if isinstance(failure, Overdue) and call.event and not call.policy:
            return response._replace(uncompiled=call.event.project)
        return response


def respond_to_failure(request: Request, failure: BaseException) -> Response:
    """For a call whose event could not be had."""
    return _Call(request, _policy.load).failed(failure)


def log_line(response: Response, environ: Mapping[str, str]) -> bytes:
    if not response.entry:
        return b""
    try:
        return entries.line(response.entry, environ)
    except (Exception, Overdue):  # Nearly all of the work is in the facts.
        if not response.entry.facts:
            raise
        return entries.line(response.entry._replace(facts=None), environ)


class _Call:
    def __init__(self, request: Request, load_policy: LoadPolicy, records: OpenRecords | None = None) -> None:
        self.request, self.load_policy, self.records = request, load_policy, records
        self.folder = request.folder or request.environ.get("PWD") or "/"
        self.environ = {**request.environ, "HOME": places.home(request.environ), "PWD": self.folder}
        self.payload: object = None
        self.event: Event | None = None
        self.policy: _policy.Policy | None = None

    def answer(self) -> Response:
        self.payload = _payload(self.request.event)
        event = hosts.read(self.payload, self.environ)
        self.event = event = event._replace(report_id=event.report_id or self.request.ticket)
        if event.kind not in ("after", "turn-end"):
            self.event = event = self._completed(event)
        session = Session(event, self.environ)
        safeguards = Safeguards(session, self._loaded, self.records)
        try:
            answer, entry = self._decided(event, session, safeguards)
            return self._response(safeguards.finish(answer), entry)
        finally:
            safeguards.close()

    def _loaded(self) -> _policy.Policy:
        assert self.event
        self.policy = self.policy or self.load_policy(self.event.project, self.environ)
        return self.policy

    def _decided(self, event: Event, session: Session, safeguards: Safeguards) -> tuple[Answer, Entry | None]:
        if event.kind in ("session-start", "compaction"):
            policy = self._loaded()
            enforcing = [each for each in (policy, policy.floor) if each and each.mode == "enforce"]
            return Answer("context", enforcing[0].briefing) if enforcing else Answer("pass"), None
        if event.kind == "after" or event.action is None:
            if event.kind != "after" and event.foreign:
                safeguards.before_unknown_tool()
            return Answer("pass"), None
        self.policy = self._loaded()
        safeguards.before_judging(event.action)
        from cmdguard._analysis.facts.disk import disk_facts
        from cmdguard._policy.judge import judge

        facts = disk_facts(self.environ, safeguards.ownership)
        decision = judge(event.action, self.policy, facts)
        entry = Entry(event, decision.verdict, "passed", decision, facts)
        judged = Judged(decision, self.policy, facts, Answer("pass"), {})
        if decision.verdict != "allow":
            from cmdguard._agent.session.stops import settle

            decision = self._told(event.action, decision, self.policy, facts)
            entry = entry._replace(decision=decision)
            judged = settle(event, judged._replace(decision=decision))
        judged = safeguards.after_judging(judged)
        if event.session and judged.may_run:
            try:
                _note_for_later(session, event.action, judged)
            except Overdue:
                pass  # The call has been judged whole.
        if event.terminal and event.session and judged.notes.get("outcome") != "stopped":
            from cmdguard._agent.session.terminals import remember

            remember(event, decision, self.policy)
        return judged.answer, entry.with_notes(judged.notes)

    def _told(self, action: Action, decision: Decision, policy: _policy.Policy, facts: Facts) -> Decision:
        """No failure here, the deadline included, may turn a stop into an error that could fail open."""
        try:
            from cmdguard._agent.session.stops import with_advice

            return with_advice(action, decision, policy, facts)
        except (Exception, Overdue):
            return decision

    def _completed(self, event: Event) -> Event:
        """The event with what only the policy, or the session's past, can tell."""
        if event.foreign:
            from cmdguard._agent.hosts.mcp import resolved

            self.policy = self.load_policy(event.project, self.environ)
            event = resolved(event, self.policy.tool_shapes(), self.environ)
        if event.terminal and event.session:
            from cmdguard._agent.session.terminals import recalled

            return recalled(event, self.environ)
        return event

    def failed(self, failure: BaseException) -> Response:
        if self.event and (self.event.kind == "after" or not (self.event.action or self.event.foreign)):
            return self._response(Answer("pass"))
        problem, advice = _explained(failure)
        if isinstance(failure, _policy.Conflicted):
            from cmdguard._agent.session import conflicts

            advice = conflicts.advice(failure)
            if (
                self.event
                and self.event.action
                and conflicts.is_way_out(self.event.action, failure, self.environ)
            ):
                return self._response(Answer("pass"), Entry(self.event, "allow", "passed", error=problem))
        is_uncompiled = isinstance(failure, Overdue) and self.event and not self.policy
        fails_open = not (is_uncompiled or isinstance(failure, _policy.PolicyError)) and self._fails_open()
        entry = Entry(self.event, "block", "failed-open" if fails_open else "stopped", error=problem)
        sentence = problem if problem.endswith("?") else problem + "."
        reason = f"cmdguard blocked this call because {sentence} {advice}"
        return self._response(Answer("pass" if fails_open else "block", reason), entry)

    def _response(self, answer: Answer, entry: Entry | None = None) -> Response:
        event = self.event or hosts.unread(self.payload, self.environ)
        entry = entry._replace(policy=self.policy) if entry else None
        return Response(
            hosts.reply(event, answer), entry, self.policy.settings.resident if self.policy else None
        )

    def _fails_open(self) -> bool:
        project = self.event.project if self.event else self.folder
        try:
            policy = self.policy or self.load_policy(project, self.environ)
        except (Exception, Overdue):
            return False
        return policy.on_error == "allow" or all(p.mode == "audit" for p in (policy, policy.floor or policy))


def _note_for_later(session: Session, action: Action, judged: Judged) -> None:
    """What the verdicts of the session's later calls may hang on."""
    effects = [effect for effect, _ in judged.decision.effects]
    migrates = judged.policy.migrates([effect.words for effect in effects if type(effect) is Command])
    if migrates or os.path.exists(session.migrations):
        from cmdguard._agent.session import migrations

        migrations.note_call(session.migrations, migrates)
    if any([type(effect) is File and effect.op != "read" for effect in effects]):
        from cmdguard._agent.session import secret_copies

        secret_copies.note_call(session, action, judged)


def _payload(event: bytes) -> object:
    text = decoded(event)
    if not text or text.isspace():
        raise BadEvent("it is empty")
    try:
        return jsonio.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadEvent(f"it is not JSON: {error}") from None


def _explained(failure: BaseException) -> tuple[str, str]:
    """What went wrong, and what the agent should do."""
    from cmdguard._core.text import excerpt

    if isinstance(failure, _policy.Damaged):
        problem, advice = str(failure), "Ask the user to install cmdguard again."
    elif isinstance(failure, _policy.OtherRelease):
        problem, advice = str(failure), "Ask the user to do that in their own terminal."
    elif isinstance(failure, _policy.PolicyError):
        problem, advice = f"its policy is broken. {failure}", "Ask the user to correct that file."
    elif isinstance(failure, BadEvent):
        problem, advice = f"the host's event is unusable: {failure}", "Ask the user to run `cmdguard doctor`."
    elif isinstance(failure, Overdue):
        busy = "The machine is busy, or a disk is slow. Send the same call again."
        problem, advice = str(failure), "Try a simpler command." if failure.by_work else busy
    else:
        problem = f"it failed: {type(failure).__name__}: {failure}"
        advice = "Try a simpler command, and tell the user."
    return excerpt(problem, 600).rstrip("."), advice
