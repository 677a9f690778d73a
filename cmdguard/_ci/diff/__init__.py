"""The backstop: judging a change by its result, whatever made it."""

from __future__ import annotations

import os
import posixpath
import subprocess
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from cmdguard import _policy
from cmdguard._agent.install import HOSTS
from cmdguard._ci.diff import lockfiles
from cmdguard._ci.diff.hooks import weakenings
from cmdguard._ci.diff.trees import DiffError, Trees
from cmdguard._ci.report import Report
from cmdguard._core import places
from cmdguard._core.text import excerpt
from cmdguard._core.wildcards import ancestry
from cmdguard._policy.loading import LayerFile, managed
from cmdguard._policy.loading.layers import assemble
from cmdguard._policy.loading.loosenings import loosenings
from cmdguard._policy.patterns import Anchors, Pattern, compile_patterns, with_contents


class DiffRule(NamedTuple):
    description: str
    fix: str


_REVIEW = "Undo it. If it is meant, make it a change of its own, for a maintainer to accept."
RULES = {
    "diff.migration": DiffRule(
        "Edits, renames or deletes a migration that databases may already have applied.",
        "Restore it, and put the change in a new migration.",
    ),
    "diff.lockfile": DiffRule(
        "Does to a lockfile what its package manager could not have done.",
        "Restore it, and let the package manager make the change.",
    ),
    "diff.policy": DiffRule("Loosens cmdguard's policy, or breaks it.", _REVIEW),
    "diff.hook": DiffRule("Removes or weakens cmdguard's entry in a host's settings.", _REVIEW),
    "diff.generated": DiffRule(
        "Leaves a generated file different from what its command writes.",
        "Change what it is generated from, run that command, and commit the result.",
    ),
}


def judge(
    repository: Trees,
    base: str | None,
    *,
    staged: bool,
    regenerate: bool,
    note: Callable[[str, str], None],
) -> Iterator[Report]:
    """`note` is told of each check that could not be made, and why."""
    tip, old = repository.bases(base)
    new = repository.snapshot(None if staged else repository.root)
    policy = _policy_at(repository, tip, base or "HEAD")
    changes, paths = repository.changes(old, new), repository.paths(new)
    change = lockfiles.ChangedFiles(
        changes, paths, partial(repository.read, old), partial(repository.read, new)
    )
    retired = _retired_services(policy, changes, paths)
    for path, kind in changes.items():
        if path.startswith(retired):
            continue
        if kind != "added" and _is_protected(policy, "migration", path):
            yield _report("diff.migration", path, f"This migration is {kind}, but may have been applied.")
        elif kind != "added" and _is_protected(policy, "lockfile", path):
            yield from _lockfile(policy, path, change, note)
    yield from _policies(repository, old, new, changes)
    yield from _hooks(repository, old, new, {*paths, *changes})
    if not regenerate:
        return
    for number, (patterns, command) in enumerate(policy.generated):
        yield from _regenerate(
            repository, new, number, compile_patterns(map(with_contents, patterns)), command
        )


def _retired_services(policy: _policy.Policy, changes: dict[str, str], paths: list[str]) -> tuple[str, ...]:
    """The folders that had a manifest of their own, and of which nothing is left."""
    deleted = [path for path, kind in changes.items() if kind == "deleted" and "/" in path]
    folders = {posixpath.dirname(path) + "/" for path in _fitting(policy.sets["service"], deleted)}
    return tuple(folder for folder in folders if not any(path.startswith(folder) for path in paths))


def _fitting(patterns: tuple[Pattern, ...], paths: Iterable[str]) -> list[str]:
    return [path[3:] for path in Anchors({}, (), ("/.",)).select(patterns, [f"/./{path}" for path in paths])]


def _is_protected(policy: _policy.Policy, label: str, path: str) -> bool:
    """A policy that lets an agent edit such a file lets a change do so too."""
    rule = f"protected.{label}"
    if not policy.has_label(label, path) or rule not in policy.ids_in_force("hook"):
        return False
    exceptions = [each for each in policy.exceptions if each.covers(rule) and not each.commands]
    is_foreign = policy.has_label("vendored", path) or policy.has_label("regenerable", path)
    return not is_foreign and not any(_fitting(each.path, [path]) for each in exceptions)


def _report(rule: str, path: str, message: str) -> Report:
    return Report(path, rule, "block", message, RULES[rule].fix)


def _policy_at(repository: Trees, commit: str, name: str) -> _policy.Policy:
    file = places.PROJECT_POLICY
    try:
        given = LayerFile("given", f"{name}:{file}", repository.read(commit, file))
        return _policy.of_sources([*managed(), given], os.environ)
    except _policy.PolicyError as error:
        raise DiffError(str(error)) from None


def _lockfile(
    policy: _policy.Policy, path: str, change: lockfiles.ChangedFiles, note: Callable[[str, str], None]
) -> Iterator[Report]:
    manifests = policy.lockfile(posixpath.basename(path)).manifests
    try:
        for objection in lockfiles.objections(path, manifests, change):
            yield _report("diff.lockfile", path, objection)
    except lockfiles.CannotTell as reason:
        note("diff.lockfile", f"{path} is not checked: {reason}.")


def _policies(repository: Trees, old: str, new: str, changes: Iterable[str]) -> Iterator[Report]:
    """A folder's own policy is laid over those above it."""
    name, cache = places.PROJECT_POLICY, places.cache_dir(os.environ)
    for path in {name, *(path for path in changes if posixpath.basename(path) == name)}:
        files = [f"{folder}/{name}".lstrip("/") for folder in ancestry(f"/{path}")[:0:-1]]
        before, after = (
            [LayerFile("given", f, repository.read(tree, f)) for f in files] for tree in (old, new)
        )
        if before[-1] == after[-1]:
            continue
        try:
            found = loosenings(assemble(before, cache), assemble(after, cache))
        except _policy.PolicyError as error:
            yield _report("diff.policy", path, f"The policy does not load: {error}")
        else:
            yield from (_report("diff.policy", path, f"The policy is loosened: {each}.") for each in found)


def _hooks(repository: Trees, old: str, new: str, paths: set[str]) -> Iterator[Report]:
    hidden = sorted(path for path in paths if path.startswith("."))
    files = {}
    for host in HOSTS.values():
        patterns = [name for name in f"{host.project} {host.preferences}".split() if not name.startswith("~")]
        files[host.name] = [name for name in patterns if "*" not in name]
        files[host.name] += [path for path in hidden if any(fnmatchcase(path, each) for each in patterns)]
    every = [name for names in files.values() for name in names]
    contents = [repository.read_all(tree, every) for tree in (old, new)]
    for host in HOSTS.values():
        before, after = ({name: tree[name] for name in files[host.name] if name in tree} for tree in contents)
        if before != after:
            for path, message in weakenings(host, before, after, repository.scratch / host.name):
                yield _report("diff.hook", path, f"{host.title}: {message}")


def _regenerate(
    repository: Trees, tree: str, number: int, patterns: tuple[Pattern, ...], command: str
) -> Iterator[Report]:
    copy = repository.scratch / f"copy-{number}"
    repository.check_out(tree, copy)
    for path in _fitting(patterns, repository.paths(tree)):
        os.utime(copy / path, (1, 1), follow_symlinks=False)  # So that `make` finds it out of date.
    # In a git hook, these lead back to the real repository.
    local = repository.text("rev-parse", "--local-env-vars").split()
    environ = {name: value for name, value in os.environ.items() if name not in local} | {"PWD": str(copy)}
    done = subprocess.run(
        command,
        shell=True,
        cwd=copy,
        env=environ,
        input=b"",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode:
        output = "\n".join(done.stdout.decode(errors="replace").splitlines()[-20:])
        raise DiffError(f"`{excerpt(command)}` failed in a scratch copy (status {done.returncode}).", output)
    verbs = {
        "added": "creates this file",
        "deleted": "deletes this file",
        "edited": "writes something else here",
    }
    for path, kind in repository.changes(tree, repository.snapshot(copy)).items():
        if _fitting(patterns, [path]):
            yield _report("diff.generated", path, f"`{excerpt(command)}` {verbs[kind]}.")
