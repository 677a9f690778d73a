"""The hook in one process: an event on standard input, an answer, and no failure that lets a call pass."""

from __future__ import annotations

import faulthandler
import os

from cmdguard._agent.audit import entries, writing
from cmdguard._agent.hosts import BadEvent, Reply
from cmdguard._agent.process import call
from cmdguard._agent.process.call import Overdue, Request, Response
from cmdguard._core.platform import read_input, set_alarm
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NoReturn

SILENCE_SECONDS = 1.5
MAX_EVENT_BYTES = 64_000_000
_GRACE_SECONDS = 2
_LEAST_SECONDS = 1


def main() -> NoReturn:
    finish(judge_and_log().reply)


def judge_and_log(received: bytes = b"", ticket: str = "", spent: float = 0) -> Response:
    """The arguments are for a call that another process began: what it read, and the seconds that it took."""
    seconds = max(call.DEADLINE_SECONDS - spent, _LEAST_SECONDS)
    set_alarm(seconds, _interrupt)
    # No Python handler can interrupt the C parser. This ends the process, and the registered command blocks.
    faulthandler.dump_traceback_later(
        seconds + _GRACE_SECONDS, exit=True, file=os.open(os.devnull, os.O_WRONLY)
    )
    request = Request(b"", dict(os.environ), _folder(), ticket)
    try:
        response = call.respond(request._replace(event=_input(received)))
    except (Exception, Overdue) as failure:
        response = call.respond_to_failure(request, failure)
    try:
        set_alarm(1, _interrupt)
        if response.entry:
            writing.append(entries.line(response.entry, request.environ), request.environ)
    except (Exception, Overdue):
        pass  # A log that cannot be written changes no verdict.
    set_alarm(0, _interrupt)
    return response


def finish(reply: Reply) -> NoReturn:
    for descriptor, text in ((1, reply.stdout), (2, reply.stderr)):
        try:
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(text.encode(errors="backslashreplace"))
        except OSError:
            pass  # The status still tells.
    os._exit(reply.status)  # Tidying up would take as long as the analysis did.


def _interrupt(number: int, frame: object) -> None:
    raise Overdue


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
            raise BadEvent(f"it is larger than the limit of {MAX_EVENT_BYTES:,} bytes")
