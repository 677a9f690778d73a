"""The tables of `grammars/targets/`, checked and filed by program."""

from __future__ import annotations

from collections.abc import Mapping

from cmdguard._analysis.facts.configuration import FORMATS
from cmdguard._analysis.services.records import Condition, Declaration, Step, packed
from cmdguard._core.schema import SchemaError, one_of, strings, table

_ROLES = {"commands": "acts", "makers": "makes", "copiers": "copies", "wrappers": "wraps"}
_ROLES |= {"upsets": "upsets", "guards": "guards"}
_SHAPE: dict[str, type] = dict.fromkeys((*_ROLES, "migrations", "settle"), tuple)
_SHAPE |= {"kind": str, "handler": str, "switches": dict}
_SOURCES = (
    *("option", "flag", "other-flag", "operand", "operands", "word", "assignment", "subcommand", "file"),
    *("variable", "switched", "default", "first", "module"),
)
_LOADS = ("each", "first", "maybe")


def migration_commands(tables: Mapping[str, object]) -> dict[str, list[list[str]]]:
    """For each program, the patterns of the words with which it applies migrations."""
    commands: dict[str, list[list[str]]] = {}
    for title, raw in tables.items():
        for first, *rest in map(str.split, table(raw, _SHAPE, f"target {title!r}").get("migrations", ())):
            for program in first.split("|"):
                commands.setdefault(program, []).append([*rest, "**"])
    return commands


def compile_targets(tables: Mapping[str, object]) -> tuple[dict[str, bytes], frozenset[str]]:
    """Each program's packed declarations, and the words that mark a call whose success matters later."""
    programs: dict[str, list[Declaration]] = {}
    noted: set[str] = set()
    for title, raw in tables.items():
        place = f"target {title!r}"
        entry = table(raw, _SHAPE, place)
        steps = tuple(_steps(tables, title, ()))
        handler = one_of(entry.get("handler", ""), ("", "compose", "repository", "folder"), place, "handler")
        patterns = {role: entry.get(key, ()) for key, role in _ROLES.items()}
        for what, commands in entry.get("switches", {}).items():
            patterns[f"switches {what}"] = strings(commands, place, what)
        for role, commands in patterns.items():
            for first, *rest in map(str.split, commands):
                if role.startswith(("makes", "copies", "switches", "guards")):
                    noted.update((first, *rest)[-1].split("|"))
                for program in first.split("|"):
                    declaration = Declaration(role, (program, *rest), entry.get("kind", ""), handler, steps)
                    programs.setdefault(program, []).append(declaration)
    by_program = {
        program: packed(sorted(found, key=lambda each: -len(each.words)))
        for program, found in programs.items()
    }
    return by_program, frozenset(noted)


def _steps(tables: Mapping[str, object], title: str, users: tuple[str, ...]) -> list[Step]:
    place, steps = f"target {title!r}", []
    if title in users:
        raise SchemaError(place, "it uses itself", title)
    for line in table(tables[title], _SHAPE, place).get("settle", ()):
        words = line.split()
        if len(words) == 2 and words[0] == "use":
            steps += _steps(tables, one_of(words[1], tables, place, "target"), (*users, title))
        elif len(words) > 2 and words[1] == "=":
            steps.append(_step(words, place))
        else:
            raise SchemaError(place, f"{line!r} is neither `FIELD = SOURCE ...` nor `use NAME`", line)
    return steps


def _step(words: list[str], place: str) -> Step:
    field, _, source, *arguments = words
    one_of(source, _LOADS if field == "load" else (*_SOURCES, *FORMATS), place, "source")
    conditions = []
    while len(arguments) > 1 and arguments[-2] in ("if", "unless"):
        name, _, pattern = arguments.pop().partition("=")
        conditions.append(Condition(arguments.pop() == "if", name, pattern or "*"))
    if (source in FORMATS and len(arguments) != 2) or not (arguments or source == "operands"):
        raise SchemaError(place, f"`{source}` has the wrong number of words after it", source)
    return Step(field, source, tuple(arguments), tuple(conditions))
