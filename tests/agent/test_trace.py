"""The audit log, and the commands that read it: log, why, replay and allow."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cmdguard._agent.audit import entries, writing

STORED = Path(__file__).parents[1] / "data/log-v1.jsonl"


@pytest.fixture
def log(own):
    return own.home / ".local/state/cmdguard/log.jsonl"


def lines(text):
    return list(map(json.loads, text.splitlines()))


def stop_id(done):
    return re.search(r"cmdguard allow (\w+)", done.stderr)[1]


def allow(identifier, reply="y"):
    """As a person would, in a terminal."""
    ours, theirs = pty.openpty()
    os.write(ours, f"{reply}\n".encode())
    status = subprocess.call(
        [sys.executable, "-m", "cmdguard", "allow", identifier], stdin=theirs, stdout=theirs, stderr=theirs
    )
    shown = os.read(ours, 65_536).decode()
    os.close(ours), os.close(theirs)
    return status, shown


def test_each_decision_is_one_private_line(own, hook, log):
    (
        hook("ls"),
        hook("rm -rf src"),
        hook({"tool_name": "Write", "tool_input": {"file_path": "a", "content": "private"}}),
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
    monkeypatch.setattr(writing, "MAX_LOG_BYTES", 1_000)
    for number in range(100):
        writing.append(
            entries.line(entries.Entry(None, "block", "stopped", error=str(number)), {}), os.environ
        )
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
    assert json.loads(cli("replay", "--json").output) == {
        "version": 1,
        "replayed": 4,
        "incomplete": 0,
        "changes": [],
    }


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
def test_log_filters(options, commands, hook, cli):
    hook("ls"), hook("git stash drop"), hook("rm -rf ~")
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


def test_a_person_lets_that_exact_command_through_once(own, hook, cli):
    identifier = stop_id(hook("git stash clear"))
    assert cli("allow", identifier, input="y\n").exit_code == 2  # No terminal.
    assert hook(f"cmdguard allow {identifier}").returncode == 2
    assert allow(identifier, "n")[0] == 1
    assert hook("git stash clear").returncode == 2
    status, shown = allow(identifier)
    assert status == 0 and "git stash clear" in shown
    assert (
        hook("git stash clear ").returncode
        == hook("git stash clear", cwd=str(own.project / "src")).returncode
        == 2
    )
    # The hook is registered twice, and then the host asks for permission.
    assert [hook("git stash clear", tool_use_id="a").returncode for _ in range(2)] == [0, 0]
    assert hook("git stash clear", hook_event_name="PermissionRequest").stdout == ""
    assert hook("git stash clear", tool_use_id="b").returncode == 2


def test_an_allowance_expires(hook, log):
    allow(stop_id(hook("git stash clear")))
    (allowance,) = (log.parent / "allowances-v1").iterdir()
    os.utime(allowance, (0, time.time() - 301))
    assert hook("git stash clear").returncode == 2


def test_a_managed_stop_cannot_be_allowed(own, hook, log):
    allow(identifier := stop_id(hook("git stash clear")))
    (own.home / "managed.toml").write_text('rules = { git = "block" }')
    code = (
        "from cmdguard import _hook; from cmdguard._core import places\n"
        "places.MANAGED_POLICY = '../managed.toml'; _hook.main()"
    )
    event = json.dumps({"tool_name": "Bash", "tool_input": {"command": "git stash clear"}})
    assert (
        subprocess.run([sys.executable, "-c", code], input=event.encode(), capture_output=True).returncode
        == 2
    )
    status, shown = allow(identifier)
    assert status == 2 and "managed policy" in shown


def test_fifty_hooks_at_once_lose_no_line_and_spend_one_allowance_once(hook, log):
    allow(stop_id(hook("git stash clear")))
    with ThreadPoolExecutor(50) as pool:
        statuses = list(
            pool.map(lambda n: hook("git stash clear", tool_use_id=f"call-{n}").returncode, range(50))
        )
    assert sorted(statuses) == [0] + [2] * 49
    assert (
        sorted(record["outcome"] for record in lines(log.read_text())) == ["allowed-once"] + ["stopped"] * 50
    )
