"""Brace expansion: `{a,b}` and `{1..3}`."""

from __future__ import annotations

import re

from cmdguard._analysis.languages.bash.syntax.tree import Parameter, Part, Text
from cmdguard._core.limits import MAX_BRACE_PAIRS, MAX_BRACE_WORDS, MAX_RANGE
from cmdguard._core.model import LimitExceeded

_ANY_NUMBER = "[-0-9]*"
_RANGE = re.compile(
    r"(?:([-+]?\d{1,18})\.\.([-+]?\d{1,18})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.[-+]?(\d{1,18}))?"
)

Token = str | Part


def expand_braces(parts: tuple[Part, ...], has_extglob: bool = True) -> list[tuple[Part, ...]]:
    tokens: list[Token] = []
    for part in parts:
        if isinstance(part, Text) and not part.quoted:
            tokens += filter(
                None, re.split(r"([{},])", _without_extglob(part.text) if has_extglob else part.text)
            )
        else:
            tokens.append(part)
    if tokens.count("{") > MAX_BRACE_PAIRS:
        raise LimitExceeded(f"more than {MAX_BRACE_PAIRS} pairs of braces in one word")
    try:
        words = _expand(tokens)
    except LimitExceeded:  # As for one long range, a glob then stands for the numbers.
        words = _expand(_without_numbers(tokens))
    return [_rejoined(word) for word in words]


def _without_numbers(tokens: list[Token]) -> list[Token]:
    kept: list[Token] = []
    for token in tokens:
        inside = kept[-1] if token == "}" and kept[-2:-1] == ["{"] else None
        if isinstance(inside, str) and (bounds := _RANGE.fullmatch(inside)) and bounds[1]:
            kept[-2:] = [_ANY_NUMBER]
        else:
            kept.append(token)
    return kept


def _without_extglob(text: str) -> str:
    """`@(a|b)` selects what `{a,b}` names, and `!(a)` at most what `?*` does."""
    if "(" not in text:
        return text

    def plain(group: re.Match[str]) -> str:
        alternatives = group[2].replace("|", ",")
        return "?*" if group[1] == "!" else "{" + alternatives + "}" if "," in alternatives else alternatives

    return re.sub(r"([!@+?*])\(([^()]*)\)", plain, text)


def _expand(tokens: list[Token]) -> list[list[Token]]:
    for start, token in enumerate(tokens):
        if token == "{" and (found := _alternatives(tokens, start)):
            end, alternatives = found
            endings = _expand(tokens[end + 1 :])
            words = []
            for alternative in alternatives:
                for middle in _expand(alternative):
                    words += [tokens[:start] + middle + ending for ending in endings]
                    if len(words) > MAX_BRACE_WORDS:
                        raise LimitExceeded(f"more than {MAX_BRACE_WORDS:,} words from one brace expansion")
            return words
    return [tokens]


def _alternatives(tokens: list[Token], start: int) -> tuple[int, list[list[Token]]] | None:
    depth = 0
    alternatives: list[list[Token]] = [[]]
    for end in range(start + 1, len(tokens)):
        token = tokens[end]
        if token == "}" and not depth:
            if len(alternatives) > 1:
                return end, alternatives
            inside = tokens[start + 1]
            bounds = _RANGE.fullmatch(inside) if end == start + 2 and isinstance(inside, str) else None
            return (end, _sequence(bounds)) if bounds else None
        depth += (token == "{") - (token == "}")
        if token == "," and not depth:
            alternatives.append([])
        else:
            alternatives[-1].append(token)
    return None


def _sequence(bounds: re.Match[str]) -> list[list[Token]]:
    first, last = map(int, bounds.group(1, 2)) if bounds[1] else map(ord, bounds.group(3, 4))
    direction = 1 if first <= last else -1
    numbers = range(first, last + direction, (int(bounds[5] or 1) or 1) * direction)
    if not bounds[1]:
        return [[chr(number)] for number in numbers]
    if len(numbers) > MAX_RANGE:
        return [[_ANY_NUMBER]]
    padded = any(re.match(r"-?0\d", bound) for bound in bounds.group(1, 2))
    width = max(map(len, bounds.group(1, 2))) if padded else 0
    return [[str(number).zfill(width)] for number in numbers]


def _name_goes_on(parameter: Parameter, text: str) -> str:
    """Braces are expanded first, so `$a{b,c}` reads the variables ab and ac."""
    is_open = not parameter.quoted and parameter.source[1:].isidentifier()
    return re.split(r"\W", text, maxsplit=1, flags=re.ASCII)[0] if is_open else ""


def _rejoined(tokens: list[Token]) -> tuple[Part, ...]:
    parts: list[Part] = []
    for token in tokens:
        if not isinstance(token, str):
            parts.append(token)
        elif parts and isinstance(last := parts[-1], Text) and not last.quoted:
            parts[-1] = Text(last.text + token, False)
        elif parts and isinstance(last := parts[-1], Parameter) and (more := _name_goes_on(last, token)):
            parts[-1] = last._replace(name=last.name + more, source=last.source + more)
            if token != more:
                parts.append(Text(token[len(more) :], False))
        else:
            parts.append(Text(token, False))
    return tuple(parts)
