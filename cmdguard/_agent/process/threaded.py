"""The hook inside another program. No signal may keep the deadline there, so a thread is waited for."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import TYPE_CHECKING

from cmdguard._agent import audit
from cmdguard._agent.process import call
from cmdguard._agent.process.call import Request, Response
from cmdguard._agent.process.deadline import Overdue
from cmdguard._analysis.actions import deep_recursion
from cmdguard._core import limits

if TYPE_CHECKING:
    from cmdguard._agent.process.call import LoadPolicy

_LOGGING_SECONDS = 1


def judge_and_log(request: Request, load_policy: LoadPolicy) -> Response:
    """Raises Overdue if not even the answer to a failure comes in time."""
    answering = _started(lambda: call.respond(request, load_policy, _by_the_deadline))
    response = _result(answering, limits.DEADLINE_SECONDS + limits.GRACE_SECONDS / 2)

    def log() -> Response:
        audit.append(call.log_line(response, request.environ), request.environ)
        return response

    if response.entry:
        with suppress(Exception, Overdue):  # A log that cannot be written changes no verdict.
            _result(_started(log), _LOGGING_SECONDS)
    return response


def _by_the_deadline(answer: Callable[[], Response]) -> Response:
    return _result(_started(answer), limits.DEADLINE_SECONDS)


def _started(work: Callable[[], Response]) -> Future[Response]:
    """A thread cannot be stopped. A late one ends by itself, and holds up neither a call nor the exit."""
    future = Future[Response]()

    def run() -> None:
        try:
            with deep_recursion:
                response = work()
            future.set_result(response)
        except BaseException as failure:
            future.set_exception(failure)

    threading.Thread(target=run, name="cmdguard", daemon=True).start()
    return future


def _result(future: Future[Response], seconds: float) -> Response:
    if not wait([future], seconds).done:
        raise Overdue(by_work=False)
    return future.result()
