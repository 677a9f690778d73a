"""Word expansion in zsh."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax.tree import Parameter, Part, Text, Word
from cmdguard._analysis.languages.bash.words import add_part
from cmdguard._analysis.languages.zsh.fields import ZshFields
from cmdguard._analysis.languages.zsh.options import is_on, may_be_on
from cmdguard._core.model import LimitExceeded
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Piece, Value, known_prefix, literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.fields import Fields
    from cmdguard._analysis.languages.bash.world import World

_ACTIVE = frozenset("*?[{~(<^#")
_BEFORE_A_COMMAND = ("noglob", "nocorrect", "builtin", "command", "exec", "-")
_MAX_COMBINATIONS = 10_000


def fields_of(world: World, split: bool) -> ZshFields:
    return ZshFields(world, split, _add_parts)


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
            fields = fields_of(world, True)
            fields.globs, fields.span = globs, (word.start, word.end)
            fields.add_parts(parts, "" if variants[1:] else role)
            values += fields.finish()
    return values


def _combinations(world: World, word: Word) -> list[tuple[Part, ...]]:
    """`x${^a}y` is one word for each element."""
    variants, fields = [word.parts], fields_of(world, True)
    for index, part in enumerate(word.parts if word.parts[1:] else ()):
        if isinstance(part, Parameter) and fields.is_switched(part, "^", "rcexpandparam"):
            fields = fields_of(world, True)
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
            bound = shown(fields_of(world, False).one(Word((part,), 0, 0)))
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


def _add_parts(fields: Fields, parts: tuple[Part, ...], role: str) -> None:
    assert isinstance(fields, ZshFields)
    world, first = fields.world, _written(parts[:1])
    if role == "argument" and "=~" in first.replace(":~", "=~") and not may_be_on(world, "magicequalsubst"):
        role = ""
    for index, part in enumerate(parts):
        if isinstance(part, Parameter):
            from cmdguard._analysis.languages.zsh.parameters import add_parameter

            add_parameter(fields, part)
        elif (
            not index
            and first[:1] == "="
            and first[1:2].isalpha()
            and not parts[1:]
            and is_on(world, "equals")
        ):
            fields.add((Piece("unknown", f"$(which {first[1:]})", False), *literal(f"/{first[1:]}")))
        elif not index and first[:1] == "~" and (folder := _named_folder(world, first[1:].partition("/")[0])):
            fields.add(folder)
            fields.add_written(first[len(first.partition("/")[0]) :], role)
        else:
            add_part(fields, parts, index, role)


def _named_folder(world: World, name: str) -> Value:
    """`~name`, after `hash -d name=folder` or for a variable that holds an absolute path."""
    value = (world.binding(f"~{name}").value or world.binding(name).value) if name.isidentifier() else ()
    return value if known_prefix(value).startswith("/") else ()
