"""A session's first event: from then on, the user's work can be told from the agent's own scratch."""

from __future__ import annotations

import time

from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core import places
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from cmdguard._agent.checkpoints.snapshot import Snapshot
    from cmdguard._agent.hosts import Event
    from cmdguard._agent.session.ownership import Ownership

    SaveProject = Callable[["Session", bool], tuple[Snapshot, str]]  # The flag is set at the first event.

_WAIT_SECONDS = 2
_KEPT_SECONDS = 30 * 86_400


def project_of(folder: str, environ: Mapping[str, str]) -> str:
    """What checkpoints are filed under: the work tree around the folder, unless that is home's."""
    folder = os.path.realpath(folder.partition("\0")[0])
    top = work_tree(folder)
    return top if top and not is_within(os.path.realpath(places.home(environ)), top) else folder


class Session:
    """An agent's session in one project. With no id, all uncommitted content counts as the user's work."""

    def __init__(self, event: Event, environ: Mapping[str, str]) -> None:
        self.event, self.environ = event, environ
        self.opened = time.monotonic()
        self.project = project_of(event.project, environ)
        state = places.state_dir(environ)
        self._marker = os.path.join(state, "sessions-v1", places.digest(event.session))
        self._record = os.path.join(state, "work-v1", places.digest(event.session, self.project))
        self.migrations = self._record + ".migrated"
        self._ownership: Ownership | None = None
        self.trouble = ""  # Why something could not be saved during this event, for the audit log.

    @property
    def ownership(self) -> Ownership:
        if self._ownership is None:
            from cmdguard._agent.session.ownership import Ownership

            self._ownership = Ownership(self.project, self._record, self._started())
        return self._ownership

    def is_users(self, path: str) -> bool:
        return self.ownership.is_users(path)

    def is_agents(self, path: str) -> bool:
        return self.ownership.is_agents(path)

    def is_agents_stash(self, commit: str) -> bool:
        from cmdguard._analysis.facts import Unavailable, history
        from cmdguard._analysis.facts.git import Git

        try:
            paths = history.stashed_paths(Git(self.project, self.environ, time.monotonic() + 1), commit)
        except Unavailable:
            return False
        return self.ownership.is_agents_stash(commit, paths)

    def is_agents_commit(self, commit: str) -> bool:
        """Git writes a new commit to a file of its own."""
        file = os.path.join(self.project, ".git", "objects", commit[:2], commit[2:])
        return self.started is not None and os.path.exists(file) and os.stat(file).st_mtime > self.started

    def is_others_stash(self, commit: str) -> bool:
        return self.ownership.was_stashed_in_session(commit)

    @property
    def started(self) -> float | None:
        return self._started()

    def has_made(self, path: str) -> bool:
        return self.ownership.has_made(path)

    def is_draft(self, path: str) -> bool:
        from cmdguard._agent.session.migrations import came_later

        return self.ownership.is_agents(path) and came_later(self.migrations, path)

    def open(self, save: SaveProject) -> None:
        """Save the project's work at the first event, and at each prompt."""
        if self.event.session and self._claim():
            self._begin(save)
        elif self.event.kind == "prompt":
            save(self, False)

    def _started(self) -> float | None:
        """The time of the first event with this id, by the clock that stamps files."""
        try:
            return os.stat(self._marker).st_mtime if self.event.session else None
        except OSError:
            return None

    def _claim(self) -> bool:
        """An empty record is a claim. Other hooks wait, so that their calls do not overtake the save."""
        while True:
            try:
                info = os.stat(self._record)
            except FileNotFoundError:
                if _create(self._record):
                    return True
                continue
            if info.st_size or (not info.st_mtime and self.event.kind != "prompt"):
                return False
            if abs(time.time() - info.st_mtime) > _WAIT_SECONDS:
                os.utime(self._record)  # Its hook was killed.
                return True
            time.sleep(0.01)

    def _begin(self, save: SaveProject) -> None:
        try:
            # Release 0.1.0 wrote only the marker, and so does a session that began in another project.
            is_late = not _create(self._marker)
            self.ownership.begin(*save(self, True), is_late=is_late)
        except BaseException:
            os.utime(self._record, (0, 0))  # Nobody waits for it, and only a prompt tries again.
            raise
        for file in (self._marker, self._record):
            places.remove_older(os.path.dirname(file), time.time() - _KEPT_SECONDS)


def _create(path: str) -> bool:
    places.make_private_folder(os.path.dirname(path))
    try:
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        if not os.path.exists(path):
            raise  # A link to nothing.
        return False
    return True
