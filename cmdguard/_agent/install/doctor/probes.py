"""Events sent through a registered command, as its host would send them."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator

from cmdguard._agent.hosts import forms
from cmdguard._agent.hosts.host import Host
from cmdguard._agent.install.doctor.findings import Check
from cmdguard._agent.install.entries import TIMEOUT_SECONDS
from cmdguard._agent.install.machine import Machine
from cmdguard._core import platform

SLOW_SECONDS = 2.0 if platform.WINDOWS else 1.0  # PowerShell alone takes half a second to start.
_FAILURE = "This call was blocked unchecked"


def probe(host: Host, command: str, machine: Machine, *, enforcing: bool, closed: bool) -> Iterator[Check]:
    """`enforcing` and `closed` are the policy's word on forbidden commands and on bad events."""
    project = str(machine.project)
    # The first may have to compile the rules, so it is the second that is timed.
    for name, event, blocks in (
        ("forbidden", json.dumps(_event(host, "rm -rf /", project)), enforcing),
        ("allowed", json.dumps(_event(host, "git status", project)), False),
        ("malformed", '{"tool_input": ', closed and enforcing),
        ("empty", "", closed and enforcing),
    ):
        started = time.perf_counter()
        try:
            status, stdout, stderr = _send(host, command, event, machine)
        except FileNotFoundError as error:
            status, stdout, stderr = 127, "", f"there is no {error.filename or 'shell'} to run it"
        seconds = time.perf_counter() - started
        reason = stderr.strip().rpartition("\n")[2]
        fix = f"Run `cmdguard install --host {host.name}` again, in the same scope."
        if status in (126, 127) or reason.startswith(_FAILURE):
            yield Check("dead-path", "error", f"The registered command does not run: {stderr.strip()}", fix)
            return
        if status is None:
            yield Check("slow", "error", f"The {name} event had no answer in {TIMEOUT_SECONDS} s.", fix)
            return
        passed = status == 0 and stdout.strip() in ("", "{}")
        blocked = _is_block(host, status, stdout, reason)
        outcome = (
            "passed" if passed else "was blocked" if blocked else f"got no valid answer (status {status})"
        )
        message = f"The {name} event {outcome} ({seconds * 1000:.0f} ms)."
        if blocked if name != "allowed" else passed:
            yield Check(name, "ok", message)
        elif passed and not blocks:
            yield Check(name, "warning", message, "To stop it, take `mode` or `on_error` out of the policy.")
        else:
            yield Check(name, "error", f"{message} {stderr.strip()}".strip(), f"Check the policy. {fix}")
        if name == "allowed" and seconds > SLOW_SECONDS:
            fix = f"Check that cmdguard's cache can be written, and what else the entry runs. {fix}"
            yield Check("slow", "warning", f"The hook adds {seconds:.1f} s to every call.", fix)


def _send(host: Host, command: str, event: str, machine: Machine) -> tuple[int | None, str, str]:
    folders = {host.project_variable: str(machine.project)} if host.project_variable else {}
    with subprocess.Popen(
        [*_shell(machine), command],
        cwd=machine.project,
        env={**machine.environ, **folders, "CMDGUARD_PROBE": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as hook:
        try:
            stdout, stderr = hook.communicate(event, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            if sys.platform == "win32":
                subprocess.run(["taskkill", "/f", "/t", "/pid", str(hook.pid)], capture_output=True)
            else:
                os.killpg(hook.pid, signal.SIGKILL)
            return None, "", ""
    return hook.returncode, stdout, stderr


def _shell(machine: Machine) -> list[str]:
    if not platform.WINDOWS:
        return ["/bin/sh", "-c"]
    newer = shutil.which("pwsh", path=machine.environ.get("PATH", ""))
    return [newer or "powershell", "-NoProfile", "-NonInteractive", "-Command"]


def _event(host: Host, command: str, project: str) -> object:
    return forms.filled(host.sample, {forms.COMMAND: command, forms.PROJECT: project})


def _is_block(host: Host, status: int, stdout: str, reason: str) -> bool:
    """A host that reads no status is told in its JSON alone."""
    return status == host.block_status and bool(reason) and (status != 0 or stdout.startswith("{"))
