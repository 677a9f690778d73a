"""Grammar tables, as docs/grammars.md describes them, compiled for the argument parser."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from cmdguard._analysis.programs.grammar import (
    DeclaredEffect,
    Grammar,
    Grammars,
    Phrase,
    handler_place,
    pack,
    shelved,
)
from cmdguard._analysis.programs.tables import OPTION_KINDS, CheckedTable, Path, read_tables
from cmdguard._analysis.scanners import LANGUAGES
from cmdguard._core.model import FILE_OPS, GIT_OPS
from cmdguard._core.schema import SchemaError, one_of, table

if TYPE_CHECKING:
    from cmdguard._analysis.programs.grammar import Lines, Printed

_KINDS = (*FILE_OPS, "run", "code", "script", "send", "operation", "flow", "prints", "carries", "git")
_EFFECT: dict[str, type] = dict.fromkeys((*_KINDS, "extent", "language", "machine"), str)
_EFFECT |= {"with": tuple, "without": tuple, "keys": tuple, "join": bool}
_PRINTS: tuple[Printed | Lines, ...] = (
    "network",
    "socket",
    "decoded",
    "setup",
    "committed",
    "input",
    "summary",
    "word",
    "some-lines",
    "same-lines",
)
_STYLES = ("exact", "gnu", "go", "windows", "powershell")
_UNRELATED = ("other", "setting")  # These gather options that are not spellings of one another.

_Spellings = Mapping[str, tuple[str, str]]


class _Inherited(NamedTuple):
    """What a subcommand gets from the levels above it."""

    style: str
    spellings: _Spellings
    taken: frozenset[str]  # Names that the tables gave, which no unrelated option may have.
    names: frozenset[str]  # The options that an effect may speak of.


def compile_grammars(raw: Mapping[str, object]) -> Grammars:
    tables = read_tables(raw)
    children: dict[Path, list[str]] = {}
    for path in tables:
        children.setdefault(path[:-1], []).append(path[-1])

    def compiled(path: Path, above: _Inherited) -> Grammar:
        grammar, inherited = _level(tables[path], above)
        if path not in children:
            return grammar
        subcommands = {name: compiled((*path, name), inherited) for name in children[path]}
        return grammar._replace(subcommands=subcommands, aliases=aliases(path))

    def aliases(path: Path) -> dict[str, str]:
        below = children.get(path, ())
        return {alias: name for name in below for alias in (name, *tables[*path, name].words("aliases"))}

    names = {alias.lower(): name for alias, name in aliases(()).items()}
    nothing = _Inherited("exact", {}, frozenset(), frozenset())
    return Grammars(shelved(names, {name: pack(compiled((name,), nothing)) for name in children.get((), ())}))


def _level(fields: CheckedTable, above: _Inherited) -> tuple[Grammar, _Inherited]:
    """One table without its subcommands, and what those inherit from it."""
    place, runs = fields.place, fields.text("runs")
    taken = above.taken.union(*map(fields.section, OPTION_KINDS), _roles(fields.words("operands")))
    spellings = {**above.spellings, **_spellings(fields, taken)}
    style = one_of(fields.text("style", above.style), _STYLES, place, "style")
    operands = fields.words("operands") or ((runs + "...",) if runs else ())
    roles = _roles(operands)
    names = above.names.union(["operands"], roles, (name for name, _ in spellings.values()))

    def named(key: str) -> str:
        return one_of(fields.text(key), names, place, "option") if key in fields.values else ""

    raw_effects = (*fields.items("effects"), {"run": runs}) if runs else fields.items("effects")
    effects = tuple(_effect(effect, names, place) for effect in raw_effects)
    wrapped = (effect.source for effect in effects if effect.kind == "run" and effect.source in roles)
    verbatim = fields.text("verbatim") or next(wrapped, "")
    grammar = Grammar(
        effects=effects,
        does=tuple(
            (operation, _phrase(text, spellings))
            for operation, texts in fields.lists("does").items()
            for text in texts
        ),
        spares=tuple(_phrase(text, spellings) for text in fields.words("spares")),
        spellings=spellings,
        style=style,
        operands=operands,
        verbatim=roles.index(one_of(verbatim, roles, place, "operand")) if verbatim else None,
        final=fields.words("final"),
        assignments=fields.flag("assignments"),
        detaches=fields.flag("detaches"),
        chdir=named("chdir"),
        workdir=named("workdir"),
        env=named("env"),
        keeps_env=named("keeps-env"),
        machine=_machine(fields),
        handler=_handler(fields.text("handler"), place),
        manages=fields.text("manages"),
        repeats=fields.flag("repeats"),
        partial=fields.flag("partial"),
    )
    passed_on = spellings if fields.flag("inherit", True) else {}
    return grammar, _Inherited(style, passed_on, taken, names.difference(roles))


def _roles(operands: tuple[str, ...]) -> list[str]:
    return [role.removesuffix("...") for role in operands]


def _spellings(fields: CheckedTable, taken: frozenset[str]) -> _Spellings:
    spellings = {}
    for section, kind in OPTION_KINDS.items():
        for name, texts in fields.lists(section).items():
            for spelling in " ".join(texts).split():
                if not spelling.startswith(("-", "/")):
                    problem = f"the spelling {spelling!r} does not start with a dash or a slash"
                    raise SchemaError(fields.place, problem, spelling)
                bare = spelling.lstrip("-/")
                spellings[spelling] = (bare if name in _UNRELATED and bare not in taken else name, kind)
    return spellings


def _machine(fields: CheckedTable) -> str:
    machine = fields.text("machine")
    return machine and one_of(machine, ("ssh", "container"), fields.place, "machine")


def _handler(handler: str, place: str) -> str:
    if handler:
        module, function = handler_place(handler)
        functions = dir(importlib.import_module(module))
        one_of(function, functions, place, "handler")
    return handler


def _phrase(text: str, spellings: _Spellings) -> Phrase:
    words, options = [], []
    for word in text.split():
        if word.startswith("-"):
            choices, _, value = word.partition("=")
            names = (spellings[c][0] if c in spellings else c.lstrip("-") for c in choices.split("|"))
            options.append((tuple(names), value.lower()))
        else:
            words.append(word.lower())
    return Phrase(tuple(words), tuple(options))


def _effect(raw: object, names: frozenset[str], place: str) -> DeclaredEffect:
    fields = CheckedTable(table(raw, _EFFECT, place), place)
    kinds = [kind for kind in _KINDS if kind in fields.values]
    if len(kinds) != 1:
        raise SchemaError(place, "an effect has exactly one of the keys " + ", ".join(_KINDS), "effects")
    kind, source = kinds[0], fields.text(kinds[0])
    if kind in ("prints", "flow"):
        one_of(source, _PRINTS if kind == "prints" else _PRINTS[:3], place)
    elif kind == "git":
        one_of(source, GIT_OPS, place)
    elif kind != "operation" and (kind, source) != ("carries", "environment"):
        one_of(source, {*names, "stdin"}, place, "option or operand")
    for name in (*fields.words("with"), *fields.words("without")):
        one_of(name, names, place, "option or operand")
    language = ""
    if kind in ("code", "script"):
        language = one_of(fields.text("language", "shell"), ("shell", "other", *LANGUAGES), place, "language")
    extent = one_of(fields.text("extent", "entry"), ("entry", "tree", "contents"), place, "extent")
    prints = next((nature for nature in _PRINTS if nature == fields.text("prints")), None)
    gates = fields.words("with"), fields.words("without")
    keys = tuple(" ".join(fields.words("keys")).lower().split())
    join = fields.flag("join", True)
    return DeclaredEffect(kind, source, extent, language, join, *gates, prints, keys, _machine(fields))
