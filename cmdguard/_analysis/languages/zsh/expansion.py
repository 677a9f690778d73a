"""Word expansion in zsh. Only what is written unquoted is a pattern, never the value of a variable."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.expansion import (
    Fields,
    add_part,
    defaulted,
    field_separators,
    span_of,
    transformed,
)
from cmdguard._analysis.languages.bash.lookup import blurred, is_displaced
from cmdguard._analysis.languages.bash.shell import Abort
from cmdguard._analysis.languages.bash.state import NOUNSET
from cmdguard._analysis.languages.bash.syntax.tree import Array, Parameter, Part, Substitution, Text, Word
from cmdguard._analysis.languages.zsh.options import is_on, may_be_on
from cmdguard._analysis.languages.zsh.syntax import BAD, MODIFY
from cmdguard._analysis.languages.zsh.variables import Held, Pairs, elements, held_in, subscripted
from cmdguard._core.model import LimitExceeded
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Piece,
    Several,
    Value,
    is_certain,
    joined,
    known_prefix,
    literal,
    maybe_empty,
    shown,
    unknown_name,
    unlikely,
)
from cmdguard._core.wildcards import escape, matches

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import World


_ACTIVE = frozenset("*?[{~(<^#")
_BEFORE_A_COMMAND = ("noglob", "nocorrect", "builtin", "command", "exec", "-")
_MAX_COMBINATIONS = 10_000
_IN_PATTERNS = frozenset("*?[(<^#~")


def expand(world: World, words: tuple[Word, ...], role: str) -> list[Value]:
    values: list[Value] = []
    globs = is_first = True
    for word in words:
        only = word.parts[0] if len(word.parts) == 1 else None
        is_first &= isinstance(only, Text) and only.text in _BEFORE_A_COMMAND
        if isinstance(only, Text):
            globs &= not (is_first and only.text == "noglob")
            if only.quoted or (_ACTIVE.isdisjoint(only.text) and only.text.isascii() and only.text[0] != "="):
                values.append(world.engine.placeholders.decode(only.text))
                continue
        variants = [each for parts in _combinations(world, word) for each in _brace_variants(world, parts)]
        for parts in variants:
            fields = ZshFields(world, True)
            fields.globs, fields.span = globs, (word.start, word.end)
            fields.add_parts(parts, "" if variants[1:] else role)
            values += fields.finish()
    return values


def _combinations(world: World, word: Word) -> list[tuple[Part, ...]]:
    """`x${^a}y` is one word for each element."""
    variants, fields = [word.parts], ZshFields(world, True)
    if not word.parts[1:]:
        return variants
    for index, part in enumerate(word.parts):
        if isinstance(part, Parameter) and fields.is_switched(part, "^", "rcexpandparam"):
            fields = ZshFields(world, True)
            whole = part._replace(quoted=True, flags=(*part.flags, ("@", Word((), 0, 0))))  # Empty ones too.
            fields.add_parts((whole,), "")
            texts = [Text(world.engine.placeholders.encode(item), True) for item in fields.finish()]
            if len(variants) * len(texts) > _MAX_COMBINATIONS:
                raise LimitExceeded(f"more than {_MAX_COMBINATIONS:,} words from one expansion")
            variants = [(*parts[:index], text, *parts[index + 1 :]) for parts in variants for text in texts]
            world.engine.budget.spend(len(variants) // 2)
    return variants


def _brace_variants(world: World, parts: tuple[Part, ...]) -> list[tuple[Part, ...]]:
    """Braces are expanded after parameters, so `{1..$n}` counts, and `$a{b,c}` reads only a."""
    if not any(isinstance(part, Text) and not part.quoted and "{" in part.text for part in parts):
        return [parts]
    from cmdguard._analysis.languages.bash.braces import expand_braces

    settled: list[Part] = []
    for index, part in enumerate(parts):
        before, after = _written(parts[index - 1 : index]), _written(parts[index + 1 : index + 2])
        if not isinstance(part, Text) and (
            (before.endswith("..") and after.startswith("}"))
            or (before.endswith("{") and after.startswith(".."))
        ):
            bound = shown(ZshFields(world, False).one(Word((part,), 0, 0)))
            part = Text(bound if bound.lstrip("-").isalnum() else "99999", False)
        elif isinstance(part, Parameter) and part.source[1:].isidentifier():
            part = part._replace(source=f"${{{part.name}}}")
        if isinstance(part, Text) and not part.quoted and _written(tuple(settled[-1:])):
            part = Text(_written((settled.pop(),)) + part.text, False)
        settled.append(part)
    variants = expand_braces(tuple(settled), has_extglob=False)
    world.engine.budget.spend(len(variants) // 2)
    return variants


def _written(parts: tuple[Part, ...]) -> str:
    return "".join(part.text for part in parts if isinstance(part, Text) and not part.quoted)


def _named_folder(world: World, name: str) -> Value:
    """`~name`, after `hash -d name=folder` or for a variable that holds an absolute path."""
    value = (world.binding(f"~{name}").value or world.binding(name).value) if name.isidentifier() else ()
    return value if known_prefix(value).startswith("/") else ()


class ZshFields(Fields):
    def __init__(self, world: World, split: bool) -> None:
        super().__init__(world, split)
        self.globs = True  # Not so after `noglob`.
        self.span = 0, 0  # Of the word, for the code in a glob's qualifier.
        self._active: set[int] = set()  # The pieces whose characters count in a pattern.
        self._may_vanish = False

    def apart(self, split: bool) -> ZshFields:
        """For a word inside this one."""
        fields = ZshFields(self.world, split)
        fields.globs, fields.span = self.globs, self.span
        return fields

    def add_parts(self, parts: tuple[Part, ...], role: str) -> None:
        world, first = self.world, _written(parts[:1])
        if (
            role == "argument"
            and "=~" in first.replace(":~", "=~")
            and not may_be_on(world, "magicequalsubst")
        ):
            role = ""
        for index, part in enumerate(parts):
            if isinstance(part, Parameter):
                _add_parameter(self, part)
            elif (
                not index
                and first[:1] == "="
                and first[1:2].isalpha()
                and not parts[1:]
                and is_on(world, "equals")
            ):
                self.add((Piece("unknown", f"$(which {first[1:]})", False), *literal(f"/{first[1:]}")))
            elif (
                not index
                and first[:1] == "~"
                and (folder := _named_folder(world, first[1:].partition("/")[0]))
            ):
                self.add(folder)
                self.add_written(first[len(first.partition("/")[0]) :], role)
            else:
                add_part(self, parts, index, role)

    def pattern(self, word: Word | None) -> str | None:
        if word is None:
            return ""
        pattern, is_known = "", True
        beyond_us = "(\\<|" + ("^#~" if is_on(self.world, "extendedglob") else "")
        for part in word.parts:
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


def _add_parameter(fields: ZshFields, part: Parameter) -> None:
    world = fields.world
    if part.source[1:2] != "{" and (part.subscript or part.operator) and is_on(world, "ksharrays"):
        name = part.source.partition(part.name)[0] + part.name  # Only braces take in more than the name.
        _add_parameter(fields, Parameter(part.name, part.quoted, name, part.prefix))
        fields.add(literal(part.source[len(name) :]))
        return
    held = _evaluate(fields, part, is_outermost=True)
    if held is None:
        return
    if not fields.split:
        held = _joined(world, held, part.source)
    splits, globs = fields.is_switched(part, "=", "shwordsplit"), fields.is_switched(part, "~", "globsubst")
    if part.quoted and not held.is_array and not splits:
        fields.add(())
    for index, item in enumerate(held.items or ()):
        if index:
            fields.end_field()
        if globs and not part.quoted:
            item = _with_home(world, item)
        if splits and not globs:
            fields.add_expansion(item, False)
        elif splits:
            for number, word in enumerate(_split(fields, item)):
                if number:
                    fields.end_field()
                fields.add_active(word)
        elif part.quoted:
            fields.add(item)
        elif globs:
            fields.add_active(item)
        else:
            fields.add_whole(item)
        if held.is_array or not part.quoted:
            fields.several |= isinstance(item, Several) or (held.is_array and not held.counted)


def _with_home(world: World, value: Value) -> Value:
    if value and value[0].kind == "text" and value[0].text.partition("/")[0] == "~":
        return (*joined(held_in(world, "HOME").items or ()), *literal(value[0].text[1:]), *value[1:])
    return value


def _split(fields: ZshFields, value: Value) -> list[Value]:
    words = fields.apart(split=True)
    words.globs = False
    words.add_expansion(value, False)
    return words.finish()


def _evaluate(fields: ZshFields, part: Parameter, is_outermost: bool = False) -> Held | None:
    """None if the operand of `:-` or `:+` was added to the fields in its place."""
    world, operator, letters = fields.world, part.operator, {letter for letter, _ in part.flags}
    subscript = fields.one(part.subscript) if part.subscript else None
    held = _selected(fields, part, subscript, letters)
    if part.prefix == "+":
        return Held(
            (literal(str(int(held.items is not None))) if held.counted else unknown_name(part.source),)
        )
    if operator == ":" and held.is_array:
        held, operator = _sliced(fields, part, held), ""
    is_list = part.name == "@" or "@" in letters or shown(subscript or ())[:1] == "@"
    is_kept = is_list or part.prefix == "#" or "j" in letters or "F" in letters
    if part.quoted and held.is_array and not is_kept and (held.items or operator[-1:] not in ("-", "+")):
        held = _joined(world, held, part.source)
    if operator.lstrip(":") in ("-", "=", "+", "?"):
        is_direct = is_outermost and not part.flags and not part.prefix
        if (chosen := _with_default(fields, part, held, is_direct)) is None:
            return None
        held = chosen
    elif held.items is None and world.state.is_on(NOUNSET):
        raise Abort
    elif operator:
        held = _edited(fields, part, held, "M" in letters)
    if part.prefix == "#":
        return _length(held, part.source, is_plain=not letters & set("cwW"))
    if letters - set("@=~^"):
        from cmdguard._analysis.languages.zsh.flags import flagged

        held = flagged(fields, fields.span, part, held)
    if "=" in letters and not is_outermost:
        return Held(tuple(word for item in held.items or () for word in _split(fields, item)), True, False)
    return held


def _selected(fields: ZshFields, part: Parameter, subscript: Value | None, letters: set[str]) -> Held:
    world = fields.world
    if part.inner:
        held = _nested(fields, part.inner)
    elif part.name == "#":
        held = _length(held_in(world, "@"), part.source)
    else:
        held = held_in(world, part.name) if part.name else Held(((),))
    if subscript is not None:
        held = subscripted(world, held, subscript, part.source)
    elif held.is_array and part.name.isidentifier() and is_on(world, "ksharrays"):
        held = elements(world, held, (0, 1), False, part.source)
    if "P" in letters:
        pointer = joined(held.items or ())
        is_name = is_certain(pointer) and shown(pointer).replace("_", "a").isalnum()
        held = (
            held_in(world, shown(pointer)) if is_name else Held((world.unknown(part.source),), False, False)
        )
    if isinstance(held.items, Pairs):
        keys, values = held.items[::2], held.items[1::2]
        wanted = values if "k" not in letters else tuple(held.items) if "v" in letters else keys
        is_paired = not any(isinstance(item, Several) for item in held.items)
        return held._replace(items=wanted if is_paired else tuple(map(Several, held.items)))
    return held


def _nested(fields: ZshFields, word: Word) -> Held:
    only = word.parts[0] if len(word.parts) == 1 else None
    if isinstance(only, Parameter):
        return _evaluate(fields, only) or Held(None)
    if isinstance(only, Substitution) and not only.quoted:
        return Held(tuple(_split(fields, fields.one(word))), True)
    return Held((fields.one(word),))


def _joined(world: World, held: Held, source: str) -> Held:
    items = held.items or ()
    if items[1:] and is_displaced(world, source, items):
        return Held((unlikely(source, *items),))
    separators = field_separators(world) if items[1:] else ""
    whole = blurred(world, source, *items) if separators is None else joined(items, separators[:1])
    return Held(None if held.items is None else (whole,), False, held.counted)


def _sliced(fields: ZshFields, part: Parameter, held: Held) -> Held:
    """`${a:1:2}` counts from 0, and `${@:1}` from `$0`."""
    world, items = fields.world, held.items or ()
    if part.name in ("@", "*") and not part.subscript:
        items = (*(held_in(world, "0").items or ()), *items)
    span = span_of(fields, part, len(items))
    if span is None or not held.counted:
        return Held((Several(blurred(world, part.source, (), *items)),), True, False)
    return elements(world, Held(items, True), (span.start, span.stop), True, part.source)


def _with_default(fields: ZshFields, part: Parameter, held: Held, is_direct: bool) -> Held | None:
    items = held.items
    if part.operator == "::=":
        part, items = part._replace(operator=":="), None
    elif held.is_array and items == ((),):  # One empty element is something.
        part = part._replace(operator=part.operator.lstrip(":"))
    elif items == () and part.operator[0] != ":":  # An empty array is set.
        return Held((), True) if part.operator != "+" else _with_default(fields, part, Held(((),)), is_direct)
    operand = fields if is_direct else fields.apart(fields.split)
    chosen = defaulted(operand, part, part.source if part.inner else part.name, items, held.counted)
    if chosen is not None:
        return Held(chosen, held.is_array and bool(items), held.counted or not held.is_array)
    if is_direct:
        return None
    words = operand.finish()
    return Held(tuple(words), len(words) != 1 or isinstance(words[0], Several))


def _edited(fields: ZshFields, part: Parameter, held: Held, keeps_matches: bool) -> Held:
    world, operator = fields.world, part.operator
    items = held.items or (() if held.is_array else ((),))
    if operator == ":#":
        return _filtered(held._replace(items=items), fields.pattern(part.operand), keeps_matches)
    if operator == MODIFY:
        from cmdguard._analysis.languages.zsh.modifiers import modified

        written = fields.one(part.operand)
        edited = [modified(world, item, written, part.source) for item in items]
    elif operator in (BAD, ":|", ":*", ":^", ":^^", ":/") or any(f in "MSRBENI" for f, _ in part.flags):
        given = fields.one(part.operand), fields.one(part.replacement)
        if operator in (":|", ":*"):  # Some of the elements.
            return Held(tuple(map(Several, items)), held.is_array, False)
        return Held((Several(blurred(world, part.source, (), *items, *given)),), held.is_array, False)
    else:
        edited = [transformed(fields, part, item) for item in items]
    kinds = [Several if isinstance(item, Several) else tuple for item in items]
    return held._replace(items=tuple(kind(item) for kind, item in zip(kinds, edited, strict=True)))


def _filtered(held: Held, pattern: str | None, keeps_matches: bool) -> Held:
    """`${a:#pattern}`. An element that may or may not be dropped stands for one word or none."""
    kept: list[Value] = []
    for item in held.items or ():
        if pattern is None or not is_certain(item):
            kept.append(Several(item if held.is_array else [p._replace(may_be_empty=True) for p in item]))
        elif matches(pattern, shown(item)) == keeps_matches:
            kept.append(item)
    return held._replace(items=tuple(kept))


def _length(held: Held, source: str, is_plain: bool = True) -> Held:
    items = held.items or ()
    if held.is_array:
        size, is_known = len(items), not any(isinstance(item, Several) for item in items)
    else:
        text = shown(joined(items))
        size, is_known = len(text), is_certain(joined(items)) and text.isascii()
    return Held((literal(str(size)) if is_known and held.counted and is_plain else unknown_name(source),))
