"""sed: the files that `w` writes, and the commands that GNU's `e` runs. Its one argument is its input."""

from __future__ import annotations

from cmdguard._core.model import Access, Opaque, Run, Step
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Piece, Value, compact, known, literal, unknown

if TYPE_CHECKING:
    from cmdguard._analysis.scanners import Scanned, Surroundings

# Separators, addresses and arguments that are numbers, and the commands that only print.
_IDLE = frozenset(" \t\r\n;{}!0123456789$,~+IM=dDFgGhHlnNpPqQxz")
_STREAMS = ("/dev/stdout", "/dev/stderr")
_MATCHED = unknown("what sed matched", may_be_empty=False, traits=("script",))


def scan(language: str, code: str, context: Surroundings) -> Scanned:
    found: Scanned = []
    reader = _Reader(code, context.argv[0] if context.argv else ())
    while reader.position < len(code):
        start = reader.position
        steps = reader.command()
        if steps is None:
            return [*found, (start, len(code), Opaque("unread-script", "the rest of sed's script"))]
        found += [(start, min(reader.position, len(code)), step) for step in steps]
    return found


class _Reader:
    def __init__(self, code: str, given: Value) -> None:
        self.code, self.position = code, 0
        text = known(given)
        self._lines = [literal(line) for line in text.splitlines()] if text else [_MATCHED]

    def command(self) -> list[Step] | None:
        """The steps of the next command or address, or None if it is neither."""
        letter = self._next()
        if letter in _IDLE:
            return []
        if letter in "/\\":
            return None if self._delimited(self._next() if letter == "\\" else "/", True) is None else []
        if letter in "sy":
            return self._substitution(letter == "s")
        if letter in "wW":
            return _written(self._until("\n"))
        if letter == "e":
            command = literal(self._until("\n").strip())
            return _executed([command] if command else self._lines)
        if letter in ":btTv":
            while self.code.startswith((" ", "\t"), self.position):
                self._next()
            self._until("; \t\n")  # GNU's label ends at a space.
        elif letter in "#rR":
            self._until("\n")
        elif letter in "aic":
            while self._until("\n").endswith("\\") and self._next():
                pass
        else:
            return None
        return []

    def _substitution(self, has_regex: bool) -> list[Step] | None:
        delimiter = self._next()
        regex = self._delimited(delimiter, has_regex)
        replacement = self._delimited(delimiter, False)
        if replacement is None:
            return None
        flags = self._until(";\n}#w")
        steps = (
            _executed([_replaced(regex, replacement, line) for line in self._lines]) if "e" in flags else []
        )
        return steps if flags.strip("gpiImMe0123456789 \t\r") == "" else None

    def _next(self) -> str:
        self.position += 1
        return self.code[self.position - 1 : self.position]

    def _until(self, ends: str) -> str:
        start = self.position
        while self.position < len(self.code) and self.code[self.position] not in ends:
            self.position += 1
        return self.code[start : self.position]

    def _delimited(self, delimiter: str, is_regex: bool) -> str | None:
        """In a regex, a delimiter between square brackets ends nothing."""
        start = self.position
        while letter := self._next():
            if letter == delimiter:
                return self.code[start : self.position - 1]
            if letter == "\\":
                self._next()
            elif letter == "[" and is_regex:
                self._skip_brackets()
        return None

    def _skip_brackets(self) -> None:
        for lead in "^]":
            self.position += self.code.startswith(lead, self.position)
        while (letter := self._next()) and letter != "]":
            if letter == "[" and self.code.startswith((":", ".", "="), self.position):
                self._until("]")
                self._next()


def _written(name: str) -> list[Step]:
    return [] if name.strip() in _STREAMS else [Access("overwrite", literal(name.strip()))]


def _executed(commands: list[Value]) -> list[Step]:
    """It may run more than is written here: what the line held."""
    runs = [Run(code=code, language="shell", via="sed", may_repeat=True) for code in commands if code]
    return [Opaque("unread-script", "sed runs lines of its input"), *runs]


def _replaced(regex: str | None, replacement: str, line: Value) -> Value:
    """The line afterwards, where the regex takes its start or all of it. Else only the new part is known."""
    matched = {"^": (), ".*": line, "^.*": line, "^.*$": line}.get(regex or "", _MATCHED)
    letters = iter(replacement)
    parts: list[Piece] = []
    for letter in letters:
        escaped = next(letters, "") if letter == "\\" else ""
        if escaped.isdecimal():
            parts += _MATCHED
        else:
            parts += matched if letter == "&" else literal("\n" if escaped == "n" else escaped or letter)
    return compact([*parts, *line] if regex == "^" else parts)
