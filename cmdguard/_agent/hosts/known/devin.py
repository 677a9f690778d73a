"""Devin CLI. It has no prompt for a hook to ask with, and its events name no folder."""

from cmdguard._agent.hosts.host import ARGUMENTS, CONTEXT, Host, Mcp, OnWindows, call, specific

HOST = Host(
    "devin",
    "Devin CLI",
    events="PreToolUse",
    briefing_events="SessionStart PostCompaction",
    prompt_event="UserPromptSubmit",
    after_events="PostToolUse",
    turn_end_event="Stop",
    tools="exec write_to_process write edit notebook_edit apply_patch",
    mcp=Mcp("mcp_call_tool|mcp__.*", "mcp__db__execute_sql"),
    project_variable="DEVIN_PROJECT_DIR",
    sample=call("exec"),
    replies={"rewrite": specific(updatedInput=ARGUMENTS), "context": CONTEXT},
    notices={"after": CONTEXT, "prompt": CONTEXT},
    programs="devin",
    folders=(".devin", ".config/devin"),
    moved_by=("XDG_CONFIG_HOME", ".config"),
    project=".devin/hooks.v1.json .devin/config.json .devin/config.local.json",
    user="config.json",
    loads_claudes="user project",
    unwrapped="hooks.v1.json",
    only_events="PreToolUse PostToolUse PermissionRequest UserPromptSubmit Stop PostCompaction SessionStart "
    "SessionEnd",
    matching="search",
    comments="config*.json",
    any_shell=True,
    windows=OnWindows(folder="devin"),
    is_named=False,
    cloud="Devin in the cloud",
)
