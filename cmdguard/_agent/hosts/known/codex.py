"""Codex CLI. It speaks like Claude Code, but runs the command if told to ask."""

from __future__ import annotations

from cmdguard._agent.hosts.host import (
    ARGUMENTS,
    CLAUDE_MCP,
    CONTEXT,
    NOTE,
    NOTICES,
    PERMISSION_REPLIES,
    PROJECT,
    EventFields,
    Host,
    OnWindows,
    call,
    specific,
)
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.events import Event, JsonObject


def _prepare(payload: JsonObject) -> JsonObject:
    """`cwd` is the call's own folder, which may be anywhere. The hook is started in the session's."""
    return {"workspace_cwd": payload.get("workspace_cwd") or "."}


def _finish(event: Event) -> Event:
    """`apply_patch <<EOF` comes twice: as a command, and then as a patch."""
    is_patch = event.action and event.action.patch
    return event._replace(parent_id=str(event.payload.get("parent_tool_use_id") or "")) if is_patch else event


HOST = Host(
    "codex",
    "Codex CLI",
    events="PreToolUse",
    briefing_events="SessionStart",
    prompt_event="UserPromptSubmit",
    after_events="PostToolUse",
    turn_end_event="Stop",
    tools="Bash apply_patch",
    mcp=CLAUDE_MCP,
    fields=EventFields(project="workspace_cwd"),
    prepare=_prepare,
    finish=_finish,
    sample=call("Bash", cwd=PROJECT, turn_id="doctor"),
    replies={
        # It takes a rewrite only with "allow", which here lifts neither the sandbox nor an approval.
        "rewrite": specific(permissionDecision="allow", updatedInput=ARGUMENTS, additionalContext=NOTE),
        "context SessionStart": CONTEXT,
        **PERMISSION_REPLIES,
    },
    notices=NOTICES,
    programs="codex",
    folders=(".codex", ".codex"),
    moved_by=("CODEX_HOME", ".codex"),
    system=("/etc/codex", "/etc/codex"),
    project=".codex/hooks.json .codex/config.toml",
    user="hooks.json config.toml",
    managed="hooks.json config.toml requirements.toml",
    tool_aliases=(("apply_patch", "Write"),),
    extras={"onFailure": "block"},
    chokes_on_bom=True,
    any_shell=True,
    windows=OnWindows(
        is_known=True, needs_powershell=True, command_key="commandWindows", is_always_written=True
    ),
    is_named=False,
    off_switches=(
        ("features.hooks", False),
        ("features.codex_hooks", False),
        ("allow_managed_hooks_only", True),
    ),
    next_step="Codex skips a hook, silently, until it is trusted: start `codex` and trust each in /hooks.",
    pin=("requirements.toml", "features.hooks"),
)
