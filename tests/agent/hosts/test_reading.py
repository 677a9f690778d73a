"""Each host's events are read, and each answer is said in the form that the host obeys."""

import json
from pathlib import Path

import pytest

from cmdguard._agent.hosts import Answer, BadEvent, Reply, carries_notice, read, reply

PAYLOADS = {
    path.name.partition(".")[0]: json.loads(path.read_text())
    for path in sorted((Path(__file__).parents[2] / "data/payloads").glob("*.json"))
}
APP = "/home/dev/app"
ENVIRON = {"HOME": "/home/dev", "DEVIN_PROJECT_DIR": APP, "CLAUDE_PROJECT_DIR": APP}
REFUSAL = {"decision": "block", "reason": "R", "permissionDecision": "deny", "permissionDecisionReason": "R"}
CURSORS_PASS = {"permission": "allow"}
DENIAL = {"permission": "deny", "agent_message": "R", "user_message": "R"}


def changed(name, **fields):
    return PAYLOADS[name] | fields


def answered(payload, kind, **environ):
    status, stdout, stderr = reply(read(payload, ENVIRON | environ), Answer(kind, "R", "new"))
    assert stderr == "R\n" or not (status or stderr)
    return status, json.loads(stdout) if stdout else None


def specific(event="PreToolUse", **fields):
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def block_of(host, reason):
    flat = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {
        "cursor": (2, {"permission": "deny", "agent_message": reason, "user_message": reason}),
        "cline": (0, {"cancel": True, "errorMessage": reason}),
        "openhands": (2, {"decision": "deny", "reason": reason}),
        "antigravity": (0, {"decision": "deny", "reason": reason}),
    }.get(host, (2, {"decision": "block", "reason": reason} | flat))


@pytest.mark.parametrize("name", [name for name in PAYLOADS if "mcp__" not in name])
def test_every_payload_is_read_passed_and_blocked(name):
    event = read(PAYLOADS[name], ENVIRON)
    assert (event.host, event.kind, event.action.home) == (name.partition("-")[0], "tool", "/home/dev")
    assert event.session or event.host in ("kiro", "pi")
    action = event.action
    assert "marker" in action.command + action.patch or action.files[0][1].endswith(
        ("marker", "notes.txt", "notes.ipynb")
    )
    assert answered(PAYLOADS[name], "pass") == (0, CURSORS_PASS if event.host == "cursor" else None)
    assert answered(PAYLOADS[name], "block") == block_of(event.host, "R")


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (PAYLOADS["claude-Monitor"], {"command": "touch marker", "languages": ("bash",)}),
        (changed("claude-Bash", cwd="/tmp"), {"cwd": "/tmp", "project": APP}),
        (changed("claude-Bash", tool_name="PowerShell"), {"languages": ("powershell",)}),
        (changed("claude-Edit", tool_name="MultiEdit"), {"files": (("edit", f"{APP}/notes.txt"),)}),
        (PAYLOADS["claude-Write"], {"files": (("overwrite", f"{APP}/marker"),)}),
        (PAYLOADS["codex-apply_patch"], {"command": "", "files": ()}),
        (PAYLOADS["codex-Bash-patch-heredoc"], {"patch": ""}),
        (PAYLOADS["codex-Bash-workdir"], {"cwd": f"{APP}/sub"}),
        (changed("copilot-bash", toolArgs='{"command": "ls"}'), {"command": "ls"}),
        (changed("copilot-bash", toolName="powershell"), {"languages": ("powershell",)}),
        (PAYLOADS["cursor-Delete"], {"files": (("delete", f"{APP}/marker"),), "cwd": APP}),
        (changed("cursor-Shell", workspace_roots=["/srv/lib", APP]), {"project": APP}),
        (PAYLOADS["devin-exec"], {"cwd": APP, "project": APP}),
        (PAYLOADS["devin-exec-workdir"], {"cwd": f"{APP}/sub", "project": APP, "env": (("STAGE", "dev"),)}),
        (changed("devin-exec", tool_input={"command": "ls", "workdir": "~/x"}), {"cwd": "/home/dev/x"}),
        (
            changed("devin-exec", tool_input={"command": "ls", "shell_flavor": "fish"}),
            {"languages": ("fish",)},
        ),
        (changed("devin-exec", tool_input={"command": "ls", "shell_flavor": "zsh"}), {"languages": ("zsh",)}),
        (PAYLOADS["devin-write_to_process-text"], {"command": "touch marker\n", "is_typed": True}),
        (PAYLOADS["gemini-run_shell_command-dir_path"], {"cwd": f"{APP}/sub", "project": APP}),
        (PAYLOADS["gemini-replace"], {"files": (("edit", "notes.txt"),)}),
        (changed("opencode-bash-workdir", directory=APP), {"cwd": f"{APP}/sub", "project": APP}),
        (PAYLOADS["windsurf-pre_run_command"], {"command": "touch marker", "cwd": APP}),
        ({"tool_name": "Bash", "tool_input": {"command": "ls"}}, {"command": "ls"}),
        ({"tool_name": "exec", "tool_input": {"command": "ls"}, "cwd": "/srv"}, {"cwd": "/srv"}),
        (changed("claude-Bash", tool_name="exec"), {"command": "touch marker"}),
        *(
            (PAYLOADS[name], {"cwd": f"{APP}/sub", "project": APP})
            for name in ("qwen-run_shell_command-directory", "crush-bash-working_dir", "kimi-Bash-cwd")
        ),
        *(
            (PAYLOADS[name], {"cwd": APP, "project": APP})
            for name in ("goose-shell", "openhands-terminal", "cline-run_commands", "antigravity-run_command")
        ),
        (PAYLOADS["copilot-write_bash"], {"command": "touch marker\n", "is_typed": True}),
        (changed("openhands-terminal", tool_input={"command": "y", "is_input": True}), {"is_typed": True}),
        (PAYLOADS["openhands-file_editor"], {"files": (("overwrite", f"{APP}/marker"),)}),
        (
            changed("kiro-fs_write", tool_input={"command": "append", "path": "a"}),
            {"files": (("append", "a"),)},
        ),
        (changed("pi-write", input={"path": "@.env"}), {"files": (("overwrite", ".env"),)}),
        (
            changed(
                "vscode-create_and_run_task", tool_input={"task": {"command": "ls", "args": ["a b", "*"]}}
            ),
            {"command": "ls 'a b' *"},
        ),
        (
            changed(
                "vscode-multi_replace_string_in_file",
                tool_input={"replacements": [{"filePath": "a"}, {"filePath": "b"}]},
            ),
            {"files": (("edit", "a"), ("edit", "b"))},
        ),
        *(
            (changed("cline-run_commands", tool_call={"input": given}), {"command": "ls -l"})
            for given in (
                "ls -l",
                ["ls -l"],
                {"cmd": "ls -l"},
                {"commands": [{"command": "ls", "args": ["-l"]}]},
            )
        ),
    ],
)
def test_the_action_is_found_wherever_the_host_puts_it(payload, expected):
    action = read(payload, ENVIRON).action
    assert {field: getattr(action, field) for field in expected} == expected


def test_a_calls_own_folder_does_not_become_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("codex-Bash-workdir", "devin-exec-workdir", "windsurf-pre_run_command"):
        assert read(PAYLOADS[name], {}).action.project == str(tmp_path)


def test_a_deleted_working_folder_is_no_failure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert read(PAYLOADS["devin-exec"], {}).action.cwd == str(tmp_path)
    tmp_path.rmdir()
    assert read(PAYLOADS["devin-exec"], {"PWD": str(tmp_path)}).action.cwd == str(tmp_path)


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ("ls<CR>pwd<LF>", "ls\npwd\n"),
        ("ls<CR><LF>", "ls\n"),
        ("lx<BS>s<C-m>", "ls\n"),
        ("ls<CR><BS>", "ls\n"),
        ("wrong<C-c>ls<CR>", "ls\n"),
        ("wrong<C-u>ls", "ls"),
        ("ls wrong <C-w>-l", "ls -l"),
        ("s -l<C-a>l<C-e>a", "ls -la"),
        ("l -l<LEFT><LEFT><LEFT><LEFT><RIGHT>s<CR>", "ls -l\n"),
        ("<DOWN><ESC><CR>", "\n"),
        ("sort <in >out <b>", "sort <in >out <b>"),
    ],
)
def test_typed_keys_become_the_text_that_is_entered(keys, text):
    payload = changed("devin-write_to_process-bytes", tool_input={"bytes_input": keys})
    assert read(payload, ENVIRON).action.command == text


@pytest.mark.parametrize(
    "payload",
    [
        None,
        [],
        {},
        {"hook_event_name": "PreToolUse"},
        {"input": 1},
        {"sessionId": "s", "toolArgs": {}},
        changed("claude-Bash", hook_event_name=3),
        changed("claude-Bash", tool_name=["Bash"]),
        changed("claude-Bash", cwd=7),
        changed("claude-Bash", tool_input="ls"),
        changed("claude-Bash", tool_input={}),
        changed("claude-Bash", tool_input={"command": ["ls"]}),
        changed("claude-Write", tool_input={"content": ""}),
        changed("codex-apply_patch", tool_input={"command": "ls"}),
        changed("copilot-bash", toolArgs="{"),
        changed("cursor-beforeShellExecution", command=None),
        changed("devin-exec", tool_input={"command": "ls", "env": ["A"]}),
        changed("devin-write_to_process-text", tool_input={"shell_id": "main"}),
        changed("devin-write_to_process-text", tool_input={"bytes_input": "<BS>" * 10_001}),
        changed("windsurf-pre_run_command", tool_info={}),
        changed("vscode-create_and_run_task", tool_input={"task": "ls"}),
        changed("vscode-multi_replace_string_in_file", tool_input={"replacements": [{"filePath": "a"}, 7]}),
        changed("cline-run_commands", tool_call={"input": {"commands": [7]}}),
        changed("copilot-write_bash", toolArgs={"shellId": "1"}),
    ],
)
def test_a_wrong_shape_is_refused(payload):
    with pytest.raises(BadEvent):
        read(payload, ENVIRON)


@pytest.mark.parametrize(
    "payload",
    [
        changed("claude-Bash", tool_name="Read"),
        changed("claude-Monitor", tool_input={"ws": {"url": "wss://example.com"}}),
        changed("devin-exec", tool_name="todo_write", tool_input=None),
        changed("devin-exec", tool_name="mcp__db__exec"),
        changed("copilot-bash", toolName="view"),
        changed("openhands-file_editor", tool_input={"command": "view", "path": ".env"}),
        changed("vscode-create_file", tool_name="read_file"),
    ],
)
def test_other_tools_are_not_judged(payload):
    assert read(payload, ENVIRON).action is None


@pytest.mark.parametrize(
    "payload",
    [
        *(
            changed("devin-exec", hook_event_name=name, cwd=7)
            for name in ("PostToolUse", "UserPromptSubmit", "Stop", "PostCompaction", "SessionEnd")
        ),
        {"hook_event_name": "SessionStart"},
        changed("gemini-run_shell_command", hook_event_name="AfterTool"),
        changed("copilot-bash", toolResult={}),
        changed("goose-shell", event="PostToolUse"),
        {"event": "SessionEnd", "session_id": "s"},
        {"event_type": "Stop", "tool_name": None, "tool_input": None},
        changed("cline-run_commands", hookName="tool_result"),
        {"clineVersion": "3", "hookName": "TaskCancel", "workspaceRoots": [7]},
        {"conversationId": "c", "workspacePaths": [APP]},
        changed("pi-bash", type="tool_result"),
        changed("windsurf-pre_run_command", agent_action_name="post_run_command"),
    ],
)
def test_an_event_that_is_not_a_call_is_never_obstructed(payload):
    assert answered(payload, "block") == (0, None)


def ended(name):
    """The event at the end of that call, as its host sends it."""
    payload, host = PAYLOADS[name], name.partition("-")[0]
    if "toolArgs" in payload:
        return payload | {"toolResult": {"resultType": "success"}}
    if "preToolUse" in payload and host == "cline":
        ending = {"hookName": "PostToolUse", "postToolUse": payload["preToolUse"]}
        ending |= (
            {"hookName": "tool_result", "tool_result": payload["tool_call"]} if "tool_call" in payload else {}
        )
        return {
            key: value for key, value in payload.items() if key not in ("preToolUse", "tool_call")
        } | ending
    if host in ("opencode", "amp"):
        return payload | {"callback": {"opencode": "tool.execute.after", "amp": "tool.result"}[host]}
    text = json.dumps(payload)
    for before, after in (
        ("PreTool", "PostTool"),
        ("preTool", "postTool"),
        ("BeforeTool", "AfterTool"),
        ('"pre_', '"post_'),
        ('"tool_call"', '"tool_result"'),
    ):
        text = text.replace(before, after)
    return json.loads(text) | {"tool_response": "x" * 1000}


@pytest.mark.parametrize(
    "name", [name for name in PAYLOADS if not name.startswith(("antigravity", "cursor-before"))]
)
def test_the_end_of_a_call_is_read_as_its_start_was(name):
    before, after = read(PAYLOADS[name], ENVIRON), read(ended(name), ENVIRON)
    assert after == before._replace(kind="after", payload=after.payload, name=after.name)
    assert "2026" not in after.call_id


@pytest.mark.parametrize("fault", [{"tool_input": "ls"}, {"tool_name": 7}, {"tool_input": {"command": 7}}])
def test_the_end_of_a_call_that_cannot_be_read_is_still_an_end(fault):
    event = read(changed("claude-Bash", hook_event_name="PostToolUseFailure", **fault), ENVIRON)
    assert (event.kind, event.action, event.call_id) == (
        "after",
        None,
        PAYLOADS["claude-Bash"]["tool_use_id"],
    )


@pytest.mark.parametrize(
    ("payload", "leaves_running"),
    [
        (PAYLOADS["claude-Bash"], False),
        (changed("claude-Bash", tool_input={"command": "make", "run_in_background": False}), False),
        (changed("claude-Bash", tool_input={"command": "make", "run_in_background": True}), True),
        (ended("claude-Bash") | {"tool_response": {"backgroundTaskId": "b1"}}, True),
        (PAYLOADS["claude-Monitor"], True),
        (changed("copilot-bash", toolArgs={"command": "make", "mode": "async"}), True),
        (changed("gemini-run_shell_command", tool_input={"command": "make", "is_background": True}), True),
        (PAYLOADS["devin-write_to_process-text"], True),
    ],
)
def test_a_call_in_the_background_is_marked(payload, leaves_running):
    assert read(payload, ENVIRON).leaves_running == leaves_running


def told(event):
    return {"systemMessage": "R"} | specific(event, additionalContext="R")


@pytest.mark.parametrize(
    ("payload", "kind", "expected"),
    [
        (ended("claude-Bash"), "after", told("PostToolUse")),
        (changed("claude-Bash", hook_event_name="PostToolUseFailure"), "after", told("PostToolUseFailure")),
        (changed("claude-Bash", hook_event_name="UserPromptSubmit"), "prompt", told("UserPromptSubmit")),
        (changed("claude-Bash", hook_event_name="Stop"), "turn-end", {"systemMessage": "R"}),
        (changed("codex-Bash", hook_event_name="Stop"), "turn-end", {"systemMessage": "R"}),
        (ended("gemini-replace"), "after", told("AfterTool")),
        (changed("gemini-replace", hook_event_name="AfterAgent"), "turn-end", {"systemMessage": "R"}),
        ({"sessionId": "s", "stopReason": "end_turn"}, "turn-end", {"type": "progress", "message": "R"}),
        (ended("devin-write"), "after", specific("PostToolUse", additionalContext="R")),
        (changed("devin-exec", hook_event_name="Stop"), "turn-end", None),
        (ended("cursor-Shell"), "after", {"additional_context": "R"}),
        (ended("goose-shell"), "after", None),
    ],
)
def test_a_notice_is_carried_where_the_host_can(payload, kind, expected):
    event = read(payload, ENVIRON)
    assert (event.kind, carries_notice(event)) == (kind, expected is not None)
    assert answered(payload, "notice") == (0, expected)


ASK = {"permissionDecision": "ask", "permissionDecisionReason": "R"}
NOTE = {"additionalContext": "cmdguard changed this command to: new"}
NEW = {"command": "new", "description": "Create a marker file"}


@pytest.mark.parametrize(
    ("name", "kind", "expected"),
    [
        ("claude-Bash", "ask", specific(**ASK)),
        ("copilot-bash", "ask", ASK),
        ("copilot-pascal-Bash", "ask", ASK),
        ("cursor-beforeShellExecution", "ask", DENIAL | {"permission": "ask"}),
        ("claude-Bash", "rewrite", specific(updatedInput=NEW, **NOTE)),
        (
            "codex-Bash",
            "rewrite",
            specific(permissionDecision="allow", updatedInput={"command": "new"}, **NOTE),
        ),
        ("copilot-bash", "rewrite", {"modifiedArgs": NEW} | NOTE),
        ("devin-exec-shell_id", "rewrite", specific(updatedInput={"command": "new", "shell_id": "main"})),
        (
            "gemini-run_shell_command-dir_path",
            "rewrite",
            specific("BeforeTool", tool_input=NEW | {"dir_path": "sub"}),
        ),
        ("opencode-bash", "rewrite", {"command": "new"}),
        *((name, "ask", specific(**ASK)) for name in ("vscode-apply_patch", "qwen-edit", "droid-Execute")),
        ("crush-bash", "rewrite", specific(updatedInput=NEW, **NOTE)),
        ("droid-Execute", "rewrite", specific(updatedInput={"command": "new"})),
        *(
            (name, "notice", {"systemMessage": "R"} | specific(additionalContext="R"))
            for name in ("claude-Write", "codex-apply_patch", "vscode-create_file")
        ),
        ("gemini-write_file", "notice", {"systemMessage": "R"}),
        ("cline-editor", "notice", {"cancel": False, "contextModification": "R"}),
        ("cursor-Write", "notice", CURSORS_PASS),
        *((name, "notice", None) for name in ("goose-write", "kimi-Write", "devin-write")),
    ],
)
def test_a_host_that_can_asks_or_rewrites(name, kind, expected):
    assert answered(PAYLOADS[name], kind) == (0, expected)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "ask") for name in ("codex-Bash", "devin-exec", "gemini-replace", "opencode-bash")),
        *(
            (name, kind)
            for name in ("cursor-Shell", "windsurf-pre_run_command")
            for kind in ("ask", "rewrite")
        ),
        ("devin-write_to_process-text", "rewrite"),
        ("claude-Write", "rewrite"),
        *(
            (name, "rewrite")
            for name in ("qwen-run_shell_command", "qwen-monitor", "vscode-create_and_run_task")
        ),
        ("crush-bash", "ask"),
        *(
            (name, kind)
            for name in "goose-shell kiro-shell kiro-execute_bash-v3 kimi-Bash openhands-terminal".split()
            + "cline-run_commands amp-shell_command pi-bash".split()
            for kind in ("ask", "rewrite")
        ),
    ],
)
def test_a_host_that_cannot_blocks(name, kind):
    assert answered(PAYLOADS[name], kind) == answered(PAYLOADS[name], "block")


def test_an_unknown_sender_is_blocked_in_the_form_that_works_everywhere():
    assert answered({"tool_name": "Bash", "tool_input": {"command": "ls"}}, "ask") == (2, REFUSAL)
    assert reply(None, Answer("block", "R")) == reply(read(PAYLOADS["devin-exec"], {}), Answer("block", "R"))
    assert reply(None, Answer("pass")) == Reply(0)


@pytest.mark.parametrize("name", ["claude-Bash", "codex-Bash", "devin-exec"])
def test_a_permission_request_is_denied_or_left_to_the_user(name):
    payload = changed(name, hook_event_name="PermissionRequest")
    denial = specific("PermissionRequest", decision={"behavior": "deny", "message": "R"})
    assert answered(payload, "pass") == (0, None)
    assert answered(payload, "ask") == ((2, REFUSAL) if name == "devin-exec" else (0, None))
    for kind in ("block", "rewrite"):
        assert answered(payload, kind) == ((2, REFUSAL) if name == "devin-exec" else (0, denial))


START = {"hook_event_name": "SessionStart", "session_id": "s", "source": "startup"}
CONTEXT = specific("SessionStart", additionalContext="R")


@pytest.mark.parametrize(
    ("payload", "host", "kind", "expected"),
    [
        (START, "devin", "session-start", CONTEXT),
        (
            START | {"hook_event_name": "PostCompaction"},
            "devin",
            "compaction",
            specific("PostCompaction", additionalContext="R"),
        ),
        (START | {"transcript_path": "t"}, "claude", "session-start", CONTEXT),
        (START | {"transcript_path": "t", "source": "compact"}, "claude", "compaction", CONTEXT),
        (START | {"transcript_path": "t", "hook_event_name": "PostCompact"}, "claude", "compaction", None),
        (START | {"transcript_path": "s/rollout-1.jsonl"}, "codex", "session-start", CONTEXT),
        (START | {"transcript_path": "t", "timestamp": "now"}, "gemini", "session-start", CONTEXT),
        ({"sessionId": "s", "source": "new"}, "copilot", "session-start", {"additionalContext": "R"}),
        (
            {"hook_event_name": "sessionStart", "cursor_version": "3"},
            "cursor",
            "session-start",
            {"additional_context": "R"},
        ),
        (PAYLOADS["claude-Bash"], "claude", "tool", None),
    ],
)
def test_context_goes_only_where_the_host_takes_it(payload, host, kind, expected):
    assert read(payload, ENVIRON)[:2] == (host, kind)
    assert answered(payload, "context") == (0, expected)


@pytest.mark.parametrize(
    ("payload", "host"),
    [
        ({"hook_event_name": "UserPromptSubmit", "transcript_path": "t", "cwd": APP}, "claude"),
        ({"hook_event_name": "BeforeAgent", "cwd": APP}, "gemini"),
        ({"sessionId": "s", "prompt": "go", "cwd": APP}, "copilot"),
        ({"hook_event_name": "beforeSubmitPrompt", "workspace_roots": [APP]}, "cursor"),
        ({"agent_action_name": "pre_user_prompt"}, "windsurf"),
        ({"callback": "chat.message", "input": {"sessionID": "s"}, "directory": APP}, "opencode"),
        ({"event": "UserPromptSubmit", "matcher_context": "go"}, "goose"),
        ({"clineVersion": "3", "hookName": "prompt_submit", "workspaceRoots": [APP]}, "cline"),
    ],
)
def test_a_prompt_is_known_and_goes_on(payload, host):
    event = read(payload, ENVIRON | {"PWD": APP})
    assert (event.host, event.kind, event.project) == (host, "prompt", APP)
    assert answered(payload, "block") == (0, {"continue": True} if host == "cursor" else None)


def test_an_entry_names_its_host_but_an_inherited_name_claims_no_other_hosts_event():
    assert answered(PAYLOADS["pi-bash"], "ask", CMDGUARD_HOST="pi") == (0, {"ask": "R"})
    assert answered(PAYLOADS["claude-Bash"], "ask", CMDGUARD_HOST="kiro") == (2, REFUSAL)
    assert answered(PAYLOADS["claude-Bash"], "block", CMDGUARD_HOST="cline") == (2, REFUSAL)
    assert answered(PAYLOADS["codex-Bash"], "ask", CMDGUARD_HOST="qwen") == (2, REFUSAL)
