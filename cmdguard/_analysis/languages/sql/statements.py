"""Which SQL statements lose data. Tokens tell, so that no dialect's syntax is too rare to judge."""

from __future__ import annotations

import operator
import re

from cmdguard._analysis.languages.sql.tokens import Token
from cmdguard._analysis.scanners import Scanned
from cmdguard._core.model import UNKNOWN_NAME, Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import FIRST_PLACEHOLDER

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_DROPS = dict.fromkeys(("DATABASE", "KEYSPACE"), "database") | dict.fromkeys(("SCHEMA", "OWNED"), "schema")
_DROPS |= dict.fromkeys(("TABLE", "TABLES"), "table")
_NOISE = ("IF", "NOT", "EXISTS", "ONLY", "TABLE", "BY", "FROM", "LOW_PRIORITY", "QUICK", "IGNORE", "COLUMN")
_ROUTINES = ("FUNCTION", "PROCEDURE", "PROC", "TRIGGER", "EVENT", "RULE", "MACRO")
_BEFORE_STATEMENT = ("(", "BEGIN", "THEN", "ELSE", "LOOP", "ANALYZE", "ANALYSE", "VERBOSE", "AS", "BATCH")
_NOT_BEFORE_STATEMENT = ("ON", "FOR", "OF", "AFTER", ",", "GRANT", "DENY", "REVOKE", ".", "@")
_VERBS = ("DROP", "TRUNCATE", "DELETE", "UPDATE", "ALTER", "CREATE", "EXECUTE", "EXEC")
_TSQL_VERBS = (*_VERBS, "SELECT", "INSERT", "PRINT", "IF", "DECLARE", "COMMIT", "MERGE", "BEGIN", "USE")
_BEFORE_VALUE = ("FROM", "ONLY", "=", ".", "+", "-", "||")
_AFTER_CONDITION = ("RETURNING", "ORDER BY", "ORDER", "OPTION", "SETTINGS")
_NOT_COLUMNS = """CONSTRAINT INDEX KEY PRIMARY FOREIGN UNIQUE CHECK DEFAULT NOT IDENTITY EXPRESSION
    PROJECTION STATISTICS SYSTEM PERIOD""".split()
_COMPARISONS = {"<>": operator.ne, "!=": operator.ne, "<": operator.lt, ">": operator.gt, ">=": operator.ge}
_COMPARISONS |= {"<=": operator.le} | dict.fromkeys(("=", "==", "IS", "<=>", "LIKE"), operator.eq)


Tokens = tuple[Token, ...]


class Classifier:
    def __init__(self, language: str, tokenize: Callable[[str], list[Token]]) -> None:
        self.language, self.tokenize = language, tokenize
        self.created: set[str] = set()  # Tables that this text made, which hold nobody's data.

    def scan(self, words: list[Token]) -> Scanned:
        return [
            (statement[0].start, statement[-1].end, operation)
            for statement in self.statements(_nested(words))
            for operation in self.classify(statement)
        ]

    def statements(self, words: Tokens) -> Iterator[Tokens]:
        """Each statement that runs now. The body of a routine that is being defined does not."""
        start, depth, is_routine = 0, 0, False
        for index, word in enumerate((*words, Token(";", "go", 0, 0))):
            if word.key in _ROUTINES and index - start < 12 and words[start].key in ("CREATE", "ALTER"):
                is_routine |= all(w.key not in ("TABLE", "VIEW", "INDEX", "(") for w in words[start:index])
            elif is_routine and word.key in ("BEGIN", "CASE"):
                depth += words[index - 1].key != "END"
            elif is_routine and word.key == "END":
                depth -= _key(words, index + 1) not in ("IF", "LOOP", "WHILE", "REPEAT")
            elif word.key == ";" and (
                word.text == "go" or not is_routine or (depth <= 0 and self.language != "tsql")
            ):
                if word.text == "\\gexec":  # psql runs what the query prints.
                    yield (Token("EXECUTE", "", words[start].start, 0), *words[start + 1 : index + 1])
                elif start < index and not is_routine:
                    yield words[start:index]
                start, depth, is_routine = index + 1, 0, False

    def classify(self, words: Tokens) -> Iterator[Operation]:
        first = _key(words, 0)
        if first in ("EXPLAIN", "DESCRIBE", "DESC"):
            options = [word.key for word in (*words[1:2], *(words[1].inner if words[1:] else ()))]
            after = [options[i + 1 : i + 2] for i, key in enumerate(options) if key in ("ANALYZE", "ANALYSE")]
            if not after or after[0] in (["FALSE"], ["OFF"], ["0"]):
                return
        elif first == "DO":
            for word in words:
                if word.key == "'":
                    yield from self.dynamic(word.text)
        starts = [index for index in range(len(words)) if self.starts_statement(words, index)]
        for word in words:
            if word.inner and first not in ("GRANT", "REVOKE"):
                yield from self.classify(word.inner)
        for start, end in zip(starts, [*starts[1:], len(words)], strict=False):
            for name, subject in self.statement(words[start].key, words[start + 1 : end]):
                is_scratch = subject.lower() in self.created or subject.lower().startswith(
                    ("#", "@", "temp.", "pg_temp.")
                )
                if not is_scratch or name in ("drop-database", "drop-schema"):
                    yield Operation(f"sql.{name}", subject)

    def starts_statement(self, words: Tokens, index: int) -> bool:
        key, before, after = words[index].key, _key(words, index - 1), _key(words, index + 1)
        if self.language != "tsql":
            may_follow = before in _BEFORE_STATEMENT and words[0].key not in ("GRANT", "REVOKE", "ALTER")
            return key in _VERBS and (index == 0 or may_follow)
        # T-SQL needs no semicolons.
        if key in ("DROP", "ALTER"):
            return after in _DROPS
        if key == "IF":
            return after != "EXISTS" or _key(words, index + 2) == "("
        return key in _TSQL_VERBS and before not in _NOT_BEFORE_STATEMENT

    def dynamic(self, sql: str) -> Iterator[Operation]:
        for statement in self.statements(_nested(self.tokenize(sql))):
            yield from self.classify(statement)

    def statement(self, verb: str, rest: Tokens) -> Iterator[tuple[str, str]]:
        keys = [word.key for word in rest]
        if verb == "CREATE" and "TABLE" in keys[:3]:
            index = keys.index("TABLE")
            if _key(rest, index + 1) != "IF" or {"TEMP", "TEMPORARY"} & {*keys[:index]}:
                self.created.update(
                    name.lower() for name in _names(rest[index:])[:1] if "REPLACE" not in keys[:2]
                )
        elif verb == "DROP" and _key(rest, 0) in _DROPS:
            yield from ((f"drop-{_DROPS[keys[0]]}", name) for name in _names(rest[1:]))
        elif verb == "TRUNCATE":
            yield from (("truncate", name) for name in _names(rest))
        elif verb == "DELETE" and ("FROM" in keys or self.language == "tsql") and _is_unfiltered(rest):
            yield from (
                ("delete-all", name)
                for name in _names(rest[keys.index("FROM") if "FROM" in keys else 0 :])[:1]
            )
        elif verb == "UPDATE" and "SET" in keys[1:] and _is_unfiltered(rest):
            yield from (("update-all", name) for name in _names(rest[2 if keys[0] == "OR" else 0 :])[:1])
        elif verb == "ALTER" and keys[:1] == ["TABLE"]:
            yield from self.alteration(rest, "".join(_names(rest)[:1]))
        elif verb.startswith("EXEC"):
            yield from ((op.name.removeprefix("sql."), op.subject) for op in self.dynamic(_built(rest)))

    def alteration(self, words: Tokens, table: str) -> Iterator[tuple[str, str]]:
        for index, word in enumerate(words):
            following = _key(words, index + 1).partition(" ")[0]
            if word.key in ("DROP", "TRUNCATE") and following in (
                "PARTITION",
                "PART",
                "DETACHED",
                "SUBPARTITION",
            ):
                yield "drop-partition", table
            elif word.key == "DROP" and following not in _NOT_COLUMNS and table.lower() not in self.created:
                yield from (
                    ("drop-column", f"{table}.{name}") for name in _names(words[index + 1 : index + 6])[:1]
                )
            elif word.key in ("DELETE", "UPDATE") and self.language == "clickhouse":
                if (
                    _key(words, index - 1) != "ON"
                    and all(w.key != "TTL" for w in words[:index])
                    and _is_unfiltered(words[index:])
                ):
                    yield f"{word.key.lower()}-all", table
                return


def _key(words: Tokens, index: int) -> str:
    return words[index].key if 0 <= index < len(words) else ""


def _built(words: Tokens) -> str:
    """The text that `EXECUTE 'DROP TABLE ' || name` or `EXECUTE format('DROP TABLE %I', name)` runs."""
    if _key(words, 0) in ("IMMEDIATE", "SP_EXECUTESQL", "FORMAT"):
        words = words[1:]
    if _key(words, 0) == "(":
        words = words[0].inner
    parts = [word for index, word in enumerate(words) if index == 0 or words[index - 1].key in ("||", "+")]
    return re.sub("%[IsL]", UNKNOWN_NAME, "".join(w.text if w.key == "'" else UNKNOWN_NAME for w in parts))


def _nested(words: list[Token]) -> Tokens:
    stack: list[list[Token]] = [[]]
    for word in words:
        # A bracket that is never closed spoils its own statement only.
        while len(stack) > 1 and word.key == ";":
            stack.pop()
        if word.key == ")" and len(stack) > 1:
            opener, *inner = stack.pop()
            stack[-1].append(opener._replace(end=word.end, inner=tuple(inner)))
        elif word.key == "(":
            stack.append([word])
        else:
            stack[-1].append(word)
    return tuple(stack[0])


def _is_unknown(word: Token) -> bool:
    return word.key not in ("'", '"') and any(
        char >= FIRST_PLACEHOLDER or char == UNKNOWN_NAME for char in word.text
    )


def _names(words: Tokens) -> list[str]:
    """The names in `IF EXISTS a.b, "c" CASCADE`."""
    index = next((index for index, word in enumerate(words) if word.key not in _NOISE), len(words))
    names, is_open = [""], True
    for word in words[index:]:
        if word.key == ",":
            names, is_open = [*names, ""] if len(names) < 64 else names, len(names) < 64
        elif word.key in (".", "#", "@", ":"):
            names[-1], is_open = names[-1] + word.key, True
        elif is_open and (
            word.key in ("'", '"') or word.key[:1].isalnum() or word.key[:1] in "_#@" or _is_unknown(word)
        ):
            names[-1], is_open = names[-1] + word.text, False
        else:
            break
    return [name for name in names if name]


def _is_unfiltered(words: Tokens) -> bool:
    keys = [word.key for word in words]
    is_joined = "JOIN" in keys and ("ON" in keys or "USING" in keys or "NATURAL" in keys)
    if is_joined or "LIMIT" in keys or keys[:1] == ["TOP"] or "PARTITION" in keys:
        return False
    if "WHERE" not in keys:
        # An unknown that stands where no name or value belongs may be the WHERE.
        unknowns = [index for index, word in enumerate(words) if index and _is_unknown(word)]
        return all(keys[i - 1] in _BEFORE_VALUE or _key(words, i + 1) == "=" for i in unknowns)
    start = keys.index("WHERE") + 1
    end = next((index for index in range(start, len(keys)) if keys[index] in _AFTER_CONDITION), len(keys))
    return _truth(words[start:end]) is True


def _truth(words: Tokens) -> bool | None:
    """Whether a condition holds for every row, or for none; None if that depends on the row."""
    for joiner, decisive in (("OR", True), ("AND", False)):
        cuts = [index for index, word in enumerate(words) if word.key == joiner]
        if cuts:
            truths = {_truth(words[a + 1 : b]) for a, b in zip([-1, *cuts], [*cuts, len(words)], strict=True)}
            return decisive if decisive in truths else None if None in truths else not decisive
    if _key(words, 0) == "NOT":
        truth = _truth(words[1:])
        return None if truth is None else not truth
    if len(words) == 1:
        constant = _constant(words)
        return (
            _truth(words[0].inner)
            if words[0].key == "("
            else bool(constant)
            if isinstance(constant, float)
            else None
        )
    index = next((index for index, word in enumerate(words) if word.key in _COMPARISONS), None)
    if index is None:
        return None
    left, right, compare = words[:index], words[index + 1 :], _COMPARISONS[words[index].key]
    a, b = _constant(left), _constant(right)
    if words[index].key == "LIKE" and b == "%" and _key(left, len(left) - 1) != "NOT":
        return True
    if a is not None and type(a) is type(b):
        return bool(compare(a, b))
    is_column = all(word.key in ('"', ".") or word.key.isidentifier() for word in left) and _key(
        left, 0
    ) not in ("", "NULL")
    is_same = [word.text.lower() for word in left] == [word.text.lower() for word in right] and b is None
    return bool(compare(0, 0)) if is_column and is_same else None


def _constant(words: Tokens) -> float | str | None:
    key = words[0].key if len(words) == 1 else ""
    if key == "'":
        return None if max(words[0].text, default="") >= FIRST_PLACEHOLDER else words[0].text
    return float(key) if re.fullmatch(r"\d+(\.\d+)?", key) else {"TRUE": 1.0, "FALSE": 0.0}.get(key)
