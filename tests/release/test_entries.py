"""Each release's hook entries and launcher, after an upgrade in place."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cmdguard._agent.hosts.host import COMMAND, PROJECT, filled
from cmdguard._agent.install import HOSTS, HostSettings, Machine
from cmdguard._agent.install.doctor.registration import examine
from tests import workspace
from tests.release import frozen
from tests.sweeps import sampled

ENTRIES = [(release, name) for release in frozen.RELEASES for name in frozen.data("entries.json", release)]


@pytest.fixture
def lay(pure_wheel, own):
    """Writes the launcher and an entry's files as that release did, where today's wheel now lies."""

    def lay(release, name):
        files = {".local/share/cmdguard/hook.sh": frozen.text("hook.sh", release)}
        files |= (entry := frozen.data("entries.json", release)[name])
        for path, text in files.items():
            text = text.replace("@PYTHON@", sys.executable).replace("@SITE@", str(pure_wheel[1]))
            workspace.write(own.home, {path: text})
            (own.home / path).chmod(0o755)
        return HOSTS[name.partition("-")[0]], [own.home / path for path in entry]

    return lay


def send(host, paths, event, own, name=""):
    hooks = [hook for path in paths for hook in HostSettings.read(host, path).hooks()]
    line = next(hook.command for hook in hooks if hook.event == (name or host.events.split()[0]))
    # With no `cmdguard` on PATH, only the old launcher can start the hook.
    environ = own.environ | {"PATH": os.defpath}
    return subprocess.run(
        ["/bin/sh", "-c", line], input=json.dumps(event), env=environ, capture_output=True, text=True
    )


def call(host, command, own):
    return filled(host.sample, {COMMAND: command, PROJECT: str(own.project)})


@pytest.mark.parametrize(("release", "name"), sampled(ENTRIES, every=3))
def test_an_entry_still_guards(release, name, lay, own):
    host, paths = lay(release, name)
    stopped = send(host, paths, call(host, "git push -f", own), own)
    assert (stopped.returncode, "git.force-push" in stopped.stderr) == (host.block_status, True), stopped


@pytest.mark.parametrize("release", frozen.RELEASES)
def test_the_launcher_passes_briefs_and_finds_the_parsers_that_are_imported_late(release, lay, own):
    host, paths = lay(release, "claude-project")
    passed = send(host, paths, call(host, "ls", own), own)
    assert (passed.returncode, passed.stdout, passed.stderr) == (0, "", "")
    command = """psql -c 'drop table a'; node -e 'require("child_process").execSync("git stash clear")'"""
    reply = send(host, paths, call(host, command, own), own).stderr
    assert "data.drop-table" in reply and "git.stash-clear" in reply
    start = {"hook_event_name": "SessionStart", "session_id": "a", "transcript_path": "a.jsonl"}
    assert "cmdguard checks" in send(host, paths, start, own, "SessionStart").stdout


@pytest.fixture(params=[entry for entry in ENTRIES if "managed" not in entry[1]], ids="-".join)
def installed(request, lay):
    """An old entry's host and files, and the options of `install` that chose them."""
    host, paths = lay(*request.param)
    return host, paths, ["--host", host.name, *["--user"] * request.param[1].endswith("user")]


def test_uninstall_takes_an_old_entry_out(installed, cli):
    _, paths, options = installed
    assert cli("uninstall", *options).exit_code == 0
    assert list(filter(Path.exists, paths)) == []


def test_doctor_asks_for_an_install_which_leaves_what_a_first_one_writes(installed, own, cli):
    host, paths, options = installed

    def findings():
        return {check.id for check in examine(host, Machine(own.project, os.environ))[1]} - {"untrusted"}

    def contents():
        return [(json.loads if path.suffix == ".json" else str)(path.read_text()) for path in paths]

    assert findings() or not host.after_events
    assert cli("install", *options).exit_code == 0
    assert findings() == set()
    upgraded = contents()
    for path in paths:
        path.unlink()
    assert cli("install", *options).exit_code == 0
    assert upgraded == contents()
