"""The manual's commands that install or measure.

They need a package index and some minutes, so only `.ci/run` names this file.
Each runs in a copy of the checkout, with a temporary home.
"""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from tests import workspace
from tests.docs import manual

# `.ci/run` runs these itself.
RUN_BY_CI = ("tests/agent/clients/run",)
# The settings that name a package index stay.
_DROPPED = ("XDG_", "PIPX_", "CLAUDE_", "PYTEST_", "VIRTUAL_ENV")
_PEER = "#!/bin/sh\nexit 0\n"


@pytest.fixture
def run(tmp_path):
    clone, home = tmp_path / "clone", tmp_path / "home"
    listed = subprocess.check_output(
        ["git", "ls-files", "-coz", "--exclude-standard"], cwd=manual.ROOT, text=True
    )
    for name in filter(None, listed.split("\0")):
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(manual.ROOT / name, clone / name)
    workspace.write(home, {".claude/settings.json": "{}\n", "peers/cc-safety-net": _PEER, "peers/nah": _PEER})
    environ = {name: value for name, value in os.environ.items() if not name.startswith(_DROPPED)}
    environ |= {"HOME": str(home), "PATH": f"{home}/.local/bin:{home}/peers:{os.environ['PATH']}"}

    def run(line, *more, **variables):
        for part in line.split(" && "):
            words = [*shlex.split(part), *more]
            options = {"cwd": clone, "env": environ | variables, "stdin": subprocess.DEVNULL}
            done = subprocess.run(words, capture_output=True, text=True, **options)
            assert done.returncode == 0, (part, done.stdout[-2000:], done.stderr[-2000:])
        return done.stdout

    run.clone, run.home = clone, home
    workspace.git(clone, environ, "init")
    return run


def lines(start):
    return [line for line in manual.other_commands() if line.startswith(start)]


def test_no_command_is_left_out():
    covered = (
        "pipx ",
        "python3 -m venv",
        "python -m benchmarks",
        "python -m tests.analysis.programs.check_options",
    )
    assert set(manual.other_commands()) == set(lines(covered + RUN_BY_CI))


def test_a_reader_installs_upgrades_and_removes_it(run):
    install, _, upgrade, remove = [
        [line.partition(" #")[0] for line in text.splitlines()]
        for page, text in manual.fences("sh")
        if page == "README.md"
    ]
    settings, program = run.home / ".claude/settings.json", run.home / ".local/bin/cmdguard"
    try:
        for line in install + upgrade:
            run(line)
        assert program.exists() and "cmdguard" in settings.read_text()
    finally:
        for line in remove:
            run(line)
    assert not program.exists() and not (settings.exists() and "cmdguard" in settings.read_text())


def test_a_cloud_agents_machine_is_set_up_from_a_commit(run):
    (step,) = lines("pipx install git+")
    run("git add . && git -c user.name=Test -c user.email=test@example.com commit --quiet --message=All")
    source = f"{run.clone.as_uri()}@{run('git rev-parse HEAD').strip()}"
    run(step.replace("GIT-URL-OF-CMDGUARD@COMMIT", source))
    assert list(run.home.glob("**/site-packages/cmdguard/_agent/process/resident/client"))
    assert "`cmdguard undo` brought it back" in run("cmdguard doctor --host claude")


def test_a_reader_tries_it_and_runs_the_tests(run):
    explain, test = lines("python3 -m venv")
    assert "allow" in run(explain)
    assert " passed" in run(test, PYTEST_ADDOPTS="tests/release")  # `.ci/run` runs them all.


@pytest.mark.parametrize("line", lines("python -m benchmarks"))
def test_a_benchmark_runs(line, run):
    workspace.write(run.clone, {"commands.jsonl": '{"command": "ls"}\n', "scripts/a.sh": "#!/bin/sh\nls\n"})
    results = json.loads(run(line, "--runs", "1", "--calls", "100", "--json", "-"))
    assert {row["answer"] for row in results["hook"]} == {"", "allow", "block"}


@pytest.mark.parametrize("line", lines("python -m tests.analysis.programs.check_options"))
def test_the_check_of_options_runs(line, run):
    assert run(line)
