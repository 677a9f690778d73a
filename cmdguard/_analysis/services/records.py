"""A target, and the declaration of how a tool settles it."""

from __future__ import annotations

import marshal

from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable

NO_HOST = "-"  # The provider's own service, which has no address worth naming.


class Target(NamedTuple):
    """`psql -h db shop` acts on ("database", "shop", "db"). What could not be settled is UNKNOWN_NAME."""

    kind: str
    name: str = UNKNOWN_NAME
    host: str = UNKNOWN_NAME
    port: str = ""
    thing: str = ""  # The one thing in it that the call makes or deletes: "namespace/demo".
    label: str = ""  # The name that tells what it is for, such as a compose project's test file.
    volumes: tuple[str, ...] = ()  # A compose project's.

    @property
    def is_settled(self) -> bool:
        return UNKNOWN_NAME not in self.name + self.host + self.thing

    def names(self) -> list[str]:
        """What a pattern in a policy may call it."""
        hosts = [] if self.host in (NO_HOST, UNKNOWN_NAME) else [self.host]
        hosts += [f"{host}:{self.port}" for host in hosts if self.port]
        return [self.name, *hosts, *(f"{host}/{self.name}" for host in hosts)]


class Condition(NamedTuple):
    """`if connection=sqlite`, or `unless driver`."""

    is_wanted: bool
    field: str
    pattern: str


class Step(NamedTuple):
    """`host = variable DB_HOST unless driver`."""

    field: str
    source: str
    arguments: tuple[str, ...]
    conditions: tuple[Condition, ...]


class Declaration(NamedTuple):
    """One table of `grammars/targets/`, as it applies to the calls that start with `words`."""

    role: str  # "acts", "makes", "copies", "wraps", "upsets", or "switches" and what.
    words: tuple[str, ...]
    kind: str
    handler: str
    steps: tuple[Step, ...]


def packed(declarations: Iterable[Declaration]) -> bytes:
    """`marshal` stores only plain tuples."""

    def plain(value: object) -> object:
        return tuple(map(plain, value)) if isinstance(value, tuple) else value

    return marshal.dumps(plain(tuple(declarations)))  # type: ignore[arg-type]


def unpacked(data: bytes) -> list[Declaration]:
    def step(
        field: str, source: str, arguments: tuple[str, ...], conditions: Iterable[tuple[bool, str, str]]
    ) -> Step:
        return Step(field, source, arguments, tuple([Condition(*each) for each in conditions]))

    return [
        Declaration(role, words, kind, handler, tuple([step(*each) for each in steps]))
        for role, words, kind, handler, steps in marshal.loads(data)
    ]
