"""Antigravity. `install` does not offer it, since its manual gives a hook no way to abstain but to approve.

A hook that is wired by hand is answered with a stop, or with silence.
"""

from __future__ import annotations

from cmdguard._agent.hosts.host import TEXT, EventFields, Host
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.events import JsonObject


def _prepare(payload: JsonObject) -> JsonObject:
    """An event does not say what it is."""
    is_before_call = "toolCall" in payload and "error" not in payload
    return {"hook_event_name": "PreToolUse" if is_before_call else "other"}


HOST = Host(
    "antigravity",
    "Antigravity",
    events="PreToolUse",
    fields=EventFields(
        tool="toolCall.name",
        arguments="toolCall.args",
        session="conversationId",
        call_id="stepIdx",
        project="workspacePaths.0",
    ),
    prepare=_prepare,
    replies={
        "block": {"decision": "deny", "reason": TEXT},
        "ask": {"decision": "force_ask", "reason": TEXT},  # Its "ask" yields to Always Allow.
    },
    block_status=0,
    is_named=False,
)
