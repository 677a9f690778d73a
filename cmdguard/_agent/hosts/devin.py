"""Devin CLI. It has no prompt for a hook to ask with, and its events name no folder."""

from __future__ import annotations

from cmdguard._agent.hosts.base import Answer, Event, Reply, say_specific
from cmdguard._agent.hosts.events import read_event
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def read(payload: dict[str, Any], environ: Mapping[str, str]) -> Event:
    return read_event("devin", payload, environ, environ.get("DEVIN_PROJECT_DIR", ""))


def reply(event: Event, answer: Answer) -> Reply | None:
    if answer.kind == "context":
        return say_specific(event.payload["hook_event_name"], additionalContext=answer.text)
    if answer.kind == "rewrite":
        arguments = event.payload["tool_input"] | {"command": answer.command}
        return say_specific("PreToolUse", updatedInput=arguments)
    return None
