"""Parameter expansion: `$x`, `${x:-default}`, `${x%suffix}`, `"$@"` and the rest."""

from __future__ import annotations

from cmdguard._analysis.bash.state import ARGUMENTS, INHERITED, NOUNSET, Binding
from cmdguard._analysis.bash.words import Fields, add_parts, expand_one, expand_pattern, field_separators
from cmdguard._analysis.bash.world import Abort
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
    origins_of,
    shown,
    unknown,
    unknown_name,
    unlikely,
)
from cmdguard._core.wildcards import is_pattern, matches

if TYPE_CHECKING:
    from cmdguard._analysis.bash.syntax.tree import Parameter
    from cmdguard._analysis.bash.world import World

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
_UNASSIGNED = frozenset(("unassigned",))
_LONGEST_MATCHED = 1_000


def value_of(world: World, name: str) -> Value:
    items, _ = _lookup(world, name, None)
    return items[0] if items else ()


def _lookup(world: World, name: str, subscript: str | None) -> tuple[tuple[Value, ...] | None, bool]:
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
        stray = unknown(f"${name}", may_be_empty=not world.state.is_on(NOUNSET), origins=_UNASSIGNED)
        return (world.fresh(stray),), False
    if binding is INHERITED:
        if name in _NAMES:
            return (unknown_name(f"${name}"),), True
        source = (
            f"${int(subscript) + 1}" if name == ARGUMENTS and subscript != "@" and subscript else f"${name}"
        )
        world.analysis.upsets += name not in _USUAL and world.state.may_be_on(NOUNSET)
        value = _USUAL.get(name) or world.unknown(source, not world.state.is_on(NOUNSET))
        if world.scope.followed and name not in _USUAL and not world.analysis.has_gaps:
            value = (value[0]._replace(origins=value[0].origins | {"environment"}),)
        return (value,), False
    items = world.recalled(binding)
    if binding.items is None or subscript in ("@", "*"):
        return None if binding.items is None else items, not binding.wide
    position = _integer(subscript or "0")
    if binding.wide or position is None:
        return (items[0] if position == 0 else _blurred(world, f"${name}", (), *items),), False
    if is_displaced(world, name, items[: position + 1] if position >= 0 else items):
        return (unlikely(f"${name}", *items),), False
    return (items[position],) if -len(items) <= position < len(items) else None, True


def is_displaced(world: World, name: str, items: tuple[Value, ...]) -> bool:
    """After `f $X y`, y is likely to be $2. In another world X was more or fewer words than one."""
    several = [item for item in items if isinstance(item, Several)]
    if several and "override" in origins_of(*several):
        return True
    return bool(several) and world.supposes(f"{name} is displaced")


def _integer(text: str) -> int | None:
    text = text.strip(" ()")
    return int(text) if text.isascii() and text.removeprefix("-").isdigit() and len(text) < 10 else None


def _blurred(world: World, source: str, *values: Value) -> Value:
    """An unknown made from the values. It is their maker's, the agent's or a script's, if they have one."""
    may_be_empty = not values or any(map(maybe_empty, values))
    return world.fresh(unknown(source, may_be_empty=may_be_empty, origins=origins_of(*values)))


def add_parameter(fields: Fields, part: Parameter) -> None:
    world, name, operator = fields.world, part.name, part.operator
    subscript = None
    if part.subscript is not None:
        subscript = expand_pattern(world, part.subscript) or "?"
    is_list = name in ("@", "*") or subscript in ("@", "*")
    if name == "#" or part.prefix == "#":
        items, counted = _lookup(world, "@" if name == "#" else name, subscript)
        text = shown(joined(items or ()))
        if is_list or name == "#":
            counted &= not any(isinstance(item, Several) for item in items or ())
        else:
            counted &= is_certain(joined(items or ())) and text.isascii()  # Else it hangs on the locale.
        size = len(items or ()) if is_list or name == "#" else len(text)
        fields.add(literal(str(size)) if counted else unknown_name(part.source))
        return
    if part.prefix == "!" and not is_list and operator not in ("*", "@"):
        pointer = value_of(world, name)
        name = shown(pointer) if is_certain(pointer) and shown(pointer).replace("_", "").isalnum() else ""
    elif part.prefix:
        name = ""
    items, counted = _lookup(world, name, subscript) if name else ((world.unknown(part.source),), False)

    held = items or ()

    if operator.lstrip(":") in ("-", "=", "+", "?"):
        items = _defaulted(fields, part, name, items, counted)
        if items is None:
            return
    elif items is None and not is_list and world.state.is_on(NOUNSET):
        raise Abort
    elif operator == ":" and is_list:
        whole = (value_of(world, "0"), *(items or ())) if name in ("@", "*") else items or ()
        span = _span(world, part, len(whole))
        if not (span and counted):
            items, counted = (_blurred(world, part.source, (), *(items or ())),), False
        elif is_displaced(world, name, whole):
            items, counted = (unlikely(part.source, *whole),), False
        else:
            items = whole[span]
    elif operator or not name:
        counted &= not any(isinstance(item, Several) for item in items or ())
        items = tuple(_transformed(world, part, item) for item in items or (() if is_list else ((),)))

    is_joined = not fields.split or (part.quoted and "*" in (name, subscript))
    if is_list and is_joined and held[1:] and is_displaced(world, name, held):
        items = (unlikely(part.source, *held),)
    elif is_joined and "*" in (name, subscript):
        separators = field_separators(world)
        items = (_blurred(world, "$*", ()) if separators is None else joined(items or (), separators[:1]),)
    elif not fields.split or not (is_list or items):
        items = (joined(items or ()),)
    for index, item in enumerate(items or ()):
        # With `IFS=:`, bash joins unquoted items by a colon and splits them again, which keeps empty ones.
        separators = field_separators(world) if index and not part.quoted else None
        is_glued = separators == "" and bool(operator)
        joint = " " * (subscript != "*") if is_glued else (separators or "")[:1].strip()
        if (joint or is_glued) and world.supposes("items are joined"):
            fields.add_expansion(literal(joint), False)
        elif index:
            fields.end_field()
        fields.add_expansion(item, part.quoted)
        fields.several |= "@" in (part.name, subscript, part.prefix and operator) and (
            isinstance(item, Several) or not counted
        )


def _defaulted(
    fields: Fields, part: Parameter, name: str, items: tuple[Value, ...] | None, counted: bool
) -> tuple[Value, ...] | None:
    """The items for `:-`, `:=`, `:+` and `:?`, or None if the operand was added in their place."""
    world, kind, strict = fields.world, part.operator[-1], part.operator[0] == ":"
    value = joined(items or ())
    if not items or (strict and not value):
        # Whether a list of one empty item counts as empty hangs on where it stands.
        present = bool(items) and name in ("@", "*") and world.supposes("an empty item counts")
    elif (counted and not (strict and maybe_empty(value))) or (
        not maybe_empty(value) and not world.state.is_on(NOUNSET)
    ):
        present = True
    else:
        present = kind == "?" or world.supposes(f"{name} is set")
        if present:
            # A value that is given to override a default is the user's own choice.
            mark = {"override"} if kind != "?" and part.operand and part.operand.parts else set()
            items = tuple(_settled(item, strict, mark) for item in items)
            if kind in "?=" and name.isidentifier() and part.subscript is None and name != "PWD":
                world.assign(name, items, world.binding(name).exported)
            if kind == "?":
                world.analysis.upsets += 1
                expand_one(world, part.operand)
    if present != (kind == "+"):
        return items if present else ()
    if kind in "?=":
        default = expand_one(world, part.operand)
        if kind == "?":
            raise Abort
        world.assign(name or "_", (default,))
        return (default,)
    if part.quoted:
        fields.add(())
    add_parts(fields, part.operand.parts if part.operand else (), "operand")
    return None


def _settled(value: Value, non_empty: bool, mark: set[str]) -> Value:
    return type(value)(
        piece._replace(may_be_empty=piece.may_be_empty and not non_empty, origins=piece.origins | mark)
        for piece in value
    )


def known_not_empty(binding: Binding, value: Value) -> Binding:
    return Binding((_settled(value, True, set()),), binding.exported, binding.doubt)


def _span(world: World, part: Parameter, size: int) -> slice | None:
    offset = _integer(expand_pattern(world, part.operand) or "?")
    length = _integer(expand_pattern(world, part.replacement) or "?") if part.replacement else size
    if offset is None or length is None:
        return None
    start = offset if offset >= 0 else size + offset if -offset <= size else size
    return slice(start, start + length if length >= 0 else length)


def _transformed(world: World, part: Parameter, value: Value) -> Value:
    operator, text = part.operator, shown(value)
    is_plain = all(piece.kind == "text" for piece in value) and len(text) <= _LONGEST_MATCHED
    result: str | None = None
    if operator == ":":
        span = _span(world, part, len(text))
        result = text[span] if span else None
    else:
        pattern = expand_pattern(world, part.operand)
        replacement = expand_one(world, part.replacement)
        if pattern == "/" and operator[:1] == "%" and value and not is_plain:
            last = value[-1]._replace(text=value[-1].text.removesuffix("/"))
            if last.kind in ("text", "glob"):
                return (*value[:-1], last) if last.text else value[:-1]
        if is_plain and pattern is not None and is_certain(replacement) and "&" not in shown(replacement):
            world.analysis.spend(len(text) // 50)
            result = _edited(text, operator, pattern, shown(replacement))
    if is_plain and result is not None:
        return tuple(piece._replace(may_be_empty=maybe_empty(value)) for piece in literal(result))
    if value and value[-1].kind in ("glob", "listing"):
        # `${f%.zip}` for f in `dist/*.zip` is some name in dist, not all that the shorter glob selects.
        if world.supposes("the folder is edited too"):
            return unlikely(part.source, value)
        folder = literal(known_prefix(value))
        if listing := value[0].listing:
            folder = (literal(listing.filter[0]) if is_certain(listing.root) else listing.root) + literal("/")
        return (() if operator[:1] == "#" else folder) + unknown_name(part.source)
    if not maybe_empty(value) and world.supposes("an edit leaves nothing"):
        return unlikely(part.source, value)
    return _blurred(world, part.source, value)


def _edited(text: str, operator: str, pattern: str, replacement: str) -> str | None:
    if operator in ("^^", ",,", "^", ",") and not pattern:
        head = text if len(operator) == 2 else text[:1]
        return (head.upper() if operator[0] == "^" else head.lower()) + text[len(head) :]
    cuts = range(len(text) + 1)
    if operator in ("#", "##", "/#"):
        cut = next((n for n in cuts[:: 1 if operator == "#" else -1] if matches(pattern, text[:n])), None)
        return text if cut is None else replacement + text[cut:]
    if operator in ("%", "%%", "/%"):
        cut = next((n for n in cuts[:: -1 if operator == "%" else 1] if matches(pattern, text[n:])), None)
        return text if cut is None else text[:cut] + replacement
    if operator in ("/", "//") and not is_pattern(pattern):
        return text.replace(pattern, replacement, 1 if operator == "/" else -1) if pattern else text
    if operator in ("/", "//") and 0 < len(text) <= 100:
        result, start = "", 0
        while start < len(text):
            end = next((n for n in cuts[:start:-1] if matches(pattern, text[start:n])), None)
            result, start = (result + replacement, end) if end else (result + text[start], start + 1)
            if end and operator == "/":
                break
        return result + text[start:]
    return None
