"""Word expansion: from what is written to the values that a program is given."""

from __future__ import annotations

import os

from cmdguard._model import LimitExceeded
from cmdguard._record import TYPE_CHECKING
from cmdguard._shell.state import INHERITED
from cmdguard._syntax.tree import Arithmetic, Array, Parameter, Part, Substitution, Text, Word
from cmdguard._values import (
    Piece,
    Several,
    Value,
    compact,
    is_certain,
    joined,
    literal,
    shown,
    unknown_name,
    word_pattern,
)
from cmdguard._wildcards import escape

if TYPE_CHECKING:
    from cmdguard._shell.world import World

MAX_VALUE_LENGTH = 4_000_000
_MAX_PIECES = 20_000
_ACTIVE = frozenset("*?[{~(")
_BLANKS = " \t\n"


class Fields:
    """Collects the fields of one word. With `split` off there is just one, as in an assignment."""

    def __init__(self, world: World, split: bool) -> None:
        self.world, self.split = world, split
        self._done: list[Value] = []
        self._pieces: list[Piece] = []
        self._started = False  # Even if empty, as after `""`.
        self._length = 0
        self.several = False

    def add(self, value: Value) -> None:
        self._pieces += value
        self._started = True
        self._length += sum([len(piece.text) for piece in value])
        if self._length > MAX_VALUE_LENGTH or len(self._pieces) > _MAX_PIECES:
            raise LimitExceeded(
                f"a value of more than {MAX_VALUE_LENGTH:,} characters or {_MAX_PIECES:,} parts"
            )

    def add_unquoted(self, value: Value) -> None:
        self.add(value)
        self.several |= not is_certain(value)

    def add_expansion(self, value: Value, quoted: bool) -> None:
        if quoted or not self.split:
            self.add(value)
            return
        separators = field_separators(self.world)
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
                found = word_pattern(text[start:end])
                self.add_unquoted(tuple([p._replace(origins=piece.origins) for p in found]))
                after_blank = False
            if end < len(text):
                # Blanks only end a field; any other separator also makes an empty one, unless it joins them.
                is_blank = text[end] in _BLANKS
                self._started |= not is_blank and not after_blank
                after_blank = is_blank and (self._started or after_blank)
                self.end_field()
            start = end + 1

    def end_field(self) -> None:
        if self._started:
            field = compact(self._pieces)
            self._done.append(Several(field) if self.several else field)
        self._pieces, self._started, self.several = [], False, False

    def finish(self) -> list[Value]:
        self.end_field()
        self.world.analysis.spend(len(self._done) // 16 + self._length // 20_000)
        return self._done


def field_separators(world: World) -> str | None:
    binding = world.binding("IFS")
    if binding is INHERITED or binding.items is None:
        return _BLANKS
    return shown(binding.value) if is_certain(binding.value) else None


def expand(world: World, words: tuple[Word, ...]) -> list[Value]:
    values: list[Value] = []
    for word in words:
        variants = [word.parts]
        if len(word.parts) == 1 and isinstance(only := word.parts[0], Text):
            if only.quoted or (_ACTIVE.isdisjoint(only.text) and only.text.isascii()):
                values.append(world.analysis.decode(only.text))
                continue
        if any(isinstance(p, Text) and not p.quoted and ("{" in p.text or "(" in p.text) for p in word.parts):
            from cmdguard._shell.braces import expand_braces

            variants = expand_braces(word.parts)
            world.analysis.spend(len(variants) // 2)
        for parts in variants:
            fields = Fields(world, split=True)
            add_parts(fields, parts)
            values += fields.finish()
    return values


def expand_one(world: World, word: Word | None) -> Value:
    """As for an assignment: no braces, splitting or globs."""
    fields = Fields(world, split=False)
    add_parts(fields, word.parts if word else ())
    return joined(fields.finish())


def expand_pattern(world: World, word: Word | None) -> str | None:
    """A pattern with its quoted parts escaped, or None if it is not known."""
    pattern, is_known = "", True
    for part in word.parts if word else ():
        value = expand_one(world, Word((part,), 0, 0))
        quoted = isinstance(part, Array) or part.quoted
        is_known &= is_certain(value) and (quoted or not {"(", "\\"} & set(shown(value)))
        pattern += escape(shown(value)) if quoted else shown(value)
    return pattern if is_known else None


def add_parts(fields: Fields, parts: tuple[Part, ...], operand: bool = False) -> None:
    """The unquoted text of an `operand`, as in `${x:-a b}`, is split like the value that it replaces."""
    world = fields.world
    for index, part in enumerate(parts):
        if isinstance(part, Text):
            text = part.text
            if not part.quoted and index == 0 and "~" in text:
                text = _add_tilde(fields, text, len(parts) == 1)
            if part.quoted or not fields.split:
                fields.add(world.analysis.decode(text))
            elif operand:
                fields.add_expansion(world.analysis.decode(text), False)
            else:
                fields.add_unquoted(world.analysis.decode(text, word_pattern))
        elif isinstance(part, Parameter):
            from cmdguard._shell.parameters import add_parameter

            add_parameter(fields, part)
        elif isinstance(part, Substitution):
            from cmdguard._shell.subshells import substitute

            fields.add_expansion(substitute(world, part), part.quoted)
        elif isinstance(part, Arithmetic):
            calculate(world, expand_one(world, part.expression))
            fields.add(unknown_name(part.source))
        else:
            fields.add(literal("(") + joined(expand(world, part.elements)) + literal(")"))


def calculate(world: World, expression: Value) -> None:
    """We do no sums, but a variable that the expression may assign is from now on some number."""
    text = "".join(piece.text if piece.kind == "text" else " " for piece in expression)
    for comparison in ("==", "!=", "<=", ">="):
        text = text.replace(comparison, " ")
    if "=" in text or "++" in text or "--" in text:
        for name in "".join(c if c.isalnum() or c == "_" else " " for c in text).split():
            if name.isidentifier():
                world.assign(name, (unknown_name(f"${name}"),))


def _add_tilde(fields: Fields, text: str, is_whole_word: bool) -> str:
    """Expand a leading `~`, also that of `of=~/x`, and return the rest of the text."""
    from cmdguard._shell.parameters import value_of

    before, _, after = text.partition("~")
    user, slash, rest = after.partition("/")
    if (before and not (before[-1] == "=" and before[:-1].isidentifier())) or not (slash or is_whole_word):
        return text
    home = value_of(fields.world, {"+": "PWD", "-": "OLDPWD"}.get(user, "HOME"))
    if user not in ("", "+", "-", os.path.basename(shown(home))):
        if not user.replace("-", "_").isidentifier():
            return text
        home = literal("/root" if user == "root" else f"/home/{user}")
    fields.add(literal(before) + home)
    return slash + rest
