"""A position in a text and what lies between tokens."""

from __future__ import annotations

from cmdguard._analysis.parsing import END, Fault, PaddedText, ParseLimits
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Container

SINGLE_QUOTES = "'\u2018\u2019\u201a\u201b"
DOUBLE_QUOTES = '"\u201c\u201d\u201e'
QUOTES = SINGLE_QUOTES + DOUBLE_QUOTES
DASHES = "-\u2013\u2014\u2015"
BLANKS = " \t\f\v\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
NEWLINES = "\r\n"
ENDS_A_WORD = BLANKS + NEWLINES + END + "{}();,|&"
"""`>` and `#` are not among them: `echo a>b` prints `a>b`."""


class Cursor(PaddedText):
    """`place` turns a position in `text` into one in the text that was given to `parse`."""

    def __init__(self, text: str, limits: ParseLimits, place: Callable[[int], int] = int) -> None:
        super().__init__(text, limits)
        self.length, self.place = len(text), place

    @property
    def here(self) -> int:
        return self.place(self.position)

    def fault(self, problem: str, position: int | None = None) -> Fault:
        return Fault(problem, self.here if position is None else self.place(position))

    def unexpected(self) -> Fault:
        return self.fault("an unexpected end" if self.peek() == END else f"an unexpected `{self.peek()}`")

    def at(self, *options: str) -> bool:
        return self.text.startswith(options, self.position)

    def expect(self, token: str) -> None:
        self.skip_lines()
        if not self.take(token):
            raise self.fault(f"a missing `{token}`")

    def take_until(self, stops: Container[str]) -> str:
        """`stops` must hold END."""
        text, start = self.text, self.position
        end = start
        while text[end] not in stops:
            end += 1
        self.position = end
        return text[start:end]

    def take_name(self, extra: str = "_") -> str:
        text, start = self.text, self.position
        end = start
        while text[end].isalnum() or text[end] in extra:
            end += 1
        self.position = end
        return text[start:end]

    def skip_blanks(self) -> str:
        """Pass over blanks, comments and continued lines, and return the next character."""
        while True:
            character = self.text[self.position]
            if character in BLANKS:
                self.position += 1
            elif character == "`" and self.peek(1) in BLANKS + NEWLINES:
                self.position += 3 if self.at("`\r\n") else 2
            elif character == "#":
                self.take_until(NEWLINES + END)
            elif character == "<" and self.peek(1) == "#":
                start, end = self.position, self.text.find("#>", self.position + 2)
                self.position = self.length if end < 0 else end + 2
                if end < 0:
                    raise self.fault("an unclosed comment", start)
            else:
                return character

    def skip_lines(self, also: str = "") -> str:
        while (character := self.skip_blanks()) in NEWLINES or character in also:
            self.position += 1
        return character

    def next_keyword(self) -> str:
        """The word that stands next, in lower case, if it could be a keyword."""
        start = self.position
        word = self.take_name()
        follower, self.position = self.peek(), start
        return word.lower() if follower in ENDS_A_WORD else ""

    def take_keyword(self, *keywords: str) -> str:
        """Take one of the keywords, even from a later line, or else stay."""
        start = self.position
        self.skip_lines()
        word = self.next_keyword()
        if word in keywords:
            self.position += len(word)
            return word
        self.limits.read_again(self.position - start)
        self.position = start
        return ""
