"""Starting a server behind a call that found none."""

from __future__ import annotations

import fcntl
import os
import subprocess
import sys
import time

from cmdguard._agent.process.resident import sockets
from cmdguard._core import places

_TIME_TO_START_SECONDS = 10


def start_server(path: str, *, hung: bool) -> None:
    """For a process that is about to exit. The socket is made here, so that the very next call finds it."""
    folder = os.path.dirname(path)
    places.make_private_folder(folder)
    if not sockets.is_private(folder):
        return
    os.chdir("/")
    # Of many first calls, one gets past this. The lock ends with this process.
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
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
