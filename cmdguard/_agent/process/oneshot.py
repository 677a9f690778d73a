"""The hook in one process: an event on standard input, an answer, and no failure that lets a call pass."""

from __future__ import annotations

import os
import sys
import time

from cmdguard._agent import audit
from cmdguard._agent.hosts import BadEvent, without_result
from cmdguard._agent.process import call
from cmdguard._agent.process.call import Request, Response
from cmdguard._agent.process.deadline import BEAT_SECONDS, Deadline, Overdue
from cmdguard._analysis.programs.quiet import seems_to_write
from cmdguard._core.limits import GRACE_SECONDS, MAX_EVENT_BYTES, SILENCE_SECONDS
from cmdguard._core.platform import end_process_in, keep_interrupting, native, read_input
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import ClassVar, NoReturn

    from cmdguard._agent.checkpoints.head_start import HeadStart
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._core.model import Action
    from cmdguard._policy import Policy

_LOGGING_SECONDS = 1
_STARTING_SECONDS = 3


class _Unclosed:
    """Closing a record would wait for the disk. What is committed needs none: the process just ends."""

    _records: ClassVar[list[Record]] = []

    def __init__(self) -> None:
        self._head_start: HeadStart | None = None

    def expect(self, action: Action, project: str, policy: Policy, environ: Mapping[str, str]) -> None:
        if not action.command or seems_to_write(action.command, policy.quiet, policy.grammars):
            self._head_start = _head_start(project, environ)

    def open(self, project: str, policy: Policy, environ: Mapping[str, str]) -> Record:
        early = self._head_start
        head_start = early if early and early.is_recent else _head_start(project, environ)
        from cmdguard._agent.checkpoints.record import Record

        self._records.append(record := Record(project, policy, environ))
        record.head_start = head_start
        return record


def _head_start(project: str, environ: Mapping[str, str]) -> HeadStart | None:
    from cmdguard._agent.checkpoints.head_start import HeadStart

    return HeadStart(project, environ) if os.path.lexists(native(f"{project}/.git")) else None


def main(began: float) -> NoReturn:
    """`began` is by `time.monotonic`."""
    deadline = _start_clock(began)
    response = _judge_and_log(deadline)
    _finish(response, deadline)


def take_over(began: float) -> NoReturn:
    """For a call that the resident server did not answer. The arguments are those that client.c adds."""
    descriptor, ticket, milliseconds, address, hung = sys.argv[1:]
    deadline = _start_clock(began - int(milliseconds) / 1000)
    with open(int(descriptor), "rb") as pipe:
        received = pipe.read()
    response = _judge_and_log(deadline, received, ticket)
    if address and response.resident and not os.environ.get("CMDGUARD_PROBE"):
        try:
            deadline.allow_only(_STARTING_SECONDS)
            from cmdguard._agent.process.resident.control import start_server

            start_server(address, hung=bool(hung))
        except (Exception, Overdue):
            pass  # Without a server the calls are slower, and nothing else.
    _finish(response, deadline)


def _start_clock(began: float) -> Deadline:
    deadline = Deadline(spent=time.monotonic() - began)
    # Nothing interrupts a parser in C, or a wait for some disks. The registered command then blocks.
    end_process_in(deadline.end - time.monotonic() + GRACE_SECONDS)
    try:
        keep_interrupting(BEAT_SECONDS, deadline.check)
    except RuntimeError:
        pass  # The user may start no more threads.
    return deadline


def _judge_and_log(deadline: Deadline, received: bytes = b"", ticket: str = "") -> Response:
    request = Request(b"", dict(os.environ), _folder(), ticket)
    try:
        response = call.respond(request._replace(event=_input(received)), records=_Unclosed())
    except (Exception, Overdue) as failure:
        response = call.respond_to_failure(request, failure)
    deadline.allow_only(_LOGGING_SECONDS)
    try:
        if response.uncompiled:
            from cmdguard._agent.process.compiling import compile_behind

            compile_behind(response.uncompiled)
        if line := call.log_line(response, request.environ):
            audit.append(line, request.environ)
    except (Exception, Overdue):
        pass  # A log that cannot be written changes no verdict.
    return response


def _finish(response: Response, deadline: Deadline) -> NoReturn:
    deadline.cancel()
    reply = response.reply
    for descriptor, text in ((1, reply.stdout), (2, reply.stderr)):
        try:
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(text.encode(errors="backslashreplace"))
        except OSError:
            pass  # The status still tells.
    os._exit(reply.status)  # Tidying up would take as long as the analysis did.


def _folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""


def _input(received: bytes) -> bytes:
    data = bytearray(received)
    while True:
        if (chunk := read_input(1 << 16, SILENCE_SECONDS)) is None:
            raise BadEvent(f"its input stayed open and silent past the limit of {SILENCE_SECONDS} seconds")
        if not chunk:
            return bytes(data)
        data += chunk
        if len(data) > MAX_EVENT_BYTES:
            if event := without_result(bytes(data)):
                while read_input(1 << 20, SILENCE_SECONDS):
                    pass  # A host may take a closed pipe for a failure.
                return event
            raise BadEvent(f"it is larger than the limit of {MAX_EVENT_BYTES:,} bytes")
