"""The programs that have a grammar."""

from __future__ import annotations

import marshal

from cmdguard._analysis.programs.grammar import NO_GRAMMAR, Grammar, unpack
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Protocol

    class Shelves(Protocol):
        """Each packed, by its letter."""

        def __iter__(self) -> Iterator[str]: ...

        def __contains__(self, letter: object, /) -> bool: ...

        def __getitem__(self, letter: str, /) -> bytes: ...

    Shelf = tuple[dict[str, str], dict[str, bytes]]  # Each name's canonical one, and the packed grammars.


def shelved(names: dict[str, str], packed: dict[str, bytes]) -> dict[str, bytes]:
    """By first letter, so that a call pays for a few dozen programs, and not for thousands."""
    shelves: dict[str, Shelf] = {name[:1]: ({}, {}) for name in (*names, *packed)}
    for name, canonical in names.items():
        shelves[name[:1]][0][name] = canonical
    for name, grammar in packed.items():
        shelves[name[:1]][1][name] = grammar
    return {letter: marshal.dumps(shelf) for letter, shelf in shelves.items()}


class Grammars:
    """Compiled grammars, each left packed until its program is met."""

    def __init__(self, shelves: Shelves) -> None:
        self.shelves = shelves
        self._opened: dict[str, Shelf] = {}
        self._unpacked: dict[str, Grammar] = {}

    def programs(self) -> list[str]:
        return sorted(name for letter in self.shelves for name in self._shelf(letter)[1])

    def named(self, name: str) -> str | None:
        """The canonical name for exactly this one."""
        return self._shelf(name[:1])[0].get(name)

    def canonical(self, name: str) -> str | None:
        """`python3.12`, `mkfs.ext4`, `git-gc`, `prisma@5` and, as on a Mac, `RM` are known programs."""
        name = name.lower().partition("@")[0]
        if name.endswith((".exe", ".cmd", ".com")):  # As Windows names a program, and npm its shims.
            name = name[:-4]
        names = self._shelf(name[:1])[0]
        family = name.split(".")[0] + ".*" if "." in name else name.split("-")[0] + "-*"
        return names.get(name) or names.get(name.rstrip("0123456789.-")) or names.get(family)

    def get(self, name: str | None) -> Grammar:
        """The grammar of a canonical name, if there is one."""
        if name is None:
            return NO_GRAMMAR
        if name not in self._unpacked:
            self._unpacked[name] = unpack(self._shelf(name[:1])[1][name])
        return self._unpacked[name]

    def _shelf(self, letter: str) -> Shelf:
        if letter not in self.shelves:
            return {}, {}
        if letter not in self._opened:
            self._opened[letter] = marshal.loads(self.shelves[letter])
        return self._opened[letter]
