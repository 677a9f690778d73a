"""Saving the commits that no remote has, as git packs.

Commits that appear together form a group, which is packed against its parents, in slices, so that a save
which runs out of time keeps what it has done. A group lives for as long as one of its commits is unpushed.
"""

from __future__ import annotations

import time

from cmdguard._agent.checkpoints.repositories import only_in
from cmdguard._agent.checkpoints.versions import MEGABYTE, OUT_OF_TIME, Unsaved, Version, reason_of
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.git import Failed
from cmdguard._core import limits, places
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from cmdguard._agent.checkpoints.contents import Stored
    from cmdguard._analysis.facts.git import Git

TOO_SLOW = "git took too long over its commits; the next session tries again"
_PACK = ["pack-objects", "--stdout", "--quiet", "--threads=1", "--compression=1"]
_SLICE_OBJECTS = 4_000
_LISTED_BYTES = 40_000_000
_FAIR_SECONDS = 1  # A group that makes no progress in so long would hold up every call.
_SHORT = 16


def too_large(max_bytes: int) -> str:
    limit = max_bytes // MEGABYTE
    return f"its unpushed commits are larger than the limit of {limit:,} MB (`max_file_mb`); or push them"


def commits_in(packs: Iterable[Version]) -> dict[str, Version]:
    """Each commit, by `short`, with the last slice of its group."""
    return {commit: pack for pack in packs for commit in pack.detail.split()}


def short(commit: str) -> str:
    return commit[:_SHORT]


def unpushed(git: Git, tips: list[str]) -> dict[str, list[str]]:
    """Each commit with its parents, and no commit before its children."""
    rows = only_in(
        git,
        tips,
        (),
        "--parents",
        "--topo-order",
        f"--max-count={limits.MAX_PACKED_COMMITS}",
        "--ignore-missing",
    )
    return {commit: parents for commit, *parents in map(str.split, rows)}


class CommitGroup(NamedTuple):
    name: str
    commits: list[str]  # The newest first.
    parents: list[str]


def _groups(graph: dict[str, list[str]], tips: list[str], stored: set[str]) -> list[CommitGroup]:
    """First what a stored commit builds on, which a remote no longer has. Then each tip's, in their order."""
    new = {commit for commit in graph if short(commit) not in stored}
    exposed = [parent for commit in reversed(graph) if commit not in new for parent in graph[commit]]
    groups = []
    for start in (*exposed, *tips):
        if start in new:
            new.remove(start)
            commits = [start]
            for commit in commits:
                commits += (found := [parent for parent in graph[commit] if parent in new])
                new.difference_update(found)
            parents = sorted({parent for commit in commits for parent in graph[commit]} - set(commits))
            groups.append(CommitGroup(places.digest(start, *parents), commits, parents))
    return groups


class Packing:
    def __init__(self, git: Git, model: Version, keep: Callable[[bytes], Stored], most: int) -> None:
        """Each pack is made from `model`, and its bytes are given to `keep`."""
        self._git, self._model, self._keep, self._most = git, model, keep, most
        self.is_done = True

    def packs(self, graph: dict[str, list[str]], tips: list[str], living: list[Version]) -> list[Version]:
        """Those that the commits need: the living ones that still serve, and new ones."""
        wanted = {short(commit) for commit in graph}
        needed = {pack.stamp for pack in living if not wanted.isdisjoint(pack.detail.split())}
        found = [pack for pack in living if pack.stamp in needed]
        for group in _groups(graph, tips, set(commits_in(found))):
            slices = [pack for pack in living if pack.stamp == group.name and not pack.unsaved]
            found += self._packed(group, slices) if self.is_done else slices
        return found

    def _packed(self, group: CommitGroup, done: list[Version]) -> list[Version]:
        slices, began = list(done), time.monotonic()
        last = self._model._replace(stamp=group.name, detail=" ".join(map(short, group.commits)))
        try:
            objects = self._objects(group)
            for start in range(len(slices) * _SLICE_OBJECTS, len(objects), _SLICE_OBJECTS):
                room = self._most - sum(pack.size for pack in slices)
                copy = self._keep(self._output(_PACK, objects[start : start + _SLICE_OBJECTS], room))
                name = f"pack {group.name} {len(slices)}"
                pack = last._replace(name=name, size=copy.size, content=copy.content)
                slices.append(pack if start + _SLICE_OBJECTS >= len(objects) else pack._replace(detail=""))
            return slices
        except (Failed, OSError, Unsaved) as problem:
            why = reason_of(problem)
        except Unavailable:
            is_hopeless = len(slices) == len(done) and time.monotonic() - began > _FAIR_SECONDS
            why = TOO_SLOW if is_hopeless else OUT_OF_TIME
        if why == OUT_OF_TIME:
            self.is_done = False
            return slices
        return [last._replace(name=f"pack {group.name}", unsaved=why)]

    def _objects(self, group: CommitGroup) -> list[bytes]:
        """A partial clone lacks some, which its remote has."""
        revisions = [group.commits[0].encode(), *(b"^" + parent.encode() for parent in group.parents)]
        arguments = ["rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin"]
        return self._output(arguments, revisions, _LISTED_BYTES).splitlines()

    def _output(self, arguments: list[str], lines: list[bytes], room: int) -> bytes:
        output = bytearray()

        def take(chunk: bytes) -> None:
            output.extend(chunk)
            if len(output) > room:
                raise Unsaved(too_large(self._most))

        self._git.feed(arguments, take, b"\n".join(lines) + b"\n")
        return bytes(output)
