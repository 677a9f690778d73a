"""Registering the hook with a host, and taking it out again."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from cmdguard._agent.hosts.host import Host
from cmdguard._agent.install.client import build_client
from cmdguard._agent.install.entries import registered_command
from cmdguard._agent.install.launcher import launchers
from cmdguard._agent.install.machine import HOSTS, Machine
from cmdguard._agent.install.settings import HostSettings, SettingsError
from cmdguard._core import places, platform

__all__ = [
    "HOSTS",
    "Host",
    "HostSettings",
    "Machine",
    "SettingsError",
    "delete",
    "registered_command",
    "write",
    "write_launcher",
]


def write_launcher(environ: Mapping[str, str]) -> None:
    """Point the registered commands of the user whose environment this is at this installation."""
    if not platform.WINDOWS:
        build_client(environ)
    for path, text in launchers(environ).items():
        if not path.exists() or os.fsdecode(path.read_bytes()) != text:
            write(path, text)


def write(path: Path, text: str) -> None:
    """Replace a file at once. A link to it stays a link, and it keeps its mode and owner."""
    path = Path(os.path.realpath(path))
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    path.parent.mkdir(parents=True, exist_ok=True)
    with places.Replacing(str(path)) as draft:
        Path(draft).touch(0o600 if path.exists() else 0o666, exist_ok=False)
        with open(draft, "wb") as file:
            file.write(text.encode(errors="surrogateescape"))
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
            platform.copy_owner(str(path), draft)


def delete(path: Path, within: Path) -> None:
    """Remove a file, and the folders below `within` that only held it."""
    path.unlink()
    with suppress(OSError):
        for folder in path.relative_to(within).parents[:-1]:
            (within / folder).rmdir()
