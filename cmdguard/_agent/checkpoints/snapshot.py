"""All of a project's uncommitted work: what covers the commands that no analysis can read."""

from __future__ import annotations

import stat
import time

from cmdguard._agent.checkpoints.commits import Tip
from cmdguard._agent.checkpoints.git_losses import main_work_tree
from cmdguard._agent.checkpoints.losses import Loss
from cmdguard._agent.checkpoints.manifest import STASH, Ref
from cmdguard._agent.checkpoints.saving import MAX_FILES
from cmdguard._agent.checkpoints.survey import first_entries, is_folder, is_git_state
from cmdguard._analysis.facts import Unavailable, history
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cmdguard._agent.checkpoints.survey import Survey
    from cmdguard._analysis.facts.changes import Change

MAX_SETTINGS_BYTES = 256_000
_SETTINGS_FOLDER_ENTRIES = 30  # An ignored folder with more in it holds data.
_MAX_STASHES = 10


class Snapshot(NamedTuple):
    work: Loss | None = None  # None in a folder that is no project.
    paths: list[str] | None = (
        None  # All that git has not got, saved or not; None if that is not wholly known.
    )
    stashes: tuple[str, ...] = ()


def snapshot(project: str, survey: Survey, with_stashes: bool) -> Snapshot:
    if not _is_project(project, survey):
        return Snapshot()
    work = Loss()
    if work_tree(project) != project:
        return Snapshot(_plain_files(project, survey))
    try:
        changes = survey.changes(project)
        _add_work(work, changes, survey)
        stashes = _stashes(project, survey) if with_stashes else []
    except Unavailable as problem:
        if time.monotonic() < survey.git(project).deadline:
            return Snapshot(_plain_files(project, survey))
        work.missed = str(problem)
        return Snapshot(work)
    work.tips += stashes[:_MAX_STASHES]
    built = {each.path for each in changes if each.state == "ignored"}
    built -= set(survey.without(("regenerable", "build-output"), list(built)))
    paths = None if work.missed else [each.path for each in changes if each.path not in built]
    return Snapshot(work, paths, tuple(tip.ref.commit for tip in stashes))


def _plain_files(project: str, survey: Survey) -> Loss:
    """Without git's word, any file may be the only copy."""
    work = Loss()
    paths = [entry.path for entry in first_entries(project, MAX_FILES + 1) if entry.name != ".git"]
    found = survey.walk(survey.worth_saving(dict.fromkeys(paths, "untracked")))
    work.add(path for path in found if not is_folder(path) and not is_git_state(path))
    return work


def _is_project(folder: str, survey: Survey) -> bool:
    """An agent may be started in home, in ~/Downloads or in /tmp."""
    if folder not in survey.labels.anchors.projects or not survey.lasting([folder]):
        return False
    if work_tree(folder) == folder:
        return True
    is_shared = os.stat(folder).st_mode & stat.S_ISVTX
    return not is_shared and bool(survey.without(("system", "personal"), [folder]))


def _add_work(work: Loss, changes: list[Change], survey: Survey) -> None:
    work.add_changes(changes)
    untracked = [each.path for each in changes if each.state == "untracked"]
    if len(untracked) > 2 * MAX_FILES:
        work.missed = f"a save holds at most {MAX_FILES:,} files"
        untracked = sorted(untracked, key=lambda path: path.count("/"))[: 2 * MAX_FILES]
    untracked = survey.worth_saving(dict.fromkeys(untracked, "untracked"))
    clones = [path for path in untracked if is_folder(path)]
    work.add(path for path in untracked if path not in clones)
    ignored = survey.worth_saving({each.path: each.state for each in changes if each.state == "ignored"})
    work.add(_settings(ignored, survey))
    for clone in clones + [path for path in ignored if os.path.isdir(os.path.join(path, ".git"))]:
        try:
            if work_tree(clone) == clone and not os.path.islink(clone):
                _add_work(work, survey.changes(clone), survey)
        except Unavailable as problem:
            work.missed = str(problem)


def _settings(ignored: list[str], survey: Survey) -> Iterator[str]:
    paths = [path for path in ignored if not is_folder(path)]
    for folder in filter(is_folder, ignored):
        try:
            inner = [entry.path for entry in first_entries(folder, _SETTINGS_FOLDER_ENTRIES + 1)]
        except OSError:
            continue
        if len(inner) <= _SETTINGS_FOLDER_ENTRIES and os.path.join(folder, ".git") not in inner:
            paths += inner
    for path in survey.labels.having("local-settings", paths):
        if os.path.isfile(path) and os.path.getsize(path) <= MAX_SETTINGS_BYTES:
            yield path


def _stashes(project: str, survey: Survey) -> list[Tip]:
    git = survey.git(project)
    if not (found := history.stashes(git)):
        return []
    survivors = tuple(sorted({commit for name, commit in history.refs(git).items() if name != STASH}))
    repository = main_work_tree(project, survey)
    return [Tip(Ref(repository, STASH, commit, message), survivors) for commit, message in found]
