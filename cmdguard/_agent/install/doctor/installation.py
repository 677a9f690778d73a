"""What `doctor` says of the launcher, the resident server that it leads to, and the state folder."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from cmdguard import _policy
from cmdguard._agent.install import Machine
from cmdguard._agent.install.client import client_path, client_works
from cmdguard._agent.install.doctor.findings import Check
from cmdguard._agent.install.launcher import launcher_path, launchers
from cmdguard._agent.process.resident import control, sockets
from cmdguard._core import places, platform

_REINSTALL = "Run `cmdguard install`."
_ONE_PROCESS = "Each call is judged in a process of its own, which is slower"


def check_launcher(machine: Machine) -> Iterator[Check]:
    path, wanted = launcher_path(machine.environ), launchers(machine.environ)
    try:
        found = {each: os.fsdecode(each.read_bytes()) for each in wanted}
        python = shlex.split(found[path], comments=True)[2]
    except (OSError, ValueError, IndexError):
        message = "Your launcher is missing or damaged, so hooks need a `cmdguard` on PATH, and start slower."
        yield Check("no-launcher", "warning", message, _REINSTALL, str(path))
        return
    if not os.access(python, os.X_OK):
        message = f"Your launcher starts {python}, which is gone."
        yield Check("dead-path", "error", message, _REINSTALL, str(path))
    elif found == wanted:
        yield from _check_resident(machine)
    elif python == sys.executable:
        message = "Your launcher is not the one that this cmdguard writes."
        yield Check("outdated", "warning", message, _REINSTALL, str(path))
    else:
        message = f"Your launcher starts another installation of cmdguard, with {python}."
        yield Check("other-installation", "warning", message, _REINSTALL, str(path))


def check_state(machine: Machine) -> Iterator[Check]:
    """The probes keep out of the user's own store, so they cannot show this."""
    folder = Path(places.state_dir(machine.environ))
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        message = f"Nothing is saved or logged, since {nearest} is not a folder that you can write to."
        yield Check("state", "error", message, "Make it one, or set XDG_STATE_HOME.", str(folder))


def _check_resident(machine: Machine) -> Iterator[Check]:
    if platform.WINDOWS:
        yield Check("resident", "ok", f"{_ONE_PROCESS}: there is no resident server on Windows.")
        return
    client, folder = client_path(machine.environ), sockets.folder(machine.environ)
    if not _is_wanted(str(machine.project), machine.environ):
        yield Check("resident", "ok", f"{_ONE_PROCESS}: the policy has `resident = false`.")
    elif not client.exists():
        message = f"{_ONE_PROCESS}: there is no compiled client for the resident server."
        fix = (
            "Install a C compiler and run `cmdguard install` again, or set `resident = false` in your policy."
        )
        yield Check("resident", "warning", message, fix)
    elif not client_works(client):
        message = "The resident server's client is damaged."
        yield Check("resident", "warning", message, _REINSTALL, str(client))
    elif os.path.lexists(folder) and not sockets.is_private(folder):
        message = f"{_ONE_PROCESS}: the server's folder is not yours alone."
        yield Check("resident", "warning", message, "Delete the folder.", folder)
    elif servers := control.running(machine.environ):
        yield from map(_check_server, servers)
    else:
        yield Check("resident", "ok", "The resident server is not running. The next call starts it.")


def _check_server(server: control.Server) -> Check:
    if server.process:
        return Check("resident", "ok", f"The resident server is running (process {server.process}).")
    return Check(
        "resident", "warning", "The resident server does not answer.", "Run `cmdguard resident stop`."
    )


def _is_wanted(project: str, environ: Mapping[str, str]) -> bool:
    try:
        return _policy.load(project, environ).settings.resident
    except _policy.PolicyError:
        return True  # Another check reports that.
