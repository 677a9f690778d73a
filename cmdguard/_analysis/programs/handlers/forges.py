"""The command lines of GitHub and its kin."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import split_once

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def assets(invocation: Invocation) -> None:
    """`gh release upload TAG 'app.zip#A label'`."""
    for asset in filter(None, invocation.operands[1:]):
        invocation.upload(split_once(asset, "#")[0])


def fields(invocation: Invocation) -> None:
    """`gh api -F body=@notes.md`."""
    for field in invocation.values("field"):
        if path := split_once(field, "=@")[1]:
            invocation.upload(path)
