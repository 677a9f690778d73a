"""The server gives the verdict that one process would give at that moment."""

import json
import os
import shutil
from pathlib import Path

import pytest

from cmdguard._agent.install import registered_command
from cmdguard._core import places
from tests.agent.process.resident.conftest import is_gone, wait_for

CASES = [
    json.loads(line)
    for file in sorted((Path(__file__).parents[3] / "data/cases").glob("*.jsonl"))
    for line in file.read_text().splitlines()
]
OWN_TO_A_CALL = {"time": "", "checkpoint": ""}
RULE = '[[rule]]\nid = "own.tool"\nmatch = { command = "tool" }\nreason = "No."\n'


def test_both_ways_give_the_same_reply_and_log_line(warm):
    commands = [case["command"] for case in CASES if "command" in case][::40]
    events = [warm.event(command, session_id="") for command in [*commands, "rm -rf ~/\udcff\u00e9"]]
    events += [b"", b"{", warm.event("ls", session_id="", hook_event_name="SessionStart")]
    alone = registered_command("claude", managed=True)
    for event in events:
        seen = []
        for done in (lambda e=event: warm.send(e, line=alone), lambda e=event: warm.served(e)):
            reply = done()
            seen.append((reply.returncode, reply.stdout, reply.stderr, warm.log[-1] | OWN_TO_A_CALL))
        assert seen[0] == seen[1]


@pytest.mark.parametrize("size", [3_000_000, 20_000_000])
def test_a_large_event_arrives_whole_either_way(size, guard):
    event = guard.event("git stash clear", padding="x" * size)
    assert b"git.stash-clear" in guard.send(event).stderr
    assert b"git.stash-clear" in guard.start().send(event).stderr


def test_the_end_of_a_call_with_long_output_stays_with_the_server(warm):
    event = warm.event("ls", hook_event_name="PostToolUse", tool_response={"stdout": "line\n" * 500_000})
    assert warm.served(event).returncode == 0


def test_each_call_brings_its_folder_and_environment(warm):
    event = warm.event("ls", cwd=None)
    for folder in (warm.place.home, warm.place.project):
        warm.served(event, cwd=folder, CLAUDE_PROJECT_DIR="")
        assert warm.log[-1]["cwd"] == str(folder)
    other = warm.scratch / "config/cmdguard"
    other.mkdir(parents=True)
    (other / "policy.toml").write_text(RULE)
    assert b"own.tool" in warm.served("tool", XDG_CONFIG_HOME=str(other.parent)).stdout
    assert warm.served("tool").stdout == b""


def test_a_changed_policy_or_trust_holds_on_the_next_call(warm, cli):
    warm.write_policy(RULE)
    assert b"own.tool" in warm.served("tool").stdout
    warm.write_policy(RULE.replace('"tool"', '"loot"'))
    assert warm.served("tool").stdout == b""
    (warm.place.project / ".cmdguard.toml").write_text('mode = "audit"')
    assert warm.served("git stash clear").returncode == 2
    cli("trust")
    assert warm.served("git stash clear").returncode == 0


def test_no_fact_is_kept(warm):
    script = warm.place.project / "tidy.sh"
    for text, status in (("git stash clear", 2), ("git stash list ", 0), ("git stash clear", 2)):
        script.write_text(text)
        os.utime(script, (0, 0))
        assert warm.served("sh tidy.sh").returncode == status


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("rules/git.toml", "would delete every stash", "would wipe every stash"),
        ("cmdguard/_policy/explaining/message.py", "cmdguard blocked", "cmdguard BLOCKED"),
    ],
)
@pytest.mark.sweep
def test_a_changed_installation_holds_on_the_next_call(file, old, new, guard):
    copy = guard.scratch / "installed"
    for folder in (places.PACKAGE, places.shipped("rules"), places.shipped("grammars")):
        shutil.copytree(folder, copy / os.path.basename(folder))
    text = guard.launcher.read_text()
    guard.launcher.write_text(text.replace("sys.path +=", f'sys.path += ["{copy}"] +'))
    assert old in guard.start().served("git stash clear").stderr.decode()
    (copy / file).write_text((copy / file).read_text().replace(old, new) + "\n")
    assert new in guard.send("git stash clear").stderr.decode()
    wait_for(lambda: is_gone(guard.process))
    assert new in guard.served("git stash clear").stderr.decode()
