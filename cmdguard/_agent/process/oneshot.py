"""The hook: one event on standard input, one answer, and never a failure that lets a call through."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` spends a millisecond on its enums.
import faulthandler
import gc
import os
import select

from cmdguard import _policy
from cmdguard._agent import hosts
from cmdguard._agent.audit import writing
from cmdguard._agent.hosts import Answer, BadEvent, Event
from cmdguard._agent.session import start
from cmdguard._core import jsonio, places
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, NoReturn

DEADLINE_SECONDS = 5
SILENCE_SECONDS = 1.5
MAX_EVENT_BYTES = 64_000_000
_GRACE_SECONDS = 2
_BRIEFING = """\
cmdguard checks each shell command and file edit before it runs, and stops those that lose what cannot \
be got back: deleting outside the project or over uncommitted work, git reset --hard, clean -f and \
push --force, dropping data, tearing down infrastructure, running downloads, uploading secrets.
Prefer git stash, git reset --keep and --force-with-lease; write `cd x && ...` and "${DIR:?}"/*; keep \
scratch files under /tmp.
Change lockfiles, generated and vendored code through their own tools; add a migration, never edit one.
If a call is stopped, take the alternative that it gives, or ask the user. Do not go round the stop."""


class _Overdue(BaseException):
    """Not an Exception, so that no handler on the way can swallow it."""


def main() -> NoReturn:
    gc.disable()
    _signal.signal(_signal.SIGALRM, _interrupt)
    _signal.alarm(DEADLINE_SECONDS)
    # No Python handler can interrupt the C parser. This ends the process, and the registered command blocks.
    faulthandler.dump_traceback_later(
        DEADLINE_SECONDS + _GRACE_SECONDS, exit=True, file=os.open(os.devnull, os.O_WRONLY)
    )
    call = _Call(dict(os.environ))
    try:
        answer = call.answer()
        reply = hosts.reply(call.event, answer)
    except (Exception, _Overdue) as failure:
        _signal.alarm(0)
        reply = hosts.reply(call.event, call.failed(failure))
    try:
        _signal.alarm(1)
        if call.entry:
            writing.append(call.entry, call.event, call.environ)
    except (Exception, _Overdue):
        pass  # A log that cannot be written changes no verdict.
    _signal.alarm(0)
    for descriptor, text in ((1, reply.stdout), (2, reply.stderr)):
        try:
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(text.encode(errors="backslashreplace"))
        except OSError:
            pass  # The status still tells.
    os._exit(reply.status)  # Tidying up would take as long as the analysis did.


def _interrupt(number: int, frame: object) -> None:
    raise _Overdue


class _Call:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = {**environ, "HOME": places.home(environ)}
        self.event: Event | None = None
        self.policy: _policy.Policy | None = None
        self.entry: dict[str, Any] = {}  # For the audit log.

    def answer(self) -> Answer:
        self.event = event = hosts.read(_payload(), self.environ)
        started = start.start_of(event.session, self.environ)
        if event.kind in ("session-start", "compaction"):
            enforcing = _policy.load(event.project, self.environ).mode == "enforce"
            return Answer("context", _BRIEFING) if enforcing else Answer("pass")
        if event.action is None:
            return Answer("pass")
        from cmdguard._analysis.facts.disk import disk_facts
        from cmdguard._policy.judge import judge

        self.policy = _policy.load(event.project, self.environ)
        facts = disk_facts(started)
        decision = judge(event.action, self.policy, facts)
        self.entry = {"verdict": decision.verdict, "outcome": "passed", "decision": decision, "facts": facts}
        if decision.verdict == "allow":
            return Answer("pass")
        from cmdguard._agent.session.stops import settle

        answer, notes = settle(event, decision, self.policy, facts)
        self.entry |= notes
        return answer

    def failed(self, failure: BaseException) -> Answer:
        from cmdguard._core.text import excerpt

        if self.event and self.event.action is None:
            return Answer("pass")
        if isinstance(failure, _policy.PolicyError):
            problem, advice = f"its policy is broken. {failure}", "Ask the user to correct that file."
        elif isinstance(failure, BadEvent):
            problem, advice = (
                f"the host's event is unusable: {failure}",
                "Ask the user to run `cmdguard doctor`.",
            )
        elif isinstance(failure, _Overdue):
            problem, advice = (
                f"the check passed its limit of {DEADLINE_SECONDS} seconds",
                "Try a simpler command.",
            )
        else:
            problem = f"it failed: {type(failure).__name__}: {failure}"
            advice = "Try a simpler command, and tell the user."
        problem = excerpt(problem, 600).rstrip(".")
        fails_open = not isinstance(failure, _policy.PolicyError) and self._fails_open()
        self.entry = {
            "verdict": "block",
            "outcome": "failed-open" if fails_open else "stopped",
            "error": problem,
        }
        stop = "." * (not problem.endswith("?"))
        return Answer(
            "pass" if fails_open else "block", f"cmdguard blocked this call because {problem}{stop} {advice}"
        )

    def _fails_open(self) -> bool:
        try:
            policy = self.policy or _policy.load(
                self.event.project if self.event else os.getcwd(), self.environ
            )
        except Exception:
            return False
        return policy.on_error == "allow" or all(p.mode == "audit" for p in (policy, policy.floor or policy))


def _payload() -> object:
    data = bytearray()
    while True:
        if not select.select([0], [], [], SILENCE_SECONDS)[0]:
            raise BadEvent(f"its input stayed open and silent past the limit of {SILENCE_SECONDS} seconds")
        chunk = os.read(0, 1 << 16)
        if not chunk:
            break
        data += chunk
        if len(data) > MAX_EVENT_BYTES:
            raise BadEvent(f"it is larger than the limit of {MAX_EVENT_BYTES:,} bytes")
    text = data.decode(errors="replace").removeprefix("\ufeff")
    if not text or text.isspace():
        raise BadEvent("it is empty")
    try:
        return jsonio.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadEvent(f"it is not JSON: {error}") from None
