"""The builtins that zsh has beside bash's, or that take other arguments there."""

from __future__ import annotations

from itertools import pairwise

from cmdguard._analysis.engine.calls import record
from cmdguard._analysis.languages.bash.builtins import options_of
from cmdguard._analysis.languages.bash.commands import dispatch, run_as_in_bash
from cmdguard._analysis.languages.bash.getopts import getopts
from cmdguard._analysis.languages.bash.lines import read
from cmdguard._analysis.languages.bash.state import (
    ARGUMENTS,
    FOLDER_STACK,
    INHERITED,
    Binding,
    Outcome,
    State,
    merge,
)
from cmdguard._analysis.languages.bash.subroutines import run_here
from cmdguard._analysis.languages.bash.variables import blur, save_outer
from cmdguard._analysis.languages.zsh import options
from cmdguard._analysis.languages.zsh.variables import Elements, held_in
from cmdguard._analysis.programs.handlers.text import formatted, unescaped
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Several,
    Value,
    is_certain,
    joined,
    known,
    known_prefix,
    literal,
    shown,
    split_once,
    unlikely,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.languages.bash.shell import World
    from cmdguard._analysis.languages.bash.syntax.tree import Word
    from cmdguard._core.model import Site

    # Given the arguments, it runs the builtin, or gives the command that does the same in bash.
    Builtin = Callable[[World, list[Value], Site], Outcome | list[Value]]

_SAME_AS = {
    "bye": "exit",
    "chdir": "cd",
    "float": "declare -i",
    "integer": "declare -i",
    "private": "local",
    "unfunction": "unset -f",
    "whence": "which",
}
_SAME_AS |= {f"zf_{name}": name for name in "chgrp chmod chown ln mkdir mv rm rmdir".split()}
# These set the variables that their arguments name, in ways that we do not follow.
_FILL_VARIABLES = (
    "getln regexp-replace strftime sysread vared zformat zparseopts zregexparse zstat zstyle".split()
)


def run(world: World, name: str, argv: list[Value], site: Site, words: tuple[Word, ...]) -> Outcome:
    if name in _SAME_AS:
        first, *flags = _SAME_AS[name].split()
        return run(world, first, [*map(literal, (first, *flags)), *argv[1:]], site, ())
    builtin = _fill_variables if name in _FILL_VARIABLES else _BUILTINS.get(name)
    result = builtin(world, argv[1:], site) if builtin else argv
    if isinstance(result, list):
        return run_as_in_bash(world, result, site, words if result is argv else ())
    record(world.engine, world.context(), argv, site)
    return result


def _inner(world: World, name: str, site: Site) -> Site:
    world.scope = world.scope._replace(depth=world.scope.deeper())
    return site._replace(via=name, parent=site)


def _precommand(world: World, arguments: list[Value], site: Site) -> Outcome:
    """`noglob` has had its effect by the time that the words are expanded."""
    return dispatch(world, arguments, _inner(world, "noglob", site)) if arguments else world.succeed()


def _command(world: World, arguments: list[Value], site: Site) -> Outcome | list[Value]:
    """It runs a program and never a builtin, so `command cd` goes nowhere, and on macOS yet succeeds."""
    if arguments and known(arguments[0]) == "cd":
        moved, stayed = run_as_in_bash(world, [literal("cd"), *arguments[1:]], _inner(world, "command", site))
        return Outcome(merge(moved, stayed), stayed)
    return [literal("command"), *arguments]


def _zargs(world: World, arguments: list[Value], site: Site) -> Outcome:
    """`zargs options -- inputs -- command`."""
    cuts = [index for index, word in enumerate(arguments) if word == literal("--")]
    start, end = (cuts[0], cuts[1]) if cuts[1:] else (-1, cuts[0] if cuts else len(arguments))
    command = arguments[end + 1 :] or [literal("print")]
    ok, failed = dispatch(world, [*command, *arguments[start + 1 : end]], _inner(world, "zargs", site))
    return Outcome(ok, failed or ok)


def _cd(world: World, arguments: list[Value], site: Site) -> list[Value]:
    _, operands = options_of("cd", arguments)
    if len(operands) == 2 and not any(isinstance(word, Several) for word in operands):
        # `cd old new` replaces a part of the present folder's path.
        (old, new), here = operands, world.cwd
        before, after = split_once(here, shown(old)) if old and is_certain(old) else (here, None)
        is_known = is_certain(here) and is_certain(old)
        if after is not None or not is_known:
            return [literal("cd"), world.unknown("$PWD", False) if after is None else before + new + after]
        return [literal("false")]
    if len(operands) == 1 and known_prefix(operands[0])[:1] in "+-" and shown(operands[0])[1:].isdigit():
        return [literal("pushd"), operands[0]]
    return [literal("cd"), *arguments]


def _pushd(world: World, arguments: list[Value], site: Site) -> list[Value]:
    """With no folder and none to go back to, it goes home."""
    is_alone = not arguments and not world.binding(FOLDER_STACK).items
    return [literal("pushd"), *((held_in(world, "HOME").items or ()) if is_alone else arguments)]


def _getopts(world: World, arguments: list[Value], site: Site) -> Outcome:
    """Past the last option, the variable stays as it was."""
    before = world.state
    ok, failed = getopts(world, arguments)
    return Outcome(ok, failed and merge(failed, failed.restored(map(shown, arguments[1:2]), before)))


def _echo(world: World, arguments: list[Value], site: Site) -> list[Value]:
    flags = [] if options.is_on(world, "bsdecho") else [literal("-e")]
    return [literal("echo"), *flags, *arguments]


def _print(world: World, arguments: list[Value], site: Site) -> Outcome:
    flags: dict[str, Value] = {}
    words = list(arguments)
    while words and (text := known(words[0]) or "").startswith("-") and not text[1:2].isdigit():
        del words[0]
        if text in ("-", "--"):
            break
        for index, letter in enumerate(text[1:], 2):
            flags[letter] = ()
            if letter in "uCfvxX":
                flags[letter] = literal(text[index:]) or (words.pop(0) if words else ())
                break
    separator = "\0" if "N" in flags else "\n" if "l" in flags else " "
    end = "" if "n" in flags or "v" in flags else "\0" if "N" in flags else "\n"
    if flags.keys() & set("oOi"):
        words.sort(key=shown, reverse="O" in flags)
    output = formatted([flags["f"], *words]) if "f" in flags else joined(words, separator) + literal(end)
    if not flags.keys() & set("rRf"):
        output = unescaped(output, "[0-7]{1,3}", drops_others=True)[0]
    if flags.keys() & set("CcDmPxX") and ("%" in shown(output) or "P" not in flags):
        output = unlikely("$(print)", output) if "m" in flags else world.unknown("$(print)")
    if "v" in flags:
        world.assign(shown(flags["v"]) if shown(flags["v"]).isidentifier() else "_", (output,))
    elif not flags.keys() & set("psSz") and shown(flags.get("u", literal("1"))) == "1":
        world.print(output)
    return world.finish()


def _read(world: World, arguments: list[Value], site: Site) -> Outcome:
    """`-A` is bash's `-a`, `-k` its `-n`, and a prompt follows the first name: `read "name?Who? "`."""
    # The number after -t is optional. It is read as an operand, and passed over.
    words = [literal(shown(word).replace("t", "s")) if shown(word)[:1] == "-" else word for word in arguments]
    flags, operands = options_of("read", words)
    while operands and shown(operands[0])[:1].isdigit():
        more, operands = options_of("read", operands[1:])
        flags |= more
    names = [name for word in operands if (name := shown(word).partition("?")[0]).isidentifier()]
    if "k" in flags or "q" in flags:
        flags["n"] = ()
    if "A" not in flags:
        return read(world, names, flags, whole=False)
    array = [*names, "reply"][0]

    def as_array(state: State) -> State:
        """Even an empty line gives one element."""
        held = state.options(array)
        return state.updated({array: tuple(b._replace(items=Elements(b.items or ((),))) for b in held)})

    ok, failed = read(world, [], flags | {"a": literal(array)}, whole=False)
    return Outcome(ok and as_array(ok), failed and as_array(failed))


def _set(world: World, arguments: list[Value], site: Site) -> Outcome | list[Value]:
    texts = [known(word) or "" for word in arguments]
    if texts[:1] == ["-A"] and texts[1:] and texts[1].isidentifier():
        world.assign(texts[1], Elements(arguments[3 if texts[2:3] == ["--"] else 2 :]), False)
        return world.succeed()
    for text, following in pairwise(texts):
        if text == "--":
            break
        if text[:1] in ("-", "+") and text.endswith("o"):
            _switch(world, following, text[0] == "-")
    return [literal("set"), *arguments]


def _switch(world: World, written: str, turn_on: bool) -> None:
    if options.normal(written) == "localoptions" and turn_on:
        _make_options_local(world)
    world.state = world.state.updated(options.switched(written, turn_on))


def _make_options_local(world: World) -> None:
    if world.scope.local_names is not None:
        for slot in options.SLOTS:
            save_outer(world, slot)


def _setopt(world: World, arguments: list[Value], site: Site, turn_on: bool = True) -> Outcome:
    # In any order, `setopt x localoptions` is undone at the function's end.
    for name in sorted(map(shown, arguments), key=lambda name: options.normal(name) != "localoptions"):
        _switch(world, name, turn_on)
    return world.succeed()


def _emulate(world: World, arguments: list[Value], site: Site) -> Outcome:
    flags, operands = options_of("emulate", arguments)
    texts, before = list(map(shown, operands)), world.state
    if not texts or "l" in flags:
        world.print(world.unknown("$(emulate)", False))
        return world.succeed()
    if "L" in flags:
        _make_options_local(world)
    world.state = world.state.updated(options.emulated(texts[0]))
    for text, following in pairwise(texts):
        if text in ("-o", "+o"):
            _switch(world, following, text == "-o")
    if "-c" not in texts[:-1]:
        return world.succeed()
    ok, failed = run_here(world, "eval", [operands[texts.index("-c") + 1]], site)
    return Outcome(
        ok and ok.restored(options.SLOTS, before), failed and failed.restored(options.SLOTS, before)
    )


def _shift(world: World, arguments: list[Value], site: Site) -> Outcome | list[Value]:
    """`shift [n] array`."""
    name = shown(arguments[-1]) if arguments else ""
    held = held_in(world, name) if name.isidentifier() else None
    if held is None or not held.is_array:
        return [literal("shift"), *arguments]
    count, items = shown(arguments[0]) if arguments[1:] else "1", held.items or ()
    is_plain = held.counted and not any(isinstance(item, Several) for item in items)
    if is_plain and count in tuple("123456789"):
        if int(count) > len(items):
            return Outcome(None, world.state)
        world.assign(name, Elements(items[int(count) :]), False)
    else:
        blur(world, name, world.binding(name))
    return world.finish()


def _hash(world: World, arguments: list[Value], site: Site) -> Outcome:
    flags, operands = options_of("hash", arguments)
    for name, folder in (split_once(operand, "=") for operand in operands if "d" in flags):
        world.state = world.state.bind(f"~{shown(name)}", Binding((folder or (),)))
    return world.finish()


def _fill_variables(world: World, arguments: list[Value], site: Site) -> Outcome:
    for word in arguments:
        name = shown(word).rpartition("=")[2]
        if name.isidentifier() and world.binding(name) is not INHERITED:
            blur(world, name, world.binding(name))
        elif name == "-D":  # zparseopts takes the options out of the arguments.
            given = world.binding(ARGUMENTS).items or ()
            rest = tuple(each for each in given if not known_prefix(each).startswith("-"))
            if rest != given:
                world.assign(ARGUMENTS, rest, False)
    return world.finish()


_BUILTINS: dict[str, Builtin] = {
    "-": _precommand,
    "cd": _cd,
    "command": _command,
    "echo": _echo,
    "emulate": _emulate,
    "getopts": _getopts,
    "hash": _hash,
    "noglob": _precommand,
    "nocorrect": _precommand,
    "print": _print,
    "pushd": _pushd,
    "read": _read,
    "set": _set,
    "setopt": _setopt,
    "shift": _shift,
    "unsetopt": lambda world, arguments, site: _setopt(world, arguments, site, turn_on=False),
    "zargs": _zargs,
}
