import json
import os
from pathlib import Path

import pytest

from cmdguard._agent.audit import entries
from cmdguard._agent.checkpoints.store import Store
from cmdguard._agent.process import call
from tests import workspace


class Agent:
    """Sends events as Claude Code would. No call is executed: each test makes its loss itself."""

    def __init__(self, place, cli):
        self.home, self.project, self.cli, self.session = place.home, place.project, cli, "one"
        self.store = Store(place.environ)
        self.logged = {}

    def payload(self, **fields):
        usual = {"hook_event_name": "PreToolUse", "permission_mode": "default", "cwd": str(self.project)}
        return json.dumps(usual | {"session_id": self.session} | fields).encode()

    def send(self, **fields):
        """The reply's text."""
        reply, entry, *_ = call.respond(
            call.Request(self.payload(**fields), dict(os.environ), str(self.project))
        )
        self.logged = json.loads(entries.line(entry, os.environ)) if entry else {}
        assert '"allow"' not in reply.stdout
        return reply.stdout

    def start(self):
        return self.send(hook_event_name="SessionStart")

    def runs(self, command):
        return self.send(tool_name="Bash", tool_input={"command": command})

    def outcome(self, command):
        """What became of it, with the rules that fired."""
        self.runs(command)
        return " ".join([self.logged["outcome"], *self.logged["rules"]])

    def writes(self, name, text):
        reply = self.send(
            tool_name="Write", tool_input={"file_path": str(self.project / name), "content": text}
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

    def checkpoints(self):
        return json.loads(self.cli("checkpoints", "--json").stdout)["checkpoints"]

    def saved(self):
        """What the latest call's checkpoint holds."""
        found = [each for each in self.checkpoints() if each["id"] == self.logged.get("checkpoint")]
        files = [file for each in found for file in each["files"] if file["kind"] != "folder"]
        names = {os.path.relpath(file["path"], self.project) for file in files}
        return names | {ref["name"] for each in found for ref in each["refs"]}

    def undo(self, *arguments, status=0):
        result = self.cli("undo", "--yes", *arguments)
        assert result.exit_code == status, result.output
        return result.output


@pytest.fixture
def agent(own, cli):
    return Agent(own, cli)


def picture(folder):
    """All that a restore must bring back of a tree."""
    found = {}
    for place, folders, files in os.walk(folder):
        for path in (Path(place, name) for name in folders + files):
            content = (
                os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
            )
            found[path] = (path.lstat().st_mode, content)
    return found
