"""What our parsers of shells share: the syntax error, the limits on one parse, and a position in a text."""

from __future__ import annotations

from cmdguard._core.limits import MAX_NESTING, MAX_STAGES
from cmdguard._core.model import LimitExceeded
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Self

MAX_TOKENS = 1_000_000
MAX_MISREAD = 100_000
END = "\0"  # What a `PaddedText` has past its end.


class Fault(Exception):
    """A syntax error, at a position in the text being read."""

    def __init__(self, problem: str, position: int) -> None:
        self.problem, self.position = problem, position


class ParseLimits:
    """What one parse has used. `with limits:` is one more level of nesting."""

    def __init__(self, length: int, max_tokens: int = MAX_TOKENS) -> None:
        self.tokens, self._max_tokens = 0, max_tokens
        self.depth = 0
        self.reread, self.max_reread = 0, 100_000 + 4 * length
        # Where a first guess, such as arithmetic for `((`, was wrong. Nested guesses would be exponential.
        self.wrong_guesses: set[int] = set()
        self._misread = 0

    def count_token(self) -> None:
        self.tokens += 1
        if self.tokens > self._max_tokens:
            raise LimitExceeded("more words and operators than the limit on steps allows")

    def enter(self) -> None:
        self.check_depth(1)
        self.depth += 1

    def leave(self, *_: object) -> None:
        self.depth -= 1

    __enter__, __exit__ = enter, leave

    def check_depth(self, brackets: int) -> None:
        if self.depth + brackets > MAX_NESTING:
            raise LimitExceeded(f"more than {MAX_NESTING} levels of nesting")

    def read_again(self, length: int) -> None:
        self.reread += length
        if self.reread > self.max_reread:
            raise LimitExceeded(f"more than {self.max_reread:,} nested characters to read a second time")

    def take_back_guess(self, position: int, length: int) -> None:
        self.wrong_guesses.add(position)
        self._misread += length
        if self._misread > MAX_MISREAD:
            raise LimitExceeded(f"more than {MAX_MISREAD:,} characters in brackets that can be read two ways")


def check_stages(count: int) -> None:
    if count > MAX_STAGES:
        raise LimitExceeded(f"more than {MAX_STAGES:,} stages in one pipeline")


class PaddedText:
    """A position for cmd and PowerShell, whose tokens no continued line cuts in two."""

    def __init__(self, text: str, limits: ParseLimits) -> None:
        self.text = text + END * 4  # So that looking ahead needs no test for the end.
        self.limits, self.position = limits, 0

    def peek(self, ahead: int = 0) -> str:
        return self.text[self.position + ahead]

    def take(self, *options: str) -> str:
        for option in options:
            if self.text.startswith(option, self.position):
                self.position += len(option)
                return option
        return ""


class Cursor:
    """For bash and zsh. `place` turns a position in `text` into one in the text that `parse` was given."""

    def __init__(self, text: str, limits: ParseLimits, place: Callable[[int], int] = int) -> None:
        self.text = text
        self.limits = limits
        self.place = place
        self.position = 0
        self._marked: dict[str, str] = {}

    def next_of(self, characters: str, start: int) -> int:
        """Where the next of these characters is, or the end. This spares the hook the import of `re`."""
        mark = characters[0]
        if characters not in self._marked:
            self._marked[characters] = self.text.translate(str.maketrans(characters, mark * len(characters)))
        found = self._marked[characters].find(mark, start)
        return len(self.text) if found < 0 else found

    def peek(self) -> str:
        """The next character, or "". Passes over backslash-newline, which bash allows inside any token."""
        character = self.text[self.position : self.position + 1]
        while character == "\\" and self.text.startswith("\n", self.position + 1):
            self.position += 2
            character = self.text[self.position : self.position + 1]
        return character

    def take(self, expected: str) -> bool:
        start = self.position
        for character in expected:
            if self.peek() != character:
                self.position = start
                return False
            self.position += 1
        return True

    def closing(self, quote: str, name: str, start: int) -> int:
        """Move past the next `quote` that no backslash escapes, and return where it is."""
        while (end := self.text.find(quote, self.position)) >= 0:
            escaped = ends_in_escape(self.text[self.position : end])
            self.position = end + 1
            if not escaped:
                return end
        raise Fault(f"an unclosed {name}", start)

    def may_guess(self) -> bool:
        return self.place(self.position) not in self.limits.wrong_guesses

    def take_back_guess(self, start: int) -> None:
        self.limits.take_back_guess(self.place(start), self.position - start)
        self.position = start

    def excerpt(self, start: int, end: int, dropped: str = "") -> Self:
        """A cursor for a stretch that bash reads anew, less what the groups of a pattern match in it."""
        self.limits.read_again(end - start)
        text, place = self.text[start:end], self.place
        if not dropped:
            return type(self)(text, self.limits, lambda position: place(start + position))

        import re
        from bisect import bisect_left

        pieces, cuts, shifts, kept_from = [], [], [start], 0
        for match in re.finditer(dropped, text):
            if match.lastindex:
                cut_from, cut_to = match.span(match.lastindex)
                pieces.append(text[kept_from:cut_from])
                cuts.append(start + cut_from - shifts[-1])
                shifts.append(shifts[-1] + cut_to - cut_from)
                kept_from = cut_to
        text = "".join(pieces) + text[kept_from:]
        return type(self)(text, self.limits, lambda at: place(at + shifts[bisect_left(cuts, at)]))


def ends_in_escape(text: str) -> bool:
    return (len(text) - len(text.rstrip("\\"))) % 2 == 1
