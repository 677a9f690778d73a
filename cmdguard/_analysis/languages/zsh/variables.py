"""zsh's variables. An array is a kind of its own, counts from 1, and is named whole by `$a`."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.expansion import expand, expand_one
from cmdguard._analysis.languages.bash.lookup import blurred, integer, is_displaced, lookup, value_of
from cmdguard._analysis.languages.bash.shell import COPIES_A_STEP
from cmdguard._analysis.languages.bash.state import ARGUMENTS, INHERITED, Binding
from cmdguard._analysis.languages.bash.syntax.tree import Array, Assignment, Text, Word
from cmdguard._analysis.languages.bash.variables import blur
from cmdguard._analysis.languages.zsh.options import is_on
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import (
    Several,
    Value,
    after,
    is_certain,
    joined,
    literal,
    shown,
    split_all,
    split_once,
    unknown_name,
    unlikely,
)

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import World

_USUAL_PATH = tuple(map(literal, ("/usr/local/bin", "/usr/bin", "/bin")))
_NEVER_EMPTY = ("status", "ARGC", "HOST", "USERNAME", "ZSH_NAME", "ZSH_VERSION", "EPOCHSECONDS")
_SET_BY_PATTERNS = ("match", "mbegin", "mend", "MATCH", "MBEGIN", "MEND")
_LONGEST_GAP = 100
_MOST_KEYED = 200  # Keys and values, or elements. Each use by a subscript goes through them all.


class Elements(tuple[Value, ...]):
    """The items of a binding that is an array, even if it has just one."""

    __slots__ = ()


class Pairs(Elements):
    """Those of an associative array: a key, its value, the next key."""

    __slots__ = ()


class Held(NamedTuple):
    """What a parameter comes to, at some step of its expansion."""

    items: tuple[Value, ...] | None  # None if it is unset.
    is_array: bool = False
    counted: bool = True  # The number of items is known.


def held_in(world: World, name: str) -> Held:
    if name in ("@", "*", "argv"):
        items, counted = lookup(world, "@", None)
        return Held(items, True, counted)
    if name == "0":
        return Held((_own_name(world),))
    if not name.isidentifier():
        items, counted = lookup(world, name, None)
        return Held(items, False, counted)
    if name in _NEVER_EMPTY:
        return Held((unknown_name(f"${name}"),))
    if name == "path" and world.binding(name) is INHERITED:
        return Held(_search_path(world), True, False)
    items, counted = lookup(world, name, "@")
    stored = world.binding(world.referent(name)).items
    if name in _SET_BY_PATTERNS:
        return Held((world.unknown(f"${name}"),), False, False)
    if isinstance(stored, Pairs):
        return Held(Pairs(items or ()), True, counted)
    return Held(items, items is not None and (isinstance(stored, Elements) or len(items) != 1), counted)


def _own_name(world: World) -> Value:
    """`$0` is the function's name in a function, and the file's in a sourced file."""
    kind, _, name = world.scope.via.partition(" ")
    if kind == "function":
        return literal(name)
    return value_of(world, "0" if world.binding("BASH_SOURCE") is INHERITED else "BASH_SOURCE")


def _search_path(world: World) -> tuple[Value, ...]:
    folders = split_all(value_of(world, "PATH"), ":")
    return tuple(each for f in folders for each in (_USUAL_PATH if shown(f) == "$PATH" else (f,)))


def bounds(world: World, subscript: Value, size: int) -> tuple[int, int] | None:
    """Where `[2]` or `[2,-1]` starts and ends, as in a slice; None if that is not known."""
    texts = shown(subscript).split(",") if is_certain(subscript) else []
    numbers = [_number(world, text.strip()) for text in texts[:2]]
    if not numbers or (first := numbers[0]) is None or (last := numbers[-1]) is None:
        return None
    base = 0 if is_on(world, "ksharrays") else 1
    start = first + size if first < 0 else first - base
    return max(start, 0), max(last + size + 1 if last < 0 else last - base + 1, 0)


def _number(world: World, text: str) -> int | None:
    value = value_of(world, text) if text.isidentifier() else literal(text)
    return integer(shown(value)) if is_certain(value) else None


def subscripted(world: World, held: Held, subscript: Value, source: str) -> Held:
    items = held.items
    if items is None or shown(subscript) in ("@", "*"):
        return held._replace(is_array=held.is_array or not held.counted)
    is_range = "," in shown(subscript) or shown(subscript).startswith(("(R)", "(I)", "(K)"))

    def vague() -> Held:
        some = blurred(world, source, (), *items)
        return Held((Several(some),), True, False) if is_range else Held((some,), False, False)

    if isinstance(items, Pairs):
        if not all(map(is_certain, (subscript, *items[::2]))) or shown(subscript).startswith("("):
            return vague()
        table = dict(zip(map(shown, items[::2]), items[1::2], strict=False))
        return Held((table[shown(subscript)],) if shown(subscript) in table else None)
    text = "" if held.is_array else shown(joined(items))
    span = bounds(world, subscript, len(items) if held.is_array else len(text))
    if span is None or not (held.counted or held.is_array):
        return vague()
    if not held.is_array:
        return Held((literal(text[slice(*span)]),)) if is_certain(joined(items)) else vague()
    return elements(world, held, span, is_range, source)


def elements(world: World, held: Held, span: tuple[int, int], is_range: bool, source: str) -> Held:
    items, (start, end) = held.items or (), span
    if is_displaced(world, source, items):
        return Held((Several(unlikely(source, *items)),), is_range, False)
    if start >= len(items) and Several in map(type, items):  # As in `old=(*.log(om)); rm $old[4,-1]`.
        start = max(index for index, item in enumerate(items) if isinstance(item, Several))
        end = max(end, start + 1) if is_range else start + 1
    return Held(items[start:end] if is_range or items[start:end] else None, is_range, held.counted)


def assign(world: World, assignment: Assignment, export: bool | None) -> None:
    name, word, append, subscript = assignment
    name = ARGUMENTS if name == "argv" else world.referent(name)
    array = word.parts[-1] if word.parts else None
    given = _array(world, array) if isinstance(array, Array) else (expand_one(world, word, "assigned"),)
    if name.isdigit():
        _set_some(world, ARGUMENTS, literal(name), given, append)
    elif subscript is not None:
        _set_some(world, name, expand_one(world, subscript), given, append)
    elif append:
        _append(world, name, given, export)
    else:
        is_table = isinstance(given, Elements) and isinstance(world.state.options(name)[-1].items, Pairs)
        world.assign(
            name, Pairs(given) if is_table else given, False if isinstance(given, Elements) else export
        )
    stored = world.state.options(name)[-1]
    if isinstance(stored.items, Pairs) and len(stored.items) > _MOST_KEYED:
        blur(world, name, stored)
    if name == "path":
        world.assign("PATH", (joined(held_in(world, name).items or (), ":"),), True)
    elif name == "PATH":
        world.state = world.state.bind("path", INHERITED)


def _array(world: World, array: Array) -> Elements:
    """`(a b)`, or `([key]=value)`."""
    if not (array.elements and all(map(_is_keyed, array.elements))):
        return Elements(expand(world, array.elements, ""))
    pairs = [split_once(after(expand_one(world, word), 1), "]=") for word in array.elements]
    if any(shown(key).isdigit() for key, _ in pairs):
        return Elements((Several(blurred(world, "$(...)", (), *[value or () for _, value in pairs])),))
    return Pairs(each for key, value in pairs for each in (key, value or ()))


def _is_keyed(word: Word) -> bool:
    texts = [part.text if isinstance(part, Text) and not part.quoted else "" for part in word.parts]
    return texts[0].startswith("[") and any("]=" in text for text in texts)


def _append(world: World, name: str, given: tuple[Value, ...], export: bool | None) -> None:
    stored = world.binding(name).items
    before = Held(stored, True) if isinstance(stored, Elements) else held_in(world, name)
    items = () if before.items is None else before.items  # An empty array keeps its kind.
    if world.binding(name).wide and (before.is_array or isinstance(given, Elements)):
        blur(world, name, world.binding(name), *given)
    elif before.is_array or isinstance(given, Elements):
        # What the agent's shell has under a new array's name is unlikely to be anything.
        is_new = world.binding(name) is INHERITED and name != "path"
        kept = (Several(unlikely(f"${name}")),) if is_new else items
        world.engine.budget.spend(len(kept) // COPIES_A_STEP)
        world.assign(name, (Pairs if isinstance(items, Pairs) else Elements)((*kept, *given)), False)
    else:
        world.assign(name, (world.extended(name, given[0]),), export)


def _set_some(world: World, name: str, subscript: Value, given: tuple[Value, ...], append: bool) -> None:
    """`a[2]=x`, `a[2,3]=()`, `table[key]=x`, or `text[1]=X`."""
    before = held_in(world, name)
    items = () if before.items is None else before.items  # An empty array keeps its kind.
    is_plain = before.counted and not append and len(items) < _MOST_KEYED
    is_plain = is_plain and not any(isinstance(item, Several) for item in items)
    span = bounds(world, subscript, len(items)) if before.is_array or before.items is None else None
    if is_plain and isinstance(items, Pairs) and all(map(is_certain, (subscript, *items[::2]))):
        table = dict(zip(map(shown, items[::2]), items[1::2], strict=False)) | {
            shown(subscript): joined(given)
        }
        world.assign(name, Pairs(each for key in table for each in (literal(key), table[key])), False)
    elif is_plain and span and not isinstance(items, Pairs) and span[0] <= len(items) + _LONGEST_GAP:
        gap: list[Value] = [()] * (span[0] - len(items))
        world.assign(name, Elements((*items[: span[0]], *gap, *given, *items[max(span) :])), False)
    else:
        blur(world, name, world.binding(name), *given)


def declared(world: World, name: str, flags: str) -> None:
    """`typeset -A` and `-a` give a variable its kind, and any declared one is set."""
    kind = Pairs if "A" in flags else Elements if "a" in flags else None

    def changed(binding: Binding) -> Binding:
        if binding.wide or (binding is INHERITED and not kind):
            return binding
        if kind:
            return Binding(kind(binding.items or ()), False, binding.doubt)
        if binding.items is None:
            return binding._replace(items=((),))
        if set(flags) & set("iluEFLRZ"):  # These also change what it already holds.
            return binding._replace(items=(blurred(world, f"${name}", (), *binding.items),))
        return binding

    world.state = world.state.updated({name: tuple(map(changed, world.state.options(name)))})
