"""awk: where `print` is redirected, and the commands that pipes and `system` run.

The arguments are `name=value` for each `-v`, and then the files that it reads.
"""

from __future__ import annotations

import re
from itertools import pairwise

from cmdguard._analysis.scanners import Scanned, Surroundings
from cmdguard._core.model import Access, Run
from cmdguard._core.record import NamedTuple
from cmdguard._core.values import Value, compact, literal, shown, split_once, unknown

_TOKEN = r"""[ \t\r]+|\\\r?\n|#.*|("(?:[^"\\\n]|\\.)*+"|\$?\w+|>>|\|[|&]|&&|[<>!=]=|\+\+|--|[\s\S])"""
_PATTERN = r"/(?:\\.|\[\^?\]?[^\]\n]{0,200}\]|[^/\\\n]){0,2000}+/"
_ENDS = (";", "\n", "{", "}")
_STREAMS = ("/dev/stdout", "/dev/stderr", "-")


class _Token(NamedTuple):
    text: str
    start: int
    depth: int  # How many round brackets are around it.


def scan(language: str, code: str, context: Surroundings) -> Scanned:
    pairs = [split_once(word, "=") for word in context.argv]
    names = {shown(name): value for name, value in pairs if value is not None}
    files = [name for name, value in pairs if value is None]
    if len(files) == 1:
        names["FILENAME"] = files[0]
    found: Scanned = []
    for statement in _statements(code):
        found += _steps(statement, names)
        if [token.text for token in statement[1:2]] == ["="]:
            names[statement[0].text] = _value(statement[2:], names)
    return found


def _statements(code: str) -> list[list[_Token]]:
    statements: list[list[_Token]] = [[]]
    tokens, patterns = re.compile(_TOKEN), re.compile(_PATTERN)
    position = depth = 0
    while position < len(code):
        last = statements[-1][-1].text if statements[-1] else ""
        divides = last[-1:].isalnum() or last.endswith(('"', ")", "]", "_", "++", "--"))
        pattern = None if divides and last != "print" else patterns.match(code, position)
        token = pattern or tokens.match(code, position)
        assert token
        text, position = token[0 if pattern else 1], token.end()
        if text in _ENDS and not (text == "\n" and last in (",", "&&", "||")):
            statements.append([])
            depth = 0
        elif text and text != "\n":
            depth -= text == ")" and depth > 0
            statements[-1].append(_Token(text, token.start(), depth))
            depth += text == "("
    return [statement for statement in statements if statement]


def _steps(tokens: list[_Token], names: dict[str, Value]) -> Scanned:
    found: Scanned = []
    end, printing = tokens[-1].start + len(tokens[-1].text), None
    for index, (text, start, depth) in enumerate(tokens):
        if text in ("print", "printf"):
            printing = index
        elif text == "system":
            found.append((start, end, _shell(_value(_until_closed(tokens, index + 2, depth + 1), names))))
        elif text == "getline" and index > 1 and tokens[index - 1].text in ("|", "|&"):
            found.append((start, end, _shell(_value(_operand_before(tokens, index - 1), names))))
        elif printing is not None and depth == 0 and text in (">", ">>", "|", "|&"):
            target, span = _value(tokens[index + 1 :], names), (tokens[printing].start, end)
            if text.startswith("|"):
                printed = _value(tokens[printing + 1 : index], names)
                found.append((*span, _shell(target)._replace(stdin=printed)))
            elif shown(target) not in _STREAMS:
                found.append((*span, Access("overwrite" if text == ">" else "append", target)))
            break
    return found


def _shell(code: Value) -> Run:
    return Run(code=code, language="shell")


def _until_closed(tokens: list[_Token], start: int, depth: int) -> list[_Token]:
    end = next((index for index in range(start, len(tokens)) if tokens[index].depth < depth), len(tokens))
    return tokens[start:end]


def _operand_before(tokens: list[_Token], end: int) -> list[_Token]:
    start, depth = end, tokens[end].depth
    while start and tokens[start - 1].depth >= depth and tokens[start - 1].text not in ("|", "&&", "||", "="):
        start -= 1
    return tokens[start:end]


def _value(tokens: list[_Token], names: dict[str, Value]) -> Value:
    """Strings and names, side by side. Anything more, such as a call, is unknown."""
    parts = [token for token in tokens if token.text not in "()"]
    is_call = any(a.text.isidentifier() and b.text == "(" for a, b in pairwise(tokens))
    if is_call or not parts or not all(re.match(r'["$\w]', token.text) for token in parts):
        return _unknown("an awk expression")
    value: Value = ()
    for text, _, _ in parts[:64]:
        if text.startswith('"'):
            value += literal(re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), text[1:-1]))
        else:
            value += names.get(text) or _unknown(text)
    return compact(value) if len(value) <= 64 and len(shown(value)) < 10_000 else _unknown("a long string")


def _unknown(source: str) -> Value:
    return unknown(source, may_be_empty=False, traits=("script",))
