"""Where cmdguard keeps its files, and for how long."""

from __future__ import annotations

import os
import time

from cmdguard._core import platform
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Protocol

    class Hasher(Protocol):
        def update(self, data: bytes, /) -> None: ...

        def hexdigest(self) -> str: ...


# Any user can make a folder in ProgramData, and only an administrator in Program Files.
MANAGED_POLICY = (
    "C:\\Program Files\\cmdguard\\policy.toml" if platform.WINDOWS else "/etc/cmdguard/policy.toml"
)
PROJECT_POLICY = ".cmdguard.toml"
RELEASE = "0.3.0"
PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_WINDOWS_FOLDERS = (
    "USERPROFILE APPDATA LOCALAPPDATA TEMP TMP SYSTEMROOT WINDIR PROGRAMFILES PROGRAMDATA".split()
)


def home(environ: Mapping[str, str]) -> str:
    """On Windows only Git Bash sets HOME, and every shell must find the same state."""
    return os.path.abspath(
        environ.get("USERPROFILE" if platform.WINDOWS else "HOME") or os.path.expanduser("~")
    )


def windows_folders(environ: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """The variables that every shell on Windows inherits. Elsewhere TEMP or TMP is a script's own."""
    if "USERPROFILE" not in environ:
        return ()
    return tuple([(name, environ[name]) for name in _WINDOWS_FOLDERS if environ.get(name)])


def _own_folder(environ: Mapping[str, str], variable: str, default: str) -> str:
    base = environ.get(variable, "")
    parts = (base,) if base and os.path.isabs(base) else (home(environ), *default.split("/"))
    return os.path.join(*parts, "cmdguard")


def config_dir(environ: Mapping[str, str]) -> str:
    return _own_folder(environ, "XDG_CONFIG_HOME", ".config")


def state_dir(environ: Mapping[str, str]) -> str:
    return _own_folder(environ, "XDG_STATE_HOME", ".local/state")


def cache_dir(environ: Mapping[str, str]) -> str:
    return _own_folder(environ, "XDG_CACHE_HOME", ".cache")


def data_dir(environ: Mapping[str, str]) -> str:
    return _own_folder(environ, "XDG_DATA_HOME", ".local/share")


def shipped(name: str) -> str:
    """The `grammars` or `rules` folder: inside the package in a wheel, beside it in a checkout."""
    inside = os.path.join(PACKAGE, name)
    return inside if os.path.isdir(inside) else os.path.join(os.path.dirname(PACKAGE), name)


def digest(*parts: str) -> str:
    """A file name that stands for some texts."""
    found = hasher(16)
    found.update(ascii(parts).encode())
    return found.hexdigest()[:32]


def hasher(size: int) -> Hasher:
    """Its digest has at least so many bytes."""
    try:
        from _blake2 import blake2b  # hashlib would load OpenSSL.
    except ImportError:  # Python can be built without it, and hashlib then lacks it too.
        from hashlib import sha256

        return sha256()
    return blake2b(digest_size=size)


def make_private_folder(path: str) -> None:
    if os.path.basename(os.path.dirname(path)) == "cmdguard":
        make_private_folder(os.path.dirname(path))
    os.makedirs(path, mode=0o700, exist_ok=True)


def remove_older(folder: str, moment: float) -> None:
    for entry in os.scandir(folder):
        try:
            if entry.stat().st_mtime < moment:
                os.unlink(entry)
        except FileNotFoundError:
            pass  # Another hook is tidying too.


class Replacing:
    """`with Replacing(path) as draft:` puts the draft, if one is made, in the file's place in one step.

    So a hook that runs beside this one never reads half of a file, and a failure leaves the old one.
    """

    def __init__(self, path: str) -> None:
        self._path, self._draft = path, f"{path}.{os.urandom(4).hex()}.tmp"

    def __enter__(self) -> str:
        return self._draft

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None and os.path.exists(self._draft):
                platform.os.replace(self._draft, self._path)
        finally:
            if os.path.exists(self._draft):
                os.unlink(self._draft)


def write_private(path: str, data: bytes, mode: int = 0o600) -> None:
    make_private_folder(os.path.dirname(path))
    with (
        Replacing(path) as draft,
        open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file,
    ):
        file.write(data)


_DAY = 86_400


class StateFolder(NamedTuple):
    """Its name ends in its format's version."""

    name: str
    kept_seconds: float = float("inf")  # Since a file was last written.

    def path(self, environ: Mapping[str, str], *names: str) -> str:
        return os.path.join(state_dir(environ), self.name, *names)

    def write(self, environ: Mapping[str, str], name: str, data: bytes) -> None:
        """Each new file is the occasion to remove those whose time is over."""
        path = self.path(environ, name)
        is_new = not os.path.exists(path)
        write_private(path, data)
        if is_new:
            self.tidy(environ)

    def tidy(self, environ: Mapping[str, str]) -> None:
        remove_older(self.path(environ), time.time() - self.kept_seconds)


ALLOWANCES = StateFolder("allowances-v1", 600)  # Longer than one lasts, for the hooks that see it spent.
SESSIONS = StateFolder("sessions-v1", 30 * _DAY)
WORK = StateFolder("work-v1", 30 * _DAY)
SECRET_COPIES = StateFolder("secret-copies-v1", 30 * _DAY)
TERMINALS = StateFolder("terminals-v1", 7 * _DAY)
TRUSTED = StateFolder("trusted-v1")
RESIDENT = StateFolder("resident-v1")  # `client.c` spells it too.
