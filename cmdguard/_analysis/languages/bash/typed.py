"""Text typed into a running shell, which may be only a part of a command."""

from __future__ import annotations

import re

from cmdguard._analysis.engine import Engine
from cmdguard._analysis.engine.context import Code, Context
from cmdguard._analysis.languages.bash import running
from cmdguard._analysis.languages.bash.syntax import parse, unreadable
from cmdguard._core.values import Value

_MAX_COMPLETED_LENGTH = 2_000
_OPENINGS = {"do": "while x; ", "then": "if x; ", "else": "if x; then x; ", "elif": "if x; then x; "}
_CLOSINGS = ("", "x", "done", "fi")


def run(code: Code, context: Context, engine: Engine) -> Value | None:
    return running.run(code._replace(source=_completed(code.source)), context, engine)


def _completed(text: str) -> str:
    """`for d in *; do rm -r $d` with the `done` that the next call will type."""
    # `exit()` leaves a REPL. Read as shell, it would make the next line the body of a function.
    text = re.sub(r"(?m)^[\w.]+\(\)$", "", text)
    if len(text) > _MAX_COMPLETED_LENGTH or not unreadable(parse(text)):
        return text
    opening = _OPENINGS.get(text.lstrip().partition(" ")[0], "")
    wholes = (f"{opening}{text}\n{closing}" for closing in _CLOSINGS)
    return next((whole for whole in wholes if not unreadable(parse(whole))), text)
