"""OpenHands. Of a call it reads nothing but a block."""

from __future__ import annotations

from cmdguard._agent.hosts.fields import at
from cmdguard._agent.hosts.host import PROJECT, TEXT, EventFields, Host, Mcp, call
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.events import JsonObject


def _prepare(payload: JsonObject) -> JsonObject:
    """An MCP tool has its bare name, and its arguments one level down."""
    if at(payload, "tool_input.kind") != "MCPToolAction":
        return {}
    return {"tool_name": f"mcp__{payload.get('tool_name')}", "tool_input": at(payload, "tool_input.data")}


HOST = Host(
    "openhands",
    "OpenHands",
    events="PreToolUse",
    briefing_events="SessionStart",
    prompt_event="UserPromptSubmit",
    after_events="PostToolUse",
    turn_end_event="Stop",
    other_events=(("pre_tool_use", "terminal file_editor apply_patch"),),
    tools="terminal file_editor apply_patch",
    mcp=Mcp(".*", "execute_sql"),
    fields=EventFields(name="event_type", cwd="working_dir"),
    prepare=_prepare,
    sample=call("terminal", event_type="PreToolUse", working_dir=PROJECT),
    replies={"block": {"decision": "deny", "reason": TEXT}},
    notices={"prompt": {"additionalContext": TEXT}},
    programs="openhands",
    folders=(".openhands", ".openhands"),
    project=".openhands/hooks.json",
    user="hooks.json",
    reads_only="scope",
    takes_either_shape=True,
    matching="full",
    chokes_on_bom=True,
    next_step="Where a project has .openhands/hooks.json, OpenHands does not read the one in your home.",
)
