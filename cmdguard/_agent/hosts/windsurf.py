"""Windsurf Cascade. It reads only the exit status and standard error, and starts hooks in the workspace."""

from __future__ import annotations

from cmdguard._agent.hosts.base import Answer, BadEvent, Event
from cmdguard._agent.hosts.events import read_event, text
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def read(payload: dict[str, Any], environ: Mapping[str, str]) -> Event:
    if not (name := text(payload, "agent_action_name")):
        raise BadEvent("the event has no name")
    tool = {"pre_run_command": "shell", "pre_write_code": "edit"}.get(name)
    arguments = payload.get("tool_info")
    if isinstance(arguments, dict):
        arguments = arguments | {"command": arguments.get("command_line")}
    return read_event(
        "windsurf",
        payload,
        environ,
        hook_event_name="PreToolUse" if tool else "other",
        tool_name=tool,
        tool_input=arguments,
        session_id=payload.get("trajectory_id"),
    )


def reply(event: Event, answer: Answer) -> None:
    return None
