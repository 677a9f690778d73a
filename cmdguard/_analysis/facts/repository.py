"""Finding a git work tree, without git."""

from __future__ import annotations

from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import ancestry

if TYPE_CHECKING:
    from collections.abc import Iterable


def work_tree(path: str) -> str | None:
    for folder in ancestry(path):
        if os.path.lexists(f"{folder.rstrip('/')}/.git"):
            return folder
    return None


def by_work_tree(paths: Iterable[str]) -> dict[str | None, list[str]]:
    """The paths of each work tree. Each folder is searched once, however many of them lie in it."""
    around: dict[str, str | None] = {}
    found: dict[str | None, list[str]] = {}
    for path in paths:
        folder = path.rpartition("/")[0] or "/"
        if folder not in around:
            around[folder] = work_tree(folder)
        found.setdefault(path if os.path.lexists(path + "/.git") else around[folder], []).append(path)
    return found
