"""Strings, variables and bare words. The escape is a backtick: a backslash escapes nothing."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell.syntax.source import (
    BLANKS,
    DOUBLE_QUOTES,
    END,
    ENDS_A_WORD,
    NEWLINES,
    QUOTES,
    SINGLE_QUOTES,
    Source,
)
from cmdguard._analysis.languages.powershell.syntax.tree import (
    Block,
    Expression,
    Group,
    Interpolated,
    Text,
    Variable,
)

_ESCAPES = dict(zip("0abefnrtv", "\0\a\b\x1b\f\n\r\t\v", strict=True))
_IN_SINGLE_QUOTES = frozenset(SINGLE_QUOTES + END)
_IN_DOUBLE_QUOTES = frozenset(DOUBLE_QUOTES + "`$" + END)
_IN_HERE_STRING = frozenset(NEWLINES + "`$" + END)
_IN_SUBEXPRESSION = frozenset(DOUBLE_QUOTES + "`()" + END)
_IN_BARE_WORD = frozenset(ENDS_A_WORD + QUOTES + "`$")

Parts = list[str | Expression]


class Strings(Source):
    def statements(self, closer: str) -> Block:
        raise NotImplementedError

    def at_variable(self) -> bool:
        follower = self.peek(1)
        return self.peek() in "$@" and (follower.isalnum() or follower in "_?:^${")

    def variable(self) -> Variable:
        start, splatted = self.position, self.peek() == "@"
        self.position += 1
        if self.take("{"):
            name = ""
            while not self.take("}"):
                if self.peek() in "{" + END:
                    raise self.fault("an unclosed `${`", start)
                name += self._escape() if self.peek() == "`" else self.take_until("{}`" + END)
        elif not (name := self.take("$", "?", "^")):
            self.take(":")
            self.take_name("_?")
            while self.peek() == ":" and self.peek(1) != ":":
                self.position += 1
                self.take_name("_?")
            name = self.text[start + 1 : self.position]
        if not name or name.find(":") == len(name) - 1 > 0:
            raise self.fault("a variable with no name", start)
        return Variable(name, splatted)

    def string(self) -> Expression:
        parts: Parts = []
        self._quoted(parts)
        return _joined(parts, bare=False)

    def bare_word(self) -> Expression:
        """A command's word that starts with no quote. Quotes and variables inside it still count."""
        parts: Parts = []
        while True:
            parts.append(self.take_until(_IN_BARE_WORD))
            if self.peek() in ENDS_A_WORD:
                return _joined(parts, bare=True)
            if self.peek() in QUOTES:
                self._quoted(parts)
            else:
                parts.append(self._expansion())

    def here_string(self) -> Expression:
        start, expands = self.position, self.peek(1) in DOUBLE_QUOTES
        closers = [quote + "@" for quote in (DOUBLE_QUOTES if expands else SINGLE_QUOTES)]
        self.position += 2
        while self.peek() in BLANKS:
            self.position += 1
        if not self.take("\r\n", "\n", "\r"):
            raise self.fault("text after the start of a here-string", start)
        parts: Parts = []
        newline = ""
        while not self.take(*closers):
            parts.append(newline)
            while not (newline := self.take("\r\n", "\n", "\r")):
                if self.peek() == END:
                    raise self.fault("an unclosed here-string", start)
                if not expands:
                    parts.append(self.take_until(NEWLINES + END))
                else:
                    parts.append(self.take_until(_IN_HERE_STRING) or self._expansion(in_here_string=True))
        return _joined(parts, bare=False)

    def _quoted(self, parts: Parts) -> None:
        start = self.position
        is_single = self.peek() in SINGLE_QUOTES
        quotes = SINGLE_QUOTES if is_single else DOUBLE_QUOTES
        self.position += 1
        while True:
            parts.append(self.take_until(_IN_SINGLE_QUOTES if is_single else _IN_DOUBLE_QUOTES))
            if self.peek() == END:
                raise self.fault("an unclosed quote", start)
            if self.peek() not in quotes:
                parts.append(self._expansion())
            elif self.peek(1) in quotes:
                parts.append(self.peek(1))
                self.position += 2
            else:
                self.position += 1
                return

    def _expansion(self, in_here_string: bool = False) -> str | Expression:
        if self.peek() == "`":
            return self._escape()
        if self.peek(1) == "(":
            return self._subexpression(in_here_string)
        if not self.at_variable():
            return self.take("$")
        self.budget.count_token()
        return self.variable()

    def _escape(self) -> str:
        character = self.peek(1)
        if character == END:
            return self.take("`")
        self.position += 2
        if character != "u":
            return _ESCAPES.get(character, character)
        digits = self.take_name("") if self.take("{") else ""
        is_hex = 0 < len(digits) <= 6 and not digits.strip("0123456789abcdefABCDEF")
        if not (is_hex and self.take("}") and int(digits, 16) <= 0x10FFFF):
            raise self.fault("a malformed Unicode escape")
        return chr(int(digits, 16))

    def _subexpression(self, in_here_string: bool) -> Group:
        """Inside a string, PowerShell finds the end of `$(` by counting brackets, even quoted ones.

        It then reads what is between them, less the character that escapes each double quote.
        """
        start = self.position
        self.position += 2
        pieces: list[str] = []
        cuts: list[int] = []
        depth = 1
        while depth:
            pieces.append(self.take_until(_IN_SUBEXPRESSION))
            character = self.peek()
            if character == END:
                raise self.fault("an unclosed `$(`", start)
            if character in "()":
                depth += 1 if character == "(" else -1
            elif self.peek(1) in DOUBLE_QUOTES and not in_here_string:
                cuts.append(self.position - start - 2 - len(cuts))
                self.position += 1
            pieces.append(self.peek())
            self.position += 1
        self.budget.read_again(self.position - start)

        def place(position: int) -> int:
            if not cuts:
                return self.place(start + 2 + position)
            from bisect import bisect_left

            return self.place(start + 2 + position + bisect_left(cuts, position))

        inner = type(self)("".join(pieces[:-1]), self.budget, place)
        return Group("$(", inner.statements(END), self.place(start), self.here)


def _joined(parts: Parts, bare: bool) -> Expression:
    found: list[Expression] = []
    texts: list[str] = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
        else:
            found += (Text("".join(texts)), part)
            texts = []
    if not found:
        return Text("".join(texts), bare)
    return Interpolated((*found, Text("".join(texts))))
