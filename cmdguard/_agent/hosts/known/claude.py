"""Claude Code."""

from cmdguard._agent.hosts.host import (
    ASK,
    CLAUDE_MCP,
    CONTEXT,
    NOTICES,
    PERMISSION_REPLIES,
    PROJECT,
    REWRITE,
    Host,
    OnWindows,
    call,
)

HOST = Host(
    "claude",
    "Claude Code",
    events="PreToolUse",
    briefing_events="SessionStart",
    prompt_event="UserPromptSubmit",
    after_events="PostToolUse PostToolUseFailure",
    turn_end_event="Stop",
    tools="Bash Monitor PowerShell Write Edit MultiEdit NotebookEdit ExitWorktree",
    mcp=CLAUDE_MCP,
    project_variable="CLAUDE_PROJECT_DIR",
    sample=call("Bash", cwd=PROJECT, permission_mode="default"),
    replies={
        "ask": ASK,
        "rewrite": REWRITE,
        "context SessionStart": CONTEXT,  # It comes again after a compaction; PostCompact takes no context.
        **PERMISSION_REPLIES,
    },
    notices=NOTICES,
    programs="claude",
    folders=(".claude", ".claude"),
    moved_by=("CLAUDE_CONFIG_DIR", ".claude"),
    system=("/etc/claude-code", "/Library/Application Support/ClaudeCode"),
    project=".claude/settings.json .claude/settings.local.json",
    user="settings.json",
    managed="managed-settings.json managed-settings.d/*.json",
    tool_aliases=(("Monitor", "Bash"),),
    extras={"onFailure": "block"},
    windows=OnWindows(is_known=True),
    is_named=False,
    cloud="Claude Code on the web",
    off_switches=(("disableAllHooks", True), ("allowManagedHooksOnly", True)),
)
