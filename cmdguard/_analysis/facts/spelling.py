"""How a disk spells a name, where it ignores letter case or Unicode form, as on Windows and macOS."""

from __future__ import annotations

from cmdguard._core.platform import os
from cmdguard._core.text import folded


class Speller:
    def __init__(self) -> None:
        self._listings: dict[str, set[str]] = {}

    def name_in(self, folder: str, name: str) -> str:
        """The entry that the name opens. On Windows `src.` opens src, and PROGRA~1 Program Files."""
        try:
            if folder not in self._listings:
                self._listings[folder] = set(os.listdir(folder or "/"))
            if name in self._listings[folder]:
                return name
            wanted, names = os.lstat(f"{folder}/{name}"), sorted(self._listings[folder])
        except OSError:
            return name
        if alike := [each for each in names if folded(each) == folded(name.rstrip(". "))]:
            return alike[0]
        for each in names if "~" in name else ():
            if os.path.lexists(path := f"{folder}/{each}") and os.lstat(path).st_ino == wanted.st_ino:
                return each
        return name
