"""What `doctor` finds in a host's settings: our entries, and what to say of them."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from cmdguard._agent.hosts.host import Host
from cmdguard._agent.install.settings import Hook, HostSettings


class Check(NamedTuple):
    id: str
    status: Literal["ok", "warning", "error"]
    message: str
    fix: str = ""
    file: str = ""


class RegisteredHook(NamedTuple):
    scope: str
    settings: HostSettings
    hook: Hook

    @property
    def is_loaded(self) -> bool:
        base, route = self.settings.base, self.hook.route
        depth = 1 if self.settings.is_one_list else 4 if self.settings.host.layout == "grouped" else 2
        return route[: len(base)] == base and len(route) == len(base) + depth

    @property
    def is_before_call(self) -> bool:
        host = self.settings.host
        return self.hook.event in host.events.split() or self.hook.event in dict(host.other_events)

    @property
    def tools(self) -> list[str]:
        """Those that its matcher should select, the shell tool first."""
        host = self.settings.host
        tools = dict(host.other_events).get(self.hook.event, host.tools).split()
        return [*tools, host.mcp.example] if host.mcp and tools == host.tools.split() else tools


def selects(host: Host, matcher: object, tool: str) -> bool:
    if host.matching == "ignored" or matcher in (None, ""):
        return True
    if matcher == "*":
        return host.takes_star
    try:
        is_plain = re.fullmatch(r"[\w|]+", str(matcher))
        whole = host.matching == "full" or (host.matching == "names" and is_plain)
        names = (tool, dict(host.tool_aliases).get(tool, tool))
        return any((re.fullmatch if whole else re.search)(str(matcher), name) for name in names)
    except re.error:
        return False


def reinstall(host: Host, scope: str = "") -> str:
    scope = scope or ("project" if host.project else "user")
    return f"`cmdguard install --host {host.name}{'' if scope == 'project' else f' --{scope}'}`"
