"""What a path becomes if a variable in it is empty: `"$X/"*` is then `/*`."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Piece, Value, compact, literal, paths_behind, shown

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

NOT_THE_AGENTS = frozenset(("script", "override"))
_MOST_SUSPECTS = 8


def emptied(
    path: Value, cwd: Value, suspects: list[Piece], is_unlikely: Callable[[Piece], bool]
) -> Iterator[tuple[Value, str]]:
    """The path without each of the suspects, and without them all, with the name of what is empty.

    An unlikely suspect counts only where all would be lost. One that we know unless something has failed, as
    for $TMPDIR, is always unlikely.
    """
    for gone in [[piece] for piece in suspects[:_MOST_SUSPECTS]] + ([suspects] if suspects[1:] else []):
        rest = compact(
            kept for piece in path for kept in (_in_place_of(piece) if piece in gone else (piece,))
        )
        is_known = gone[0].kind == "text"
        if (is_known or any(map(is_unlikely, gone))) and shown(rest).strip("/*."):
            continue
        if rest and rest[0].kind in ("text", "glob") and not rest[0].text.startswith("/"):
            rest = cwd + literal("/") + rest
        yield rest, "its variable" if is_known else gone[0].text


def _in_place_of(piece: Piece) -> Value:
    """After `cd $DIR`, an empty DIR has led somewhere. `$(cd $DIR && pwd)` may also be nothing at all."""
    return () if piece.may_be_empty else literal("".join(paths_behind((piece,), "fallback")[:1]))
