"""Windows passes a program one command line. These turn words into such a line, and the line into words."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Piece, Value, compact, joined, literal

if TYPE_CHECKING:
    from collections.abc import Iterable


def join_line(words: Iterable[Value]) -> Value:
    """As PowerShell does for cmd: a word with a blank gets quotes, and the quotes in it are not escaped."""
    quote = literal('"')
    return compact(joined([quote + word + quote if _needs_quotes(word) else word for word in words]))


def _needs_quotes(word: Value) -> bool:
    unquoted = "".join([piece.text for piece in word if piece.kind == "text"]).split('"')[::2]
    return not word or any(" " in part or "\t" in part for part in unquoted)


def split_line(line: Value, keep_quotes: bool = False, is_builtin: bool = False) -> list[Value]:
    """To a program, `\\"` is a quote. To cmd's builtins it is not, and `,` and `;` end a word too."""
    separators = " \t\r\n,;=" if is_builtin else " \t\r\n"
    words: list[Value] = []
    word: list[Piece | str] | None = None
    is_quoted = False
    for piece in line:
        for part in piece.text if piece.kind == "text" else (piece,):
            if isinstance(part, str) and part in separators and not is_quoted:
                if word is not None:
                    words.append(_value(word))
                word = None
                continue
            word = [] if word is None else word
            if part != '"':
                word.append(part)
            elif word[-1:] == ["\\"] and word[-2:-1] != ["\\"] and not (is_builtin or keep_quotes):
                word[-1] = '"'
            else:
                is_quoted = not is_quoted
                if keep_quotes:
                    word.append('"')
    return words if word is None else [*words, _value(word)]


def _value(parts: list[Piece | str]) -> Value:
    pieces: list[Piece] = []
    characters: list[str] = []
    for part in parts:
        if isinstance(part, str):
            characters.append(part)
        else:
            pieces += (*literal("".join(characters)), part)
            characters = []
    return (*pieces, *literal("".join(characters)))
