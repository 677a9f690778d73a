"""Binding a command's arguments to its parameters: by any unique prefix, by position, or from a splat."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell.data import Data, Flag, Items, Table, elements, plain, truth
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    Spellings = Mapping[str, tuple[str, str]]
    """From `-literalpath` to the parameter's name, and its kind: "flag" or "option"."""

_COMMON: Spellings = {
    f"-{spelling}": (spellings.split("/")[0], kind)
    for kind, names in (
        ("flag", "whatif/wi confirm/cf verbose/vb debug/db"),
        (
            "option",
            "erroraction/ea warningaction/wa informationaction/infa progressaction/proga outbuffer/ob",
        ),
        (
            "option",
            "errorvariable/ev warningvariable/wv informationvariable/iv outvariable/ov pipelinevariable/pv",
        ),
    )
    for spellings in names.split()
    for spelling in spellings.split("/")
}
_LITERAL = ("-literalpath", "-pspath", "-lp")


class Argument(NamedTuple):
    """`value`, `-parameter` or `-parameter:value`, evaluated."""

    parameter: str
    value: Data | None
    is_bare: bool = False  # It was written without quotes.


class Bound:
    def __init__(self) -> None:
        self.values: dict[str, Data] = {}
        self.rest: list[Data] = []  # What no position took.
        self.strays: list[str] = []  # Parameters that fit none, or several.
        self.has_wildcards = True  # Not so where the path came as `-LiteralPath`.

    def get(self, name: str) -> Data | None:
        return self.values.get(name)

    def has(self, name: str) -> bool:
        """Whether a switch may be on."""
        return name in self.values and truth(self.values[name]) is not False

    def word(self, name: str) -> str:
        return (plain(self.get(name)) or "").lower()


def splatted(data: Data) -> list[Argument]:
    if isinstance(data, Table):
        return [Argument(name, value) for name, value in data.entries.items() if name]
    return [as_argument(item) for item in elements(data)]


def as_argument(word: Data) -> Argument:
    """A word of `@args` or of `pwsh -File`, which may name a parameter."""
    name, colon, value = (plain(word) or "").partition(":")
    if not (name.startswith("-") and name[1:].isidentifier()):
        return Argument("", word)
    if colon and value.lower().lstrip("$") not in ("true", "false"):
        return Argument("", word)
    return Argument(name[1:], Flag(value.lower().endswith("true")) if colon else None)


def bind(arguments: Sequence[Argument], spellings: Spellings, positions: Iterable[str]) -> Bound:
    bound, index, has_ended = Bound(), 0, False
    while index < len(arguments):
        parameter, value, is_bare = arguments[index]
        index += 1
        if not parameter and value is not None:
            if is_bare and not has_ended and plain(value) == "--":
                has_ended = True
            else:
                bound.rest.append(value)
            continue
        spelling, name, kind = _resolve("-" + parameter.lower(), spellings)
        if not spelling:
            bound.strays.append(parameter)
        if value is None and kind == "option" and index < len(arguments) and not arguments[index].parameter:
            value, index = arguments[index].value, index + 1
        bound.values[name] = value or (Flag(True) if kind == "flag" else Items(()))
        bound.has_wildcards &= spelling not in _LITERAL
    for name in positions:
        if bound.rest and name not in bound.values:
            bound.values[name] = bound.rest.pop(0)
    return bound


def _resolve(given: str, spellings: Spellings) -> tuple[str, str, str]:
    """The spelling that is meant, if one is, with its name and kind."""
    for table in (spellings, _COMMON):
        if given in table:
            return given, *table[given]
    for table in (spellings, _COMMON):
        fitting = {entry: spelling for spelling, entry in table.items() if spelling.startswith(given)}
        if len(fitting) == 1:
            entry, spelling = fitting.popitem()
            return spelling, *entry
        if fitting:
            break
    return "", given[1:], "flag"
