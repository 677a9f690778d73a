"""The command lines of GitHub and its kin."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import literal, split_once

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def assets(invocation: Invocation) -> None:
    """`gh release upload TAG 'app.zip#A label'`."""
    for asset in filter(None, invocation.operands[1:]):
        invocation.upload(split_once(asset, "#")[0])


def fields(invocation: Invocation) -> None:
    """`gh api -F body=@notes.md`, or a whole body by `--input`."""
    if (body := invocation.last("input")) and invocation.operands:
        from cmdguard._analysis.programs import payloads

        texts, _ = invocation.disk.texts(invocation.read(body))
        payloads.judge(invocation, literal("/") + invocation.operands[0], texts)
    for field in invocation.values("field"):
        if path := split_once(field, "=@")[1]:
            invocation.upload(path)
