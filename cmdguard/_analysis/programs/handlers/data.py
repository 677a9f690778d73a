"""Database clients, where a grammar cannot say which words are the code."""

from __future__ import annotations

from cmdguard._analysis.scanners import IN_MEMORY
from cmdguard._core.model import UNKNOWN_NAME, Operation, Run
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    joined,
    known,
    literal,
    replaced,
    shown,
    traits_of,
    unknown,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_QUOTE = literal('"')


def _holds_nothing_to_lose(invocation: Invocation, database: Value) -> bool:
    name = shown(database)
    if invocation.has("read-only") or not name or ":memory:" in name or "mode=memory" in name:
        return True
    # Deeper in /tmp there may be a project.
    place = invocation.locate(database) or ""
    folder = os.path.dirname(place)
    return folder == "/tmp" or invocation.disk.is_fresh(place) or invocation.disk.is_fresh(folder)


def sqlite(invocation: Invocation) -> None:
    """sqlite3 and duckdb: the first operand is the database, and each of the others is code."""
    database, *commands = invocation.operands or [()]
    commands += invocation.values("command")
    language = "duckdb" if invocation.arguments.words == ["duckdb"] else "sqlite"
    arguments = (IN_MEMORY,) if _holds_nothing_to_lose(invocation, database) else ()
    for path in (*invocation.values("startup"), *invocation.values("file")):
        invocation.run_file(path, language, arguments)
    reads_input = not commands and not invocation.has("file")
    code = joined([*invocation.values("first"), *([invocation.stdin] if reads_input else commands)], "\n;\n")
    invocation.run(Run((database, *arguments), code, language, stdin=()))


def console(invocation: Invocation) -> None:
    """`manage.py dbshell` and its kin start the project's own client, and pass on what follows `--`."""
    operands = invocation.operands
    flags = [n for n, word in enumerate(operands[:-1]) if known(word) in ("-c", "-e")]
    codes = [operands[n + 1] for n in flags] or [invocation.stdin, *operands]
    for code in codes:
        invocation.run(Run(code=code, language="sql", stdin=()))


def dump(invocation: Invocation) -> None:
    """With --clean, the SQL starts by dropping the tables, which matters if it is passed to a client."""
    if invocation.has("clean"):
        invocation.stdout = literal(f"DROP TABLE {UNKNOWN_NAME};\n") + invocation.output()


def redis(invocation: Invocation) -> None:
    words = invocation.operands
    if invocation.last("cluster") == literal("call"):
        words = words[1:]
    command, *rest = [shown(word).upper() for word in words] or [""]
    patterns = [shown(pattern) for pattern in invocation.values("pattern")]
    if (command, rest) == ("KEYS", ["*"]) or (invocation.has("scan") and patterns in ([], ["*"])):
        invocation.stdout = unknown("$(redis-cli)", traits=("every-key",))
    elif command in ("DEL", "UNLINK") and "every-key" in traits_of(*words):
        invocation.steps.append(Operation("redis.flush", command))
    code = joined(map(_quoted, words)) if words else invocation.stdin
    invocation.run(Run(code=code, language="redis", stdin=()))


def _quoted(word: Value) -> Value:
    for character, escape in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n")):
        word = replaced(word, character, literal(escape))
    return _QUOTE + word + _QUOTE


def mongo(invocation: Invocation) -> None:
    files = invocation.values("file") + [w for w in invocation.operands if shown(w).endswith(".js")]
    for code in invocation.values("command"):
        invocation.run(Run(code=code, language="mongo"))
    for path in files:
        invocation.run_file(path, "mongo")
    if invocation.has("shell") or not (files or invocation.has("command")):
        invocation.run(Run(code=invocation.stdin, language="mongo", stdin=()))
