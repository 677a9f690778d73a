"""Which host sent an event.

Its variables do not tell, since several hosts load Claude Code's settings and set its variables. No vendor
promises these marks, so an entry that only one host loads names that host.
"""

from __future__ import annotations

from cmdguard._agent.hosts import known
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._agent.hosts.events import JsonObject

HOST_VARIABLE = "CMDGUARD_HOST"

# A key that no other host's events have.
_KEYS = {
    "cmdguard": "neutral",
    "agent_action_name": "windsurf",
    "cursor_version": "cursor",
    "workspace_roots": "cursor",
    "clineVersion": "cline",
    "preToolUse": "cline",
    "postToolUse": "cline",
    "toolArgs": "copilot",
    "toolCall": "antigravity",
    "workspacePaths": "antigravity",
    "event_type": "openhands",
    "matcher_context": "goose",
    "toolUseID": "amp",
}
_EVENTS = {
    "beforeShellExecution": "cursor",
    **dict.fromkeys(("BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent"), "gemini"),
}
_TRANSCRIPTS = {
    "/rollout-": "codex",
    "/.qwen/": "qwen",
    "/.factory/": "droid",
    "copilot-chat": "vscode",
    "/session-state/": "copilot",
}
_DEVIN_TOOLS = ("exec", "write_to_process")
_DROID_MODES = ("off", "spec", "auto-low", "auto-medium", "auto-high")
_KIRO_TOOLS = ("execute_bash", "fs_write", "fs_append", "str_replace")
_KIRO_EVENTS = ("preToolUse", "postToolUse", "agentSpawn", "userPromptSubmit", "stop")


def sender(payload: JsonObject, environ: Mapping[str, str]) -> tuple[str, bool]:
    """The host, and whether that is certain."""
    for key in payload:
        if key in _KEYS:
            return _KEYS[key], True
    name = str(payload.get("hook_event_name"))
    if name in _EVENTS:
        return _EVENTS[name], True
    named = environ.get(HOST_VARIABLE, "")
    # The variable may have been inherited, so it cannot claim an event that is plainly of another kind.
    if named in known.NAMES and not _is_codexs(payload) and known.host(named).is_named:
        speaks_like_claude = known.host(named).block_status == 2
        if speaks_like_claude or "hook_event_name" not in payload:
            return named, True
    if "hook_event_name" in payload or "hookEventName" in payload:
        return _among_claudes_kin(payload, name)
    return _among_others(payload) or _among_claudes_kin(payload, name)


def _is_codexs(payload: JsonObject) -> bool:
    """Newer builds of Devin have a `turn_id` too, but no transcript."""
    if "turn_id" not in payload:
        return False
    like_devin = "prompt_id" in payload or "cwd" not in payload or payload.get("tool_name") in _DEVIN_TOOLS
    return "transcript_path" in payload or not like_devin


def _among_others(payload: JsonObject) -> tuple[str, bool] | None:
    if "event" in payload:
        is_crush = "cwd" in payload and "working_dir" not in payload and "tool_call_id" not in payload
        return ("crush" if is_crush else "goose"), True
    if "tool_name" in payload:
        return None
    if "toolCallId" in payload:
        return "pi", False  # Only our own extension, which names its host, knows what to do with an ask.
    if "taskId" in payload:
        return "cline", True
    if "toolName" in payload or "sessionId" in payload:
        return "copilot", True
    return ("opencode", True) if "input" in payload else None


def _among_claudes_kin(payload: JsonObject, name: str) -> tuple[str, bool]:
    tool = str(payload.get("tool_name") or "")
    transcript = str(payload.get("transcript_path"))
    if "client_type" in payload and "kimi" in str(payload["client_type"]):
        return "kimi", True
    if _is_codexs(payload):
        return "codex", True
    if tool in _DEVIN_TOOLS:
        return "devin", not {"timestamp", "transcript_path", "permission_mode"} & payload.keys()
    for part, host in _TRANSCRIPTS.items():
        if part in transcript:  # Codex starts a session before there is a turn.
            return host, True
    if "timestamp" in payload:
        return _among_stamped(payload, name, tool)
    if payload.get("permission_mode") in _DROID_MODES:
        return "droid", True
    if "transcript_path" in payload or "permission_mode" in payload:
        return "claude", True
    if name in _KIRO_EVENTS or tool in _KIRO_TOOLS or tool.startswith("@"):
        return "kiro", False
    if tool == "run_shell_command":
        return "gemini", False
    return ("claude" if tool[:1].isupper() else "devin"), False


def _among_stamped(payload: JsonObject, name: str, tool: str) -> tuple[str, bool]:
    if "permission_mode" in payload:
        return "qwen", True
    if "hookEventName" in payload:
        return ("vscode", True) if "tool_name" in payload or "toolName" not in payload else ("claude", False)
    if "transcript_path" in payload and not name.startswith(("PreToolUse", "PostToolUse", "User", "Stop")):
        return "gemini", False
    # Copilot CLI, imitating Claude Code, uses its capitalised names and sends neither of these.
    if "tool_use_id" in payload or "transcript_path" in payload:
        return "vscode", not tool[:1].isupper() and tool != "run_shell_command"
    return "copilot", tool[:1].isupper()
