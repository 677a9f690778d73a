"""The entries that register the hook, in each host's form."""

from __future__ import annotations

from cmdguard._agent.hosts.host import Host
from cmdguard._agent.install.command import registered_command
from cmdguard._agent.install.machine import HOSTS

TIMEOUT_SECONDS = 10


def entries(host: Host, *, managed: bool, windows: bool) -> list[tuple[str, dict[str, object]]]:
    """Each event, and an item for its list."""
    host = HOSTS[host.entry_of or host.name]
    found = [
        (event, _item(host, event, matcher, managed=managed, guards=True, windows=windows))
        for event in host.events.split()
        for matcher in matchers(host)
    ]
    for event in f"{host.briefing_events} {host.prompt_event}".split():
        found.append((event, _item(host, event, "", managed=managed, guards=False, windows=windows)))
    return found


def matchers(host: Host) -> list[str]:
    """One for each entry before a call."""
    names = "|".join(host.tools.split())
    if not host.mcp:
        return [names]
    if host.mcp.matcher == ".*":
        return [".*"]
    choices = [names, host.mcp.matcher] if host.mcp.is_apart else [f"{names}|{host.mcp.matcher}"]
    return [f"^({choice})$" if host.matching == "search" else choice for choice in choices]


def _item(
    host: Host, event: str, matcher: str, *, managed: bool, guards: bool, windows: bool
) -> dict[str, object]:
    handler: dict[str, object] = {"type": "command"} if host.is_typed else {}
    handler[host.command_key] = registered_command(host.name, managed=managed, guards=guards)
    if windows:
        key = host.windows.command_key or host.command_key
        handler[key] = registered_command(host.name, guards=guards, windows=True)
    timeout = {host.timeout[0]: TIMEOUT_SECONDS * host.timeout[1]} if host.timeout else {}
    # No empty matcher: for one, Copilot rejects the whole of Claude Code's file.
    selection: dict[str, object] = {"matcher": matcher} if matcher else {}
    if host.layout == "triggers":
        return {"name": f"cmdguard-{event}", "trigger": event, **selection, "action": handler, **timeout}
    handler.update(timeout)
    if guards:
        handler.update(host.extras or {})
    if host.layout == "tables":
        return {"event": event, **selection, **handler}
    return selection | ({"hooks": [handler]} if host.layout == "grouped" else handler)
