"""Programs that pack and unpack files."""

from __future__ import annotations

from cmdguard._core.model import Access, Run
from cmdguard._core.paths import under
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    derived,
    known,
    literal,
    shown,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def decompress(invocation: Invocation) -> None:
    """`gunzip x.gz` leaves x, which comes from wherever x.gz came from."""
    for path in invocation.operands:
        packed = invocation.read(path)
        stem, suffix = os.path.splitext(invocation.locate(path) or "")
        if suffix in (".gz", ".bz2", ".xz", ".zst"):
            invocation.disk.write(stem, derived(shown(path), packed), append=False, certain=False)


def tar(invocation: Invocation) -> None:
    argv = invocation.call.argv
    if len(argv) > 1 and (letters := known(argv[1]) or "-").isalpha():
        # In the old style, `tar czf x.tgz src`, the letters that take values take them in order.
        words, rest = [], list(argv[2:])
        for letter in letters:
            words += [literal("-" + letter), *([rest.pop(0)] if letter in "fCTXbIFgHKLNV" and rest else [])]
        invocation.run(Run((argv[0], *words, *rest)))
        return
    archive = invocation.last("file") or literal("-")
    if not invocation.has("create"):
        invocation.read(archive)
        return
    for path in invocation.operands:
        invocation.read(path, "tree")
        if invocation.has("remove-files"):
            invocation.access("move", path, "tree")
    if known(archive) != "-":
        place = under(invocation.call.cwd, archive)
        invocation.steps.append(Access("overwrite", place, content=invocation.output()))
