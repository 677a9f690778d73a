"""The folder that a git command or `mkdir` acts on or makes, and the branch that is checked out there."""

from __future__ import annotations

from cmdguard._analysis.services.records import Target
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.paths import absolute, under
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, known, literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.arguments import Arguments
    from cmdguard._analysis.services.history import History, Started
    from cmdguard._analysis.services.settling import Settling

_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE")


def _named(kind: str, call: Settling, path: Value) -> Target:
    """An unknown path keeps its spelling, by which a script's own clone is recognised."""
    place = absolute((), under(call.around.folder, path))
    if place is None:
        place = UNKNOWN_NAME + os.path.normpath(shown(under(call.around.folder, path)))
    return Target(kind, place, "localhost")


def folder(call: Settling) -> Target:
    """Without -p, `mkdir` fails on a folder that exists."""
    if call.reading.options or not call.operands:
        return Target("folder")
    return _named("folder", call, call.around.cases.one_of(call.operands))


def repository(call: Settling) -> Target:
    words, operands, here = call.reading.words, call.operands, literal(".")
    if call.declaration.role == "makes":
        if "clone" not in call.declaration.words:
            return _named("work tree", call, operands[0]) if operands else Target("work tree")
        name = shown(operands[0]).rstrip("/").replace(":", "/").rpartition("/")[2] if operands else ""
        is_plain = len(operands) == 2 or (len(operands) == 1 and known(operands[0]))
        path = operands[-1] if operands[1:] else literal(name.removesuffix(".git"))
        return _named("repository", call, path) if is_plain else Target("repository")
    if call.option("git-dir") or any(call.started.environment.choices(name) != [None] for name in _ELSEWHERE):
        return Target("repository")
    if any(map(call.history.facts.variable, _ELSEWHERE)):
        return Target("repository")
    if words[1:] == ["worktree", "remove"]:
        return _named("work tree", call, operands[-1]) if operands else Target("work tree")
    return _named("repository", call, here)


def branches(history: History, started: Started, reading: Arguments | None) -> list[str]:
    """The branches that may be checked out where and when the call runs."""
    here = _top(history, started, reading)
    if here is None:
        return [UNKNOWN_NAME]
    checked_out = history.facts.branch(here)
    found = [UNKNOWN_NAME if checked_out is None else checked_out]
    for earlier, _, switch in history.in_role("switches branch"):
        if earlier.number < started.number and _top(history, earlier, switch) in (here, None):
            if branch := _switched_to(history, earlier, switch):
                found = [branch] if started.follows(earlier) else [*found, branch]
    return found


def _top(history: History, started: Started, reading: Arguments | None) -> str | None:
    place = absolute((), started.folder(reading) if reading else started.call.cwd)
    if place is None or started.call.machine != "local":
        return None
    return next(iter(history.facts.work_trees(place)), place)


def _switched_to(history: History, started: Started, reading: Arguments) -> str:
    """ "" where `git checkout` only restores files."""
    naming = ("create", "new-branch", "orphan", "reset-branch")
    created = [value for name, value in reading.options if name in naming]
    if created:
        return known(created[-1]) or UNKNOWN_NAME
    if reading.separator is not None or len(reading.operands) != 1:
        return ""
    name = known(reading.operands[0]) or "-"
    path = absolute(started.folder(reading), literal(name))
    if reading.words[-1] == "checkout" and path and history.facts.kind(path):
        return ""
    return UNKNOWN_NAME if name == "-" or name.startswith("@") else name
