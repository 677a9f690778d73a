"""Programs that act on the machine, where a grammar cannot say what their words mean."""

from __future__ import annotations

from cmdguard._core.model import Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def kill(invocation: Invocation) -> None:
    """The first option is the signal, so only a later `-1` means every process."""
    words = [known(word) for word in invocation.call.argv[1:]]
    signal = words[1:2] if words[:1] in (["-s"], ["-n"]) else words[:1]
    if "-1" in words[1:] and not set(signal) & {"0", "-0", "-l", "-L"}:
        invocation.steps.append(Operation("machine.kill-all"))


def crontab(invocation: Invocation) -> None:
    """A table replaces the old one, of which an empty one or a literal one keeps nothing."""
    files = [known(word) for word in invocation.operands]
    is_fed = files in ([], ["-"]) and invocation.call.stdin is not None and not invocation.has("other-task")
    table = known(invocation.stdin) if is_fed else "" if files == ["/dev/null"] else None
    if invocation.has("remove") or (table is not None and not table.strip()):
        invocation.steps.append(Operation("machine.remove-crontab"))
    elif table is not None:
        invocation.steps.append(Operation("machine.replace-crontab"))
