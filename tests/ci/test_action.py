"""The composite GitHub Action. Its steps are run here as a runner would run them, in a scratch repository."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.ci.diff.test_diff import MIGRATION, commit, git

ROOT, HOME = Path(__file__).parents[2], Path.home()
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]
PUSH = "git push --force\n"
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the steps need bash")


@pytest.fixture(autouse=True)
def checkout(project, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "dev")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "dev@example.com")
    git("init", "--quiet")
    commit({MIGRATION: "CREATE TABLE a (id int);\n", "ok/a.sh": "ls\n"})
    git("update-ref", "refs/remotes/origin/main", "HEAD")


def evaluated(expression, context):
    """As much of GitHub's expressions as the action uses."""
    expression = expression.removeprefix("${{").removesuffix("}}").strip()
    if "&&" in expression:
        return all(evaluated(part, context) for part in expression.split("&&"))
    if "||" in expression:
        return next(filter(None, (evaluated(part, context) for part in expression.split("||"))), "")
    name, _, wanted = expression.partition(" == ")
    return context.get(name) == wanted.strip("'") if wanted else context.get(name, "")


def run(inputs=None, base="main", installs=False):
    """The status and the output of each step that ran. Unless it `installs`, the tested cmdguard is used."""
    given = {name: entry["default"] for name, entry in ACTION["inputs"].items()} | (inputs or {})
    context = {f"inputs.{name}": value for name, value in given.items()} | {"!cancelled()": True}
    temporary, results = Path.cwd().parent, {}
    runner = {"RUNNER_TEMP": temporary, "GITHUB_OUTPUT": temporary / "output", "GITHUB_ACTION_PATH": ROOT}
    for step in STEPS:
        condition, name = step.get("if", "!cancelled()"), step.get("id", "inputs")
        has_failed = any(status for status, _ in results.values())
        if not evaluated(condition, context) or (has_failed and "cancelled" not in step.get("if", "")):
            continue
        if name == "install" and not installs:
            runner["GITHUB_OUTPUT"].write_text(f"program={Path(sys.executable).with_name('cmdguard')}\n")
            results[name] = 0, ""
        else:
            variables = {key: evaluated(value, context) for key, value in step["env"].items()}
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                env=os.environ | runner | variables | {"GITHUB_BASE_REF": base},
                cwd=evaluated(step.get("working-directory", ""), context) or ".",
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            results[name] = done.returncode, done.stdout
        if name == "install" and not results[name][0]:
            program = runner["GITHUB_OUTPUT"].read_text().strip().removeprefix("program=")
            context |= {"steps.install.outcome": "success", "steps.install.outputs.program": program}
    return results


def test_the_change_is_judged_though_the_linter_has_failed():
    commit({MIGRATION: "CREATE TABLE b (id int);\n", "ok/b.sh": PUSH})
    results = run({"working-directory": "ok"})
    assert results["lint"][0] == results["diff"][0] == 1
    assert results["lint"][1].startswith("::error file=ok/b.sh,")
    assert results["diff"][1].startswith(f"::error file={MIGRATION},")


def test_the_inputs_choose_what_is_linted_and_where_it_is_told():
    commit({"b.sh": PUSH, "my docs/a.md": f"```sh\n{PUSH}```\n"})
    inputs = {
        "paths": "ok\r\n\n my docs\n",
        "markdown": "true",
        "fail-on": "never",
        "sarif-file": "out/a.sarif",
    }
    results = run(inputs, base="")
    (found,) = json.loads(Path("out/a.sarif").read_text())["runs"][0]["results"]
    assert found["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "my%20docs/a.md"
    assert results["lint"] == (0, "") and results["diff"][1].startswith("::notice::cmdguard diff was not run")


def test_an_input_stays_text():
    results = run({"paths": "$(touch made)\n--write-baseline", "base": "--staged"})
    assert "cannot read $(touch made)" in results["lint"][1] and "cannot read --write" in results["lint"][1]
    assert results["diff"][0] == 2 and "`--staged` is not a commit" in results["diff"][1]
    assert git("status", "--porcelain") == ""
    assert not any("${{" in step["run"] for step in STEPS)


def test_a_misspelt_switch_turns_nothing_off_in_silence():
    assert run({"lint": "yes"}) == {
        "inputs": (2, "::error::The inputs lint, diff and markdown take true or false.\n")
    }
    assert run({"lint": "false", "diff": "false"}).keys() == {"inputs", "install"}


@pytest.mark.sweep
def test_it_installs_itself_and_runs_nothing_of_the_checkouts(monkeypatch):
    monkeypatch.setenv("HOME", str(HOME))  # For pip's own settings.
    commit(dict.fromkeys(["venv.py", "pip/__init__.py"], "open('made', 'w')\n"))
    results = run({"python": sys.executable}, installs=True)
    status, output = results.pop("install")
    assert status == 0, output
    assert results == dict.fromkeys(["inputs", "lint", "diff"], (0, ""))
    assert not Path("made").exists()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_accepts_the_steps_and_the_documented_workflow():
    """It reads only an action's inputs, so the steps are given to it as those of a workflow."""
    inputs = {name: entry | {"type": "string"} for name, entry in ACTION["inputs"].items()}
    steps = {
        "on": {"workflow_call": {"inputs": inputs}},
        "jobs": {"a": {"runs-on": "ubuntu-latest", "steps": STEPS}},
    }
    (example,) = re.findall(r"(?s)```yaml\n(name: cmdguard.*?)```", (ROOT / "docs/lint.md").read_text())
    commit(
        {
            "action/action.yml": (ROOT / "action.yml").read_text(),
            ".github/workflows/steps.yml": yaml.safe_dump(steps),
            ".github/workflows/example.yml": example.replace("OWNER/cmdguard@COMMIT", "./action"),
        }
    )
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
