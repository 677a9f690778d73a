"""Setting variables: assignments, `declare` and its kin, and `read`."""

from __future__ import annotations

from cmdguard._record import TYPE_CHECKING
from cmdguard._shell.parameters import value_of
from cmdguard._shell.state import INHERITED, Binding, Outcome, widened
from cmdguard._shell.words import expand, expand_one, field_separators
from cmdguard._syntax.tree import Array, Assignment, Text, Word
from cmdguard._values import (
    Value,
    compact,
    derived,
    is_certain,
    known,
    known_prefix,
    literal,
    shown,
    split_all,
    split_once,
)

if TYPE_CHECKING:
    from cmdguard._shell.world import World


def assign(world: World, assignment: Assignment, export: bool | None = None) -> None:
    name, word, append, subscript = assignment
    if word.parts and isinstance(array := word.parts[-1], Array):
        items = tuple(expand(world, array.elements))
        before = world.binding(name) if append else Binding(())
        keyed = any(shown(item).startswith("[") and "]=" in shown(item) for item in items)
        if keyed or before.wide:
            _blur(world, name, before, *items)
        else:
            world.assign(name, (before.items or ()) + items, export)
        return
    value = expand_one(world, word)
    if subscript is not None:
        position, items = known(expand_one(world, subscript)) or "", world.binding(name).items or ()
        if position.isascii() and position.isdigit() and len(position) < 9 and int(position) <= len(items):
            if not append and not world.binding(name).wide:
                world.assign(name, (*items[: int(position)], value, *items[int(position) + 1 :]), export)
                return
        _blur(world, name, world.binding(name), value)
        return
    if append:
        value = compact(value_of(world, name) + value)
        world.analysis.spend(len(value) // 64 + len(shown(value)) // 20_000)
    options = world.state.options(name)
    world.assign(name, (value, *((options[0].items or ())[1:] if len(options) == 1 else ())), export)


def _blur(world: World, name: str, before: Binding, *items: Value) -> None:
    """An array whose keys we do not follow holds unknowns."""
    world.state = world.state.bind(name, widened(name, (before, Binding(items), Binding(None))))


def declare_words(world: World, builtin: str, words: tuple[Word, ...]) -> Outcome:
    """`export a=$b` assigns without splitting, though to the parser it is an ordinary word."""
    entries: list[Value | Assignment] = []
    for word in words:
        first = word.parts[0] if word.parts else None
        name, equals, rest = first.text.partition("=") if isinstance(first, Text) else ("", "", "")
        if isinstance(first, Text) and equals and name.removesuffix("+").isidentifier():
            parts = (Text(rest, first.quoted), *word.parts[1:]) if rest else word.parts[1:]
            if not (parts and isinstance(parts[-1], Array)) and name[-1] != "+":
                # All the words are expanded before any is assigned.
                entries.append(literal(name + "=") + expand_one(world, Word(parts, 0, 0)))
            else:
                entries.append(Assignment(name.removesuffix("+"), Word(parts, 0, 0), name[-1] == "+"))
        else:
            entries += expand(world, (word,))
    return declare(world, builtin, entries)


def declare(world: World, builtin: str, entries: list[Value | Assignment] | list[Value]) -> Outcome:
    flags = ""
    for entry in entries:
        if not isinstance(entry, Assignment) and known_prefix(entry)[:1] in ("-", "+"):
            flags += shown(entry)
            continue
        head, value = (literal(entry.name), None) if isinstance(entry, Assignment) else split_once(entry, "=")
        name = known(head) or ""
        if not name.isidentifier() or set(flags) & set("fFp"):
            continue
        names = world.scope.local_names
        is_local = names is not None and builtin not in ("export", "readonly") and "g" not in flags
        if is_local and names is not None:
            names.append(name)
        export = "n" not in flags if builtin == "export" else True if "x" in flags else None
        if isinstance(entry, Assignment):
            assign(world, entry, export)
        elif value is not None:
            # These flags make the shell change what it stores.
            converts = builtin != "export" and set(flags) & set("ilun")
            world.assign(name, (world.fresh(derived(f"${name}", value)) if converts else value,), export)
        elif is_local:
            world.assign(name, None, export)
        elif export is not None:
            options = world.state.options(name)
            exported = tuple(b if b is INHERITED else b._replace(exported=export) for b in options)
            world.state = world.state.updated({name: exported})
    return world.succeed()


def read(world: World, names: list[str], options: dict[str, Value], whole: bool) -> Outcome:
    """`read` takes any one line of its input, since we do not track how much is used up; `mapfile`, all."""
    stdin = world.scope.stdin if world.scope.stdin is not None else world.unknown("$REPLY")
    delimiter = (known(options["d"]) or "\0")[:1] if "d" in options else "\n"
    lines = split_all(stdin, delimiter)
    separators = field_separators(world)
    array = names[0] if whole else known(options.get("a", ())) or ""
    exact = (
        separators is not None
        and not options.keys() & set("nNusO")
        and (whole == ("t" in options) or not whole)
    )
    exact &= "r" in options or whole or "\\" not in shown(stdin)
    if not exact or any(piece.kind in ("unknown", "contents") for piece in stdin):
        for name in [array] if array else names:
            blurred = world.fresh(derived(f"${name}", stdin))
            world.state = world.state.bind(name, Binding((blurred,), wide=bool(array)))
        return world.finish()
    if whole:
        world.assign(array, tuple(lines))
        return world.succeed()
    at_end = world.state.updated({name: (Binding(((),)),) for name in ([array] if array else names)})
    if delimiter * 2 in shown(stdin) or shown(stdin).startswith(delimiter):
        lines.append(())
    if not lines:
        return Outcome(None, at_end)
    index = world.choose(len(lines)) if len(lines) > 1 else 0
    line = world.fresh(widened(names[0], tuple(Binding((item,)) for item in lines)).value)
    line = line if index is None else lines[index]
    if array:
        world.assign(array, tuple(split_all(line, separators) if separators else [line]))
    else:
        for name, value in zip(names, _fields(line, separators or "", len(names)), strict=True):
            world.assign(name, (value,))
    # A loop ends when the input does. Elsewhere, supposing that too would empty every variable read.
    in_loop = bool(world.scope.loops) and world.scope.tested
    return Outcome(world.state, at_end if in_loop and shown(stdin).endswith(delimiter) else world.state)


def _fields(line: Value, separators: str, count: int) -> list[Value]:
    """Split a line among `count` names, the last of which takes the rest."""
    if not is_certain(line):
        return [line] * count
    blanks = "".join(character for character in separators if character.isspace())
    text = shown(line).strip(blanks)
    fields: list[Value] = []
    while len(fields) < count - 1:
        end = next((n for n, character in enumerate(text) if character in separators), len(text))
        fields.append(literal(text[:end]))
        text = text[end:].lstrip(blanks)
        text = text[1:].lstrip(blanks) if text[:1] and text[0] in separators else text
    return [*fields, literal(text)]
