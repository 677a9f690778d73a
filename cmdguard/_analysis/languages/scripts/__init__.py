"""Python, JavaScript, TypeScript, Ruby, Perl and PHP: each becomes a tree of one kind, for one walk."""

from __future__ import annotations

import re

from cmdguard._analysis import treesitter
from cmdguard._analysis.languages.scripts.meanings import words_of_interest
from cmdguard._analysis.languages.scripts.syntax import trees
from cmdguard._analysis.scanners import Scanned, Surroundings
from cmdguard._core.model import LimitExceeded, Opaque
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import line_and_column

if TYPE_CHECKING:
    from cmdguard._analysis.languages.scripts.syntax.nodes import Script
    from cmdguard._core.values import Value

_TYPESCRIPT_SUFFIXES = (".ts", ".mts", ".cts", ".tsx")


def scan(language: str, code: str, context: Surroundings) -> Scanned:
    found = _steps(language, code, context)
    if language != "mongo":
        return found
    from cmdguard._analysis.languages.switches import switches

    return switches(code, lambda start: "//" not in code[code.rfind("\n", 0, start) + 1 : start]) + found


def _steps(language: str, code: str, context: Surroundings) -> Scanned:
    if language == "javascript" and context.file.lower().endswith(_TYPESCRIPT_SUFFIXES):
        language = "typescript"
    library = "javascript" if language == "typescript" else language
    words = set(re.findall(r"[a-z_]\w*|[`$]", code.replace("Sync", "").lower()))
    is_idle = words.isdisjoint(words_of_interest(library))
    if language == "perl" and not treesitter.is_installed("tree_sitter_perl"):  # Some platforms have none.
        return [] if is_idle else [(0, len(code), Opaque("other-shell", "Perl"))]
    if is_idle and trees.is_sound(language, code):
        context.mention(lambda: _values_in(language, library, code, context))
        return []
    from cmdguard._analysis.languages.scripts.walker import walk

    script = _parse(language, code)
    walked = walk(library, context, script, len(code))
    context.mention(walked.mentions)
    found = walked.scanned()
    if walked.is_cut_short:
        problem = f"more loops and calls in {library} code than can be followed"
        if not context.file:
            raise LimitExceeded(problem)
        found.append((0, 0, Opaque("unread-script", problem)))
    if script.error is not None:
        line, column = line_and_column(code, script.error)
        problem = f"{language} code that does not parse at line {line}, column {column}"
        found.append((script.error, script.error, Opaque("unread-script", problem)))
    return found


def _values_in(language: str, library: str, code: str, context: Surroundings) -> list[Value]:
    """Of code that the judgement had no need to walk. Its verdict stands, whatever limit the walk meets."""
    from cmdguard._analysis.languages.scripts.walker import walk

    try:
        return walk(library, context, _parse(language, code), len(code)).mentions()
    except (LimitExceeded, RecursionError):
        return []


def _parse(language: str, code: str) -> Script:
    if language == "python":
        from cmdguard._analysis.languages.scripts.syntax.python import parse

        return parse(code)
    if language == "ruby":
        from cmdguard._analysis.languages.scripts.syntax.ruby import Ruby

        return Ruby(language, code).script()
    if language == "perl":
        from cmdguard._analysis.languages.scripts.syntax.perl import Perl

        return Perl(language, code).script()
    if language == "php":
        from cmdguard._analysis.languages.scripts.syntax.php import Php

        return Php(language, code).script()
    from cmdguard._analysis.languages.scripts.syntax.javascript import JavaScript

    return JavaScript(language, code).script()
