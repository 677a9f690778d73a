"""Project generators."""

from __future__ import annotations

from cmdguard._core.model import Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known, literal

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def create(invocation: Invocation) -> None:
    """`npm create vite` runs the package create-vite."""
    if invocation.operands and (name := known(invocation.operands[0])):
        arguments = [word for word in invocation.operands[1:] if known(word) != "--"]
        if invocation.grammars.canonical("create-" + name):
            invocation.run(Run((literal("create-" + name), *arguments)))


def forced(invocation: Invocation) -> None:
    """A template that is copied over a folder: the current one, unless another is named."""
    if invocation.has("force") and invocation.has("source") and not invocation.has("dry-run"):
        invocation.access("discard", invocation.last("folder") or literal("."), "tree")
