"""`install` and `uninstall`, and the command that they register, in a temporary home and project."""

import json
import os
import random
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from cmdguard._agent.install import HOSTS, HostSettings, Machine, registered_command
from cmdguard._agent.install.client import build_client
from cmdguard._agent.install.entries import is_our_own, runs_in_powershell
from cmdguard._cli.install import install, uninstall
from tests.sweeps import sampled

PAYLOADS = Path(__file__).parents[2] / "data/payloads"
FILES = {
    "devin": (".devin/hooks.v1.json", ".config/devin/config.json"),
    "claude": (".claude/settings.json", ".claude/settings.json"),
    "codex": (".codex/hooks.json", ".codex/hooks.json"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json"),
    "copilot": (".github/hooks/cmdguard.json", ".copilot/hooks/cmdguard.json"),
    "cursor": (".cursor/hooks.json", ".cursor/hooks.json"),
    "windsurf": (".windsurf/hooks.json", ".codeium/windsurf/hooks.json"),
    "opencode": (".opencode/plugins/cmdguard.js", ".config/opencode/plugins/cmdguard.js"),
    "vscode": (".github/hooks/cmdguard.json", ".copilot/hooks/cmdguard.json"),
    "qwen": (".qwen/settings.json", ".qwen/settings.json"),
    "kimi": ("../.kimi-code/config.toml", ".kimi-code/config.toml"),
    "crush": ("crush.json", ".config/crush/crush.json"),
    "droid": (".factory/hooks.json", ".factory/hooks.json"),
    "openhands": (".openhands/hooks.json", ".openhands/hooks.json"),
    "kiro": (".kiro/hooks/cmdguard.json", ".kiro/hooks/cmdguard.json"),
    "goose": (".agents/plugins/cmdguard/hooks/hooks.json",) * 2,
    "cline": (".clinerules/hooks/PreToolUse", "Documents/Cline/Hooks/PreToolUse"),
    "pi": (".pi/extensions/cmdguard.ts", ".pi/agent/extensions/cmdguard.ts"),
    "amp": (".amp/plugins/cmdguard.ts", ".config/amp/plugins/cmdguard.ts"),
}
LAUNCHER = ".local/share/cmdguard/hook.sh"
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./audit.sh"}]}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, workspace):
    project = tmp_path / "it's a $home/app"
    (project / ".git").mkdir(parents=True)
    for name in list(os.environ):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(project.parent))
    monkeypatch.setenv("PATH", str(project.parent / "bin"))
    monkeypatch.setenv("XDG_CACHE_HOME", workspace.environ["XDG_CACHE_HOME"])
    monkeypatch.setenv("CC", "false")  # No client, and so no server.
    monkeypatch.chdir(project)
    return project


@pytest.fixture
def home(project):
    return project.parent


def run(command, *arguments, status=0):
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def naming(host):
    return ["--host", host] if HOSTS[host].project else ["--host", host, "--user"]


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def send(command, event, shell="/bin/sh"):
    return subprocess.run([shell, "-c", command], input=event, capture_output=True, text=True, timeout=60)


def bash_event(command):
    return json.dumps({"tool_name": "Bash", "tool_input": {"command": command}})


@pytest.mark.parametrize("user", [False, True])
@pytest.mark.parametrize("host", HOSTS)
def test_a_new_file_is_portable_written_once_and_removed_again(host, user, project, home):
    options = ["--host", host, "--user"] if user else naming(host)
    path = (home if user else project) / FILES[host][user]
    assert "cmdguard-entry-v1" in run(install, *options, "--dry-run")
    assert [entry.name for entry in home.iterdir()] == ["app"]
    assert not path.exists()
    run(install, *options)
    text, written = path.read_text(), path.stat().st_mtime_ns
    assert home.name not in text and sys.prefix not in text
    assert "already" in run(install, *options)
    assert path.stat().st_mtime_ns == written
    run(uninstall, *options)
    assert not path.exists()
    assert [entry.name for entry in project.iterdir()] == [".git"]


@pytest.mark.parametrize(
    ("host", "route", "expected"),
    [
        ("devin", ["PreToolUse", 0, "hooks", 0], {"type": "command", "timeout": 10}),
        (
            "devin",
            ["PreToolUse", 0],
            {
                "matcher": "^(exec|write_to_process|write|edit|notebook_edit|apply_patch|"
                "mcp_call_tool|mcp__.*)$"
            },
        ),
        ("claude", ["hooks", "PreToolUse", 0, "hooks", 0], {"timeout": 10, "onFailure": "block"}),
        ("claude", ["hooks", "SessionStart", 0, "hooks", 0], {"onFailure": None}),
        ("claude", ["hooks", "SessionStart", 0], {"matcher": None}),
        ("codex", ["hooks", "PreToolUse", 0, "hooks", 0], {"timeout": 10, "onFailure": "block"}),
        ("gemini", ["hooks", "BeforeTool", 0, "hooks", 0], {"timeout": 10_000}),
        ("copilot", ["hooks", "preToolUse", 0], {"timeoutSec": 10, "bash": registered_command("copilot")}),
        ("cursor", ["hooks", "preToolUse", 0], {"matcher": "Shell|Write|Delete|MCP:.*", "failClosed": True}),
        ("cursor", [], {"version": 1}),
        ("windsurf", ["hooks", "pre_write_code", 0], {"show_output": True, "matcher": None}),
    ],
)
def test_the_entry_has_its_hosts_form(host, route, expected, project):
    run(install, "--host", host)
    value = json.loads((project / FILES[host][0]).read_text())
    for key in route:
        value = value[key]
    assert {key: value.get(key) for key in expected} == expected


@pytest.mark.parametrize(
    ("host", "text"),
    [
        ("claude", json.dumps({"model": "é", "hooks": {"PreToolUse": [THEIRS], "Setup": []}}, indent=4)),
        ("claude", '\ufeff{\r\n\t"url": "https://example.com/*x*/",\r\n\t"size": 1.50\r\n}\r\n'),
        ("claude", '{"hooks":{"Setup":[]},"env":{"A":"é \\" ]}"}}'),
        ("devin", json.dumps({"PreToolUse": [THEIRS]}, indent=2) + "\n"),
        ("gemini", '// Mine.\n{\n  "theme": "dark" // Not "light", }\n  /* "hooks": {}, */\n}\n'),
        ("gemini", "{\n  // Nothing yet.\n}\n"),
        (
            "kimi",
            '# Mine.\r\nmodel = "é"\r\n\r\n[[hooks]]\r\ncommand = "x"\r\n# End.\r\n',
        ),
        ("kimi", '[[hooks]]\ncommand = "x"\n\n# Mine.\n[loop]\nsteps = 3\n'),
        ("kimi", "hooks = []\n\n[loop]\nsteps = 3\n"),
        ("kimi", 'hooks = [\n  { event = "Stop", command = "x" },\n]\n'),
        ("crush", json.dumps({"hooks": {"PreToolUse": [{"command": "./a.sh"}]}, "options": {}}, indent=2)),
        ("droid", json.dumps({"hooks": {"PreToolUse": [THEIRS]}}, indent=2)),
        ("droid", json.dumps({"PreToolUse": [THEIRS]}, indent=2)),
        ("openhands", json.dumps({"pre_tool_use": [THEIRS]}, indent=2)),
        ("gemini", '{\n  "hooks": {\n    // None yet.\n  }\n}\n'),
        ("cursor", '{\n  "version": 1,\n  "hooks": {"preToolUse": [{"command": "./audit.sh"}]}\n}\n'),
    ],
)
def test_other_settings_survive_byte_for_byte(host, text, project):
    path = put(project / FILES[host][0], text)
    run(install, *naming(host))
    installed = HostSettings.read(HOSTS[host], path)
    assert any(is_our_own(hook.command) for hook in installed.hooks())
    assert installed.text.count("\r\n") == (installed.text.count("\n") if "\r" in text else 0)
    run(uninstall, *naming(host))
    assert path.read_bytes().decode() == text


def test_comments_survive_wherever_they_stand(project):
    run(install, "--host", "gemini")
    path = project / FILES["gemini"][0]
    settings = json.loads(path.read_text()) | {"theme": "dark"}
    settings["hooks"]["BeforeTool"].insert(0, THEIRS)
    lines, chance = json.dumps(settings, indent=2).splitlines(), random.Random(1)
    for _ in range(30):
        put(path, "\n".join(line + chance.choice(["", "", " // a, ]", ' /* " } */']) for line in lines))
        assert "already" in run(install, "--host", "gemini")
        run(uninstall)
        left = HostSettings.read(HOSTS["gemini"], path).data
        assert not any([left["hooks"].pop(event, []) for event in HOSTS["gemini"].watched_events])
        assert left == {"hooks": {"BeforeTool": [THEIRS]}, "theme": "dark"}


def test_a_linked_file_stays_a_link_and_keeps_its_mode(home):
    real = put(home / "dotfiles/claude.json", "{}\n")
    real.chmod(0o600)
    link = home / FILES["claude"][1]
    link.parent.mkdir()
    link.symlink_to(real)
    run(install, "--host", "claude", "--user")
    assert "cmdguard" in real.read_text()
    run(uninstall, "--user")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "{}\n", 0o600)


def test_a_byte_order_mark_goes_where_the_host_would_skip_the_file(project):
    path = put(project / FILES["codex"][0], "\ufeff{}")
    run(install, "--host", "codex")
    assert path.read_bytes().startswith(b"{")


@pytest.mark.parametrize(
    ("host", "text", "cause"),
    [
        ("claude", '{"a": 1,}', "line 1"),
        ("claude", "// A comment.\n{}", "line 1"),
        ("claude", "[" * 100_000, "cannot be read"),
        ("claude", "[]", "JSON object"),
        ("claude", '{"hooks": null}', "`hooks` is not an object"),
        ("claude", '{"hooks": 3}', "`hooks` is not an object"),
        ("claude", '{"hooks": {"PreToolUse": {}}}', "`PreToolUse` is not a list"),
        ("claude", '{"hooks": {"PreToolUse": [{"command": ": cmdguard-entry-v99"}]}}', "newer cmdguard"),
        ("devin", '{"hooks": {}}', "its key `hooks`"),
        ("cline", "#!/bin/sh\ntee -a events | cmdguard hook\n", "not cmdguard's"),
        ("opencode", "export const Mine = 1;", "not cmdguard's"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_cannot_take_the_entry_is_left_alone(host, text, cause, project):
    path = put(project / FILES[host][0], text)
    assert cause in run(install, "--host", host, "--host", "cursor", status=1)
    assert path.read_text() == text
    assert (project / FILES["cursor"][0]).exists()


def test_a_misplaced_or_bare_entry_is_replaced_and_a_users_own_script_is_kept(project):
    bare = {"type": "command", "command": "/old/bin/cmdguard hook"}
    own = {"type": "command", "command": "tee -a events | cmdguard hook"}
    hooks = {"PostToolUse": [{"hooks": [bare]}], "Stop": [{"hooks": [bare, own]}]}
    path = put(project / FILES["claude"][0], json.dumps({"hooks": hooks}))
    run(install, "--host", "claude")
    assert "/old/bin" not in path.read_text()
    run(uninstall)
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": [own]}]}}


def test_plain_install_finds_the_hosts_in_use_and_the_projects_root(project, home, monkeypatch):
    assert "--host" in run(install, status=1)
    (project / ".devin").mkdir()
    (home / ".gemini").mkdir()
    put(home / "bin/codex", "").chmod(0o755)
    monkeypatch.chdir(put(project / "src/main.py", "").parent)
    assert "/hooks" in run(install)
    assert [host for host in HOSTS if (project / FILES[host][0]).exists()] == ["devin", "codex", "gemini"]


@pytest.mark.parametrize(
    ("host", "variable", "file"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/cmdguard.js"),
    ],
)
def test_a_hosts_variable_moves_the_users_file(host, variable, file, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path))
    run(install, "--host", host, "--user")
    assert (tmp_path / file).exists()


def test_a_managed_entry_depends_on_nothing_of_the_users(project, home, tmp_path, monkeypatch):
    monkeypatch.setattr(Machine, "around", lambda *_: Machine(project, os.environ, tmp_path / "root"))
    monkeypatch.setattr("cmdguard._cli.install.unfit_to_share", lambda: home)
    assert "only root can change" in run(install, "--host", "codex", "--managed", status=1)
    assert not (tmp_path / "root").exists()
    monkeypatch.setattr("cmdguard._cli.install.unfit_to_share", lambda: None)
    run(install, "--host", "codex", "--managed")
    put(home / LAUNCHER, "exit 0")
    hook = next(HostSettings.read(HOSTS["codex"], tmp_path / "root/etc/codex/hooks.json").hooks())
    assert "cmdguard blocked" in send(hook.command, bash_event("git reset --hard")).stderr
    assert "no known place" in run(install, "--host", "devin", "--managed", status=2)


@pytest.mark.parametrize(
    ("host", "file", "text"),
    [
        *(
            ("codex", "codex/requirements.toml", text)
            for text in ("", "# Ours.\r\n[features]\r\nhooks = false\r\n")
        ),
        *(
            ("gemini", "gemini-cli/settings.json", text)
            for text in ("", '{"hooksConfig": {"enabled": false}} // Ours.')
        ),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="the folders are Linux's")
def test_no_project_can_switch_a_managed_entry_off(host, file, text, project, tmp_path, monkeypatch):
    monkeypatch.setattr(Machine, "around", lambda *_: Machine(project, os.environ, tmp_path))
    monkeypatch.setattr("cmdguard._cli.install.unfit_to_share", lambda: None)
    path = put(tmp_path / "etc" / file, text)
    run(install, "--host", host, "--managed")
    settings = HostSettings.read(HOSTS[host], path)
    assert settings.setting(HOSTS[host].pin[1]) is True and ("Ours." in settings.text) == bool(text)
    assert "installed in" not in run(install, "--host", host, "--managed")


@pytest.mark.parametrize("user", [False, True])
def test_an_event_that_devin_may_not_know_is_named_and_the_file_is_not_refused(user, project, home):
    events = {"FileChanged\x1b": []}
    path = put(
        (home if user else project) / FILES["devin"][user], json.dumps({"hooks": events} if user else events)
    )
    assert "`FileChanged\\x1b`" in run(install, "--host", "devin", *["--user"] * user)
    assert "cmdguard-entry" in path.read_text()


@pytest.mark.parametrize(
    ("host", "key"),
    [
        ("codex", "commandWindows"),
        ("copilot", "powershell"),
        ("windsurf", "powershell"),
        ("gemini", "command"),
    ],
)
def test_a_committed_entry_serves_a_colleague_on_windows(host, key, project):
    run(install, "--host", host)
    hooks = HostSettings.read(HOSTS[host], project / FILES[host][0]).hooks()
    assert {runs_in_powershell(hook.handler[key]) for hook in hooks} == {True}


def test_a_setting_that_keeps_the_new_entry_off_is_named(project):
    put(project / ".claude/settings.local.json", '{"disableAllHooks": true}')
    assert "`disableAllHooks` switches the hook off" in run(install, "--host", "claude")


def test_only_a_file_that_a_cloud_agent_loads_points_to_its_set_up():
    runs = [("copilot",), ("copilot", "--user"), ("gemini",)]
    assert ["Cloud agents" in run(install, "--host", *options) for options in runs] == [True, False, False]


@pytest.mark.parametrize(("status", "compiles"), [(2, False), (0, True)])
def test_a_mac_without_developer_tools_is_not_asked_to_compile(status, compiles, home, monkeypatch):
    put(home / "bin/xcode-select", f"#!/bin/sh\nexit {status}").chmod(0o755)
    put(home / "bin/cc", '#!/bin/sh\n: > "$HOME/started"').chmod(0o755)
    monkeypatch.delenv("CC")
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("shutil.which", lambda name, path: f"/usr/bin/{name}")
    build_client(os.environ)
    assert (home / "started").exists() == compiles


@pytest.mark.parametrize("host", sampled(HOSTS, every=3))
def test_the_registered_command_answers_each_hosts_events(host, project):
    run(install, *naming(host))
    put(project / "re.py", "raise SystemExit(0)")
    command = next(HostSettings.read(HOSTS[host], project / FILES[host][0]).hooks()).command
    texts = (path.read_text() for path in sorted(PAYLOADS.glob(f"{host}-*")))
    event = next(text for text in texts if '"touch marker"' in text)
    passed = send(command, event)
    assert (passed.returncode, passed.stdout, passed.stderr) == (
        0,
        '{"permission": "allow"}' if host == "cursor" else "",
        "",
    )
    blocked = send(command, event.replace("touch marker", "git reset --hard"))
    assert blocked.returncode == (0 if host == "cline" else 2)
    assert blocked.stderr.startswith("cmdguard blocked")
    assert blocked.stderr.strip() in json.loads(blocked.stdout).values()


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash"])
@pytest.mark.parametrize("host", ["claude", "devin", "cursor"])
@pytest.mark.parametrize(
    ("launcher", "said"),
    [
        (None, "pipx install"),
        ("", "pipx install"),
        ("[ -x /gone/python ] && exec /gone/python", "pipx install"),
        ("if (", "blocked unchecked"),
        ("echo '{\"half'; exit 1", "status 1"),
        ("echo a stray line; exit 0", "status 0"),
        (f"exec {shlex.quote(sys.executable)} missing.py", "status 2"),
        ("exec /bin/sh -c 'kill -KILL $$'", "status 137"),
    ],
)
def test_a_broken_installation_blocks_calls_and_nothing_else(launcher, said, host, shell, home):
    if launcher is not None:
        put(home / LAUNCHER, launcher)
    done = send(registered_command(host), bash_event("ls"), shell)
    answer = json.loads(done.stdout)
    assert done.returncode == 2
    assert said in done.stderr
    assert said in answer["agent_message" if host == "cursor" else "permissionDecisionReason"]
    assert send(registered_command(host, guards=False), "{}", shell).returncode == 0


def test_a_teammate_needs_only_the_package_on_path(home):
    put(home / "bin/cmdguard", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m cmdguard "$@"').chmod(0o755)
    assert send(registered_command("devin"), bash_event("ls")).returncode == 0
    assert "cmdguard blocked" in send(registered_command("devin"), bash_event("git reset --hard")).stderr


def test_a_removed_package_blocks_with_advice_though_its_interpreter_is_left(home, monkeypatch):
    monkeypatch.setattr("cmdguard._agent.install.launcher._hook_file", lambda: str(home / "gone.py"))
    run(install, "--host", "claude")
    done = send(registered_command(), bash_event("ls"))
    assert done.returncode == 2 and "is not installed" in done.stderr


def test_kimi_code_has_no_file_in_a_project(home):
    assert "Use --user" in run(install, "--host", "kimi", status=2)
    (home / ".kimi-code").mkdir()
    assert "Use --user" in run(install, status=1)


def test_a_comment_after_our_toml_table_stays(home):
    run(install, *naming("kimi"))
    path = home / FILES["kimi"][1]
    put(path, path.read_text() + "\n# Mine.\n[loop]\nsteps = 3\n")
    run(uninstall, "--user")
    assert path.read_text().strip() == "# Mine.\n[loop]\nsteps = 3"


def test_a_new_file_does_not_hide_droids_hooks_in_its_settings(project):
    path = put(project / ".factory/settings.json", json.dumps({"hooks": {"PreToolUse": [THEIRS]}}))
    run(install, "--host", "droid")
    assert "cmdguard" in path.read_text() and not (project / FILES["droid"][0]).exists()


def test_openhands_never_gets_one_event_under_two_spellings(project):
    path = put(project / FILES["openhands"][0], json.dumps({"pre_tool_use": [THEIRS]}))
    run(install, "--host", "openhands")
    assert list(json.loads(path.read_text())) == ["pre_tool_use", *HOSTS["openhands"].watched_events]


def test_clines_script_is_executable_and_cancels_when_the_installation_is_broken(project, home):
    run(install, "--host", "cline")
    put(home / LAUNCHER, "exit 1")
    done = subprocess.run([project / FILES["cline"][0]], input="{}", capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)["cancel"]) == (0, True)


def test_clines_other_scripts_never_cancel(project):
    run(install, "--host", "cline")
    script = (project / FILES["cline"][0]).with_name("PostToolUse")
    done = subprocess.run([script], input='{"taskId": ', capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
