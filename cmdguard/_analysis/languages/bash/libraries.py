"""For the linter: a library is analysed once, however many scripts source it.

A library is linted by itself, so a script that sources it needs only what it leaves in the shell. That is
found with none of the script's variables set, which are filled in afterwards. Of a library's functions, a
script follows those that delete, and the short ones that bear on it. Any other makes unknown what it assigns.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from cmdguard._analysis.engine import Engine
from cmdguard._analysis.engine.calls import run_program
from cmdguard._analysis.engine.context import Context, Environment
from cmdguard._analysis.facts import Facts
from cmdguard._analysis.facts.linted import LintedFacts
from cmdguard._analysis.facts.overlay import Overlay
from cmdguard._analysis.languages.bash import skim
from cmdguard._analysis.languages.bash.shell import Scope, Shell, World
from cmdguard._analysis.languages.bash.state import (
    ARGUMENTS,
    CWD,
    ERREXIT,
    ERROR_TRAP,
    INHERITED,
    NEVER,
    NOUNSET,
    OUTPUT,
    TRAPS,
    Binding,
    Definition,
    Outcome,
    State,
    combine,
)
from cmdguard._analysis.languages.bash.syntax import Reader, parse, tree
from cmdguard._core.model import File, LimitExceeded, Site
from cmdguard._core.values import (
    FIRST_PLACEHOLDER,
    Value,
    compact,
    foreign_source,
    is_certain,
    literal,
    maybe_empty,
    shown,
    traits_of,
    unknown,
)

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cmdguard._analysis.facts import Answer, Question
    from cmdguard._analysis.programs import Grammars

    Options = tuple[Binding, ...]

_SHORT_LIBRARY = 600  # Characters. Such a one is followed with each script's own variables.
_SHORT_FUNCTION = 12  # Commands, with those of the functions that it calls.
_LONGEST_FOLLOWED = 80  # Commands of its own, in a function that deletes.
_MOST_KEPT = 256
_GIVEN = (CWD, "HOME", "0", "BASH_SOURCE", ERREXIT, NOUNSET)
_STEERING = ("", ".", "eval", "exec", "exit", "set", "source", "trap")
_NOT_LEFT = (ARGUMENTS, OUTPUT, TRAPS, ERROR_TRAP, "BASH_SOURCE")


class _Library(NamedTuple):
    slots: dict[str, Options]  # Those that it changes.
    left: dict[str, Options]  # The same, without the options that are like another.
    made_from: dict[
        str, list[str]
    ]  # For each variable that it takes from its caller, the slots that hold it.
    disk: Overlay
    has_gaps: bool
    answers: dict[Question, Answer]  # All this holds wherever the facts give these.


class _Outline(NamedTuple):
    """What can be told of a function's own body without running it."""

    body: tree.Node  # Kept, so that its id stays its own.
    size: int
    names: frozenset[str]  # Of its commands.
    assigned: frozenset[str]  # Not as locals.
    steers: bool  # It may end the shell, change its options, or run code that it is given.
    deleted: list[str]  # The variables in the commands that delete or move a tree, or change its permissions.


_libraries: dict[object, _Library] = {}
_outlines: dict[tuple[int, Grammars], _Outline] = {}


@lru_cache(_MOST_KEPT)
def _tree_of(source: str, reader: type[Reader]) -> tree.Node:
    return parse(source, None, reader)


def source_once(world: World, state: State, scope: Scope) -> Outcome | None:
    """The outcome of sourcing the scope's file, or None if it is to be followed as any other code is."""
    shell, engine, facts = world.shell, world.engine, world.engine.disk.facts
    if not isinstance(facts, LintedFacts) or _has_unknowns(scope.source):
        return None
    shell.trees[scope.source] = _tree_of(scope.source, shell.reader)  # type: ignore[arg-type]
    if len(scope.source) <= _SHORT_LIBRARY:
        return None
    names = _GIVEN if state.options(ARGUMENTS) is world.state.options(ARGUMENTS) else (*_GIVEN, ARGUMENTS)
    given = {name: state.options(name) for name in names}
    files = tuple(frame.name for frame in scope.frames if frame.name.startswith("/"))
    key = scope.source, files, scope.machine, shell.reader, engine.grammars, *given.items()
    library = _libraries.get(key)
    if library is None or not facts.give(library.answers):
        library = _analysed(shell, State(given), scope, facts.apart())
        if len(_libraries) >= _MOST_KEPT:
            del _libraries[next(iter(_libraries))]
        _libraries[key] = library
    engine.disk.take_in(library.disk)
    engine.has_gaps |= library.has_gaps
    filled = {name: _unlike(held) for name, held in _filled_in(library, state).items()}
    end = state.updated(library.left | filled)
    return Outcome(end, end)


def _analysed(caller: Shell, start: State, scope: Scope, facts: LintedFacts) -> _Library:
    engine = Engine(Overlay(facts), caller.engine.grammars, caller.engine.front_end, is_lint=True)
    engine.budget.fit_to_linted(len(scope.source))
    returns: list[Outcome] = []
    frames = tuple(frame for frame in scope.frames if frame.name.startswith("/"))
    context = Context((), Environment(), followed=True, machine=scope.machine, frames=frames)
    own = Scope.of(Site(scope.source, 0, 0, scope.file, "source"), context)._replace(returns=returns)
    try:
        outcome = skim.within_share(caller.anew(engine), caller.trees[scope.source], start, own)
        end = combine([outcome, *returns]).either or start
    except LimitExceeded:
        end, engine.has_gaps = start, True
    changed = [name for name in end.differences(start) if name not in _NOT_LEFT]
    slots = {name: end.options(name) for name in changed if not _holds_placeholders(end.options(name))}
    made_from: dict[str, list[str]] = {}
    for slot, options in slots.items():
        texts = {
            p.text for binding in options for item in binding.items or () for p in item if p.kind == "unknown"
        }
        for name in {text[1:] for text in texts} | ({slot} if INHERITED in options else set()):
            if name == slot or name not in slots:
                made_from.setdefault(name, []).append(slot)
    left = {name: _unlike(held) for name, held in slots.items()}
    return _Library(slots, left, made_from, engine.disk, engine.has_gaps, facts.answers)


def _unlike(options: Options) -> Options:
    """`$TMP/t` and `$(realpath $TMP)/t` are judged alike, and each would double the work of every command.

    After `${ROOT:=/srv}`, nothing can be held against the path that the environment may give instead.
    """
    if any(is_certain(binding.value) and shown(binding.value).startswith("/") for binding in options):
        options = tuple(binding for binding in options if "override" not in traits_of(binding.value))

    def shape(binding: Binding) -> object:
        items = [
            (foreign_source(item), *(piece.kind == "unknown" or piece for piece in item))
            for item in binding.items or ()
        ]
        return binding._replace(items=binding.items and ()), *items

    def emptiness(binding: Binding) -> int:
        return sum(piece.may_be_empty for piece in binding.value)

    kept = {shape(binding): binding for binding in sorted(options, key=emptiness)}.values()
    return tuple(binding for binding in options if binding in kept)


def _holds_placeholders(options: Options) -> bool:
    """A function that `eval` has made from unknowns means nothing to another analysis."""
    made = [each.extra for each in options if isinstance(each.extra, Definition) and not each.extra.file]
    return any(_has_unknowns(function.source) for function in made)


def _has_unknowns(source: str) -> bool:
    return not source.isascii() and max(source) >= FIRST_PLACEHOLDER


def _filled_in(library: _Library, caller: State) -> dict[str, Options]:
    """The slots that the library makes from a variable that this caller has set."""
    filled: dict[str, Options] = {}
    for name, slots in library.made_from.items():
        held = caller.options(name)
        if held == (INHERITED,):
            continue
        for slot in slots:
            options = filled.get(slot) or library.slots[slot]
            if slot == name and _has_default(options) and all(map(_is_set, held)):
                options = held
            elif slot == name and INHERITED in options:
                options = (*held, *(binding for binding in options if binding != INHERITED))
            filled[slot] = tuple(dict.fromkeys(_with_value(each, name, held[0].value) for each in options))
    return filled


def _has_default(options: Options) -> bool:
    """As after `${name:=default}`, where the library has assigned nothing else."""
    return len(options) == 2 and any(len(b.value) == 1 and "override" in b.value[0].traits for b in options)


def _is_set(binding: Binding) -> bool:
    return bool(binding.value) and not maybe_empty(binding.value)


def _with_value(binding: Binding, name: str, value: Value) -> Binding:
    def filled(item: Value) -> Value:
        parts = [value if piece[:2] == ("unknown", f"${name}") else (piece,) for piece in item]
        return compact(piece for part in parts for piece in part)

    if binding.wide or not binding.items:
        return binding
    return binding._replace(items=tuple(map(filled, binding.items)))


def pass_over(world: World, name: str, function: Definition, has_arguments: bool) -> Outcome | None:
    """The outcome of a library's function that is not worth following; else None."""
    decided = world.engine.memory.setdefault("library functions", {})
    assert isinstance(decided, dict)
    key = id(function.body), world.scope.source, world.scope.capturing, has_arguments
    if key not in decided:
        decided[key] = _left_by(world, function, has_arguments), _always_exits(world, name)
    slots, exits = decided[key]
    if slots is None:
        return None
    world.state = world.state.updated(slots)
    outcome = world.not_followed(name)
    if exits:
        world.scope.exits.append(outcome)
    return NEVER if exits else outcome


def _always_exits(world: World, name: str) -> bool:
    """As `die` does, by itself or by the function that it calls last."""
    seen = set()
    while name not in seen and isinstance(function := world.state.options(f"{name}()")[-1].extra, Definition):
        seen.add(name)
        last = function.body
        while isinstance(last, tree.Sequence) and last.items:
            last = last.items[-1]
        if "return" in _outline(world.engine, function.body).names or not isinstance(last, tree.Simple):
            return False
        name = tree.name_of(last)
    return name == "exit"


def _left_by(world: World, function: Definition, has_arguments: bool) -> dict[str, Options] | None:
    """Only the variables that the calling code names can be its concern."""
    outline, source = _outline(world.engine, function.body), world.scope.source
    if outline.size <= _LONGEST_FOLLOWED and any(has_arguments or name in source for name in outline.deleted):
        return None
    outlines, seen = [outline], set[str]()
    for each in outlines:
        for name in each.names - seen:
            if isinstance(called := world.state.options(f"{name}()")[-1].extra, Definition):
                outlines.append(_outline(world.engine, called.body))
        seen |= each.names
    assigned = sorted({name for each in outlines for name in each.assigned})
    slots = {name: _made_unknown(name) for name in assigned if name in source}
    if not seen.isdisjoint(skim.MOVES):
        slots[CWD] = (skim.ANYWHERE,)
    matters = slots or world.scope.capturing or any(each.deleted or each.steers for each in outlines)
    return None if matters and sum(each.size for each in outlines) <= _SHORT_FUNCTION else slots


def _made_unknown(name: str) -> Options:
    return (Binding((unknown(f"${name}", may_be_empty=False, traits=("script",)),), wide=True),)


def _outline(engine: Engine, body: tree.Node) -> _Outline:
    key = id(body), engine.grammars
    if key not in _outlines:
        if len(_outlines) > _MOST_KEPT**2:
            _outlines.clear()
        _outlines[key] = _outlined(engine, body)
    return _outlines[key]


def _outlined(engine: Engine, body: tree.Node) -> _Outline:
    commands = list(_commands(body))
    names, assigned, local, deleted, steers = set(), set(), set(), list[str](), False
    for command, is_apart in commands:
        name, parameters = tree.name_of(command), _parameters(command)
        if not (is_apart and name in skim.MOVES):
            names.add(name)
        if name in ("local", "declare", "typeset"):
            local.update(skim.assigned_by(command))
        elif not is_apart:
            assigned.update(skim.assigned_by(command))
            assigned.update(each.name for each in parameters if each.operator.lstrip(":") in ("=", "?"))
        if command.words and (name in _STEERING or any(each.name == "@" for each in parameters)):
            steers = True
        if parameters and _deletes(engine, command):
            deleted += [each.name for each in parameters]
    shared = frozenset(filter(str.isidentifier, assigned - local))
    return _Outline(body, len(commands), frozenset(names), shared, steers, deleted)


def _commands(node: tuple[object, ...], is_apart: bool = False) -> Iterator[tuple[tree.Simple, bool]]:
    """Each with whether it is in a subshell."""
    if isinstance(node, tree.Simple):
        yield node, is_apart
    for child in node:
        if isinstance(child, tuple) and not isinstance(child, tree.Text):
            yield from _commands(child, is_apart or isinstance(node, tree.Subshell | tree.Substitution))


def _parameters(command: tree.Simple) -> list[tree.Parameter]:
    return [part for word in command.words for part in word.parts if isinstance(part, tree.Parameter)]


def _deletes(caller: Engine, command: tree.Simple) -> bool:
    if skim.is_idle(command):
        return False
    argv = [
        literal("".join(part.text if isinstance(part, tree.Text) else "/any" for part in word.parts))
        for word in command.words
    ]
    engine = Engine(Overlay(Facts()), caller.grammars, caller.front_end, is_lint=True)
    run_program(engine, Context(literal("/"), Environment(), followed=True), tuple(argv), Site("", 0, 0))
    return any(
        isinstance(effect, File)
        and effect.op in ("delete", "move", "permissions")
        and (effect.location.extent != "entry" or effect.location.filter)
        for effect, _ in engine.effects
    )
