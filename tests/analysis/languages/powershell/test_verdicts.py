"""PowerShell and cmd meet the same rules as bash."""

import codecs
import json

import pytest

import cmdguard
from tests.analysis.languages.powershell import texts
from tests.sweeps import sampled

CLEAN = """\
[CmdletBinding(SupportsShouldProcess)]
param([string]$Path = 'dist', [switch]$All)
$root = Split-Path $PSScriptRoot -Parent
Remove-Item (Join-Path $root $Path) -Recurse
if ($All) { git clean -fdx }
Remove-Item (Get-Setting).Cache -Recurse
exit 0
"""
BATCH = """\
@echo off
setlocal
set "ROOT=%~dp0.."
if "%~1"=="" goto usage
call :remove "%ROOT%\\%~1"
if /i "%2"=="all" git clean -fdx
goto :eof
:usage
echo Name a folder.
exit /b 1
:remove
rd /s /q "%~1"
exit /b
"""


@pytest.mark.parametrize(
    ("shell", "rule", "command"),
    sampled([(shell, *case) for shell in ("powershell", "cmd") for case in texts.cases(shell)], every=4),
)
def test_a_command_meets_its_rule(shell, rule, command, fired):
    rules = fired(command, shell=shell)
    assert not rules if rule == "allow" else rule in rules


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["plain", "bom-crlf", "utf-16"],
)
def test_a_script_is_followed_with_its_arguments(save, own, fired):
    (own.project / "scripts/clean.ps1").write_bytes(save(CLEAN))
    (own.project / "scripts/clean.bat").write_bytes(save(BATCH))
    for shell, command, rules in [
        ("powershell", r".\scripts\clean.ps1", set()),
        ("powershell", r".\scripts\clean -p src", {"files.uncommitted-work"}),
        ("powershell", r".\scripts\clean.ps1 src -WhatIf", set()),
        ("powershell", r"& .\scripts\clean.ps1 -All:$false; git stash clear", {"git.stash-clear"}),
        ("bash", "pwsh -NoProfile -File scripts/clean.ps1 -All", {"git.clean"}),
        ("bash", "pwsh scripts/clean.ps1 -Path build", set()),
        ("powershell", r".\scripts\clean.bat", set()),
        ("powershell", r".\scripts\clean.bat src", {"files.uncommitted-work"}),
        ("bash", "./scripts/clean.bat dist", set()),
        ("cmd", r"scripts\clean dist all", {"git.clean"}),
    ]:
        assert fired(command, shell=shell) == rules, command


def test_a_batch_file_goes_through_all_its_arguments(own, fired):
    (own.project / "a.bat").write_text(':next\nif "%1"=="" goto :eof\nrd /s /q %1\nshift\ngoto next\n')
    assert fired("a.bat dist build node_modules", shell="cmd") == set()
    assert fired("a.bat dist build node_modules src", shell="cmd") == {"files.uncommitted-work"}


def test_what_is_readable_in_a_broken_script_is_judged(own, fired):
    (own.project / "a.ps1").write_text("npm test <in\ngit stash clear\n")
    assert fired("./a.ps1", shell="powershell") == {"git.stash-clear"}


def test_a_script_that_takes_too_many_steps_is_skimmed_to_its_end(own, fired):
    loops = "foreach ($a in 1, 2, 3, 4, 5, 6, 7, 8) { " * 6 + "npm test" + " }" * 6
    (own.project / "a.ps1").write_text(f"function Drop {{ git stash clear }}\n{loops}\nDrop\n")
    assert fired("./a.ps1", shell="powershell") == {"git.stash-clear"}


def test_a_policy_can_name_a_cmdlet_and_its_parameters(own, fired):
    (own.project / ".cmdguard.toml").write_text(
        'version = 1\n[[rule]]\nid = "team.force"\nverdict = "ask"\nreason = "is forced."\ninstead = "Ask."\n'
        'match = { command = "Remove-Item", with = "-Force" }\n'
    )
    assert fired("del dist -fo", shell="powershell") == {"team.force"}
    assert fired("del dist", shell="powershell") == set()


def test_the_command_line_takes_the_shell(cli):
    command = "ri src -Recurse"
    assert cli("check", command).exit_code == 0
    assert cli("check", "--shell", "PowerShell", command).exit_code == 1
    assert "files.uncommitted-work" in cli("explain", "--shell", "pwsh", command).output
    assert cli("check", "--shell", "csh", command).exit_code == 2
    lines = [{"command": command, "shell": shell} for shell in (None, "bash", "csh", 7)]
    answers = cli("check", "--jsonl", "--shell", "powershell", input="\n".join(map(json.dumps, lines)))
    found = [(each["verdict"], "error" in each) for each in map(json.loads, answers.output.splitlines())]
    assert found == [("block", False), ("allow", False), ("block", True), ("block", True)]


def test_the_library_refuses_a_shell_that_it_does_not_know(here):
    with pytest.raises(ValueError, match="'csh' is not one of bash"):
        cmdguard.check("ls", shell="csh")
