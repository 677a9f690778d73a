"""Values: what a word, a variable or a pipe holds, as far as that can be known."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.wildcards import is_pattern

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Literal, TypeAlias

    Source = Literal[
        "file",  # The text of the file at the origin's path.
        "opened",  # The same, where embedded code opened it. The path may be relative.
        "changes",  # The diff of what is uncommitted at the origin's path.
        "committed",  # A file as git has it.
        "network",
        "socket",
        "decoded",
        "fifo",  # What a named pipe gives.
        "shell",  # The output of an interactive one.
        "fallback",  # A folder that `cd` was given. Were it empty, the shell would be at the origin's path.
        "setup",  # The output of a known shell initialiser.
    ]
    Trait = Literal[
        "script",  # An unknown of followed code, which is not held against the agent.
        "override",  # See `unlikely`.
        "name",  # See `unknown_name`.
        "field",  # A column picked out of some text.
        "unassigned",  # A variable whose assignment may not have run.
        "environment",  # A variable that followed code never sets.
        "generated",  # The output of a program that was handed no text.
        "edited",  # A file's text, which the command has since changed in some unknown way.
        "every-key",  # The list of all the keys in a store.
        "every-process",  # The ids of all the processes of a user, or of the machine.
        "new-container",  # The id of one that the command has made.
        "answer",  # What a person has typed at a prompt.
        "item",  # A loop's item, in embedded code.
        "skipped",  # What embedded code could have told, but for a limit.
    ]
    Test: TypeAlias = tuple["str | Test", ...]  # `facts/filters.py` lists the tests.

FIRST_PLACEHOLDER = "\U000f0000"
"""Where code holds an unknown, one private-use character from here up stands in for it."""


class Origin(NamedTuple):
    """Where some data came from."""

    source: Source
    path: str = ""


NO_ORIGINS: frozenset[Origin] = frozenset()
NO_TRAITS: frozenset[Trait] = frozenset()


class Search(NamedTuple):
    """Which paths below a root are selected."""

    spelled: str  # The root as the search prints it.
    least_depth: int
    greatest_depth: int
    test: Test


class Listing(NamedTuple):
    """The paths that `find ROOT -name '*.pyc'` prints."""

    root: Value
    filter: Search
    form: str = (
        "path"  # How a line spells it: as the "path", "bare" of its `./`, or after its "status" in git.
    )


class Piece(NamedTuple):
    """Part of an expanded word: `"$OUT"/*.o` is an unknown, a text and a glob.

    Two kinds are unknowns that can be looked into: `contents` is all the text of a file, and `listing` is
    any one of the paths that a search selects.
    """

    kind: Literal["text", "glob", "unknown", "contents", "listing"]
    text: str  # For an unknown, its source as written, so that a reason can quote it; for contents, the path.
    may_be_empty: bool = False
    origins: frozenset[Origin] = NO_ORIGINS  # Where it came from.
    listing: Listing | None = None
    traits: frozenset[Trait] = NO_TRAITS  # What it is.


Value = tuple[Piece, ...]
"""Also what flows down a pipe. The empty tuple is the empty string."""


class Several(tuple[Piece, ...]):
    """A word that the shell may turn into any number of words: a glob, or an unquoted unknown."""

    __slots__ = ()


def with_operands(test: Test, change: Callable[[Test], Test]) -> Test:
    return tuple([change(part) if isinstance(part, tuple) else part for part in test])


def literal(text: str) -> Value:
    return (Piece("text", text, False, NO_ORIGINS, None, NO_TRAITS),) if text else ()


def unknown(
    source: str, *, may_be_empty: bool = True, origins: Iterable[Origin] = (), traits: Iterable[Trait] = ()
) -> Value:
    return (Piece("unknown", source, may_be_empty, frozenset(origins), None, frozenset(traits)),)


def contents(path: str) -> Value:
    return (Piece("contents", path, True, frozenset((Origin("file", path),)), None, NO_TRAITS),)


def known(value: Value) -> str | None:
    """The value's text, or None if any of it is unknown. A glob counts as its pattern."""
    if len(value) == 1 and value[0].kind == "text":
        return value[0].text
    return shown(value) if all(piece.kind in ("text", "glob") for piece in value) else None


def shown(value: Value) -> str:
    """The value for a person to read, with each unknown as it was written."""
    return "".join([piece.text for piece in value])


def known_prefix(value: Value) -> str:
    """The plain text that the value starts with: `--out=` of `--out=$X`."""
    prefix = ""
    for piece in value:
        if piece.kind != "text":
            break
        prefix += piece.text
    return prefix


def after(value: Value, count: int) -> Value:
    """The value without its first `count` characters, which lie within its known prefix."""
    for index, piece in enumerate(value):
        if count < len(piece.text):
            return (piece._replace(text=piece.text[count:]), *value[index + 1 :]) if count else value[index:]
        count -= len(piece.text)
    return ()


def split_once(value: Value, separator: str) -> tuple[Value, Value | None]:
    """Split at the first separator in known text; the second half is None if there is none."""
    for index, piece in enumerate(value):
        if piece.kind in ("text", "glob") and separator in piece.text:
            head, _, tail = piece.text.partition(separator)
            left = (piece._replace(text=head),) if head else ()
            right = (piece._replace(text=tail),) if tail else ()
            return value[:index] + left, right + value[index + 1 :]
    return value, None


def joined(values: Iterable[Value], separator: str = " ") -> Value:
    pieces: list[Piece] = []
    for index, value in enumerate(values):
        pieces += literal(separator) + value if index else value
    return tuple(pieces)


def origins_of(*values: Value) -> frozenset[Origin]:
    return NO_ORIGINS.union(*[piece.origins for value in values for piece in value if piece.origins])


def comes_from(value: Value, *sources: Source) -> bool:
    return any([origin.source in sources for piece in value for origin in piece.origins])


def paths_behind(value: Value, source: Source = "file") -> list[str]:
    """The files that the value was made from."""
    return sorted([origin.path for origin in origins_of(value) if origin.source == source])


def foreign_source(value: Value) -> Source | None:
    """How the value reached this machine, if it would be foreign as code."""
    return next((source for source in ("socket", "network", "decoded") if comes_from(value, source)), None)


def traits_of(*values: Value) -> frozenset[Trait]:
    return NO_TRAITS.union(*[piece.traits for value in values for piece in value if piece.traits])


def is_certain(value: Value) -> bool:
    """Whether the value is exactly its text."""
    return all(piece.kind == "text" and not piece.may_be_empty for piece in value)


def maybe_empty(value: Value) -> bool:
    return all(piece.may_be_empty for piece in value)


def is_wholly_unknown(value: Value) -> bool:
    return bool(value) and all(piece.kind in ("unknown", "contents") for piece in value)


def unknown_name(source: str) -> Value:
    """A number, a date or the like: never empty, and never an absolute path."""
    return unknown(source, may_be_empty=False, traits=("name",))


def unlikely(source: str, *values: Value) -> Value:
    """An unknown beside a likelier value that is judged too, as the environment's X is in `${X:-default}`.

    It keeps the prediction true, and is not held against the agent.
    """
    return unknown(source, origins=origins_of(*values), traits=traits_of(*values) - {"name"} | {"override"})


def of_a_script(value: Value) -> Value:
    return tuple(p if p.kind == "text" else p._replace(traits=p.traits | {"script"}) for p in value)


def derived(source: str, *values: Value) -> Value:
    """An unknown made from other values."""
    return unknown(source, origins=origins_of(*values), traits=traits_of(*values) - {"name", "every-process"})


def word_pattern(text: str) -> Value:
    """Unquoted text, which is a glob from its first wildcard on."""
    if not is_pattern(text):
        return literal(text)
    first = min(text.index(wildcard) for wildcard in ("*", "?", "[", "@(") if wildcard in text)
    return (*literal(text[:first]), Piece("glob", text[first:], False, NO_ORIGINS, None, NO_TRAITS))


def compact(pieces: Iterable[Piece]) -> Value:
    """Join neighbouring texts."""
    result: list[Piece] = []
    runs: dict[int, list[str]] = {}  # For a text of the result, those that join it.
    for piece in pieces:
        if piece.kind == "text" and result and result[-1].kind == "text" and result[-1][2:] == piece[2:]:
            runs.setdefault(len(result) - 1, []).append(piece.text)
        elif piece.text:
            result.append(piece)
    for index, texts in runs.items():
        result[index] = Piece("text", result[index].text + "".join(texts), *result[index][2:])
    return tuple(result)


def appended(value: Value, more: Value) -> Value:
    """For a value that is compact already, and may be long."""
    return value[:-1] + compact(value[-1:] + more)


def split_all(value: Value, separators: str) -> list[Value]:
    """Split known text at each of the characters, and drop what is empty."""
    return [item for item in records(value, separators) if item]


def records(value: Value, separators: str) -> list[Value]:
    """The parts that each of the characters ends, as a newline does a line."""
    items: list[list[Piece]] = [[]]
    same = dict.fromkeys(map(ord, separators), separators[0])
    for piece in value:
        if piece.kind != "text":
            items[-1].append(piece)
            continue
        for index, text in enumerate(piece.text.translate(same).split(separators[0])):
            if index:
                items.append([])
            items[-1].append(Piece("text", text, *piece[2:]))
    found = list(map(compact, items))
    return found if found[-1] else found[:-1]


def without_nul(value: Value) -> Value:
    """A shell drops NUL from what it reads."""
    return compact(p._replace(text=p.text.replace("\0", "")) if "\0" in p.text else p for p in value)


def replaced(value: Value, marker: str, replacement: Value) -> Value:
    """Put a value wherever known text has the marker, as `xargs -I` does."""
    pieces: list[Piece] = []
    for piece in value:
        if piece.kind == "text" and marker and marker in piece.text:
            for index, text in enumerate(piece.text.split(marker)):
                pieces += (*(replacement if index else ()), *literal(text))
        else:
            pieces.append(piece)
    return Several(compact(pieces)) if isinstance(value, Several) else compact(pieces)
