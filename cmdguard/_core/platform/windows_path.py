"""`os.path` on Windows, for paths that are spelled `/c/Users/dev`. Any other spelling is accepted too."""

from __future__ import annotations

import ntpath
import os
import posixpath
import stat
from posixpath import commonpath, commonprefix, normpath, splitext

from cmdguard._core.drives import from_windows, has_drive, to_windows

__all__ = ["commonpath", "commonprefix", "normpath", "splitext"]

_LONGEST_PLAIN_PATH = 240  # Short of MAX_PATH by the room that Windows keeps for a file's name.
_JUNCTION = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT


def native(path: str) -> str:
    """As Windows' own programs take it."""
    path = from_windows(path)
    if (path + "/").startswith("/tmp/") and (temporary := os.environ.get("TEMP")):
        path = from_windows(temporary) + path[len("/tmp") :]  # Git Bash mounts it there.
    return to_windows(path)


def unlimited(path: str | os.PathLike[str]) -> str:
    """As a system call takes it, however long it is."""
    text = native(os.fspath(path))
    if len(text) <= _LONGEST_PLAIN_PATH:
        return text
    text = ntpath.abspath(text)
    return "\\\\?\\UNC" + text[1:] if text.startswith("\\\\") else "\\\\?\\" + text


def is_junction(info: os.stat_result) -> bool:
    return getattr(info, "st_reparse_tag", 0) == _JUNCTION


def isabs(path: str) -> bool:
    return path.startswith(("/", "\\")) or has_drive(path)


def join(first: str, *rest: str) -> str:
    return posixpath.join(first, *map(from_windows, rest))


def split(path: str) -> tuple[str, str]:
    return posixpath.split(path.replace("\\", "/"))


def dirname(path: str) -> str:
    return split(path)[0]


def basename(path: str) -> str:
    return split(path)[1]


def abspath(path: str | os.PathLike[str]) -> str:
    text = from_windows(os.fspath(path))
    return normpath(text if text.startswith("/") else f"{from_windows(os.getcwd())}/{text}")


def relpath(path: str, start: str = ".") -> str:
    ours, theirs = ([*filter(None, abspath(each).split("/"))] for each in (path, start))
    while ours and theirs and ours[0].lower() == theirs[0].lower():
        del ours[0], theirs[0]
    return "/".join([".." for _ in theirs] + ours) or "."


def expanduser(path: str | os.PathLike[str]) -> str:
    return from_windows(ntpath.expanduser(path))


def realpath(path: str) -> str:
    """It also settles letter case, short names such as PROGRA~1, and drives made by `subst`."""
    whole = abspath(path)
    text = native(whole)
    if whole == "/" or (not ntpath.splitdrive(text)[0] and not ntpath.lexists(text)):
        return whole  # Such as /var/tmp/x, which only a shell's own mounts give a meaning.
    return normpath(from_windows(ntpath.realpath(text)))


def exists(path: str) -> bool:
    return ntpath.exists(unlimited(path))


def lexists(path: str) -> bool:
    return ntpath.lexists(unlimited(path))


def isdir(path: str) -> bool:
    return ntpath.isdir(unlimited(path))


def isfile(path: str) -> bool:
    return ntpath.isfile(unlimited(path))


def islink(path: str) -> bool:
    """A junction counts as a link."""
    try:
        info = os.lstat(unlimited(path))
    except (OSError, ValueError):
        return False
    return stat.S_ISLNK(info.st_mode) or is_junction(info)


def getsize(path: str) -> int:
    return ntpath.getsize(unlimited(path))
