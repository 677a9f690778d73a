"""Managers of environments, and runners of a folder's scripts."""

from __future__ import annotations

from cmdguard._core.model import Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    known,
    literal,
    shown,
    word_pattern,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def python_tool(invocation: Invocation) -> None:
    """`uv run`, which takes a Python file, or `-` for its input, as well as a program."""
    argv = tuple(invocation.operands)
    is_python = bool(argv) and (shown(argv[0]).endswith(".py") or known(argv[0]) == "-")
    invocation.run(Run((literal("python"), *argv) if is_python else argv))


def run_parts(invocation: Invocation) -> None:
    if invocation.operands and not invocation.has("look"):
        invocation.run_file(invocation.operands[-1] + word_pattern("/*"), "shell")
