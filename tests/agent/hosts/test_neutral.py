"""The event of docs/library.md, for an agent in any language."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.agent.hosts.test_answers import logged, send
from tests.docs import manual

ALLOW = (0, {"verdict": "allow"}, "")


def event(kind="before", **fields):
    return {"cmdguard": 1, "sender": "mybot", "event": kind, "session": "s", "id": "1"} | fields


@pytest.mark.parametrize(
    ("call", "rule"),
    [
        ({"command": "rm -rf *", "cwd": "dist"}, None),
        ({"command": "rm -rf *", "cwd": "src", "project": "."}, "files.uncommitted-work"),
        ({"command": "git stash drop"}, "git.stash-drop"),
        ({"command": "rm -rf $OUT", "env": {"OUT": "dist"}}, None),
        ({"command": "Remove-Item -Recurse src", "shell": "powershell"}, "files.uncommitted-work"),
        ({"path": "new.txt", "content": "a"}, None),
        ({"path": ".cmdguard.toml"}, "guard.files"),
        ({"tool": "execute_sql", "arguments": {"sql": "SELECT 1"}}, None),
        ({"tool": "execute_sql", "arguments": {"sql": "DROP TABLE a"}}, "data.drop-table"),
    ],
)
def test_a_call_is_judged_and_logged_under_its_senders_name(call, rule, own):
    status, answer, reason = said = send(event(**call), own)
    if rule:
        assert (status, answer) == (2, {"verdict": "block", "reason": reason}) and rule in reason
    else:
        assert said == ALLOW
    assert logged(own)[0]["host"] == "mybot"
    assert send(event("after", **call), own) == ALLOW


@pytest.mark.parametrize(
    ("slip", "named"),
    [
        ({"event": "Before"}, "`event`"),
        ({"cmdguard": 2}, "version"),
        ({"sender": ""}, "`sender`"),
        ({"command": None, "cmd": "ls"}, "`command`"),
        ({"path": "a"}, "exactly one"),
        ({"command": ["ls"]}, "not a string"),
        ({"shell": "nu"}, "`shell`"),
    ],
)
def test_a_slip_in_the_event_blocks_and_is_named(slip, named, own):
    status, answer, _ = send(event(command="ls") | slip, own)
    assert (status, answer["verdict"]) == (2, "block") and named in answer["reason"]


def test_a_session_starts_with_a_word_on_the_policy(own):
    assert "cmdguard checks" in send(event("session-start"), own)[1]["context"]
    assert [send(event(kind), own) for kind in ("prompt", "turn-end")] == [ALLOW, ALLOW]


@pytest.mark.skipif(not shutil.which("node") or sys.platform == "win32", reason="needs Node, and a script")
def test_the_manuals_node_example_stops_one_call_and_tells_of_anothers_loss(own, cli):
    (example,) = [text for page, text in manual.fences("js") if page == "docs/library.md"]
    (own.home / "guard.mjs").write_text(example)
    # In place of a shell, the test's own function: it runs nothing, and deletes one file of the copy.
    (own.home / "agent.mjs").write_text("""
        import { unlinkSync } from "node:fs";
        import { briefing, guarded } from "./guard.mjs";
        const run = () => (unlinkSync("notes/ideas.md"), "Done.");
        console.log(JSON.stringify([briefing(), guarded("git push -f", run), guarded("./tidy", run)]));
    """)
    notes = (own.project / "notes/ideas.md").read_text()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    argv = [shutil.which("node"), own.home / "agent.mjs"]
    done = subprocess.run(argv, env=os.environ | {"PATH": path}, capture_output=True, check=True)
    briefing, stopped, told = json.loads(done.stdout)
    assert "cmdguard checks" in briefing and "git.force-push" in stopped
    assert told.startswith("Done.") and "cmdguard undo" in told
    assert cli("undo", "--yes", "notes/ideas.md").exit_code == 0
    assert (own.project / "notes/ideas.md").read_text() == notes
