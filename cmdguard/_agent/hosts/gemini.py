"""Gemini CLI. It is never told to ask: with nobody there, that ends the whole run without a word."""

from __future__ import annotations

from cmdguard._agent.hosts.base import Answer, Event, Reply, say_specific
from cmdguard._agent.hosts.events import read_event
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def read(payload: dict[str, Any], environ: Mapping[str, str]) -> Event:
    return read_event("gemini", payload, environ, environ.get("GEMINI_PROJECT_DIR", ""))


def reply(event: Event, answer: Answer) -> Reply | None:
    if answer.kind == "context":
        return say_specific("SessionStart", additionalContext=answer.text)
    if answer.kind == "rewrite":
        # Its manual says that these are merged into the arguments, but they replace them.
        arguments = event.payload["tool_input"] | {"command": answer.command}
        return say_specific("BeforeTool", tool_input=arguments)
    return None
