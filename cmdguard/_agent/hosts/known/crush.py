"""Crush. It has no prompt for a hook to ask with, and no event but the one before a call."""

from cmdguard._agent.hosts.host import COMMAND, PROJECT, REWRITE, TEXT, EventFields, Host, Mcp, specific

HOST = Host(
    "crush",
    "Crush",
    events="PreToolUse",
    tools="bash write edit multiedit download",
    mcp=Mcp("mcp_.*", "mcp_db_execute_sql"),
    fields=EventFields(name="event"),
    project_variable="CRUSH_PROJECT_DIR",
    sample={"event": "PreToolUse", "cwd": PROJECT, "tool_name": "bash", "tool_input": {"command": COMMAND}},
    replies={"rewrite": REWRITE},
    notices={"tool": specific(additionalContext=TEXT)},
    programs="crush",
    folders=(".crush", ".config/crush"),
    moved_by=("XDG_CONFIG_HOME", ".config"),
    project="crush.json .crush.json",
    user="crush.json",
    layout="flat",
    matching="search",
    takes_star=False,
    is_typed=False,
    chokes_on_bom=True,
    any_shell=True,  # Its own interpreter of shell, in which `exec` and signals differ.
    next_step="Crush runs no hook for the calls of its sub-agents.",
)
