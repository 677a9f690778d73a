"""A search's tests, answered for one path on this machine's disk."""

from __future__ import annotations

import fnmatch
import functools
import re
import stat
import time

from cmdguard._analysis.facts.filters import Visit, words
from cmdguard._core.limits import MAX_SEARCHED_BYTES
from cmdguard._core.platform import native, os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import matches

if TYPE_CHECKING:
    from cmdguard._core.values import Test

_UNITS = {"c": 1, "w": 2, "b": 512, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}
# How `git status --short` may start the line of a file in each state.
_STATUS_CODES = {
    "untracked": ("??",),
    "added": ("A ", "AM"),
    "modified": (" M", "M ", "MM"),
    "conflicted": ("UU",),
}


@functools.cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


class RealPath(Visit):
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
