"""Paths as values: where one leads from a folder."""

from __future__ import annotations

from cmdguard._core.platform import WINDOWS, os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import FIRST_PLACEHOLDER, Value, compact, known, known_prefix, literal

if TYPE_CHECKING:
    from collections.abc import Iterable

STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")


def under(folder: Value, path: Value) -> Value:
    """The path as seen from the folder. One that starts with an unknown may be absolute, so it stays."""
    if path and (WINDOWS or _may_be_of_windows(path)):
        path = _respelled(folder, path)
    if path and (
        path[0].text[0] == "/" if path[0].kind in ("text", "glob") else "name" not in path[0].traits
    ):
        return path
    return folder + literal("/") + path


def _may_be_of_windows(path: Value) -> bool:
    start = path[0].text if len(path) == 1 or len(path[0].text) > 1 else path[0].text + path[1].text
    return start[1:2] == ":" or start[:2] in ("\\\\", "//")


def _respelled(folder: Value, path: Value) -> Value:
    """A drive's path is absolute on every platform. Only on Windows does any other hold backslashes."""
    from cmdguard._core import drives

    path = compact(path)
    start = path[0].text if path and path[0].kind in ("text", "glob") else ""
    if not (WINDOWS or drives.is_windows_path(start)):
        return path
    rest = tuple(
        [p._replace(text=p.text.replace("\\", "/")) if p.kind in ("text", "glob") else p for p in path]
    )
    if not start:
        return rest
    here = known_prefix(folder)
    if start.lower() == "nul" and len(path) == 1:
        start = "/dev/null"
    elif start[1:2] == ":" and start[0].isalpha() and not drives.has_drive(start):
        # `C:x` starts from the drive's own current folder, which we know only for the drive that we are on.
        start = ("./" if drives.drive_of(here) == start[0].lower() else start[:2] + "/") + start[2:]
    return (path[0]._replace(text=drives.from_windows(start, drives.mount_around(here))), *rest[1:])


def absolute(folder: Value, path: Value) -> str | None:
    text = known(under(folder, path))
    return os.path.normpath("/" + text.lstrip("/")) if text else None


def join_paths(parts: Iterable[Value], *, from_root: bool = False) -> Value:
    """With `from_root`, an absolute part discards those before it, as in Python."""
    path: Value = ()
    for part in filter(None, parts):
        is_rooted = part[0].kind == "text" and part[0].text[0] == "/"
        if not path or (is_rooted and from_root):
            path = part
        else:
            path = compact((*path, *literal("" if is_rooted or path[-1].text.endswith("/") else "/"), *part))
    return path


def split_path(path: Value) -> tuple[Value, Value] | None:
    """The folder, which is empty for a bare name, and the last name. None if an unknown may hold a slash."""
    for index in reversed(range(len(path))):
        piece = path[index]
        head, slash, tail = piece.text.rpartition("/")
        if piece.kind not in ("text", "glob") or max(tail, default="") >= FIRST_PLACEHOLDER:
            return None
        if slash:
            folder = compact((*path[:index], piece._replace(text=head))) or literal("/")
            return folder, compact((piece._replace(text=tail), *path[index + 1 :]))
    return (), path
