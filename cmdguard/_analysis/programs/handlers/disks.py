"""Tools that write over whole disks."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

# To the other makers of file systems, these options give a label or a size.
_DRY_RUNS = {
    **dict.fromkeys(("mke2fs", "mkfs.ext2", "mkfs.ext3", "mkfs.ext4"), ("n",)),
    **dict.fromkeys(("mkntfs", "mkfs.ntfs"), ("n", "no-action")),
    **dict.fromkeys(("mkfs.xfs", "newfs", "newfs_hfs", "newfs_msdos"), ("N",)),
}
_PARTED_WRITES = {"mklabel", "mktable", "mkpart", "rm", "resizepart"}


def parted(invocation: Invocation) -> None:
    words = " ".join(known(word) or "" for word in invocation.values("commands")).split()
    if _PARTED_WRITES & set(words):
        invocation.access("format", invocation.operands[0])


def fio(invocation: Invocation) -> None:
    """A benchmark that writes, unless it is given a pattern that only reads."""
    patterns = [known(value) or "" for value in invocation.values("rw") + invocation.values("readwrite")]
    if any(pattern not in ("read", "randread") for pattern in patterns) and not invocation.has("readonly"):
        for file in invocation.values("file"):
            invocation.access("format", file)


def mkfs(invocation: Invocation) -> None:
    name = shown(invocation.call.argv[0]).rpartition("/")[2]
    if name == "mkfs":
        name += "." + shown(invocation.last("type") or ())
    if not invocation.has(*_DRY_RUNS.get(name, ())):
        for device in invocation.operands:
            invocation.access("format", device)
