"""A process that answers one call after another, each in that call's own folder and environment."""

from __future__ import annotations

import gc
import os
import resource
import select
import signal
import socket
import sys
import time
from contextlib import suppress

from cmdguard._agent import audit
from cmdguard._agent.checkpoints.keeping import KeptRecords
from cmdguard._agent.process import call
from cmdguard._agent.process.call import Request, Response
from cmdguard._agent.process.deadline import BEAT_SECONDS, Deadline, Overdue
from cmdguard._agent.process.policies import Policies
from cmdguard._agent.process.resident import confinement, protocol, sockets
from cmdguard._agent.process.resident.freshness import Installation
from cmdguard._core.limits import PROCESSOR_SECONDS

assert sys.platform != "win32"

IDLE_SECONDS = 30 * 60
_SPARE_SECONDS = 5
_REQUEST_SECONDS = 1
_YIELD_SECONDS = 0.005  # The first worker watches the projects, and a spare one must scan them.
_MAX_BYTES = 75_000_000
_MAX_SPARE_BYTES = 22_000_000


class Worker:
    def __init__(
        self,
        listener: socket.socket,
        server: socket.socket,
        address: sockets.Address,
        installation: Installation,
    ) -> None:
        self._listener, self._server, self._address = listener, server, address
        self._installation = installation
        self._server_id = os.getppid()
        self._view = protocol.view()
        self._policies = Policies()
        self._records = KeptRecords()
        self._clock: _Clock | None = None
        self._raw_environ = b""
        self._environ: dict[str, str] = {}
        self._fit = True  # To take another call.

    def serve(self, *, spare: bool) -> None:
        """A spare worker only helps through a busy moment."""
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, lambda number, frame: self._clock.beat() if self._clock else None)
        end = time.monotonic() + (_SPARE_SECONDS if spare else IDLE_SECONDS)
        while self._fit and (left := end - time.monotonic()) > 0:
            has_work = self._records.may_be_behind and not spare
            ready = select.select([self._listener, self._server], [], [], 0 if has_work else left)[0]
            if self._server in ready:
                return
            if has_work and not ready:
                self._records.catch_up()
            if ready and spare:
                time.sleep(_YIELD_SECONDS)
            if ready and self._accept() and not spare:
                end = time.monotonic() + IDLE_SECONDS
            if _peak_memory() > (_MAX_SPARE_BYTES if spare else _MAX_BYTES):
                return  # What a large call took is given back only by exiting.
        if self._fit and not spare:
            self._end_server()

    def _end_server(self) -> None:
        self._fit = False
        self._address.give_up()
        with suppress(OSError):
            self._server.send(b"!")

    def _accept(self) -> bool:
        """Whether a call was answered. A client that gets no answer has the call judged in one process."""
        gc.disable()  # Until nobody is waiting.
        try:
            with self._listener.accept()[0] as client:
                return sockets.peer_is_this_user(client) and self._handle(client)
        except OSError:  # Another worker was quicker, or the client is gone.
            return False
        finally:
            gc.enable()

    def _handle(self, client: socket.socket) -> bool:
        client.settimeout(_REQUEST_SECONDS)
        with client.makefile("rb") as stream:
            kind = protocol.read_field(stream)
            fields = [protocol.read_field(stream) for _ in range(6)] if kind == protocol.CALL else []
        if kind in (protocol.STATUS, protocol.STOP):
            if kind == protocol.STOP:
                self._end_server()
            client.sendall(protocol.ANSWER + protocol.packed(b"%d" % self._server_id))
            return False
        # A client says nothing after its request, so one that can be read has given up.
        if not fields or fields[0] != self._view or select.select([client], [], [], 0)[0]:
            return False
        if self._installation.has_changed():
            self._end_server()
            return False
        try:
            request = self._enter(*fields[1:])
            if not confinement.can_act_for(client, request.folder, request.environ):
                return False
            answer = self._answer(client, request)
        finally:
            os.chdir("/")
        client.sendall(answer)
        return True

    def _enter(self, ticket: bytes, umask: bytes, folder: bytes, environ: bytes, event: bytes) -> Request:
        """Become the process that the host started, for the sake of git and the standard library."""
        if environ != self._raw_environ:
            self._raw_environ = b""
            pairs = [variable.partition("=") for variable in reversed(os.fsdecode(environ).split("\0"))]
            self._environ = {name: value for name, equals, value in pairs if name and equals}
            for name in os.environ.keys() - self._environ.keys():
                del os.environ[name]
            os.environ.update(self._environ.items() - os.environ.items())
            self._raw_environ = environ
        os.umask(int(umask))
        os.chdir(folder)
        return Request(event, self._environ, os.fsdecode(folder), os.fsdecode(ticket))

    def _answer(self, client: socket.socket, request: Request) -> bytes:
        self._clock = _Clock(client)
        with self._clock as clock:
            response = call.respond(request, self._policies.load, records=self._records)
            clock.deadline.allow_only(1)
            line = _log_line(response, request)
        if response.entry and response.entry.error:
            self._fit = False  # A failure can leave a lock held or a module half imported.
        if response.resident is False:
            self._end_server()
        status, *texts = response.reply
        outputs = [str(text).encode(errors="backslashreplace") for text in texts]
        log = os.fsencode(audit.log_files(request.environ)[1])
        return protocol.ANSWER + protocol.packed(bytes([status]), *outputs, log, line)


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _log_line(response: Response, request: Request) -> bytes:
    """The client appends it: a line written here would stay even if the answer never arrived."""
    line = b""
    with suppress(Exception, Overdue):  # A log that cannot be written changes no verdict.
        if line := call.log_line(response, request.environ):
            audit.make_room(request.environ)
    return line


class _Clock:
    """Keeps a call's deadline, and tells the client that the work goes on."""

    def __init__(self, client: socket.socket) -> None:
        self._client, self.deadline = client, Deadline()

    def __enter__(self) -> _Clock:
        signal.setitimer(signal.ITIMER_REAL, BEAT_SECONDS, BEAT_SECONDS)
        # No Python handler can interrupt the C parser. This signal has none, and ends the process.
        signal.setitimer(signal.ITIMER_PROF, PROCESSOR_SECONDS + 2)
        return self

    def __exit__(self, *failure: object) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)

    def beat(self) -> None:
        try:
            self._client.send(protocol.WORKING)
        except OSError:
            raise SystemExit from None  # The call has gone to one process, or the host has dropped it.
        self.deadline.check()
