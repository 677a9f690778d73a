"""Whether the server may do all that a client may. It keeps the limits and the sandbox of its first host."""

from __future__ import annotations

import os
import resource
import socket
import struct
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from cmdguard._core import places

assert sys.platform != "win32"

_SIZES = (resource.RLIMIT_FSIZE, resource.RLIMIT_AS)
_LIMITS = (*_SIZES, resource.RLIMIT_DATA, resource.RLIMIT_NOFILE, resource.RLIMIT_NPROC)


def raise_limits() -> None:
    """As far as any process may."""
    for limit in _LIMITS:
        with suppress(OSError, ValueError):
            resource.setrlimit(limit, (resource.getrlimit(limit)[1],) * 2)


if sys.platform == "linux":

    def can_act_for(client: socket.socket, folder: str, environ: Mapping[str, str]) -> bool:
        (process,) = struct.unpack_from("=i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        try:
            # The kernel refuses this if the client is outside our Landlock sandbox, or has more capabilities.
            os.readlink(f"/proc/{process}/cwd")
            (our_groups, our_filters), (groups, filters) = _own_status(), _status(str(process))
            limits = [(resource.getrlimit(each)[0], resource.prlimit(process, each)[0]) for each in _LIMITS]
        except OSError:
            return False
        return (
            our_groups >= groups
            and our_filters <= filters
            and all(ours == resource.RLIM_INFINITY or 0 <= theirs <= ours for ours, theirs in limits)
        )

    @cache
    def _own_status() -> tuple[set[bytes], int]:
        """Only a process itself can change these."""
        return _status("self")

    def _status(process: str) -> tuple[set[bytes], int]:
        """Its groups, and how many filters its system calls pass through."""
        with open(f"/proc/{process}/status", "rb", buffering=0) as file:
            text = file.readall()
        groups, filters = (
            text.partition(b"\n%s:" % name)[2].partition(b"\n")[0] for name in (b"Groups", b"Seccomp_filters")
        )
        return set(groups.split()), int(filters or 0)

else:

    def can_act_for(client: socket.socket, folder: str, environ: Mapping[str, str]) -> bool:
        """Another process's rights cannot be seen here, so this tries those that a call needs."""
        return (
            all(resource.getrlimit(limit)[0] == resource.RLIM_INFINITY for limit in _SIZES)
            and all(os.access(each, os.R_OK | os.X_OK) for each in (folder, places.home(environ)))
            and os.access(places.state_dir(environ), os.W_OK)
        )
