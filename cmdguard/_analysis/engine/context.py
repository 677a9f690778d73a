"""The surroundings in which a program or a piece of code runs, in terms that every language shares."""

from __future__ import annotations

from cmdguard._core.model import Site
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import shown

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Protocol

    from cmdguard._core.values import Piece, Value

    class Exports(Protocol):
        """A shell's own state, which a child of the same language can read more exactly than this."""

        def variables(self) -> dict[str, Value]: ...


_MOST_FOUND = 8


class Branching:
    """Exports from a shell that keeps apart the ways in which a command may have gone."""

    __slots__ = ()

    def choices(self, name: str) -> list[Value | None]:
        raise NotImplementedError


def success_key(site: Site, argv: Iterable[Value]) -> str:
    """What a call is known by in `Found.succeeded`."""
    return " ".join((f"{site.file}:{site.start}", *map(shown, argv)))


class Environment(NamedTuple):
    """The variables that the command itself gives a program. Any other is whatever the agent's shell has."""

    exports: Exports | None = None
    changes: tuple[tuple[str, Value | None], ...] = ()  # Made since, by wrappers. None unsets.
    is_cleared: bool = False  # Of the exports, only HOME is left.

    def variables(self) -> dict[str, Value]:
        exported = self.exports.variables() if self.exports else {}
        kept = {name: value for name, value in exported.items() if name == "HOME" or not self.is_cleared}
        return {name: value for name, value in (kept | dict(self.changes)).items() if value is not None}

    def choices(self, name: str) -> list[Value | None]:
        """All that a variable may be. None is whatever the agent's shell has; an unset one is empty."""
        for changed, value in reversed(self.changes):
            if changed == name:
                return [value or ()]
        if self.is_cleared and name != "HOME":
            return [()]
        if isinstance(self.exports, Branching):
            return self.exports.choices(name)
        return [self.exports.variables().get(name) if self.exports else None]

    def changed(self, changes: Iterable[tuple[str, Value | None]]) -> Environment:
        return Environment(self.exports, (*self.changes, *changes), self.is_cleared)

    def cleared(self) -> Environment:
        return Environment(self.exports, tuple(pair for pair in self.changes if pair[0] == "HOME"), True)


class Frame(NamedTuple):
    """A function or file being run, kept to notice that it calls itself."""

    name: str
    branches: int
    guards: int
    forks: int
    arguments: int  # A recursion that uses these up is followed to its end.
    inputs: object  # All by which it could tell this call from the one before, or None if there is nothing.
    reentries: list[Site]  # Where this very call has started itself in another process.


class Found(NamedTuple):
    """What the guards on the way here have shown: after `[ -e .env ] ||`, that `.env` is absent."""

    folders: tuple[str, ...] = ()  # These are there.
    absent: tuple[str, ...] = ()  # At these there is nothing to lose.
    succeeded: tuple[str, ...] = ()  # After `git stash &&`, that call has.

    def with_folder(self, path: str) -> Found:
        return self._replace(folders=(*self.folders[-_MOST_FOUND:], path))

    def without(self, path: str) -> Found:
        return self._replace(absent=(*self.absent[-_MOST_FOUND:], path))

    def with_success(self, *keys: str) -> Found:
        return self._replace(succeeded=tuple(dict.fromkeys((*self.succeeded, *keys))))

    def merged(self, other: Found) -> Found:
        """Where two ways meet, only what both have shown holds."""
        pairs = zip(self, other, strict=True)
        return Found(*[tuple([each for each in mine if each in theirs]) for mine, theirs in pairs])


NOTHING_FOUND = Found()


class Spacing(NamedTuple):
    """For the linter: where a blank has ended one of a command's words, or would."""

    expanded: tuple[Piece, ...] = ()  # What was expanded outside quotes.
    written: tuple[str, ...] = ()  # Each two neighbouring words' unquoted ends, with a blank between them.


class Context(NamedTuple):
    cwd: Value
    env: Environment
    stdin: Value | None = None  # None where nothing is piped or redirected into it.
    capturing: bool = False  # Something reads the output.
    followed: bool = False  # In a file that the command runs, judged only by what is known to happen.
    doubt: str = ""  # Reached only if this `cd` failed.
    machine: str = "local"
    mounts: tuple[tuple[str, Value], ...] = ()
    frames: tuple[Frame, ...] = ()
    depth: int = 0
    branches: int = 0  # How many conditions and loops lie around it.
    forks: int = 0  # How many pipelines and background jobs lie around it.
    guards: int = 0  # How many tests that may go either way were passed to get here.
    may_have_ended: bool = False  # An `exit` or `return` came before it on some path.
    found: Found = NOTHING_FOUND
    may_repeat: bool = False  # In a loop or a recursion, or started for each of some items.
    spacing: Spacing = Spacing()


class Code(NamedTuple):
    """A text for a front end to run."""

    language: str
    source: str  # As a parser takes it, with placeholders.
    value: Value  # The same with its unknowns in place.
    argv: tuple[Value, ...] = ()  # Its $0 and arguments.
    file: str = ""
    via: str = ""
    parent: Site | None = None  # None for the agent's own command.

    def site(self, start: int, end: int) -> Site:
        return Site(self.source, start, end, self.file, self.via, self.parent)
