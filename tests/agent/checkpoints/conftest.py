import itertools
import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from cmdguard._agent import audit
from cmdguard._agent.checkpoints.store import Store
from cmdguard._agent.process import call
from cmdguard._agent.process.policies import Policies
from cmdguard._agent.session import recording
from cmdguard._core import limits
from tests import workspace

MAIN, IDEAS = "src/main.py", "notes/ideas.md"
USERS_MAIN, USERS_IDEAS = "print('v2, not committed')\n", "not committed\n"
PROSE = "".join(
    f"def step_{n}(self, value):\n    return self.scale_{n} * value + {n * 7}\n" for n in range(30)
)
OTHER = "".join(f"def load_{n}(self, path):\n    return self.open_{n}(path).read()\n" for n in range(30))


class Agent:
    """Sends events as Claude Code would. No call is executed: each test makes its loss itself."""

    def __init__(self, place, cli):
        self.home, self.project, self.cli, self.session = place.home, place.project, cli, "one"
        self.store = Store(place.environ)
        self.records = None  # Those of a server, if the test gives it one.
        self.keeps_log, self._policies = False, Policies()
        self.logged, self.may_fail, self._ids = {}, False, itertools.count()

    def payload(self, **fields):
        usual = {"hook_event_name": "PreToolUse", "permission_mode": "default", "cwd": str(self.project)}
        return json.dumps(usual | {"session_id": self.session} | fields).encode()

    def send(self, **fields):
        """The reply's text."""
        request = call.Request(self.payload(**fields), dict(os.environ), str(self.project))
        response = call.respond(request, self._policies.load, records=self.records)
        if response.entry:
            self.logged = json.loads(line := call.log_line(response, os.environ))
            if self.keeps_log:
                audit.append(line, os.environ)
        while self.records and self.records.may_be_behind:
            self.records.catch_up()
        assert '"allow"' not in response.reply.stdout
        assert self.may_fail or "unsaved" not in self.logged, self.logged["unsaved"]
        assert self.may_fail or "could not save" not in response.reply.stdout, response.reply.stdout[100:]
        return response.reply.stdout

    def start(self):
        return self.send(hook_event_name="SessionStart")

    def prompt(self):
        return self.send(hook_event_name="UserPromptSubmit", prompt="Go on")

    def runs(self, command, **fields):
        self.call = {"tool_name": "Bash", "tool_input": {"command": command}, **fields}
        self.call["tool_use_id"] = f"call-{next(self._ids)}"
        return self.send(**self.call)

    def ends(self, call=None):
        """What the model is told at the end of the latest call."""
        reply = self.send(**call or self.call, hook_event_name="PostToolUse", tool_response={})
        return json.loads(reply)["hookSpecificOutput"]["additionalContext"] if reply else ""

    @contextmanager
    def running(self, command, **fields):
        """The block does what the call would. Afterwards `told` is what the model has heard."""
        self.runs(command, **fields)
        assert self.logged["outcome"] != "stopped", self.logged
        yield self.logged.get("checkpoint")
        self.told = self.ends()

    def outcome(self, command):
        """What became of it, with the rules that fired."""
        self.runs(command)
        return " ".join([self.logged["outcome"], *self.logged["rules"]])

    def writes(self, name, text):
        reply = self.runs(
            "", tool_name="Write", tool_input={"file_path": str(self.project / name), "content": text}
        )
        assert self.logged["outcome"] == "passed"
        self.put(name, text)
        return reply

    def put(self, name, text="work\n", mode=None):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        if mode is not None:
            path.chmod(mode)
        return path

    def remove(self, *names):
        for path in (self.project / name for name in names):
            assert self.home in path.resolve().parents or path.is_symlink()
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    def read(self, name):
        return (self.project / name).read_text()

    def git(self, *arguments):
        return workspace.git(self.project, dict(os.environ), *arguments)

    def tidy_up(self):
        """Leave nothing uncommitted."""
        self.git("add", "--all")
        self.git("commit", "-m", "All of it")

    def forget_commits(self):
        self.git("reflog", "expire", "--expire-unreachable=now", "--all")
        self.git("gc", "-q", "--prune=now")

    def policy(self, text):
        workspace.write(self.home, {".config/cmdguard/policy.toml": text})

    def checkpoints(self, *options):
        result = self.cli("checkpoints", "--json", *options)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)["checkpoints"]

    def history(self, *arguments):
        result = self.cli("history", "--json", *arguments)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)["calls"]

    def saved(self, checkpoint=None):
        """The files that can be had from a checkpoint: by default, from that of the latest call."""
        folder = self.home / f"copy-{next(self._ids)}"
        self.cli("undo", "--yes", "--id", checkpoint or self.logged["checkpoint"], "--to", folder)
        names = [str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()]
        return {name.replace(f"_outside{self.home}", "..") for name in names}

    def copies(self):
        return [path for path in Path(self.store.root).glob("*/contents/*") if len(path.name) == 40]

    def undo(self, *arguments, status=0):
        result = self.cli("undo", "--yes", *arguments)
        assert result.exit_code == status, result.output
        return result.output


@pytest.fixture
def agent(own, cli, monkeypatch):
    # On a busy machine a save would run out of time, and be told.
    monkeypatch.setattr(limits, "SAVE_SECONDS", 30)
    monkeypatch.setattr(recording, "_LATEST_SECONDS", 30)
    return Agent(own, cli)


def picture(folder, without=()):
    """All that a restore must bring back of a tree."""
    found = {}
    for place, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in without]
        for path in (Path(place, name) for name in folders + files):
            content = (
                os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
            )
            found[path] = (path.lstat().st_mode, content)
    return found
