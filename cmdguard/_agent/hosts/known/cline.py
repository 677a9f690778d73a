"""Cline, in an editor and on the command line. It reads no exit status, and drops a request to ask."""

from __future__ import annotations

from cmdguard._agent.hosts.fields import text
from cmdguard._agent.hosts.forms import COMMAND, PROJECT, TEXT
from cmdguard._agent.hosts.host import Fields, Host, Mcp
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.base import JsonObject

_EVENTS = {"tool_call": "PreToolUse", "agent_start": "TaskStart", "prompt_submit": "UserPromptSubmit"}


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
    tools="run_commands execute_command editor write_to_file replace_in_file apply_patch",
    mcp=Mcp(".*", "db__execute_sql"),
    fields=Fields(
        name="hookName",
        tool="tool_call.name preToolUse.toolName",
        arguments="tool_call.input preToolUse.parameters",
        session="taskId",
        call_id="tool_call.id timestamp",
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
        "notice": {"cancel": False, "contextModification": TEXT},
        "context": {"cancel": False, "contextModification": TEXT},
    },
    block_status=0,
    programs="cline",
    folders=(".clinerules", "Documents/Cline"),
    project=".clinerules/hooks/PreToolUse .clinerules/hooks/TaskStart .clinerules/hooks/UserPromptSubmit "
    ".cline/hooks/PreToolUse",
    user="Hooks/PreToolUse Hooks/TaskStart Hooks/UserPromptSubmit ~/.cline/hooks/PreToolUse",
    layout="script",
    matching="ignored",
    timeout=None,
    next_step="Switch hooks on in Cline's settings. `cline --yolo` runs none.",
)
