"""Where on this machine each host keeps its hooks."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cmdguard._agent.hosts import known
from cmdguard._agent.hosts.host import Host
from cmdguard._core import places, platform

SCOPES = ("user", "project", "managed")  # A later one's settings override an earlier one's.
HOSTS = {host.name: host for host in map(known.host, known.NAMES) if host.user}


def file_names(host: Host, scope: str) -> list[str]:
    return {"user": host.user, "project": host.project, "managed": host.managed}[scope].split()


@dataclass(frozen=True)
class Machine:
    """The places that settings are looked for in."""

    project: Path
    environ: Mapping[str, str]
    root: Path = Path("/")

    @classmethod
    def around(cls, folder: Path, environ: Mapping[str, str]) -> Machine:
        """The project is the git work tree around a folder, unless that is home: dotfiles are no project."""
        trees = (tree for tree in (folder, *folder.parents) if (tree / ".git").exists())
        here = cls(folder, environ)
        return cls(next((tree for tree in trees if tree != here.home.resolve()), folder), environ)

    @property
    def home(self) -> Path:
        return Path(places.home(self.environ))

    def folder(self, host: Host, scope: str) -> Path:
        if scope == "project":
            return self.project
        if scope == "managed":
            return self.root / host.system[sys.platform == "darwin"].lstrip("/")
        if platform.WINDOWS and host.windows.folder:
            return Path(self.environ.get("APPDATA") or self.home / "AppData/Roaming", host.windows.folder)
        variable, replaced = host.moved_by
        if moved := self.environ.get(variable):
            return Path(moved, Path(host.folders[1]).relative_to(replaced))
        return self.home / host.folders[1]

    def path(self, host: Host, scope: str, name: str) -> Path:
        folder, rest = self._split(host, scope, name)
        return folder / rest

    def files(self, host: Host, scope: str) -> list[Path]:
        """The files of hooks that exist."""
        return self._existing(host, scope, file_names(host, scope))

    def preferences(self, host: Host) -> list[Path]:
        return self._existing(host, "project", host.preferences.split())

    def target(self, host: Host, scope: str) -> Path:
        """The file that gets the guard. A new one must not make the host overlook the user's own hooks."""
        existing = self.files(host, scope)
        if host.reads_only == "last" and existing:
            return existing[-1]
        if host.reads_only == "first":
            for path in existing:
                if path.name == host.unwrapped or may_hold(path, b'"hooks"'):
                    return path
        return self.path(host, scope, file_names(host, scope)[0])

    def companions(self, host: Host, target: Path) -> list[Path]:
        """The other files that we write with it."""
        names = [name for name, _ in host.companions]
        if host.layout == "script":
            names += host.watched_events
        return [Path(os.path.normpath(target.parent / name)) for name in names]

    def read_instead(self, host: Host, scope: str, path: Path) -> Path | None:
        """The file for whose sake the host does not read this one."""
        if host.reads_only == "scope":
            rival = next(iter(self.files(host, "project")), path)
        elif host.reads_only:
            rival = self.target(host, scope)
        else:
            return None
        # Of a folder's settings, the local ones are merged into the others.
        are_merged = rival.stem.startswith("settings") and path.stem.startswith("settings")
        return None if are_merged or rival.resolve() == path.resolve() else rival

    def uses(self, host: Host) -> bool:
        folders = [self.folder(host, "user")]
        if host.folders[0]:
            folders.append(self.project / host.folders[0])
        programs = (shutil.which(name, path=self.environ.get("PATH", "")) for name in host.programs.split())
        return any(folder.is_dir() for folder in folders) or any(programs)

    def _split(self, host: Host, scope: str, name: str) -> tuple[Path, str]:
        return (self.home, name[2:]) if name.startswith("~/") else (self.folder(host, scope), name)

    def _existing(self, host: Host, scope: str, names: list[str]) -> list[Path]:
        places = (self._split(host, scope, name) for name in names)
        return list(dict.fromkeys(path for folder, name in places for path in sorted(folder.glob(name))))


def may_hold(path: Path, word: bytes = b"cmdguard") -> bool:
    try:
        return word in path.read_bytes()
    except OSError:
        return True
