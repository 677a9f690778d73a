"""System package managers, and the disk tool of macOS."""

from __future__ import annotations

from cmdguard._core.model import Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_ARCHITECTURES = (".x86_64", ".aarch64", ".noarch")


def remove_packages(invocation: Invocation) -> None:
    """Name each package without its architecture, version or release: `libc6:amd64=2.36` is libc6."""
    is_subcommand = len(invocation.arguments.words) > 1
    if invocation.has("dry-run") or not (is_subcommand or invocation.has("remove")):
        return
    for operand in invocation.operands:
        name = shown(operand).lstrip("^").replace(".*", "*")
        for separator in (":", "=", "/", *_ARCHITECTURES):
            name = name.partition(separator)[0]
        # A pattern such as `python3*` also takes the package that it starts with.
        for subject in dict.fromkeys((name, name.rstrip("*"))):
            invocation.steps.append(Operation("package.remove", subject))


def diskutil(invocation: Invocation) -> None:
    """Its verbs are read in any letter case. Erasing a fresh `ram://` device is how a RAM disk is made."""
    verbs = [shown(word).lower() for word in invocation.operands]
    if any("ram://" in word for word in verbs):
        invocation.arguments.options.append(("ram-disk", ()))
    start = int(verbs[:1] == ["quiet"])
    end = start + (
        2 if verbs[start:][:1] in (["apfs"], ["ap"], ["cs"], ["corestorage"], ["appleraid"], ["ar"]) else 1
    )
    invocation.arguments.operands = [*map(literal, verbs[start:end]), *invocation.operands[end:]]
