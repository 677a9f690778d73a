"""Which files on this machine's disk a glob or a filter selects."""

from __future__ import annotations

import fnmatch
import functools
import os
import re
import stat
import time

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.filters import Visit, operands, words
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import is_pattern, matches

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._core.values import Search, Test

    Status = Callable[[tuple[str, ...]], list[tuple[str, str, bool]]]

MAX_ENTRIES = 200_000


class _Lister:
    def __init__(self) -> None:
        self._seen = 0

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        found = []
        try:
            with os.scandir(folder) as listing:
                for entry in listing:
                    found.append(entry)
                    if self._seen + len(found) > MAX_ENTRIES:
                        raise Unavailable(f"it would take a look at more than {MAX_ENTRIES:,} files")
        except OSError:
            pass  # What we cannot list, the command cannot either.
        self._seen += len(found)
        return found


def expand_glob(pattern: str) -> list[str]:
    """Like the standard library's glob, but bounded, and with bash's bracket expressions."""
    lister, paths = _Lister(), [""]
    for segment in filter(None, pattern.split("/")):
        if segment == "**":
            # Bash needs globstar for this, but zsh and other languages do not.
            for path in paths:
                paths += [
                    e.path for e in lister.entries(path or "/") if e.name[0] != "." and not e.is_symlink()
                ]
        elif is_pattern(segment):
            paths = [
                f"{path}/{entry.name}"
                for path in paths
                for entry in lister.entries(path or "/")
                if matches(segment, entry.name) and (segment[0] == "." or entry.name[0] != ".")
            ]
        else:
            paths = [f"{path}/{segment}" for path in paths]
    return sorted(filter(os.path.isdir if pattern.endswith("/") else os.path.lexists, paths))


def select(root: str, search: Search, skip: tuple[str, ...], status: Status) -> list[str]:
    spelled, least, greatest, test = search
    lister, selected, skipped = _Lister(), [], frozenset(skip)
    pending = [(root, spelled, os.path.isdir(root), 0)] if os.path.lexists(root) else []
    if test[0] == "and" and test[1:] and (first := operands(test)[0])[0] == "git":
        changed = [path for path, state, _ in status((root,)) if state in first[1:]]
        pending = [(path, spelled + path[len(root) :], False, least) for path in changed]
    while pending:
        path, printed, is_folder, depth = pending.pop()
        visit = _RealPath(path, printed, is_folder)
        if depth >= least:
            visit.run(test, certain=True)
        if visit.taken:
            selected.append(path)
        if is_folder and depth < greatest and not visit.pruned and (not depth or visit.name not in skipped):
            above = printed.rstrip("/")
            pending += [
                (entry.path, f"{above}/{entry.name}", entry.is_dir(follow_symlinks=False), depth + 1)
                for entry in lister.entries(path)
            ]
    return sorted(selected)


@functools.cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


class _RealPath(Visit):
    def __init__(self, path: str, printed: str, is_folder: bool) -> None:
        super().__init__(is_folder)
        self.path, self.printed = path, printed
        self.name = printed.rstrip("/").rpartition("/")[2]

    def passes(self, test: Test) -> bool | None:
        kind, *given = words(test)
        if kind == "git":
            return True  # `select` starts from these files.
        if kind in ("name", "path"):
            return matches(given[0], self.name if kind == "name" else self.printed)
        if kind == "names":
            return bool(_any_of(tuple(given)).match(self.name.lower()))
        if kind in ("iname", "ipath"):
            return matches(given[0].lower(), (self.name if kind == "iname" else self.printed).lower())
        try:
            return self._inspect(kind, *given)
        except (OSError, ValueError):
            return None

    def _inspect(self, kind: str, argument: str = "") -> bool:
        if kind == "type" and (self.is_folder or argument == "d"):
            return self.is_folder and "d" in argument
        info = os.lstat(self.path)
        if kind == "type":
            return stat.filemode(info.st_mode)[0].replace("-", "f") in argument
        if kind == "empty":
            return not os.listdir(self.path) if self.is_folder else info.st_size == 0
        age = (time.time() - info.st_mtime) / 60
        age = age // 1440 if kind == "mtime" else age
        bound = float(argument.lstrip("+-"))
        return (
            age > bound if argument[0] == "+" else age < bound if argument[0] == "-" else abs(age - bound) < 1
        )
