"""cmdguard's own event, for an agent that is none of the hosts. docs/library.md describes it."""

from __future__ import annotations

from cmdguard._agent.hosts.events import BadEvent
from cmdguard._agent.hosts.fields import text
from cmdguard._agent.hosts.host import NOTICES, TEXT, EventFields, Host
from cmdguard._core.model import SHELLS
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.events import Event, JsonObject

_EVENTS = ("before", "after", "session-start", "prompt", "turn-end")
_PASS = {"verdict": "allow"}


def _prepare(payload: JsonObject) -> JsonObject:
    """A slip in a new sender's event must not pass for an event that needs no judgement."""
    if payload.get("cmdguard") != 1:
        raise BadEvent("`cmdguard`, the version of its format, is not 1")
    if payload.get("event") not in _EVENTS:
        raise BadEvent(f"`event` is not one of {', '.join(_EVENTS)}")
    given = [key for key in ("command", "path", "tool") if payload.get(key) is not None]
    if payload["event"] == "before":
        if not text(payload, "sender"):
            raise BadEvent("it names no `sender`")
        if len(given) != 1:
            raise BadEvent("it needs exactly one of `command`, `path` and `tool`")
        if payload.get("shell") not in (None, *SHELLS):
            raise BadEvent(f"`shell` is not one of {', '.join(SHELLS)}")
    if given == ["tool"]:
        return {"tool_name": f"mcp__{payload['tool']}", "tool_input": payload.get("arguments") or {}}
    tool = "shell" if given == ["command"] else "edit" if payload.get("content") is None else "write"
    return {
        "tool_name": tool,
        "tool_input": {**payload, "shell_flavor": payload.get("shell") or "bash", "cwd": ""},
    }


def _finish(event: Event) -> Event:
    return event._replace(sender=str(event.payload.get("sender") or ""))


HOST = Host(
    "neutral",
    "Your own agent",
    events="before",
    briefing_events="session-start",
    prompt_event="prompt",
    after_events="after",
    turn_end_event="turn-end",
    fields=EventFields(name="event", session="session", call_id="id", project="project"),
    prepare=_prepare,
    finish=_finish,
    replies={
        "pass": _PASS,
        "block": {"verdict": "block", "reason": TEXT},
        "context": _PASS | {"context": TEXT},
    },
    notices={kind: _PASS | {"notice": TEXT} for kind in NOTICES},
    is_named=False,
)
