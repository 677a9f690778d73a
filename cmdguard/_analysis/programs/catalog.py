"""The programs that have a grammar."""

from __future__ import annotations

from cmdguard._analysis.programs.grammar import NO_GRAMMAR, Grammar, unpack


class Grammars:
    """Compiled grammars, each left packed until its program is met."""

    def __init__(self, names: dict[str, str], packed: dict[str, bytes]) -> None:
        self.names, self.packed = names, packed
        self._unpacked: dict[str, Grammar] = {}

    def canonical(self, name: str) -> str | None:
        """`python3.12`, `mkfs.ext4`, `git-gc`, `prisma@5` and, as on a Mac, `RM` are known programs."""
        name = name.lower().partition("@")[0]
        if name.endswith((".exe", ".cmd", ".com")):  # As Windows names a program, and npm its shims.
            name = name[:-4]
        names = self.names
        family = name.split(".")[0] + ".*" if "." in name else name.split("-")[0] + "-*"
        return names.get(name) or names.get(name.rstrip("0123456789.-")) or names.get(family)

    def get(self, name: str | None) -> Grammar:
        """The grammar of a canonical name, if there is one."""
        if name is None:
            return NO_GRAMMAR
        if name not in self._unpacked:
            self._unpacked[name] = unpack(self.packed[name])
        return self._unpacked[name]
