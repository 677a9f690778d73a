"""What a variable, an array or a positional parameter holds."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.state import ARGUMENTS, GIVEN, INHERITED, NOUNSET, Binding, Narrowed
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Piece,
    Several,
    Value,
    literal,
    maybe_empty,
    origins_of,
    traits_of,
    unknown,
    unknown_name,
    unlikely,
)

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import World
    from cmdguard._core.values import Trait

_NAMES = frozenset(
    "$ ! ? # - BASHPID EUID HOSTNAME LINENO LOGNAME OSTYPE PPID RANDOM SECONDS UID USER".split()
)
_USUAL = {
    "TMPDIR": (Piece("text", "/tmp/", True),),
    "SHELL": (Piece("text", "/bin/sh", True),),
    "BASH": (Piece("text", "/bin/bash", True),),
    "PATH": unknown("$PATH", may_be_empty=False),
    "0": unknown("$0", may_be_empty=False),
}


def value_of(world: World, name: str) -> Value:
    items, _ = lookup(world, name, None)
    return items[0] if items else ()


def lookup(world: World, name: str, subscript: str | None) -> tuple[tuple[Value, ...] | None, bool]:
    """The items that a parameter names (None if it is unset), and whether their number is known."""
    if name in ("@", "*"):
        name, subscript = ARGUMENTS, "@"
    elif name.isascii() and name.isdigit() and name.strip("0"):
        name, subscript = ARGUMENTS, str(int(name[:9]) - 1)
    else:
        name = world.referent(name)
    if name == "PWD" and world.state.options(name)[0] is INHERITED:
        return (world.cwd,), True
    if len(world.state.options(name)) > 1:
        world.forked.add(name)
    binding = world.binding(name)
    if binding is INHERITED and name in world.forked and name.isidentifier() and name not in _USUAL:
        # After `a && x=1`, the command means x to be its own, though it may be empty.
        stray = unknown(f"${name}", may_be_empty=not world.state.is_on(NOUNSET), traits=("unassigned",))
        return (world.fresh(stray),), False
    if binding is INHERITED:
        if name in _NAMES:
            return (unknown_name(f"${name}"),), True
        source = (
            f"${int(subscript) + 1}" if name == ARGUMENTS and subscript != "@" and subscript else f"${name}"
        )
        world.engine.upsets += name not in _USUAL and world.state.may_be_on(NOUNSET)
        is_given = name == ARGUMENTS and all(
            literal(source) in (b.items or ()) for b in world.state.options(GIVEN)
        )
        value = _USUAL.get(name) or world.unknown(source, not (is_given or world.state.is_on(NOUNSET)))
        if world.scope.followed and name not in _USUAL and not world.engine.has_gaps:
            value = (value[0]._replace(traits=value[0].traits | {"environment"}),)
        return (value,), False
    items = world.recalled(binding)
    if binding.items is None or subscript in ("@", "*"):
        return None if binding.items is None else items, not binding.wide
    position = integer(subscript or "0")
    if binding.wide or position is None:
        return (items[0] if position == 0 else blurred(world, f"${name}", (), *items),), False
    if is_displaced(world, name, items[: position + 1] if position >= 0 else items):
        return (unlikely(f"${name}", *items),), False
    return (items[position],) if -len(items) <= position < len(items) else None, True


def is_displaced(world: World, name: str, items: tuple[Value, ...]) -> bool:
    """After `f $X y`, y is likely to be $2. In another world X was more or fewer words than one."""
    if Several not in map(type, items):
        return False
    several = [item for item in items if isinstance(item, Several)]
    return "override" in traits_of(*several) or world.supposes(f"{name} is displaced")


def integer(text: str) -> int | None:
    text = text.strip(" ()")
    return int(text) if text.isascii() and text.removeprefix("-").isdigit() and len(text) < 10 else None


def blurred(world: World, source: str, *values: Value) -> Value:
    """An unknown made from the values. It is their maker's, the agent's or a script's, if they have one."""
    may_be_empty = not values or any(map(maybe_empty, values))
    return world.fresh(
        unknown(source, may_be_empty=may_be_empty, origins=origins_of(*values), traits=traits_of(*values))
    )


def settled(value: Value, non_empty: bool, mark: set[Trait]) -> Value:
    return type(value)(
        piece._replace(may_be_empty=piece.may_be_empty and not non_empty, traits=piece.traits | mark)
        for piece in value
    )


def known_not_empty(binding: Binding, value: Value) -> Binding:
    return Binding((settled(value, True, set()),), binding.exported, binding.doubt, False, Narrowed(binding))
