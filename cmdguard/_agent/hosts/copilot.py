"""GitHub Copilot CLI, in its own camelCase format and in its imitation of Claude Code's."""

from __future__ import annotations

from cmdguard._agent.hosts.base import Answer, Event, Reply, rewrite_note, say
from cmdguard._agent.hosts.events import read_event
from cmdguard._core.jsonio import loads
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def read(payload: dict[str, Any], environ: Mapping[str, str]) -> Event:
    fields = {"tool_input": _arguments(payload), "timestamp": _time_of_day(payload.get("timestamp"))}
    if "toolName" in payload or "sessionId" in payload:
        fields |= {
            "hook_event_name": _event_name(payload),
            "tool_name": payload.get("toolName"),
            "session_id": payload.get("sessionId"),
        }
    return read_event("copilot", payload, environ, environ.get("COPILOT_PROJECT_DIR", ""), **fields)


def reply(event: Event, answer: Answer) -> Reply | None:
    if answer.kind == "context":
        return say(additionalContext=answer.text)
    if answer.kind == "ask":
        return say(permissionDecision="ask", permissionDecisionReason=answer.text)
    if answer.kind == "rewrite":
        arguments = _arguments(event.payload) | {"command": answer.command}
        return say(modifiedArgs=arguments, additionalContext=rewrite_note(answer))
    return None


def _event_name(payload: dict[str, Any]) -> str:
    """A camelCase event does not say what it is."""
    if "toolResult" in payload or "error" in payload or payload.get("hookName", "preToolUse") != "preToolUse":
        return "other"
    if "toolName" in payload or "toolArgs" in payload:
        return "preToolUse"
    return "sessionStart" if "source" in payload else "other"


def _time_of_day(stamp: object) -> str:
    """Its two formats give a call one timestamp, in milliseconds or in ISO 8601."""
    if not isinstance(stamp, int):
        return str(stamp or "").rpartition("T")[2]
    minutes, milliseconds = divmod(stamp % 86_400_000, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}Z"


def _arguments(payload: dict[str, Any]) -> Any:
    """An object, the same as a JSON string, or the bare text of a patch."""
    arguments = payload.get("toolArgs", payload.get("tool_input"))
    try:
        return loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        return arguments
