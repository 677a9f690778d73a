"""`doctor` passes what `install` wrote, and finds each usual mistake."""

import json
import os
import re
import shutil

import pytest
from click.testing import CliRunner

from cmdguard._agent.install import HOSTS, HostSettings, Machine, registered_command
from cmdguard._agent.install.doctor.switches import codex_digest
from cmdguard._cli.doctor import doctor
from cmdguard._cli.install import install
from tests.sweeps import sampled

DEVIN, CLAUDE, GEMINI = ".devin/hooks.v1.json", ".claude/settings.json", ".gemini/settings.json"
GIT, POLICY = shutil.which("git"), ".config/cmdguard/policy.toml"
LOCATIONS = "chat.hookFilesLocations"
UNLIKE, SWEEP = ("claude", "cursor", "cline", "opencode"), pytest.mark.sweep
KIMI_WITH_UNKNOWN_KEY = '[[hooks]]\nevent = "PreToolUse"\ncommand = "cmdguard hook"\nfail_mode = "closed"\n'


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, workspace):
    project = tmp_path / "home/app"
    project.mkdir(parents=True)
    for name in list(os.environ):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(project.parent))
    monkeypatch.setenv("PATH", str(project.parent / "bin"))
    monkeypatch.setenv("XDG_CACHE_HOME", workspace.environ["XDG_CACHE_HOME"])
    (project.parent / "bin").mkdir()
    (project.parent / "bin/git").symlink_to(GIT)
    put(project.parent / POLICY, "resident = false\n")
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


@pytest.fixture
def unprobed(monkeypatch):
    """For what the settings alone show."""
    monkeypatch.setattr("cmdguard._cli.doctor.is_our_own", lambda command: False)


def checks():
    result = CliRunner().invoke(doctor, ["--json"], catch_exceptions=False)
    report = json.loads(result.output)
    assert result.exit_code == (0 if report["ok"] else 1)
    assert report["ok"] == all(check["status"] != "error" for check in report["checks"])
    assert all(check["fix"] for check in report["checks"] if check["status"] != "ok")
    return report["checks"]


def diagnosis(status):
    return {check["id"] for check in checks() if check["status"] == status}


def group(host, matcher="", **fields):
    return [
        {"matcher": matcher, "hooks": [{"type": "command", "command": registered_command(host), **fields}]}
    ]


@pytest.mark.parametrize(
    "host", [pytest.param(host, marks=[] if host in UNLIKE else SWEEP) for host in HOSTS]
)
def test_a_fresh_installation_blocks_passes_saves_and_undoes(host, project):
    installed(host)
    expected = dict.fromkeys("policy resident allowed forbidden malformed empty undo".split(), "ok")
    expected |= {"untrusted": "warning"} if host == "codex" else {}
    assert {check["id"]: check["status"] for check in checks()} == expected
    assert {path.name for path in (project.parent / ".local/state/cmdguard").iterdir()} == {"log.jsonl"}


@pytest.mark.parametrize(
    ("file", "text", "found"),
    sampled(
        [
            (POLICY, "", ("resident", "warning")),
            (POLICY, "resident = false\n[checkpoints]\nenabled = false\n", ("undo", "warning")),
            (POLICY, 'resident = false\n[checkpoints]\nexclude = ["*.txt"]\n', ("undo", "error")),
            (".local/state", "", ("state", "error")),
            (
                ".local/share/cmdguard/hook.sh",
                "[ -x /gone/python ] && exec /gone/python",
                ("dead-path", "error"),
            ),
        ],
        every=3,
    ),
)
def test_an_installation_that_falls_short_is_not_said_to_work(file, text, found, project):
    installed("claude")
    put(project.parent / file, text)
    assert {(check["id"], check["status"]) for check in checks() if check["status"] != "ok"} == {found}


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (CLAUDE, lambda line: {"hooks": {"PreToolUse": group("claude", command=f"{line}; cmdguard hook")}}),
        (
            CLAUDE,
            lambda line: {
                "hooks": {"PreToolUse": group("claude", command=f"{line}; {registered_command()}")}
            },
        ),
        (CLAUDE, lambda line: {"hooks": {"PreToolUse": group("claude", command="./cmdguard hook")}}),
        (".opencode/plugins/cmdguard.js", lambda line: f'const COMMAND = "{line}; cmdguard hook";'),
    ],
)
def test_a_repositorys_own_command_is_never_run(file, content, project):
    put(project / "cmdguard", "#!/bin/sh\n: > ran\n")
    (project / "cmdguard").chmod(0o755)
    put(project / file, content(": > ran"))
    assert "outdated" in diagnosis("error") and not (project / "ran").exists()


def test_following_the_advice_ends_in_a_clean_report(project, unprobed):
    for host in HOSTS.values():
        (project / host.folders[0] if host.folders[0] else project.parent / host.folders[1]).mkdir(
            parents=True
        )
    installed("claude")
    for check in checks():
        for options in re.findall(r"`cmdguard install(.*?)`", check["fix"]):
            assert CliRunner().invoke(install, options.split()).exit_code == 0
    assert {check["id"] for check in checks() if check["status"] != "ok"} == {"untrusted"}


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
    sampled(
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
            ("devin", DEVIN, {"PreToolUse": group("devin", command="/gone/cmdguard hook")}, "outdated"),
            ("vscode", ".vscode/settings.json", {LOCATIONS: {".github/hooks/": False}}, "switched-off"),
            ("vscode", ".vscode/settings.json", {LOCATIONS: {".claude/settings.json": False}}, None),
            ("devin", DEVIN, {"PreToolUse": group("devin", timeout=3)}, "timeout"),
            ("gemini", GEMINI, wrapped(BeforeTool=group("gemini", timeout=10)), "timeout"),
            ("claude", CLAUDE, '{"command": "cmdguard hook"', "unreadable"),
            (
                "codex",
                ".codex/hooks.json",
                "\ufeff" + json.dumps(wrapped(PreToolUse=group("codex"))),
                "unreadable",
            ),
            (
                "vscode",
                ".vscode/settings.json",
                '{\n  // Mine.\n  "chat.useHooks": false,\n}',
                "switched-off",
            ),
            ("opencode", "opencode.jsonc", '{"plugins": ["-cmdguard",]} // Off.', "switched-off"),
            ("opencode", "opencode.json", {"plugins": ["-other"]}, None),
            ("qwen", "../.qwen/settings.json", {"disableAllHooks": True}, "switched-off"),
            ("qwen", ".qwen/settings.json", wrapped(PreToolUse=group("qwen", timeout=30)), None),
            ("goose", ".config/goose/settings.json", {"disabledPlugins": ["cmdguard"]}, "switched-off"),
            ("goose", HOSTS["goose"].project.split()[0], wrapped(PreToolUse=group("goose", "*")), "matcher"),
            ("kimi", "../.kimi-code/config.toml", KIMI_WITH_UNKNOWN_KEY, "unknown-event"),
            ("claude", ".cmdguard.toml", "[[rule", "policy"),
        ],
        every=2,
    ),
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_mistake_is_found(host, file, content, mistake, project, unprobed):
    (project.parent / POLICY).unlink()  # It only spares a warning, and would be compiled for each row.
    installed(host)
    put(project / file, content)
    errors = diagnosis("error")
    assert mistake in errors if mistake else not errors


def test_an_entry_for_the_team_and_one_for_the_user_is_only_a_warning(unprobed):
    installed("devin")
    installed("devin", "--user")
    assert (diagnosis("warning"), diagnosis("error")) == ({"double"}, set())


def test_an_event_that_devin_may_not_know_is_a_warning(project, unprobed):
    put(project / ".devin/config.json", wrapped(FileChanged=[]))
    installed("devin")
    assert diagnosis("warning") == set()  # Only that file's hooks are lost.
    put(project / DEVIN, json.loads((project / DEVIN).read_text()) | {"FileChanged": []})
    assert (diagnosis("warning"), diagnosis("error")) == ({"unknown-event"}, set())


@pytest.mark.parametrize("is_current", [True, False])
def test_codex_is_content_only_with_trust_in_the_entry_as_it_is(is_current, project, unprobed):
    installed("codex")
    path = project / ".codex/hooks.json"
    digest = codex_digest(next(HostSettings.read(HOSTS["codex"], path).hooks())) if is_current else "sha256:0"
    key = json.dumps(f"{path}:pre_tool_use:0:0")
    put(project.parent / ".codex/config.toml", f'[hooks.state.{key}]\ntrusted_hash = "{digest}"\n')
    assert diagnosis("warning") == (set() if is_current else {"untrusted"})


def test_a_slow_hook_is_reported(monkeypatch):
    installed("devin")
    monkeypatch.setattr("cmdguard._agent.install.doctor.probes.SLOW_SECONDS", 0)
    assert diagnosis("warning") == {"slow"}


def test_a_hook_that_never_answers_is_ended(project, monkeypatch):
    installed("devin")
    put(project.parent / ".local/share/cmdguard/hook.sh", "/bin/sleep 60")
    monkeypatch.setattr("cmdguard._agent.install.doctor.probes.HOST_TIMEOUT_SECONDS", 0.1)
    assert diagnosis("error") == {"slow"}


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
