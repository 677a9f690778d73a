"""What users stored with a release opens whole: policy, state, log and baseline."""

import hashlib
import json
import os
import shutil
import time

import pytest

from tests import workspace
from tests.release import frozen


@pytest.fixture
def state(own):
    """The release's records. Their times count, and git keeps none, so each is new."""
    target = own.home / ".local/state/cmdguard"
    return shutil.copytree(frozen.path("state"), target, copy_function=shutil.copyfile)


@pytest.fixture(params=frozen.RELEASES)
def logged(request, own):
    workspace.write(own.home, {frozen.LOG: frozen.text("log.jsonl", request.param)})
    return frozen.json_lines(frozen.text("log.jsonl", request.param))


@pytest.fixture
def team_policy(table_policy):
    table_policy(frozen.text("policy.toml"))


@pytest.mark.parametrize(
    ("command", "rule", "verdict"),
    [
        ("git reset --hard", "git.reset-hard", "ask"),
        ("git stash drop", None, "allow"),
        ("aws lambda delete-function --function-name a", "cloud.delete", "block"),
        ("cat .env", "secret-reads.read", "ask"),
        ("curl -X DELETE https://example.com/a", None, "allow"),
        ("echo x > deploy/prod/app.yml", "protected.path", "block"),
        ("echo x > deploy/prod/README.md", None, "allow"),
        ("rm -rf ~/scratch/a", None, "allow"),
        ("echo x > api/a.stub", "protected.generated", "block"),
        ("echo x > db/migrations/0002_new.sql", None, "allow"),
        ("git push origin --delete preview-1", None, "allow"),
        ("git push origin --delete preview-main", "git.delete-remote-ref", "ask"),
        ("ship -C src drop web --env=prod1 -f --colour", "team.prod", "ask"),
        ("shipit drop web --env prod -fn", None, "allow"),
        ("shipit drop cache --env prod -f", None, "allow"),
        ("shipit drop web --env prod-sandbox -f", None, "allow"),
        ("rm -rf notes", "team.files", "block"),
        ("shipit wipe ledger", "team.other", "block"),
        ("shipit wipe ledger -n", None, "allow"),
        ("shipit purge -f ~/Documents", "files.outside-project", "block"),
        ("shipit purge ~/Documents", None, "allow"),
        ("shipit sql -q 'drop table a'", "data.drop-table", "block"),
        ("shipit remote web git stash clear", "git.stash-clear", "block"),
        ("with-env -w ~ A=1 rm -rf Documents", "files.outside-project", "block"),
        ("with-env2 -e D=/etc sh -c 'rm -rf $D'", "files.system", "block"),
        ("with-env2 -e D=dist sh -c 'rm -rf $D'", None, "allow"),
    ],
)
def test_each_key_of_a_policy_means_what_it_meant(command, rule, verdict, team_policy, cli):
    answer = json.loads(cli("check", "--json", "-", input=command).stdout)
    assert answer["verdict"] == verdict
    assert rule is None or rule in [finding["rule"] for finding in answer["findings"]]


def test_a_policys_examples_rewrites_and_lint_keys_hold(team_policy, own, cli, hook):
    assert cli("rules", "test").exit_code == 0
    assert "--force-with-lease" in hook("git push -f").stdout
    scripts = {"examples/a.sh": "git push -f\n", "b.sh": "git clean -fd\nshipit drop web --env prod -f\n"}
    workspace.write(own.project, scripts)
    findings = json.loads(cli("lint", "--format", "json", "examples", "b.sh").stdout)["findings"]
    assert [(finding["path"], finding["rule"]) for finding in findings] == [("b.sh", "team.prod")]


def test_a_trust_record_still_lets_a_project_loosen(state, own, fired):
    def name_for(path):
        return hashlib.blake2b(ascii((str(path),)).encode(), digest_size=16).hexdigest()

    policy = own.project / ".cmdguard.toml"
    policy.write_text(frozen.text("policy.toml"))
    assert fired("git stash drop") == {"git.stash-drop"}
    # A record is named after the file that it trusts, which is elsewhere here.
    record = state / "trusted-v1" / name_for(f"{frozen.HOME}/app/.cmdguard.toml")
    record.rename(record.with_name(name_for(policy)))
    assert fired("git stash drop") == set()


def test_a_session_marker_still_tells_the_agents_files_from_the_users(state, cli, hook):
    (marker,) = (state / "sessions-v1").iterdir()
    before_the_files = time.time() - 2 * 86_400
    os.utime(marker, (before_the_files, before_the_files))
    for session in ("frozen", "new"):
        hook("rm -rf notes", session_id=session)
    rules = [entry["rules"] for entry in frozen.json_lines(cli("log", "--json").stdout)]
    assert rules == [[], ["files.users-work"]]


def test_an_allowance_still_lets_its_call_pass_once(state, hook):
    calls = [hook("git push -f", cwd=f"{frozen.HOME}/app", tool_use_id=name) for name in ("first", "second")]
    assert ["git.force-push" in call.stdout + call.stderr for call in calls] == [False, True]


def test_a_terminal_is_still_where_it_was(own, hook):
    stored = json.loads(frozen.text("terminals.json", "0.2.0").replace(frozen.HOME, str(own.home)))
    workspace.write(own.home, stored)
    call = {"tool_name": "exec", "tool_input": {"command": "rm -rf *", "shell_id": "a"}}
    assert "files.uncommitted-work" in hook(call, session_id="frozen", cwd=str(own.project / "dist")).stderr


def test_log_gives_every_line_back_whole(logged, cli):
    result = cli("log", "--json")
    assert result.stderr == ""
    for old, now in zip(logged, frozen.json_lines(result.stdout), strict=True):
        assert now.items() >= old.items()
    assert len(cli("log").stdout.splitlines()) == len(logged)


def test_why_explains_every_stop(logged, cli):
    for stop in (entry for entry in logged if "id" in entry):
        explained = cli("why", stop["id"]).stdout
        assert all(finding["reason"] in explained for finding in stop["findings"]), explained


def test_replay_judges_by_the_recorded_facts(logged, own, cli):
    replay = json.loads(cli("replay", "--json").stdout)
    assert replay["replayed"] == len([entry for entry in logged if "error" not in entry])
    # The release could not read PowerShell, and asked about all of it.
    assert [change for change in replay["changes"] if change["command"] != "Get-Date"] == []


def test_new_lines_follow_the_old_ones(logged, cli, hook):
    hook("pwd")
    commands = [entry["command"] for entry in frozen.json_lines(cli("log", "--json").stdout)]
    assert commands == [*(entry["command"] for entry in logged), "pwd"]


def test_a_baseline_still_hides_its_findings_and_no_others(own, cli):
    workspace.write(own.project, frozen.data("baseline/files.json"))
    assert cli("lint", "ci.sh").exit_code == 1
    (own.project / ".cmdguard-baseline.json").write_text(frozen.text("baseline/cmdguard-baseline.json"))
    assert cli("lint", "ci.sh").exit_code == 0
    with (own.project / "ci.sh").open("a") as script:
        script.write("git stash clear\n")
    findings = json.loads(cli("lint", "--format", "json", "ci.sh").stdout)["findings"]
    assert [finding["rule"] for finding in findings] == ["git.stash-clear"]
