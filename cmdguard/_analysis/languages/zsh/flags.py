"""The flags of `${(f)x}` that act on the value: joining, splitting, quoting, case and order."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.expansion import check_size
from cmdguard._analysis.languages.bash.lookup import blurred, value_of
from cmdguard._analysis.languages.bash.subroutines import run_here
from cmdguard._analysis.languages.zsh.modifiers import SHELL_SYNTAX, quoted
from cmdguard._analysis.languages.zsh.variables import Held
from cmdguard._core.escapes import ansi_c
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Several, Value, is_certain, joined, literal, records, replaced, shown

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.expansion import Fields
    from cmdguard._analysis.languages.bash.shell import World
    from cmdguard._analysis.languages.bash.syntax.tree import Parameter

_NOT_FOLLOWED = frozenset("lrtDVg#")
_CUT = "\uffff"


def flagged(fields: Fields, span: tuple[int, int], part: Parameter, held: Held) -> Held:
    world, source = fields.world, part.source
    given = {letter: fields.one(argument) for letter, argument in part.flags}
    if "p" in given:
        given = {letter: _printed(world, value) for letter, value in given.items()}
    separator = literal("\n") if "f" in given or "0" in given else given.get("s")
    joint = literal("\n") if "F" in given else given.get("j")
    items = held.items or (() if held.is_array else ((),))
    if held.is_array and (joint is not None or (separator is not None and "@" not in given)):
        text = " " if joint is None else shown(joint)
        check_size(len(items) * len(text), len(items))
        whole = joined(items, text) if is_certain(joint or ()) else blurred(world, source, *items)
        items, held = (whole,), Held(None, False, held.counted)
    if separator is not None or "z" in given or "Z" in given:
        items = tuple(word for item in items for word in _split(world, item, separator, source))
        if "@" not in given:  # Only at the two ends can an empty word remain.
            items = tuple(item for n, item in enumerate(items) if item or n in (0, len(items) - 1))
        held = Held(None, len(items) != 1 or isinstance(items[0], Several))
    letters = "".join(letter for letter, _ in part.flags)
    changed = [_changed(world, span, item, letters, source) for item in items]
    items = tuple(
        Several(new) if isinstance(old, Several) else new for old, new in zip(items, changed, strict=True)
    )
    return held._replace(items=_ordered(items, letters) if held.is_array else items)


def _printed(world: World, argument: Value) -> Value:
    """After `p`, an argument may have escapes or be a variable."""
    text = shown(argument)
    return (
        value_of(world, text[1:])
        if text[:1] == "$" and text[1:].isidentifier()
        else literal(ansi_c(text).replace("\0", "\n"))
    )


def _split(world: World, value: Value, separator: Value | None, source: str) -> list[Value]:
    """With no separator, into the words of a command."""
    text = "".join(piece.text for piece in value if piece.kind == "text")
    if separator is None and SHELL_SYNTAX.isdisjoint(text.replace(" ", "")):
        words = [word for word in records(value, " ") if word]
    elif separator == () and is_certain(value):
        check_size(0, len(text))
        words = [*map(literal, text)]
    elif separator and is_certain(separator):
        words = records(replaced(tuple(value), shown(separator), literal(_CUT)) + literal(_CUT), _CUT)
    else:
        words = [blurred(world, source, (), value)]
    world.engine.budget.spend(len(words) // 16)
    return [word if is_certain(word) else Several(word) for word in words]


def _changed(world: World, span: tuple[int, int], value: Value, letters: str, source: str) -> Value:
    text = shown(value)
    if "e" in letters and any(piece.kind == "text" and set("$`") & set(piece.text) for piece in value):
        code = (*literal(": <<END-OF-VALUE\n"), *value, *literal("\nEND-OF-VALUE"))
        world.state = run_here(world, "eval", [code], world.scope.site(*span)).either or world.state
        return blurred(world, source, (), value)
    if "%" in letters and "%" in text:
        return value_of(world, "BASH_SOURCE") if text in ("%x", "%N") else blurred(world, source, value)
    if _NOT_FOLLOWED & set(letters) or ("Q" in letters and set("'\"\\") & set(text)):
        return blurred(world, source, value)
    for letter, change in (("L", str.lower), ("U", str.upper), ("C", str.title)):
        if letter in letters:
            value = literal(change(text)) if is_certain(value) else blurred(world, source, value)
    if "q" in letters or "b" in letters:
        return quoted(value, letters.count("q"))
    return value


def _ordered(items: tuple[Value, ...], letters: str) -> tuple[Value, ...]:
    if "u" in letters:
        items = tuple(dict.fromkeys(items))
    if set("oOin") & set(letters) and "a" not in letters:
        items = tuple(sorted(items, key=lambda item: shown(item).lower() if "i" in letters else shown(item)))
    return items[::-1] if "O" in letters else items
