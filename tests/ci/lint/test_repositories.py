"""Files that are linted among their neighbours. » stands before each command that must be reported."""

import json
import re
from pathlib import Path

import pytest

from cmdguard._ci.lint import wording
from cmdguard._policy.loading.layers import Layers
from tests.ci.lint.test_lint import PUSH, run, write

pytestmark = pytest.mark.usefixtures("project")

# `=== name` starts a repository, and `--- path` a file in it.
REPOSITORIES = (Path(__file__).parents[2] / "data/lint-repositories.txt").read_text("utf-8")
NAMED = re.split(r"(?m)^=== (.*)\n", REPOSITORIES)[1:]


@pytest.mark.parametrize("is_windows", [False, True], ids=["lf", "crlf"])
@pytest.mark.parametrize("repository", NAMED[1::2], ids=NAMED[::2])
def test_what_is_planted_is_reported_and_nothing_else(repository, is_windows):
    parts, planted = re.split(r"(?m)^--- (.*)\n", repository)[1:], []
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        clean = text.replace("»", "")
        write(name, clean.replace("\n", "\r\n").encode("utf-8-sig") if is_windows else clean)
        lines = enumerate(text.split("\n"), 1)
        planted += [(name, number, line.index("»") + 1) for number, line in lines if "»" in line]
    report = json.loads(run("--format=json").stdout)
    assert [(each["path"], each["line"], each["column"]) for each in report["findings"]] == sorted(planted)
    assert report["errors"] == []


def test_templates_and_fixtures_are_counted_and_a_broken_script_is_not_one():
    write("profile.sh", "set -u\nunset <%= names.join(' ') %>\n")
    write("start.sh.j2", f"#!/bin/sh\n{{% if a %}}\nif a; then\n{{% endif %}}\n{PUSH}\n")
    write("{{cookiecutter.name}}/package.json", '{\n{% if a %}"a": 1{% endif %}}')
    write("test/fixtures/bad/package.json", "{")
    write("bare/package.json", "\n")
    write("test/fixtures/broken.sh", "docker inspect -f '{{.Id}}' (\n")
    report = json.loads(run("--format=json").stdout)
    assert [(each["path"], each["rule"]) for each in report["findings"]] == [
        ("start.sh.j2", "git.force-push"),
        ("test/fixtures/broken.sh", "shell.unparsable"),
    ]
    assert {"path": "profile.sh", "reason": "template"} in report["skipped"]
    assert run().stdout.endswith("2 findings in 6 files; skipped 2 fixtures and 3 templates.\n")


def test_nothing_outside_the_repository_is_sourced(tmp_path):
    (tmp_path / "outside.sh").write_text("OUT=build\n")
    Path("link.sh").symlink_to(tmp_path / "outside.sh")
    write("a.sh", f'. ./link.sh\n. ../outside.sh\n. {tmp_path}/outside.sh\nrm -rf "$OUT"/*\n')
    assert run("a.sh").exit_code == 1


@pytest.mark.parametrize("form", ["text", "json", "sarif"])
@pytest.mark.parametrize(
    "name", ["::error::a.sh", " ::stop-commands::a.sh", "##[error]a.sh", "##vso[task.a]b.sh"]
)
def test_no_output_is_a_command_to_a_runner(name, form):
    write(name, f"{PUSH} '##teamcity[a]'\n")
    result = run(f"--format={form}", "--", name, f"{name}.gone")
    assert not re.search(r"(?m)^\s*::|##\w*\[", result.output)
    assert "git.force-push" in result.stdout
    if form == "json":
        assert json.loads(result.stdout)["findings"][0]["path"] == name


def test_no_fix_speaks_to_an_agent():
    rules = [rule for rule in Layers().rules.values() if "lint" in rule.scope]
    fixes = {rule.id: wording.fix(rule.id, rule.instead) for rule in rules}
    assert {
        name: fix for name, fix in fixes.items() if re.search(r"the user\b|separate call|\{\w+\}", fix)
    } == {}
