"""`git stash`."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.programs.git import CHANGED, emit, folder_of, has_only, pathspecs, top_of
from cmdguard._core.model import Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known, literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_PUSHED = "the states of the files stashed in "


def push(invocation: Invocation) -> None:
    """With -u or -a, the files that git does not track leave the work tree too."""
    task, separator = invocation.arguments.words[-1], invocation.arguments.separator
    if task == "stash" and invocation.operands[:separator]:
        return  # A subcommand that is not known.
    specs = [] if task == "save" else invocation.operands
    others = (
        ["untracked", "ignored"] if invocation.has("all") else ["untracked"] * invocation.has("untracked")
    )
    is_plain = has_only(invocation, "all", "untracked") and (bool(specs) or separator is None)
    paths = pathspecs.places(invocation, specs) if is_plain else None
    emit(invocation, "stash", paths=paths, files=["tracked", *others])
    invocation.disk.notes[_PUSHED + folder_of(invocation)] = literal(" ".join([*CHANGED, *others]))
    if others:
        for path in pathspecs.selected(invocation, specs or [literal(":/")], tuple(others)):
            invocation.access("stash", path, "tree")


def _number(invocation: Invocation) -> str | None:
    """`stash@{1}` is 1. Any other name may be any stash."""
    name = (known(invocation.operands[0]) or "") if invocation.operands else "0"
    number = name.removeprefix("stash@{").removesuffix("}")
    return number if number.isdecimal() and len(number) < 9 else None


def apply(invocation: Invocation) -> None:
    emit(invocation, "apply-stash", [_number(invocation)])


def pop(invocation: Invocation) -> None:
    emit(invocation, "pop-stash", [_number(invocation)])
    _note_others(invocation)


def branch(invocation: Invocation) -> None:
    """It pops the stash that follows the new branch's name."""
    invocation.operands = invocation.operands[1:]
    _note_others(invocation)


def _note_others(invocation: Invocation) -> None:
    number, folder, notes = _number(invocation), folder_of(invocation), invocation.disk.notes
    if not folder or number is None or len(invocation.disk.facts.work_trees(folder)) < 2:
        return
    try:
        # With nothing to set aside, a `git stash` before it succeeds and makes none.
        if not _has_files(invocation, shown(notes.pop(_PUSHED + folder, ())).split()):
            if message := invocation.disk.facts.others_stash(folder, int(number)):
                invocation.steps.append(Operation("git.others-stash", message))
    except Unavailable:
        pass  # A pop loses nothing by itself, so it is not held up for a slow git.


def _has_files(invocation: Invocation, states: list[str]) -> bool:
    entries = invocation.disk.facts.status((shown(top_of(invocation)),)) if states else ()
    return any(state in states for _, state, _ in entries)


def drop(invocation: Invocation) -> None:
    emit(invocation, "drop-stash", [_number(invocation)])


def clear(invocation: Invocation) -> None:
    emit(invocation, "drop-stash", [None])
