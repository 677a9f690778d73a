"""The resident server's client. Without it, each call is judged in a process of its own.

hatch_build.py runs this file too, with none of cmdguard's dependencies installed.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from cmdguard._core import places

CLIENT_NAME = "client-v1"
SOURCE = Path(places.PACKAGE, "_agent/process/resident/client.c")
SHIPPED = SOURCE.with_suffix("")  # In a wheel that was built where there was a compiler.
_USAGE_STATUS = 64
_COMPILE_SECONDS = 60


def client_path(environ: Mapping[str, str]) -> Path:
    return Path(places.data_dir(environ), CLIENT_NAME)


def client_works(path: Path) -> bool:
    return _status([path]) == _USAGE_STATUS


def build_client(environ: Mapping[str, str]) -> None:
    """Leaves a client that works, or none."""
    path = client_path(environ)
    path.parent.mkdir(parents=True, exist_ok=True)
    with places.Replacing(str(path)) as name:
        draft = Path(name)
        if _copy_shipped(draft) or compile_client(draft, environ):
            draft.chmod(0o755)
            return
        draft.unlink(missing_ok=True)
    if not client_works(path):
        path.unlink(missing_ok=True)


def compile_client(output: Path, environ: Mapping[str, str]) -> bool:
    try:
        compiler = shlex.split(environ.get("CC") or "cc")
    except ValueError:
        return False
    if not compiler or _is_apples_stub(compiler[0], environ):
        return False
    # A static program starts sooner, where the system has the library for one.
    for options in (["-static"], []):
        words = [*compiler, "-O1", "-s", *options, "-o", os.fspath(output), os.fspath(SOURCE)]
        if _status(words, output.parent, environ) == 0 and client_works(output):
            return True
    return False


def _copy_shipped(draft: Path) -> bool:
    if not SHIPPED.is_file():
        return False
    shutil.copyfile(SHIPPED, draft)
    draft.chmod(0o755)
    return client_works(draft)


def _is_apples_stub(compiler: str, environ: Mapping[str, str]) -> bool:
    """On a Mac without developer tools, the compilers in /usr/bin open a window that offers to fetch them."""
    if sys.platform != "darwin":
        return False
    found = shutil.which(compiler, path=environ.get("PATH")) or ""
    return os.path.dirname(found) == "/usr/bin" and _status(["xcode-select", "-p"], environ=environ) != 0


def _status(
    words: list[str] | list[Path], folder: Path | None = None, environ: Mapping[str, str] | None = None
) -> int | None:
    try:
        return subprocess.run(
            words,
            cwd=folder,
            env=environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_COMPILE_SECONDS,
        ).returncode
    except (OSError, subprocess.SubprocessError):
        return None
