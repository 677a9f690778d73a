"""SQL as a client reads it: its own commands are taken out, and the rest is read as statements."""

from __future__ import annotations

import re
from bisect import bisect_left

from cmdguard._analysis.languages.sql.rows import without_rows
from cmdguard._analysis.languages.sql.statements import Classifier
from cmdguard._analysis.languages.sql.tokens import Token, is_ordinary, tokenize
from cmdguard._analysis.languages.switches import switches
from cmdguard._analysis.scanners import IN_MEMORY, Scanned, Surroundings
from cmdguard._core.limits import MAX_DIALECT_SQL_LENGTH, MAX_SQL_LENGTH
from cmdguard._core.model import LimitExceeded, Run
from cmdguard._core.values import contents, literal

_OF_INTEREST = (
    r"(?i)(?<![a-z_])(?:drop|truncate|delete|update|source|system)\b|\\(?:i|!|\.)|\.(?:rea|sh|sy)|:r\b|!!"
)
_DOT_COMMAND = r"^[ \t]*(?P<name>\.[a-z]+)(?P<rest>.*)"
_CLIENT_COMMANDS = {
    "postgres": r"(?P<name>\\(?:!|[a-z]+\+?))(?P<rest>(?:(?<=!).*|[^\\\n]*)(?:\\\\)?)",
    "mysql": r"(?P<name>\\[!.g]|(?:^|(?<=;))[ \t]*(?:source|system)(?=[ \t]))"
    r"(?P<rest>(?<=\\g)|(?<=source)[^;\n]*|.*)",
    "sqlite": _DOT_COMMAND,
    "duckdb": _DOT_COMMAND,
    "tsql": r"^[ \t]*(?P<name>go(?=[ \t\d;]*(?:--.*)?\r?$)|:?!!|:[a-z]+)(?P<rest>.*)",
}
_INCLUDES = ("\\i", "\\ir", "\\include", "\\include_relative", "\\.", "source", ".read", ".rea", ":r")
_SHELLS = ("\\!", "system", ".shell", ".system", ".sh", ".sy", "!!", ":!!")


def scan(language: str, code: str, context: Surroundings) -> Scanned:
    if not re.search(_OF_INTEREST, code):
        return switches(code, lambda _: True)
    code = _as_the_server_sees_it(language, code)
    size = len(code) - code.count(" ")
    limit = (
        MAX_SQL_LENGTH
        if size > MAX_SQL_LENGTH or size <= MAX_DIALECT_SQL_LENGTH or is_ordinary(code)
        else MAX_DIALECT_SQL_LENGTH
    )
    if size > limit:
        raise LimitExceeded(f"more than {limit:,} characters of SQL, apart from rows of data")
    if context.argv and re.search(r"(?im)\battach\b|^[ \t]*\.open\b", code):
        context = context._replace(argv=())
    found: Scanned = []
    words: list[Token] = []
    position, budget = 0, 8 * len(code) + 500_000
    pattern = re.compile(_CLIENT_COMMANDS.get(language, "(?!)"), re.IGNORECASE | re.MULTILINE)
    command = pattern.search(code)
    while command:
        name, rest = command["name"].strip().lower(), command["rest"].removesuffix("\\\\").strip()
        # A semicolon in the command's place is a token only if that place is outside strings and comments.
        before = tokenize(language, code[position : command.start()] + ";", position)
        budget -= command.start() - position
        if budget < 0:
            raise LimitExceeded("more client commands within one SQL string than can be read")
        is_outside = bool(before) and before[-1].start == command.start()
        earlier = (words[-1:] + before[:-1])[-1:]
        if is_outside and (name not in ("source", "system") or not earlier or earlier[0].key == ";"):
            words += [*before[:-1], before[-1]._replace(text=name)]
            position = command.end()
            found += _client_command(language, name, rest, command.span(), context)
        elif len(before) > 1:
            words += before[: -2 if is_outside else -1]
            position = before[-2 if is_outside else -1].start
        command = pattern.search(code, max(position, command.end("name")))
    words += tokenize(language, code[position:], position)
    if context.argv == (IN_MEMORY,):
        return found
    found += Classifier(language, lambda text: tokenize(language, text, 0)).scan(words)
    found += switches(code, lambda start: _starts_a_word(words, start))
    return sorted(found, key=lambda entry: entry[0])


def _starts_a_word(words: list[Token], start: int) -> bool:
    index = bisect_left(words, start, key=lambda word: word.start)
    return index < len(words) and words[index].start == start


def _client_command(
    language: str, name: str, rest: str, span: tuple[int, int], context: Surroundings
) -> Scanned:
    path = rest.rstrip(";").strip("'\"")
    if name in _SHELLS or (name == ".read" and path.startswith("|")):
        is_quoted = name[0] == "." and rest[:1] in "'\"" and rest[:1] == rest[-1:]
        shell = path.lstrip("|") if is_quoted or name == ".read" else rest
        return [(*span, Run(code=literal(shell), language="shell", via=name))] if shell else []
    if name in ("\\ir", "\\include_relative") and not path.startswith("/"):
        path = context.file[: context.file.rfind("/") + 1] + path
    included = Run((literal(path), *context.argv), contents(path), language, name)
    return [(*span, included)] if name in _INCLUDES and path else []


def _as_the_server_sees_it(language: str, code: str) -> str:
    """Changes that keep every offset."""
    code = without_rows(language, code)
    if language in ("mysql", "sql") and ("/*" in code or "delimiter" in code.lower()):
        code = re.sub(
            r"/\*M?!\d*((?:[^*/]|\*(?!/)|/(?!\*))*+)\*/", lambda m: f"{m[1]}  ".rjust(len(m[0])), code
        )
        first, *rest = re.split(r"(?im)^([ \t]*delimiter[ \t]+(\S+))", code)
        sections = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
        code = first + "".join(
            ";".ljust(len(line)) + sql.replace(end, ";".ljust(len(end))) for line, end, sql in sections
        )
    return code
