"""The release's hook entries and launcher, after an upgrade in place with no second `install`."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests import workspace
from tests.release import frozen

ROOT = Path(__file__).parents[2]
PLACES = frozen.data("entries.json")
ENTRIES = sorted(path.name for path in (frozen.FOLDER / "entries").iterdir())
LAUNCHER = ".local/share/cmdguard/hook.sh"
SHELL_EVENTS = {
    "claude": "claude-Bash.json",
    "codex": "codex-Bash.json",
    "copilot": "copilot-bash.json",
    "cursor": "cursor-Shell.from-docs.json",
    "devin": "devin-exec.from-docs.json",
    "gemini": "gemini-run_shell_command.json",
    "opencode": "opencode-bash.json",
    "windsurf": "windsurf-pre_run_command.from-docs.json",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder that the release was installed in, now holding today's wheel and its dependencies."""
    site = tmp_path_factory.mktemp("site")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(site), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(site)
    for folder in (entry for entry in sys.path if entry.endswith("-packages") and os.path.isdir(entry)):
        for package in Path(folder).iterdir():
            if not os.path.lexists(site / package.name):
                (site / package.name).symlink_to(package)
    return site


@pytest.fixture
def written(site, own):
    """Lays the launcher, and gives the text of any other file as the release wrote it on this machine."""

    def written(name):
        return frozen.text(name).replace("@PYTHON@", sys.executable).replace("@SITE@", str(site))

    workspace.write(own.home, {LAUNCHER: written("hook.sh")})
    return written


def registered_commands(text):
    """The one that guards calls comes first."""
    return [json.loads(found) for found in re.findall(r'"(?:/bin/sh -c .)?: cmdguard-entry-v1.*"', text)]


def run(registered, event, own):
    # With no `cmdguard` on PATH, only the old launcher can start the hook.
    environ = own.environ | {"PATH": os.defpath}
    return subprocess.run(
        ["/bin/sh", "-c", registered], input=event, env=environ, capture_output=True, text=True
    )


@pytest.mark.parametrize("entry", ENTRIES)
def test_an_entry_still_guards(entry, written, own):
    event = (ROOT / "tests/data/payloads" / SHELL_EVENTS[entry.partition("-")[0]]).read_text()
    event = event.replace(frozen.HOME, str(own.home))
    registered = registered_commands(written(f"entries/{entry}"))[0]
    passed = run(registered, event, own)
    assert (passed.returncode, passed.stderr) == (0, "")
    stopped = run(registered, event.replace("touch marker", "git push -f"), own)
    assert (stopped.returncode, "git.force-push" in stopped.stderr) == (2, True), stopped


def test_the_old_launcher_finds_the_parsers_that_are_imported_late(written, own):
    command = """psql -c 'drop table a'; node -e 'require("child_process").execSync("git stash clear")'"""
    event = json.dumps({"tool_name": "Bash", "tool_input": {"command": command}})
    reply = run(registered_commands(written("entries/claude-user.json"))[0], event, own).stderr
    assert "data.drop-table" in reply
    assert "git.stash-clear" in reply


def test_an_entry_still_briefs_a_new_session(written, own):
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "a", "transcript_path": "a.jsonl"})
    reply = run(registered_commands(written("entries/claude-user.json"))[1], event, own).stdout
    assert "cmdguard checks" in json.loads(reply)["hookSpecificOutput"]["additionalContext"]


@pytest.fixture(params=PLACES)
def installed(request, written, own):
    """An old entry's file, and the options of `install` that chose it."""
    host, scope = Path(request.param).stem.split("-")
    workspace.write(own.home, {PLACES[request.param]: written(f"entries/{request.param}")})
    return own.home / PLACES[request.param], ["--host", host, *(["--user"] if scope == "user" else [])]


def test_uninstall_takes_an_old_entry_out(installed, cli):
    path, options = installed
    assert cli("uninstall", *options).exit_code == 0
    assert not path.exists() or "cmdguard" not in path.read_text()


def test_install_leaves_in_place_of_an_old_entry_what_a_first_install_writes(installed, cli):
    path, options = installed
    assert cli("install", *options).exit_code == 0
    upgraded = path.read_text()
    path.unlink()
    assert cli("install", *options).exit_code == 0
    parse = json.loads if path.suffix == ".json" else str
    assert parse(upgraded) == parse(path.read_text())
