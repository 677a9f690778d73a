"""The programs that have a grammar."""

from __future__ import annotations

import marshal

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any


class Grammars:
    """Compiled grammars, each left packed until its program is met."""

    def __init__(self, names: dict[str, str], packed: dict[str, bytes]) -> None:
        self.names, self.packed = names, packed
        self._unpacked: dict[str, dict[str, Any]] = {}

    def canonical(self, name: str) -> str | None:
        """`python3.12`, `mkfs.ext4`, `prisma@5` and, as on a Mac, `RM` are programs that we know."""
        name = name.lower().partition("@")[0]
        names = self.names
        return (
            names.get(name) or names.get(name.rstrip("0123456789.-")) or names.get(name.split(".")[0] + ".*")
        )

    def get(self, name: str) -> dict[str, Any]:
        if name not in self._unpacked:
            self._unpacked[name] = marshal.loads(self.packed[name])
        return self._unpacked[name]
