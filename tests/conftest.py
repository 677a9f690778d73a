import compileall
import functools
import gc
import json
import os
import subprocess
import sys
import zlib
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import cmdguard
from cmdguard import _policy
from cmdguard._agent import audit
from cmdguard._agent.process import call
from cmdguard._agent.process.policies import Policies
from cmdguard._cli import cli as root_command
from tests import workspace as layout


def pytest_configure(config):
    if getattr(config.option, "dist", None) == "load":  # Not in `addopts`, since xdist may be absent.
        config.option.dist = "worksteal"
    gc.set_threshold(50_000)
    # Each `install` would look through all our bytecode again.
    compileall.compile_dir = functools.cache(compileall.compile_dir)


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_auto_num_workers():
    """The record's tests spend part of their time waiting for the disk."""
    return (yield) + 1


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk all the tests again.


def _enter(place, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in place.environ.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(place.project)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One folder for compiled policies, so that each test need not compile its own."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def workspace(tmp_path_factory, cache):
    """Shared by all tests, so none may change it."""
    project, environ = layout.build(tmp_path_factory.mktemp("workspace").resolve())
    environ["XDG_CACHE_HOME"] = str(cache)
    environ["CC"] = "false"  # With no compiler, `install` makes no client, and so no call starts a server.
    return SimpleNamespace(home=project.parent, project=project, environ=environ)


@pytest.fixture(scope="session")
def policy(workspace):
    return _policy.load(str(workspace.project), workspace.environ)


@pytest.fixture(scope="session")
def snapshot(workspace):
    return layout.Snapshot(workspace.home)


@pytest.fixture
def own(workspace, snapshot, tmp_path, monkeypatch):
    """A copy of the workspace for one test to change. `fired`, `cli` and `hook` then work in it."""
    home = snapshot.copy_to(tmp_path.resolve() / "dev")
    environ = workspace.environ | {"HOME": str(home), "CLAUDE_PROJECT_DIR": str(home / "app")}
    if "USERPROFILE" in environ:
        environ["USERPROFILE"] = str(home)
    place = SimpleNamespace(home=home, project=home / "app", environ=environ)
    _enter(place, monkeypatch)
    return place


@pytest.fixture
def here(request, monkeypatch):
    if "own" in request.fixturenames:
        return request.getfixturevalue("own")
    place = request.getfixturevalue("workspace")
    _enter(place, monkeypatch)
    return place


@pytest.fixture
def table_policy(here, cache, monkeypatch):
    """Sets the user's policy for a table's rows. Its place is the same for each, so it is compiled once."""

    def put(text):
        folder = cache.with_name(f"config-{zlib.crc32(text.encode())}")
        layout.write(folder, {"cmdguard/policy.toml": text})
        monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
        monkeypatch.setitem(here.environ, "XDG_CONFIG_HOME", str(folder))

    return put


@pytest.fixture
def fired(here):
    return lambda command, **options: {
        finding.rule for finding in cmdguard.check(command, **options).findings
    }


@pytest.fixture
def cli(here):
    return lambda *arguments, input=None: CliRunner().invoke(root_command, list(map(str, arguments)), input)


def _event(event, project, fields):
    if isinstance(event, str):
        event = {"tool_name": "Bash", "tool_input": {"command": event}}
    if isinstance(event, dict):
        usual = {"hook_event_name": "PreToolUse", "permission_mode": "default", "cwd": str(project)}
        event = json.dumps(usual | {"session_id": "one"} | event | fields).encode()
    return event


@pytest.fixture
def hook(own):
    """Send a command, as Claude Code would, or any other event. It is answered and logged in this process."""
    policies = Policies()

    def send(event, **fields):
        request = call.Request(_event(event, own.project, fields), dict(os.environ), os.getcwd())
        response = call.respond(request, policies.load)
        if line := call.log_line(response, request.environ):
            audit.append(line, request.environ)
        return subprocess.CompletedProcess("hook", *response.reply)

    return send


@pytest.fixture
def hook_process(own):
    """The same, to a real hook process."""

    def send(event, **fields):
        words = [sys.executable, "-m", "cmdguard", "hook"]
        done = subprocess.run(words, input=_event(event, own.project, fields), capture_output=True)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    return send


@pytest.fixture
def in_terminal(own):
    """Run cmdguard as a person would. Gives its status, and all that it showed."""

    def run(*arguments, reply="y"):
        ours, theirs = pytest.importorskip("pty").openpty()
        os.write(ours, f"{reply}\n".encode())
        words = [sys.executable, "-m", "cmdguard", *arguments]
        status = subprocess.call(words, stdin=theirs, stdout=theirs, stderr=theirs)
        shown = os.read(ours, 65_536).decode()
        os.close(ours), os.close(theirs)
        return status, shown

    return run
