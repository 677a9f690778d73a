"""The essentials in four more clients, and MCP calls. Start with tests/agent/clients/run."""

import json
import sys
from pathlib import Path

import pytest
from drivers import SHORT_DRIVERS, Session, shell_call, write_call
from suite import LAUNCHER, POLICY, REASON, RULE, logged, touch

from cmdguard._agent.process.resident import control


@pytest.fixture(params=SHORT_DRIVERS)
def session(request, tmp_path):
    session = Session(request.param, tmp_path)
    session.put(POLICY, RULE % "ask")
    session.install(*(["--user"] if session.host == "kimi" else []))
    yield session
    control.stop(session.env)


def test_an_allowed_command_runs(session):
    made, model = touch(session, "other")
    assert made
    assert [line["host"] for line in logged(session) if line["command"] == "touch other"] == [session.host]
    assert ("cmdguard checks" in model.before) == (session.host in ("qwen", "pi"))


def test_with_nobody_to_ask_a_command_does_not_run_and_the_model_learns_why(session):
    made, model = touch(session, "marker")
    assert not made
    assert REASON in model.after


def test_a_protected_write_is_blocked(session):
    model = session.ask_for(write_call(session.host, session.project / ".cmdguard.toml"))
    assert not (session.project / ".cmdguard.toml").exists()
    assert "cmdguard blocked" in model.after


@pytest.mark.parametrize("session", ["qwen", "pi"], indirect=True)
def test_the_original_of_a_rewritten_command_never_runs(session):
    session.put(POLICY, 'rewrite = ["git.force-push"]\n')
    session.put("bin/git", f'#!/bin/sh\necho "$*" >> {session.home}/calls\n')  # It only records.
    (session.home / "bin/git").chmod(0o755)
    session.put("calls", "")
    model = session.ask_for(shell_call(session.host, f"{session.home}/bin/git push --force"))
    assert (session.home / "calls").read_text() == (
        "push --force-with-lease\n" if session.host == "pi" else ""
    )
    assert "--force-with-lease" in model.after


@pytest.mark.parametrize("session", ["kimi", "pi"], indirect=True)
def test_a_missing_installation_blocks_the_call_but_not_the_prompt(session):
    session.put(LAUNCHER, "")
    made, model = touch(session, "other")
    assert not made
    assert "run: cmdguard install" in model.after


@pytest.mark.parametrize(("sql", "arrives"), [("SELECT 1", True), ("DROP TABLE users", False)])
@pytest.mark.parametrize("session", ["claude", "copilot"], indirect=True)
def test_sql_reaches_an_mcp_server_only_if_it_passes(session, sql, arrives):
    record = session.home / "received"
    server = {
        "command": sys.executable,
        "args": [str(Path(__file__).with_name("stub_server.py")), str(record)],
    }
    file, tool = {
        "claude": (".claude.json", "mcp__db__execute_sql"),
        "copilot": (".copilot/mcp-config.json", "db-execute_sql"),
    }[session.host]
    session.put(file, json.dumps({"mcpServers": {"db": server}}))
    model = session.ask_for((tool, {"sql": sql}))
    assert record.read_text() == (f"{sql}\n" if arrives else "")
    assert ("data.drop-table" in model.after) != arrives


@pytest.mark.parametrize("session", ["codex", "gemini", "copilot", "qwen", "pi"], indirect=True)
def test_a_notice_stops_nothing_and_reaches_the_model_where_it_can(session):
    (session.project / "notes.txt").write_text("Mine.\n")
    model = session.ask_for(shell_call(session.host, "echo New. > notes.txt"))
    assert (session.project / "notes.txt").read_text() == "New.\n"
    assert (model.last.count("cmdguard undo") > model.before.count("cmdguard undo")) == (
        session.host not in ("gemini", "qwen")
    )
