"""The audit log, and the commands that read it: log, why and replay."""

import gzip
import json
import os
import platform
import re
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

from cmdguard._agent import audit
from cmdguard._agent.audit import entries, reading
from tests import workspace as layout

RULE = '[[rule]]\nid = "team.no"\nmatch = { %s }\nreason = "No."\n'
STORED = Path(__file__).parents[2] / "data/log-v1.jsonl"


@pytest.fixture
def log(own):
    return own.home / ".local/state/cmdguard/log.jsonl"


def lines(text):
    return list(map(json.loads, text.splitlines()))


def stop_id(done):
    return re.search(r"cmdguard allow (\w+)", done.stderr)[1]


def test_each_decision_is_one_private_line(own, hook_process, log):
    (
        hook_process("ls"),
        hook_process("rm -rf src"),
        hook_process({"tool_name": "Write", "tool_input": {"file_path": "a", "content": "private"}}),
    )
    first, second, third = lines(log.read_text())
    expected = {"version": 1, "host": "claude", "session": "one", "cwd": str(own.project), "command": "ls"}
    assert first.items() >= (expected | {"verdict": "allow", "rules": []}).items()
    assert (second["verdict"], second["rules"]) == ("block", ["files.uncommitted-work"])
    (status,) = (answer for question, answer in second["facts"] if question[0] == "status")
    assert [str(own.project / "src/main.py"), "modified", True] in status
    assert third["files"] == [["overwrite", "a"]] and "private" not in json.dumps(third)
    assert (log.stat().st_mode & 0o777, log.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_the_log_is_capped_and_keeps_the_newest(own, cli, log, monkeypatch):
    monkeypatch.setattr(audit, "MAX_LOG_BYTES", 1_000)
    for number in range(100):
        audit.append(entries.line(entries.Entry(None, "block", "stopped", error=str(number)), {}), os.environ)
    assert sum(file.stat().st_size for file in log.parent.iterdir()) < 2_500
    numbers = [int(record["error"]) for record in lines(cli("log", "--json").output)]
    assert len(numbers) > 5 and numbers == list(range(100 - len(numbers), 100))


def test_a_torn_line_is_skipped_with_a_warning_and_spoils_no_other(hook, cli, log):
    hook("ls one")
    log.write_text(log.read_text() + '[]\n{"version": 1}\n{"version": 9}\n\n{"version": 1, "ti')
    hook("ls two")
    result = cli("log", "--json")
    assert [record["command"] for record in lines(result.stdout)] == ["ls one", "ls two"]
    assert re.findall(r"line (\d)", result.stderr) == ["2", "3", "4", "6"]


def test_a_log_of_version_1_opens_whole(own, cli, log):
    log.parent.mkdir(parents=True)
    shutil.copy(STORED, log)
    assert lines(cli("log", "--json").output) == lines(STORED.read_text())
    replay = json.loads(cli("replay", "--json").output)
    assert replay.items() >= {"version": 1, "replayed": 4, "incomplete": 0, "changes": []}.items()


@pytest.mark.parametrize(
    ("options", "commands"),
    [
        ("", ["ls", "git stash drop", "rm -rf ~"]),
        ("--verdict block", ["rm -rf ~"]),
        ("--verdict stop --rule git", ["git stash drop"]),
        ("--rule files.system --since 1h", ["rm -rf ~"]),
        ("--since 2999-01-01", []),
    ],
)
def test_log_filters(options, commands, outcome, cli):
    outcome("ls"), outcome("git stash drop"), outcome("rm -rf ~")
    assert [record["command"] for record in lines(cli("log", "--json", *options.split()).stdout)] == commands
    assert json.loads(cli("log", "--json", "--stats", *options.split()).output)["total"] == len(commands)


def test_control_characters_never_reach_the_terminal(hook, cli):
    done = hook("rm -rf ~/'\x1b[2J\r\u202e\x9b'", session_id="\x1b[2J")
    shown = [
        done.stderr,
        *(cli(*words).output for words in (["log"], ["log", "--stats"], ["why"], ["why", stop_id(done)])),
    ]
    assert not set("".join(shown)) & set("\x1b\r\u202e\x9b")
    assert all("\\x1b[2J" in shown[n] for n in (0, 1, 3, 4))


def test_replay_uses_the_recorded_facts_under_a_proposed_policy(own, hook, cli):
    for command in ("rm -rf src", "npm run nuke", "rm -rf docs", "touch x", "find . -name '*.md' -delete"):
        hook(command)
    shutil.rmtree(own.project / "src"), shutil.rmtree(own.project / "notes"), os.unlink("package.json")
    assert cli("replay").output == "0 of 5 verdicts would change.\n"
    proposal = own.home / "proposal.toml"
    proposal.write_text('rules = { "files.uncommitted-work" = "ask" }\nprotected = ["x"]')
    result = cli("replay", "--json", "--policy", proposal)
    changes = [(c["command"], c["was"], c["now"]) for c in json.loads(result.output)["changes"]]
    assert (result.exit_code, changes) == (1, [("rm -rf src", "block", "ask"), ("touch x", "allow", "block")])


def test_the_log_filters_by_project_and_session(own, outcome, cli):
    layout.git(own.project, own.environ, "worktree", "add", str(own.home / "second"))
    outcome("echo 1", session="first"), outcome("echo 2", own.home / "second", "second")
    outcome("echo 3", own.home / "other-project", "third")

    def listed(*options):
        return "".join(re.findall(r"echo (\d)", cli("log", *options).output))

    assert listed("--project", "src") == "12" and listed("--project", "../other-project") == "3"
    assert listed("--session", "fir") == "1" and listed("--session", "last") == "3"
    assert listed("--session", "last", "--project", ".") == "2"


def test_stats_put_the_command_stopped_most_first(outcome, cli):
    for command in ("git clean -f", "git push -f", "ls", "git  push -f"):
        outcome(command)
    most = cli("log", "--stats").output.partition("Stopped most\n")[2]
    assert re.match(r" +2  git push -f  \[git.force-push\]\n +`cmdguard allow \w+ --always` would add", most)


def test_a_line_says_whose_it_is(own, hook, log, monkeypatch):
    monkeypatch.setenv("USER", "ada")
    hook("ls", tool_use_id="toolu_1")
    for text in ("protected = ['x']\n", "protected = ['x']\r\n"):
        (own.project / ".cmdguard.toml").write_bytes(text.encode())
        hook("ls")
    first, second, third = lines(log.read_text())
    whose = {"user": "ada", "machine": platform.node(), "release": version("cmdguard"), "call": "toolu_1"}
    assert first.items() >= whose.items()
    assert first["policy"] != second["policy"] == third["policy"]


def test_what_a_person_allows_and_trusts_leaves_a_line_that_is_no_decision(own, outcome, cli, in_terminal):
    outcome("git stash clear")
    in_terminal("allow", reply="n"), in_terminal("allow")
    layout.write(own.project, {".cmdguard.toml": ""})
    cli("trust"), cli("trust", "--revoke")
    stop, allowed, *others = lines(cli("log", "--json").output)
    assert (allowed["act"], allowed["stop"], allowed["user"]) == ("allow", stop["id"], stop["user"])
    assert [each["command"] for each in others] == ["cmdguard trust", "cmdguard trust --revoke"]
    stats = json.loads(cli("log", "--stats", "--json").output)
    assert (stats["total"], stats["acts"]) == (1, {"allow": 1, "trust": 2})
    assert cli("replay").output == "0 of 1 verdicts would change.\n"
    assert list(reading.last_calls(own.environ)) == ["claude"]


@pytest.fixture
def fleet(own, outcome, log):
    """Two people's logs, one of them packed, and one of an earlier release."""
    folder = own.home / "fleet"
    for user, commands in (
        ("ada", ["git push -f", "make deploy"]),
        ("bo", ["git push -f", "git stash clear"]),
    ):
        own.environ["USER"] = user
        for command in commands:
            outcome(command)
        (folder / user).mkdir(parents=True)
        log.rename(folder / user / "log.jsonl")
    plain = folder / "bo/log.jsonl"
    plain.with_name("log.jsonl.1.gz").write_bytes(
        gzip.compress(b"\xef\xbb\xbf" + plain.read_bytes().replace(b"\n", b"\r\n"))
    )
    plain.unlink()
    shutil.copy(STORED, folder / "z.jsonl")
    return folder


def test_collected_logs_are_merged_and_grouped(own, fleet, cli):
    merged = lines(cli("log", "--json", "--from", fleet, "--from", fleet / "z.jsonl").output)
    assert [each.get("user") for each in merged] == [None] * 4 + ["ada", "ada", "bo", "bo"]
    assert lines(cli("log", "--json", "--from", fleet / "ada", fleet / "bo").output) == merged[4:]
    assert lines(cli("log", "--json", "--from", "-", input=STORED.read_text()).output) == merged[:4]
    assert lines(cli("log", "--json", "--from", fleet, "--user", "bo").output) == merged[6:]
    by_rule = cli("log", "--from", fleet, "--by", "rule").output
    assert re.search(r"git.force-push \(2\)\n .* ada@.*\n .* bo@", by_rule)
    stats = json.loads(cli("log", "--from", fleet, "--stats", "--by", "user", "--json").output)
    assert stats["users"] == {"unknown": 4, "ada": 2, "bo": 2}
    assert stats["groups"]["bo"]["rules"] == {"git.force-push": 1, "git.stash-clear": 1}
    assert "users: ada 1, bo 1" in cli("log", "--from", fleet, "--stats", "--by", "rule").output
    layout.write(own.home, {"new.toml": RULE % 'command = "make deploy"'})
    replay = json.loads(cli("replay", "--from", fleet, "--policy", own.home / "new.toml", "--json").output)
    assert (replay["replayed"], replay["by_rule"], replay["by_user"]) == (8, {"team.no": 1}, {"ada": 1})


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.jsonl", "not json\n" * 50, "No line there"),
        ("a.jsonl.gz", "{}", "cannot be unpacked"),
        ("a.txt", "", "holds no log"),
    ],
)
@pytest.mark.parametrize("command", ["log", "replay"])
def test_what_is_no_log_is_refused(command, name, content, words, cli, tmp_path):
    (tmp_path / name).write_text(content)
    result = cli(command, "--from", tmp_path)
    assert result.exit_code == 2 and words in result.stderr and result.stderr.count("\n") < 15


def test_only_long_output_on_a_terminal_is_paged(own, outcome, cli, in_terminal, monkeypatch):
    monkeypatch.setenv("PAGER", "sed s/^/paged:/"), monkeypatch.setenv("LINES", "3")
    outcome("ls")
    assert "paged:" not in in_terminal("log")[1]
    outcome("ls"), outcome("ls"), outcome("ls")
    assert in_terminal("log")[1].count("paged:") == 4 and "paged:" not in cli("log").output


@pytest.mark.parametrize(
    ("command", "match", "changed", "undecided"),
    [
        ("kubectl apply -f k8s", 'command = "kubectl apply", target = "prod-*"', 1, 0),
        ("kubectl apply -f k8s", 'command = "kubectl apply", target = "staging"', 0, 0),
        (". ./.env; psql $DATABASE_URL -c 'select 1'", 'command = "psql", target = "db.example.com"', 1, 0),
        ("git commit -m x", 'command = "git commit", branch = "main"', 1, 0),
        ("git commit -m x", 'command = "git commit", branch = "release/*"', 0, 0),
        ("git -C src commit -m x", 'command = "git commit", branch = "main"', 1, 0),
        ("cd src && acme ship", 'command = "acme ship", branch = "main"', 1, 0),
        ("acme ship", 'command = "acme ship", env = { STAGE = "prod" }', 0, 1),
        (". ./.env; acme ship $STAGE", 'command = "acme ship prod"', 0, 1),
        ("echo " + "x" * 40_000, 'command = "acme"', 0, 1),
    ],
    ids=range(10),
)
def test_replay_decides_a_new_rule_or_says_that_it_cannot(
    command, match, changed, undecided, own, outcome, cli, log
):
    files = {".kube/config": "current-context: prod-eu\n", "new.toml": RULE % match}
    files["app/.env"] = "DATABASE_URL=postgres://app:hunter2@db.example.com/shop\nSTAGE=prod\n"
    layout.write(own.home, files)
    assert outcome(command) == "passed" and "hunter2" not in log.read_text()
    shutil.rmtree(own.home / ".kube"), shutil.rmtree(own.project / ".git")
    assert cli("replay").exit_code == 0
    report = json.loads(cli("replay", "--json", "--policy", own.home / "new.toml").output)
    assert (len(report["changes"]), len(report["undecided"])) == (changed, undecided)
    shown = cli("replay", "--policy", own.home / "new.toml")
    assert shown.exit_code == (command[:40] in shown.output) == bool(changed or undecided)


def test_a_line_without_the_facts_for_a_new_rule_is_no_all_clear(own, cli):
    layout.write(own.home, {"new.toml": RULE % 'command = "ls", branch = "main"'})
    result = cli("replay", "--from", STORED, "--policy", own.home / "new.toml")
    assert result.exit_code == 1 and "ls  [the log lacks the fact branch /home/dev/app]" in result.output
