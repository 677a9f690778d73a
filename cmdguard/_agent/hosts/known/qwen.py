"""Qwen Code. Its manual offers a rewrite, but it would run the original."""

from cmdguard._agent.hosts.host import (
    ASK,
    CLAUDE_MCP,
    CONTEXT,
    PERMISSION_REPLIES,
    PROJECT,
    TO_BOTH,
    TO_USER,
    EventFields,
    Host,
    call,
)

HOST = Host(
    "qwen",
    "Qwen Code",
    events="PreToolUse",
    briefing_events="SessionStart",
    prompt_event="UserPromptSubmit",
    after_events="PostToolUse PostToolUseFailure",
    turn_end_event="Stop",
    tools="run_shell_command monitor write_file edit notebook_edit",
    mcp=CLAUDE_MCP,
    fields=EventFields(call_id="tool_call_id tool_use_id"),
    project_variable="QWEN_PROJECT_DIR",
    sample=call("run_shell_command", cwd=PROJECT, timestamp="", permission_mode="default"),
    replies={"ask": ASK, "context SessionStart": CONTEXT, **PERMISSION_REPLIES},
    notices={"after": TO_BOTH, "prompt": TO_BOTH, "turn-end": TO_USER},
    programs="qwen",
    folders=(".qwen", ".qwen"),
    moved_by=("QWEN_HOME", ".qwen"),
    project=".qwen/settings.json",
    user="settings.json",
    matching="search",
    timeout=("timeout", 1000),  # Older releases read only milliseconds.
    seconds_below=1000,
    extras={"name": "cmdguard"},
    comments="settings.json",
    chokes_on_bom=True,
    off_switches=(("disableAllHooks", True),),
    next_step="Qwen Code runs a project's hooks only in a folder that you have trusted.",
)
