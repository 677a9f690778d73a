"""The audit log, which many hooks append to at once. docs/audit.md describes its format."""

from __future__ import annotations

from cmdguard._core import places
from cmdguard._core.limits import MAX_LOG_BYTES
from cmdguard._core.platform import lock, native, os, turn_over
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping


def log_files(environ: Mapping[str, str]) -> tuple[str, str]:
    """The older half of the log, and the half that is being written."""
    folder = places.state_dir(environ)
    return native(f"{folder}/log.1.jsonl"), native(f"{folder}/log.jsonl")


def make_room(environ: Mapping[str, str]) -> None:
    """Turn a full log over, for a line that the resident server's client is about to append."""
    if os.stat(log_files(environ)[1]).st_size > MAX_LOG_BYTES:
        append(b"", environ)


def append(line: bytes, environ: Mapping[str, str]) -> None:
    older, path = log_files(environ)
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK
    if not os.path.exists(path):
        places.make_private_folder(os.path.dirname(path))
    while True:
        with open(os.open(path, flags, 0o600), "a+b", buffering=0) as log:
            lock(log)
            status = os.fstat(log.fileno())
            if not os.path.exists(path) or os.stat(path).st_ino != status.st_ino:
                continue  # Another hook has just turned the log over.
            if status.st_size > MAX_LOG_BYTES:
                turn_over(log, path, older)
                continue
            # After a write that a full disk cut short, start on a new line.
            log.seek(max(status.st_size - 1, 0))
            is_torn = log.read(1) not in (b"", b"\n")
            log.write(b"\n" + line if is_torn else line)
            return
