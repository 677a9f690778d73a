"""What the commands that read the record share: finding it, and wording what it holds."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import click

from cmdguard import _policy
from cmdguard._agent.checkpoints import history, journal, migration, tidying
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.renames import follow_rename
from cmdguard._agent.checkpoints.store import Store
from cmdguard._agent.checkpoints.versions import MEGABYTE, Checkpoint, Unsaved, Version, reason_of
from cmdguard._agent.session import project_of
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._cli.common import Failure
from cmdguard._core import places
from cmdguard._core.platform import native, os, portable
from cmdguard._core.text import excerpt, printable
from cmdguard._core.wildcards import ancestry, is_within

_OCCASIONS = {"session": "the start of a session", "prompt": "a prompt", "look": "between two calls"}

all_option = click.option("--all", "everywhere", is_flag=True, help="Every project's, not only this one's.")


class Records:
    """The store, as seen from the current folder."""

    def __init__(self) -> None:
        self.store = Store(os.environ)
        self._broken: dict[str, _policy.PolicyError] = {}
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self.here = project_of(os.getcwd(), os.environ)
        settings = self.policy_of(self.here).settings
        with _as_failure():
            for path in migration.migrate(self.store, settings.checkpoints_max_days, history.patience()):
                click.echo(f"Passing over {printable(native(path))}, which is damaged.", err=True)
            self.projects = self.store.projects()
            if self.here not in self.projects and follow_rename(self.store, self.here):
                self.projects = self.store.projects()
        self.project = self._this_project()

    @property
    def broken(self) -> _policy.PolicyError | None:
        """What is wrong with this project's policy."""
        return self._broken.get(self.here) or self._broken.get(self.project)

    def policy_of(self, project: str) -> _policy.Policy:
        """A broken policy may be the very thing to undo."""
        try:
            return _policy.load(project, os.environ)
        except _policy.PolicyError as error:
            self._broken[project] = error
            return _policy.of_sources([], os.environ)

    def _this_project(self) -> str:
        """The one whose record has the latest word on this folder. If `.git` is gone, it may lie above."""
        home = os.path.realpath(portable(places.home(os.environ)))
        is_tree = work_tree(self.here) == self.here
        folders = [self.here] if is_tree else [f for f in ancestry(self.here) if not is_within(home, f)]
        folder = next((each for each in folders if each in self.projects), self.here)
        users = {}
        if (
            os.path.isfile(f"{folder}/.git") or folder not in self.projects
        ):  # A linked work tree, or a nested one.
            for project in self.projects:
                with suppress(Failure), self.opened(project, settles=False) as record:
                    if folder in record.journal.note("scopes", {}):
                        users[project] = record.journal.value("select max(time) from checkpoints") or 0
        return max(users, key=users.__getitem__, default=folder)

    @contextmanager
    def opened(self, project: str, settles: bool = True) -> Iterator[Record]:
        """Locked, and up to date with the disk. Hooks wait meanwhile, so do not wait for a person in it."""
        with _as_failure(), closing(self._record(project)) as record:
            if settles and project not in self._broken:
                try:
                    with record.locked(history.patience()):
                        history.settle(record)
                except (OSError, journal.OperationalError) as problem:  # What is saved can still come back.
                    why = printable(reason_of(problem))
                    click.echo(f"The record cannot be brought up to date: {why}", err=True)
            with record.locked(history.patience()):
                yield record

    def _record(self, project: str) -> Record:
        """An agent's sandbox may let it only read the store. What is missing can then still come back."""
        folder, copy = native(self.store.folder_of(project)), ""
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except FileNotFoundError:
            pass
        except OSError:
            self._scratch = self._scratch or tempfile.TemporaryDirectory()
            copy = f"{self._scratch.name}/{places.digest(project)}"
            if not os.path.exists(copy):
                with suppress(FileNotFoundError):
                    for ending in ("", "-wal"):
                        shutil.copy(f"{folder}/journal{ending}", copy + ending)
        return Record(project, self.policy_of(project), os.environ, copy and portable(copy))

    def tidy(self) -> None:
        settings = self.policy_of(self.project).settings
        if self.projects and self.store.needs_tidying(settings.checkpoints_max_store_mb * MEGABYTE):
            with suppress(OSError):
                tidying.tidy(self.store, settings, "", history.patience())
            self.projects = self.store.projects()


@contextmanager
def _as_failure() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, Unsaved, journal.Error, journal.UnknownFormat) as problem:
        raise Failure(f"The store of checkpoints cannot be used: {reason_of(problem)}.") from None


def shown(path: str, project: str) -> str:
    inside = os.path.isabs(path) and is_within(path, project)
    return printable(os.path.relpath(path, project) if inside else native(path))


def name_of(version: Version, project: str) -> str:
    return printable(version.shown(lambda path: shown(path, project)))


def when(checkpoint: Checkpoint) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(checkpoint.time))


def checkpoint_object(checkpoint: Checkpoint) -> dict[str, object]:
    """How each JSON object about one begins."""
    return {
        "id": checkpoint.id,
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(checkpoint.time)),
        "session": checkpoint.session_id,
        "command": checkpoint.command,
    }


def heading(checkpoint: Checkpoint) -> str:
    occasion = _OCCASIONS.get(checkpoint.kind) or f"before `{excerpt(checkpoint.command, 70)}`"
    return f"{printable(checkpoint.id)}  {when(checkpoint)}  {occasion}"


def amount(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB" if size >= 1e3 else f"{size} B"


def spellings(path: str) -> list[str]:
    """The names under which a path may have been saved."""
    written = os.path.abspath(path)
    inner = os.path.join(os.path.realpath(os.path.dirname(written)), os.path.basename(written))
    return list(dict.fromkeys((written, inner, os.path.realpath(path))))
