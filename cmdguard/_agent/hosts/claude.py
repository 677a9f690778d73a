"""Claude Code."""

from __future__ import annotations

from cmdguard._agent.hosts.base import Answer, Event, Reply, rewrite_note, say, say_specific
from cmdguard._agent.hosts.events import read_event
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def read(payload: dict[str, Any], environ: Mapping[str, str]) -> Event:
    return read_event("claude", payload, environ, environ.get("CLAUDE_PROJECT_DIR", ""))


def reply(event: Event, answer: Answer) -> Reply | None:
    if answer.kind == "context":
        # After a compaction it sends SessionStart again; PostCompact takes no context.
        takes_it = event.payload["hook_event_name"] == "SessionStart"
        return say_specific("SessionStart", additionalContext=answer.text) if takes_it else None
    if event.kind == "permission":
        if answer.kind != "block":
            return Reply(0)  # The user is about to be asked.
        return say_specific("PermissionRequest", decision={"behavior": "deny", "message": answer.text})
    if "transcript_path" not in event.payload and "permission_mode" not in event.payload:
        return None  # An imitator might run the command on an answer that it does not know.
    if answer.kind == "notice":
        specific = {"hookEventName": "PreToolUse", "additionalContext": answer.text}
        return say(systemMessage=answer.text, hookSpecificOutput=specific)
    if answer.kind == "ask":
        return say_specific("PreToolUse", permissionDecision="ask", permissionDecisionReason=answer.text)
    if answer.kind == "rewrite":
        arguments = event.payload["tool_input"] | {"command": answer.command}
        return say_specific("PreToolUse", updatedInput=arguments, additionalContext=rewrite_note(answer))
    return None
