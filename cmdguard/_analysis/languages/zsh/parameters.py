"""Parameter expansion in zsh, in the order of its manual's rules: `${(flags)name[subscript]operator}`."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.fields import field_separators
from cmdguard._analysis.languages.bash.lookup import blurred, is_displaced
from cmdguard._analysis.languages.bash.parameters import defaulted, span_of, transformed
from cmdguard._analysis.languages.bash.state import NOUNSET
from cmdguard._analysis.languages.bash.syntax.tree import Parameter, Substitution, Word
from cmdguard._analysis.languages.bash.world import Abort
from cmdguard._analysis.languages.zsh.options import is_on
from cmdguard._analysis.languages.zsh.syntax.words import BAD, MODIFY
from cmdguard._analysis.languages.zsh.variables import Held, Pairs, elements, held_in, subscripted
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Several, Value, is_certain, joined, literal, shown, unknown_name, unlikely
from cmdguard._core.wildcards import matches

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.world import World
    from cmdguard._analysis.languages.zsh.fields import ZshFields


def add_parameter(fields: ZshFields, part: Parameter) -> None:
    world = fields.world
    if part.source[1:2] != "{" and (part.subscript or part.operator) and is_on(world, "ksharrays"):
        name = part.source.partition(part.name)[0] + part.name  # Only braces take in more than the name.
        add_parameter(fields, Parameter(part.name, part.quoted, name, part.prefix))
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

        held = flagged(fields, part, held)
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
