"""SQL as tokens.

sqlglot knows each dialect's strings, comments and operators, but importing it takes several times as long as
the rest of a hook. So text that every dialect reads alike is split without it.
"""

from __future__ import annotations

import re
from _thread import allocate_lock
from bisect import bisect_right

from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sqlglot.tokens import Tokenizer

_ORDINARY = r"""(?xi)
    \s+ | --[ \t][^\r\n]*+(?!\r[^\n]) | --(?=\r?\n) | /\*(?![+!])(?:[^*/]|\*(?!/)|/(?!\*))*+\*/
  | (?<!\w)(?P<quoted> '(?:[^'\\]|'')*+' | "[^"\\]++"(?!") | `[^`\\]++`(?!`) | \[\w[\w ]*+\](?!\]) )
  | (?<![^\s(])(?P<dollars> \$\$(?:[^$]|\$(?!\$))*+\$\$ )
  | (?P<plain> (?:(?:order|group|partition)\s+by | (?:primary|foreign)\s+key | update\s+statistics)\b
      | [^\x00-@\[-^`{-\xbf\s][^\x00-/:-@\[-^`{-\xbf\s]*+
      | (?<!\.)\d++(?:\.\d++)?+(?![\w.]) | [(),;] | \.(?!:) | \?(?![?|&:])
      | (?:<[=>]? | [>!]= | :: | \|\| | ->>? | [-+*/=>%])(?![-+*/<=>|~@#&}]) )
  | (?P<other> . )
"""
# What each quote makes, in the dialects that have it: a string, or a name.
_QUOTES = {
    "'": dict.fromkeys(("sql", "postgres", "mysql", "sqlite", "duckdb", "clickhouse", "tsql"), "'"),
    '"': dict.fromkeys(("sql", "postgres", "sqlite", "duckdb", "clickhouse", "tsql"), '"') | {"mysql": "'"},
    "`": dict.fromkeys(("sql", "mysql", "sqlite", "clickhouse"), '"'),
    "[": dict.fromkeys(("sqlite", "tsql"), '"'),
}
_GAP = " " * 100 + "+"
_tokenizers: dict[str, type[Tokenizer]] = {}
_importing = allocate_lock()  # sqlglot's modules import each other, so two threads would deadlock.


class Token(NamedTuple):
    key: str  # The text in capitals; or ' for a string, " for a quoted name, ( for all within brackets.
    text: str
    start: int
    end: int
    inner: tuple[Token, ...] = ()


def tokenize(language: str, sql: str, offset: int) -> list[Token]:
    """The tokens up to the end, or up to a string that never ends."""
    words = ordinary_tokens(language, sql, offset)
    return dialect_tokens(language, sql, offset) if words is None else words


def is_ordinary(sql: str) -> bool:
    return all(token.lastgroup != "other" for token in re.finditer(_ORDINARY, sql))


def ordinary_tokens(language: str, sql: str, offset: int) -> list[Token] | None:
    """None if the text holds anything on which dialects differ."""
    words = []
    for token in re.finditer(_ORDINARY, sql):
        text, kind = token[0], token.lastgroup
        if kind == "quoted":
            key = _QUOTES[text[0]].get(language)
            if key is None:
                return None
            text = text[1:-1].replace("''", "'") if text[0] == "'" else text[1:-1]
        elif kind == "dollars" and language in ("sql", "postgres", "duckdb"):
            key, text = "'", text[2:-2]
        elif kind == "plain":
            key = " ".join(text.upper().split())
        elif kind:
            return None
        else:
            continue
        words.append(Token(key, text, offset + token.start(), offset + token.end(), ()))
    return words


def dialect_tokens(language: str, sql: str, offset: int) -> list[Token]:
    with _importing:
        from sqlglot.errors import TokenError

        tokenizer = _tokenizer(language)

    # The tokenizer would crawl through the blanks that stand for rows of data.
    starts, shifts = [0], [offset]
    for gap in re.finditer(_GAP, sql):
        starts.append(gap.start() + offset - shifts[-1] + 1)
        shifts.append(shifts[-1] + len(gap[0]) - 1)
    sql = re.sub(_GAP, " ", sql)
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
            words.append(Token(key, token.text, shift + token.start, shift + token.end + 1))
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
