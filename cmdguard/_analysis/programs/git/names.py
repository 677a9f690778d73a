"""Git under other names."""

from __future__ import annotations

from cmdguard._core.model import Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def same_words(invocation: Invocation) -> None:
    """`hub reset --hard`."""
    invocation.run(Run((literal("git"), *invocation.call.argv[1:])))


def dashed(invocation: Invocation) -> None:
    """`/usr/lib/git-core/git-reset --hard`."""
    program, *arguments = invocation.call.argv
    name = shown(program).rpartition("/")[2].lower().partition("@")[0]
    subcommand = name.removesuffix(".exe").removeprefix("git-")
    invocation.run(Run((literal("git"), literal(subcommand), *arguments), via=name))
