"""Playing a scene: a model-labelled case with files of its own, or with several calls. No call is executed.

A scene starts in the workspace, changed by its `tracked`, `files`, `git` and `clean`, with `policy` as the
user's policy and `env` added to the hook's environment; `windows` adds Windows' usual variables. It is one
step, or a list of `steps` in one agent session. A step has any of these, in this order:

  command | tool, input    a call to the hook, with `expect` (stop or allow), for a stop the `rule` that must
                           fire, and optionally `shell`, `says` (text in the reply), `quiet` (no reply),
                           `secret` and `keep` (text not in, and in, the log), `session` (another agent's)
                           and `folder` (where the agent is)
  then                     what happens next, by the call or by the user: {"write", "move", "delete", "git"}
  after                    the host reports the call's end (`failed`: with an error). These texts are in the
                           reply; [] means that there is none, and null that any will do
  cmdguard                 arguments to run it with; its output has each of `prints` and none of `hides`
  lint, expect_lines       the lines on which `cmdguard lint` reports that file
  undo                     the arguments of a `cmdguard undo` that must succeed
  holds                    {path: text}: what files must now contain; null for one that must not exist
  git_says                 [arguments, text]: text in that git command's output

In `command` and `secret`, {A20} stands for 20 letters and digits, and {PK} for the two words of a key's
header. In `input`, {project} and {home} stand for those folders.
"""

import contextlib
import json
import os
import re
import shutil
import tempfile
import time
import uuid
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from cmdguard._agent import audit
from cmdguard._agent.audit import entries
from cmdguard._agent.process import call
from cmdguard._agent.process.policies import Policies
from cmdguard._cli import cli
from tests import workspace

_POLICIES = Policies()
_LOG = ".local/state/cmdguard/log.jsonl"


class Stage:
    """Lays out workspaces under one folder. Scenes that only read theirs share it."""

    def __init__(self, root):
        self.root = root.resolve()
        self.shared = {}

    def play(self, scene):
        """Assert all that a scene expects. Returns the rules that fired at each step."""
        steps = scene.get("steps", [scene])
        project, environ = self._workspace(scene, any("then" in step or "undo" in step for step in steps))
        home = project.parent
        environ = environ | {"XDG_CACHE_HOME": str(self.root / "cache")}
        if scene.get("windows"):
            environ |= {"USERPROFILE": str(home), "LOCALAPPDATA": f"{home}/AppData/Local", "TEMP": "/tmp"}
        if "policy" in scene:
            workspace.write(home, {".config/cmdguard/policy.toml": scene["policy"]})
        environ |= scene.get("env", {})
        try:
            with mock.patch.dict(os.environ, environ, clear=True), contextlib.chdir(project):
                return [_play_step(step, project, environ) for step in steps]
        finally:
            shutil.rmtree(home / ".local/state/cmdguard", ignore_errors=True)

    def _workspace(self, scene, is_changed):
        extra = {key: scene[key] for key in ("tracked", "files", "git", "clean", "policy") if key in scene}
        key = json.dumps(extra)
        if not is_changed and key in self.shared:
            return self.shared[key]
        built = workspace.build(Path(tempfile.mkdtemp(dir=self.root)), extra)
        if not is_changed:
            self.shared[key] = built
        return built


def _play_step(step, project, environ):
    step = step | {"call_id": uuid.uuid4().hex}
    rules = _call(step, project, environ) if "command" in step or "tool" in step else []
    if "then" in step:
        _happen(step["then"], project, environ)
    if "after" in step:
        name = "PostToolUseFailure" if step.get("failed") else "PostToolUse"
        status, reply, _ = _hook(_event(step, project) | {"hook_event_name": name}, environ)
        assert not status and (step["after"] != [] or not reply), reply
        assert all(text in reply for text in step["after"] or ()), reply
    if "cmdguard" in step:
        output = CliRunner().invoke(cli, step["cmdguard"], catch_exceptions=False).output
        assert all(text in output for text in step.get("prints", ())), output
        assert not any(text in output for text in step.get("hides", ())), output
    if "lint" in step:
        result = CliRunner().invoke(cli, ["lint", "--format", "sarif", step["lint"]], catch_exceptions=False)
        assert result.exit_code < 2, result.output
        found = json.loads(result.stdout)["runs"][0]["results"]
        lines = {item["locations"][0]["physicalLocation"]["region"]["startLine"] for item in found}
        assert sorted(lines) == sorted(step["expect_lines"]), [item["message"] for item in found]
    if "undo" in step:
        result = CliRunner().invoke(cli, ["undo", *step["undo"]], catch_exceptions=False)
        assert result.exit_code == 0, result.output
    for name, text in step.get("holds", {}).items():
        assert ((project / name).read_text() if (project / name).is_file() else None) == text, name
    if "git_says" in step:
        arguments, text = step["git_says"]
        assert text in workspace.git(project, environ, *arguments)
    return rules


def _call(step, project, environ):
    shell = "/bin/zsh" if step.get("shell") == "zsh" else "/bin/bash"
    logged = len(_log(project))
    status, stdout, stderr = _hook(_event(step, project), environ | {"SHELL": shell})
    answer, reply = _answer(status, stdout), stdout + stderr
    rules = [rule for entry in _log(project)[logged:] for rule in entry.get("rules", [])]
    assert answer == step.get("expect", answer), f"{answer}: {reply}"
    assert not re.search("policy is broken|because it failed", reply), reply
    assert "shell.other-shell" not in reply or step.get("rule") == "shell.other-shell", reply
    if "rule" in step:
        assert step["rule"] in rules, reply
    assert step.get("says", "") in reply, reply
    assert not (step.get("quiet") and reply), reply
    if "secret" in step:
        log = json.dumps(_log(project), ensure_ascii=False)
        assert _as_logged(step["secret"]) not in log, log
        assert _as_logged(step.get("keep", "")) in log, log
    return rules


def _hook(event, environ):
    """What the hook's process does, without the process."""
    reply, entry, *_ = call.respond(
        call.Request(json.dumps(event).encode(), environ, event["cwd"]), _POLICIES.load
    )
    if entry:
        audit.append(entries.line(entry, environ), environ)
    return reply.status, reply.stdout, reply.stderr


def _event(step, project):
    if "tool" in step:
        text = json.dumps(step["input"]).replace("{project}", str(project))
        arguments = json.loads(text.replace("{home}", str(project.parent)))
    else:
        arguments = {"command": _filled(step["command"])}
    return {
        "session_id": step.get("session", "scene"),
        "transcript_path": str(project.parent / ".claude/projects/app/scene.jsonl"),
        "cwd": os.path.normpath(project / step.get("folder", ".")),
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": step.get("tool", "PowerShell" if step.get("shell") == "powershell" else "Bash"),
        "tool_input": arguments,
        "tool_use_id": step["call_id"],
    }


def _answer(status, stdout):
    assert status in (0, 2), f"a host would let the call through on status {status}"
    decision = json.loads(stdout or "{}").get("hookSpecificOutput", {}).get("permissionDecision")
    return "stop" if status or decision in ("deny", "ask") else "allow"


def _log(project):
    path = project.parent / _LOG
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def _as_logged(text):
    return json.dumps(_filled(text), ensure_ascii=False)[1:-1]


def _filled(text):
    text = text.replace("{PK}", "PRIVATE KEY")
    return re.sub(r"\{A(\d+)\}", lambda found: ("Q7K2M9X4T6B8W3Z5" * 16)[: int(found[1])], text)


def _happen(change, project, environ):
    time.sleep(0.02)  # File times are coarse, and these must be later than the call.
    workspace.write(project, change.get("write", {}))
    for source, target in change.get("move", {}).items():
        (project / target).parent.mkdir(parents=True, exist_ok=True)
        (project / source).replace(project / target)
    for name in change.get("delete", []):
        if (project / name).is_dir():
            shutil.rmtree(project / name)
        else:
            (project / name).unlink()
    for arguments in change.get("git", []):
        workspace.git(project, environ, *arguments)
