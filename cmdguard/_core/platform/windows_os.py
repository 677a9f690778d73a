"""As much of `os` as cmdguard uses on users' paths, made to behave on Windows as it does on POSIX."""

from __future__ import annotations

import _winapi
import os
import stat as modes
import sys
import time
from os import (
    O_APPEND,
    O_CREAT,
    O_EXCL,
    O_RDONLY,
    O_RDWR,
    O_WRONLY,
    PathLike,
    close,
    cpu_count,
    curdir,
    devnull,
    environ,
    fsdecode,
    fsencode,
    fspath,
    fstat,
    pathsep,
    stat_result,
    truncate,
    urandom,
)
from typing import Generic, TypeVar

from cmdguard._core.drives import from_windows
from cmdguard._core.platform import windows_path as path
from cmdguard._core.platform.windows_path import is_junction, native, unlimited

__all__ = ["O_APPEND", "O_CREAT", "O_EXCL", "O_RDONLY", "O_RDWR", "O_WRONLY", "close", "curdir", "environ"]
__all__ += ["fsdecode", "fsencode", "fspath", "fstat", "path", "stat_result", "urandom"]
__all__ += ["PathLike", "cpu_count", "devnull", "pathsep", "truncate"]

assert sys.platform == "win32"

O_NONBLOCK = O_NOFOLLOW = 0  # No FIFO lies among the files, and callers look for a link first.
_TRIES = 20
_Text = TypeVar("_Text", bound=str)


def getcwd() -> str:
    return from_windows(os.getcwd())


def stat(place: str, *, follow_symlinks: bool = True) -> stat_result:
    return os.stat(unlimited(place)) if follow_symlinks else lstat(place)


def lstat(place: str) -> stat_result:
    """A junction is shown as the link that it is, and not as a folder."""
    info = os.lstat(unlimited(place))
    if not is_junction(info):
        return info
    times = {name: getattr(info, name) for name in ("st_mtime", "st_mtime_ns", "st_ctime", "st_ctime_ns")}
    return stat_result((modes.S_IFLNK | 0o777, *info[1:]), times)


def readlink(place: str) -> str:
    return from_windows(os.readlink(unlimited(place)))


def symlink(target: str, place: str) -> None:
    destination = unlimited(path.normpath(path.join(path.dirname(place), target)))
    try:
        os.symlink(native(target), unlimited(place), os.path.isdir(destination))
    except OSError:
        if not os.path.isdir(destination):
            raise
        _winapi.CreateJunction(destination, unlimited(place))  # It needs no privilege.


def open(place: str, flags: int, mode: int = 0o777) -> int:
    return os.open(unlimited(place), flags | os.O_BINARY, mode)


def replace(source: str, destination: str) -> None:
    """Windows will not replace a file that is read-only, or that a hook or a virus scanner has open."""
    for left in reversed(range(_TRIES)):
        try:
            return os.replace(unlimited(source), unlimited(destination))
        except PermissionError:
            if not left or not path.isfile(destination):
                raise
            chmod(destination, modes.S_IWRITE)
            time.sleep(0.01)


def rename(source: str, destination: str) -> None:
    os.replace(unlimited(source), unlimited(destination))


def unlink(place: str | DirEntry[str]) -> None:
    try:
        os.unlink(unlimited(place))
    except PermissionError:
        os.chmod(unlimited(place), modes.S_IWRITE)  # Read-only.
        os.unlink(unlimited(place))


def makedirs(place: str, mode: int = 0o777, exist_ok: bool = False) -> None:
    os.makedirs(unlimited(place), mode, exist_ok)


def chmod(place: str, mode: int) -> None:
    os.chmod(unlimited(place), mode)


def utime(place: str, times: tuple[float, float] | None = None) -> None:
    os.utime(unlimited(place), times)


def listdir(folder: str) -> list[str]:
    return os.listdir(unlimited(folder))


class DirEntry(Generic[_Text]):
    """Its path begins as the folder's was given."""

    def __init__(self, folder: str, entry: os.DirEntry[str]) -> None:
        self.name, self.path, self._entry = entry.name, f"{folder.rstrip('/')}/{entry.name}", entry

    def __fspath__(self) -> str:
        return self.path

    def is_symlink(self) -> bool:
        return self._entry.is_symlink() or is_junction(self._entry.stat(follow_symlinks=False))

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._entry.is_dir() and (follow_symlinks or not self.is_symlink())

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._entry.is_file(follow_symlinks=follow_symlinks)

    def stat(self, *, follow_symlinks: bool = True) -> stat_result:
        return stat(self.path, follow_symlinks=follow_symlinks)  # A listing's own has no file number.


class scandir:
    def __init__(self, folder: str) -> None:
        self._folder, self._entries = folder, os.scandir(unlimited(folder))

    def __iter__(self) -> scandir:
        return self

    def __next__(self) -> DirEntry[str]:
        return DirEntry(self._folder, next(self._entries))

    def __enter__(self) -> scandir:
        return self

    def __exit__(self, *failure: object) -> None:
        self._entries.close()
