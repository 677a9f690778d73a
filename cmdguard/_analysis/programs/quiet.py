"""Whether a program is declared, in `grammars/writes/`, to change no file but by its listed effects.

In doubt it is not. So options are looked for in every word, even in one that may be another option's value.
"""

from __future__ import annotations

import marshal

from cmdguard._analysis.programs.arguments import read
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Several, is_certain, known, known_prefix, shown

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from cmdguard._analysis.programs.grammar import Grammars
    from cmdguard._core.model import Call
    from cmdguard._core.values import Value

_SYSTEM_FOLDERS = ("", "/bin/", "/usr/bin/")
_GUESSED_LENGTH = 300


class Quiet(NamedTuple):
    """One `[[quiet]]` table."""

    commands: tuple[str, ...]  # The subcommands that it is for, such as "stash list|show"; or all.
    unless: tuple[str, ...]  # Options with which the program may write.
    operands: int  # The most that it may have, or -1.
    wraps: bool  # It holds only where the command that the program runs was followed.


def compile_quiet(files: Iterable[Mapping[str, object]]) -> dict[str, bytes]:
    """Each program's tables, packed."""
    from cmdguard._core.schema import table

    shape = {"programs": str, "commands": tuple, "unless": str, "operands": int, "wraps": bool}
    found: dict[str, list[tuple[tuple[str, ...], tuple[str, ...], int, bool]]] = {}
    for file in files:
        for raw in table(file, {"quiet": list}, "grammars/writes")["quiet"]:
            entry = table(raw, shape, "quiet")
            commands, unless = tuple(entry.get("commands", ())), tuple(entry.get("unless", "").split())
            for name in entry["programs"].split():
                fields = commands, unless, entry.get("operands", -1), entry.get("wraps", False)
                found.setdefault(name, []).append(fields)
    return {name: marshal.dumps(tables) for name, tables in found.items()}


def seems_to_write(command: str, declared: Mapping[str, bytes], grammars: Grammars) -> bool:
    """A guess, before anything is parsed. It decides only how early the look at the project begins."""
    steps = command[:_GUESSED_LENGTH].split("&&")
    names = [step.strip().partition(" ")[0] for step in steps]
    return any(
        [name not in declared and (name.startswith("./") or grammars.canonical(name)) for name in names]
    )


def declaration_for(call: Call, declared: Mapping[str, bytes], grammars: Grammars) -> Quiet | None:
    folder, slash, name = (known(call.argv[0]) or "").lower().removesuffix(".exe").rpartition("/")
    if folder + slash not in _SYSTEM_FOLDERS or name not in declared or not is_certain(call.argv[0]):
        return None
    for fields in marshal.loads(declared[name]):
        quiet = Quiet(*fields)
        depth = _depth_of_command(quiet, name, call, grammars)
        if depth is not None and _has_no_more(quiet, call.argv[1:], depth):
            return quiet
    return None


def _depth_of_command(quiet: Quiet, name: str, call: Call, grammars: Grammars) -> int | None:
    """How many words the subcommand has, if the table is for it."""
    if not quiet.commands:
        return 0
    first, *others = read(name, grammars.get(grammars.canonical(name)), call.argv[1:])
    if others:
        return None
    words = first.command().words[1:]
    for command in quiet.commands:
        choices = [word.split("|") for word in command.split()]
        if len(words) >= len(choices) and all([words[n] in each for n, each in enumerate(choices)]):
            return len(choices)
    return None


def _has_no_more(quiet: Quiet, words: tuple[Value, ...], depth: int) -> bool:
    if quiet.unless and any([_may_be_one_of(quiet.unless, word) for word in words]):
        return False
    if quiet.operands < 0:
        return True
    texts = [shown(word) for word in words]
    operands = [text for text in texts if text in ("-", "--") or not text.startswith("-")]
    is_counted = all(map(is_certain, words)) and "--" not in texts
    # BSD's programs take all that follows the first operand for operands.
    count = len(texts) - texts.index(operands[0]) if operands and not depth else len(operands) - depth
    return is_counted and count <= quiet.operands


def _may_be_one_of(options: tuple[str, ...], word: Value) -> bool:
    start = known_prefix(word)
    if not is_certain(word):
        is_split = isinstance(word, Several) and known(word) is None
        return is_split or word[0].kind != "text" or word[0].may_be_empty or start.startswith("-")
    if start.startswith("--"):  # It may be shortened.
        name = start.partition("=")[0]
        return name != "--" and any([option.startswith(name) for option in options])
    if start.startswith("-"):  # It may be a bundle.
        return start in options or any(["-" + letter in options for letter in start[1:]])
    return start[:2].lower() in options and "/" not in start[1:].partition(":")[0]
