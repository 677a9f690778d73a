"""Kiro, from CLI 3 and IDE 1. Of a call it reads nothing but a block. CLI 2's events are read too."""

from cmdguard._agent.hosts.host import PROJECT, TEXT, Host, Mcp, call

HOST = Host(
    "kiro",
    "Kiro",
    events="PreToolUse",
    briefing_events="SessionStart",
    prompt_event="UserPromptSubmit",
    after_events="PostToolUse",
    turn_end_event="Stop",
    tools="execute_bash shell fs_write write fs_append str_replace delete_file",
    mcp=Mcp("@.*|mcp_.*", "@db/execute_sql"),
    sample=call("execute_bash", cwd=PROJECT),
    notices={"prompt": TEXT},
    programs="kiro kiro-cli",
    folders=(".kiro", ".kiro"),
    project=".kiro/hooks/cmdguard.json .kiro/hooks/*.json",
    user="hooks/cmdguard.json hooks/*.json",
    layout="triggers",
    matching="search",
    required={"version": "v1"},
    any_shell=True,
    next_step="This file is read from Kiro CLI 3 and IDE 1. For CLI 2, see docs/hosts.md.",
)
