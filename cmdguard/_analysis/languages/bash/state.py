"""What the shell knows at one point of a script, and the two ways in which a command can end."""

from __future__ import annotations

from cmdguard._analysis.engine.context import NOTHING_FOUND, Branching, Found
from cmdguard._analysis.engine.flow import riskiest
from cmdguard._core.limits import MAX_OPTIONS
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import (
    NO_ORIGINS,
    Several,
    Value,
    foreign_source,
    origins_of,
    traits_of,
    unknown,
    unlikely,
)

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from cmdguard._analysis.languages.bash.syntax.tree import Node
    from cmdguard._core.model import Site

# Besides variables, slots hold all else that a branch can change. No variable has any of these names.
CWD, ARGUMENTS, OUTPUT, TRAPS, FOLDER_STACK = ".", "@", ">", "<traps>", "<folders>"
ERREXIT, NOUNSET, EXPORT_ALL, LAST_PIPE = "-e", "-u", "-a", "-lastpipe"
ERROR_TRAP, NEW_INPUT = "<error trap>", "<exec stdin>"
GIVEN = "<given>"  # Each inherited argument, as `$1`, that a test has shown not to be empty.
FOUND = "<found>"  # What tests of paths have shown.
ATTRIBUTE = "declare "  # Before a variable's name: "readonly", "converted", or "&" and whom it refers to.
BENEATH = "global "  # Before a variable's name: what `declare -g` put under `name=value command`.

DECLARATIONS = frozenset(("declare", "export", "local", "readonly", "typeset"))
_MAX_RECENT = 48
_ELSEWHERE = unlikely("what a failed `cd` leaves")


class Definition(NamedTuple):
    """A function, and the code in which it was defined."""

    body: Node
    source: str
    file: str
    followed: bool


class TrapSites(NamedTuple):
    """Where each of the traps was set."""

    sites: tuple[Site, ...]


class Hidden(NamedTuple):
    """The caller's slots that a local variable hides."""

    slots: tuple[tuple[str, tuple[Binding, ...]], ...]


class OptionsTaken(NamedTuple):
    """How far `getopts` is. OPTIND alone does not tell that in the middle of `-abc`."""

    number: int
    words: tuple[Value, ...] | None


class Narrowed(NamedTuple):
    """What a binding was before a test showed that it is not empty."""

    before: Binding


class Binding(NamedTuple):
    """One thing that a slot may hold."""

    items: tuple[Value, ...] | None  # An array's elements; a plain variable has one. None if unset.
    exported: bool = False
    doubt: str = ""  # It holds only if this `cd` failed.
    wide: bool = False  # It stands for more possibilities than we keep, so any merge leaves it as it is.
    extra: Definition | TrapSites | Hidden | OptionsTaken | Found | Narrowed | None = None

    @property
    def value(self) -> Value:
        return self.items[0] if self.items else ()


INHERITED = Binding(None, True)
"""The command has not set it, so it is whatever the agent's shell has."""

_UNTOUCHED = (INHERITED,)


class State(Branching):
    """Immutable. Recent changes are kept apart, so that neither a change nor a merge costs every slot."""

    __slots__ = ("_exported", "_recent", "_settled")

    def __init__(
        self,
        settled: dict[str, tuple[Binding, ...]],
        recent: dict[str, tuple[Binding, ...]] | None = None,
        exported: dict[str, tuple[Binding, ...]] | None = None,
    ) -> None:
        self._settled, self._recent = settled, recent or {}
        # Of the settled slots. It is filled on first use, for all the states that share them.
        self._exported = {} if exported is None else exported

    def options(self, name: str) -> tuple[Binding, ...]:
        return self._recent.get(name) or self._settled.get(name, _UNTOUCHED)

    def slots(self) -> dict[str, tuple[Binding, ...]]:
        return self._settled | self._recent

    def variables(self) -> dict[str, Value]:
        """What a program that the shell starts is given."""
        if not self._exported:
            self._exported.update({name: held for name, held in self._settled.items() if held[-1].exported})
        slots = (self._exported | self._recent).items()
        return {name: held[-1].value for name, held in slots if held[-1].exported and held[-1].items}

    def choices(self, name: str) -> list[Value | None]:
        """A plain assignment reaches a program only if the agent's shell has exported that name."""
        found: list[Value | None] = []
        for binding in self.options(name):
            if binding is not INHERITED:
                found.append(binding.value)
            if binding is INHERITED or (binding.items and not binding.exported):
                found.append(None)
        return found

    def updated(self, changes: Mapping[str, tuple[Binding, ...]]) -> State:
        recent = {**self._recent, **changes}
        if len(recent) > _MAX_RECENT:
            return State(self._settled | recent)
        return State(self._settled, recent, self._exported)

    def bind(self, name: str, binding: Binding) -> State:
        return self.updated({name: (binding,)})

    def restored(self, names: Iterable[str], earlier: State) -> State:
        return self.updated({name: earlier.options(name) for name in names})

    @property
    def found(self) -> Found:
        return _found(self.options(FOUND))

    def having(self, found: Found) -> State:
        return self.bind(FOUND, Binding((), extra=found))

    def is_on(self, option: str) -> bool:
        return all(binding.items for binding in self.options(option))

    def may_be_on(self, option: str) -> bool:
        options = self.options(option)
        return options is not _UNTOUCHED and any(binding.items for binding in options)

    def differences(self, other: State) -> list[str]:
        mine, theirs = self._recent, other._recent
        if self._settled is not other._settled:
            mine, theirs = self.slots(), other.slots()
        changed = [name for name in mine | theirs if mine.get(name) is not theirs.get(name)]
        return [name for name in changed if self.options(name) != other.options(name)]


def _found(options: tuple[Binding, ...]) -> Found:
    return options[0].extra if isinstance(options[0].extra, Found) else NOTHING_FOUND


def traps_set(state: State) -> dict[Value, Site]:
    """The code of each trap that may have been set, and where."""
    return {
        code: site
        for binding in state.options(TRAPS)
        if isinstance(binding.extra, TrapSites)
        for code, site in zip(binding.items or (), binding.extra.sites, strict=True)
    }


class Outcome(NamedTuple):
    """The state after success and after failure; None for what cannot happen."""

    ok: State | None
    failed: State | None

    @property
    def either(self) -> State | None:
        return merge(self.ok, self.failed)


NEVER = Outcome(None, None)


def merge(first: State | None, second: State | None) -> State | None:
    if first is None or second is None or first is second:
        return first or second
    changes = {
        name: _union(name, first.options(name), second.options(name)) for name in first.differences(second)
    }
    return first.updated(changes) if changes else first


def merge_all(states: Iterable[State | None]) -> State | None:
    """In pairs, since neighbours share most of their slots and so merge cheaply."""
    left = [*states]
    while len(left) > 1:
        left = [*map(merge, left[::2], [*left[1::2], None])]
    return left[0] if left else None


def combine(outcomes: Iterable[Outcome]) -> Outcome:
    ends = [*outcomes]
    return Outcome(merge_all([end.ok for end in ends]), merge_all([end.failed for end in ends]))


def _union(name: str, first: tuple[Binding, ...], second: tuple[Binding, ...]) -> tuple[Binding, ...]:
    if name == FOUND:
        found = _found(first).merged(_found(second))
        return _UNTOUCHED if found == NOTHING_FOUND else (Binding((), extra=found),)
    options = first + tuple(binding for binding in second if binding not in first)
    if any([type(binding.extra) is Narrowed for binding in options]):
        options = tuple([b for b in options if not (type(b.extra) is Narrowed and b.extra.before in options)])
    sure = tuple(binding for binding in options if not binding.doubt)
    if len(sure) < len(options) and sure:
        # One way to reach each folder is enough.
        doubtful = {b.items: b for b in options if b.doubt and all(b.items != other.items for other in sure)}
        kept = riskiest([b for b in doubtful.values() if b.value != _ELSEWHERE], lambda b: b.value)
        if len(kept) < len(doubtful):
            kept.append(doubtful.get((_ELSEWHERE,)) or kept[0]._replace(items=(_ELSEWHERE,)))
        options = sure + tuple(kept)
    if (len(sure or options) > MAX_OPTIONS or any(b.wide for b in options)) and holds_values(name):
        return (widened(name, options),)
    return options


def holds_values(name: str) -> bool:
    """Whether an unknown can stand for what the slot holds. For a function or a trap it cannot."""
    return name.isidentifier() or name in (CWD, ARGUMENTS, OUTPUT, FOLDER_STACK)


def widened(name: str, options: tuple[Binding, ...]) -> Binding:
    values = [item for binding in options for item in binding.items or ()]
    if name == OUTPUT and any(map(foreign_source, values)):
        values = [*map(without_foreign_settings, values)]
    # A substitution drops the newlines at the end of the output.
    may_be_empty = not all(binding.items for binding in options) or any(
        all(piece.may_be_empty or not piece.text.strip("\n") for piece in value) for value in values
    )
    traits = traits_of(*values)
    if not all(binding.value and "name" in binding.value[0].traits for binding in options):
        traits -= {"name"}
    if any(p.kind == "unknown" and "override" not in p.traits for value in values for p in value):
        traits -= {"override"}  # An unlikely value must not excuse a likely unknown.
    source = "$PWD" if name == CWD else f"${name}"
    # Where an empty variable would have led a `cd` says nothing of a path of which the rest is forgotten.
    origins = [origin for origin in origins_of(*values) if origin.source != "fallback"]
    value = unknown(source, may_be_empty=may_be_empty, origins=origins, traits=traits)
    is_array = name.isidentifier() and any(len(binding.items or ()) > 1 for binding in options)
    items = (Several(value), Several(value)) if is_array else (Several(value),)
    return Binding(items, any(binding.exported for binding in options), "", True)


def without_foreign_settings(output: Value) -> Value:
    """In the output `export ROOT='/opt/<a download>'`, what was downloaded is a value, and no code."""
    pieces, statement = [], ""
    for piece in output:
        if piece.kind == "text":
            statement = (statement + piece.text).replace(";", "\n").rpartition("\n")[2]
        elif _is_in_a_value(statement):
            piece = piece._replace(origins=NO_ORIGINS)
        pieces.append(piece)
    return tuple(pieces)


def _is_in_a_value(statement: str) -> bool:
    head, equals, value = statement.partition("=")
    *declaration, name = head.split() or [""]
    is_quoted = value[:1] in ("'", '"') and value.count(value[0]) % 2 == 1
    return (
        bool(equals and name.isidentifier())
        and all(word in DECLARATIONS or word[0] == "-" for word in declaration)
        and not {"(", "`"} & set(value)
        and (is_quoted or not set(" \t&|") & set(value))
    )
