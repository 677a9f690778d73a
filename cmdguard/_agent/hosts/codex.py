"""Codex CLI. It speaks like Claude Code, but runs the command if told to ask."""

from __future__ import annotations

from cmdguard._agent.hosts.base import Answer, Event, Reply, rewrite_note, say_specific
from cmdguard._agent.hosts.events import read_event, text
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def read(payload: dict[str, Any], environ: Mapping[str, str]) -> Event:
    # `cwd` is the call's own folder, which may be anywhere. The hook is started in the session's.
    event = read_event("codex", payload, environ, text(payload, "workspace_cwd") or ".")
    # `apply_patch <<EOF` comes twice: as a command, and then as a patch.
    is_patch = event.action and event.action.patch
    return event._replace(parent_id=text(payload, "parent_tool_use_id")) if is_patch else event


def reply(event: Event, answer: Answer) -> Reply | None:
    if answer.kind == "rewrite":
        # It takes a rewrite only with "allow", which here lifts neither the sandbox nor an approval.
        arguments = event.payload["tool_input"] | {"command": answer.command}
        note = rewrite_note(answer)
        return say_specific(
            "PreToolUse", permissionDecision="allow", updatedInput=arguments, additionalContext=note
        )
    if event.kind == "tool":
        return None
    from cmdguard._agent.hosts import claude

    return claude.reply(event, answer)
