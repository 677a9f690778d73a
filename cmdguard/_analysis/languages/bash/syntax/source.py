"""A position in a text, the way back to the caller's text, and the limits on reading it."""

from __future__ import annotations

from cmdguard._core.model import LimitExceeded
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Self

MAX_DEPTH = 100
MAX_STAGES = 1000
MAX_TOKENS = 1_000_000
MAX_MISREAD = 100_000


class Fault(Exception):
    """A syntax error, at a position in the text of the Source that raised it."""

    def __init__(self, problem: str, position: int) -> None:
        self.problem = problem
        self.position = position


class Budget:
    """What one call of `parse` has used."""

    def __init__(self, length: int, max_tokens: int = MAX_TOKENS) -> None:
        self.tokens, self._max_tokens = 0, max_tokens
        self.depth = 0
        self.reread = 0
        self.max_reread = 100_000 + 4 * length
        # Where a first guess, such as arithmetic for `((`, was wrong. Nested guesses would be exponential.
        self.wrong_guesses: set[int] = set()
        self.misread = 0

    def count_token(self) -> None:
        self.tokens += 1
        if self.tokens > self._max_tokens:
            raise LimitExceeded("more words and operators than the limit on steps allows")

    def enter(self) -> None:
        self.depth += 1
        self.check_depth()

    def check_depth(self, brackets: int = 0) -> None:
        if self.depth + brackets > MAX_DEPTH:
            raise LimitExceeded(f"more than {MAX_DEPTH} levels of nesting")

    def leave(self) -> None:
        self.depth -= 1

    def read_again(self, length: int) -> None:
        self.reread += length
        if self.reread > self.max_reread:
            raise LimitExceeded(f"more than {self.max_reread:,} nested characters to read a second time")


class Source:
    """`place` turns a position in `text` into one in the text that was given to `parse`."""

    def __init__(self, text: str, budget: Budget, place: Callable[[int], int] = int) -> None:
        self.text = text
        self.budget = budget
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
        return self.place(self.position) not in self.budget.wrong_guesses

    def take_back_guess(self, start: int) -> None:
        self.budget.wrong_guesses.add(self.place(start))
        self.budget.misread += self.position - start
        if self.budget.misread > MAX_MISREAD:
            raise LimitExceeded(f"more than {MAX_MISREAD:,} characters in brackets that can be read two ways")
        self.position = start

    def excerpt(self, start: int, end: int, dropped: str = "") -> Self:
        """A source for a stretch that bash reads anew, less what the groups of a pattern match in it."""
        self.budget.read_again(end - start)
        text, place = self.text[start:end], self.place
        if not dropped:
            return type(self)(text, self.budget, lambda position: place(start + position))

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
        return type(self)(text, self.budget, lambda at: place(at + shifts[bisect_left(cuts, at)]))


def ends_in_escape(text: str) -> bool:
    return (len(text) - len(text.rstrip("\\"))) % 2 == 1
