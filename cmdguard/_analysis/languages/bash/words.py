"""Word expansion: from what is written to the values that a program is given."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.fields import Fields
from cmdguard._analysis.languages.bash.syntax.tree import (
    Arithmetic,
    Parameter,
    Part,
    Substitution,
    Text,
    Word,
)
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    joined,
    literal,
    shown,
    unknown_name,
)

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.world import World

_ACTIVE = frozenset("*?[{~(")


def expand(world: World, words: tuple[Word, ...], role: str = "argument") -> list[Value]:
    if world.dialect:
        return world.dialect.expand(world, words, role)
    values: list[Value] = []
    for word in words:
        if len(word.parts) == 1 and isinstance(only := word.parts[0], Text):
            if only.quoted or (_ACTIVE.isdisjoint(only.text) and only.text.isascii()):
                values.append(world.engine.placeholders.decode(only.text))
                continue
        variants = brace_variants(world, word)
        for parts in variants:
            fields = Fields(world, True, _add_parts)
            fields.add_parts(parts, "" if variants[1:] else role)
            values += fields.finish()
    return values


def brace_variants(world: World, word: Word) -> list[tuple[Part, ...]]:
    if not any(isinstance(p, Text) and not p.quoted and ("{" in p.text or "(" in p.text) for p in word.parts):
        return [word.parts]
    from cmdguard._analysis.languages.bash.braces import expand_braces

    variants = expand_braces(word.parts)
    world.engine.budget.spend(len(variants) // 2)
    return variants


def expand_one(world: World, word: Word | None, role: str = "") -> Value:
    if world.dialect:
        return world.dialect.expand_one(world, word, role)
    return Fields(world, False, _add_parts).one(word, role)


def expand_pattern(world: World, word: Word | None) -> str | None:
    if world.dialect:
        return world.dialect.expand_pattern(world, word)
    return Fields(world, False, _add_parts).pattern(word)


def _add_parts(fields: Fields, parts: tuple[Part, ...], role: str) -> None:
    for index in range(len(parts)):
        add_part(fields, parts, index, role)


def add_part(fields: Fields, parts: tuple[Part, ...], index: int, role: str) -> None:
    """The word's role decides where `~` is expanded: "argument", "assigned", "operand" or none of those."""
    world, part = fields.world, parts[index]
    if isinstance(part, Text):
        text = part.text
        if not part.quoted and "~" in text:
            _add_with_tildes(fields, parts, index, role)
        elif part.quoted:
            fields.add(world.engine.placeholders.decode(text))
        else:
            fields.add_written(text, role)
    elif isinstance(part, Parameter):
        from cmdguard._analysis.languages.bash.parameters import add_parameter

        add_parameter(fields, part)
    elif isinstance(part, Substitution):
        from cmdguard._analysis.languages.bash.substitutions import substitute

        fields.add_expansion(substitute(world, part, expand), part.quoted)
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


def _add_with_tildes(fields: Fields, parts: tuple[Part, ...], index: int, role: str) -> None:
    """`~` is expanded where a word starts. In an assignment, and in `of=~/x`, also after a colon."""
    first, part = parts[0], parts[index]
    assert isinstance(part, Text)
    text, name = part.text, ""
    if role == "argument" and isinstance(first, Text) and not first.quoted and "=" in first.text:
        name = first.text.partition("=")[0]
        name = name if name.isascii() else ""
    if name.isidentifier() and not index:
        fields.add_written(name + "=", role)
        text = text[len(name) + 1 :]
    segments = text.split(":") if role == "assigned" or name.isidentifier() else [text]
    for number, segment in enumerate(segments):
        fields.add_written(":" if number else "", role)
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
        fields.add_written(segment, role)


def _home(world: World, user: str) -> Value:
    from cmdguard._analysis.languages.bash.lookup import value_of

    home = value_of(world, {"+": "PWD", "-": "OLDPWD"}.get(user, "HOME"))
    if user in ("", "+", "-", os.path.basename(shown(home))):
        return home
    if not user.replace("-", "_").isidentifier() or (user != "root" and world.supposes(f"no user {user}")):
        return ()
    return literal("/root" if user == "root" else f"/home/{user}")
