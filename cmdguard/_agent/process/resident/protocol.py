"""What passes over the socket. A field is its size, in four bytes of this machine's order, and its bytes.

| Request                                                    | Answer                                        |
| `call-v1`, view, ticket, umask, folder, environment, event | status, stdout, stderr, log's path, log line  |
| `status-v1` or `stop-v1`                                   | the server's process id                       |

An answer begins with `=`. Before it may come dots, which say that the work goes on. A server that will not
answer closes the connection. Compiled clients outlive upgrades, so a change needs a request of a new name.
"""

from __future__ import annotations

import os
import struct
from io import BufferedIOBase

CALL, STATUS, STOP = b"call-v1", b"status-v1", b"stop-v1"
WORKING, ANSWER = b".", b"="
_SIZE = struct.Struct("=I")
_MAX_FIELD_BYTES = 16 << 20


def packed(*fields: bytes) -> bytes:
    return b"".join([_SIZE.pack(len(field)) + field for field in fields])


def read_field(stream: BufferedIOBase) -> bytes:
    (size,) = _SIZE.unpack(_read(stream, _SIZE.size))
    if size > _MAX_FIELD_BYTES:
        raise ConnectionError("a field is too large")
    return _read(stream, size)


def _read(stream: BufferedIOBase, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise ConnectionError("the message was cut short")
    return data


def view() -> bytes:
    """Tells apart processes that see different files under the same paths."""
    mounts = "/proc/self/ns/mnt"
    return b"%d %d" % (os.stat("/").st_ino, os.stat(mounts).st_ino if os.path.exists(mounts) else 0)
