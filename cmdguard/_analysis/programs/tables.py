"""Grammar tables as TOML gives them, checked, and with each `like` filled in."""

from __future__ import annotations

from collections.abc import Mapping

from cmdguard._core.schema import SchemaError, one_of, strings, table

Path = tuple[str, ...]  # A program, and the subcommands that lead to a table.

OPTION_KINDS = {"flags": "flag", "options": "option", "attached": "attached"}
_SHAPE: dict[str, type] = {
    **dict.fromkeys(("like", "style", "verbatim", "runs", "handler", "machine", "manages"), str),
    **dict.fromkeys(("chdir", "workdir", "env", "keeps-env"), str),
    **dict.fromkeys(("aliases", "commands", "operands", "final", "spares"), tuple),
    **dict.fromkeys(("inherit", "assignments", "detaches", "partial", "repeats"), bool),
    **dict.fromkeys((*OPTION_KINDS, "does"), dict),
    "effects": list,
}


class CheckedTable:
    """A checked table. A key that it lacks reads as empty."""

    def __init__(self, values: Mapping[str, object], place: str) -> None:
        self.values, self.place = values, place

    def text(self, key: str, default: str = "") -> str:
        return str(self.values.get(key, default))

    def flag(self, key: str, default: bool = False) -> bool:
        return bool(self.values.get(key, default))

    def items(self, key: str) -> tuple[object, ...]:
        value = self.values.get(key)
        return tuple(value) if isinstance(value, list | tuple) else ()

    def words(self, key: str) -> tuple[str, ...]:
        return tuple(map(str, self.items(key)))

    def section(self, key: str) -> dict[str, object]:
        value = self.values.get(key)
        return value if isinstance(value, dict) else {}

    def lists(self, key: str) -> dict[str, tuple[str, ...]]:
        return {name: strings(value, self.place, name) for name, value in self.section(key).items()}


def read_tables(raw: Mapping[str, object]) -> dict[Path, CheckedTable]:
    """Each table by its path. `["git stash drop"]` implies `[git]` and `["git stash"]`."""
    tables: dict[Path, CheckedTable] = {}
    for title, entry in raw.items():
        path = tuple(title.split())
        if not path:
            raise SchemaError("grammar", "a program needs a name")
        tables[path] = CheckedTable(table(entry, _SHAPE, _place(path)), _place(path))
        commands = [(*path, name) for name in " ".join(tables[path].words("commands")).split()]
        for implied in [path[:length] for length in range(1, len(path))] + commands:
            tables.setdefault(implied, CheckedTable({}, _place(implied)))
    for path in [path for path, fields in tables.items() if "like" in fields.values]:
        _copy(tables, path)
    return tables


def _place(path: Path) -> str:
    return f"grammar {' '.join(path)!r}"


def _copy(tables: dict[Path, CheckedTable], path: Path) -> None:
    model = tuple(tables[path].text("like").split())
    if model not in tables:
        one_of(tables[path].text("like"), map(" ".join, tables), _place(path), "program")
    for source in [other for other in tables if other[0] == model[0] and other[: len(model)] == model]:
        target = path + source[len(model) :]
        copied, own = tables[source], tables.get(target, CheckedTable({}, ""))
        values = {key: value for key, value in copied.values.items() if key != "aliases" or source != model}
        values |= own.values
        values |= {key: copied.section(key) | own.section(key) for key in OPTION_KINDS}
        tables[target] = CheckedTable(values, _place(target))
