"""Programs that delete files without being file tools."""

from __future__ import annotations

from cmdguard._analysis.programs.listings import MAYBE, TAKE, found
from cmdguard._core.model import Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_CMAKE_TOOLS = {"rm": ("rm",), "remove": ("rm",), "remove_directory": ("rm", "-r")}


def delete_old(invocation: Invocation) -> None:
    """tmpwatch, which deletes the files below each folder that have not been used for a while."""
    if invocation.has("dry-run"):
        return
    for folder in invocation.values("folders"):
        invocation.access("delete", found(invocation, folder, ("and", MAYBE, TAKE), 1))


def cmake(invocation: Invocation) -> None:
    """`cmake -E rm -rf build` and its older spellings."""
    if tool := _CMAKE_TOOLS.get(shown(invocation.last("tool") or ())):
        invocation.run(Run((*map(literal, tool), *invocation.operands)))
