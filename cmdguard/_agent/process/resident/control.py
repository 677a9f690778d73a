"""Starting a server behind a call that found none, asking after the user's servers, and stopping them."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from cmdguard._agent.process.resident import protocol, sockets
from cmdguard._core import places
from cmdguard._core.platform import claim_folder
from cmdguard._core.record import NamedTuple

_PATIENCE_SECONDS = 3
_TIME_TO_START_SECONDS = 10


class Server(NamedTuple):
    socket: str
    process: int | None  # None if it did not answer.


def start_server(path: str, *, hung: bool) -> None:
    """For a process that is about to exit. The socket is made here, so that the very next call finds it."""
    folder = os.path.dirname(path)
    places.make_private_folder(folder)
    if not sockets.is_private(folder):
        return
    os.chdir("/")
    if not claim_folder(folder):  # Of many first calls, one gets past this.
        return
    if _is_served(path) and not (hung and time.time() - os.lstat(path).st_mtime > _TIME_TO_START_SECONDS):
        return
    listener = sockets.listen(path)
    code = f"import sys; sys.path[:] = {sys.path!a}; from {__package__}.server import main; main()"
    subprocess.Popen(
        [sys.executable, "-I", "-S", "-X", "utf8", "-c", code, path, str(os.lstat(path).st_ino)],
        # Each call brings its own environment. An interpreter may need these to start at all.
        env={name: value for name, value in os.environ.items() if name.endswith("LD_LIBRARY_PATH")},
        stdin=listener.fileno(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _is_served(path: str) -> bool:
    try:
        sockets.connect(path, timeout=0).close()
    except BlockingIOError:
        return True  # Its queue is full.
    except OSError:
        return False
    return True


def running(environ: Mapping[str, str]) -> list[Server]:
    """There is one for each installation that has been in use."""
    return [server for path in _paths(environ) if (server := _ask(path, protocol.STATUS))]


def stop(environ: Mapping[str, str]) -> list[Server]:
    """One that does not answer loses its socket, and so exits as soon as it runs again."""
    stopped = []
    for path in _paths(environ):
        if server := _ask(path, protocol.STOP):
            stopped.append(server)
        if not (server and server.process):
            with suppress(FileNotFoundError):
                os.unlink(path)
    return stopped


def _paths(environ: Mapping[str, str]) -> list[str]:
    folder = sockets.folder(environ)
    if not os.path.isdir(folder) or not sockets.is_private(folder):
        return []
    return sorted(entry.path for entry in os.scandir(folder) if entry.name.endswith(".sock"))


def _ask(path: str, request: bytes) -> Server | None:
    try:
        with sockets.connect(path, _PATIENCE_SECONDS) as server, server.makefile("rb") as stream:
            server.sendall(protocol.packed(request))
            stream.read(len(protocol.ANSWER))
            return Server(path, int(protocol.read_field(stream)))
    except (TimeoutError, BlockingIOError, ValueError):
        return Server(path, None)
    except OSError:
        return None
