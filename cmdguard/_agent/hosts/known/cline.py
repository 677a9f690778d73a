"""Cline, in an editor and on the command line. It reads no exit status, and drops a request to ask."""

from __future__ import annotations

from cmdguard._agent.hosts.fields import text
from cmdguard._agent.hosts.host import COMMAND, PROJECT, TEXT, EventFields, Host, Mcp
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.events import JsonObject

_EVENTS = {
    "tool_call": "PreToolUse",
    "agent_start": "TaskStart",
    "prompt_submit": "UserPromptSubmit",
    "tool_result": "PostToolUse",
    "agent_end": "TaskComplete",
}
_TO_MODEL = {"cancel": False, "contextModification": TEXT}
_SCRIPTS = ("PreToolUse", "PostToolUse", "TaskStart", "TaskComplete", "UserPromptSubmit")


def _prepare(payload: JsonObject) -> JsonObject:
    """The command line has names of its own for the events."""
    name = text(payload, "hookName")
    return {"hookName": _EVENTS.get(name, name)}


HOST = Host(
    "cline",
    "Cline",
    events="PreToolUse",
    briefing_events="TaskStart",
    prompt_event="UserPromptSubmit",
    after_events="PostToolUse",
    turn_end_event="TaskComplete",
    tools="run_commands execute_command editor write_to_file replace_in_file apply_patch",
    mcp=Mcp(".*", "db__execute_sql"),
    fields=EventFields(
        name="hookName",
        tool="tool_call.name tool_result.name preToolUse.toolName postToolUse.toolName",
        arguments="tool_call.input tool_result.input preToolUse.parameters postToolUse.parameters",
        session="taskId",
        call_id="tool_call.id tool_result.id",
        project="workspaceRoots.0",
    ),
    prepare=_prepare,
    sample={
        "hookName": "PreToolUse",
        "workspaceRoots": [PROJECT],
        "preToolUse": {"toolName": "execute_command", "parameters": {"command": COMMAND}},
    },
    replies={
        "block": {"cancel": True, "errorMessage": TEXT},
        "context": _TO_MODEL,
    },
    notices={"tool": _TO_MODEL, "after": _TO_MODEL, "prompt": _TO_MODEL},
    block_status=0,
    programs="cline",
    folders=(".clinerules", "Documents/Cline"),
    project=" ".join([*[f".clinerules/hooks/{name}" for name in _SCRIPTS], ".cline/hooks/PreToolUse"]),
    user=" ".join([*[f"Hooks/{name}" for name in _SCRIPTS], "~/.cline/hooks/PreToolUse"]),
    layout="script",
    matching="ignored",
    timeout=None,
    next_step="Switch hooks on in Cline's settings. `cline --yolo` runs none.",
)
