"""What `doctor` says of the launcher."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from cmdguard._agent.install.checks import Check
from cmdguard._agent.install.hosts import Machine
from cmdguard._agent.install.launcher import launcher_path, launcher_text


def check_launcher(machine: Machine) -> Iterator[Check]:
    path = launcher_path(machine.environ)
    try:
        text = os.fsdecode(path.read_bytes())
        python = shlex.split(text, comments=True)[2]
    except (OSError, ValueError, IndexError):
        message = "Your launcher is missing or damaged, so hooks need a `cmdguard` on PATH, and start slower."
        yield Check("no-launcher", "warning", message, "Run `cmdguard install`.", str(path))
        return
    if not os.access(python, os.X_OK):
        message = f"Your launcher starts {python}, which is gone."
        yield Check("dead-path", "error", message, "Run `cmdguard install`.", str(path))
    elif text != launcher_text():
        message = f"Your launcher starts another installation of cmdguard, with {python}."
        yield Check("other-installation", "warning", message, "Run `cmdguard install`.", str(path))
