"""The entries that register the hook, in each host's form."""

from __future__ import annotations

from cmdguard._agent.hosts.host import Host
from cmdguard._agent.install.command import registered_command
from cmdguard._agent.install.machine import HOSTS
from cmdguard._core.limits import HOST_TIMEOUT_SECONDS


def entries(host: Host, *, managed: bool, windows: bool) -> list[tuple[str, dict[str, object]]]:
    """Each event, and an item for its list."""
    host = HOSTS[host.entry_of or host.name]
    return [
        (event, _item(host, event, managed=managed, windows=windows))
        for event in (*host.events.split(), *host.watched_events)
    ]


def matcher(host: Host) -> str:
    """What selects the tools that are judged."""
    if host.mcp and host.mcp.matcher == ".*":
        return ".*"
    names = "|".join([*host.tools.split(), *([host.mcp.matcher] if host.mcp else [])])
    return f"^({names})$" if host.matching == "search" else names


def _item(host: Host, event: str, *, managed: bool, windows: bool) -> dict[str, object]:
    guards = event in host.events.split()
    tools = matcher(host) if guards or event in host.after_events.split() else ""
    handler: dict[str, object] = {"type": "command"} if host.is_typed else {}
    handler[host.command_key] = registered_command(host.name, managed=managed, guards=guards)
    if windows:
        key = host.windows.command_key or host.command_key
        handler[key] = registered_command(host.name, guards=guards, windows=True)
    timeout = {host.timeout[0]: HOST_TIMEOUT_SECONDS * host.timeout[1]} if host.timeout else {}
    # No empty matcher: for one, Copilot rejects the whole of Claude Code's file.
    selection: dict[str, object] = {"matcher": tools} if tools else {}
    if host.layout == "triggers":
        return {"name": f"cmdguard-{event}", "trigger": event, **selection, "action": handler, **timeout}
    handler.update(timeout)
    handler.update((host.extras if guards else host.watching_extras) or {})
    if host.layout == "tables":
        return {"event": event, **selection, **handler}
    return selection | ({"hooks": [handler]} if host.layout == "grouped" else handler)
