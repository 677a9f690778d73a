"""The server's socket: where it lies, and who may be at its other end."""

from __future__ import annotations

import os
import socket
import stat
import struct
import sys
from collections.abc import Mapping
from contextlib import chdir, suppress

from cmdguard._core.places import RESIDENT

_BACKLOG = 256

if sys.platform == "win32":  # It has no server, but `doctor` imports this.
    _FAMILY, _user = socket.AF_UNSPEC, int
else:
    _FAMILY, _user = socket.AF_UNIX, os.geteuid


def folder(environ: Mapping[str, str]) -> str:
    """The client works this out too."""
    return RESIDENT.path(environ)


def is_private(path: str) -> bool:
    """Some systems ignore a socket's own mode, so it is the folder that keeps others out."""
    status = os.lstat(path)
    return stat.S_ISDIR(status.st_mode) and status.st_uid == _user() and not status.st_mode & 0o077


def peer_is_this_user(connection: socket.socket) -> bool:
    # Linux gives (process, user, group). The BSDs' LOCAL_PEERCRED gives (version, user, groups).
    level, option = 0, 1
    if sys.platform == "linux":
        level, option = socket.SOL_SOCKET, socket.SO_PEERCRED
    user: int = struct.unpack_from("=II", connection.getsockopt(level, option, 128))[1]
    return user == _user()


def connect(path: str, timeout: float) -> socket.socket:
    connection = socket.socket(_FAMILY)
    try:
        connection.settimeout(timeout)
        with chdir(os.path.dirname(path)):  # An address has room for only about 100 bytes.
            connection.connect(os.path.basename(path))
        if not peer_is_this_user(connection):
            raise PermissionError("another user is listening")
    except OSError:
        connection.close()
        raise
    return connection


def listen(path: str) -> socket.socket:
    """Takes the place of any socket that was there, whose server then exits."""
    listener, draft = socket.socket(_FAMILY), "draft"
    with chdir(os.path.dirname(path)):
        with suppress(FileNotFoundError):
            os.unlink(draft)
        listener.bind(draft)
        os.chmod(draft, 0o600)
        listener.listen(_BACKLOG)
        os.replace(draft, path)
    return listener


class Address:
    """The path of a listening socket, which anyone may delete or give to another server."""

    def __init__(self, path: str, inode: int) -> None:
        self.path, self._inode = path, inode

    def is_ours(self) -> bool:
        try:
            return os.lstat(self.path).st_ino == self._inode and is_private(os.path.dirname(self.path))
        except OSError:
            return False

    def give_up(self) -> None:
        if self.is_ours():
            with suppress(OSError):
                os.unlink(self.path)
