"""A compiled grammar. docs/grammars.md describes the tables that `compiler.py` makes these from."""

from __future__ import annotations

import marshal

from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Literal

    Printed = Literal["network", "socket", "decoded", "setup", "committed", "input", "summary", "word"]


class Declared(NamedTuple):
    """One of a table's effects: `{ delete = "operands", extent = "tree", with = ["recursive"] }`."""

    kind: str
    source: str  # A role or an option; or the operation's name, or the origin of a flow.
    extent: str
    language: str
    join: bool
    with_options: tuple[str, ...]
    without_options: tuple[str, ...]
    prints: Printed | None
    keys: tuple[str, ...]  # Patterns for the KEY of a `KEY=command` that an option carries.
    machine: str


class Phrase(NamedTuple):
    """`snapshot delete -f|--force`: what a call's words start with, and the options that it has."""

    words: tuple[str, ...]
    options: tuple[tuple[tuple[str, ...], str], ...]  # For each: its possible names, and its value's pattern.


class Grammar(NamedTuple):
    """A program, or one of its subcommands. The defaults are those of a program that has no table."""

    effects: tuple[Declared, ...] = ()
    subcommands: Mapping[str, Grammar] = {}
    does: tuple[tuple[str, Phrase], ...] = ()  # With the operation that each phrase stands for.
    spares: tuple[Phrase, ...] = ()
    aliases: Mapping[str, str] = {}  # Every name of every subcommand, to its key in `subcommands`.
    spellings: Mapping[str, tuple[str, str]] = {}  # "-r" to ("recursive", "flag" | "option" | "attached").
    style: str = "exact"
    operands: tuple[str, ...] = ()
    verbatim: int | None = None  # The index of the operand from which words are no longer options.
    final: tuple[str, ...] = ()
    assignments: bool = False
    chdir: str = ""
    workdir: str = ""
    env: str = ""
    keeps_env: str = ""
    machine: str = ""
    handler: str = ""
    manages: str = ""
    partial: bool = False  # The rules for unknown programs still judge it.


NO_GRAMMAR = Grammar(partial=True)


def pack(grammar: Grammar) -> bytes:
    return marshal.dumps(_plain(grammar))  # type: ignore[arg-type]  # Its stub wants each part's type.


def _plain(grammar: Grammar) -> tuple[object, ...]:
    """marshal takes no subclass of tuple."""
    return (
        tuple(map(tuple, grammar.effects)),
        {name: _plain(inner) for name, inner in grammar.subcommands.items()},
        tuple((operation, tuple(phrase)) for operation, phrase in grammar.does),
        tuple(map(tuple, grammar.spares)),
        *grammar[4:],
    )


def unpack(packed: bytes) -> Grammar:
    return _revived(marshal.loads(packed))


def _revived(plain: Grammar) -> Grammar:
    """Give plain tuples of a grammar's shape their types again."""
    effects, subcommands, does, spares = plain[:4]
    return Grammar(
        tuple([Declared(*effect) for effect in effects]),
        {name: _revived(inner) for name, inner in subcommands.items()},
        tuple([(operation, Phrase(*phrase)) for operation, phrase in does]),
        tuple([Phrase(*phrase) for phrase in spares]),
        *plain[4:],
    )
