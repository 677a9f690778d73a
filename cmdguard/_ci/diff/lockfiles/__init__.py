"""Whether a package manager could have made a change to a lockfile."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from cmdguard._ci.diff.lockfiles import bun, bundler, cargo, composer, go, npm, pnpm, python, yarn
from cmdguard._ci.diff.lockfiles.comparison import faults
from cmdguard._ci.diff.lockfiles.model import LockedPackages
from cmdguard._core.text import decoded, excerpt
from cmdguard._core.wildcards import ancestry, is_within

_READERS: dict[str, Callable[[str], LockedPackages]] = {
    "package-lock.json": npm.read,
    "npm-shrinkwrap.json": npm.read,
    "pnpm-lock.yaml": pnpm.read,
    "yarn.lock": yarn.read,
    "bun.lock": bun.read,
    "cargo.lock": cargo.read,
    "go.sum": go.read,
    "go.work.sum": go.read,
    "uv.lock": python.read_uv,
    "poetry.lock": python.read_poetry,
    "gemfile.lock": bundler.read,
    "composer.lock": composer.read,
}
_RIVALS = (
    {"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"},
    {"uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"},
)
# Where a project may name its registries, besides its manifests.
_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", ".cargo/config.toml", ".cargo/config")
_CONFLICT = re.compile(rb"^<{7} .*\n(?:(?!<{7} ).*\n)*?>{7} ", re.MULTILINE)
_MAX_FAULTS = 10


class CannotTell(Exception):
    """Why a lockfile's change is not judged."""


class ChangedFiles(NamedTuple):
    kinds: Mapping[str, str]  # Each path that is "added", "deleted" or "edited".
    paths: Sequence[str]  # All that there are afterwards.
    before: Callable[[str], bytes]
    after: Callable[[str], bytes]


def objections(path: str, manifests: Sequence[str], change: ChangedFiles) -> Iterator[str]:
    """For a lockfile that is edited or deleted. `manifests` are patterns for their names."""
    own = _own_manifests(path, manifests, change)
    has_cause = not manifests or any(manifest in change.kinds for manifest in own)
    alone = f"with no change to its manifest ({', '.join(manifests)})"
    if change.kinds[path] == "deleted":
        if not has_cause and not _is_replaced(path, change):
            yield f"This lockfile is deleted, {alone}."
        return
    before, after = change.before(path), change.after(path)
    if _CONFLICT.search(after):
        yield "This lockfile holds the markers of a merge conflict."
        return
    if not (read := _READERS.get(posixpath.basename(path).lower())):
        raise CannotTell("it is binary" if b"\0" in after else "its format is not one that cmdguard reads")
    old, new = _parsed(read, before), _parsed(read, after)
    if isinstance(new, str):
        if isinstance(old, str):
            raise CannotTell(f"it does not parse, and did not before the change ({new})")
        yield f"This lockfile no longer parses: {new}."
        return
    if isinstance(old, str):
        old = LockedPackages([])
    if old.packages and not after.strip() and not has_cause:
        yield f"This lockfile is emptied, {alone}."
    found = list(dict.fromkeys(faults(old, new, cache(lambda: _settings(path, own, change)))))
    yield from found[:_MAX_FAULTS]
    if found[_MAX_FAULTS:]:
        yield f"This lockfile has more such faults: {len(found):,} in all."


def _parsed(read: Callable[[str], LockedPackages], data: bytes) -> LockedPackages | str:
    """The file, or what is wrong with it."""
    try:
        return read(decoded(data, "strict"))
    except ValueError as error:
        return excerpt(str(error), 200)
    except RecursionError:
        return "it is nested too deeply"


def _own_manifests(path: str, patterns: Sequence[str], change: ChangedFiles) -> list[str]:
    """Those beside it and below it, as in a workspace, that have no nearer lockfile."""
    folder, name = posixpath.split(f"/{path}")
    nested = [posixpath.dirname(f"/{other}") for other in change.paths if other.endswith(f"/{name}")]
    nested = [other for other in nested if other != folder and is_within(other, folder)]
    return [
        other
        for other in dict.fromkeys([*change.kinds, *change.paths])
        if any(fnmatchcase(f"/{other}", f"*/{pattern}") for pattern in patterns)
        and is_within(f"/{other}", folder)
        and not any(is_within(f"/{other}", nearer) for nearer in nested)
    ]


def _is_replaced(path: str, change: ChangedFiles) -> bool:
    """By the lockfile of another tool for the same language, as when a project moves from npm to pnpm."""
    folder, name = posixpath.split(path)
    added = {
        posixpath.basename(other)
        for other, kind in change.kinds.items()
        if kind == "added" and posixpath.dirname(other) == folder
    }
    return any(name in rivals and added & rivals for rivals in _RIVALS)


def _settings(path: str, manifests: list[str], change: ChangedFiles) -> str:
    folders = ancestry(f"/{path}")[1:]
    files = {posixpath.join(folder, name).lstrip("/") for folder in folders for name in _SETTINGS}
    present = [*manifests, *files.intersection(change.paths)]
    return b"\n".join(map(change.after, present)).decode(errors="replace").lower()
