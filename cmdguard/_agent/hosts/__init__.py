"""A host's event in, its reply out.

A host's module has `read(payload, environ) -> Event` and `reply(event, answer) -> Reply | None`. Its `reply`
gives None for what the host cannot do, which then becomes a block, or silence if nothing was to be stopped.
"""

from __future__ import annotations

from cmdguard._agent.hosts.base import Answer, BadEvent, Event, Reply, refuse
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

__all__ = ["Answer", "BadEvent", "Event", "Reply", "read", "reply"]


def read(payload: object, environ: Mapping[str, str]) -> Event:
    if not isinstance(payload, dict):
        raise BadEvent("the event is not a JSON object")
    event: Event = _adapter(_sender(payload)).read(payload, environ)
    return event


def reply(event: Event | None, answer: Answer) -> Reply:
    stops = answer.kind not in ("pass", "notice", "context")
    if event is None:
        return refuse(answer.text) if stops else Reply(0)
    if event.kind in ("tool", "permission"):
        if not stops and (answer.kind, event.kind) != ("notice", "tool"):
            answer = Answer("pass")
        elif answer.kind == "rewrite" and not _can_rewrite(event):
            answer = Answer("block", answer.text)
    elif answer.kind != "context" or event.kind in ("other", "prompt"):
        answer, stops = Answer("pass"), False
    return _adapter(event.host).reply(event, answer) or (refuse(answer.text) if stops else Reply(0))


def _can_rewrite(event: Event) -> bool:
    action = event.action
    return event.kind == "tool" and action is not None and action.dialect == "bash" and bool(action.command)


def _adapter(host: str) -> Any:
    return __import__(f"{__name__}.{host}", fromlist=["read"])


def _sender(payload: dict[str, Any]) -> str:
    """Only the payload tells: several hosts load Claude Code's settings and set its variables."""
    name, tool = payload.get("hook_event_name"), payload.get("tool_name")
    if "agent_action_name" in payload:
        return "windsurf"
    if "cursor_version" in payload or "workspace_roots" in payload or name == "beforeShellExecution":
        return "cursor"
    if "toolName" in payload or (name is None and tool is None and "sessionId" in payload):
        return "copilot"
    if name is None and tool is None and "input" in payload:
        return "opencode"
    if name == "BeforeTool" or tool == "run_shell_command":
        return "gemini"
    if tool in ("exec", "write_to_process"):
        return "devin"
    # Codex starts a session before there is a turn.
    if "turn_id" in payload or "/rollout-" in str(payload.get("transcript_path")):
        return "codex"
    if "timestamp" in payload:
        return "gemini" if "transcript_path" in payload and name != "PreToolUse" else "copilot"
    if "transcript_path" in payload or "permission_mode" in payload:
        return "claude"
    return "claude" if isinstance(tool, str) and tool[:1].isupper() else "devin"
