"""Which files on this machine's disk a glob or a filter selects."""

from __future__ import annotations

import fnmatch
import functools
import re
import stat
import time

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.searches import Visit, operands, words
from cmdguard._core.limits import MAX_SEARCHED_BYTES, MAX_SEARCHED_ENTRIES
from cmdguard._core.platform import WINDOWS, native, os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import folded
from cmdguard._core.wildcards import is_pattern, matches

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._core.values import Search, Test

    Status = Callable[[tuple[str, ...]], list[tuple[str, str, bool]]]

_UNITS = {"c": 1, "w": 2, "b": 512, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}
# How `git status --short` may start the line of a file in each state.
_STATUS_CODES = {
    "untracked": ("??",),
    "added": ("A ", "AM"),
    "modified": (" M", "M ", "MM"),
    "conflicted": ("UU",),
}


class _Lister:
    def __init__(self) -> None:
        self._seen = 0

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        found = []
        try:
            with os.scandir(folder) as listing:
                for entry in listing:
                    found.append(entry)
                    if self._seen + len(found) > MAX_SEARCHED_ENTRIES:
                        raise Unavailable(f"it would take a look at more than {MAX_SEARCHED_ENTRIES:,} files")
        except OSError:
            pass  # What we cannot list, the command cannot either.
        self._seen += len(found)
        return found


def expand_glob(pattern: str) -> list[str]:
    """Like the standard library's glob, but bounded, and with bash's bracket expressions."""
    lister, paths, segment = _Lister(), [""], ""
    for segment in filter(None, pattern.split("/")):
        if segment == "**":
            # Bash needs globstar for this, but zsh and other languages do not.
            for path in paths:
                paths += [
                    e.path for e in lister.entries(path or "/") if e.name[0] != "." and not e.is_symlink()
                ]
        elif is_pattern(segment):
            fold = folded if WINDOWS else str  # Elsewhere a shell's patterns heed case on any disk.
            paths = [
                f"{path}/{entry.name}"
                for path in paths
                for entry in lister.entries(path or "/")
                if matches(fold(segment), fold(entry.name)) and (segment[0] in ".@" or entry.name[0] != ".")
            ]
        else:
            paths = [f"{path}/{segment}" for path in paths]
    if pattern.endswith("/"):
        return sorted(filter(os.path.isdir, paths))
    return sorted(paths if is_pattern(segment) and segment != "**" else filter(os.path.lexists, paths))


def select(root: str, search: Search, skip: tuple[str, ...], status: Status) -> list[str]:
    spelled, least, greatest, test = search
    lister, selected, skipped = _Lister(), [], frozenset(skip)
    pending = [(root, spelled, os.path.isdir(root), 0)] if os.path.lexists(root) else []
    changed: dict[str, str] = {}
    if test[0] == "and" and test[1:] and (first := operands(test)[0])[0] == "git":
        changed = {path: state for path, state, _ in status((root,)) if state in first[1:]}
        pending = [(path, spelled + path[len(root) :], False, least) for path in changed]
    while pending:
        path, printed, is_folder, depth = pending.pop()
        visit = _RealPath(path, printed, is_folder, changed.get(path, ""))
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
    """A search's tests, answered for one path on the disk."""

    def __init__(self, path: str, printed: str, is_folder: bool, state: str = "") -> None:
        super().__init__(is_folder)
        self.path, self.printed, self._state = path, printed, state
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
        if kind == "regex":
            fits = {bool(re.search(given[0], line)) for line in self._lines(given[1])}
            return fits.pop() if len(fits) == 1 else None
        try:
            return self._inspect(kind, *given)
        except (OSError, ValueError, OverflowError):
            return None

    def _lines(self, form: str) -> list[str]:
        bare = self.printed.removeprefix("./")
        if form == "status":
            return [f"{code} {bare}" for code in _STATUS_CODES.get(self._state, ())]
        return [{"name": self.name, "bare": bare}.get(form, self.printed)]

    def _inspect(self, kind: str, argument: str = "") -> bool | None:
        if kind == "type" and (self.is_folder or argument == "d"):
            return self.is_folder and "d" in argument
        # For -xtype, only a link that leads nowhere is a link.
        info = os.stat(self.path, follow_symlinks=kind == "xtype" and os.path.exists(self.path))
        if kind in ("type", "xtype"):
            return stat.filemode(info.st_mode)[0].replace("-", "f") in argument
        if kind == "empty":
            return not os.listdir(self.path) if self.is_folder else info.st_size == 0
        if kind == "holds":
            return stat.S_ISREG(info.st_mode) and self._holds(argument, info.st_size)
        if kind == "newer":
            return info.st_mtime > os.stat(argument).st_mtime
        if kind == "since":
            from datetime import datetime

            return info.st_mtime > datetime.fromisoformat(argument).timestamp()
        if kind == "size":
            units = -(-info.st_size // _UNITS.get(argument[-1], _UNITS["b"]))  # find rounds up.
            return _compares(units, argument.rstrip("".join(_UNITS)))
        age = (time.time() - info.st_mtime) / 60
        return _compares(age // 1440 if kind == "mtime" else age, argument)

    def _holds(self, regex: str, size: int) -> bool | None:
        with open(native(self.path), "rb") as file:
            text = file.read(MAX_SEARCHED_BYTES).decode(errors="replace")
        if re.search(regex, text, re.MULTILINE):
            return True
        return None if size > MAX_SEARCHED_BYTES and "\0" not in text else False


def _compares(amount: float, argument: str) -> bool:
    bound = float(argument.lstrip("+-"))
    if argument[0] in "+-":
        return amount > bound if argument[0] == "+" else amount < bound
    return abs(amount - bound) < 1
