"""What one call has ended and made, with the contents that are compared to tell what became of each."""

from __future__ import annotations

from cmdguard._agent.checkpoints.likeness import MAX_COMPARED_BYTES
from cmdguard._agent.checkpoints.repositories import blobs
from cmdguard._analysis.facts.git import Git
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence

    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.checkpoints.versions import Version

_ASKED_AT_ONCE = 20
_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


class Aftermath:
    def __init__(
        self, record: Record, born: list[Version], ended: list[Version], since: float, deadline: float
    ) -> None:
        """`since` is the time at which the call began."""
        self.record, self.living, self.deadline = record, record.journal.living, deadline
        self.born, self.ended = dict.fromkeys([each for each in born if not each.died]), ended
        self.earlier = {each.key: each for each in reversed(ended)}
        self._tops: dict[str, str] = {}
        # Commits that are pushed at once get no pack.
        self.has_commits = any(
            [v.kind == "pack" or (v.kind in ("ref", "head") and v.written >= since - 1) for v in born]
        )

    def git(self, top: str) -> Git:
        return Git(top, self.record.environ, self.deadline)

    def data(self, version: Version) -> bytes:
        """Of a large file, the start."""
        with self.record.contents.open(version.content) as file:
            return file.read(MAX_COMPARED_BYTES)

    def head_of(self, version: Version) -> Version | None:
        """That of its work tree, before the call."""
        return self.earlier.get((version.scope, "HEAD")) or self.living.get((version.scope, "HEAD"))

    def top_of(self, version: Version) -> str:
        """Where git can be asked about a file, even if its own work tree is gone. Empty if nowhere."""
        if version.scope not in self._tops:
            head = self.head_of(version)
            self._tops[version.scope] = self.record.top_of(head) if head else ""
        return self._tops[version.scope]

    def committed(self, version: Version, fellows: Sequence[Version] = ()) -> bytes:
        """What the commit had that it was made on. Git is asked for the next few `fellows` at once."""
        if not (name := self._name_in_commit(version)):
            return b""
        if name not in self.record.latest_blobs:  # An agent edits the same files again and again.
            if not (top := self.top_of(version)):
                return b""
            later = [
                v for v in fellows or self.ended if v.scope == version.scope and v.number > version.number
            ]
            names = [name, *filter(None, map(self._name_in_commit, later[:_ASKED_AT_ONCE]))]
            found = blobs(self.git(top), names, MAX_COMPARED_BYTES)
            self.record.latest_blobs = dict.fromkeys(names, b"") | {n: data or b"" for n, _, data in found}
        return self.record.latest_blobs[name]

    def _name_in_commit(self, version: Version) -> str:
        head = self.head_of(version)
        if head is None or (version.state != "modified" and version.kind != "staged"):
            return ""
        return f"{head.stamp}:{version.inner}"

    def conflict_in(self, version: Version) -> bytes:
        """If git has left its markers in the file, all that git wrote there: the sides, and those markers."""
        key = version.path, "index"
        index = self.earlier.get(key) or self.living.get(key)
        if not (index and index.kind == "conflict" and version.content):
            return b""
        markers = [line for line in self.data(version).splitlines() if line.startswith(_MARKERS)]
        if not (markers and (top := self.top_of(version))):
            return b""
        sides = blobs(self.git(top), index.stamp.split()[1::2], MAX_COMPARED_BYTES)
        return b"\n".join([*markers, *(data or b"" for _, _, data in sides)])
