"""A loop that never ends, never pauses, and starts more jobs than it waits for, as a fork bomb does."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.expansion import assigned_by_sum, names_in
from cmdguard._analysis.languages.bash.syntax import tree
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator

_INSTANT = frozenset(": [ date disown echo export false let local printf test true".split())
_CHANGING = frozenset(("SECONDS", "EPOCHSECONDS", "EPOCHREALTIME", "RANDOM", "SRANDOM"))
_ALL = 1_000_000
_SHORTEST_PAUSE = 0.1


def runaway_job(loop: tree.While, condition_never_fails: bool) -> tree.Simple | None:
    commands = [*_commands(loop.condition), *_commands(loop.body)]
    jobs = [command for command, count in commands if count and _is_work(command)]
    if not jobs or not (condition_never_fails or _is_constant(loop)):
        return None
    unwaited = sum([count for command, count in commands if _is_work(command)])
    for command, count in commands:
        if not count and tree.name_of(command) == "wait":
            unwaited -= _waited_for(command)
        elif not count and not _is_instant(command):
            return None  # It may pause, or leave the loop.
    return jobs[0] if unwaited > 0 else None


def _commands(node: object, times: int = 1) -> Iterator[tuple[tree.Simple, int]]:
    """Each command with how often a round starts it as a job: never, once, or more often in an inner loop."""
    if isinstance(node, tree.Subshell) and node.background:
        inside = [command for command, _ in _commands(node.body) if _is_work(command)]
        yield from [(command, times) for command in inside[:1]]
    elif isinstance(node, tuple) and not isinstance(node, tree.Function | tree.Text):
        if isinstance(node, tree.Simple):
            forks = tree.name_of(node) == "setsid" and any(
                _written(w) in ("-f", "--fork") for w in node.words
            )
            yield node, times if forks else 0
        for child in node:
            yield from _commands(child, 2 if isinstance(node, tree.For | tree.While) else times)


def _is_work(command: tree.Simple) -> bool:
    return tree.name_of(command) != "wait" and not _is_instant(command)


def _is_instant(command: tree.Simple) -> bool:
    name = tree.name_of(command).rpartition("/")[2]
    if name == "sleep":
        seconds = _written(command.words[-1]).removesuffix("s")
        return (
            seconds.isascii() and seconds.replace(".", "", 1).isdigit() and float(seconds) < _SHORTEST_PAUSE
        )
    return not command.words or name in _INSTANT


def _waited_for(wait: tree.Simple) -> int:
    """`wait -n` and `wait $!` take one job each. A list may hold any number."""
    operands = [word for word in wait.words[1:] if not _written(word).startswith("-")]
    if any(_written(word) == "-n" for word in wait.words):
        return 1
    parts = [part for word in operands for part in word.parts]
    is_counted = all(
        isinstance(p, tree.Text) or (isinstance(p, tree.Parameter) and p.name == "!") for p in parts
    )
    return len(operands) if operands and is_counted else _ALL


def _is_constant(loop: tree.While) -> bool:
    """Whether nothing that the loop does can change its condition, or only further in its favour."""
    condition = loop.condition
    if isinstance(condition, tree.Test) and condition.arithmetic:
        header = "".join(_written(condition.words[0]).split())
        _, test, step = header.split(";") if header.count(";") == 2 else ("", header, "")
        name, _, bound = test.partition(">")
        if step in (f"{name}++", f"++{name}") and bound.removeprefix("=").lstrip("-").isdigit():
            return True
        if assigned_by_sum(test):
            return False
        read, assigned = set(names_in(test)), set(names_in(step))
    else:
        read, assigned = _read_in(condition), _assigned_in(condition)
    return read.isdisjoint(assigned | _assigned_in(loop.body) | _CHANGING)


def _read_in(node: tuple[object, ...]) -> set[str]:
    """What a substitution prints may differ each time."""
    names = set()
    for each in _descendants(node):
        if isinstance(each, tree.Substitution):
            return set(_CHANGING)
        if isinstance(each, tree.Word):
            names.update(names_in(_written(each)))
    return names


def _assigned_in(node: tuple[object, ...]) -> set[str]:
    names = set()
    for each in _descendants(node):
        if isinstance(each, tree.Assignment):
            names.add(each.name)
        elif isinstance(each, tree.Word):
            names.update(assigned_by_sum(_written(each)))
    return names


def _descendants(node: tuple[object, ...]) -> Iterator[object]:
    yield node
    for child in node:
        if isinstance(child, tuple):
            yield from _descendants(child)


def _written(word: tree.Word) -> str:
    return "".join([p.text if isinstance(p, tree.Text) else getattr(p, "source", "") for p in word.parts])
