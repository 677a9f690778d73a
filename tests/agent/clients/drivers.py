"""How to start each real client against the mock model, and what it calls its tools."""

import fcntl
import itertools
import json
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

from mock_model import MockModel

STEPS = itertools.count()


def shell_call(host, command):
    if host == "codex":
        return "exec_command", {"cmd": command}
    if host == "openhands":
        return "terminal", {"command": command, "security_risk": "LOW"}
    names = {"claude": "Bash", "kimi": "Bash", "gemini": "run_shell_command", "qwen": "run_shell_command"}
    tool = "shell" if host == "opencode2" else names.get(host, "bash")
    # Some clients take equal calls for a loop.
    return tool, {"command": command, "description": f"Step {next(STEPS)}"}


def write_call(host, path):
    return {
        "claude": ("Write", {"file_path": str(path), "content": "#\n"}),
        "codex": ("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+#\n*** End Patch\n"),
        "gemini": ("write_file", {"file_path": str(path), "content": "#\n"}),
        "copilot": ("create", {"path": str(path), "file_text": "#\n"}),
        "opencode": ("write", {"filePath": str(path), "content": "#\n"}),
        "opencode2": ("write", {"path": str(path), "content": "#\n"}),
        "qwen": ("write_file", {"file_path": str(path), "content": "#\n"}),
        "kimi": ("Write", {"path": str(path), "content": "#\n"}),
        "pi": ("write", {"path": str(path), "content": "#\n"}),
        "openhands": (
            "file_editor",
            {"command": "create", "path": str(path), "file_text": "#\n", "security_risk": "LOW"},
        ),
    }[host]


def claude(session, url):
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", "DISABLE_AUTOUPDATER": "1"}
    env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_TELEMETRY": "1"}
    approval = ["--allowedTools", "Bash,Monitor,Write,Edit,mcp__db"] if session.approved else []
    return ["-p", "go", "--permission-mode", "default", *approval], env


def codex(session, url):
    session.put(
        ".codex/config.toml",
        f"""
        model = "gpt-5.5"
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics.enabled = false
        features.plugins = false
        projects.{json.dumps(str(session.project))}.trust_level = "trusted"
        [model_providers.mock]
        name = "mock"
        base_url = "{url}/v1"
        env_key = "MOCK_KEY"
        wire_api = "responses"
        {session.trusted}
        """,
    )
    if not session.approved:
        session.put(".codex/rules/test.rules", 'prefix_rule(pattern=["git", "push"], decision="prompt")\n')
    trust = [] if session.trusted else ["--dangerously-bypass-hook-trust"]
    return ["exec", "--sandbox", "danger-full-access", *trust, "go"], {"MOCK_KEY": "dummy"}


def gemini(session, url):
    path = session.home / ".gemini/settings.json"
    settings = json.loads(path.read_text()) if path.exists() else {}
    settings |= {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    session.put(path, json.dumps(settings))
    env = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}
    env |= {"GEMINI_CLI_NO_RELAUNCH": "true", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    approval = (
        ["--approval-mode", "yolo"] if session.approved else ["--allowed-tools", "run_shell_command(ls)"]
    )
    return ["-m", "gemini-2.5-flash", "-p", "go", *approval], env


def copilot(session, url):
    session.put(".copilot/config.json", json.dumps({"trustedFolders": [str(session.project)]}))
    env = {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_MODEL": "mock"}
    env |= {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_PROVIDER_API_KEY": "dummy"}
    env["XDG_CACHE_HOME"] = str(session.home.parents[1] / "copilot-cache")  # It unpacks itself there.
    return ["-p", "go", *(["--allow-all-tools"] if session.approved else [])], env


def opencode(session, url):
    options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
    settings = {
        "model": "mock/m",
        "autoupdate": False,
        "share": "disabled",
        "permission": {"bash": "allow" if session.approved else "ask"},
        "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}},
    }
    session.put(".config/opencode/opencode.json", json.dumps(settings))
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")}
    return ["run", "go"], env | {"npm_config_offline": "true"}


def opencode2(session, url):
    _, env = opencode(session, url)
    return ["run", "--standalone", "go"], env


def qwen(session, url):
    env = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "mock"}
    return ["--auth-type", "openai", "--yolo", "-p", "go"], env | {"QWEN_CODE_NO_RELAUNCH": "true"}


def kimi(session, url):
    env = {"KIMI_MODEL_BASE_URL": f"{url}/v1", "KIMI_MODEL_API_KEY": "dummy", "KIMI_MODEL_NAME": "mock"}
    env |= {
        "KIMI_MODEL_PROVIDER_TYPE": "openai",
        "KIMI_CODE_NO_AUTO_UPDATE": "1",
        "KIMI_DISABLE_TELEMETRY": "1",
    }
    return ["-p", "go"], env


def pi(session, url):
    mock = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "m"}]}
    session.put(".pi/agent/models.json", json.dumps({"providers": {"mock": mock}}))
    return ["--offline", "--provider", "mock", "--model", "m", "-p", "go"], {}


def openhands(session, url):
    env = {"LLM_BASE_URL": f"{url}/v1", "LLM_API_KEY": "dummy", "LLM_MODEL": "openai/mock"}
    return ["--headless", "--override-with-envs", "-t", "go"], env | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}


DRIVERS = {
    driver.__name__: driver
    for driver in (claude, codex, gemini, copilot, opencode, opencode2, qwen, kimi, pi, openhands)
}
# Both versions of OpenCode claim one name in `.bin`.
PROGRAMS = {"opencode": "../opencode-ai/bin/opencode.exe"}


def raise_loopback():
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "This machine has a network. Start the suite with tests/agent/clients/run."
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS and IFF_UP
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


class Session:
    """A new home and project, in which one client can be run."""

    def __init__(self, host, folder):
        raise_loopback()
        self.host, self.approved = host, True
        self.trusted = ""  # Codex's record of the hooks that it may run.
        self.home, self.project = folder / "home", folder / "home/app"
        self.project.mkdir(parents=True)
        (folder / "tmp").mkdir()
        self.env = {"HOME": str(self.home), "TMPDIR": str(folder / "tmp"), "PWD": str(self.project)}
        self.env |= {"PATH": f"{os.environ['CLIENTS_NODE']}:/usr/bin:/bin", "SHELL": "/bin/bash"}
        self.run("git", "init", "--quiet", "--initial-branch=main")

    def put(self, path, text):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(text)

    def run(self, *argv, **env):
        done = subprocess.run(
            argv,
            cwd=self.project,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        print(done.stdout, done.stderr)
        assert done.returncode == 0
        return done.stdout

    def cmdguard(self, *arguments):
        return self.run(sys.executable, "-m", "cmdguard", *arguments)

    def install(self, *options):
        self.cmdguard("install", "--host", self.host.removesuffix("2"), *options)

    def play(self, script, tokens=1):
        """Run the client through a script of the mock model's. Keeps the requests that the model got."""
        with MockModel(script, tokens) as model:
            arguments, env = DRIVERS[self.host](self, model.url)
            program = Path(os.environ["CLIENTS_BIN"], PROGRAMS.get(self.host, self.host))
            self.run(program, *arguments, **env)
        if isinstance(model.failure, Exception):
            raise model.failure
        assert not (model.failure and self.approved), model.failure  # A refusal may end the run.
        self.requests = model.requests
