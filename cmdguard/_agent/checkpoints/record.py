"""One project's record, open: its journal and its copies, under a policy."""

from __future__ import annotations

import stat
import time

from cmdguard._agent.checkpoints.contents import Contents
from cmdguard._agent.checkpoints.journal import Journal, is_damage
from cmdguard._agent.checkpoints.remade import Remade
from cmdguard._agent.checkpoints.repositories import repository_at
from cmdguard._agent.checkpoints.store import Store
from cmdguard._agent.checkpoints.versions import Unsaved
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._core import places
from cmdguard._core.model import Action
from cmdguard._core.platform import os, portable
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._policy.matching.labels import Labels

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Protocol

    from cmdguard._agent.checkpoints.head_start import HeadStart
    from cmdguard._agent.checkpoints.scanning import Seen
    from cmdguard._agent.checkpoints.versions import Checkpoint, Version
    from cmdguard._policy import Policy

    class Hints(Protocol):
        """What a look needs of `watching.Watcher`."""

        def take_hints(self, top: str) -> set[str] | None: ...

        def lose_step(self) -> None: ...

        def watch(self, top: str, left_out: frozenset[str]) -> bool: ...

        def forget(self, top: str) -> None: ...

        def close(self) -> None: ...


def labels_of(project: str, policy: Policy, environ: Mapping[str, str]) -> Labels:
    return Labels(Action("", project, project, portable(places.home(environ))), policy, disk_facts(), True)


def is_project(folder: str, labels: Labels) -> bool:
    """An agent may merely have been started there: in home, in ~/Downloads or in /tmp."""
    if folder not in labels.anchors.projects or labels.having("disposable", [folder]):
        return False
    if os.path.lexists(f"{folder}/.git") or not os.path.isdir(folder):
        return True
    is_shared = os.stat(folder).st_mode & stat.S_ISVTX
    return not (is_shared or labels.having("system", [folder]) or labels.having("personal", [folder]))


class Record:
    """Everything is read and written inside `with record.locked(deadline)`."""

    def __init__(self, project: str, policy: Policy, environ: Mapping[str, str], journal: str = "") -> None:
        """Raises OSError if the store cannot be had. `journal` is a copy to use in place of the store's."""
        self.project, self.policy, self.environ = project, policy, environ
        self.settings = policy.settings
        self.store = Store(environ)
        self._folder = self.store.folder_of(project)
        if not os.path.exists(os.path.join(self._folder, "project")):
            from cmdguard._agent.checkpoints.renames import follow_rename

            follow_rename(self.store, project)
            self.store.name(project)
        self.contents = Contents(os.path.join(self._folder, "contents"))
        self.journal = Journal(journal or os.path.join(self._folder, "journal"))
        self.watcher: Hints | None = None
        self.head_start: HeadStart | None = None
        self.seen: dict[str, Seen] = {}
        self.roots: list[str] = []  # The trees that this process has last looked at.
        self.latest_blobs: dict[str, bytes] = {}  # The committed contents that were last asked for.
        self._now: float | None = None
        self._labels: Labels | None = None
        self._own_tree: list[str] | None = None

    @property
    def labels(self) -> Labels:
        if self._labels is None:
            self._labels = labels_of(self.project, self.policy, self.environ)
        return self._labels

    @property
    def own_tree(self) -> list[str]:
        """The project, if it is saved whole."""
        if self._own_tree is None:
            self._own_tree = [self.project] if is_project(self.project, self.labels) else []
        return self._own_tree

    @property
    def remade(self) -> Remade:
        own = (places.state_dir(self.environ), places.cache_dir(self.environ))
        return Remade(self.labels, [os.path.realpath(portable(folder)) for folder in own])

    def now(self) -> float:
        if self._now is None:
            self._now = self.store.now(self.settings.checkpoints_max_days)
        return self._now

    def mark(self, checkpoint: Checkpoint) -> Checkpoint:
        return self.journal.mark(checkpoint, self.now())

    def top_of(self, ref: Version) -> str:
        """A work tree in which git can be asked about the ref's repository; empty if there is none."""
        tops = [ref.path, *(each.path for each in self.journal.living.values() if each.kind == "head")]
        found = [each for each in map(repository_at, tops) if each]
        return next((each.top for each in found if ref.scope in (each.common, f"{each.top}/.git")), "")

    def drop(self, top: str) -> None:
        """A tree is gone, or no longer in use."""
        self.seen.pop(top, None)
        if self.watcher:
            self.watcher.forget(top)

    def close(self) -> None:
        self.journal.close()
        if self.watcher:
            self.watcher.close()

    def locked(self, deadline: float) -> Record:
        self._now = None
        try:
            self.journal.lock(deadline)
        except BaseException as problem:
            self._give_up(problem)
            raise
        return self

    def __enter__(self) -> Record:
        return self

    def __exit__(self, kind: object, problem: BaseException | None, traceback: object) -> None:
        try:
            if problem is None:
                self.journal.commit()
        except BaseException as failure:
            problem = failure
            raise
        finally:
            if problem is not None:
                self._give_up(problem)

    def _give_up(self, problem: BaseException) -> None:
        self.seen.clear()
        if self.watcher:
            self.watcher.lose_step()
        self.journal.roll_back()
        if is_damage(problem):
            self.close()
            aside = f"{self._folder}.damaged-{int(time.time())}"
            os.rename(self._folder, aside)
            raise Unsaved(f"its record was damaged, and starts anew; the old copies are in {aside}")
