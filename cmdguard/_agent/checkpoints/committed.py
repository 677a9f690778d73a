"""Whether the last commit has a file as it is now. Unlike `git status`, this reads no index."""

from __future__ import annotations

import stat
from _sha1 import sha1  # type: ignore[import-not-found]  # hashlib would load OpenSSL.

from cmdguard._agent.checkpoints.store import CHUNK_BYTES, open_plain
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.facts.git import Git


def differ_from_head(paths: list[str], git_in: Callable[[str], Git]) -> dict[str, bool]:
    """For the links and small files among the paths, in a repository that names its blobs by SHA-1."""
    blobs: dict[str, dict[str, str]] = {}
    for path in paths:
        if (top := work_tree(os.path.dirname(path))) and (blob := _as_blob(path)):
            blobs.setdefault(top, {})[path] = blob
    differs: dict[str, bool] = {}
    for top, ours in blobs.items():
        names = [os.path.relpath(path, top) for path in ours]
        try:
            rows = [
                line.partition("\t") for line in git_in(top).fields("ls-tree", "-z", "HEAD", "--", *names)
            ]
        except Unavailable:
            rows = []  # There is no commit yet, or no git.
        theirs = {os.path.normpath(os.path.join(top, name)): blob for blob, _, name in rows}
        for path, blob in ours.items():
            if len(theirs.get(path, blob)) == len(blob):
                differs[path] = theirs.get(path) != blob
    return differs


def _as_blob(path: str) -> str:
    """How `git ls-tree` would list it."""
    try:
        info = os.lstat(path)
        if stat.S_ISLNK(info.st_mode):
            mode, data = "120000", os.fsencode(os.readlink(path))
        elif stat.S_ISREG(info.st_mode) and info.st_size <= CHUNK_BYTES:
            with open_plain(path) as file:
                mode, data = "100755" if info.st_mode & stat.S_IXUSR else "100644", file.read(CHUNK_BYTES + 1)
        else:
            return ""
    except OSError:
        return ""
    name = sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
    return f"{mode} blob {name}"
