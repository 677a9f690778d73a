"""Pi. Our extension sends its callback's event with the session and folder, and applies the answer."""

from __future__ import annotations

from cmdguard._agent.hosts.fields import at
from cmdguard._agent.hosts.host import COMMAND, NOTE, PLUGIN_NOTICES, PROJECT, TEXT, EventFields, Host, Mcp
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.events import JsonObject


def _prepare(payload: JsonObject) -> JsonObject:
    """Its file tools drop an `@` before a path."""
    arguments, path = payload.get("input"), at(payload, "input.path")
    if isinstance(arguments, dict) and isinstance(path, str):
        return {"input": arguments | {"path": path.removeprefix("@")}}
    return {}


HOST = Host(
    "pi",
    "Pi",
    events="tool_call",
    briefing_events="session_start",
    prompt_event="before_agent_start",
    after_events="tool_result",
    turn_end_event="agent_end",
    tools="bash write edit",
    mcp=Mcp(".+_.+", "db_execute_sql"),  # Extensions bring such tools; Pi itself has none.
    mcp_signs="_",
    fields=EventFields(name="type", tool="toolName", arguments="input", call_id="toolCallId"),
    prepare=_prepare,
    sample={"type": "tool_call", "toolName": "bash", "input": {"command": COMMAND}, "cwd": PROJECT},
    replies={
        "ask": {"ask": TEXT},
        "rewrite": {"command": COMMAND, "notice": NOTE},
        "context": {"context": TEXT},
    },
    notices=PLUGIN_NOTICES,
    programs="pi",
    folders=(".pi", ".pi/agent"),
    moved_by=("PI_CODING_AGENT_DIR", ".pi/agent"),
    project=".pi/extensions/cmdguard.ts",
    user="extensions/cmdguard.ts",
    layout="plugin",
    matching="search",
    timeout=None,
)
