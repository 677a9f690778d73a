"""Each host's payloads through the whole hook. No command here is ever run."""

import json
import os
import re

import pytest

from cmdguard._agent import audit
from cmdguard._agent.audit import entries
from cmdguard._agent.process import call
from cmdguard._agent.session import allowances
from tests.agent.hosts.test_reading import CURSORS_PASS, PAYLOADS, block_of
from tests.sweeps import sampled

SHELL_PAYLOADS = [name for name in PAYLOADS if "touch marker" in json.dumps(PAYLOADS[name])]
ASKING = ("claude", "copilot", "cursor-beforeShellExecution", "vscode", "qwen", "droid", "antigravity")
FILE_RULE = """
[[rule]]
id = "team.review"
verdict = "ask"
match = { file = ["overwrite", "create", "edit", "delete"], path = ["*.reviewed"] }
reason = "needs a review."
instead = "Ask."
"""


def filled(name, pattern, text, own):
    payload = json.dumps(PAYLOADS[name]).replace("/home/dev", str(own.home))
    return json.loads(re.sub(pattern, lambda _: json.dumps(text)[1:-1], payload))


def with_command(name, command, own):
    return filled(name, "touch marker", command, own)


def send(payload, own):
    environ = os.environ | {"DEVIN_PROJECT_DIR": str(own.project)}
    response = call.respond(call.Request(json.dumps(payload).encode(), environ, str(own.project)))
    if response.entry:
        audit.append(entries.line(response.entry, environ), environ)
    status, stdout, stderr = response.reply
    return status, json.loads(stdout.splitlines()[-1]) if stdout else None, stderr.strip()


def logged(own):
    return list(map(json.loads, (own.home / ".local/state/cmdguard/log.jsonl").read_text().splitlines()))


def set_policy(own, text):
    (own.home / ".config/cmdguard").mkdir(parents=True)
    (own.home / ".config/cmdguard/policy.toml").write_text(text)


def assert_blocked(name, result, rule):
    status, answer, reason = result
    assert rule in reason
    assert (status, answer) == block_of(name.partition("-")[0], reason)


def assert_asked(name, result, rule):
    if not name.startswith(ASKING):
        return assert_blocked(name, result, rule)
    status, answer, _ = result
    if name.startswith("antigravity"):
        assert answer["decision"] == "force_ask" and rule in answer["reason"]
        return
    if name.startswith(("claude", "vscode", "qwen", "droid")):
        answer = answer["hookSpecificOutput"]
        assert answer["hookEventName"] == "PreToolUse"
    verdict, reason = ("permissionDecision", "permissionDecisionReason")
    if name.startswith("cursor"):
        verdict, reason = "permission", "user_message"
    assert (status, answer[verdict]) == (0, "ask") and rule in answer[reason]


@pytest.mark.parametrize("name", sampled([name for name in PAYLOADS if "mcp__" not in name], every=6))
def test_every_payload_gets_each_answer_in_its_hosts_format(name, own, table_policy):
    table_policy(FILE_RULE)
    if name in SHELL_PAYLOADS:
        pattern, texts = "touch marker", ("git status", "git stash drop", "git reset --hard")
        rules = "git.", "git.reset-hard"
    else:
        pattern, texts = r"marker|notes\.\w+", ("plain.txt", "a.reviewed", ".cmdguard.toml")
        rules = "team.review", "guard.files"
    allowed, asked, blocked = (send(filled(name, pattern, text, own), own) for text in texts)
    assert allowed == (0, CURSORS_PASS if name.startswith("cursor") else None, "")
    assert_asked(name, asked, rules[0])
    assert_blocked(name, blocked, rules[1])
    host = name.partition("-")[0]
    assert [(line["host"], line["verdict"]) for line in logged(own)] == [
        (host, verdict) for verdict in ("allow", "ask", "block")
    ]


def test_an_output_past_the_limit_of_an_event_is_no_fault(own, hook_process):
    done = hook_process("ls", hook_event_name="PostToolUse", tool_response={"stdout": "x" * 65_000_000})
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def devin(event, **fields):
    return {"hook_event_name": event, "session_id": "quiet-otter", **fields}


DESTRUCTIVE = {"tool_name": "exec", "tool_input": {"command": "git reset --hard"}}


@pytest.mark.parametrize(
    "payload",
    [
        devin("PostToolUse", **DESTRUCTIVE, tool_response={"success": True}),
        devin("UserPromptSubmit", prompt="git reset --hard"),
        devin("Stop", stop_hook_active=False),
        devin("SessionEnd", reason="exit"),
        devin("PermissionRequest", tool_name="exec", tool_input={"command": "git status"}),
        devin("PreToolUse", tool_name="read", tool_input={"file_path": ".cmdguard.toml"}),
    ],
    ids=lambda payload: payload["hook_event_name"],
)
def test_devins_other_events_pass_in_silence(payload, own):
    assert send(payload, own) == (0, None, "")


@pytest.mark.parametrize("event", ["PreToolUse", "PermissionRequest"])
def test_devins_two_events_before_a_call_can_deny(event, own):
    assert_blocked("devin", send(devin(event, **DESTRUCTIVE), own), "git.reset-hard")


@pytest.mark.parametrize("event", ["SessionStart", "PostCompaction"])
def test_devin_is_briefed_in_a_few_lines(event, own):
    status, answer, _ = send(devin(event, summary=None), own)
    briefing = answer["hookSpecificOutput"]["additionalContext"]
    assert answer == {"hookSpecificOutput": {"hookEventName": event, "additionalContext": briefing}}
    assert status == 0 and len(briefing.splitlines()) <= 6 and len(briefing) < 1_000


@pytest.mark.parametrize("event", ["SessionStart", "PostCompaction", "UserPromptSubmit", "Stop"])
def test_a_broken_policy_obstructs_no_other_event(event, own):
    set_policy(own, "[[rule")
    status, answer, stderr = send(devin(event), own)
    assert (status, stderr) == (0, "")
    assert answer is None or "could not save" in answer["hookSpecificOutput"]["additionalContext"]


def test_what_a_call_of_the_session_makes_is_the_agents_own(own):
    making = with_command("devin-exec", "./make-scratch", own) | {"tool_use_id": "making"}
    send(making, own)
    (own.project / "scratch.py").write_text("print(1)\n")
    send(making | {"hook_event_name": "PostToolUse"}, own)
    assert send(with_command("devin-exec", "rm scratch.py", own), own)[0] == 0
    assert send(with_command("devin-exec", "rm notes/ideas.md", own), own)[0] == 2


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        *((text, True) for text in ("y", "", ":wq", "it's fine", "pa$(s", "\\q", "exit()", "do it")),
        ('print("rm -rf /")', True),
        ("def f(x):\n    return x > 3\n", True),
        ('notes = """\nrm -rf /\n"""', True),
        ("SELECT count(*) FROM users WHERE id > 5;", True),
        ("DELETE FROM users WHERE name = 'o''neil';", True),
        ("db.users.find({age: {$gt: 3}})", True),
        ("for d in dist build; do rm -rf $d", True),
        ("rm -rf ~", False),
        ("y\ngit reset --hard", False),
        ("it's\nrm -rf ~", False),
        ("exit()\nrm -rf ~", False),
        ("rm -rf ~ &&", False),
        ("for d in Documents; do rm -rf ~/$d", False),
        ("do rm -rf ~; done", False),
        ("then rm -rf ~", False),
    ],
)
def test_typed_text_is_stopped_only_if_it_is_destructive_shell(text, passes, own):
    status, _, reason = send(with_command("devin-write_to_process-text", text, own), own)
    assert (status, "none of it ran" in reason) == ((0, False) if passes else (2, True))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("devin-exec", {"tool_input": {"command": "echo (date)", "shell_flavor": "fish"}}),
    ],
)
def test_another_shell_asks_until_the_policy_passes_it(name, change, own):
    payload = with_command(name, "Get-Date", own) | change
    assert_asked(name, send(payload, own), "shell.other-shell")
    set_policy(own, '[rules]\n"shell.other-shell" = "allow"\n')
    assert send(payload, own) == (0, None, "")


def allow_last(own):
    allowances.grant(logged(own)[-1]["key"], own.environ)


@pytest.mark.parametrize(
    ("first", "second", "repeat"),
    [
        *((name, name, {"tool_use_id": "2"}) for name in ("claude-Bash", "codex-Bash", "cursor-Shell")),
        ("devin-exec", "devin-exec", {"tool_use_id": "2"}),
        ("gemini-run_shell_command", "gemini-run_shell_command", {"timestamp": "2026-01-01T00:00:00.001Z"}),
        ("copilot-bash", "copilot-bash", {"timestamp": 1767225600001}),
        ("copilot-bash", "copilot-pascal-Bash", {"timestamp": "2026-01-01T00:00:00.001Z"}),
        ("windsurf-pre_run_command", "windsurf-pre_run_command", {"timestamp": "2026-01-01T00:00:01Z"}),
        (
            "opencode-bash",
            "opencode-bash",
            {"input": {"tool": "bash", "sessionID": "ses_0001", "callID": "2"}},
        ),
        ("cursor-beforeShellExecution", None, {}),
    ],
)
def test_an_allowance_serves_both_hooks_of_one_call_and_no_repeat(first, second, repeat, own):
    def status(name, **change):
        return send(with_command(name, "git reset --hard", own) | change, own)[0]

    assert status(first) == 2
    allow_last(own)
    assert status(first) == 0
    assert second is None or status(second) == 0
    assert status(second or first, **repeat) == 2


def test_an_allowance_serves_codexs_second_report_of_a_patch(own):
    command, patch = (
        filled(name, "marker", ".cmdguard.toml", own)
        for name in ("codex-Bash-patch-heredoc", "codex-apply_patch-from-heredoc")
    )
    assert send(command, own)[0] == 2
    allow_last(own)
    assert [send(event, own)[0] for event in (command, patch)] == [0, 0]
    assert send(patch | {"parent_tool_use_id": "call_2"}, own)[0] == 2


def test_a_malformed_event_is_blocked_in_its_hosts_own_form(own):
    payload = PAYLOADS["cline-run_commands"] | {"tool_call": {"input": 7}}
    assert_blocked("cline", send(payload, own), "the host's event is unusable")
