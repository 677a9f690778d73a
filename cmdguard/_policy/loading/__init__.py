"""From policy files and the built-in rules to a compiled policy.

This file finds those that apply to a folder, and whether the user trusts a project's.
"""

from __future__ import annotations

import os
import stat

from cmdguard._core import places
from cmdguard._core.limits import MAX_FILE_BYTES
from cmdguard._core.places import TRUSTED
from cmdguard._core.platform import native, portable
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.wildcards import ancestry

if TYPE_CHECKING:
    from collections.abc import Mapping


class PolicyError(Exception):
    """A policy file cannot be used. The message names the file, the place and the likely fix."""


class Damaged(PolicyError):
    """A built-in file is lost or spoilt."""

    def __str__(self) -> str:
        return f"the installation is damaged: {super().__str__()}"


class LayerFile(NamedTuple):
    layer: str  # "managed", "user", "project" or "given"
    path: str
    content: bytes
    trusted: bool = True


class Conflicted(PolicyError):
    """A merge has left its markers in a policy file."""

    def __init__(self, source: LayerFile, line: int) -> None:
        super().__init__(f"{source.path}, line {line}: it has the conflict markers of an unfinished merge")
        self.source = source


class OtherRelease(PolicyError):
    """A policy file is written for a release other than the installed one."""

    def __init__(self, source: LayerFile, wanted: str) -> None:
        super().__init__(
            f"{source.path} requires cmdguard {wanted}, and this is {places.RELEASE}. To upgrade, run "
            "`pipx install --force .` in a clone of such a release, and then `cmdguard install` as before"
        )


def sources(project: str, environ: Mapping[str, str], file: str | None = None) -> list[LayerFile]:
    candidates = []
    if file is None:
        candidates.append(("user", user_policy(environ)))
        candidates += [
            ("project", os.path.join(folder, places.PROJECT_POLICY)) for folder in _folders(project)
        ]
    else:
        candidates.append(("given", os.path.abspath(file)))
    found = managed()
    for layer, path in candidates:
        content = _read(path)
        if content is not None:
            found.append(
                LayerFile(layer, path, content, layer != "project" or _is_trusted(path, content, environ))
            )
        elif layer == "given":
            raise PolicyError(f"{path}: there is no such file")
    return found


def managed() -> list[LayerFile]:
    content = _read(places.MANAGED_POLICY)
    return [] if content is None else [LayerFile("managed", places.MANAGED_POLICY, content)]


def user_policy(environ: Mapping[str, str]) -> str:
    return os.path.join(places.config_dir(environ), "policy.toml")


def trust_record(path: str, environ: Mapping[str, str]) -> str:
    """Where a copy of the contents that the user trusts is kept."""
    return TRUSTED.path(environ, places.digest(os.path.realpath(path)))


def in_other_work_trees(path: str) -> list[str]:
    """The same file of the repository's other work trees."""
    from cmdguard._analysis.facts.disk import disk_facts

    own, *others = disk_facts().work_trees(os.path.dirname(path)) or ("",)
    return [
        os.path.join(tree, os.path.relpath(os.path.realpath(path), os.path.realpath(own))) for tree in others
    ]


def _is_trusted(path: str, content: bytes, environ: Mapping[str, str]) -> bool:
    return _trusted(path, environ) == content or any(
        _trusted(other, environ) == content for other in in_other_work_trees(path)
    )


def _trusted(path: str, environ: Mapping[str, str]) -> bytes | None:
    try:
        return _read(trust_record(path, environ))
    except PolicyError:
        return None


def _folders(project: str) -> list[str]:
    """From the top of the git work tree down to the folder; outside git, the folder alone."""
    folders = [native(folder) for folder in ancestry(portable(project))]
    top = next((n for n, folder in enumerate(folders) if os.path.lexists(f"{folder}/.git")), 0)
    return folders[top::-1]


def _read(path: str) -> bytes | None:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise PolicyError(f"{path}: it is not a regular file")
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        if os.path.islink(path):
            raise PolicyError(f"{path}: it is a link to nothing") from None
        return None
    except OSError as error:
        raise PolicyError(f"{path}: it cannot be read: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise PolicyError(f"{path}: it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return content
