"""Codex CLI. It speaks like Claude Code, but runs the command if told to ask."""

from __future__ import annotations

from cmdguard._hosts.base import Answer, Event, Reply, say_specific
from cmdguard._hosts.events import read_event, text
from cmdguard._record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def read(payload: dict[str, Any], environ: Mapping[str, str]) -> Event:
    # `cwd` is the call's own folder, which may be anywhere. The hook is started in the session's.
    return read_event("codex", payload, environ, text(payload, "workspace_cwd") or ".")


def reply(event: Event, answer: Answer) -> Reply | None:
    if answer.kind == "rewrite":
        # It takes a rewrite only with "allow", which here lifts neither the sandbox nor an approval.
        arguments = event.payload["tool_input"] | {"command": answer.command}
        return say_specific("PreToolUse", permissionDecision="allow", updatedInput=arguments)
    if event.kind == "tool":
        return None
    from cmdguard._hosts import claude

    return claude.reply(event, answer)
