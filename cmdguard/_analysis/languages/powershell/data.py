"""What an expression gives, as far as that can be known."""

from __future__ import annotations

from cmdguard._core.limits import MAX_CHOICES, MAX_VALUE_PIECES
from cmdguard._core.model import LimitExceeded
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, compact, derived, is_certain, joined, literal, maybe_empty, shown

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from cmdguard._analysis.engine.context import Code
    from cmdguard._analysis.languages.powershell.syntax.tree import ScriptBlock

_CHARACTERS_A_PART = 20
_MAX_COMBINATIONS = 32


class Data:
    size = 1  # What it costs to go through it: its parts, and those of all that it holds.

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def _measure(self, size: int) -> None:
        if size > MAX_VALUE_PIECES:
            raise LimitExceeded(f"a value of more than {MAX_VALUE_PIECES * _CHARACTERS_A_PART:,} characters")
        self.size = size + 1


class String(Data):
    """Text or a number. Any object of which nothing is known is an unknown String too."""

    def __init__(self, value: Value, is_number: bool = False) -> None:
        self._measure(len(value) + sum([len(piece.text) for piece in value]) // _CHARACTERS_A_PART)
        self.value, self.is_number = value, is_number


class DiskItem(String):
    """A file or folder as `Get-ChildItem` gives it. Its text is its whole path, which is no pattern."""


class PathTest(String):
    """What `Test-Path` says of a known path: which answer it is cannot be known."""

    path = ""
    kind = ""  # "leaf" or "container", if it asks for only one.


class BlockText(String):
    """The script block that `[scriptblock]::Create` makes of some text."""


class Flag(Data):
    def __init__(self, is_on: bool) -> None:
        self.is_on = is_on


class Items(Data):
    """An array. `$null` is the empty one."""

    def __init__(self, items: Sequence[Data]) -> None:
        self._measure(sum([item.size for item in items]))
        self.items = tuple(items)


class Table(Data):
    """A hashtable or a custom object, with its keys in lower case."""

    def __init__(self, entries: dict[str, Data]) -> None:
        self._measure(sum([item.size for item in entries.values()]))
        self.entries = entries


class Closure(Data):
    """A script block, and the text that it stands in."""

    def __init__(self, block: ScriptBlock, code: Code, followed: bool) -> None:
        self.block, self.code, self.followed = block, code, followed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Closure) and self.block is other.block


class Instance(Data):
    """A .NET type, or an object of it, by the type's name in lower case and without `System.`."""

    def __init__(self, name: str) -> None:
        self.name = name.lower().removeprefix("system.")


class OneOf(Data):
    """What a variable holds after a branch. Make one with `one_of`."""

    def __init__(self, options: Sequence[Data]) -> None:
        self._measure(sum([option.size for option in options]))
        self.options = tuple(options)


NULL = Items(())


def string(text: str) -> String:
    return String(literal(text))


def options(data: Data) -> tuple[Data, ...]:
    return data.options if isinstance(data, OneOf) else (data,)


def one_of(*candidates: Data) -> Data:
    found: list[Data] = []
    for option in [option for candidate in candidates for option in options(candidate)]:
        if option not in found[:MAX_CHOICES]:
            found.append(option)
    if len(found) <= MAX_CHOICES:
        return found[0] if len(found) == 1 else OneOf(found) if found else NULL
    # Too many to keep apart. As one array they still name every path.
    distinct = {text(leaf): leaf for option in found for leaf in leaves(option)}
    if any(isinstance(option, Items) and option.items for option in found):
        return Items(list(distinct.values()))
    blur = derived("one of many values", *distinct)[0]
    return String((blur._replace(may_be_empty=NULL in found or any(map(maybe_empty, distinct))),))


def combinations(operands: Sequence[Data]) -> Iterator[list[Data]]:
    """Each way to pick one option of every operand. Where there are too many, each option at least once."""
    choices = [options(operand) for operand in operands]
    count = 1
    for choice in choices:
        count = min(count * len(choice), _MAX_COMBINATIONS + 1)
    if count > _MAX_COMBINATIONS:
        for number in range(max(map(len, choices))):
            yield [choice[number % len(choice)] for choice in choices]
        return
    for number in range(count):
        picked = []
        for choice in choices:
            number, index = divmod(number, len(choice))
            picked.append(choice[index])
        yield picked


def combined(function: Callable[..., Data], *operands: Data) -> Data:
    return one_of(*[function(*picked) for picked in combinations(operands)])


def elements(data: Data) -> tuple[Data, ...]:
    """What a pipeline or a loop takes one at a time."""
    if isinstance(data, OneOf):
        return tuple([item for option in data.options for item in elements(option)])
    return data.items if isinstance(data, Items) else (data,)


def leaves(data: Data) -> list[Data]:
    """All that it holds or may hold, at any depth."""
    if isinstance(data, Items | OneOf):
        return [leaf for item in elements(data) for leaf in leaves(item)]
    return [data]


def collected(items: Iterable[Data]) -> Data:
    """The output of a pipeline: one item stands for itself."""
    found = list(items)
    return found[0] if len(found) == 1 else Items(found)


def appended(first: Data, second: Data) -> Data:
    return combined(lambda left, right: collected(elements(left) + elements(right)), first, second)


def text(data: Data, separator: str = " ") -> Value:
    """The data as PowerShell turns it into a string."""
    if isinstance(data, String):
        return data.value
    if isinstance(data, Items):
        return compact(joined(map(text, data.items), separator))
    if isinstance(data, Flag):
        return literal(str(data.is_on))
    if isinstance(data, Closure):
        return literal(data.code.source[data.block.start + 1 : data.block.end - 1])
    parts = (
        data.entries.values() if isinstance(data, Table) else data.options if isinstance(data, OneOf) else ()
    )
    return derived("an object", *map(text, parts))


def plain(data: Data | None) -> str | None:
    """The text, if all of it is certain."""
    value = None if data is None else text(data)
    return shown(value) if value is not None and is_certain(value) else None


def truth(data: Data) -> bool | None:
    """None where it may be either."""
    if isinstance(data, OneOf):
        truths = set(map(truth, data.options))
        return truths.pop() if len(truths) == 1 else None
    if isinstance(data, Flag):
        return data.is_on
    if isinstance(data, Items):
        truths = set(map(truth, data.items))
        return None if None in truths else len(data.items) > 1 or True in truths
    if isinstance(data, String):
        if not is_certain(data.value):
            return None
        return bool(shown(data.value).strip("0.") if data.is_number else data.value)
    return None if isinstance(data, Instance) else True


def not_empty(value: Value) -> Value:
    return tuple([piece._replace(may_be_empty=False) for piece in value])
