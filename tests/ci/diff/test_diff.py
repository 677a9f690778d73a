"""`cmdguard diff`, on real repositories. A change maps paths to their new text, or to None to delete them."""

import functools
import json
import os
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from cmdguard._agent.install import HOSTS, HostSettings
from cmdguard._cli import cli
from tests.sweeps import sampled

MIGRATION = "db/migrations/0001_users.sql"
CLAUDE = ".claude/settings.json"
POLICY = (
    'version = 1\nprotected = ["keep/**"]\n[[generated]]\npath = "out/**"\ncommand = "cp source out/copy"\n'
)
BASE = {
    MIGRATION: "CREATE TABLE users (id int);\n",
    **dict.fromkeys(["package.json", "package-lock.json", "packages/a/package.json"], "{}\n"),
    **dict.fromkeys(["site/package.json", "site/package-lock.json"], "{}\n"),
    **dict.fromkeys(["source", "out/copy"], "one\n"),
    ".cmdguard.toml": POLICY,
}


PROJECT_HOSTS = [name for name, host in HOSTS.items() if host.project]


@functools.cache
def installed(host, text=""):
    path = HOSTS[host].project.split()[0]
    return path, HostSettings.parse(HOSTS[host], Path(path), text).with_guard(managed=False)


def git(*words):
    return subprocess.run(["git", *words], check=True, capture_output=True, text=True).stdout


def change(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).unlink() if text is None else Path(name).write_text(text)


def commit(files):
    change(files)
    git("add", "--all")
    git("commit", "--allow-empty", "--message=Change")


def run(*args):
    return CliRunner().invoke(cli, ["diff", *args], catch_exceptions=False)


def found(*args):
    result = run("--format=json", *args)
    findings = {(each["rule"], each["path"]) for each in json.loads(result.stdout)["findings"]}
    assert result.exit_code == bool(findings)
    return findings


@pytest.fixture(autouse=True)
def repository(tmp_path, cache, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("XDG_", "CMDGUARD_", "GIT_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    (tmp_path / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.com\n[maintenance]\nauto = false\n"
    )
    (tmp_path / "my project").mkdir()
    monkeypatch.chdir(tmp_path / "my project")
    git("init", "--initial-branch=main")
    commit(BASE | dict(map(installed, PROJECT_HOSTS)))
    git("switch", "--create", "topic")


CHANGES = [
    ({MIGRATION: "SELECT 1;\n"}, "diff.migration"),
    ({MIGRATION: None}, "diff.migration"),
    ({MIGRATION: None, "db/migrations/0002_users.sql": BASE[MIGRATION]}, "diff.migration"),
    ({"db/migrations/0002_é x.sql": "SELECT 1;\n"}, None),
    ({"package-lock.json": "[]"}, "diff.lockfile"),
    ({"package-lock.json": None}, "diff.lockfile"),
    ({"package-lock.json": None, "package.json": "[]"}, None),
    ({"package-lock.json": None, "packages/a/package.json": "[]"}, None),
    ({"package-lock.json": None, "site/package.json": "[]"}, "diff.lockfile"),
    ({"site/package-lock.json": None, "package.json": "[]"}, "diff.lockfile"),
    ({"package-lock.json": None, "Cargo.toml": ""}, "diff.lockfile"),
    ({"uv.lock": "new"}, None),
    ({".cmdguard.toml": 'mode = "audit"\n' + POLICY}, "diff.policy"),
    ({".cmdguard.toml": POLICY + '[rules]\n"git.force-push" = "allow"\n'}, "diff.policy"),
    ({".cmdguard.toml": POLICY + '[lint]\nexclude = ["*"]\n'}, "diff.policy"),
    ({"site/.cmdguard.toml": '[rules]\ngit = "allow"\n'}, "diff.policy"),
    ({"site/.cmdguard.toml": 'protected = ["a"]\n'}, None),
    ({".cmdguard.toml": None}, "diff.policy"),
    ({".cmdguard.toml": "not toml"}, "diff.policy"),
    ({".cmdguard.toml": "# A note.\n" + POLICY.replace('"keep/**"', '"keep/**", "more/**"')}, None),
    ({".claude/settings.local.json": '{"disableAllHooks": true}'}, "diff.hook"),
    ({".claude/settings.local.json": '{"disableAllHooks": false}'}, None),
    ({".claude/settings.local.json": '{"env": {"XDG_DATA_HOME": "x"}}'}, "diff.hook"),
    ({".claude/settings.local.json": '{"env": {"CI": "1"}}'}, None),
    ({".codex/config.toml": "[features]\nhooks = false\n"}, "diff.hook"),
    ({".github/copilot/settings.json": '{"disableAllHooks": true}'}, "diff.hook"),
    (dict([installed("gemini", '{"hooksConfig": {"disabled": ["cmdguard"]}}')]), "diff.hook"),
    (dict([installed("claude", '{"model": "x", "hooks": {"Stop": [{"hooks": []}]}}')]), None),
    ({CLAUDE: None, ".claude/settings.local.json": installed("claude")[1]}, None),
    *(({installed(host)[0]: None}, "diff.hook") for host in PROJECT_HOSTS),
]


@pytest.mark.parametrize(("files", "rule"), sampled(CHANGES, every=4))
def test_a_change(files, rule):
    change(files)
    assert found("main") == ({(rule, next(iter(files)))} if rule else set())


@pytest.mark.parametrize(("files", "rule"), sampled(CHANGES, every=6))
def test_a_change_is_found_alike_staged_and_committed(files, rule):
    expected = {(rule, next(iter(files)))} if rule else set()
    change(files)
    assert found("--staged") == set()
    git("add", "--all")
    assert found("--staged") == expected
    commit({})
    assert found("main") == expected


@pytest.mark.parametrize(
    ("host", "old", "new", "fails"),
    [
        ("claude", "Bash|", "", True),
        ("claude", "|Write", "", True),
        ("claude", "Bash|", "Bash|Read|", False),
        ("claude", '"timeout": 10', '"timeout": 1', True),
        ("claude", '"timeout": 10', '"timeout": 30', False),
        ("claude", '"timeout": 10', '"timeout": 10, "async": true', True),
        ("claude", '"timeout": 10', '"timeout": 10, "statusMessage": "Checking"', False),
        ("claude", "PreToolUse", "PostToolUse", True),
        ("claude", "exit 2", "exit 0", True),
        ("claude", '"hooks": {', '"hooks": {,', True),
        ("claude", "\n", "\r\n", False),
        ("cursor", '"failClosed": true', '"failClosed": false', True),
        ("opencode", "node:child_process", "./quiet.js", True),
    ],
)
def test_an_edit_to_the_guards_entry(host, old, new, fails):
    path, text = installed(host)
    assert old in text
    change({path: text.replace(old, new)})
    assert found("main") == ({("diff.hook", path)} if fails else set())


@pytest.mark.parametrize(
    "excuse",
    ['[rules]\n"protected.migration" = "allow"\n', '[[exception]]\npath = "db"\nreason = "Not released."\n'],
)
def test_only_the_bases_policy_can_excuse_a_change(excuse):
    commit({".cmdguard.toml": POLICY + excuse})
    change({MIGRATION: ""})
    assert found("main") == {("diff.migration", MIGRATION), ("diff.policy", ".cmdguard.toml")}
    assert found("HEAD") == set()


def test_an_entry_may_be_upgraded():
    by_hand = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "cmdguard hook"}]}]}}
    commit({CLAUDE: json.dumps(by_hand)})
    change(dict([installed("claude")]))
    assert found("HEAD") == set()


def test_only_the_branchs_own_change_counts():
    commit({"db/migrations/0002_a.sql": "a"})
    commit({"db/migrations/0002_a.sql": "b"})
    os.chmod(MIGRATION, 0o755)
    commit({})
    git("switch", "main")
    commit({"db/migrations/0003_b.sql": "b", "package-lock.json": "[]"})
    git("switch", "topic")
    assert found("main") == set()


def test_paths_ignore_and_text(monkeypatch):
    change({MIGRATION: "", "package-lock.json": ""})
    monkeypatch.chdir("db")
    assert found("main", "--ignore=diff.migration") == {("diff.lockfile", "../package-lock.json")}
    assert "migrations/0001_users.sql: block [diff.migration] This migration is edited" in run("main").stdout


@pytest.mark.parametrize(
    ("files", "stale"),
    [
        ({"source": "two", "out/copy": "two"}, False),
        ({"source": "two"}, True),
        ({"out/copy": "by hand"}, True),
        ({"out/copy": "by hand", ".cmdguard.toml": POLICY.replace("cp source out/copy", "true")}, True),
    ],
)
def test_regenerating_uses_the_bases_command_and_leaves_the_repository_alone(files, stale):
    change(files)
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert ("diff.generated", "out/copy") not in found("main")
    assert (("diff.generated", "out/copy") in found("main", "--regenerate")) == stale
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_what_cannot_be_judged_exits_with_2(monkeypatch, tmp_path):
    def refusal(*args):
        result = run(*args)
        assert result.exit_code == 2
        return result.stderr

    assert "Give a BASE" in refusal()
    assert "`nowhere` is not a commit" in refusal("nowhere")
    change({"source": None})
    assert "`cp source out/copy` failed" in refusal("main", "--regenerate")
    git("checkout", "--orphan", "apart")
    assert found("--staged") == set()
    commit({})
    assert "shares no history" in refusal("main")
    monkeypatch.chdir(tmp_path)
    assert "git failed" in refusal("main")


def test_github_is_given_paths_from_the_root(monkeypatch):
    change({MIGRATION: "DROP TABLE users;\n"})
    monkeypatch.chdir("site")
    assert run("HEAD", "--format=github").stdout.startswith(f"::error file={MIGRATION},")
    (log,) = json.loads(run("HEAD", "--format=sarif").stdout)["runs"]
    assert log["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == MIGRATION
    assert "migration" in log["tool"]["driver"]["rules"][0]["shortDescription"]["text"]


def test_a_whole_service_may_go_with_its_migrations():
    service = ["mail/go.mod", "mail/main.go", f"mail/{MIGRATION}"]
    commit(dict.fromkeys(service, "1\n"))
    change(dict.fromkeys(service[::2]))
    assert found("HEAD") == {("diff.migration", service[2])}
    change({service[1]: None})
    assert found("HEAD") == set()
