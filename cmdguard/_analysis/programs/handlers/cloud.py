"""Programs that copy files to and from hosted storage."""

from __future__ import annotations

from cmdguard._analysis.programs.invocation import is_remote
from cmdguard._core.model import Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Origin, Value, known, literal, shown, split_all, unknown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def _transfer(invocation: Invocation, operands: list[Value], *, mirrors: bool, moves: bool = False) -> None:
    if len(operands) < 2 or not all(operands) or invocation.has("dry-run", "help"):
        return
    *sources, destination = operands
    local = [source for source in sources if not is_remote(source)]
    # One side is nearly always remote, so an unknown destination is, when the sources are not.
    outward = is_remote(destination) or (bool(local) and destination[0].kind not in ("text", "glob"))
    for source in local:
        if outward:
            invocation.upload(source)
        if moves:
            invocation.access("move", source, "tree")
    if mirrors and (outward or invocation.has("delete")):
        invocation.steps.append(Operation("storage.sync-delete", shown(destination)))
    if mirrors and not outward:
        invocation.access("delete", destination, "contents")
    elif not outward and not local:
        _download(invocation, sources, destination)


def _download(invocation: Invocation, sources: list[Value], destination: Value) -> None:
    data = unknown(f"$({' '.join(invocation.arguments.words)})", origins=[Origin("network")])
    if known(destination) == "-":
        invocation.stdout = data
    elif invocation.arguments.words[-1] in ("cp", "copyto") and not invocation.has("recursive"):
        in_folder = shown(destination).endswith("/") or invocation.kind(destination) == "folder"
        for source in sources:
            path = destination + literal("/") + split_all(source, "/:")[-1] if in_folder else destination
            invocation.access("overwrite", path, content=data)


def _ends(invocation: Invocation) -> list[Value]:
    """The source and the destination, without the values of undeclared options such as `--s3-acl private`."""
    operands = list(invocation.operands)
    for _, value in reversed(invocation.arguments.options):
        if len(operands) > 2:
            operands = [operand for operand in operands if operand is not value]
    return operands


def copy(invocation: Invocation) -> None:
    _transfer(invocation, invocation.operands, mirrors=False)


def move(invocation: Invocation) -> None:
    _transfer(invocation, invocation.operands, mirrors=False, moves=True)


def sync(invocation: Invocation) -> None:
    """One source and one destination, from which only an option makes it delete."""
    _transfer(invocation, _ends(invocation), mirrors=invocation.has("delete"))


def mirror(invocation: Invocation) -> None:
    """`rclone sync`, which always deletes, unless it has somewhere to keep what it takes away."""
    _transfer(invocation, _ends(invocation), mirrors=not invocation.has("backup"))


def remove(invocation: Invocation) -> None:
    """`rclone purge` and `rclone delete` take local paths too."""
    extent = {"purge": "tree", "delete": "contents"}.get(invocation.arguments.words[-1], "entry")
    if invocation.has("dry-run", "help"):
        return
    for path in invocation.operands[:1]:
        if is_remote(path) or (path and path[0].kind not in ("text", "glob")):
            invocation.steps.append(Operation("storage.delete", shown(path)))
        else:
            invocation.access("delete", path, extent)
