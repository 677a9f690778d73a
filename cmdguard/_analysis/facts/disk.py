"""Answers from this machine's disk. Asking changes nothing."""

from __future__ import annotations

import os
import stat

from cmdguard._analysis.facts import Facts, Unavailable, size_limit
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.facts import Answer, Question
    from cmdguard._core.values import Search


def disk_facts(session_start: float | None = None) -> Facts:
    """With no session, all uncommitted content counts as the user's work."""
    return Facts(Disk(session_start).answer)


class Disk:
    def __init__(self, session_start: float | None) -> None:
        self._session_start = session_start
        self._real_folders: dict[str, str] = {}

    def answer(self, question: Question) -> Answer:
        try:
            return getattr(self, str(question[0]))(*question[1:])
        except Unavailable as problem:
            return str(problem)
        except (OSError, ValueError):  # ValueError: a name that no file can have.
            return question[1] if question[0] == "resolve" else None

    def kind(self, path: str) -> str:
        mode = os.stat(path).st_mode
        return "file" if stat.S_ISREG(mode) else "folder" if stat.S_ISDIR(mode) else "other"

    def resolve(self, path: str) -> str:
        folder, name = os.path.split(path)
        if name in ("", ".", "..") or os.path.islink(path):
            return os.path.realpath(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        return os.path.join(self._real_folders[folder], name)

    def text(self, path: str) -> tuple[str, str] | None:
        # Opening a FIFO or a device can hang or act, and so can reading some "regular" files of the kernel's.
        if self.kind(path) != "file" or self.resolve(path).startswith(("/proc/", "/sys/")):
            return None
        limit = size_limit(path)
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            data = file.read(128)
            if b"\0" in data:
                return None
            data += file.read(limit + 1 - len(data))
        # A self-extracting installer is a script with an archive after it.
        head, binary, _ = data[:limit].partition(b"\0")
        cut = "binary" if binary else "size" if len(data) > limit else ""
        return head.decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n"), cut

    def work_trees(self, folder: str) -> list[str]:
        top = work_tree(folder)
        if top is None:
            return []
        store = os.path.join(top, ".git")
        if not os.path.isdir(store):
            own = self._pointer(store, top)
            store = self._pointer(os.path.join(own, "commondir"), own) if own else ""
        trees = [top, os.path.dirname(store)] if os.path.basename(store) == ".git" else [top]
        linked = os.path.join(store, "worktrees")
        for name in sorted(os.listdir(linked)) if store and os.path.isdir(linked) else ():
            trees.append(os.path.dirname(self._pointer(f"{linked}/{name}/gitdir", f"{linked}/{name}")))
        return [tree for tree in dict.fromkeys(trees) if tree]

    def _pointer(self, file: str, base: str) -> str:
        found = self.answer(("text", file))
        return os.path.normpath(os.path.join(base, found[0].removeprefix("gitdir:").strip())) if found else ""

    def glob(self, pattern: str) -> list[str]:
        from cmdguard._analysis.facts.listing import expand_glob

        return expand_glob(pattern)

    def select(self, root: str, search: Search, skip: tuple[str, ...]) -> list[str]:
        from cmdguard._analysis.facts.listing import select

        return select(root, search, skip)

    def status(self, paths: tuple[str, ...]) -> list[tuple[str, str, bool]]:
        from cmdguard._analysis.facts.git import status

        return [(path, state, self._predates_session(path)) for path, state in status(paths)]

    def _predates_session(self, path: str) -> bool:
        try:
            return self._session_start is None or os.lstat(path).st_mtime < self._session_start
        except OSError:
            return False
