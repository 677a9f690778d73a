"""What became of the versions that a call ended: an edit, a move, a commit, a stash, or a loss."""

from __future__ import annotations

import time

from cmdguard._agent.checkpoints import likeness
from cmdguard._agent.checkpoints.contents import digest_at
from cmdguard._agent.checkpoints.likeness import MAX_COMPARED_BYTES
from cmdguard._agent.checkpoints.repositories import blobs, only_in, repository_at
from cmdguard._agent.checkpoints.versions import FILES, LOSSES, REFS, Unsaved
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.changes import blob_id
from cmdguard._analysis.facts.git import Failed, Git
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.checkpoints.versions import Version

_MAX_SUSPECTS = 20  # The new files that a vanished one is compared with.
_MAX_PAIRS = 200
_ARCHIVES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")


def would_replace(record: Record, version: Version, new: bytes) -> bool:
    """Whether a file's work would be lost if it had this content."""
    fates = Fates(record, [], [], 0, time.monotonic() + 1)
    return not likeness.keeps(fates.data(version), new, fates.committed(version))


class Fates:
    """Each version is compared with what lives now, so that nothing hangs on when the looks fell."""

    def __init__(
        self, record: Record, born: list[Version], ended: list[Version], since: float, deadline: float
    ) -> None:
        """`since` is the time at which the call began."""
        self._record, self._living, self._deadline = record, record.journal.living, deadline
        self._born, self._ended = dict.fromkeys([each for each in born if not each.died]), ended
        refs = [each for each in born if each.kind in ("ref", "head")]
        # Commits that are pushed at once get no pack.
        self._has_commits = any([v.kind == "pack" for v in born]) or any(
            [v.written >= since - 1 for v in refs]
        )
        self._resolved = {each.path for each in ended if each.kind == "conflict"}
        stashes = [each for each in self._born if each.kind == "stash"]
        self._stashed = {path for each in stashes for path in record.journal.stashed_paths(each)}
        self._heads = {each.path: each for each in reversed(ended) if each.kind == "head"}
        self._holders: dict[str, Version] | None = None
        self._new_blobs: dict[str, set[str]] = {}
        self._packed: set[str] | None = None
        self._comparisons = 0
        self.heirs: dict[int, Version] = {}  # Where each version that was moved lives on, by its number.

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
            return "kept" if os.path.exists(f"{version.scope}/HEAD") else "gone"
        if version.kind == "folder":
            return "kept" if os.path.isdir(version.path) else "gone"
        return "unstaged" if version.kind == "conflict" else "kept"

    def _git(self, top: str) -> Git:
        return Git(top, self._record.environ, self._deadline)

    def data(self, version: Version) -> bytes:
        """Of a large file, the start."""
        with self._record.contents.open(version.content) as file:
            return file.read(MAX_COMPARED_BYTES)

    def _of_file(self, version: Version, ops: set[str]) -> str:
        now = self._living.get(version.key)
        now = now if now and now.kind in FILES else None
        if version.fate == "kept" and os.path.lexists(version.path):
            return "committed" if self._has_commits else "kept"
        if now and (now.kind, now.content, now.detail) == (version.kind, version.content, version.detail):
            if version.content or version.kind == "link":
                return "kept"
        if version.kind == "file" and not version.size:
            return "edited"  # It held nothing.
        fate = self._of_successor(version, now, ops) if now else ""
        if fate and fate not in LOSSES:
            return fate
        if place := self._elsewhere(version, now):
            return place
        if os.path.lexists(version.path):
            return fate or self._of_tracked(version)
        if self._has_lookalike(version):
            return "moved"
        return "copied" if self._is_packed(version) or self._is_unpacked(version) else "gone"

    def _of_successor(self, version: Version, now: Version, ops: set[str]) -> str:
        if version.kind == "link":
            return "edited"
        if now.kind == "link" or not now.size:
            return "replaced" if now.kind == "link" else "emptied"
        if (ops and ops <= {"edit", "append"}) or self._is_resolution(version):
            return "edited"
        return self._compared(version, now) if version.content and now.content else "changed"

    def _is_resolution(self, version: Version) -> bool:
        """What git wrote between its markers is in the two commits."""
        index = self._living.get((version.path, "index"))
        is_conflicted = version.path in self._resolved or (index is not None and index.kind == "conflict")
        return is_conflicted and bool(version.content) and b"<<<<<<< " in self.data(version)

    def _elsewhere(self, version: Version, now: Version | None) -> str:
        if self._holders is None:
            files = sorted(self._living.values(), key=lambda each: each.born) + list(self._born)
            self._holders = {each.content: each for each in files if each.kind == "file" and each.size}
            self._holders |= {_identity(each): each for each in self._born if each.kind in FILES}
            self._holders.pop("", None)
        heir = self._holders.get(version.content) or self._holders.get(_identity(version))
        # An older file with the same content is no copy of it.
        if heir and heir.path != version.path and heir.born > version.born:
            self.heirs[version.number] = heir
            return "moved" if heir in self._born else "copied"
        if version.path in self._stashed:
            return "stashed"
        return "committed" if now is None and self._is_committed(version) else ""

    def _is_committed(self, version: Version) -> bool:
        """As it was, or as a hook or an earlier part of the call has edited it."""
        repository = repository_at(version.scope) if version.scope and version.content else None
        tips = [v.stamp for v in self._born if repository and v.kind in REFS and v.scope == repository.common]
        if not (repository and tips):
            return False
        git, data = self._git(repository.top), self.data(version)
        if repository.common not in self._new_blobs:
            before = [v.stamp for v in self._ended if v.kind in REFS and v.scope == repository.common]
            revisions = [*tips, *(f"^{tip}" for tip in before)]
            options = ("--objects", "--missing=allow-any", "--ignore-missing", "--max-count=200", "--stdin")
            rows = git.lines("rev-list", *options, given=revisions)
            self._new_blobs[repository.common] = {row.partition(" ")[0] for row in rows}
        if (
            version.size <= MAX_COMPARED_BYTES
            and blob_id(data, tips[0]) in self._new_blobs[repository.common]
        ):
            return True
        if not self._has_commits:
            return False
        names = [f"{tip}:{version.path[len(version.scope) + 1 :]}" for tip in list(dict.fromkeys(tips))[:4]]
        found = [text for _, _, text in blobs(git, names, version.size + MAX_COMPARED_BYTES)]
        before_it = self.committed(version) if found else b""
        return any([new and new != before_it and likeness.keeps(data, new, before_it) for new in found])

    def committed(self, version: Version) -> bytes:
        """What the commit had that the version was made on. Git is asked for the next few at once."""
        if not (name := self._name_in_commit(version)):
            return b""
        if name not in self._record.latest_blobs:  # An agent edits the same files again and again.
            later = [
                each for each in self._ended if each.scope == version.scope and each.number > version.number
            ]
            names = list(filter(None, map(self._name_in_commit, (version, *later[:_MAX_SUSPECTS]))))
            found = blobs(self._git(version.scope), names, MAX_COMPARED_BYTES)
            self._record.latest_blobs = dict.fromkeys(names, b"") | {n: data or b"" for n, _, data in found}
        return self._record.latest_blobs[name]

    def _name_in_commit(self, version: Version) -> str:
        head = self._heads.get(version.scope) or self._living.get((version.scope, "HEAD"))
        if head is None or version.state != "modified":
            return ""
        return f"{head.stamp}:{version.path[len(version.scope) + 1 :]}"

    def _has_lookalike(self, version: Version) -> bool:
        """It was moved and edited in one call."""
        replaced = {each.key for each in self._ended}
        suspects = [
            each for each in self._born if each.kind == "file" and each.content and each.key not in replaced
        ]
        if not version.content or len(suspects) > _MAX_SUSPECTS:
            return False
        for suspect in suspects:
            self._comparisons += 1
            is_near = version.size / 2 <= suspect.size <= version.size * 2
            if is_near and self._comparisons <= _MAX_PAIRS and suspect.state == "untracked":
                if likeness.resembles(self.data(version), self.data(suspect)):
                    self.heirs[version.number] = suspect
                    return True
        return False

    def _is_packed(self, version: Version) -> bool:
        if self._packed is None:
            archives = [each for each in self._born if _is_archive(each)][:_MAX_SUSPECTS]
            self._packed = {content for each in archives for content in self._contents_in(each)}
        return version.content in self._packed

    def _is_unpacked(self, version: Version) -> bool:
        inside = self._contents_in(version) if self._born and _is_archive(version) else set()
        return bool(inside) and inside <= {each.content for each in self._living.values()}

    def _contents_in(self, archive: Version) -> set[str]:
        from cmdguard._agent.checkpoints.archives import contents_in

        with self._record.contents.open(archive.content) as file:
            return contents_in(file, self._deadline)

    def _of_tracked(self, version: Version) -> str:
        """Something is there that git has, or that is not saved."""
        if version.kind == "link":
            return "edited"
        if version.content and digest_at(version.path) == version.content:
            return "committed" if self._has_commits else "kept"
        if not version.content and self._has_commits:
            return "committed"  # With no copy to compare, that is the likeliest.
        return "reverted" if version.state == "modified" and os.path.isfile(version.path) else "replaced"

    def _compared(self, version: Version, now: Version) -> str:
        contents = self._record.contents
        if version.detail == now.detail == "database":
            return (
                likeness.loses_rows(*(contents.path_of(each.content) for each in (version, now))) or "edited"
            )
        if time.monotonic() > self._deadline:
            return "changed"
        old, new = self.data(version), self.data(now)
        if self._record.labels.having("env-file", [now.path]) and likeness.loses_settings(old, new):
            return "replaced"
        if old in new or (likeness.is_binary(old) and self._record.labels.having("database", [now.path])):
            return "replaced" if version.detail == "database" else "edited"
        return "edited" if likeness.keeps(old, new, self.committed(version)) else "replaced"

    def _of_staged(self, version: Version) -> str:
        file = self._living.get((version.path, ""))
        if file and file.content == version.content:
            return "kept"
        if version.path in self._stashed:
            return "stashed"
        if self._is_committed(version._replace(state="modified")):
            return "committed"
        was_alone = not any([each.key == (version.path, "") and each.kind in FILES for each in self._ended])
        return "gone" if was_alone and not os.path.lexists(version.path) else "unstaged"

    def _of_ref(self, version: Version) -> str:
        if not os.path.exists(f"{version.scope}/HEAD"):
            return "gone"
        now = self._living.get(version.key)
        if (now and now.stamp == version.stamp) or (version.kind == "head" and version.state):
            return "kept"  # A head that is on a branch shares that branch's fate.
        if version.kind == "stash":
            written = {each.path for each in self._born if each.kind in (*FILES, "missing")}
            return "gone" if written.isdisjoint(self._record.journal.stashed_paths(version)) else "kept"
        top = self._record.top_of(version)
        own = [each for each in self._living.values() if each.scope == version.scope]
        tips = [each.stamp for each in own if each.kind in ("ref", "head")]
        try:
            if not top or not only_in(
                self._git(top), [version.stamp], tips, "-1", "--not", "--tags", "--not"
            ):
                return "kept"
        except Failed:  # Git has pruned it already, or the repository is a new one.
            return "reset" if now and version.kind == "ref" else "gone"
        if self._has_commits or (now and any([each.kind in (*FILES, "staged") for each in self._born])):
            return "rewritten"  # By an amend, a rebase or a squash; or its changes are in the files again.
        return "reset" if now and version.kind == "ref" else "gone"


def _is_archive(version: Version) -> bool:
    return version.kind == "file" and bool(version.content) and version.path.lower().endswith(_ARCHIVES)


def _identity(version: Version) -> str:
    """A rename keeps a file's time, size and number."""
    return " ".join(version.stamp.split()[:3])
