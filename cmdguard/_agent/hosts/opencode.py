"""OpenCode. Our plugin sends its callback's two arguments and the folder, and applies the answer."""

from __future__ import annotations

from cmdguard._agent.hosts.base import Answer, BadEvent, Event, Reply, say
from cmdguard._agent.hosts.events import read_event, text
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def read(payload: dict[str, Any], environ: Mapping[str, str]) -> Event:
    call, output = payload["input"], payload.get("output")
    if not isinstance(call, dict) or not isinstance(output, dict):
        raise BadEvent("`input` or `output` is not a JSON object")
    return read_event(
        "opencode",
        payload,
        environ,
        text(payload, "directory"),
        tool_name=call.get("tool"),
        tool_input=output.get("args"),
        session_id=call.get("sessionID"),
        tool_use_id=call.get("callID"),
    )


def reply(event: Event, answer: Answer) -> Reply | None:
    return say(command=answer.command) if answer.kind == "rewrite" else None
