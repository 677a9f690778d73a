"""Compiled grammars. docs/grammars.md describes the tables that `compiler.py` makes these from."""

from __future__ import annotations

import marshal

from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from collections.abc import Mapping as _Mapping
    from typing import Literal, Protocol

    Printed = Literal["network", "socket", "decoded", "setup", "committed", "input", "summary", "word"]
    Lines = Literal["some-lines", "same-lines"]  # Of its input.

    class Shelves(Protocol):
        """Each packed, by its letter."""

        def __iter__(self) -> Iterator[str]: ...

        def __contains__(self, letter: object, /) -> bool: ...

        def __getitem__(self, letter: str, /) -> bytes: ...

    Shelf = tuple[dict[str, str], dict[str, bytes]]  # Each name's canonical one, and the packed grammars.
else:
    from _collections_abc import Mapping as _Mapping  # Loaded by `os`; `collections.abc` is slow.


class DeclaredEffect(NamedTuple):
    """One of a table's effects: `{ delete = "operands", extent = "tree", with = ["recursive"] }`."""

    kind: str
    source: str  # A role or an option; or the operation's name, or the origin of a flow.
    extent: str
    language: str
    join: bool
    with_options: tuple[str, ...]
    without_options: tuple[str, ...]
    prints: Printed | Lines | None
    keys: tuple[str, ...]  # Patterns for the KEY of a `KEY=command` that an option carries.
    machine: str


class Phrase(NamedTuple):
    """`snapshot delete -f|--force`: what a call's words start with, and the options that it has."""

    words: tuple[str, ...]
    options: tuple[tuple[tuple[str, ...], str], ...]  # For each: its possible names, and its value's pattern.


class Grammar(NamedTuple):
    """A program, or one of its subcommands. The defaults are those of a program that has no table."""

    effects: tuple[DeclaredEffect, ...] = ()
    subcommands: Mapping[str, Grammar] = {}
    does: tuple[tuple[str, Phrase], ...] = ()  # With the operation that each phrase stands for.
    spares: tuple[Phrase, ...] = ()
    spellings: Mapping[str, tuple[str, str]] = {}  # "-r" to ("recursive", "flag" | "option" | "attached").
    aliases: Mapping[str, str] = {}  # Every name of every subcommand, to its key in `subcommands`.
    style: str = "exact"
    operands: tuple[str, ...] = ()
    verbatim: int | None = None  # The index of the operand from which words are no longer options.
    final: tuple[str, ...] = ()
    assignments: bool = False
    detaches: bool = False
    chdir: str = ""
    workdir: str = ""
    env: str = ""
    keeps_env: str = ""
    machine: str = ""
    handler: str = ""
    manages: str = ""
    repeats: bool = False  # It runs its command again and again.
    partial: bool = False  # The rules for unknown programs still judge it.


NO_GRAMMAR = Grammar(partial=True)


def handler_place(handler: str) -> tuple[str, str]:
    """The module and the function: `files.copy` is in handlers/. git and the task runners have rooms."""
    module, _, function = handler.rpartition(".")
    room = {"git": "programs.", "tasks": ""}.get(module.partition(".")[0], "programs.handlers.")
    return f"cmdguard._analysis.{room}{module}", function


def pack(grammar: Grammar, above: Grammar = NO_GRAMMAR) -> bytes:
    """marshal takes no subclass of tuple. The options that a subcommand inherits are not stored again."""
    inherits = above.spellings.keys() <= grammar.spellings.keys()
    own = {key: value for key, value in grammar.spellings.items() if above.spellings.get(key) != value}
    plain = (
        inherits,
        tuple(map(tuple, grammar.effects)),
        {name: pack(inner, grammar) for name, inner in grammar.subcommands.items()},
        tuple((operation, tuple(phrase)) for operation, phrase in grammar.does),
        tuple(map(tuple, grammar.spares)),
        own if inherits else grammar.spellings,
        *grammar[5:],
    )
    return marshal.dumps(plain)  # type: ignore[arg-type]  # Its stub wants each part's type.


def unpack(packed: bytes, inherited: Mapping[str, tuple[str, str]] = {}) -> Grammar:
    inherits, effects, subcommands, does, spares, spellings, *rest = marshal.loads(packed)
    spellings = {**inherited, **spellings} if inherits else spellings
    return Grammar(
        tuple([DeclaredEffect(*effect) for effect in effects]),
        _Subcommands(subcommands, spellings) if subcommands else {},
        tuple([(operation, Phrase(*phrase)) for operation, phrase in does]),
        tuple([Phrase(*phrase) for phrase in spares]),
        spellings,
        *rest,
    )


class _Subcommands(_Mapping[str, Grammar]):
    """Each stays packed until it is met."""

    def __init__(self, packed: dict[str, bytes], inherited: Mapping[str, tuple[str, str]]) -> None:
        self._packed, self._inherited = packed, inherited
        self._unpacked: dict[str, Grammar] = {}

    def __getitem__(self, name: str) -> Grammar:
        if name not in self._unpacked:
            self._unpacked[name] = unpack(self._packed[name], self._inherited)
        return self._unpacked[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)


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
