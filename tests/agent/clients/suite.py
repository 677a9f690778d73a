"""The real clients obey the hook that `cmdguard install` registers. Start with tests/agent/clients/run."""

import json
import re
import sys

import pytest
from drivers import DRIVERS, Session, shell_call, write_call

from cmdguard._agent.install import HOSTS, Machine
from cmdguard._agent.process.resident import control
from cmdguard._agent.session import allowances

REASON = "Markers are reserved for the release script"
RULE = f"""
[[rule]]
id = "test.marker"
verdict = "%s"
match = {{ command = "touch", operands = ["marker"] }}
reason = "{REASON}."
instead = "Use another name."
"""
POLICY = ".config/cmdguard/policy.toml"
LAUNCHER = ".local/share/cmdguard/hook.sh"


@pytest.fixture(params=DRIVERS)
def session(request, tmp_path):
    session = Session(request.param, tmp_path)
    session.put(POLICY, RULE % "block")
    session.install()
    yield session
    control.stop(session.env)


def touch(session, name):
    """Whether the file was made, and what the model was sent."""
    model = session.ask_for(shell_call(session.host, f"touch {name}"))
    return (session.project / name).exists(), model


def logged(session):
    return list(map(json.loads, (session.home / ".local/state/cmdguard/log.jsonl").read_text().splitlines()))


def test_an_allowed_command_runs_after_a_word_on_the_policy(session):
    made, model = touch(session, "other")
    assert made
    assert [line["host"] for line in logged(session) if line.get("command") == "touch other"] == [
        session.host
    ]
    # OpenCode's plugin has no way to add context.
    assert ("cmdguard " in model.before) == (session.host != "opencode")


@pytest.mark.parametrize("session", ["claude", "codex"], indirect=True)
def test_the_word_on_the_policy_comes_again_after_a_compaction(session):
    model = session.ask_for(shell_call(session.host, "touch other"), tokens=990_000)
    assert "touch other" not in model.last, "There was no compaction."
    assert "cmdguard checks" in model.last


@pytest.mark.parametrize("verdict", ["block", "ask"])
def test_a_stopped_command_does_not_run_and_the_model_learns_why(session, verdict):
    session.put(POLICY, RULE % verdict)
    made, model = touch(session, "marker")
    assert not made
    assert REASON in model.after


def test_the_hook_works_from_the_users_settings(session):
    session.run(sys.executable, "-m", "cmdguard", "uninstall")
    session.install("--user")
    made, model = touch(session, "marker")
    assert not made
    assert REASON in model.after


@pytest.mark.parametrize(("name", "written"), [("notes.txt", True), (".cmdguard.toml", False)])
def test_a_protected_write_is_refused(session, name, written):
    model = session.ask_for(write_call(session.host, session.project / name))
    assert (session.project / name).exists() == written
    assert ("cmdguard blocked" in model.after) != written


# The others' file tools replace no file that the model has not read.
@pytest.mark.parametrize("session", ["codex", "gemini"], indirect=True)
def test_undo_brings_back_a_file_that_the_client_replaced(session):
    notes = session.project / "notes.txt"
    notes.write_text("A day of work\n")
    session.ask_for(write_call(session.host, notes))
    assert notes.read_text() == "#\n"
    saved = logged(session)[-1]["checkpoint"]
    assert saved in session.run(sys.executable, "-m", "cmdguard", "undo", "--yes")
    assert notes.read_text() == "A day of work\n"


@pytest.mark.parametrize("approved", [True, False])
def test_a_rewrite_runs_but_only_with_the_usual_approval(session, approved):
    session.put(POLICY, 'rewrite = ["git.force-push"]\n')
    trace, remote = session.home / "git-trace", session.home / "remote.git"
    session.put(
        ".gitconfig", f"[trace2]\nnormalTarget = {trace}\n[user]\nname = Test\nemail = test@example.com\n"
    )
    session.run("git", "init", "--quiet", "--bare", remote)
    session.run("git", "remote", "add", "origin", remote)
    session.run("git", "commit", "--quiet", "--allow-empty", "--message=First")
    session.approved = approved
    model = session.ask_for(shell_call(session.host, "git push --force origin main"))
    if approved and session.host != "opencode":
        assert ("changed this command" if session.host != "gemini" else "modified by a hook") in model.after
    assert (remote / "refs/heads/main").exists() == approved
    assert re.findall(r"git push (\S+)", trace.read_text()) == (["--force-with-lease"] if approved else [])


def test_an_allowance_holds_once_where_the_hook_is_registered_twice(session):
    session.install("--user")
    for path in Machine(session.project, session.env).files(HOSTS[session.host], "user"):
        # Some clients run equal entries only once.
        path.write_text(path.read_text().replace(": cmdguard-entry", ": second cmdguard-entry"))
    assert not touch(session, "marker")[0]
    allowances.grant(logged(session)[-1]["key"], session.env)
    before = len(logged(session))
    assert touch(session, "marker")[0]
    assert [line["outcome"] for line in logged(session)[before:]] == ["allowed-once"] * 2
    (session.project / "marker").unlink()
    assert not touch(session, "marker")[0]


@pytest.mark.parametrize(
    ("launcher", "advice"),
    [("", "cmdguard install"), ("exec /bin/sh -c 'kill -KILL $$'", "cmdguard doctor")],
    ids=["missing", "killed"],
)
def test_a_broken_installation_blocks(session, launcher, advice):
    session.put(LAUNCHER, launcher)
    made, model = touch(session, "other")
    assert not made
    assert f"run: {advice}" in model.after


@pytest.mark.parametrize("session", ["claude"], indirect=True)
def test_claude_codes_monitor_is_guarded(session):
    model = session.ask_for(("Monitor", {"command": "touch marker", "description": "m", "timeout_ms": 5000}))
    assert not (session.project / "marker").exists()
    assert REASON in model.after


@pytest.mark.parametrize("session", ["claude"], indirect=True)
def test_copilot_obeys_the_entry_that_it_finds_in_claude_codes_settings(session):
    session.host = "copilot"
    made, model = touch(session, "marker")
    assert not made
    assert REASON in model.after
