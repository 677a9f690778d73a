"""Setting variables: assignments, and `declare` and its kin."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.expansion import brace_variants, expand, expand_one
from cmdguard._analysis.languages.bash.state import (
    ATTRIBUTE,
    BENEATH,
    INHERITED,
    Binding,
    Hidden,
    Outcome,
    State,
    merge,
    merge_all,
    widened,
)
from cmdguard._analysis.languages.bash.syntax.tree import Array, Assignment, Text, Word
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Several,
    Value,
    known,
    known_prefix,
    literal,
    shown,
    split_once,
    unlikely,
)

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import Scope, World


def assign(world: World, assignment: Assignment, export: bool | None = None) -> None:
    if world.dialect:
        return world.dialect.assign(world, assignment, export)
    name, word, append, subscript = assignment
    name = world.referent(name)
    if word.parts and isinstance(array := word.parts[-1], Array):
        items = tuple(expand(world, array.elements, ""))
        before = world.binding(name) if append else Binding(())
        keyed = any(shown(item).startswith("[") and "]=" in shown(item) for item in items)
        if keyed or before.wide:
            blur(world, name, before, *items)
        else:
            world.assign(name, (before.items or ()) + items, export=False)
        return
    value = expand_one(world, word, "assigned")
    if subscript is not None:
        position, items = known(expand_one(world, subscript)) or "", world.binding(name).items or ()
        if position.isascii() and position.isdigit() and len(position) < 9 and int(position) <= len(items):
            if not append and Several not in map(type, items):
                world.assign(name, (*items[: int(position)], value, *items[int(position) + 1 :]), export)
                return
        blur(world, name, world.binding(name), value)
        return
    if append:
        value = world.extended(name, value)
    is_array = any(map(_later_elements, world.state.options(name)))
    world.assign(name, (value, *(_later_elements(world.binding(name)) if is_array else ())), export)


def _later_elements(binding: Binding) -> tuple[Value, ...]:
    """An array without its first element. In `(*.txt)`, the first item holds later elements too."""
    items = binding.items or ()
    return items if isinstance(binding.value, Several) and not binding.wide else items[1:]


def unset(world: World, text: str, flags: str) -> None:
    name, bracket, _ = text.partition("[")
    # With no variable of that name, bash's `unset` takes the function.
    is_function = not (flags or world.dialect) and world.state.options(f"{text}()") != (INHERITED,)
    if "f" in flags or (is_function and world.binding(text) is INHERITED):
        world.state = world.state.bind(f"{text}()", INHERITED)
    elif name.isidentifier() and bracket:
        blur(world, name, world.binding(name))
    elif name.isidentifier():
        is_callers = world.scope.parent and world.binding(_local_slot(world.scope, name)) is INHERITED
        world.assign(name, None, False)
        if is_callers:  # If it was set only for the call, a variable that it hid comes back.
            hidden = Binding((unlikely(f"${name}"),))
            world.state = world.state.updated({name: (*world.state.options(name), hidden)})
        if world.attribute(name) == "converted":
            _set_attribute(world, name, "")


def blur(world: World, name: str, before: Binding, *items: Value) -> None:
    """An array whose keys we do not follow holds unknowns."""
    world.state = world.state.bind(name, widened(name, (before, Binding(((), (), *items)))))


def declare_words(world: World, builtin: str, words: tuple[Word, ...]) -> Outcome:
    """`export a=$b` assigns without splitting, though to the parser it is an ordinary word."""
    entries: list[Value | Assignment] = []
    for word in words:
        first = word.parts[0] if word.parts else None
        name, equals, rest = first.text.partition("=") if isinstance(first, Text) else ("", "", "")
        is_assignment = equals and name.removesuffix("+").isidentifier()
        if (
            isinstance(first, Text)
            and is_assignment
            and (world.dialect or not brace_variants(world, word)[1:])
        ):
            parts = (Text(rest, first.quoted), *word.parts[1:]) if rest else word.parts[1:]
            if not (parts and isinstance(parts[-1], Array)) and name[-1] != "+":
                # All the words are expanded before any is assigned.
                entries.append(literal(name + "=") + expand_one(world, Word(parts, 0, 0), "assigned"))
            else:
                entries.append(Assignment(name.removesuffix("+"), Word(parts, 0, 0), name[-1] == "+"))
        else:
            entries += expand(world, (word,))
    return declare(world, builtin, entries)


def declare(world: World, builtin: str, entries: list[Value | Assignment] | list[Value]) -> Outcome:
    flags, before = "r" if builtin == "readonly" else "", world.state
    for entry in entries:
        if not isinstance(entry, Assignment) and known_prefix(entry)[:1] in ("-", "+"):
            flags += shown(entry)
            continue
        head, value = (literal(entry.name), None) if isinstance(entry, Assignment) else split_once(entry, "=")
        name = known(head) or ""
        export = "n" not in flags if builtin == "export" else "+x" not in flags if "x" in flags else None
        if export and known(head) is None:
            world.engine.has_gaps = True  # `export $(cat .env)`
        if "f" in flags and export is not None:
            _export(world, f"{name}()", export)
        if not name.isidentifier() or set(flags) & set("fFp"):
            continue
        in_function = world.scope.local_names is not None
        if in_function and builtin not in ("export", "readonly") and "g" not in flags:
            if save_outer(world, name):
                # After `name=value function`, it starts with that value.
                given = tuple(b for b in world.state.options(name) if b.exported and b.items)
                world.assign(name, None)
                world.state = world.state.updated({name: world.state.options(name) + given})
        if "n" in flags and builtin != "export":
            target = known(value or ()) or ""
            _set_attribute(world, name, "&" + target if target.isidentifier() else "converted")
            if target.isidentifier():
                continue
        elif set(flags) & set("ilu") and world.attribute(name) != "readonly":
            _set_attribute(world, name, "converted")  # The shell changes what it stores.
        if isinstance(entry, Assignment):
            if not entry.append:  # In `local a=("${a[@]}")`, the elements are still the caller's.
                world.state = world.state.restored([name], before)
            assign(world, entry, export)
        elif value is not None:
            world.assign(name, (value,), export)
        elif export is not None:
            _export(world, name, export)
        if world.dialect:
            world.dialect.declared(world, name, flags)
        # After `name=value function`, bash lets `-x` reach the global, and `-g` pass under that value.
        is_given = any(binding.exported and binding.items for binding in before.options(name))
        if "g" in flags or ("x" in flags and is_given):
            _pass_under_locals(world, name, before)
        if "g" in flags and is_given:
            world.state = world.state.updated({BENEATH + name: world.state.options(name)})
            world.state = merge(world.state, world.state.restored([name], before)) or before
        if "r" in flags:
            _set_attribute(world, name, "readonly")
    if builtin == "local" and world.scope.local_names is None and not world.dialect:
        return Outcome(world.state, before)  # bash refuses this outside a function, but `sh` may be another.
    return world.succeed()


def _set_attribute(world: World, name: str, attribute: str) -> None:
    world.state = world.state.bind(ATTRIBUTE + name, Binding((literal(attribute),)))


def _export(world: World, slot: str, export: bool) -> None:
    options = tuple(b if b is INHERITED else b._replace(exported=export) for b in world.state.options(slot))
    world.state = world.state.updated({slot: options})


def save_outer(world: World, name: str) -> bool:
    """Make a variable local, and say whether it was not yet. The caller's value waits in a slot."""
    names = world.scope.local_names
    assert names is not None
    slot = _local_slot(world.scope, name)
    if world.binding(slot) is not INHERITED:
        return False
    names.append(name)
    outer = tuple((each, world.state.options(each)) for each in (name, ATTRIBUTE + name))
    world.state = world.state.bind(slot, Binding((), extra=Hidden(outer)))
    if world.attribute(name) != "readonly":
        world.state = world.state.bind(ATTRIBUTE + name, INHERITED)
    return True


def _pass_under_locals(world: World, name: str, before: State) -> None:
    """`declare -g` sets the variable that locals hide, and not them."""
    for depth in range(1, len(world.scope.frames) + 1):
        slot = f"local {depth} {name}"
        if any(saved.extra for saved in world.state.options(slot)):
            beneath = Binding((), extra=Hidden(((name, world.state.options(name)),)))
            world.state = (
                merge(world.state.restored([name], before).bind(slot, beneath), world.state) or before
            )


def _local_slot(scope: Scope, name: str) -> str:
    return f"local {sum(not frame.name.startswith('/') for frame in scope.frames)} {name}"


def without_locals(state: State, scope: Scope) -> State:
    """The state once a function has returned. A variable may be local on some paths only."""
    for name in dict.fromkeys(scope.local_names or ()):
        slot = _local_slot(scope, name)
        hidden = [
            saved.extra.slots if isinstance(saved.extra, Hidden) else () for saved in state.options(slot)
        ]
        ways = [state.updated(dict(slots)) for slots in hidden]
        state = (merge_all(ways) or state).bind(slot, INHERITED)
    return state
