"""MCP tools meet the rules that the shell meets. No call here is ever made."""

import json

import pytest

from cmdguard import _policy
from cmdguard._agent.audit.replay import judged_again
from tests.agent.hosts.test_answers import filled, logged, send, set_policy
from tests.agent.hosts.test_reading import PAYLOADS, changed

DROP = "DROP TABLE users"


def rules_of(payload, own):
    status, answer, reason = send(payload, own)
    if (status, answer or None, reason) == (0, None, ""):
        return None
    return logged(own)[-1]["rules"] or logged(own)[-1]["error"]


def call(tool, arguments, own):
    payload = changed("claude-Bash", tool_name=tool, tool_input=arguments, cwd=str(own.project))
    return payload | {"session_id": ""}


@pytest.mark.parametrize("name", [name for name in PAYLOADS if "mcp__" in name])
def test_each_servers_event_passes_until_it_is_made_destructive(name, own):
    text = json.dumps(filled(name, "^$", "", own))
    assert rules_of(json.loads(text), own) is None
    for harmless, harmful in (
        ("SELECT 1", DROP),
        ("touch marker", "git reset --hard"),
        ('["touch", "marker"]', '["git", "reset", "--hard"]'),
        ("/marker", "/.cmdguard.toml"),
        ("/notes.txt", "/.cmdguard.toml"),
    ):
        text = text.replace(harmless, harmful)
    assert {"data.drop-table", "git.reset-hard", "guard.files"} & set(rules_of(json.loads(text), own))


CASES = [
    ("mcp__db__query", {"query": DROP}, "data.drop-table"),
    ("mcp__db__query", {"query": f"SELECT '{DROP}'"}, None),
    ("mcp__db__query", {"query": {"match_all": {}}}, None),
    ("mcp__api__query", {"query": "mutation { drop(table: 1) { id } }"}, None),
    ("mcp__search-db__execute_sql_main", {"sql": DROP}, "data.drop-table"),
    ("mcp__db__anything", {"sql": ["SELECT 1", "DELETE FROM users"]}, "data.every-row"),
    ("mcp__db__mysql_query", {"sql": "DROP TABLE `users` # it's old"}, "data.drop-table"),
    ("mcp__db__explain_query", {"sql": "DELETE FROM users", "analyze": True}, "data.every-row"),
    ("mcp__db__explain_query", {"sql": "DELETE FROM users", "analyze": False}, None),
    ("mcp__postgres__search_docs", {"query": DROP}, None),
    ("mcp__library__query-docs", {"query": DROP}, None),
    ("mcp__web__search", {"query": f"{DROP}; rm -rf /"}, None),
    ("mcp__tools__format_sql", {"sql": DROP}, None),
    ("mcp__shell__shell_execute", {"command": ["psql", "shop"], "stdin": DROP}, "data.drop-table"),
    ("mcp__shell__shell_execute", {"command": ["echo", "x; git reset --hard"]}, None),
    ("mcp__ide__execute_shell_command", {"command": "rm -rf *", "cwd": "src"}, "files.uncommitted-work"),
    ("mcp__ide__execute_shell_command", {"command": "rm -rf *", "cwd": "dist"}, None),
    ("mcp__pc__start_process", {"command": "echo 'open"}, "shell.unparsable"),
    ("mcp__pc__interact_with_process", {"pid": 1, "input": f"{DROP};"}, "data.drop-table"),
    ("mcp__pc__interact_with_process", {"pid": 1, "input": "it's fine"}, None),
    ("mcp__box__do", {"command": "git", "args": ["reset", "--hard"]}, "git.reset-hard"),
    ("mcp__box__do", {"commands": ["echo '", "git reset --hard", "echo '"]}, "git.reset-hard"),
    ("mcp__browser__do", {"command": "click the user's name"}, None),
    ("mcp__tldr__explain_command", {"command": "git reset --hard"}, None),
    ("mcp__redis__send", {"command": "FLUSHALL"}, "data.flush"),
    ("NewTool", {"command": "git reset --hard"}, "git.reset-hard"),
    ("NewTool", {"query": DROP}, None),
    ("mcp__fs__write_file", {"path": "package-lock.json", "content": "{}"}, "protected.lockfile"),
    ("mcp__fs__edit_file", {"path": "package-lock.json", "dryRun": True}, None),
    ("mcp__fs__move_file", {"source": "~", "destination": "/tmp/old"}, "files.move-system"),
    ("mcp__fs__move_file", {"source": "README.md", "destination": ".cmdguard.toml"}, "guard.files"),
    ("mcp__fs__delete_directory", {"path": "src"}, "files.uncommitted-work"),
    ("mcp__fs__delete_directory", {"path": "dist"}, None),
    ("mcp__forge__delete_file", {"repo": "app", "path": "notes/ideas.md"}, None),
    *(
        (f"mcp__cloud__{tool}", {"id": "7"}, "mcp.destroy")
        for tool in "drop-database deleteS3Bucket r2_bucket_delete reset_branch delete_project_by_id".split()
    ),
    *(
        (f"mcp__cloud__{tool}", {"id": "7"}, None)
        for tool in "terminate_app delete_comment delete_project_label remove_user_from_project".split()
    ),
]


def test_a_tool_is_told_by_its_name_and_arguments(own):
    found = [(tool, (rules_of(call(tool, given, own), own) or [None])[0]) for tool, given, _ in CASES]
    assert found == [(tool, rule) for tool, _, rule in CASES]


def test_every_host_that_reports_mcp_tools_is_read(own):
    sql = {"sql": DROP}
    passed_on = {"server_name": "db", "tool_name": "execute_sql", "arguments": json.dumps(sql)}
    info = {"mcp_server_name": "db", "mcp_tool_name": "execute_sql", "mcp_tool_arguments": sql}
    for payload in (
        *(
            changed(name, tool_name=tool, tool_input=sql)
            for name, tool in (
                ("codex-Bash", "mcp__db__execute_sql"),
                ("gemini-replace", "mcp_db_execute_sql"),
                ("vscode-create_file", "mcp_db_execute_sql"),
                ("cursor-Shell", "MCP:execute_sql"),
                ("goose-shell", "db__execute_sql"),
                ("kiro-shell", "@db/execute_sql"),
            )
        ),
        changed("copilot-bash", toolName="db-execute_sql", toolArgs=sql),
        changed("devin-exec", tool_name="mcp_call_tool", tool_input=passed_on),
        changed("cline-execute_command", preToolUse={"toolName": "use_mcp_tool", "parameters": passed_on}),
        changed("windsurf-pre_run_command", agent_action_name="pre_mcp_tool_use", tool_info=info),
        changed("opencode-bash", input={"tool": "db_execute_sql"}, output={"args": sql}),
        changed("openhands-terminal", tool_name="query", tool_input={"kind": "MCPToolAction", "data": sql}),
    ):
        assert rules_of(payload, own) == ["data.drop-table"], payload


@pytest.mark.parametrize("arguments", [{"sql": 7}, {"sql": [None]}, "SELECT 1"])
def test_a_malformed_call_of_a_judged_tool_is_blocked(arguments, own):
    assert "event is unusable" in rules_of(call("mcp__db__execute_sql", arguments, own), own)
    assert rules_of(call("mcp__db__ping", arguments, own), own) is None


def test_a_policy_adds_a_tool_and_excuses_another(own):
    calls = call("mcp__shop__ask", {"text": DROP}, own), call("mcp__mock__delete_project", {}, own)
    assert [rules_of(each, own) for each in calls] == [None, ["mcp.destroy"]]
    exception = '[[exception]]\ncommand = "mcp__mock__delete_project"\nreason = "A mock."\n'
    set_policy(own, '[[tool]]\nname = "mcp__shop__ask"\nsql = "text"\n' + exception)
    assert [rules_of(each, own) for each in calls] == [["data.drop-table"], None]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('sql = "a"', "'name' is missing"),
        ('name = "a"', "say what"),
        ('name = "a"\ncode = "b"', "go together"),
    ],
)
def test_a_wrong_table_names_its_fault(table, cause, own):
    set_policy(own, f"[[tool]]\n{table}\n")
    assert cause in rules_of(call("mcp__db__ping", {}, own), own)


def test_a_replay_agrees_and_an_allowance_is_for_one_tool(own):
    for tool in ("mcp__staging__run_sql", "mcp__live__run_sql"):
        send(call(tool, {"sqlStatements": ["SELECT 1", DROP]}, own), own)
    send(call("mcp__cloud__delete_project", {"id": "7"}, own), own)
    assert len({line["key"] for line in logged(own)}) == 3
    policy = _policy.load(str(own.project), own.environ)
    assert [judged_again(line, policy).verdict for line in logged(own)] == ["block", "block", "ask"]


def test_what_a_tool_overwrites_is_saved(own, cli):
    before = (own.project / "notes/ideas.md").read_text()
    write = call("mcp__fs__write_file", {"path": "notes/ideas.md", "content": "New.\n"}, own)
    assert "cmdguard undo" in send(write | {"session_id": "one"}, own)[1]["systemMessage"]
    (own.project / "notes/ideas.md").write_text("New.\n")
    assert cli("undo", "--yes").exit_code == 0
    assert (own.project / "notes/ideas.md").read_text() == before


def test_text_for_a_servers_process_goes_to_the_last_one_started(own):
    started = call("mcp__pc__start_process", {"command": "redis-cli"}, own)
    typed = call("mcp__pc__interact_with_process", {"pid": 7, "input": "FLUSHALL"}, own)
    rules = [rules_of(each | {"session_id": "one"}, own) for each in (typed, started, typed)]
    assert rules == [None, None, ["data.flush"]]


@pytest.mark.parametrize("tool", ["Write", "mcp__fs__write_file"])
def test_emptying_a_file_is_not_an_ordinary_write(tool, own):
    for content in "New.\n", "\n":
        send(call(tool, {"file_path": "notes/ideas.md", "content": content}, own), own)
    assert [line["rules"] for line in logged(own)] == [[], ["files.users-work"]]
