"""`git stash`."""

from __future__ import annotations

from cmdguard._analysis.programs.git import emit, has_only, pathspecs
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known, literal

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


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
    if others:
        for path in pathspecs.selected(invocation, specs or [literal(":/")], tuple(others)):
            invocation.access("stash", path, "tree")


def _named(invocation: Invocation) -> str | None:
    return known(invocation.operands[0]) if invocation.operands else "0"


def apply(invocation: Invocation) -> None:
    emit(invocation, "apply-stash", [_named(invocation)])


def pop(invocation: Invocation) -> None:
    emit(invocation, "pop-stash", [_named(invocation)])


def drop(invocation: Invocation) -> None:
    emit(invocation, "drop-stash", [_named(invocation)])


def clear(invocation: Invocation) -> None:
    emit(invocation, "drop-stash", [None])
