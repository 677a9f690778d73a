import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from cmdguard._agent.install import registered_command
from cmdguard._agent.install.client import build_client, client_path
from cmdguard._agent.install.launcher import launcher_path, launcher_text
from cmdguard._agent.process.resident import control, sockets


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def is_gone(process):
    """A container may have no process that reaps orphans."""
    stat = Path(f"/proc/{process}/stat")
    try:
        os.kill(process, 0)
        return stat.exists() and stat.read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


class Guard:
    """The registered command in a test's own home. It counts the calls that one process had to judge."""

    def __init__(self, place, client, scratch):
        self.place, self.scratch = place, scratch
        self.environ = dict(place.environ)
        self.folder = Path(sockets.folder(self.environ))
        self.launcher, self.client = launcher_path(self.environ), client_path(self.environ)
        self.client.parent.mkdir(parents=True)
        shutil.copy(client, self.client)
        self.mark = scratch / "one-process"
        self.mark.touch()
        count = f'open({json.dumps(str(self.mark))}, "ab", 0).write(b".");'
        self.launcher.write_text(launcher_text().replace("import sys;", f"import sys; {count}"))

    @property
    def fallbacks(self):
        return self.mark.stat().st_size

    @property
    def log(self):
        lines = (self.folder.parent / "log.jsonl").read_text().splitlines()
        return list(map(json.loads, lines))

    def event(self, command, **fields):
        event = {"hook_event_name": "PreToolUse", "permission_mode": "default", "session_id": "one"}
        event |= {"cwd": str(self.place.project), "tool_name": "Bash", "tool_input": {"command": command}}
        return json.dumps(event | fields).encode()

    def send(self, event, *, line=None, cwd=None, **variables):
        return subprocess.run(
            ["/bin/sh", "-c", line or registered_command("claude")],
            input=event if isinstance(event, bytes) else self.event(event),
            cwd=cwd or self.place.project,
            env=self.environ | variables,
            capture_output=True,
            timeout=30,
        )

    def served(self, event, **options):
        """The server's own answer. On a busy machine the client may give up on it now and then."""
        for _ in range(10):
            before = self.fallbacks
            done = self.send(event, **options)
            if self.fallbacks == before:
                return done
        pytest.fail("the server never answered")

    def start(self):
        self.served("true")
        (self.folder.parent / "log.jsonl").write_text("")
        self.mark.write_text("")
        (server,) = control.running(self.environ)
        self.socket, self.process = Path(server.socket), server.process
        return self

    def slow_git(self, script):
        """Variables for a call in which git, asked by the server, first runs this."""
        folder = self.scratch / "bin"
        folder.mkdir()
        (folder / "git").write_text(f'#!/bin/sh\n{script}\nexec {shutil.which("git")} "$@"\n')
        (folder / "git").chmod(0o755)
        return {"PATH": f"{folder}:{self.environ['PATH']}"}

    def write_policy(self, text):
        path = self.place.home / ".config/cmdguard/policy.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    environ = {"PATH": os.defpath, "HOME": str(tmp_path_factory.mktemp("client"))}
    if not shutil.which("cc", path=os.defpath):
        pytest.skip("needs a C compiler")
    build_client(environ)
    return client_path(environ)


@pytest.fixture
def guard(client, own, tmp_path):
    guard = Guard(own, client, tmp_path)
    yield guard
    stopped = control.stop(guard.environ)
    shutil.rmtree(guard.folder, ignore_errors=True)
    wait_for(lambda: all(is_gone(server.process) for server in stopped if server.process))


@pytest.fixture
def warm(guard):
    return guard.start()
