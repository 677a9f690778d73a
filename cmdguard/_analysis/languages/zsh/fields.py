"""zsh's fields. Only what is written unquoted is a pattern, never the value of a variable."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.fields import Fields
from cmdguard._analysis.languages.bash.syntax.tree import Array, Parameter, Word
from cmdguard._analysis.languages.zsh.options import is_on
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Piece, Value, is_certain, maybe_empty, shown
from cmdguard._core.wildcards import escape

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.fields import AddParts
    from cmdguard._analysis.languages.bash.world import World

_IN_PATTERNS = frozenset("*?[(<^#~")


class ZshFields(Fields):
    def __init__(self, world: World, split: bool, add_parts: AddParts) -> None:
        super().__init__(world, split, add_parts)
        self.globs = True  # Not so after `noglob`.
        self.span = 0, 0  # Of the word, for the code in a glob's qualifier.
        self._active: set[int] = set()  # The pieces whose characters count in a pattern.
        self._may_vanish = False

    def apart(self, split: bool) -> ZshFields:
        """For a word inside this one."""
        fields = ZshFields(self.world, split, self._add_parts)
        fields.globs, fields.span = self.globs, self.span
        return fields

    def pattern(self, word: Word | None) -> str | None:
        pattern, is_known = "", True
        beyond_us = "(\\<|" + ("^#~" if is_on(self.world, "extendedglob") else "")
        for part in word.parts if word else ():
            value = self.one(Word((part,), 0, 0))
            is_active = not (isinstance(part, Array) or part.quoted)
            if isinstance(part, Parameter):
                is_active &= self.is_switched(part, "~", "globsubst")
            is_known &= is_certain(value) and not (is_active and set(beyond_us) & set(shown(value)))
            pattern += shown(value) if is_active else escape(shown(value))
        return pattern if is_known else None

    def is_switched(self, part: Parameter, switch: str, option: str) -> bool:
        """Whether `${~x}`, `${=x}` or `${^x}` holds for an expansion, by itself or by its option."""
        given = [letter for letter, _ in part.flags if letter[0] == switch]
        return given[-1] == switch if given else not part.quoted and is_on(self.world, option)

    def add_written(self, text: str, role: str) -> None:
        value = self.world.engine.placeholders.decode(text)
        if role == "operand" and is_on(self.world, "shwordsplit"):
            self.add_expansion(value, False)
        else:
            self.add_active(value)

    def add_active(self, value: Value) -> None:
        for piece in value:
            if piece.kind == "text" and not _IN_PATTERNS.isdisjoint(
                piece.text + ("(" if self._active else "")
            ):
                self._active.add(len(self._pieces))
            self.add((piece,))
            self.several |= piece.kind != "text"

    def add_whole(self, value: Value) -> None:
        """An unquoted value is one word, or none if it is empty."""
        if value:
            self.add(value)
            self._may_vanish = True

    def _add_split(self, piece: Piece, separators: str) -> None:
        super()._add_split(piece, separators)
        self._started |= piece.text[-1] in separators.strip()  # `a:` ends in an empty field.

    def _add_word(self, text: str, whole: Piece) -> None:
        add = self.add_active if is_on(self.world, "globsubst") else self.add
        add((whole._replace(text=text),))

    def end_field(self) -> None:
        self.several |= self._may_vanish and maybe_empty(tuple(self._pieces))
        if self._active and self.split and self.globs and is_on(self.world, "glob"):
            from cmdguard._analysis.languages.zsh.globs import generate

            self._done += generate(self.world, self._pieces, self._active, self.several, self.span)
            self._started = False
        self._active, self._may_vanish = set(), False
        super().end_field()
