"""The builtins that change the shell's state or its course. The others, such as `echo`, have grammars."""

from __future__ import annotations

from cmdguard._analysis.engine import flow
from cmdguard._analysis.languages.bash.state import (
    ARGUMENTS,
    CWD,
    DECLARATIONS,
    ERREXIT,
    ERROR_TRAP,
    EXPORT_ALL,
    FOLDER_STACK,
    GIVEN,
    INHERITED,
    LAST_PIPE,
    NEVER,
    NOUNSET,
    TRAPS,
    Binding,
    Outcome,
    TrapSites,
    merge,
    traps_set,
    widened,
)
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Several,
    Value,
    joined,
    known,
    known_prefix,
    literal,
    shown,
    split_once,
    unlikely,
)

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import World
    from cmdguard._analysis.languages.bash.syntax.tree import Word
    from cmdguard._core.model import Site

_SHELL_OPTIONS = {"errexit": ERREXIT, "nounset": NOUNSET, "allexport": EXPORT_ALL}
_VALUED = {"exec": "a", "mapfile": "dnOsuCc", "readarray": "dnOsuCc", "read": "adinNptu", "printf": "v"}


def run_builtin(
    world: World, name: str, arguments: list[Value], site: Site, words: tuple[Word, ...]
) -> Outcome:
    if name in (":", "true", "false"):
        return Outcome(None, world.state) if name == "false" else world.succeed()
    if name in ("[", "test"):
        from cmdguard._analysis.languages.bash.conditions import run_brackets

        if name == "[" and arguments[-1:] != [literal("]")]:
            return world.finish()
        return run_brackets(world, *((arguments[:-1], words[:-1]) if name == "[" else (arguments, words)))
    if name in DECLARATIONS:
        from cmdguard._analysis.languages.bash.variables import declare

        return declare(world, name, arguments)
    if name == "set":
        return _set(world, arguments)
    if name == "getopts":
        from cmdguard._analysis.languages.bash.getopts import getopts

        return getopts(world, arguments)
    if name == "let":
        from cmdguard._analysis.languages.bash.expansion import calculate

        calculate(world, joined(arguments))
        return world.finish()
    options, operands = options_of(name, arguments)
    if name in ("cd", "pushd", "popd"):
        return _change_folder(world, name, options, operands, site)
    if name in ("exit", "return", "break", "continue"):
        return _jump(world, name, known(operands[0]) if operands else "")
    if name in ("eval", "source", "."):
        from cmdguard._analysis.languages.bash.subroutines import run_here

        return run_here(world, name, operands, site)
    return _set_slots(world, name, options, operands, site)


def options_of(builtin: str, arguments: list[Value]) -> tuple[dict[str, Value], list[Value]]:
    options: dict[str, Value] = {}
    rest = list(arguments)
    while (
        rest and (text := known(rest[0]) or "").startswith("-") and text[1:].replace("-", "a")[:1].isalpha()
    ):
        del rest[0]
        if text == "--":
            break
        for index, letter in enumerate(text[1:], 2):
            options[letter] = ()
            if letter in _VALUED.get(builtin, ""):
                options[letter] = literal(text[index:]) or (rest.pop(0) if rest else ())
                break
    return options, rest


def _set(world: World, arguments: list[Value]) -> Outcome:
    rest, replaces = list(arguments), False
    while rest and not replaces and (text := known_prefix(rest[0]))[:1] in ("-", "+"):
        del rest[0]
        replaces = text == "--"
        for letter in text[1:]:
            slot = _SHELL_OPTIONS.get(shown(rest.pop(0)), "") if letter == "o" and rest else f"-{letter}"
            if slot in _SHELL_OPTIONS.values():
                world.state = world.state.bind(slot, Binding((literal("on"),) if text[0] == "-" else None))
    if rest or replaces:
        world.assign(ARGUMENTS, tuple(rest), False)
    return world.succeed()


def _change_folder(
    world: World, name: str, options: dict[str, Value], operands: list[Value], site: Site
) -> Outcome:
    here = world.binding(CWD)
    stack = world.binding(FOLDER_STACK).items or () if name != "cd" else ()
    if name != "cd" and ("n" in options or (operands and known_prefix(operands[0])[:1] in ("+", "-"))):
        return _reorder_folders(world, [here.value, *stack], operands[:1], moves="n" not in options)
    if name == "cd" and (not operands or known(operands[0]) == "-"):
        from cmdguard._analysis.languages.bash.lookup import value_of

        path = value_of(world, "OLDPWD" if operands else "HOME")
    elif name == "popd" or not operands:
        if not stack:
            return Outcome(None, world.state)
        path, stack = stack[0], stack[1:]
    else:
        path = operands[0]
    if world.engine.is_lint and name == "cd" and operands:
        from cmdguard._analysis.languages.bash.linting import with_fallback

        path = with_fallback(world, path)
    before, context = world.state, world.context(here.value)
    folder = flow.destination(here.value, path)
    world.state = before.updated(
        {"PWD": (INHERITED,), CWD: (Binding((folder,), False, world.doubt or here.doubt),)}
    )
    world.assign("OLDPWD", (here.value,))
    if name != "cd":
        if not before.options(FOLDER_STACK)[0].wide:
            world.assign(FOLDER_STACK, (here.value, *stack) if name == "pushd" else stack, False)
        world.print(world.unknown("$(dirs)"))
    stayed = before.bind(CWD, here._replace(doubt=here.doubt or site.text))
    if name == "popd" or flow.cannot_fail(world.engine, context, folder):
        # Still, what follows `||` is judged: as if in the new folder, where it would be at its most harmless.
        is_judged = world.scope.tested and not (world.scope.followed or world.scope.capturing)
        return Outcome(world.state, world.state if is_judged else None)
    if known(folder) is None and flow.may_stray(world.engine, context, path):
        return Outcome(merge(world.state, stayed), stayed)  # `cd ""` succeeds, and goes nowhere.
    return Outcome(world.state, stayed)


def _reorder_folders(world: World, folders: list[Value], operands: list[Value], moves: bool) -> Outcome:
    """We do not follow the order of the stack past `pushd +1` or `-n`: any of its folders may come next."""
    before = world.state
    world.state = before.bind(FOLDER_STACK, widened(FOLDER_STACK, (Binding((*folders, *operands)),)))
    if moves:
        world.state = world.state.updated({CWD: tuple(Binding((each,)) for each in dict.fromkeys(folders))})
    world.assign("OLDPWD", (world.unknown("$OLDPWD", False),))
    world.print(world.unknown("$(dirs)"))
    return Outcome(world.state, before)


def _jump(world: World, name: str, argument: str | None) -> Outcome:
    scope, state = world.scope, world.state
    if name in ("break", "continue"):
        if not scope.loops:
            return world.succeed()
        count = int(argument) if argument and argument in "123456789" else 1
        scope.loops[-min(count, len(scope.loops))][name == "continue"].append(state)
        return NEVER
    destination = scope.exits if name == "exit" else scope.returns
    if destination is None:
        return Outcome(None, state)
    is_known = bool(argument and argument.isdigit() and len(argument) < 3)
    succeeds = is_known and not (argument or "").strip("0")
    destination.append(Outcome(state if succeeds or not is_known else None, None if succeeds else state))
    return NEVER


def _set_slots(
    world: World, name: str, options: dict[str, Value], operands: list[Value], site: Site
) -> Outcome:
    names = [text for text in map(known, operands) if text]
    if name in ("read", "mapfile", "readarray"):
        from cmdguard._analysis.languages.bash.lines import read

        return read(world, names, options, name != "read")
    if name == "shift":
        return _shift(world, names[0] if names else "?" if operands else "1")
    if name == "unset":
        from cmdguard._analysis.languages.bash.variables import unset

        for text in names:
            unset(world, text, "".join(options))
    elif name == "shopt":
        if "lastpipe" in names and options.keys() & {"s", "u"}:
            world.assign(LAST_PIPE, (literal("on"),) if "s" in options else None, False)
        return world.finish()
    elif name == "printf":
        from cmdguard._analysis.programs.handlers.text import formatted

        variable = shown(options.get("v", ())).partition("[")[0]
        world.assign(variable if variable.isidentifier() else "_", (world.fresh(formatted(operands)),))
    elif name == "alias":
        for alias, text_of_alias in (split_once(operand, "=") for operand in operands):
            if text_of_alias is not None:
                world.assign(f"alias {shown(alias)}", (text_of_alias,), False)
    elif len(operands) > 1 and known(operands[0]) not in ("", "-"):
        # A trap that is replaced may have fired already, so each one that was ever set is kept.
        if "ERR" in names:
            world.assign(ERROR_TRAP, (literal("on"),), False)
        traps = traps_set(world.state)
        traps.setdefault(operands[0], site)
        world.state = world.state.bind(TRAPS, Binding(tuple(traps), extra=TrapSites(tuple(traps.values()))))
    return world.succeed()


def _shift(world: World, count: str) -> Outcome:
    from cmdguard._analysis.languages.bash.lookup import is_displaced

    held = world.binding(ARGUMENTS)
    if held.items is None or held.wide:
        world.state = world.state.bind(GIVEN, INHERITED)
        return world.finish()
    if not (count.isascii() and count.isdigit() and len(count) < 9):
        # After `shift $((OPTIND - 1))`, any tail of the arguments may be left.
        tails = [Binding(held.items[n:]) for n in range(len(held.items) + 1)]
        options = [tail for tail in tails if not known_prefix(tail.value).startswith("-")]
        if options != tails:
            options.append(Binding((Several(unlikely("$@", *held.items)),)))
        world.state = world.state.updated({ARGUMENTS: tuple(options)})
        return world.finish()
    if is_displaced(world, ARGUMENTS, held.items[: int(count)]):
        world.assign(ARGUMENTS, (Several(unlikely("$@", *held.items)),), False)
        return world.finish()
    if int(count) > len(held.items):
        return Outcome(None, world.state)
    world.assign(ARGUMENTS, held.items[int(count) :], False)
    return world.succeed()
