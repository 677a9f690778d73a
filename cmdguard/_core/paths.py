"""Paths as values: where one leads from a folder."""

from __future__ import annotations

import os

from cmdguard._core.values import Value, known, literal

STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")


def under(folder: Value, path: Value) -> Value:
    """The path as seen from the folder. One that starts with an unknown may be absolute, so it stays."""
    if path and (
        path[0].text[0] == "/" if path[0].kind in ("text", "glob") else "name" not in path[0].traits
    ):
        return path
    return folder + literal("/") + path


def absolute(folder: Value, path: Value) -> str | None:
    text = known(under(folder, path))
    return os.path.normpath("/" + text.lstrip("/")) if text else None
