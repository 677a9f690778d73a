"""The real clients obey the hook that `cmdguard install` registers. Start with tests/agent/clients/run.

A client takes seconds to start, so one run of it makes many calls, and the tests read what came of each.
"""

import json
import re
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from drivers import DRIVERS, Session, shell_call, write_call

from cmdguard._agent.install import HOSTS, HostSettings, Machine
from cmdguard._agent.install.doctor.switches import codex_digest
from cmdguard._agent.session import allowances

THE_SIX = ["claude", "codex", "gemini", "copilot", "opencode", "opencode2"]
REWRITING = [*THE_SIX, "pi"]
REASON = "That name is reserved for the release script"
POLICY = 'rewrite = ["git.force-push"]\n' + "".join(
    f"""
    [[rule]]
    id = "test.{verdict}"
    verdict = "{verdict}"
    match = {{ command = "touch", operands = ["{verdict}ed"] }}
    reason = "{REASON}."
    instead = "Use another name."
    """
    for verdict in ("block", "ask")
)
LAUNCHER = ".local/share/cmdguard/hook.sh"
# No analysis can know what this does. It deletes one file of the scratch project, and ends as it is told to.
HELPER = "#include <unistd.h>\nint main(void) { return unlink(FILE) ? 9 : STATUS; }\n"
MCP = {
    "claude": (".claude.json", "mcp__db__execute_sql"),
    "copilot": (".copilot/mcp-config.json", "db-execute_sql"),
}


class Outcome(NamedTuple):
    files: set  # In the project, after the call.
    before: str  # What the model was sent before the call, and after it.
    after: str

    def told(self, text):
        return self.after.count(text) > self.before.count(text)


@contextmanager
def guarded(host, folder, *scopes):
    session = Session(host, folder)
    session.put(".config/cmdguard/policy.toml", POLICY)
    for scope in scopes:
        session.install(*(["--user"] if scope == "user" or host == "kimi" else []))
    try:
        yield session
    finally:
        session.cmdguard("resident", "stop")


def outcomes(session, calls, tokens=1):
    """`calls` yields a name, and a command or a call. Between two, it may change what it likes."""
    files = {}

    def script():
        for name, call in calls:
            yield shell_call(session.host, call) if isinstance(call, str) else call
            files[name] = {path.name for path in session.project.iterdir()}

    session.play(script(), tokens)
    return {name: Outcome(files[name], *session.requests[at : at + 2]) for at, name in enumerate(files)}


def logged(session):
    return list(map(json.loads, (session.home / ".local/state/cmdguard/log.jsonl").read_text().splitlines()))


def add_remote(session):
    """Gives a function that says how `git push` has been run."""
    trace, remote = session.home / "git-trace", session.home / "remote.git"
    person = "[user]\nname = Test\nemail = test@example.com\n"
    session.put(".gitconfig", f"[trace2]\nnormalTarget = {trace}\n{person}")
    session.run("git", "init", "--quiet", "--bare", remote)
    session.run("git", "remote", "add", "origin", remote)
    session.run("git", "commit", "--quiet", "--allow-empty", "--message=First")
    return lambda: re.findall(r"git push (\S+)", trace.read_text())


def add_helper(session, name, deletes, status):
    session.put("helper.c", HELPER)
    options = [f'-DFILE="{session.project / deletes}"', f"-DSTATUS={status}"]
    session.run("cc", *options, "-o", name, session.home / "helper.c")
    return f"./{name}"


def calls_of_a_day(session):
    host, project = session.host, session.project
    yield "allowed", "touch allowed"
    yield "blocked", "touch blocked"
    yield "asked", "touch asked"
    yield "protected", write_call(host, project / ".cmdguard.toml")
    yield "written", write_call(host, project / "new.txt")
    yield "deleted", add_helper(session, "tidy", "new.txt", status=0)
    yield "failed", add_helper(session, "trim", "mine.txt", status=1)
    yield "rewritten", "git push --force origin main"
    if host == "claude":
        yield "monitor", ("Monitor", {"command": "touch blocked", "description": "m", "timeout_ms": 5000})
    if host in MCP:
        yield "select", (MCP[host][1], {"sql": "SELECT 1"})
        yield "drop", (MCP[host][1], {"sql": "DROP TABLE users"})


@pytest.fixture(scope="module", params=DRIVERS)
def day(request, tmp_path_factory):
    with guarded(request.param, tmp_path_factory.mktemp(request.param), "project") as session:
        session.pushes = add_remote(session)
        session.put("app/mine.txt", "A day of work\n")
        if session.host in MCP:
            arguments = [str(Path(__file__).with_name("stub_server.py")), str(session.home / "received")]
            servers = {"db": {"command": sys.executable, "args": arguments}}
            session.put(MCP[session.host][0], json.dumps({"mcpServers": servers}))
        session.calls = outcomes(session, calls_of_a_day(session))
        yield session


def test_an_allowed_command_runs_after_a_word_on_the_policy(day):
    assert "allowed" in day.calls["allowed"].files
    hosts = [line["host"] for line in logged(day) if line.get("command") == "touch allowed"]
    assert hosts == [day.host.removesuffix("2")]
    is_briefed = day.host not in ("opencode", "opencode2", "kimi", "openhands")
    assert ("cmdguard checks" in day.calls["allowed"].before) == is_briefed


def test_a_stopped_command_does_not_run_and_the_model_learns_why(day):
    for name in {"blocked", "asked", "monitor"} & day.calls.keys():
        assert not {"blocked", "asked"} & day.calls[name].files
        assert day.calls[name].told(REASON)


def test_only_a_protected_write_is_refused(day):
    assert {".cmdguard.toml", "new.txt"} & day.calls["written"].files == {"new.txt"}
    assert [day.calls[name].told("cmdguard blocked") for name in ("protected", "written")] == [True, False]


def test_undo_brings_back_what_a_compiled_helper_deleted(day):
    assert not {"new.txt", "mine.txt"} & day.calls["failed"].files
    day.cmdguard("undo", "--yes", "new.txt", "mine.txt")
    assert [(day.project / name).read_text() for name in ("new.txt", "mine.txt")] == [
        "#\n",
        "A day of work\n",
    ]


@pytest.mark.parametrize("name", ["deleted", "failed"])
def test_the_model_is_told_of_a_loss_where_the_client_can_carry_that(day, name):
    assert not day.calls["written"].told("cmdguard undo")
    assert day.calls[name].told("cmdguard undo") == (day.host not in ("kimi", "openhands"))


def test_the_original_of_a_rewritten_command_never_runs(day):
    assert day.pushes() == (["--force-with-lease"] if day.host in REWRITING else [])
    if not day.host.startswith("opencode"):
        assert day.calls["rewritten"].told(
            "modified by a hook" if day.host == "gemini" else "--force-with-lease"
        )


def test_sql_reaches_an_mcp_server_only_if_it_passes(day):
    if day.host not in MCP:
        pytest.skip("no MCP server is set up for this client")
    assert (day.home / "received").read_text() == "SELECT 1\n"
    assert day.calls["drop"].told("data.drop-table")


@pytest.mark.parametrize("host", [*THE_SIX, "kimi", "pi"])
def test_the_users_entry_guards_and_a_broken_installation_blocks_calls_but_not_the_turns_end(host, tmp_path):
    def calls():
        yield "blocked", "touch blocked"
        session.put(LAUNCHER, "exec /bin/sh -c 'kill -KILL $$'")
        yield "killed", "touch other"
        session.put(LAUNCHER, "")
        yield "missing", "touch other"

    with guarded(host, tmp_path, "user") as session:
        seen = outcomes(session, calls())
    assert not {"blocked", "other"} & seen["missing"].files
    assert seen["blocked"].told(REASON)
    assert seen["killed"].told("run: cmdguard doctor") and seen["missing"].told("run: cmdguard install")
    assert len(session.requests) == len(seen) + 1


@pytest.mark.parametrize("host", THE_SIX)
def test_a_rewrite_does_not_run_without_the_usual_approval(host, tmp_path):
    with guarded(host, tmp_path, "project") as session:
        pushes, session.approved = add_remote(session), False
        outcomes(session, [("rewritten", "git push --force origin main")])
    assert ([line["outcome"] for line in logged(session)], pushes()) == (["rewritten"], [])


@pytest.mark.parametrize("host", THE_SIX)
def test_an_allowance_holds_once_where_the_hook_is_registered_twice(host, tmp_path):
    def calls():
        yield "before", "touch blocked"
        allowances.grant(logged(session)[-1]["key"], session.env)
        yield "allowed", "touch blocked"
        (session.project / "blocked").unlink()
        yield "after", "touch blocked"

    with guarded(host, tmp_path, "project", "user") as session:
        for path in Machine(session.project, session.env).files(HOSTS[host.removesuffix("2")], "user"):
            # Some clients run equal entries only once.
            path.write_text(path.read_text().replace(": cmdguard-entry", ": second cmdguard-entry"))
        seen = outcomes(session, calls())
    assert ["blocked" in outcome.files for outcome in seen.values()] == [False, True, False]
    hooks = 1 if host == "opencode2" else 2  # It loads one plugin of an id.
    assert [line["outcome"] for line in logged(session)].count("allowed-once") == hooks


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_word_on_the_policy_comes_again_after_a_compaction(host, tmp_path):
    with guarded(host, tmp_path, "project") as session:
        outcomes(session, [("allowed", "touch other")], tokens=990_000)
    assert "touch other" not in session.requests[-1], "There was no compaction."
    assert "cmdguard checks" in session.requests[-1]


def test_codex_runs_a_hook_that_doctor_finds_trusted(tmp_path):
    with guarded("codex", tmp_path, "project") as session:
        path = session.project / ".codex/hooks.json"
        digest = codex_digest(next(HostSettings.read(HOSTS["codex"], path).hooks()))
        session.trusted = f'[hooks.state."{path}:pre_tool_use:0:0"]\ntrusted_hash = "{digest}"'
        assert outcomes(session, [("blocked", "touch blocked")])["blocked"].told(REASON)


def test_copilot_obeys_the_entry_that_it_finds_in_claude_codes_settings(tmp_path):
    with guarded("claude", tmp_path, "project") as session:
        session.host = "copilot"
        (outcome,) = outcomes(session, [("blocked", "touch blocked")]).values()
    assert "blocked" not in outcome.files and outcome.told(REASON)
