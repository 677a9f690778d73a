"""The entries that `install` writes on Windows, run by each shell that is here and that a host may use."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cmdguard._agent.install import HOSTS, HostSettings, registered_command
from cmdguard._core import platform

# Wine's powershell.exe does nothing, and on Windows `bash` may be WSL's.
NAMES = (
    ("pwsh", "sh") if sys.platform != "win32" or "WINEPREFIX" in os.environ else ("pwsh", "powershell", "sh")
)
SHELLS = {name: shutil.which(name) for name in NAMES}
NO_CMDGUARD = os.devnull if sys.platform == "win32" else os.defpath  # `pwsh` may need `dirname`.


@pytest.fixture
def windows(own, monkeypatch):
    """`install` and `doctor` then act as they do there."""
    monkeypatch.setattr(platform, "WINDOWS", True)
    monkeypatch.setenv("USERPROFILE", str(own.home))
    monkeypatch.setenv("APPDATA", str(own.home / "AppData/Roaming"))
    return own


@pytest.fixture(params=NAMES)
def shell(request):
    return SHELLS[request.param] or pytest.skip(f"{request.param} is not on PATH")


def send(shell, line, command, path=""):
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
    flags = ["-c"] if Path(shell).stem == "sh" else ["-NoProfile", "-Command"]
    environ = os.environ | {"PATH": path or NO_CMDGUARD, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    return subprocess.run(
        [shell, *flags, line], input=json.dumps(event).encode(), capture_output=True, env=environ
    )


def test_a_block_keeps_its_status_and_a_pass_is_silent(shell, windows, cli):
    assert cli("install", "--host", "claude").exit_code == 0
    line = next(HostSettings.read(HOSTS["claude"], windows.project / ".claude/settings.json").hooks()).command
    blocked, passed = send(shell, line, "rm -rf ~/caf\u00e9"), send(shell, line, "ls")
    assert blocked.returncode == 2 and b"files.outside-project" in blocked.stderr
    assert "caf\u00e9" in json.loads(blocked.stdout)["reason"]
    assert (passed.returncode, passed.stdout, passed.stderr) == (0, b"", b"")


def test_a_missing_cmdguard_blocks_only_calls(shell, windows):
    done = send(shell, registered_command("qwen", windows=True), "ls")
    assert done.returncode == 2 and b"is not installed" in done.stderr
    assert json.loads(done.stdout)["decision"] == "block"
    done = send(shell, registered_command("qwen", guards=False, windows=True), "ls")
    assert (done.returncode, done.stdout) == (0, b"")


@pytest.mark.parametrize("crash", ["sys.exit(1)", "sys.exit(2)", "print(1); sys.exit(0)"])
def test_a_crash_blocks(crash, shell, windows, cli):
    cli("install", "--host", "claude")
    for launcher in (windows.home / ".local/share/cmdguard").glob("hook.*"):
        launcher.write_bytes(launcher.read_bytes().replace(b"import sys;", f"import sys; {crash};".encode()))
    done = send(shell, registered_command(windows=True), "ls")
    assert done.returncode == 2 and "failed (status " in json.loads(done.stdout)["reason"]


@pytest.mark.parametrize(
    ("host", "around"),
    [
        ("cursor", "Get-Content event.json -Raw | & { $input | LINE }"),
        ("gemini", "LINE; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }"),
    ],
)
def test_the_line_works_as_its_host_wraps_it(host, around, shell, windows, cli):
    if Path(shell).stem == "sh":
        pytest.skip("these hosts use PowerShell")
    cli("install", "--host", host)
    event = {
        "hook_event_name": "preToolUse",
        "tool_name": "Shell",
        "tool_input": {"command": "rm -rf ~/\u00fc"},
    }
    Path("event.json").write_text(json.dumps(event, ensure_ascii=False), encoding="utf-8-sig")
    done = send(shell, around.replace("LINE", registered_command(host, windows=True)), "rm -rf ~/\u00fc")
    assert done.returncode == 2 and b"files.outside-project" in done.stdout and b"\\u00fc" in done.stdout


@pytest.mark.skipif(not SHELLS["pwsh"], reason="pwsh is not on PATH")
def test_doctor_probes_the_entry_in_powershell(windows, cli, monkeypatch):
    monkeypatch.setenv("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
    cli("install", "--host", "codex")
    checks = json.loads(cli("doctor", "--host", "codex", "--json").stdout)["checks"]
    assert {check["id"] for check in checks if check["status"] == "ok"} >= {"forbidden", "allowed", "empty"}
    assert {check["id"] for check in checks if check["status"] != "ok"} <= {"slow", "untrusted"}


@pytest.mark.parametrize(
    ("host", "file", "key"),
    [
        ("codex", ".codex/hooks.json", "commandWindows"),
        ("copilot", ".github/hooks/cmdguard.json", "powershell"),
        ("windsurf", ".windsurf/hooks.json", "powershell"),
    ],
)
def test_a_host_with_a_key_for_windows_keeps_its_usual_line_too(host, file, key, windows, cli):
    cli("install", "--host", host)
    handler = next(HostSettings.read(HOSTS[host], windows.project / file).hooks()).handler
    assert handler[key] == registered_command(host, windows=True)
    assert handler[HOSTS[host].command_key] == registered_command(host)


@pytest.mark.parametrize("host", sorted(HOSTS.keys() - {"cline"}))
def test_install_is_idempotent_and_uninstall_leaves_nothing(host, windows, cli):
    assert cli("install", "--user", "--host", host).exit_code == 0
    assert "already in" in cli("install", "--user", "--host", host).output
    assert "removed from" in cli("uninstall", "--user", "--host", host).output
    assert "not in any" in cli("uninstall", "--user", "--host", host).output


def test_devin_keeps_its_settings_in_appdata(windows, cli):
    cli("install", "--user", "--host", "devin")
    assert (windows.home / "AppData/Roaming/devin/config.json").exists()


@pytest.mark.parametrize("arguments", [("--managed", "--host", "claude"), ("--user", "--host", "cline")])
def test_what_would_not_work_is_refused(arguments, windows, cli):
    assert cli("install", *arguments).exit_code
    assert not list(windows.home.glob("Documents/Cline/**/PreToolUse"))


@pytest.mark.parametrize("host", ["claude", "qwen", "opencode"])
def test_a_team_shares_one_committed_entry(host, windows, cli, monkeypatch):
    def on(is_windows, *arguments):
        monkeypatch.setattr(platform, "WINDOWS", is_windows)
        return cli(*arguments, "--host", host).output

    on(False, "install")
    assert "PowerShell cannot run it" in on(True, "doctor")
    assert "installed in" in on(True, "install")
    assert "already in" in on(False, "install")
