"""Grammar tables, as docs/grammars.md describes them, checked and compiled for the argument parser."""

from __future__ import annotations

import importlib
import marshal
from typing import Any

from cmdguard._analysis.embedded import LANGUAGES
from cmdguard._core.model import FILE_OPS
from cmdguard._core.schema import SchemaError, one_of, strings, table

_ENTRY: dict[str, type] = {
    "aliases": tuple,
    "like": str,
    "style": str,
    "inherit": bool,
    "flags": dict,
    "options": dict,
    "attached": dict,
    "operands": tuple,
    "verbatim": str,
    "final": tuple,
    "runs": str,
    "effects": list,
    "handler": str,
    "chdir": str,
    "workdir": str,
    "env": str,
    "keeps-env": str,
    "assignments": bool,
    "machine": str,
}
_KINDS = (*FILE_OPS, "run", "code", "script", "send", "operation", "flow", "prints")
_EFFECT: dict[str, type] = dict.fromkeys((*_KINDS, "extent", "language"), str)
_EFFECT |= {"with": tuple, "without": tuple, "join": bool}
_PRINTS = ("network", "socket", "decoded", "setup", "committed", "input", "summary", "word")
_UNRELATED = ("other", "setting")  # These gather options that are not spellings of one another.
_NAMING = ("chdir", "workdir", "env", "keeps-env")


def compile_grammars(tables: dict[str, Any]) -> tuple[dict[str, str], dict[str, bytes]]:
    """Return each name's program, and each program's packed grammar."""
    entries: dict[tuple[str, ...], dict[str, Any]] = {}
    for title, entry in tables.items():
        path = tuple(title.split())
        if not path:
            raise SchemaError("grammar", "a program needs a name")
        entries[path] = table(entry, _ENTRY, f"grammar {title!r}")
        for length in range(1, len(path)):
            entries.setdefault(path[:length], {})
    for path, entry in list(entries.items()):
        if "like" in entry:
            _copy(entries, path)
    children: dict[tuple[str, ...], list[str]] = {}
    for path in entries:
        children.setdefault(path[:-1], []).append(path[-1])
    programs = children.get((), [])
    names = {alias.lower(): name for name in programs for alias in (name, *entries[name,].get("aliases", ()))}
    return names, {name: marshal.dumps(_compile(entries, children, (name,), {})) for name in programs}


def _copy(entries: dict[tuple[str, ...], dict[str, Any]], path: tuple[str, ...]) -> None:
    like = one_of(entries[path]["like"], map(" ".join, entries), f"grammar {' '.join(path)!r}", "program")
    model = tuple(like.split())
    for other, entry in list(entries.items()):
        if other[: len(model)] == model:
            own = entries.get(path + other[len(model) :], {})
            merged = {key: value for key, value in entry.items() if key != "aliases" or other != model} | own
            for key in ("flags", "options", "attached"):
                merged[key] = entry.get(key, {}) | own.get(key, {})
            entries[path + other[len(model) :]] = merged


def _compile(
    entries: dict[tuple[str, ...], dict[str, Any]],
    children: dict[tuple[str, ...], list[str]],
    path: tuple[str, ...],
    parent: dict[str, Any],
) -> dict[str, Any]:
    entry, place = entries[path], f"grammar {' '.join(path)!r}"
    spellings = dict(parent.get("spellings", {}))
    taken = {*entry.get("flags", ()), *entry.get("options", ()), *entry.get("attached", ())}
    taken |= {*parent.get("taken", ()), *(role.removesuffix("...") for role in entry.get("operands", ()))}
    for section, kind in (("flags", "flag"), ("options", "option"), ("attached", "attached")):
        for name, text in entry.get(section, {}).items():
            for spelling in " ".join(strings(text, place, name)).split():
                if not spelling.startswith("-"):
                    raise SchemaError(
                        place, f"the spelling {spelling!r} does not start with a dash", spelling
                    )
                bare = spelling.lstrip("-")
                spellings[spelling] = (bare if name in _UNRELATED and bare not in taken else name, kind)
    style = one_of(entry.get("style", parent.get("style", "exact")), ("exact", "gnu", "go"), place, "style")
    roles = [role.removesuffix("...") for role in entry.get("operands", ())]
    if "runs" in entry and not roles:
        roles, entry = [entry["runs"]], entry | {"operands": (entry["runs"] + "...",)}
    names = {"operands", *roles, *parent.get("names", ()), *(name for name, _ in spellings.values())}

    grammar: dict[str, Any] = {
        key: entry[key] for key in ("operands", "final", "assignments") if key in entry
    }
    grammar |= {key: one_of(entry[key], names, place, "option") for key in _NAMING if key in entry}
    grammar |= {"spellings": spellings, "style": style}
    if "machine" in entry:
        grammar["machine"] = one_of(entry["machine"], ("ssh", "container"), place, "machine")
    if "handler" in entry:
        module, _, function = entry["handler"].rpartition(".")
        one_of(
            function,
            dir(importlib.import_module(f"cmdguard._analysis.programs.handlers.{module}")),
            place,
            "handler",
        )
        grammar["handler"] = entry["handler"]
    effects = [*entry.get("effects", ()), *([{"run": entry["runs"]}] if "runs" in entry else ())]
    grammar["effects"] = [_effect(effect, names, place) for effect in effects]
    wrapped = (e["source"] for e in grammar["effects"] if e["kind"] == "run" and e["source"] in roles)
    if verbatim := entry.get("verbatim") or next(wrapped, None):
        grammar["verbatim"] = roles.index(one_of(verbatim, roles, place, "operand"))

    if path in children:
        legacy = {"style": style, "taken": taken, "names": names - set(roles)}
        legacy["spellings"] = spellings if entry.get("inherit", True) else {}
        grammar["subcommands"] = {n: _compile(entries, children, (*path, n), legacy) for n in children[path]}
        grammar["aliases"] = {
            alias: name
            for name in children[path]
            for alias in (name, *entries[*path, name].get("aliases", ()))
        }
    return grammar


def _effect(raw: object, names: set[str], place: str) -> dict[str, Any]:
    effect = table(raw, _EFFECT, place)
    kinds = [kind for kind in _KINDS if kind in effect]
    if len(kinds) != 1:
        raise SchemaError(place, "an effect has exactly one of the keys " + ", ".join(_KINDS), "effects")
    kind, source = kinds[0], effect.pop(kinds[0])
    if kind in ("prints", "flow"):
        one_of(source, _PRINTS if kind == "prints" else _PRINTS[:3], place)
    elif kind != "operation":
        one_of(source, {*names, "stdin"}, place, "option or operand")
    for name in (*effect.get("with", ()), *effect.get("without", ())):
        one_of(name, names, place, "option or operand")
    if kind in ("code", "script"):
        effect["language"] = one_of(
            effect.get("language", "shell"), ("shell", "other", *LANGUAGES), place, "language"
        )
    extent = one_of(effect.get("extent", "entry"), ("entry", "tree", "contents"), place, "extent")
    return {"join": True} | effect | {"kind": kind, "source": source, "extent": extent}
