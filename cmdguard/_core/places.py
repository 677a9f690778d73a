"""Where cmdguard keeps its files."""

from __future__ import annotations

import os
from _blake2 import blake2b  # hashlib would load OpenSSL.

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

MANAGED_POLICY = "/etc/cmdguard/policy.toml"
PROJECT_POLICY = ".cmdguard.toml"
PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def home(environ: Mapping[str, str]) -> str:
    return os.path.abspath(environ.get("HOME") or os.path.expanduser("~"))


def _own_folder(environ: Mapping[str, str], variable: str, default: str) -> str:
    base = environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.join(home(environ), default), "cmdguard")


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
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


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


def write_private(path: str, data: bytes, mode: int = 0o600) -> None:
    """Replace a file in one step, so that a hook running beside this one never reads half of it."""
    make_private_folder(os.path.dirname(path))
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
