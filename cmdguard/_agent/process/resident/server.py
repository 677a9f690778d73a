"""The server's first process. It answers nothing itself, so no call can harm it: it only keeps workers."""

from __future__ import annotations

import gc
import importlib
import os
import select
import signal
import socket
import sys
import time

from cmdguard._agent.process.resident import confinement, worker
from cmdguard._agent.process.resident.freshness import Installation
from cmdguard._agent.process.resident.sockets import Address

assert sys.platform != "win32"

MAX_WORKERS = 3
_CHECK_SECONDS = 1
_QUEUE_SECONDS = 0.01  # A call that has waited so long gets a worker of its own.
# What most calls need, so that a new worker is quick at once.
_PRELOADED = ("_policy.judge", "_analysis.facts.disk", "_analysis.facts.git", "_agent.session.stops")


def main() -> None:
    """Standard input is the listening socket. The arguments are its path and its inode."""
    _reset_signals()
    confinement.raise_limits()
    address = Address(sys.argv[1], int(sys.argv[2]))
    try:
        for module in _PRELOADED:
            importlib.import_module(f"cmdguard.{module}")
        installation = Installation()
        # An upgrade while those were imported could have left parts of two versions here.
        if installation.last_file_change_ns <= os.lstat(address.path).st_ctime_ns:
            _keep_workers(_listener(), address, installation)
    finally:
        address.give_up()


def _reset_signals() -> None:
    """The host's choices are inherited."""
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit())


def _listener() -> socket.socket:
    listener = socket.socket(fileno=os.dup(0))
    listener.setblocking(False)
    os.dup2(1, 0)
    return listener


def _keep_workers(listener: socket.socket, address: Address, installation: Installation) -> None:
    # Either side ends the other through this pair: a worker by writing, and this process by exiting.
    ours, theirs = socket.socketpair()
    gc.freeze()  # Or a worker's collector would copy each page that it shares with this process.

    def fork(*, spare: bool) -> int:
        if child := os.fork():
            return child
        try:
            ours.close()
            worker.Worker(listener, theirs, address, installation).serve(spare=spare)
        finally:
            os._exit(0)

    main_worker, spares = fork(spare=False), set[int]()
    while address.is_ours():
        ready = select.select([listener, ours], [], [], _CHECK_SECONDS)[0]
        if ours in ready:
            return
        if _has_exited(main_worker):
            main_worker = fork(spare=False)
            time.sleep(_QUEUE_SECONDS)
        spares = {spare for spare in spares if not _has_exited(spare)}
        if ready and _queue_lasts(listener) and len(spares) + 1 < MAX_WORKERS:
            spares.add(fork(spare=True))


def _has_exited(child: int) -> bool:
    return os.waitpid(child, os.WNOHANG)[0] == child


def _queue_lasts(listener: socket.socket) -> bool:
    """Looks several times, lest each look merely meet another call that has just arrived."""
    for _ in range(4):
        time.sleep(_QUEUE_SECONDS / 4)
        if not select.select([listener], [], [], 0)[0]:
            return False
    return True
