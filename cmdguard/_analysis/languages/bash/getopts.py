"""`getopts`, which decides whether a script's `-h` or `-n` keeps it from doing anything."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.state import ARGUMENTS, Binding, OptionsTaken, Outcome
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, is_certain, literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import World


def getopts(world: World, operands: list[Value]) -> Outcome:
    name = shown(operands[1]) if operands[1:] else "_"
    held, index = world.binding(ARGUMENTS), world.binding("OPTIND")
    words = tuple(operands[2:]) or held.items
    taken, read = index.extra if isinstance(index.extra, OptionsTaken) else (0, words)
    is_ours = index.extra is not None or not index.items or index.value == literal("1")
    if (
        words is not None
        and not held.wide
        and is_ours
        and read == words
        and all(map(is_certain, (*operands, *words)))
    ):
        options = _options(shown(operands[0]) if operands else "", list(map(shown, words)))
        if options is not None:
            letter, argument, position = options[min(taken, len(options) - 1)]
            world.assign(name, (literal(letter),))
            world.assign("OPTARG", None if argument is None else (literal(argument),))
            world.state = world.state.bind(
                "OPTIND", Binding((literal(str(position)),), extra=OptionsTaken(taken + 1, words))
            )
            return world.succeed() if taken < len(options) - 1 else Outcome(None, world.state)
    for variable in (name, "OPTARG", "OPTIND"):
        world.assign(variable, (world.unknown(f"${variable}", False),))
    return world.finish()


def _options(declared: str, words: list[str]) -> list[tuple[str, str | None, int]] | None:
    """Each call's (letter, OPTARG, OPTIND), the last being the one that fails. None if an option is wrong."""
    found: list[tuple[str, str | None, int]] = []
    done = 0
    while done < len(words) and words[done].startswith("-") and words[done] != "-":
        letters = words[done][1:]
        done += 1
        if letters == "-":
            break
        while letters:
            letter, letters, argument = letters[0], letters[1:], None
            if (
                letter == ":"
                or letter not in declared
                or (f"{letter}:" in declared and not (letters or words[done:]))
            ):
                return None
            if f"{letter}:" in declared:
                argument, done, letters = letters or words[done], done + (not letters), ""
            found.append((letter, argument, done + (not letters)))
    return [*found, ("?", None, done + 1)]
