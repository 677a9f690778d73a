"""Cursor. It is never sent a rewrite, since its manual does not say that approval would still follow."""

from __future__ import annotations

from cmdguard._agent.hosts.base import Answer, Event, Reply, say
from cmdguard._agent.hosts.events import read_event
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def read(payload: dict[str, Any], environ: Mapping[str, str]) -> Event:
    fields: dict[str, object] = {"session_id": payload.get("conversation_id") or payload.get("session_id")}
    if payload.get("hook_event_name") == "beforeShellExecution":
        fields |= {"tool_name": "Shell", "tool_input": payload}
    listed = payload.get("workspace_roots")
    roots = [root for root in listed if isinstance(root, str)] if isinstance(listed, list) else []
    event = read_event("cursor", payload, environ, roots[0] if roots else "", **fields)
    for root in roots:
        if event.action and f"{event.cwd}/".startswith(f"{root}/"):
            return event._replace(project=root, action=event.action._replace(project=root))
    return event


def reply(event: Event, answer: Answer) -> Reply:
    if answer.kind in ("pass", "notice"):
        return say()  # With `failClosed`, no output at all is a failure.
    if answer.kind == "context":
        return say(additional_context=answer.text)
    messages = {"agent_message": answer.text, "user_message": answer.text}
    if answer.kind == "ask" and event.payload.get("hook_event_name") == "beforeShellExecution":
        return say(permission="ask", **messages)
    return Reply(2, say(permission="deny", **messages).stdout, answer.text + "\n")
