"""What a call finds in its variables and its configuration files."""

from __future__ import annotations

import re

from cmdguard._analysis.facts import Unavailable
from cmdguard._core.addresses import is_secret, without_secrets
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.paths import absolute
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Piece, Value, literal

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from cmdguard._analysis.services.history import History, Started

    Item = TypeVar("Item")

_MAX_CASES = 64
_MAX_NESTING = 8
_REFERENCE = re.compile(r"\$\{(\w+)(:?-[^{}]*)?\}")


class Impossible(Exception):
    """The shell allowed for a variable that the hook's environment turns out not to have."""


class Cases:
    """Where several things may hold, a piece of work is done once for each."""

    def __init__(self) -> None:
        self._taken: list[tuple[int, int]] = []
        self._position = 0

    def one_of(self, options: Sequence[Item]) -> Item:
        if self._position == len(self._taken):
            self._taken.append((0, len(options)))
        self._position += 1
        return options[self._taken[self._position - 1][0]]

    def each(self, work: Callable[[], Item], too_many: Item) -> list[Item]:
        results = []
        for _ in range(_MAX_CASES):
            try:
                results.append(work())
            except Impossible:
                pass
            while self._taken and self._taken[-1][0] + 1 == self._taken[-1][1]:
                self._taken.pop()
            if not self._taken:
                return results
            self._taken[-1], self._position = (self._taken[-1][0] + 1, self._taken[-1][1]), 0
        return [*results, too_many]


class Lookup:
    """One case of one call. A text is "" where it is unset, and holds UNKNOWN_NAME where it is unknown."""

    def __init__(self, history: History, started: Started, folder: Value, cases: Cases) -> None:
        self.history, self.started, self.folder, self.cases = history, started, folder, cases
        self.loaded: list[str] = []  # Files such as .env, for the variables that nothing else sets.
        self.is_hidden = False  # A wrapper sets variables that we cannot see.
        self._variables: dict[str, str] = {}

    def text(self, value: Value) -> str:
        """A password is cut out before any variable is asked for, so that no fact records it."""
        pieces = {f"_{number}": piece for number, piece in enumerate(value)}
        spelled = "".join(p.text if p.kind in ("text", "glob") else f"${{{n}}}" for n, p in pieces.items())

        def filled(found: re.Match[str]) -> str:
            return self._piece(pieces[found[1]]) if found[1] in pieces else UNKNOWN_NAME

        return _REFERENCE.sub(filled, without_secrets(spelled))

    def _piece(self, piece: Piece) -> str:
        name = piece.text.strip("$({})")
        if (
            not name.isidentifier()
            or not piece.text.startswith("$")
            or ("$(" in piece.text and name.islower())
        ):
            return UNKNOWN_NAME
        # The outermost call that has the piece is the one whose shell expanded it.
        chain = self.started.chain()
        holder = next(
            (each for each in chain[::-1] if any(piece in word for word in each.call.argv)), chain[0]
        )
        is_inherited = holder.call.machine == "local" and holder.environment.choices(name) == [None]
        if not is_inherited and "override" not in piece.traits:
            return UNKNOWN_NAME
        text = self._inherited(name)
        if not text and "override" in piece.traits:
            raise Impossible
        return text or UNKNOWN_NAME

    def _inherited(self, name: str) -> str:
        if is_secret(name) or self.history.engine.has_gaps:
            return UNKNOWN_NAME
        return self.history.facts.variable(name)

    def variable(self, name: str) -> str:
        if name not in self._variables:
            self._variables[name] = self._given(name)
        return self._variables[name] or self._from_files(name, 0)

    def _given(self, name: str) -> str:
        if self.is_hidden or is_secret(name):
            return UNKNOWN_NAME
        choice = self.cases.one_of(self.started.environment.choices(name))
        if choice is not None:
            return self.text(choice)
        return self._inherited(name) if self.started.call.machine == "local" else ""

    def _from_files(self, name: str, depth: int) -> str:
        for file in self.loaded:
            if found := self.raw("dotenv", file, name):
                return self._expanded(found[0], depth + 1)
        return ""

    def _expanded(self, text: str, depth: int) -> str:
        def filled(found: re.Match[str]) -> str:
            name = found[1]
            if name not in self._variables:
                self._variables[name] = self._given(name)
            value = self._variables[name] or self._from_files(name, depth)
            return value or (found[2].partition("-")[2] if found[2] else UNKNOWN_NAME)

        for _ in range(_MAX_NESTING - depth):
            text = _REFERENCE.sub(filled, text)
        return UNKNOWN_NAME if "${" in text else text

    def place(self, file: str) -> str | None:
        """Where the call finds a file, if that is known and on this machine."""
        if self.started.call.machine != "local" or UNKNOWN_NAME in file:
            return None
        if file.startswith("~/"):
            home = "" if self.started.environment.is_cleared else self.variable("HOME")
            file = os.path.join(home, file[2:]) if home.startswith("/") and UNKNOWN_NAME not in home else ""
        path = absolute(self.folder, literal(file)) if file else None
        return None if path is None or self.history.is_changed(path) else path

    def exists(self, file: str) -> bool:
        """A file that we cannot look at may exist."""
        return bool(self.raw("presence", file, "exists"))

    def raw(self, form: str, file: str, key: str) -> list[str]:
        return [value for _, value in self.entries(form, file, key)]

    def entries(self, form: str, file: str, key: str) -> list[tuple[str, str]]:
        path = self.place(file)
        if path is None and self.started.call.machine != "local" and file.startswith(("~", "/")):
            return []  # A client in a container is taken to have no settings of its own.
        try:
            if path is not None and UNKNOWN_NAME not in key:
                return list(self.history.facts.configured(form, path, key))
        except Unavailable:
            pass
        return [(key, UNKNOWN_NAME)]

    def configured(self, form: str, file: str, key: str) -> str:
        """The value of a key or, for a pattern, each one's in turn."""
        found = self.raw(form, file, key)
        return self._expanded(self.cases.one_of(found), 0) if found else ""
