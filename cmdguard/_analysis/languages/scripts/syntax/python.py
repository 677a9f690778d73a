"""Python, which its own parser reads."""

from __future__ import annotations

import ast
import re

from cmdguard._analysis.languages.scripts.syntax.nodes import Script
from cmdguard._analysis.unwarned import parse_python
from cmdguard._core.model import LimitExceeded
from cmdguard._core.values import FIRST_PLACEHOLDER

_MOST_REPAIRS = 32
# A placeholder is no part of a Python name, so for the parse it becomes a rare ideograph, which is.
_IDEOGRAPHS = range(0x20000, 0x2A6D0)

# Syntax of Python 3.12 and later, each with a stand-in of the same length that 3.11 reads.
_NEWER_SYNTAX = (
    (r"^(\s*)type(?= +\w+.*=)", lambda m: m[1] + "_  ;"),
    (r"((?:def|class|;) +\w+)(\[[^()]*?\])(?= *[(:=])", lambda m: m[1].ljust(len(m[0]))),
    (r"^\s*except\*? [\w., ]+:", lambda m: m[0].replace(",", "|")),
    (r"""\b[tT](?=[rR]?["'])""", lambda m: "f"),
    (r"^(\s*)lazy(?= +(?:import|from) )", lambda m: m[1] + "_  ;"),
)


def parse(code: str) -> Script:
    """Of code that no Python would run, nothing is read."""
    offset = ord(FIRST_PLACEHOLDER) - _IDEOGRAPHS.start
    placeholders = [ord(char) for char in set(code) if char >= FIRST_PLACEHOLDER]
    restore = {point - offset: point for point in placeholders if point - offset in _IDEOGRAPHS}
    source = code.translate({point: letter for letter, point in restore.items()})
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n|\Z)", source.encode(errors="replace").decode())
    starts = [0]
    for line in lines:
        starts.append(starts[-1] + len(line))
    # From 3.14 on, `python -c` takes code that is indented as a whole.
    if next((line for line in lines if line.strip()[:1] not in "#"), "").startswith((" ", "\t")):
        lines, starts = ["if 1:\n", *lines], [0, *starts]
    columns: dict[int, list[int]] = {}

    def position(number: int, byte: int) -> int:
        line = lines[number - 1]
        if not line.isascii():
            if number not in columns:
                columns[number] = [i for i, char in enumerate(line + " ") for _ in char.encode()]
            byte = columns[number][min(byte, len(columns[number]) - 1)]
        return min(starts[number - 1] + byte, len(code))

    def span(call: ast.Call) -> tuple[int, int]:
        start = position(call.lineno, call.col_offset)
        return start, max(start, position(call.end_lineno or call.lineno, call.end_col_offset or 0))

    try:
        tree = _parse(lines)
    except (SyntaxError, ValueError) as error:  # The second is for a NUL byte.
        return Script([], span, starts[min(getattr(error, "lineno", None) or 1, len(lines)) - 1])
    if restore:
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                node.value = node.value.translate(restore)
    return Script(tree.body, span)


def _parse(lines: list[str]) -> ast.Module:
    for _ in range(_MOST_REPAIRS):
        try:
            tree = parse_python("".join(lines))
            assert isinstance(tree, ast.Module)
            return tree
        except SyntaxError as error:
            if not _repair(lines, error):
                raise
    raise LimitExceeded(f"more than {_MOST_REPAIRS} lines of Python that is newer than cmdguard's own")


def _repair(lines: list[str], error: SyntaxError) -> bool:
    """Rewrite newer syntax at the error, and tell whether there was any."""
    index = min(error.lineno or 1, len(lines)) - 1
    line = lines[index]
    if len(line) > 2000:
        return False
    for pattern, replace in _NEWER_SYNTAX:
        line = re.sub(pattern, replace, line)
    if re.search(r"""(?i)\br?fr?["']""", line):
        # A field may now hold its f-string's own quotes, and backslashes.
        line = re.sub(r"""\{[^{}"'\\]*["'\\][^{}]*\}""", lambda m: "{_".ljust(len(m[0]) - 1) + "}", line)
    changed, lines[index] = line != lines[index], line
    return changed
