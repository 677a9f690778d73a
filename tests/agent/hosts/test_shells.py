"""Which shell a command is read as."""

import pytest

from cmdguard._agent.hosts import shells

WINDOWS = {"USERPROFILE": "C:\\Users\\dev", "LOCALAPPDATA": "C:\\Users\\dev\\AppData\\Local"}
BASH, ZSH = {"SHELL": "/bin/bash"}, {"SHELL": "/bin/zsh"}


@pytest.mark.parametrize(
    ("host", "tool", "command", "environ", "dialect"),
    [
        ("claude", "Bash", "ls", BASH, "bash"),
        ("claude", "Bash", "ls", ZSH, "zsh"),
        ("claude", "Bash", "ls", ZSH | {"CLAUDE_CODE_SHELL": "/bin/bash"}, "bash"),
        ("claude", "Bash", "Remove-Item a", BASH | WINDOWS | {"WSL_DISTRO_NAME": "Debian"}, "bash"),
        ("claude", "PowerShell", "ls", BASH, "powershell"),
        ("claude", "PowerShell", "python - <<EOF\nEOF", WINDOWS, "powershell|bash"),
        ("claude", "PowerShell", "echo '<<'", WINDOWS, "powershell"),
        ("claude", "Bash", 'X=dist; rm -rf "$X"; pwsh -c "Get-Date"', WINDOWS, "bash"),
        ("claude", "Bash", "$x = Get-Item a", WINDOWS, "bash|powershell"),
        ("claude", "Bash", 'rm -r "$env:USERPROFILE"', WINDOWS, "bash|powershell"),
        ("gemini", "run_shell_command", "ls", ZSH, "bash"),
        ("gemini", "run_shell_command", "ls", WINDOWS, "powershell"),
        ("copilot", "Bash", "ls", WINDOWS, "powershell"),
        ("codex", "Bash", "ls", WINDOWS, "powershell|bash"),
        ("cursor", "Shell", "ls", ZSH, "zsh"),
        ("vscode", "run_in_terminal", "ls", {"SHELL": "/usr/bin/pwsh"}, "powershell|bash"),
    ],
)
def test_the_host_and_the_environment_choose(host, tool, command, environ, dialect, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    assert "|".join(shells.possible(host, tool, "", command, environ)) == dialect


def test_a_shell_that_the_call_names_is_taken():
    assert shells.possible("devin", "exec", "C:\\Windows\\System32\\CMD.EXE", "dir", BASH) == ("cmd",)


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("$d = 'src'\nRemove-Item $d -Recurse", "files.uncommitted-work"),  # Harmless as bash.
        ("$d = 'dist'\nRemove-Item $d -Recurse", None),
        ("Get-Date; x=src; rm -rf ${x%/}", "files.uncommitted-work"),  # Only bash sees the folder.
        ("if (Test-Path dist) { Remove-Item dist -Recurse }", None),  # Not bash at all.
        ("Get-Date; if true; then git stash clear; fi", "git.stash-clear"),  # Not PowerShell at all.
        ("Get-Date; 'unclosed", "shell.unparsable"),
    ],
)
def test_in_doubt_the_strictest_reading_that_parses_wins(command, rule, hook, monkeypatch):
    for name in WINDOWS:
        monkeypatch.setenv(name, "/nowhere")
    done = hook(command)
    assert f"[{rule}]" in done.stdout if rule else (done.returncode, done.stdout) == (0, "")
