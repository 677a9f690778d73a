"""Kimi Code. Of a call it reads nothing but a block, and any key that it does not know voids its settings."""

from cmdguard._agent.hosts.host import CLAUDE_MCP, PROJECT, TEXT, Host, call

HOST = Host(
    "kimi",
    "Kimi Code",
    events="PreToolUse",
    briefing_events="SessionStart",
    prompt_event="UserPromptSubmit",
    after_events="PostToolUse PostToolUseFailure",
    turn_end_event="Stop",
    tools="Bash Write Edit",
    mcp=CLAUDE_MCP,
    sample=call("Bash", cwd=PROJECT, client_type="kimi_code_cli"),
    notices={"prompt": TEXT},
    programs="kimi",
    folders=("", ".kimi-code"),
    moved_by=("KIMI_CODE_HOME", ".kimi-code"),
    user="config.toml",
    layout="tables",
    only_keys="event matcher command timeout",
    matching="search",
    takes_star=False,
    is_typed=False,
)
