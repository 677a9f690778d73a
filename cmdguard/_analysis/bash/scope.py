"""The surroundings in which a piece of shell runs, and what one whole analysis shares."""

from __future__ import annotations

from cmdguard._core.model import Call, Effect, LimitExceeded, Site
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import FIRST_PLACEHOLDER, Piece, Value, compact, literal

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.bash.state import Outcome, State
    from cmdguard._analysis.bash.syntax.tree import Node
    from cmdguard._analysis.bash.world import World
    from cmdguard._analysis.facts.overlay import Overlay
    from cmdguard._analysis.programs import Grammars

MAX_STEPS = 40_000
STEPS_A_SCRIPT = 3_000
MAX_DEPTH = 200
_MAX_PLACEHOLDERS = 60_000
_STEPS_A_FUNCTION, _STEPS_A_CALL = 1_000, 20


class TooIntricate(Exception):
    """A followed script has used its share of the steps."""


class Frame(NamedTuple):
    """A function or file being run, kept to notice that it calls itself."""

    name: str
    branches: int
    forks: int
    arguments: int  # A recursion that uses these up is followed to its end.


class Scope(NamedTuple):
    source: str
    exits: list[Outcome]  # Where `exit` leads. A jump adds its state to such a list and yields NEVER.
    file: str = ""
    via: str = ""
    parent: Site | None = None
    stdin: Value | None = None
    capturing: bool = False  # Something reads the output, so the OUTPUT slot is kept.
    tested: bool = False  # In a condition, where `set -e` does not act.
    followed: bool = False  # In a file that the command runs, judged only by what is known to happen.
    doubt: str = ""  # Reached only if this `cd` failed.
    machine: str = "local"
    mounts: tuple[tuple[str, Value], ...] = ()
    returns: list[Outcome] | None = None
    local_names: list[str] | None = None
    loops: tuple[tuple[list[State], list[State]], ...] = ()  # Each loop's breaks and continues.
    frames: tuple[Frame, ...] = ()
    depth: int = 0
    branches: int = 0
    forks: int = 0
    outer: World | None = None  # The command whose word this substitution is part of.

    def site(self, start: int, end: int) -> Site:
        return Site(self.source, start, end, self.file, self.via, self.parent)

    def deeper(self) -> int:
        if self.depth >= MAX_DEPTH:
            raise LimitExceeded(f"more than {MAX_DEPTH} nested wrappers, scripts and function calls")
        return self.depth + 1


class Analysis:
    """The record of what would run, and the budget. It counts steps, so load cannot change a verdict."""

    def __init__(
        self, disk: Overlay, grammars: Grammars, run: Callable[[Analysis, Node, State, Scope], Outcome]
    ):
        self.disk, self.grammars, self._run = disk, grammars, run
        self.calls: list[Call] = []
        self.effects: list[tuple[Effect, Site]] = []
        self.uncalled: dict[int, tuple[Node, State, Scope]] = {}
        self.trees: dict[str, Node] = {}
        self.steps, self.max_steps = 0, MAX_STEPS
        self.script_steps = float("inf")  # The step at which the script being followed has had its share.
        self.has_gaps = False  # Code that we could not read may have set any variable.
        self.is_lint = False
        self.reached: set[int] = set()
        self._costs: dict[int, tuple[int, int]] = {}  # Each function's calls and steps.
        self.upsets = 0  # How often an unknown may have upset the output, as when `${X:?}` ends a shell.
        self._characters: dict[Piece, str] = {}
        self.placeholders: dict[str, Piece] = {}

    def run(self, node: Node, state: State, scope: Scope) -> Outcome:
        return self._run(self, node, state, scope)

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.max_steps:
            raise LimitExceeded(f"more than {self.max_steps:,} steps of analysis")
        if self.steps > self.script_steps:
            raise TooIntricate

    def is_exhausted(self, function: Node) -> bool:
        """A file must be judged whole in linear time, so a costly function is followed only so often."""
        calls, steps = self._costs.get(id(function), (0, 0))
        return steps > _STEPS_A_FUNCTION + _STEPS_A_CALL * calls

    def charge(self, function: Node, steps: int) -> None:
        if self.is_lint:
            calls, before = self._costs.get(id(function), (0, 0))
            self._costs[id(function)] = calls + 1, before + steps

    def encode(self, code: Value) -> str:
        """Code as text for a parser, with one placeholder character for each piece that is not text."""
        for piece in code:
            if piece.kind != "text" and piece not in self._characters:
                if len(self._characters) == _MAX_PLACEHOLDERS:
                    raise LimitExceeded(f"more than {_MAX_PLACEHOLDERS:,} unknown values inside code")
                self._characters[piece] = chr(ord(FIRST_PLACEHOLDER) + len(self._characters))
                self.placeholders[self._characters[piece]] = piece
        return "".join([piece.text if piece.kind == "text" else self._characters[piece] for piece in code])

    def decode(self, text: str, plain: Callable[[str], Value] = literal) -> Value:
        if not self.placeholders or text.isascii():
            return plain(text)
        pieces: list[Piece] = []
        start = 0
        for index, character in enumerate(text):
            if character in self.placeholders:
                pieces += (*plain(text[start:index]), self.placeholders[character])
                start = index + 1
        return compact((*pieces, *plain(text[start:])))
