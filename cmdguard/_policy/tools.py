"""A `[[tool]]` table: which of a tool's arguments are SQL, a command or a file. docs/mcp.md describes it."""

from __future__ import annotations

from cmdguard._core.record import NamedTuple


class ToolShape(NamedTuple):
    # Which calls it is for.
    name: tuple[str, ...] = ()  # Patterns for the end of the name, in its words.
    verbs: tuple[str, ...] = ()  # In place of `name`: one of these is done to one of the `objects`.
    objects: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()  # Words of the name.
    with_arguments: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    guess: bool = False  # An argument may be something else, which is then no fault.
    # The arguments that hold each thing.
    sql: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    language: str = ""
    language_in: tuple[str, ...] = ()  # In place of `language`, or before it: the argument that names it.
    command: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    stdin: tuple[str, ...] = ()
    shell: tuple[str, ...] = ()
    typed: tuple[str, ...] = ()
    cwd: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    edit: tuple[str, ...] = ()
    delete: tuple[str, ...] = ()
    move: tuple[str, ...] = ()
    to: tuple[str, ...] = ()
    destroys: bool = False


_ACTS = ("sql", "code", "command", "commands", "typed", "write", "edit", "delete", "move", "destroys")
_PAIRS = (("verbs", "objects"), ("move", "to"))


def words_of(name: str) -> str:
    """`mcp__neon__runSql` and `MCP:neon/run-sql` are both `mcp_neon_run_sql`. A pattern keeps its stars."""
    characters = []
    for before, character in zip(" " + name, name, strict=False):
        if character.isupper() and (before.islower() or before.isdigit()):
            characters.append(" ")
        characters.append(character.lower() if character.isalnum() or character == "*" else " ")
    return "_".join("".join(characters).split())


def tool_shape(raw: object) -> ToolShape:
    from cmdguard._analysis.scanners import LANGUAGES
    from cmdguard._core.schema import SchemaError, one_of, table

    types: dict[str, type] = {key: type(default) for key, default in ToolShape()._asdict().items()}
    types["with"] = types.pop("with_arguments")
    entry = table(raw, types, "[[tool]]")
    if not entry.get("name") and not entry.get("verbs"):
        raise SchemaError("[[tool]]", "'name' is missing")
    if not any(map(entry.get, _ACTS)):
        raise SchemaError("[[tool]]", f"say what the tool does, with one of {', '.join(_ACTS)}")
    for one, other in _PAIRS:
        if (one in entry) != (other in entry):
            raise SchemaError(
                "[[tool]]", f"{one!r} and {other!r} go together", one if one in entry else other
            )
    if ("code" in entry) != ("language" in entry or "language_in" in entry):
        raise SchemaError(
            "[[tool]]", "'code' and 'language' go together", "code" if "code" in entry else "language"
        )
    if "language" in entry:
        one_of(entry["language"], LANGUAGES, "[[tool]]", "language")
    for key in ("name", "unless", "verbs", "objects"):
        entry[key] = tuple(map(words_of, entry.get(key, ())))
    entry["with_arguments"] = entry.pop("with", ())
    return ToolShape(**entry)
