"""The replies that several hosts share, and the placeholders in a reply."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.events import EventKind, JsonObject

TEXT = "$text"  # The reason, notice or context.
COMMAND = "$command"
ARGUMENTS = "$arguments"  # The call's own, with the rewritten command.
NOTE = "$note"  # Tells the model of a rewrite.
EVENT = "$event"  # The name of the event that is answered.
PROJECT = "$project"


def specific(event: str = "PreToolUse", **fields: object) -> dict[str, object]:
    """Claude Code's envelope, which most other hosts have copied."""
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


# The block that nearly every host obeys. Each reads a different part of it, and any key more breaks one.
REFUSAL = {
    "decision": "block",
    "reason": TEXT,
    "permissionDecision": "deny",
    "permissionDecisionReason": TEXT,
}
ASK = specific(permissionDecision="ask", permissionDecisionReason=TEXT)
REWRITE = specific(updatedInput=ARGUMENTS, additionalContext=NOTE)
CONTEXT = specific(EVENT, additionalContext=TEXT)
TO_USER = {"systemMessage": TEXT}
TO_BOTH = TO_USER | CONTEXT
# At the end of a turn, anything that is said to the model makes it go on.
NOTICES: dict[EventKind, object] = {"tool": TO_BOTH, "after": TO_BOTH, "prompt": TO_BOTH, "turn-end": TO_USER}
PLUGIN_NOTICES: dict[EventKind, object] = {kind: {"notice": TEXT} for kind in NOTICES}
PERMISSION_REPLIES = {
    "block PermissionRequest": specific("PermissionRequest", decision={"behavior": "deny", "message": TEXT}),
    "ask PermissionRequest": (),  # The user is about to be asked.
}


def call(tool: str, **fields: object) -> dict[str, object]:
    """A sample event in Claude Code's shape."""
    return {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {"command": COMMAND}} | fields


def filled(form: object, values: JsonObject) -> object:
    if isinstance(form, dict):
        return {key: filled(value, values) for key, value in form.items()}
    if isinstance(form, list):
        return [filled(value, values) for value in form]
    return values.get(form, form) if isinstance(form, str) else form
