"""What became of the versions that a call ended: an edit, a move, a commit, a stash, or a loss."""

from __future__ import annotations

import time

from cmdguard._agent.checkpoints import likeness
from cmdguard._agent.checkpoints.aftermath import Aftermath
from cmdguard._agent.checkpoints.contents import digest_at
from cmdguard._agent.checkpoints.likeness import KEPT_SHARE, MAX_COMPARED_BYTES
from cmdguard._agent.checkpoints.repositories import only_in
from cmdguard._agent.checkpoints.versions import FILES, LOSSES, REFS, Unsaved
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.git import Failed
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.checkpoints.remains import Remains
    from cmdguard._agent.checkpoints.versions import Version

_FEW_LINES_BYTES = 200  # Of so little, an edit may leave nothing.


def would_replace(record: Record, version: Version, new: bytes) -> bool:
    """Whether a file's work would be lost if it had this content."""
    return _is_replaced(Aftermath(record, [], [], 0, time.monotonic() + 1), version, new)


def _is_replaced(after: Aftermath, version: Version, new: bytes) -> bool:
    old, labels = after.data(version), after.record.labels
    if labels.having("env-file", [version.path]) and likeness.loses_settings(old, new):
        return True
    if old in new or (likeness.is_binary(old) and labels.having("database", [version.path])):
        return version.detail == "database"
    if version.state != "modified" and likeness.loses_values(version.path, old, new):
        return True
    return not likeness.keeps(old, new, after.conflict_in(version) or after.committed(version))


class Fates:
    """Each version is compared with what lives now, so that nothing hangs on when the looks fell."""

    def __init__(
        self, record: Record, born: list[Version], ended: list[Version], since: float, deadline: float
    ) -> None:
        """`since` is the time at which the call began."""
        self._record, self._living = record, record.journal.living
        self._after = Aftermath(record, born, ended, since, deadline)
        self._found_remains: Remains | None = None
        self.heirs: dict[int, Version] = {}  # Where each version that was moved lives on, by its number.

    @property
    def _remains(self) -> Remains:
        """A mere edit needs none of it."""
        if self._found_remains is None:
            from cmdguard._agent.checkpoints.remains import Remains

            self._found_remains = Remains(self._after, self.heirs)
        return self._found_remains

    def of(self, version: Version, ops: set[str]) -> str:
        """`ops` are what the call says that it does to the path."""
        try:
            if version.kind in FILES:
                return self._of_file(version, ops)
            if version.kind in REFS:
                return self._of_ref(version)
            if version.kind == "staged":
                return self._of_staged(version)
        except (OSError, Unsaved, Unavailable):
            return version.fate
        if version.kind == "repository":
            return "kept" if os.path.exists(f"{version.scope}/HEAD") else self._of_vanished(version.scope)
        if version.kind == "folder":
            return "kept" if os.path.isdir(version.path) else "gone"
        return "unstaged" if version.kind == "conflict" else "kept"

    def _of_file(self, version: Version, ops: set[str]) -> str:
        now = self._living.get(version.key)
        now = now if now and now.kind in FILES else None
        if version.fate == "kept" and os.path.lexists(version.path):
            return "committed" if self._after.has_commits else "kept"
        if now and (now.kind, now.content, now.detail) == (version.kind, version.content, version.detail):
            if version.content or version.kind == "link":
                return "kept"
        if version.kind == "file" and not version.size:
            return "edited"  # It held nothing.
        if now:
            fate = self._of_successor(version, now, ops)
        else:
            fate = self._of_tracked(version) if os.path.lexists(version.path) else "gone"
        if fate not in LOSSES:
            return fate
        try:
            return self._remains.of_file(version) or ("discarded" if self._is_gits_own(version) else fate)
        except (OSError, Unsaved, Unavailable):  # A loss is not kept quiet for want of time.
            return version.fate if self._after.has_commits else fate

    def _is_gits_own(self, version: Version) -> bool:
        """A conflict that nobody has worked on."""
        conflict = self._after.conflict_in(version)
        return bool(conflict) and likeness.keeps(self._after.data(version), b"", conflict)

    def _of_successor(self, version: Version, now: Version, ops: set[str]) -> str:
        if version.kind == "link":
            return "edited"
        if now.kind == "link" or not now.size:
            return "replaced" if now.kind == "link" else "emptied"
        is_cut_down = version.size > _FEW_LINES_BYTES and now.size <= version.size * KEPT_SHARE
        if ops and ops <= {"edit", "append"} and not is_cut_down:
            return "edited"
        if version.content and now.content and version.detail == now.detail == "database":
            from cmdguard._agent.checkpoints.tables import fate_of_rows

            return fate_of_rows(*(self._record.contents.path_of(each.content) for each in (version, now)))
        if not (version.content and now.content) or time.monotonic() > self._after.deadline:
            return "replaced" if is_cut_down else "changed"
        if is_cut_down and version.size > MAX_COMPARED_BYTES:
            return "replaced"
        return "replaced" if _is_replaced(self._after, version, self._after.data(now)) else "edited"

    def _of_tracked(self, version: Version) -> str:
        """Something is there that git has, or that is not saved."""
        if version.kind == "link":
            return "edited"
        if version.content and digest_at(version.path) == version.content:
            return "committed" if self._after.has_commits else "kept"
        if not version.content and self._after.has_commits:
            return "committed"  # With no copy to compare, that is the likeliest.
        return "reverted" if version.state == "modified" and os.path.isfile(version.path) else "replaced"

    def _of_staged(self, version: Version) -> str:
        after, key = self._after, (version.path, "")
        file, earlier = self._living.get(key), after.earlier.get(key)
        if file and file.content == version.content:
            return "kept"
        if version.path in self._remains.stashed:
            return "stashed"
        if self._remains.is_committed(version):
            return "committed"
        if version.key in self._living or not version.content:
            return "unstaged"
        # Else it shares the fate of its file, unless that stays, or there was none.
        if file and file.kind == "file" and file.content:
            is_like_its_file = earlier is not None and earlier.content == version.content
            if is_like_its_file or likeness.keeps(
                after.data(version), after.data(file), after.committed(version)
            ):
                return "unstaged"
        elif earlier and earlier.kind in FILES:
            return "unstaged"
        return self._remains.in_git(version) or "gone"

    def _of_vanished(self, repository: str) -> str:
        """One that was moved has the same refs at its new place."""
        tips: dict[str, set[tuple[str, str]]] = {}
        for each in (*self._after.born, *(v for v in self._after.ended if v.scope == repository)):
            if each.kind in REFS:
                tips.setdefault(each.scope, set()).add((each.name, each.stamp))
        own = tips.pop(repository, set())
        return "moved" if any([own <= others for others in tips.values()]) else "gone"

    def _of_ref(self, version: Version) -> str:
        if not os.path.exists(f"{version.scope}/HEAD"):
            return self._of_vanished(version.scope)
        now = self._living.get(version.key)
        if (now and now.stamp == version.stamp) or (version.kind == "head" and version.state):
            return "kept"  # A head that is on a branch shares that branch's fate.
        if not (top := self._record.top_of(version)):
            return "kept"
        loss = "reset" if now and version.kind == "ref" else "gone"
        tips = [
            v.stamp for v in self._living.values() if v.scope == version.scope and v.kind in ("ref", "head")
        ]
        try:
            if not only_in(self._after.git(top), [version.stamp], tips, "-1", "--not", "--tags", "--not"):
                return "kept"
            if now and loss == "reset" and self._remains.is_rewritten(version, now, top):
                return "rewritten"
            lives_on = self._remains.has_work_of(version, top, tips)
        except (Failed, ValueError):  # Git has pruned it already, or the repository is a new one.
            return loss
        if version.kind == "stash":
            written = {each.path for each in self._after.born if each.kind in (*FILES, "missing")}
            is_applied = not written.isdisjoint(self._record.journal.stashed_paths(version))
            return "kept" if (is_applied if lives_on is None else lives_on) else loss
        if lives_on is None:
            lives_on = now is not None and any([v.kind in ("pack", "missing") for v in self._after.born])
        return "rewritten" if lives_on else loss
