"""Which shell will read a command."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

_DIALECTS = {"powershell": "powershell", "pwsh": "powershell", "fish": "fish"}


def dialect(tool: str, named: str, environ: Mapping[str, str]) -> str:
    """`named` is the shell that the call's arguments name, as a word or a path; most name none."""
    return _DIALECTS.get((named.rpartition("/")[2] or tool).lower().removesuffix(".exe"), "bash")
