"""SQL as a client reads it: its own commands are taken out, and sqlglot's tokenizers read the rest."""

from __future__ import annotations

import re
from bisect import bisect_right

from cmdguard._analysis.embedded.context import IN_MEMORY, Context, Found
from cmdguard._analysis.embedded.statements import Classifier, Word
from cmdguard._core.model import LimitExceeded, Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import contents, literal

if TYPE_CHECKING:
    from sqlglot.tokens import Tokenizer

MAX_TOKENIZED = 600_000
_OF_INTEREST = (
    r"(?i)(?<![a-z_])(?:drop|truncate|delete|update|source|system)\b|\\(?:i|!|\.)|\.(?:rea|sh|sy)|:r\b|!!"
)
_GAP = " " * 100 + "+"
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
_tokenizers: dict[str, type[Tokenizer]] = {}


def scan(language: str, code: str, context: Context) -> Found:
    if not re.search(_OF_INTEREST, code):
        return []
    code = _as_the_server_sees_it(language, code)
    if len(code) - code.count(" ") > MAX_TOKENIZED:
        raise LimitExceeded(f"more than {MAX_TOKENIZED:,} characters of SQL, apart from rows of data")
    if context.argv and re.search(r"(?im)\battach\b|^[ \t]*\.open\b", code):
        context = context._replace(argv=())
    found: Found = []
    words: list[Word] = []
    position, budget = 0, 8 * len(code) + 500_000
    pattern = re.compile(_CLIENT_COMMANDS.get(language, "(?!)"), re.IGNORECASE | re.MULTILINE)
    command = pattern.search(code)
    while command:
        name, rest = command["name"].strip().lower(), command["rest"].removesuffix("\\\\").strip()
        # A semicolon in the command's place is a token only if that place is outside strings and comments.
        before = _words(language, code[position : command.start()] + ";", position)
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
    words += _words(language, code[position:], position)
    if context.argv == (IN_MEMORY,):
        return found
    found += Classifier(language, lambda text: _words(language, text, 0)).scan(words)
    return sorted(found, key=lambda entry: entry[0])


def _client_command(language: str, name: str, rest: str, span: tuple[int, int], context: Context) -> Found:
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
    if language in ("postgres", "sql"):  # The rows of a dump are not SQL.
        rows = r"(?ims)^(copy [^;\n]* from stdin[^;\n]*;)(.*?(?:^\\\.|\Z))"
        code = re.sub(rows, lambda m: m[1].ljust(len(m[0])), code)
    string = r"'(?:[^'\\]++|\\.)*+'" if language in ("mysql", "clickhouse") else r"'[^'\\]*+'"
    rows = rf"""(?im)^(?:insert into [\w.`" ,()]+?values(?:[\w\s,.()+]++|-(?!-)|{string})*+;\n*)++"""
    code = re.sub(rows, lambda m: ";".ljust(len(m[0]) - 1) + m[0][-1], code)
    if language in ("mysql", "sql"):
        code = re.sub(
            r"/\*M?!\d*((?:[^*/]|\*(?!/)|/(?!\*))*+)\*/", lambda m: f"{m[1]}  ".rjust(len(m[0])), code
        )
        first, *rest = re.split(r"(?im)^([ \t]*delimiter[ \t]+(\S+))", code)
        sections = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
        code = first + "".join(
            ";".ljust(len(line)) + sql.replace(end, ";".ljust(len(end))) for line, end, sql in sections
        )
    return code


def _words(language: str, sql: str, offset: int) -> list[Word]:
    """The tokens up to the end, or up to a string that never ends."""
    if sql.strip() in ("", ";"):
        return [Word(";", ";", offset + len(sql) - 1, offset + len(sql))] if sql.strip() else []
    from sqlglot.errors import TokenError

    # The tokenizer would crawl through the blanks that stand for rows of data.
    starts, shifts = [0], [offset]
    for gap in re.finditer(_GAP, sql):
        starts.append(gap.start() + offset - shifts[-1] + 1)
        shifts.append(shifts[-1] + len(gap[0]) - 1)
    sql = re.sub(_GAP, " ", sql)
    tokenizer = _tokenizer(language)
    try:
        tokens = tokenizer.tokenize(sql)
    except TokenError:
        tokens = tokenizer.tokens
    words = []
    for token in tokens:
        kind = token.token_type.name
        key = (
            "'"
            if kind.endswith("STRING") and sql[token.end] in "'\"$"
            else '"'
            if kind == "IDENTIFIER"
            else token.text.upper()
        )
        if kind != "HINT":
            shift = shifts[bisect_right(starts, token.start) - 1]
            words.append(Word(key, token.text, shift + token.start, shift + token.end + 1))
    return words


def _tokenizer(language: str) -> Tokenizer:
    from sqlglot.dialects.dialect import Dialect

    dialect = Dialect.get_or_raise("postgres" if language == "sql" else language)
    if language not in _tokenizers:
        # Left alone, sqlglot makes one string of all that follows EXPLAIN, DO and the like.
        settings: dict[str, object] = {"COMMANDS": set()}
        if language == "sql":
            settings["IDENTIFIERS"] = ['"', "`"]
        if language in ("mysql", "sqlite"):
            settings["NESTED_COMMENTS"] = False
        _tokenizers[language] = type("Tokenizer", (dialect.tokenizer_class,), settings)
    return _tokenizers[language](dialect)
