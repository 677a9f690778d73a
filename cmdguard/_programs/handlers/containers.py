"""Commands given to a container."""

from __future__ import annotations

import os

from cmdguard._model import Run
from cmdguard._programs import wrapped
from cmdguard._programs.invocation import under
from cmdguard._record import TYPE_CHECKING
from cmdguard._values import Value, known, literal, shown, split_all, split_once

if TYPE_CHECKING:
    from cmdguard._programs.invocation import Invocation


def _bind_mounts(invocation: Invocation) -> list[tuple[Value, Value]]:
    """Each writable (local path, path in the container). A source with no slash names a volume."""
    mounts: list[tuple[Value, Value]] = []
    for volume in invocation.values("volume"):
        source, target, *modes = [*split_all(volume, ":"), (), ()]
        is_path = source and (source[0].kind != "text" or source[0].text[0] in "./~")
        if is_path and "ro" not in ",".join(map(shown, modes)).split(","):
            mounts.append((source, target))
    for mount in invocation.values("mount"):
        fields = {
            shown(key): value or () for key, value in (split_once(f, "=") for f in split_all(mount, ","))
        }
        if shown(fields.get("type", ())) == "bind" and not fields.keys() & {"ro", "readonly"}:
            inside = fields.get("target") or fields.get("dst") or fields.get("destination")
            mounts.append((fields.get("source") or fields.get("src") or (), inside or ()))
    return mounts


def run(invocation: Invocation) -> None:
    """`docker run`, where a bind mount makes a path in the container a local one."""
    argv = (*filter(None, invocation.values("entrypoint")), *invocation.values("command"))
    if argv and shown(argv[0]).startswith("-"):
        # These go to the image's own entry point, which is usually the program that it is named for.
        argv = (literal(shown(invocation.operands[0]).rpartition("/")[2].partition(":")[0]), *argv)
    mounts = tuple(
        (os.path.normpath(inside), under(invocation.cwd, source))
        for source, target in _bind_mounts(invocation)
        if source and (inside := known(target)) and invocation.call.machine == "local"
    )
    invocation.run(wrapped(invocation, Run(argv, mounts=mounts)))
