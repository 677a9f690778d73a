"""Which saved versions an undo brings back, and what stands in their way. Planning changes nothing."""

from __future__ import annotations

import stat
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cmdguard._agent.checkpoints.manifest import STASH, Checkpoint, Item, Ref
from cmdguard._agent.checkpoints.store import chunks_of, digest_of, open_plain
from cmdguard._agent.checkpoints.survey import is_git_state
from cmdguard._analysis.facts import Unavailable, history
from cmdguard._analysis.facts.git import Git
from cmdguard._core.platform import os
from cmdguard._core.wildcards import is_within

OUTSIDE = "_outside"  # Under `--to`, the folder for what was not in the project.
NO_REPOSITORY = "its repository is gone"
_GIT_SECONDS = 600


class FileStep(NamedTuple):
    item: Item
    path: str  # Where it is written.
    obstacle: str = ""


class RefStep(NamedTuple):
    ref: Ref
    now: str = ""  # The commit that the branch has moved on to.
    obstacle: str = ""


class Plan(NamedTuple):
    sources: tuple[Checkpoint, ...] = ()
    files: tuple[FileStep, ...] = ()
    refs: tuple[RefStep, ...] = ()


def git_in(repository: str, environ: Mapping[str, str]) -> Git:
    return Git(repository, environ, time.monotonic() + _GIT_SECONDS)


def whole(checkpoint: Checkpoint, environ: Mapping[str, str]) -> Plan:
    """All of a checkpoint that differs from the disk."""
    refs = [step for ref in checkpoint.refs if (step := _ref_step(ref, environ))]
    return Plan((checkpoint,), tuple(_in_place(checkpoint.items)), tuple(refs))


def latest(checkpoints: list[Checkpoint], environ: Mapping[str, str]) -> Plan:
    for checkpoint in checkpoints:
        plan = whole(checkpoint, environ)
        if plan.files or any(step.obstacle != NO_REPOSITORY for step in plan.refs):
            return plan
    return Plan()


def of_paths(checkpoints: list[Checkpoint], paths: list[str]) -> Plan:
    """For each file at or below the paths, its latest version that differs from the disk."""
    steps: dict[str, FileStep] = {}
    sources = []
    for checkpoint in checkpoints:
        if found := _in_place(item for item in below(checkpoint, paths) if item.path not in steps):
            steps |= {step.path: step for step in found}
            sources.append(checkpoint)
    return Plan(tuple(sources), tuple(sorted(steps.values())))


def below(checkpoint: Checkpoint, paths: list[str]) -> list[Item]:
    return [item for item in checkpoint.items if any(is_within(item.path, path) for path in paths)]


def elsewhere(sources: tuple[Checkpoint, ...], items: Iterable[Item], project: str, folder: str) -> Plan:
    steps = []
    for item in items:
        if is_within(item.path, project):
            path = os.path.join(folder, os.path.relpath(item.path, project))
        else:
            path = os.path.join(folder, OUTSIDE, item.path.lstrip("/"))
        path = os.path.normpath(path) + (".staged" if item.kind == "staged" else "")
        if differs(item, path):
            problem = "it is part of a repository" if _in_living_repository(path) else obstacle(item, path)
            steps.append(FileStep(item, path, problem))
    return Plan(sources, tuple(steps))


def _in_place(items: Iterable[Item]) -> list[FileStep]:
    items = list(items)
    in_work_tree = {item.path for item in items if item.kind != "staged"}
    return [
        FileStep(item, item.path, obstacle(item, item.path))
        for item in items
        # The index is never written, so a staged version comes back only where it is all that is left.
        if item.kind != "staged" or not (item.path in in_work_tree or os.path.lexists(item.path))
        if not _in_living_repository(item.path) and differs(item, item.path)
    ]


def _in_living_repository(path: str) -> bool:
    """Old refs and an old index would corrupt a repository that exists. An object that it lacks cannot."""
    top, _, inner = (path + "/").partition("/.git/")
    if not is_git_state(path) or (inner.split("/")[0] in ("objects", "lfs") and not os.path.lexists(path)):
        return False
    return os.path.isfile(os.path.join(top, ".git")) or os.path.exists(os.path.join(top, ".git", "HEAD"))


def differs(item: Item, path: str) -> bool:
    try:
        info = os.lstat(path)
        if item.kind == "link":
            return not stat.S_ISLNK(info.st_mode) or os.readlink(path) != item.content
        if item.kind == "folder":
            return not stat.S_ISDIR(info.st_mode) or stat.S_IMODE(info.st_mode) != item.mode
        if not stat.S_ISREG(info.st_mode) or (info.st_mode & 0o777, info.st_size) != (
            item.mode & 0o777,
            item.size,
        ):
            return True
        with open_plain(path) as file:
            return digest_of(chunks_of(file))[0] != item.content
    except OSError:
        return True


def obstacle(item: Item, path: str) -> str:
    """Why the item cannot be put at the path without deleting something, or writing through a link."""
    folder = path if item.kind == "folder" else os.path.dirname(path)
    while folder != os.path.dirname(folder):
        if os.path.islink(folder):
            return f"{folder} is now a link"
        if os.path.lexists(folder) and not os.path.isdir(folder):
            return f"{folder} is now a file"
        folder = os.path.dirname(folder)
    if item.kind == "folder" or not os.path.lexists(path) or os.path.islink(path) or os.path.isfile(path):
        return ""
    return "a folder is there now" if os.path.isdir(path) else "a special file is there now"


def _ref_step(ref: Ref, environ: Mapping[str, str]) -> RefStep | None:
    if not os.path.exists(os.path.join(ref.repository, ".git")):
        return RefStep(ref, obstacle=NO_REPOSITORY)
    git = git_in(ref.repository, environ)
    try:
        if ref.name == STASH:
            return None if ref.commit in dict(history.stashes(git)) else RefStep(ref)
        now = history.commit_of(git, ref.name)
    except Unavailable as problem:
        return RefStep(ref, obstacle=str(problem))
    return None if now == ref.commit else RefStep(ref, now)
