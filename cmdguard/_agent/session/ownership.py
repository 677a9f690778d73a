"""Whose a thing is: the agent's, if a call of this session made it, and else the user's.

The record knows that for all that it lists. Elsewhere, notes of what the session's calls made and moved
decide, and then file times.
"""

from __future__ import annotations

from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import ancestry, is_within

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from cmdguard._agent.checkpoints.journal import Journal
    from cmdguard._agent.checkpoints.versions import Version
    from cmdguard._agent.session import Session

_MAX_ENTRIES = 20_000


class Ownership:
    def __init__(self, session: Session, look: Callable[[], Journal | None]) -> None:
        """`look` brings the record up to date. It is called only when a verdict hangs on it."""
        self._session, self._look = session, look
        self._notes: tuple[set[str], set[str]] | None = None
        self._below: dict[str, list[Version]] | None = None

    @property
    def started(self) -> float | None:
        return self._session.started

    def _versions(self, path: str) -> list[Version]:
        """The living files at or below a path. Where there is none, those that it has had in the session."""
        journal = self._look() if self._session.key else None
        if journal is None:
            return []
        for name in ("", "index"):
            if (
                (found := journal.living.get((path, name)))
                and found.scope
                and found.kind not in ("folder", "missing")
            ):
                return [found]
        if os.path.isdir(path):
            if self._below is None:
                self._below = {}
                for each in [v for v in journal.living.values() if v.scope and v.kind in ("file", "link")]:
                    for folder in ancestry(each.path)[1:]:
                        self._below.setdefault(folder, []).append(each)
            return self._below.get(path, [])
        first = journal.session(self._session.key).tick
        return journal.versions(
            "path = ? and died > ? and kind in ('file', 'link') and scope != ''", path, first
        )

    def is_users(self, path: str) -> bool:
        """Whether content that git has not got at this path is the user's work."""
        if not self._session.key:
            return True
        if versions := self._versions(path):
            return any([each.owner != self._session.key and not self._may_be_ours(each) for each in versions])
        is_unknown = is_within(path, self._session.project) and self._look() is None
        return is_unknown or self._is_users_unlisted(path)

    def _may_be_ours(self, version: Version) -> bool:
        """No call is known to have made it, but the record cannot have seen all that the session did."""
        journal = self._look()
        if version.maker or journal is None:
            return False
        note = journal.session(self._session.key)
        if note.is_late and version.born <= note.tick:
            return not self._is_users_unlisted(version.path)
        if not 0 < note.running < version.born or version.state == "modified":
            return False
        # A program that it left running may have made it, unless the file was there already.
        return not journal.versions("path = ?1 and died > ?2 and born <= ?2", version.path, note.running)

    def is_agents(self, path: str) -> bool:
        """Only on evidence: a running program gives the user's database a new time too."""
        if versions := self._versions(path):
            return all([each.owner == self._session.key for each in versions])
        return not self._is_users_unlisted(path) and not self._made.isdisjoint(ancestry(path))

    def copies_made(self) -> dict[str, list[str]]:
        """For each file of the record, the files of the agent's that hold the same."""
        journal = self._look() if self._session.key else None
        files = [v for v in journal.living.values() if v.kind == "file" and v.content] if journal else []
        made: dict[str, list[str]] = {}
        for each in files:
            if each.owner == self._session.key and each.scope:
                made.setdefault(each.content, []).append(each.path)
        return {each.path: made[each.content] for each in files if each.content in made}

    def is_draft(self, path: str) -> bool:
        from cmdguard._agent.session.migrations import came_later

        return self.is_agents(path) and came_later(self._session.migrations, path)

    def secret_copies(self) -> list[str]:
        from cmdguard._agent.session.secret_copies import still_secret

        return still_secret(self._session)

    def has_made(self, path: str) -> bool:
        """Whether a call of this session made the path, and nothing older has come into it."""
        if is_within(path, self._session.project):
            versions = self._versions(path) if os.path.isfile(path) else []
            return (
                bool(versions) and versions[0].owner == self._session.key and versions[0].state != "modified"
            )
        if self._made.isdisjoint(ancestry(path)) or any([is_within(each, path) for each in self._brought]):
            return False
        paths = [path]
        for each in paths:
            if len(paths) > _MAX_ENTRIES or self._is_users_unlisted(each):
                return False
            if os.path.isdir(each) and not os.path.islink(each):
                paths += [os.path.join(each, name) for name in os.listdir(each)]
        return True

    def _stash(self, commit: str) -> Version | None:
        journal = self._look() if self._session.key else None
        living = journal.living.values() if journal else ()
        return next((each for each in living if each.kind == "stash" and each.stamp == commit), None)

    def is_agents_stash(self, commit: str) -> bool:
        return (stash := self._stash(commit)) is not None and stash.owner == self._session.key

    def is_others_stash(self, commit: str) -> bool:
        """It has appeared during the session, and by none of its calls."""
        stash, journal = self._stash(commit), self._look()
        if stash is None or journal is None:
            return False
        first = journal.session(self._session.key).tick
        return stash.born > first and not journal.checkpoints(
            "tick = ? and session = ?", stash.maker, self._session.key
        )

    def is_agents_commit(self, commit: str) -> bool:
        from cmdguard._agent.checkpoints.packing import short

        journal = self._look() if self._session.key else None
        packs = [each for each in journal.living.values() if each.kind == "pack"] if journal else []
        return any([each.owner == self._session.key and short(commit) in each.detail for each in packs])

    def _is_users_unlisted(self, path: str) -> bool:
        if (started := self._session.started) is None or not self._brought.isdisjoint(ancestry(path)):
            return True
        try:
            return os.lstat(path).st_mtime < started
        except OSError:
            return False

    def _noted(self) -> tuple[set[str], set[str]]:
        if self._notes is None:
            try:
                with open(self._session.files + ".notes", "rb") as file:
                    notes = os.fsdecode(file.read()).split("\0")
            except OSError:
                notes = []
            self._notes = {n[1:] for n in notes if n[:1] == "+"}, {n[1:] for n in notes if n[:1] == "="}
        return self._notes

    @property
    def _made(self) -> set[str]:
        return self._noted()[0]

    @property
    def _brought(self) -> set[str]:
        """Where the user's files and folders have been taken."""
        return self._noted()[1]

    def note_writes(self, paths: list[str]) -> None:
        """A call is about to write these, outside the project, and so change the times that show whose."""
        self._note("=", [p for p in paths if os.path.isfile(p) and self._is_users_unlisted(p)], self._brought)
        missing = [[each for each in ancestry(path) if not os.path.lexists(each)] for path in paths]
        self._note("+", [folders[-1] for folders in missing if folders], self._made)

    def note_move(self, source: str, destination: str) -> None:
        """To a place outside the project."""
        moved = [destination + path[len(source) :] for path in self._brought if is_within(path, source)]
        self._note("=", [destination, *moved] if self.is_users(source) else moved, self._brought)

    def _note(self, sign: str, paths: Iterable[str], noted: set[str]) -> None:
        new = [path for path in paths if noted.isdisjoint(ancestry(path))]
        if new and self._session.started is not None:
            noted.update(new)
            descriptor = os.open(
                self._session.files + ".notes", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600
            )
            with open(descriptor, "ab", buffering=0) as file:
                file.write(os.fsencode("".join([f"\0{sign}{path}" for path in new])))

    def take_over_list(self, journal: Journal) -> None:
        """Format 1 listed the user's work at a session's first event. What it leaves out is the agent's."""
        import json

        try:
            with open(self._session.files, "rb") as file:
                listed = json.load(file)
            users, identities = (
                {*listed["files"], *listed["folders"], *self._brought},
                {*listed["files"].values()},
            )
            is_proven, stashes = (
                listed["version"] == 1 and listed["listed"] and not listed["late"],
                listed["stashes"],
            )
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return  # All is the user's.
        for each in list(journal.living.values()):
            if each.kind == "stash":
                is_agents = each.stamp not in stashes and users.isdisjoint(journal.stashed_paths(each))
            elif each.kind in ("file", "link") and is_within(each.path, self._session.project):
                time, _, number = each.stamp.split()[:3]
                is_agents = users.isdisjoint(ancestry(each.path)) and f"{number} {time}" not in identities
            else:
                continue
            if is_proven and is_agents:
                journal.change(each, owner=self._session.key, origin="written")
