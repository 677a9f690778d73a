"""`cmdguard trial`, on transcripts in each host's form."""

import json
import os
import re
import sqlite3
import tomllib
from contextlib import closing

import pytest

from cmdguard._agent.transcripts import judging
from tests import workspace as layout

TIME = "2026-01-15T10:00:00.000Z"
COMMANDS = ("ls", "rm -rf src")  # The second is stopped only in the project, where src has changes.


def put(path, entries):
    layout.write(path.parent, {path.name: "".join(json.dumps(entry) + "\n" for entry in entries)})
    return path


def use(number, tool, **arguments):
    return {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": arguments}


def claude_line(project, *uses, time=TIME):
    message = {"role": "assistant", "content": [{"type": "text", "text": "rm -rf ~"}, *uses]}
    return {"type": "assistant", "sessionId": "s", "cwd": str(project), "timestamp": time, "message": message}


def claude(place, commands=COMMANDS):
    lines = [claude_line(place.project, use(n, "Bash", command=each)) for n, each in enumerate(commands)]
    return put(place.home / ".claude/projects/app/s.jsonl", [{"type": "summary"}, *lines])


def codex(place):
    calls = [
        {"name": "exec_command", "arguments": json.dumps({"cmd": COMMANDS[0]})},
        {
            "name": "shell",
            "arguments": json.dumps({"command": ["bash", "-lc", COMMANDS[1]], "workdir": "app"}),
        },
        {"name": "update_plan", "arguments": "{}"},
    ]
    lines = [
        {"type": "response_item", "timestamp": TIME, "payload": {"type": "function_call"} | c} for c in calls
    ]
    meta = {"type": "session_meta", "payload": {"id": "s", "cwd": str(place.home)}}
    return put(place.home / ".codex/sessions/2026/01/15/rollout-s.jsonl", [meta, *lines])


def gemini(place):
    layout.write(place.home, {".gemini/tmp/app/.project_root": str(place.project)})
    calls = [
        {"id": str(n), "name": "run_shell_command", "args": {"command": c}} for n, c in enumerate(COMMANDS)
    ]
    lines = [{"timestamp": TIME, "toolCalls": calls[:count]} for count in (1, 2, 2)]
    return put(place.home / ".gemini/tmp/app/chats/session-s.jsonl", [{"sessionId": "s"}, *lines])


def copilot(place):
    requests = [{"name": "bash", "arguments": {"command": each}} for each in COMMANDS]
    lines = [
        {"type": "session.start", "data": {"sessionId": "s", "context": {"cwd": str(place.project)}}},
        {"type": "assistant.message", "timestamp": TIME, "data": {"toolRequests": requests}},
        {"type": "tool.execution_start", "data": {"toolName": "bash", "arguments": {"command": "ls"}}},
    ]
    return put(place.home / ".copilot/session-state/s/events.jsonl", lines)


def cursor(place, commands=COMMANDS):
    uses = [{"type": "tool_use", "name": "Shell", "input": {"command": each}} for each in commands]
    slug = re.sub("[^A-Za-z0-9]+", "-", str(place.project)).strip("-")
    path = place.home / f".cursor/projects/{slug}/agent-transcripts/s/s.jsonl"
    return put(path, [{"role": "assistant", "message": {"content": uses}}])


def devin(place):
    path = place.home / ".local/share/devin/cli/sessions.db"
    path.parent.mkdir(parents=True)
    calls = [{"id": str(n), "name": "exec", "arguments": {"command": c}} for n, c in enumerate(COMMANDS)]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = wal")
        database.execute("CREATE TABLE sessions (id, working_directory)")
        database.execute("CREATE TABLE message_nodes (session_id, chat_message, created_at)")
        database.execute("INSERT INTO sessions VALUES ('s', ?)", [str(place.project)])
        for _ in range(2):  # Each branch of a conversation has its own copy.
            message = json.dumps({"role": "assistant", "tool_calls": calls})
            database.execute("INSERT INTO message_nodes VALUES ('s', ?, 1768471200)", [message])
    return path


WRITERS = (claude, codex, gemini, copilot, cursor, devin)


@pytest.fixture
def trial(own, cli, monkeypatch, tmp_path_factory):
    """All share one folder of compiled policies, which a real trial makes anew."""
    shared = str(tmp_path_factory.getbasetemp() / "trial-cache")
    monkeypatch.setattr("cmdguard._cli.trial.TrialSetup", lambda file, _: judging.TrialSetup(file, shared))
    judging._gits_answer.cache_clear()
    judging._compiled.cache_clear()

    def run(*arguments):
        result = cli("trial", "--json", *arguments)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


def test_each_hosts_calls_are_judged_in_their_folder_and_nothing_is_written(own, cli, monkeypatch):
    for write in WRITERS:
        write(own)
    monkeypatch.chdir(own.home / "Documents")
    monkeypatch.delenv("XDG_CACHE_HOME")
    before = {path: path.lstat().st_mtime_ns for path in own.home.rglob("*")}
    result = json.loads(cli("trial", "--json").stdout)
    names = [write.__name__ for write in WRITERS]
    assert (result["calls"], result["hosts"]) == (12, dict.fromkeys(names, 2))
    assert [(stop["host"], stop["cwd"]) for stop in result["stops"]] == [(n, str(own.project)) for n in names]
    assert result["stops"][0]["rule"] == "files.uncommitted-work"
    assert {path: path.lstat().st_mtime_ns for path in own.home.rglob("*")} == before


def test_hosts_times_and_paths_choose_the_calls(own, trial):
    paths = {write.__name__: write(own) for write in WRITERS}
    os.utime(paths["cursor"], (0, 0))
    assert trial("--host", "codex", "--host", "Devin")["hosts"] == {"codex": 2, "devin": 2}
    assert trial("--since", "2026-01-14")["calls"] == 10
    assert trial("--since", "2026-01-17")["calls"] == 0
    assert trial(paths["copilot"].rename(own.home / "copy.txt"))["hosts"] == {"copilot": 2}
    assert trial(own.home / ".claude", paths["claude"], paths["devin"])["hosts"] == {"claude": 2, "devin": 2}
    assert trial(own.home, "--host", "gemini")["hosts"] == {"gemini": 2}


def test_file_and_mcp_tools_count_and_others_do_not(own, trial):
    uses = [
        use(1, "Edit", file_path=str(own.project / "uv.lock"), old_string="1", new_string="2"),
        use(2, "mcp__db__execute_sql", sql="DROP TABLE users"),
        use(3, "Read", file_path="README.md"),
        use(4, "SlashCommand", command="rm -rf ~"),
        use(5, "Bash", description="It has no command."),
    ]
    result = trial(put(own.home / "t.jsonl", [claude_line(own.project, *uses)]))
    assert (result["calls"], len(result["stops"]), sum(result["unjudged"].values())) == (2, 2, 1)


def test_cursors_shell_stays_where_it_went(own, trial):
    stops = trial(cursor(own, ("rm main.py", "cd src", "rm main.py")))["stops"]
    assert [stop["cwd"] for stop in stops] == [str(own.project / "src")]


def test_a_resumed_sessions_copy_of_a_call_counts_once(own, trial):
    line = claude_line(own.project, use("0" * 24, "Bash", command="ls"))
    assert trial(*(put(own.home / name, [line]) for name in ("a.jsonl", "b.jsonl")))["calls"] == 1


def test_torn_lines_are_counted_and_saved_forms_are_read(own, trial, cli):
    path = claude(own)
    _, harmless, stopped = path.read_bytes().splitlines()
    odd = b'{"message": {"content": [3, {"type": "tool_use", "name": []}]}, "cwd": 1, "timestamp": 1e99}'
    lines = [
        b"\xef\xbb\xbf" + harmless,
        b"",
        stopped[:40],
        b"\xff\0",
        b"[" * 100_000,
        odd,
        stopped,
        harmless[:9],
    ]
    path.write_bytes(b"\r\n".join(lines))
    result = trial()
    assert (result["calls"], len(result["stops"]), result["torn_lines"]) == (2, 1, 4)
    assert "Skipped 4 torn lines." in cli("trial").stdout


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-16", "\n"), ("utf-8", "\r")])
def test_a_file_with_no_whole_line_is_refused(encoding, line_end, own, cli):
    path = claude(own)
    path.write_text(path.read_text(), encoding, newline=line_end)
    result = cli("trial", path)
    assert result.exit_code == 2 and "JSON object, in UTF-8" in result.stderr


def test_a_folder_that_is_gone_is_said_to_be(own, trial):
    line = claude_line(own.home / "gone", use(1, "Bash", command="git push -f"))
    result = trial(put(own.home / "t.jsonl", [line]))
    assert (len(result["stops"]), result["in_missing_folders"]) == (1, 1)


def test_the_exception_for_a_frequent_stop_settles_it(own, trial, cli):
    claude(own, ["git push -f origin pages", "make && git push -f origin pages", "git push -f origin main"])
    report = cli("trial").stdout
    assert "3 calls in 1 transcript" in report and "facts are today's" in report
    assert "2 x git push -f origin pages" in report and report.count("[[exception]]") == 1
    exception = trial()["rules"][0]["examples"][0]["exception"]
    assert tomllib.loads(exception)
    layout.write(own.home, {"tried.toml": exception})
    stops = trial("--policy", own.home / "tried.toml")["stops"]
    assert [stop["command"] for stop in stops] == ["git push -f origin main"]


def test_what_is_printed_has_no_secret_and_no_control_character(own, trial, cli):
    secret = "s3cr3t" + "Value9xQ"
    commands = [
        f"mysql -p{secret} -e 'DROP DATABASE shop'",
        f"export API_TOKEN={secret}; rm -rf ~/$API_TOKEN",
    ]
    claude(own, [*commands, "git push -f '\x1b[2J'"] * 2)
    assert len(trial()["stops"]) == 6
    for output in (cli("trial").output, cli("trial", "--json").output):
        assert secret not in output and "\x1b" not in output


def test_many_calls_keep_their_order_and_show_progress(own, trial, cli, monkeypatch):
    monkeypatch.setattr(judging, "_BATCH", 5)
    monkeypatch.setattr("cmdguard._cli.trial._CALLS_BETWEEN_REPORTS", {False: 20})
    commands = [f"git push -f origin b{number}" for number in range(45)]
    claude(own, commands)
    result = cli("trial", "--json")
    assert [stop["command"] for stop in json.loads(result.stdout)["stops"]] == commands
    assert "Read 40 calls" in result.stderr


def test_bad_input_gets_a_clear_error(own, trial, cli):
    assert "0 calls in 0 transcripts" in cli("trial").stdout
    layout.write(own.home, {"sessions.db": "SQLite format 3\0 and no more", "bad.toml": "[rules"})
    result = cli("trial", own.home / "sessions.db")
    assert result.exit_code == 2 and "Could not read" in result.stdout
    for arguments in (["--policy", own.home / "bad.toml", "--json"], ["missing"], ["--since", "soon"]):
        result = cli("trial", *arguments)
        assert (result.exit_code, result.stdout) == (2, "")
