"""Word expansion: from what is written to the values that a program is given."""

from __future__ import annotations

import os

from cmdguard._analysis.bash.state import INHERITED
from cmdguard._analysis.bash.syntax.tree import Arithmetic, Array, Parameter, Part, Substitution, Text, Word
from cmdguard._core.model import LimitExceeded
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Piece,
    Several,
    Value,
    compact,
    is_certain,
    joined,
    literal,
    shown,
    unknown_name,
    unlikely,
    word_pattern,
)
from cmdguard._core.wildcards import escape

if TYPE_CHECKING:
    from cmdguard._analysis.bash.world import World

MAX_VALUE_LENGTH = 4_000_000
_MAX_PIECES = 200_000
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


def expand(world: World, words: tuple[Word, ...], role: str = "argument") -> list[Value]:
    values: list[Value] = []
    for word in words:
        if len(word.parts) == 1 and isinstance(only := word.parts[0], Text):
            if only.quoted or (_ACTIVE.isdisjoint(only.text) and only.text.isascii()):
                values.append(world.analysis.decode(only.text))
                continue
        variants = brace_variants(world, word)
        for parts in variants:
            fields = Fields(world, split=True)
            add_parts(fields, parts, "" if variants[1:] else role)
            values += fields.finish()
    return values


def brace_variants(world: World, word: Word) -> list[tuple[Part, ...]]:
    if not any(isinstance(p, Text) and not p.quoted and ("{" in p.text or "(" in p.text) for p in word.parts):
        return [word.parts]
    from cmdguard._analysis.bash.braces import expand_braces

    variants = expand_braces(word.parts)
    world.analysis.spend(len(variants) // 2)
    return variants


def expand_one(world: World, word: Word | None, role: str = "") -> Value:
    """As for an assignment: no braces, splitting or globs."""
    fields = Fields(world, split=False)
    add_parts(fields, word.parts if word else (), role)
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


def add_parts(fields: Fields, parts: tuple[Part, ...], role: str) -> None:
    """The word's role decides where `~` is expanded: "argument", "assigned", "operand" or none of those.

    The unquoted text of an operand, as in `${x:-a b}`, is split like the value that it replaces.
    """
    world = fields.world
    for index, part in enumerate(parts):
        if isinstance(part, Text):
            text = part.text
            if not part.quoted and "~" in text:
                _add_with_tildes(fields, parts, index, role)
            elif part.quoted:
                fields.add(world.analysis.decode(text))
            else:
                _add_text(fields, text, role)
        elif isinstance(part, Parameter):
            from cmdguard._analysis.bash.parameters import add_parameter

            add_parameter(fields, part)
        elif isinstance(part, Substitution):
            from cmdguard._analysis.bash.subshells import substitute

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


def _add_text(fields: Fields, text: str, role: str) -> None:
    decode = fields.world.analysis.decode
    if role == "operand" or not fields.split:
        fields.add_expansion(decode(text), False)
    else:
        fields.add_unquoted(decode(text, word_pattern))


def _add_with_tildes(fields: Fields, parts: tuple[Part, ...], index: int, role: str) -> None:
    """`~` is expanded where a word starts. In an assignment, and in `of=~/x`, also after a colon."""
    first, part = parts[0], parts[index]
    assert isinstance(part, Text)
    text, name = part.text, ""
    if role == "argument" and isinstance(first, Text) and not first.quoted and "=" in first.text:
        name = first.text.partition("=")[0]
        name = name if name.isascii() else ""
    if name.isidentifier() and not index:
        _add_text(fields, name + "=", role)
        text = text[len(name) + 1 :]
    segments = text.split(":") if role == "assigned" or name.isidentifier() else [text]
    for number, segment in enumerate(segments):
        _add_text(fields, ":" * bool(number), role)
        user = segment[1:].partition("/")[0].partition(":")[0]
        is_ended = len(segment) > len(user) + 1 or number + 1 < len(segments) or index + 1 == len(parts)
        if (
            segment.startswith("~")
            and (number or not index)
            and is_ended
            and (home := _home(fields.world, user))
        ):
            fields.add(home)
            segment = segment[len(user) + 1 :]
        _add_text(fields, segment, role)


def _home(world: World, user: str) -> Value:
    from cmdguard._analysis.bash.parameters import value_of

    home = value_of(world, {"+": "PWD", "-": "OLDPWD"}.get(user, "HOME"))
    if user in ("", "+", "-", os.path.basename(shown(home))):
        return home
    if not user.replace("-", "_").isidentifier() or (user != "root" and world.supposes(f"no user {user}")):
        return ()
    return literal("/root" if user == "root" else f"/home/{user}")
