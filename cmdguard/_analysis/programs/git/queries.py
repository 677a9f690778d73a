"""What git's questions print, where a later command may act on it."""

from __future__ import annotations

from cmdguard._analysis.programs.git import CHANGED, top_of
from cmdguard._analysis.programs.listings import MAYBE, TAKE, found
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Origin,
    known,
    literal,
    unknown,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation
    from cmdguard._core.values import Test


def rev_parse(invocation: Invocation) -> None:
    if len(invocation.arguments.options) == 1 and not invocation.operands and (top := top_of(invocation)):
        if invocation.has("top"):
            invocation.stdout = top + literal("\n")
        elif invocation.has("git-dir"):
            invocation.stdout = top + literal("/.git\n")


def ls_files(invocation: Invocation) -> None:
    """Unless only changes are listed, any file that the pathspecs cover may be."""
    specs = [known(spec) for spec in invocation.operands]
    if invocation.has("other-output") or None in specs:
        return
    patterns = [f"./{spec}".removesuffix("/.") + end for spec in specs for end in ("", "/*")] or ["*"]
    outside_git: Test = ("or", ("and", ("name", ".git"), ("prune",), ("not", ("true",))), ("type", "fl"))
    states = list(CHANGED) if invocation.has("modified") else []
    if invocation.has("others"):
        states.append("untracked")
    among: Test = ("git", *states) if states and not invocation.has("cached") else outside_git
    test: Test = ("and", among, ("or", *(("path", pattern) for pattern in patterns)), MAYBE, TAKE)
    invocation.stdout = found(invocation, literal("."), test, form="bare") + literal("\n")


def diff(invocation: Invocation) -> None:
    """Whatever it is compared with, the list holds the files with uncommitted changes."""
    if invocation.has("names") and invocation.arguments.separator is None:
        invocation.stdout = found(
            invocation, literal("."), ("and", ("git", *CHANGED), TAKE), form="bare"
        ) + literal("\n")
    elif not invocation.has("names", "reverse"):
        separator = invocation.arguments.separator
        words = [word for word in invocation.operands[:separator] if known(word) != "HEAD"]
        if all(map(invocation.kind, words)):  # Any other word is a commit.
            specs = (
                words + invocation.operands[len(invocation.operands) if separator is None else separator :]
            )
            places = filter(None, map(invocation.locate, specs or [top_of(invocation)]))
            invocation.stdout = unknown("$(git diff)", origins=[Origin("changes", p) for p in places])
