"""Unknown values inside code, such as the `$X` of `sh -c "rm $X"`, which a parser must carry through."""

from __future__ import annotations

from cmdguard._core.model import LimitExceeded
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import FIRST_PLACEHOLDER, Piece, Value, compact, literal

if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_PLACEHOLDERS = 60_000


class Placeholders:
    def __init__(self) -> None:
        self._characters: dict[Piece, str] = {}
        self._pieces: dict[str, Piece] = {}

    def encode(self, code: Value) -> str:
        """Code as text for a parser, with one placeholder character for each piece that is not text."""
        for piece in code:
            if piece.kind != "text" and piece not in self._characters:
                if len(self._characters) == _MAX_PLACEHOLDERS:
                    raise LimitExceeded(f"more than {_MAX_PLACEHOLDERS:,} unknown values inside code")
                self._characters[piece] = chr(ord(FIRST_PLACEHOLDER) + len(self._characters))
                self._pieces[self._characters[piece]] = piece
        return "".join([piece.text if piece.kind == "text" else self._characters[piece] for piece in code])

    def decode(self, text: str, plain: Callable[[str], Value] = literal) -> Value:
        if not self._pieces or text.isascii():
            return plain(text)
        pieces: list[Piece] = []
        start = 0
        for index, character in enumerate(text):
            if character in self._pieces:
                pieces += (*plain(text[start:index]), self._pieces[character])
                start = index + 1
        return compact((*pieces, *plain(text[start:])))
