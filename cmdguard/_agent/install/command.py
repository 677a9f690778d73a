"""The line of `sh` that a host runs, and the launcher that it sources.

Hosts let a call through when its hook crashes or is missing, so the line turns every outcome but an answer
into a block. It uses builtins only, and its one child becomes Python. Its variables have odd names because
Gemini CLI replaces each `$NAME` in its settings that the environment holds.
"""

from __future__ import annotations

import os
import re
import shlex
import stat
import sys
import sysconfig
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from cmdguard._agent import hosts
from cmdguard._agent.install.hosts import HOSTS
from cmdguard._core import places

FORMAT = 1
# Ours, of any release. The second form is how people write it by hand.
ENTRY = re.compile(r"cmdguard-entry-v(\d+)|cmdguard['\"]? +hook\b")
_BY_HAND = re.compile(r"""(['"][^'"]*|\S*|\S+ -m )cmdguard['"]? +hook""")
_PACKAGES = ("cmdguard", "tree_sitter", "tree_sitter_bash", "bashlex", "sqlglot")
_FIND_HOOK = (
    'cg_file="${XDG_DATA_HOME:-$HOME/.local/share}/cmdguard/hook.sh"; '
    '[ -r "$cg_file" ] && . "$cg_file"; exec cmdguard hook'
)
_MISSING = (
    "is not installed. Ask the user to install it from its git repository (pipx install git+URL) "
    "and to run: cmdguard install"
)
_FAILED = "failed (status $cg_status). Ask the user to run: cmdguard doctor"


def registered_command(host: str = "claude", *, managed: bool = False, guards: bool = True) -> str:
    """The hook's command line. One that `guards` no call stays silent when the installation is broken."""
    line = f": cmdguard-entry-v{FORMAT}; cg_out=$({_exec_python() if managed else _FIND_HOOK})"
    if guards:
        block = hosts.reply(hosts.Event(host, "tool", {}), hosts.Answer("block", "$cg_why"))
        as_json = block.stdout.strip().replace('"', '\\"')
        # Only status 2 with JSON is our block: Python and the shell exit with 2 for reasons of their own.
        line += (
            '; cg_status=$?; case $cg_status$cg_out in 0|[02]"{"*) printf %s "$cg_out"; exit $cg_status;; '
            f'127) cg_why="{_MISSING}";; *) cg_why="{_FAILED}";; esac; '
            'cg_why="This call was blocked unchecked: its guard, cmdguard, $cg_why"; '
            f'echo "{as_json}"; echo "$cg_why" >&2; exit 2'
        )
    else:
        line += ' && printf %s "$cg_out"; exit 0'
    return f"/bin/sh -c {shlex.quote(line)}" if HOSTS[host].any_shell else line


def entry_format(command: str) -> int | None:
    """The format of an entry that we may replace: 0 for a bare `cmdguard hook`, None for anyone else's."""
    if (found := ENTRY.search(command)) and found[1]:
        return int(found[1])
    return 0 if _BY_HAND.fullmatch(command.strip()) else None


def launcher_path(environ: Mapping[str, str]) -> Path:
    return Path(places.data_dir(environ), "hook.sh")


def launcher_text() -> str:
    hook = shlex.quote(os.path.join(places.PACKAGE, "_hook.py"))  # `pip uninstall` leaves the interpreter.
    return (
        f"# cmdguard-launcher-v{FORMAT}. Written by `cmdguard install`; each registered hook sources it.\n"
        f"[ -x {shlex.quote(sys.executable)} ] && [ -r {hook} ] && {_exec_python()}\n"
    )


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


def _exec_python() -> str:
    """`-I` keeps a project's `json.py` out; `-S` saves the time that finding these folders would take."""
    code = f"import sys; sys.path += {_import_path()!a}; from cmdguard._hook import main; main()"
    return f"exec {shlex.quote(sys.executable)} -I -S -X utf8 -c {shlex.quote(code)}"


def _import_path() -> list[str]:
    origins = (spec.origin for spec in map(find_spec, _PACKAGES) if spec)
    return list(dict.fromkeys(str(Path(origin).parents[1]) for origin in origins if origin))
