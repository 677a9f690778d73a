"""GitHub Copilot CLI, in its own camelCase format and in its imitation of Claude Code's."""

from __future__ import annotations

from cmdguard._agent.hosts.fields import from_json_text
from cmdguard._agent.hosts.host import (
    ARGUMENTS,
    COMMAND,
    NOTE,
    PROJECT,
    TEXT,
    EventFields,
    Host,
    Mcp,
    OnWindows,
)
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.events import JsonObject


def _prepare(payload: JsonObject) -> JsonObject:
    return {
        "hook_event_name": payload.get("hook_event_name") or _event_name(payload),
        "tool_input": from_json_text(payload.get("toolArgs", payload.get("tool_input"))),
        "timestamp": _time_of_day(payload.get("timestamp")),
    }


def _event_name(payload: JsonObject) -> object:
    """A camelCase event does not say what it is."""
    if name := payload.get("hookName"):
        return name if name in ("preToolUse", "postToolUse", "postToolUseFailure", "agentStop") else "other"
    if "toolName" in payload or "toolArgs" in payload or "tool_name" in payload:
        return "postToolUse" if "toolResult" in payload or "error" in payload else "preToolUse"
    if "stopReason" in payload and "agentName" not in payload:
        return "agentStop"
    if "source" in payload:
        return "sessionStart"
    return "userPromptSubmitted" if "prompt" in payload else "other"


def _time_of_day(stamp: object) -> str:
    """Its two formats give a call one timestamp, in milliseconds or in ISO 8601."""
    if not isinstance(stamp, int):
        return str(stamp or "").rpartition("T")[2]
    minutes, milliseconds = divmod(stamp % 86_400_000, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}Z"


_TO_MODEL = {"additionalContext": TEXT}
_TO_USER = {"type": "progress", "message": TEXT}  # It takes such a line out before it reads the answer.
_TO_BOTH = (_TO_USER, _TO_MODEL)

HOST = Host(
    "copilot",
    "Copilot CLI",
    events="preToolUse",
    briefing_events="sessionStart",
    prompt_event="userPromptSubmitted",
    after_events="postToolUse postToolUseFailure",
    turn_end_event="agentStop",
    other_events=(("PreToolUse", "Bash Write Edit"),),
    tools="bash powershell write_bash write_powershell create edit apply_patch",
    mcp=Mcp(".+-.+", "db-execute_sql"),
    mcp_signs="-",
    fields=EventFields(tool="toolName", session="sessionId session_id"),
    project_variable="COPILOT_PROJECT_DIR",
    prepare=_prepare,
    sample={"toolName": "bash", "toolArgs": {"command": COMMAND}, "cwd": PROJECT},
    replies={
        "ask": {"permissionDecision": "ask", "permissionDecisionReason": TEXT},
        "rewrite": {"modifiedArgs": ARGUMENTS, "additionalContext": NOTE},
        "context": _TO_MODEL,
    },
    notices={"tool": _TO_BOTH, "after": _TO_BOTH, "prompt": _TO_BOTH, "turn-end": _TO_USER},
    programs="copilot",
    folders=(".github/hooks", ".copilot"),
    moved_by=("COPILOT_HOME", ".copilot"),
    system=("/etc/github-copilot", "/etc/github-copilot"),
    project=".github/hooks/cmdguard.json .github/hooks/*.json .github/copilot/settings*.json",
    user="hooks/cmdguard.json hooks/*.json settings.json",
    managed="policy.d/cmdguard.json policy.d/*.json",
    loads_claudes="project",
    layout="flat",
    matching="full",
    command_key="bash",
    timeout=("timeoutSec", 1),
    required={"version": 1},
    comments="settings*.json",
    chokes_on_bom=True,
    windows=OnWindows(is_known=True, needs_powershell=True, command_key="powershell", is_always_written=True),
    is_named=False,
    cloud="Copilot's cloud agent",
    off_switches=(("disableAllHooks", True),),
    next_step="Copilot CLI runs a project's hooks only in a folder that you have trusted.",
)
