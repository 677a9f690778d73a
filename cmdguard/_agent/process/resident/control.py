"""Asking after the user's servers, and stopping them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from cmdguard._agent.process.resident import protocol, sockets

_PATIENCE_SECONDS = 3


class Server(NamedTuple):
    socket: str
    process: int | None  # None if it did not answer.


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
