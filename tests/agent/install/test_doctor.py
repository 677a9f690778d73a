"""`doctor` passes what `install` wrote, and finds each usual mistake."""

import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from cmdguard._agent.install import HOSTS, Machine, registered_command
from cmdguard._agent.install.doctor.registration import examine
from cmdguard._cli.doctor import doctor
from cmdguard._cli.install import install

DEVIN, CLAUDE, GEMINI = ".devin/hooks.v1.json", ".claude/settings.json", ".gemini/settings.json"
KIMI_WITH_UNKNOWN_KEY = '[[hooks]]\nevent = "PreToolUse"\ncommand = "cmdguard hook"\nfail_mode = "closed"\n'


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    project = tmp_path / "home/app"
    project.mkdir(parents=True)
    for name in list(os.environ):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(project.parent))
    monkeypatch.setenv("PATH", str(project.parent / "bin"))
    monkeypatch.setenv("CC", "false")  # No client, and so no server.
    monkeypatch.chdir(project)
    monkeypatch.setattr(Machine, "around", lambda *_: Machine(project, os.environ, tmp_path / "root"))
    monkeypatch.setattr("cmdguard._agent.install.doctor.probes.SLOW_SECONDS", 60)
    return project


def installed(host, *options):
    options = options if HOSTS[host].project else ["--user"]
    assert CliRunner().invoke(install, ["--host", host, *options]).exit_code == 0


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def diagnosis(status):
    result = CliRunner().invoke(doctor, ["--json"], catch_exceptions=False)
    report = json.loads(result.output)
    assert result.exit_code == (0 if report["ok"] else 1)
    assert report["ok"] == all(check["status"] != "error" for check in report["checks"])
    assert all(check["fix"] for check in report["checks"] if check["status"] != "ok")
    return {check["id"] for check in report["checks"] if check["status"] == status}


def group(host, matcher="", **fields):
    return [
        {"matcher": matcher, "hooks": [{"type": "command", "command": registered_command(host), **fields}]}
    ]


@pytest.mark.parametrize("host", HOSTS)
def test_a_fresh_installation_passes_all_four_probes(host):
    installed(host)
    assert diagnosis("ok") - {"resident"} == {"policy", "allowed", "forbidden", "malformed", "empty"}
    assert diagnosis("error") == set()
    assert diagnosis("warning") == ({"untrusted"} if host == "codex" else set())


def test_no_hook_is_a_failure():
    result = CliRunner().invoke(doctor)
    assert result.exit_code == 1
    assert "Fix: Run `cmdguard install`." in result.output


@pytest.mark.parametrize(("host", "works"), [("claude", True), ("codex", False)])
def test_a_hook_that_its_host_would_skip_is_not_said_to_work(host, works):
    installed(host)
    assert CliRunner().invoke(doctor).output.endswith("The hook works.\n") == works


def wrapped(**events):
    return {"hooks": events}


@pytest.mark.parametrize(
    ("host", "file", "content", "mistake"),
    [
        ("claude", CLAUDE, wrapped(PostToolUse=group("claude")), "wrong-event"),
        ("gemini", GEMINI, wrapped(PreToolUse=group("gemini")), "wrong-event"),
        ("claude", CLAUDE, {"PreToolUse": group("claude")}, "wrong-shape"),
        ("claude", CLAUDE, wrapped(PreToolUse=group("claude", "Bas")), "matcher"),
        ("claude", CLAUDE, wrapped(PreToolUse=group("claude", "Bas.*")), None),
        ("claude", CLAUDE, wrapped(PreToolUse=group("claude", "(")), "matcher"),
        ("devin", DEVIN, {"PreToolUse": group("devin", "Bash")}, "matcher"),
        ("devin", DEVIN, {"PreToolUse": group("devin", "exec")}, None),
        ("devin", DEVIN, wrapped(PreToolUse=group("devin")), "wrapper"),
        ("devin", DEVIN, {"PreToolUse": group("devin"), "PreCompact": []}, "unknown-event"),
        ("devin", DEVIN, {"PreToolUse": group("devin"), "PostCompaction": []}, None),
        ("windsurf", ".devin/config.json", {}, "wrong-file"),
        ("devin", ".devin/hooks.json", {"PreToolUse": group("devin")}, "wrong-file"),
        ("claude", ".devin/config.json", {}, "matcher"),
        ("claude", ".claude/settings.local.json", {"disableAllHooks": True}, "switched-off"),
        ("claude", ".claude/settings.local.json", {"disableAllHooks": False}, None),
        ("codex", ".codex/config.toml", "[features]\nhooks = false", "switched-off"),
        ("gemini", f"../{GEMINI}", {"hooksConfig": {"enabled": False}}, "switched-off"),
        ("gemini", f"../{GEMINI}", {"hooksConfig": {"disabled": ["cmdguard"]}}, "switched-off"),
        ("copilot", ".github/copilot/settings.json", {"disableAllHooks": True}, "switched-off"),
        ("devin", DEVIN, {"PreToolUse": group("devin") * 2}, "double"),
        ("devin", ".devin/config.json", wrapped(PreToolUse=group("devin")), "double"),
        ("devin", DEVIN, {"PreToolUse": group("devin", command="/gone/cmdguard hook")}, "dead-path"),
        (
            "devin",
            "../.local/share/cmdguard/hook.sh",
            "[ -x /gone/python ] && exec /gone/python",
            "dead-path",
        ),
        ("devin", DEVIN, {"PreToolUse": group("devin", command="true || cmdguard hook")}, "forbidden"),
        ("devin", DEVIN, {"PreToolUse": group("devin", timeout=3)}, "timeout"),
        ("gemini", GEMINI, wrapped(BeforeTool=group("gemini", timeout=10)), "timeout"),
        ("claude", CLAUDE, '{"command": "cmdguard hook"', "unreadable"),
        (
            "codex",
            ".codex/hooks.json",
            "\ufeff" + json.dumps(wrapped(PreToolUse=group("codex"))),
            "unreadable",
        ),
        ("vscode", ".vscode/settings.json", '{\n  // Mine.\n  "chat.useHooks": false,\n}', "switched-off"),
        ("qwen", "../.qwen/settings.json", {"disableAllHooks": True}, "switched-off"),
        ("qwen", ".qwen/settings.json", wrapped(PreToolUse=group("qwen", timeout=30)), None),
        ("goose", ".config/goose/settings.json", {"disabledPlugins": ["cmdguard"]}, "switched-off"),
        ("goose", HOSTS["goose"].project.split()[0], wrapped(PreToolUse=group("goose", "*")), "matcher"),
        ("kimi", "../.kimi-code/config.toml", KIMI_WITH_UNKNOWN_KEY, "unknown-event"),
        ("claude", ".cmdguard.toml", "[[rule", "policy"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_mistake_is_found(host, file, content, mistake, project):
    installed(host)
    put(project / file, content)
    errors = diagnosis("error")
    assert mistake in errors if mistake else not errors


def test_an_entry_for_the_team_and_one_for_the_user_is_only_a_warning():
    installed("devin")
    installed("devin", "--user")
    assert (diagnosis("warning"), diagnosis("error")) == ({"double"}, set())


def test_codex_is_content_once_it_has_recorded_trust(project):
    installed("codex")
    keys = [json.dumps(f"{project}/.codex/hooks.json:pre_tool_use:{entry}:0") for entry in (0, 1)]
    records = "".join(f'[hooks.state.{key}]\ntrusted_hash = "sha256:0"\n' for key in keys)
    put(project.parent / ".codex/config.toml", records)
    assert diagnosis("warning") == set()


def test_a_slow_hook_is_reported(monkeypatch):
    installed("devin")
    monkeypatch.setattr("cmdguard._agent.install.doctor.probes.SLOW_SECONDS", 0)
    assert diagnosis("warning") == {"slow"}


def test_a_hook_that_never_answers_is_ended(project, monkeypatch):
    put(project / DEVIN, {"PreToolUse": group("devin", command="/bin/sleep 60; cmdguard hook")})
    monkeypatch.setattr("cmdguard._agent.install.doctor.probes.TIMEOUT_SECONDS", 0.1)
    assert diagnosis("error") == {"slow"}


@pytest.mark.parametrize(
    "host", ["claude", "codex", "gemini", "copilot", "cursor", "devin", "windsurf", "opencode"]
)
def test_an_entry_of_the_first_release_is_too_narrow_until_it_is_installed_again(host, project):
    machine, old = Machine(project, os.environ), Path(__file__).parents[2] / "data/release-0.1.0/entries"
    put(machine.target(HOSTS[host], "project"), next(old.glob(f"{host}-project.*")).read_text())
    live, checks = examine(HOSTS[host], machine)
    assert live and [check.id for check in checks if "MCP tools" in check.message] == ["matcher"]
    installed(host)
    assert {check.id for check in examine(HOSTS[host], machine)[1]} <= {"untrusted"}


def test_a_projects_file_hides_the_users_entry_from_openhands(project):
    installed("openhands", "--user")
    put(project / ".openhands/hooks.json", {})
    assert "wrong-file" in diagnosis("error")


def test_a_script_that_is_not_executable_is_found_and_mended(project):
    installed("cline")
    (project / ".clinerules/hooks/PreToolUse").chmod(0o644)
    assert diagnosis("error") == {"not-executable"}
    installed("cline")
    assert os.access(project / ".clinerules/hooks/PreToolUse", os.X_OK)
