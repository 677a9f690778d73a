"""One module for each host, with its record as `HOST`. The hook imports only the one that calls it."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.host import Host

NAMES = (
    "devin claude codex gemini copilot cursor windsurf opencode vscode "
    "qwen kimi crush droid openhands kiro goose cline pi amp antigravity neutral"
).split()


def host(name: str) -> Host:
    record: Host = __import__(f"{__name__}.{name}", fromlist=["HOST"]).HOST
    return record
