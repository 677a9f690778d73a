"""`read` and `mapfile`: from standard input to variables."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.expansion import field_separators
from cmdguard._analysis.languages.bash.state import NEW_INPUT, Binding, Outcome, State, merge, widened
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Several,
    Value,
    derived,
    is_certain,
    known,
    literal,
    records,
    shown,
    split_all,
    split_once,
    unlikely,
    without_nul,
)

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import World


def read(world: World, names: list[str], options: dict[str, Value], whole: bool) -> Outcome:
    """`read` takes any one line of its input, since we do not track how much is used up; `mapfile`, all."""
    stdin = world.scope.stdin if world.scope.stdin is not None else world.unknown("$REPLY")
    if world.scope.stdin is None and not world.scope.tested and world.engine.is_lint:
        stdin = (stdin[0]._replace(traits=stdin[0].traits | {"answer"}),)
    if world.scope.stdin is world.shared_stdin and world.state.may_be_on(NEW_INPUT):
        stdin = derived("$REPLY", stdin, world.binding(NEW_INPUT).value)  # After `exec <file`.
    delimiter = (known(options["d"]) or "\0")[:1] if "d" in options else "\n"
    if any(piece.listing for piece in stdin):
        delimiter = "\n"  # What separates the paths of a listing is whatever its reader expects.
    array = [*names, "MAPFILE"][0] if whole else known(options.get("a", ())) or ""
    separators = field_separators(world) if names or array else ""
    names = [array] if array else names or ["REPLY"]
    is_plain = "t" in options if whole else "r" in options or "\\" not in shown(stdin)
    is_readable = not any(piece.kind in ("unknown", "contents") for piece in stdin)
    if (
        not (is_plain and is_readable)
        or separators is None
        or options.keys() & set("nNuOs" if whole else "nNuO")
    ):
        for name in names:
            world.state = _given(world, [name], world.fresh(derived(f"${name}", stdin)), bool(array))
        return world.finish()
    lines = [split_once(line, "\0")[0] if whole else without_nul(line) for line in records(stdin, delimiter)]
    at_end: State | None = _given(world, names, (), bool(array))
    # A loop ends when the input does. Elsewhere it is unlikely, but another command may have used it up.
    may_have_none = not whole and all(any(piece.listing for piece in line) for line in lines)  # As a search.
    if not (world.scope.loops and world.scope.tested) and lines and not may_have_none:
        is_shared = stdin is world.shared_stdin
        at_end = _given(world, names, unlikely(f"${names[0]}"), bool(array)) if is_shared else None
    if whole:
        world.assign(array, tuple(line if is_certain(line) else Several(line) for line in lines))
        return Outcome(merge(world.state, at_end), None)
    if not lines:
        return Outcome(None, at_end)
    index = world.choose(len(lines)) if len(lines) > 1 else 0
    line = world.fresh(widened(names[0], tuple(Binding((item,)) for item in lines)).value)
    line = line if index is None else lines[index]
    if array:
        world.assign(array, tuple(_fields(line, separators)) if is_certain(line) else (Several(line),))
    else:
        if is_certain(line):
            fields = _fields(line, separators, len(names))
        elif names[1:] and separators.strip():
            fields = []  # Any name may hold such a separator.
        else:
            fields = split_all(line, separators)[:1] if separators and names[1:] else [line]
        spare = () if is_certain(line) else world.fresh(derived(f"${names[-1]}", line))
        for position, name in enumerate(names):
            world.assign(name, (fields[position] if position < len(fields) else spare,))
    # Without its delimiter, the last line is assigned and yet `read` fails.
    return Outcome(world.state, at_end if shown(stdin).endswith(delimiter) else merge(world.state, at_end))


def _given(world: World, names: list[str], value: Value, is_array: bool) -> State:
    """The state in which each of the names holds the value. The world's own stays as it is."""
    before = world.state
    for name in names:
        world.assign(name, ((Several(value),) if value else ()) if is_array else (value,))
    after, world.state = world.state, before
    return after


def _fields(line: Value, separators: str, count: int = 0) -> list[Value]:
    """Split a line among `count` names, the last of which takes the rest."""
    blanks = "".join(character for character in separators if character.isspace())
    text = shown(line).strip(blanks)
    fields: list[Value] = []
    while text:
        end = next((n for n, character in enumerate(text) if character in separators), len(text))
        rest = text[end:].lstrip(blanks)
        rest = rest[1:].lstrip(blanks) if rest[:1] and rest[0] in separators else rest
        if rest and len(fields) + 1 == count:
            return [*fields, literal(text)]
        fields.append(literal(text[:end]))
        text = rest
    return fields
