"""The launcher: the file from which each registered command learns how to start this installation.

`sh` sources a script. On Windows, PowerShell reads a list of words that lies beside it.
"""

from __future__ import annotations

import os
import shlex
import stat
import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from cmdguard._agent.install.client import CLIENT_NAME
from cmdguard._core import places, platform

WORDS_NAME = "hook.txt"
_FORMAT = 2
_FLAGS = ("-I", "-S", "-X", "utf8", "-c")
_GRAMMARS = ("bash", "javascript", "typescript", "ruby", "perl", "php")
_PACKAGES = (
    "cmdguard",
    "tree_sitter",
    *[f"tree_sitter_{name}" for name in _GRAMMARS],
    "bashlex",
    "sqlglot",
    "packaging",
)


def launcher_path(environ: Mapping[str, str]) -> Path:
    return Path(places.data_dir(environ), "hook.sh")


def launchers(environ: Mapping[str, str]) -> dict[Path, str]:
    path = launcher_path(environ)
    if platform.WINDOWS:
        return {path: launcher_text(), path.with_name(WORDS_NAME): _words_text()}
    return {path: launcher_text()}


def launcher_text() -> str:
    hook = shlex.quote(_hook_file())
    socket = places.digest(sys.executable, *_import_path())[:16] + ".sock"
    return (
        f"# cmdguard-launcher-v{_FORMAT}. Written by `cmdguard install`; each registered hook sources it.\n"
        f"[ -x {shlex.quote(sys.executable)} ] && [ -r {hook} ] && {{\n"
        f'  cg_client="${{XDG_DATA_HOME:-$HOME/.local/share}}/cmdguard/{CLIENT_NAME}"\n'
        # The shell would take an empty file for a script that has no objection.
        f'  [ -s "$cg_client" ] && [ -x "$cg_client" ] && exec "$cg_client" {socket} {_python("take_over")}\n'
        f"  {exec_python()}\n"
        "}\n"
    )


def _words_text() -> str:
    """The folders are arguments, since Windows PowerShell passes on no double quote that code would need."""
    code = "import sys; sys.path += sys.argv[1:]; from cmdguard._hook import main; main()"
    head = (
        "# cmdguard-words-v1. Written by `cmdguard install`: a file that must exist, then the hook's words."
    )
    return "\n".join([head, _hook_file(), sys.executable, *_FLAGS, code, *_import_path(), ""])


def _hook_file() -> str:
    """It is gone after `pip uninstall`, which leaves the interpreter."""
    return os.path.join(places.PACKAGE, "_hook.py")


def unfit_to_share() -> Path | None:
    """A part of this installation that someone other than root can replace, or that not everyone can read."""
    package = Path(places.PACKAGE)
    parts = [Path(sys.executable), Path(sysconfig.get_path("stdlib")), package, *map(Path, _import_path())]
    for part in parts:
        for path in (part, *part.parents, *part.resolve().parents):
            status = path.stat()
            shared = status.st_mode & (stat.S_IWOTH | (stat.S_IWGRP if status.st_gid else 0))
            replaceable = status.st_uid or (shared and not status.st_mode & stat.S_ISVTX)
            if replaceable or not status.st_mode & stat.S_IXOTH:
                return path
    return None


def exec_python() -> str:
    """Judge the call in one process. A managed entry runs this alone, and so trusts no user's server."""
    return f"exec {_python('main')}"


def _python(entry: str) -> str:
    """`-I` keeps a project's `json.py` out; `-S` saves the time that finding these folders would take."""
    code = f"import sys; sys.path += {_import_path()!a}; from cmdguard._hook import {entry}; {entry}()"
    return shlex.join([sys.executable, *_FLAGS, code])


@cache
def _import_path() -> list[str]:
    origins = (spec.origin for spec in map(find_spec, _PACKAGES) if spec)
    return list(dict.fromkeys(Path(origin).parents[1].as_posix() for origin in origins if origin))
