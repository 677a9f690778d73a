"""Text that is typed into a terminal, where a shell or the program that it last started may read it."""

from __future__ import annotations

import re

from cmdguard._analysis.engine import Engine
from cmdguard._analysis.engine.context import Code, Context
from cmdguard._analysis.facts.overlay import Overlay
from cmdguard._analysis.languages.bash import running as bash
from cmdguard._analysis.languages.bash.syntax import parse, unreadable
from cmdguard._analysis.programs import program_name
from cmdguard._core.model import Call, Effect, Opaque, Site
from cmdguard._core.values import Value, literal, shown

_MAX_COMPLETED_LENGTH = 2_000
_OPENINGS = {"do": "while x; ", "then": "if x; ", "else": "if x; then x; ", "elif": "if x; then x; "}
_CLOSINGS = ("", "x", "done", "fi")
_EDITORS = ("vi", "vim", "nvim", "nano", "emacs", "ed", "tee")
_FOLLOWED = ("sqlite3", "duckdb")  # Where these show no effect, their database is in memory.
_READERS = ("cat", "python", "python3", "ipython", "node", "irb")  # When they are given no file.
_KEYWORDS = r"(?:DROP|TRUNCATE|DELETE|UPDATE|ALTER)\s"
# A statement in capitals, or one with its end. "delete from the list" may be an answer to a prompt.
_SQL = re.compile(rf"(?m)(?:^|(?<=;))[ \t]{{0,200}}(?:{_KEYWORDS}|(?i:{_KEYWORDS})[^;]{{0,2000}}(?:;|\\g))")


def run(code: Code, context: Context, engine: Engine) -> Value | None:
    """As shell, which may be only a part of a command."""
    return bash.run(code._replace(source=_completed(code.source)), context, engine)


def _completed(text: str) -> str:
    """`for d in *; do rm -r $d` with the `done` that the next call will type."""
    # `exit()` leaves a REPL. Read as shell, it would make the next line the body of a function.
    text = re.sub(r"(?m)^[\w.]+\(\)$", "", text)
    if len(text) > _MAX_COMPLETED_LENGTH or not unreadable(parse(text)):
        return text
    opening = _OPENINGS.get(text.lstrip().partition(" ")[0], "")
    wholes = (f"{opening}{text}\n{closing}" for closing in _CLOSINGS)
    return next((whole for whole in wholes if not unreadable(parse(whole))), text)


def run_in_terminal(code: Code, context: Context, engine: Engine, running: str) -> None:
    """We never learn whether the program is still running, so the text is judged both ways."""
    earlier, engine.effects = engine.effects, []
    try:
        run(code, context, engine)
        effects, program = _as_input(code, context, engine, running) if running else ([], None)
        engine.effects += effects
        # A database's prompt can be reached in more ways than we can follow.
        if not effects and not (program and _takes_text(program)) and (start := _SQL.search(code.source)):
            _as_sql(code, start.start(), context, engine)
    finally:
        engine.effects = earlier + engine.effects


def _as_input(
    code: Code, context: Context, engine: Engine, running: str
) -> tuple[list[tuple[Effect, Site]], Call | None]:
    """What the running command does with the text that it would not do without, and its last call."""

    def analysed(stdin: Value | None) -> Engine:
        apart = Engine(Overlay(engine.disk.facts), engine.grammars, engine.front_end, is_lint=False)
        apart.front_end("shell")(
            Code("shell", running, literal(running)), context._replace(stdin=stdin), apart
        )
        return apart

    alone = analysed(None)
    already = [effect for effect, _ in alone.effects]
    effects = [
        (effect, site)
        for effect, site in analysed(literal(code.source + "\n")).effects
        if effect not in already and not (isinstance(effect, Opaque) and effect.why != "limit")
    ]
    return effects, alone.calls[-1] if alone.calls else None


def _takes_text(call: Call) -> bool:
    name, has_operands = program_name(call.argv[0]), any(not shown(w).startswith("-") for w in call.argv[1:])
    return name in (*_EDITORS, *_FOLLOWED) or (name in _READERS and not has_operands)


def _as_sql(code: Code, start: int, context: Context, engine: Engine) -> None:
    text, before = code.source[start:], len(engine.effects)
    engine.front_end("sql")(code._replace(language="sql", source=text, value=literal(text)), context, engine)
    engine.effects[before:] = [pair for pair in engine.effects[before:] if not isinstance(pair[0], Opaque)]
