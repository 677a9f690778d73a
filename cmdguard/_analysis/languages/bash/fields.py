"""Field splitting: how the expanded parts of a word become a program's arguments."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.state import INHERITED
from cmdguard._analysis.languages.bash.syntax.tree import Array, Part, Word
from cmdguard._core.model import LimitExceeded
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Piece,
    Several,
    Value,
    compact,
    is_certain,
    joined,
    shown,
    unlikely,
    word_pattern,
)
from cmdguard._core.wildcards import escape

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.languages.bash.world import World

    AddParts = Callable[["Fields", tuple[Part, ...], str], None]

MAX_VALUE_LENGTH = 4_000_000
_MAX_PIECES = 200_000
_BLANKS = " \t\n"


class Fields:
    """Collects the fields of one word. With `split` off there is just one, as in an assignment."""

    def __init__(self, world: World, split: bool, add_parts: AddParts) -> None:
        self.world, self.split, self._add_parts = world, split, add_parts
        self._done: list[Value] = []
        self._pieces: list[Piece] = []
        self._started = False  # Even if empty, as after `""`.
        self._length = 0
        self.several = False

    def add_parts(self, parts: tuple[Part, ...], role: str) -> None:
        self._add_parts(self, parts, role)

    def one(self, word: Word | None, role: str = "") -> Value:
        """Another word's value, as for an assignment: no braces, splitting or globs."""
        fields = type(self)(self.world, False, self._add_parts)
        fields.add_parts(word.parts if word else (), role)
        return joined(fields.finish())

    def pattern(self, word: Word | None) -> str | None:
        """Another word as a pattern, with its quoted parts escaped; None if it is not known."""
        pattern, is_known = "", True
        for part in word.parts if word else ():
            value = self.one(Word((part,), 0, 0))
            quoted = isinstance(part, Array) or part.quoted
            is_known &= is_certain(value) and (quoted or not {"(", "\\"} & set(shown(value)))
            pattern += escape(shown(value)) if quoted else shown(value)
        return pattern if is_known else None

    def add(self, value: Value) -> None:
        self._pieces += value
        self._started = True
        self._length += sum([len(piece.text) for piece in value])
        check_size(self._length, len(self._pieces))

    def add_unquoted(self, value: Value) -> None:
        self.add(value)
        self.several |= not is_certain(value)

    def add_written(self, text: str, role: str) -> None:
        """Unquoted text. That of an operand, as in `${x:-a b}`, is split like the value that it replaces."""
        decode = self.world.engine.placeholders.decode
        if role == "operand" or not self.split:
            self.add_expansion(decode(text), False)
        else:
            self.add_unquoted(decode(text, word_pattern))

    def add_expansion(self, value: Value, quoted: bool) -> None:
        if quoted or not self.split:
            self.add(value)
            return
        separators = field_separators(self.world)
        is_name = any(piece.kind in ("glob", "listing") for piece in value)
        if is_name and (separators or "").strip(_BLANKS) and self.world.supposes("a file's name is split"):
            value = unlikely(shown(value), value)
        for piece in value:
            if piece.kind != "text" or piece.may_be_empty:
                self.add_unquoted((piece,))
            elif separators is None:
                self.add_unquoted(self.world.unknown(piece.text, False))
            else:
                self._add_split(piece, separators)

    def _add_split(self, piece: Piece, separators: str) -> None:
        text, start, after_blank = piece.text, 0, False
        cuts = (
            [n for n, c in enumerate(text) if c in separators] if any(c in text for c in separators) else []
        )
        for end in (*cuts, len(text)):
            if end > start:
                self._add_word(text[start:end], piece)
                after_blank = False
            if end < len(text):
                # Blanks only end a field; any other separator also makes an empty one, unless it joins them.
                is_blank = text[end] in _BLANKS
                self._started |= not is_blank and not after_blank
                after_blank = is_blank and (self._started or after_blank)
                self.end_field()
            start = end + 1

    def _add_word(self, text: str, whole: Piece) -> None:
        """One of the words into which a text was split."""
        found = word_pattern(text)
        self.add_unquoted(tuple([p._replace(origins=whole.origins, traits=whole.traits) for p in found]))

    def end_field(self) -> None:
        if self._started:
            field = compact(self._pieces)
            self._done.append(Several(field) if self.several else field)
        self._pieces, self._started, self.several = [], False, False

    def finish(self) -> list[Value]:
        self.end_field()
        self.world.engine.budget.spend(len(self._done) // 16 + self._length // 20_000)
        return self._done


def check_size(characters: int, pieces: int = 1) -> None:
    if characters > MAX_VALUE_LENGTH or pieces > _MAX_PIECES:
        raise LimitExceeded(f"a value of more than {MAX_VALUE_LENGTH:,} characters or {_MAX_PIECES:,} parts")


def field_separators(world: World) -> str | None:
    binding = world.binding("IFS")
    if binding is INHERITED or binding.items is None:
        return _BLANKS
    return shown(binding.value) if is_certain(binding.value) else None
