import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import cmdguard
from cmdguard import _policy
from cmdguard._cli import cli as root_command
from tests import workspace as layout


def _laid_out(root, cache):
    project, environ = layout.build(root)
    environ["XDG_CACHE_HOME"] = str(cache)
    return SimpleNamespace(home=project.parent, project=project, environ=environ)


def _enter(place, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in place.environ.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(place.project)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """Shared, so that the built-in rules are compiled once."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def workspace(tmp_path_factory, cache):
    """Shared by all tests, so none may change it."""
    return _laid_out(tmp_path_factory.mktemp("workspace").resolve(), cache)


@pytest.fixture(scope="session")
def policy(workspace):
    return _policy.load(str(workspace.project), workspace.environ)


@pytest.fixture
def own(tmp_path, cache, monkeypatch):
    """A workspace for one test to change. `fired`, `cli` and `hook` then work in it."""
    place = _laid_out(tmp_path.resolve(), cache)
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
def fired(here):
    return lambda command, **options: {
        finding.rule for finding in cmdguard.check(command, **options).findings
    }


@pytest.fixture
def cli(here):
    return lambda *arguments, input=None: CliRunner().invoke(root_command, list(map(str, arguments)), input)


@pytest.fixture
def hook(own):
    """Send a command, as Claude Code would, or any other event, to a real hook process."""

    def send(event, **fields):
        if isinstance(event, str):
            event = {"tool_name": "Bash", "tool_input": {"command": event}}
        if isinstance(event, dict):
            usual = {"hook_event_name": "PreToolUse", "permission_mode": "default", "cwd": str(own.project)}
            event = json.dumps(usual | {"session_id": "one"} | event | fields).encode()
        done = subprocess.run([sys.executable, "-m", "cmdguard", "hook"], input=event, capture_output=True)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    return send
