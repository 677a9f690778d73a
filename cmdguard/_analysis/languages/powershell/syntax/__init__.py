"""PowerShell text to a tree. docs/shells.md gives the design, and how it is held to the real parser."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell.syntax.parser import Parser
from cmdguard._analysis.languages.powershell.syntax.tree import ScriptBlock, Unreadable
from cmdguard._analysis.parsing import ParseLimits
from cmdguard._core.text import BYTE_ORDER_MARK

__all__ = ["parse", "unreadable"]


def parse(text: str, limits: ParseLimits | None = None) -> ScriptBlock:
    """The tree of a script, with an Unreadable for what PowerShell rejects. Raises only LimitExceeded."""
    readable, nul, _ = text.partition("\0")
    if readable.startswith(BYTE_ORDER_MARK):
        readable = " " + readable[1:]
    script = Parser(readable, limits or ParseLimits(len(text))).script()
    if nul:
        return script._replace(body=(*script.body, Unreadable("a NUL character", len(readable), len(text))))
    return script


def unreadable(script: ScriptBlock) -> list[Unreadable]:
    return [statement for statement in script.body if isinstance(statement, Unreadable)]
