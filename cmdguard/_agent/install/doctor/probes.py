"""Events sent through a registered command, as its host would send them. No event's command is run."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from cmdguard._agent.hosts.host import COMMAND, PROJECT, Host, filled
from cmdguard._agent.install.doctor.findings import Check
from cmdguard._agent.install.machine import Machine
from cmdguard._agent.process.resident import control
from cmdguard._core import platform
from cmdguard._core.limits import HOST_TIMEOUT_SECONDS

SLOW_SECONDS = 2.0 if platform.WINDOWS else 1.0  # PowerShell alone takes half a second to start.
_FAILURE = "This call was blocked unchecked"
_WORK = b"Work that git does not have.\n"
_UNDO_SECONDS = 60


def probe(host: Host, command: str, machine: Machine, *, enforcing: bool, closed: bool) -> Iterator[Check]:
    """`enforcing` and `closed` are the policy's word on forbidden commands and on bad events."""
    environ = {**machine.environ, "CMDGUARD_PROBE": "1"}  # It then marks its log lines, and saves nothing.
    # The first may have to compile the rules, so it is the second that is timed.
    for name, event, blocks in (
        ("forbidden", _event(host, "rm -rf /", machine.project), enforcing),
        ("allowed", _event(host, "git status", machine.project), False),
        ("malformed", '{"tool_input": ', closed and enforcing),
        ("empty", "", closed and enforcing),
    ):
        started = time.perf_counter()
        status, stdout, stderr = _send(host, command, event, machine.project, environ)
        seconds = time.perf_counter() - started
        reason = stderr.strip().rpartition("\n")[2]
        fix = f"Run `cmdguard install --host {host.name}` again, in the same scope."
        if status in (126, 127) or reason.startswith(_FAILURE):
            yield Check("dead-path", "error", f"The registered command does not run: {stderr.strip()}", fix)
            return
        if status is None:
            yield Check("slow", "error", f"The {name} event had no answer in {HOST_TIMEOUT_SECONDS} s.", fix)
            return
        passed = status == 0 and stdout.strip() in ("", "{}", '{"permission": "allow"}')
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


def probe_undo(host: Host, command: str, machine: Machine) -> Check:
    """Lose a file after the hook has passed a call, and get it back, in a project and a store of our own."""
    with tempfile.TemporaryDirectory(prefix="cmdguard-doctor-", ignore_cleanup_errors=True) as folder:
        project = Path(folder, "project").resolve()
        environ = {name: value for name, value in machine.environ.items() if not name.startswith("GIT_")}
        environ |= {"XDG_STATE_HOME": os.path.join(folder, "state"), "PWD": str(project)}
        try:
            problem = _lose_and_undo(host, command, project, environ)
        except (OSError, subprocess.SubprocessError) as error:
            problem = str(error)
        finally:
            if not platform.WINDOWS:
                control.stop(environ)
    if problem:
        fix = "Check `[checkpoints]` in your policy, and that git is on PATH. Then run `cmdguard install`."
        return Check("undo", "error", f"A lost file did not come back: {problem}", fix)
    return Check("undo", "ok", "A file was saved before a call, and `cmdguard undo` brought it back.")


def _lose_and_undo(host: Host, command: str, project: Path, environ: Mapping[str, str]) -> str:
    """What went wrong, if anything."""

    def run(*words: str) -> str:
        done = subprocess.run(
            words, cwd=project, env=environ, input=b"", capture_output=True, timeout=_UNDO_SECONDS
        )
        return (done.stderr or done.stdout).decode(errors="replace").strip()

    project.mkdir()
    run("git", "init", "--quiet", "--template=")
    (notes := project / "notes.txt").write_bytes(_WORK)
    status, _, stderr = _send(host, command, _event(host, "echo new > notes.txt", project), project, environ)
    if status != 0 or stderr:
        return f"the hook did not pass a harmless call. {stderr.strip()}"
    notes.write_bytes(b"new\n")
    said = run(sys.executable, "-P", "-m", "cmdguard", "undo", "--yes", notes.name)
    return "" if notes.read_bytes() == _WORK else said or "`undo` left it as it was."


def _send(
    host: Host, command: str, event: str, project: Path, environ: Mapping[str, str]
) -> tuple[int | None, str, str]:
    folders = {host.project_variable: str(project)} if host.project_variable else {}
    try:
        hook = subprocess.Popen(
            [*_shell(environ), command],
            cwd=project,
            env={**environ, **folders},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
    except FileNotFoundError as error:
        return 127, "", f"there is no {error.filename or 'shell'} to run it"
    with hook:
        with suppress(subprocess.TimeoutExpired):
            stdout, stderr = hook.communicate(event, timeout=HOST_TIMEOUT_SECONDS)
            return hook.returncode, stdout, stderr
        if sys.platform == "win32":
            kill = [_system_program("taskkill.exe", environ), "/f", "/t", "/pid", str(hook.pid)]
            subprocess.run(kill, capture_output=True)
        else:
            os.killpg(hook.pid, signal.SIGKILL)
    return None, "", ""


def _shell(environ: Mapping[str, str]) -> list[str]:
    if not platform.WINDOWS:
        return ["/bin/sh", "-c"]
    # Windows looks for a program in the current folder first, which is the repository's.
    newer = shutil.which("pwsh", path=environ.get("PATH", "")) or ""
    older = _system_program("WindowsPowerShell/v1.0/powershell.exe", environ)
    return [newer if os.path.isabs(newer) else older, "-NoProfile", "-NonInteractive", "-Command"]


def _system_program(name: str, environ: Mapping[str, str]) -> str:
    return str(Path(environ.get("SYSTEMROOT", "C:/Windows"), "System32", name))


def _event(host: Host, command: str, project: Path) -> str:
    return json.dumps(filled(host.sample, {COMMAND: command, PROJECT: str(project)}))


def _is_block(host: Host, status: int, stdout: str, reason: str) -> bool:
    """A host that reads no status is told in its JSON alone."""
    return status == host.block_status and bool(reason) and (status != 0 or stdout.startswith("{"))
