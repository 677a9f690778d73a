"""Windsurf Cascade. It reads only the exit status and standard error, and starts hooks in the workspace."""

from __future__ import annotations

from cmdguard._agent.hosts.fields import text
from cmdguard._agent.hosts.host import COMMAND, TEXT, EventFields, Host, OnWindows
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.events import JsonObject

_TOOLS = {"run_command": "shell", "write_code": "edit", "mcp_tool_use": "mcp_call_tool"}


def _prepare(payload: JsonObject) -> JsonObject:
    return {"tool_name": _TOOLS.get(text(payload, "agent_action_name").partition("_")[2])}


HOST = Host(
    "windsurf",
    "Windsurf Cascade",
    events=" ".join([f"pre_{action}" for action in _TOOLS]),
    prompt_event="pre_user_prompt",
    after_events=" ".join([f"post_{action}" for action in _TOOLS]),
    turn_end_event="post_cascade_response",
    fields=EventFields(name="agent_action_name", arguments="tool_info", session="trajectory_id"),
    prepare=_prepare,
    sample={"agent_action_name": "pre_run_command", "tool_info": {"command_line": COMMAND}},
    notices={"after": TEXT},
    programs="windsurf",
    folders=(".windsurf", ".codeium/windsurf"),
    system=("/etc/windsurf", "/Library/Application Support/Windsurf"),
    project=".windsurf/hooks.json .devin/hooks.json",
    user="hooks.json",
    managed="hooks.json",
    reads_only="last",  # A newer Cascade ignores its old file where the new one exists.
    layout="flat",
    is_typed=False,
    timeout=None,
    extras={"show_output": True},
    watching_extras={"show_output": True},
    windows=OnWindows(is_known=True, needs_powershell=True, command_key="powershell", is_always_written=True),
    is_named=False,
)
