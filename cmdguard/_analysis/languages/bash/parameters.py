"""Parameter expansion: `$x`, `${x:-default}`, `${x%suffix}`, `"$@"` and the rest."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.fields import Fields, field_separators
from cmdguard._analysis.languages.bash.lookup import blurred, integer, is_displaced, lookup, settled, value_of
from cmdguard._analysis.languages.bash.state import NOUNSET
from cmdguard._analysis.languages.bash.world import Abort
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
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
from cmdguard._core.wildcards import is_pattern, matches

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.syntax.tree import Parameter
    from cmdguard._core.values import Trait

_LONGEST_MATCHED = 1_000


def add_parameter(fields: Fields, part: Parameter) -> None:
    world, name, operator = fields.world, part.name, part.operator
    subscript = None
    if part.subscript is not None:
        subscript = fields.pattern(part.subscript) or "?"
    is_list = name in ("@", "*") or subscript in ("@", "*")
    if name == "#" or part.prefix == "#":
        items, counted = lookup(world, "@" if name == "#" else name, subscript)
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
    items, counted = lookup(world, name, subscript) if name else ((world.unknown(part.source),), False)

    held = items or ()

    if operator.lstrip(":") in ("-", "=", "+", "?"):
        items = defaulted(fields, part, name, items, counted)
        if items is None:
            return
    elif items is None and not is_list and world.state.is_on(NOUNSET):
        raise Abort
    elif operator == ":" and is_list:
        whole = (value_of(world, "0"), *(items or ())) if name in ("@", "*") else items or ()
        span = span_of(fields, part, len(whole))
        # `"${@:1:$#-1}"`: we do no sums, but the items that it may take are known.
        start = None if span or not counted else integer(fields.pattern(part.operand) or "?")
        if start is not None and start >= 0 and world.supposes("a slice takes all the rest"):
            span = slice(start, None)
        if not (span and counted):
            items, counted = (blurred(world, part.source, (), *(items or ())),), False
        elif is_displaced(world, name, whole):
            items, counted = (unlikely(part.source, *whole),), False
        else:
            items = whole[span]
    elif operator or not name:
        counted &= not any(isinstance(item, Several) for item in items or ())
        items = tuple(transformed(fields, part, item) for item in items or (() if is_list else ((),)))

    is_joined = not fields.split or (part.quoted and "*" in (name, subscript))
    if is_list and is_joined and held[1:] and is_displaced(world, name, held):
        items = (unlikely(part.source, *held),)
    elif is_joined and "*" in (name, subscript):
        separators = field_separators(world)
        items = (blurred(world, "$*", ()) if separators is None else joined(items or (), separators[:1]),)
    elif not fields.split or not (is_list or items):
        items = (joined(items or ()),)
    for index, item in enumerate(items or ()):
        # With `IFS=:`, bash joins unquoted items by a colon and splits them again, which keeps empty ones.
        separators = field_separators(world) if index and not part.quoted else None
        is_glued = separators == "" and bool(operator)
        joint = " " if is_glued and subscript != "*" else (separators or "")[:1].strip()
        if (joint or is_glued) and world.supposes("items are joined"):
            fields.add_expansion(literal(joint), False)
        elif index:
            fields.end_field()
        fields.add_expansion(item, part.quoted)
        fields.several |= "@" in (part.name, subscript, part.prefix and operator) and (
            isinstance(item, Several) or not counted
        )


def defaulted(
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
            mark: set[Trait] = {"override"} if kind != "?" and part.operand and part.operand.parts else set()
            items = tuple(settled(item, strict, mark) for item in items)
            if kind in "?=" and name.isidentifier() and part.subscript is None and name != "PWD":
                world.assign(name, items, world.binding(name).exported)
            if kind == "?":
                world.engine.upsets += 1
                fields.one(part.operand)
    if present != (kind == "+"):
        return items if present else ()
    if kind in "?=":
        default = fields.one(part.operand)
        if kind == "?":
            raise Abort
        world.assign(name or "_", (default,))
        return (default,)
    if part.quoted:
        fields.add(())
    fields.add_parts(part.operand.parts if part.operand else (), "operand")
    return None


def span_of(fields: Fields, part: Parameter, size: int) -> slice | None:
    offset = integer(fields.pattern(part.operand) or "?")
    length = integer(fields.pattern(part.replacement) or "?") if part.replacement else size
    if offset is None or length is None:
        return None
    too_far_back = 0 if fields.world.dialect else size
    start = offset if offset >= 0 else size + offset if -offset <= size else too_far_back
    return slice(start, start + length if length >= 0 else length)


def transformed(fields: Fields, part: Parameter, value: Value) -> Value:
    world, operator, text = fields.world, part.operator, shown(value)
    is_plain = all(piece.kind == "text" for piece in value) and len(text) <= _LONGEST_MATCHED
    result: str | None = None
    if operator == ":":
        span = span_of(fields, part, len(text))
        result = text[span] if span else None
    else:
        pattern = fields.pattern(part.operand)
        replacement = fields.one(part.replacement)
        if pattern == "/" and operator[:1] == "%" and value and not is_plain:
            last = value[-1]._replace(text=value[-1].text.removesuffix("/"))
            if last.kind in ("text", "glob"):
                return (*value[:-1], last) if last.text else value[:-1]
        if is_plain and pattern is not None and is_certain(replacement) and "&" not in shown(replacement):
            world.engine.budget.spend(len(text) // 50)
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
    return blurred(world, part.source, value)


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
