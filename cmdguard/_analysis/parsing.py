"""What our parsers of shells share: the syntax error, and the limits on one parse."""

from __future__ import annotations

from cmdguard._core.limits import MAX_NESTING, MAX_STAGES
from cmdguard._core.model import LimitExceeded

MAX_TOKENS = 1_000_000
MAX_MISREAD = 100_000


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
