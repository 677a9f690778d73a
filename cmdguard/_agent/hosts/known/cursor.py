"""Cursor. It is never sent a rewrite, since its manual does not say that approval would still follow."""

from __future__ import annotations

from cmdguard._agent.hosts.fields import text
from cmdguard._agent.hosts.host import PROJECT, TEXT, EventFields, Host, Mcp, OnWindows, call
from cmdguard._core.platform import portable
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.events import Event, JsonObject


def _prepare(payload: JsonObject) -> JsonObject:
    match payload.get("hook_event_name"):
        case "beforeShellExecution":
            return {"tool_name": "Shell", "tool_input": payload}
        case "beforeMCPExecution":
            return {"tool_name": f"MCP:{text(payload, 'tool_name')}"}
    return {}


def _finish(event: Event) -> Event:
    """Of several workspace folders, the project is the one that the call is in."""
    roots = event.payload.get("workspace_roots")
    if not event.action or not isinstance(roots, list):
        return event
    for root in [portable(each) for each in roots if isinstance(each, str)]:
        if f"{event.cwd}/".startswith(f"{root}/"):
            return event._replace(project=root, action=event.action._replace(project=root))
    return event


_BEFORE_A_CALL = ("preToolUse", "beforeShellExecution", "beforeMCPExecution")
_MESSAGES = {"agent_message": TEXT, "user_message": TEXT}

HOST = Host(
    "cursor",
    "Cursor",
    events="preToolUse",
    briefing_events="sessionStart",
    prompt_event="beforeSubmitPrompt",
    after_events="postToolUse postToolUseFailure",
    turn_end_event="stop",
    other_events=(("beforeShellExecution", ""), ("beforeMCPExecution", "")),
    tools="Shell Write Delete",
    mcp=Mcp("MCP:.*", "MCP:execute_sql"),
    fields=EventFields(session="conversation_id session_id", project="workspace_roots.0"),
    prepare=_prepare,
    finish=_finish,
    sample=call("Shell", hook_event_name="preToolUse", workspace_roots=[PROJECT]),
    replies={
        "pass": {},
        # Before a call, an answer with no `permission` is invalid, and blocks.
        **{f"pass {name}": {"permission": "allow"} for name in _BEFORE_A_CALL},
        "pass beforeSubmitPrompt": {"continue": True},
        "block": {"permission": "deny"} | _MESSAGES,
        "ask beforeShellExecution": {"permission": "ask"} | _MESSAGES,
        "context": {"additional_context": TEXT},
    },
    notices={"after": {"additional_context": TEXT}},
    programs="cursor cursor-agent",
    folders=(".cursor", ".cursor"),
    system=("/etc/cursor", "/Library/Application Support/Cursor"),
    project=".cursor/hooks.json",
    user="hooks.json",
    managed="hooks.json",
    layout="flat",
    extras={"failClosed": True},
    required={"version": 1},
    any_shell=True,
    windows=OnWindows(is_known=True, needs_powershell=True),
    is_named=False,
    cloud="Cursor's cloud agents",
    next_step="Cursor runs a project's hooks only in a workspace that you have trusted.",
)
