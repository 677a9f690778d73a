"""Compiling the resident server's client. Without it, each call is judged in a process of its own."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from cmdguard._core import places

CLIENT_NAME = "client-v1"
_SOURCE = Path(places.PACKAGE, "_agent/process/resident/client.c")
_USAGE_STATUS = 64
_COMPILE_SECONDS = 60


def client_path(environ: Mapping[str, str]) -> Path:
    return Path(places.data_dir(environ), CLIENT_NAME)


def client_works(path: Path) -> bool:
    try:
        return subprocess.run([path], stdin=subprocess.DEVNULL, timeout=5).returncode == _USAGE_STATUS
    except (OSError, subprocess.TimeoutExpired):
        return False


def build_client(environ: Mapping[str, str]) -> None:
    """Leaves a client that works, or none."""
    path = client_path(environ)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".cmdguard-") as folder:
        draft = Path(folder, path.name)
        # A static program starts sooner, where the system has the library for one.
        if _compile(draft, environ, "-static") or _compile(draft, environ):
            draft.chmod(0o755)
            draft.replace(path)
        elif not client_works(path):
            path.unlink(missing_ok=True)


def _compile(output: Path, environ: Mapping[str, str], *options: str) -> bool:
    try:
        compiler = shlex.split(environ.get("CC") or "cc")
        subprocess.run(
            [*compiler, "-O1", *options, "-o", os.fspath(output), os.fspath(_SOURCE)],
            cwd=output.parent,
            env=environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_COMPILE_SECONDS,
            check=True,
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return False
    return client_works(output)
