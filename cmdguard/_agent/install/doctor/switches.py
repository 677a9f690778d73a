"""The settings that keep a host from running a hook that is rightly registered."""

from __future__ import annotations

from collections.abc import Iterator

from cmdguard._agent.hosts.host import Host
from cmdguard._agent.install.doctor.findings import Check, Entry
from cmdguard._agent.install.settings import Settings


def check_switches(host: Host, files: list[Settings], live: list[Entry]) -> Iterator[Check]:
    """A later file overrides an earlier one."""
    managed = [entry.settings for entry in live if entry.scope == "managed"]
    for key, off in host.off_switches:
        if managed and "managed" in key.lower():
            continue
        layers = managed if managed and key == "disableAllHooks" else files
        deciding = [file for file in layers if file.setting(key) is not None]
        if deciding and deciding[-1].setting(key) is off:
            message = f"`{key}` switches the hook off."
            yield Check("switched-off", "error", message, f"Remove `{key}`.", str(deciding[-1].path))
    for entry in live:
        names = (entry.hook.handler.get("name", "cmdguard"), entry.hook.command)
        for file in files:
            listed = file.setting(host.disabled_list)
            if isinstance(listed, list) and any(name in listed for name in names):
                message = f"`{host.disabled_list}` lists the hook."
                yield Check("switched-off", "error", message, "Take it off that list.", str(file.path))
        if entry.hook.handler.get("enabled") is False:
            path = str(entry.settings.path)
            yield Check("switched-off", "error", "The hook is disabled.", "Remove `enabled`.", path)
        if host.name == "codex" and entry.scope != "managed":
            yield from _check_codex_trust(entry, files)


def _check_codex_trust(entry: Entry, files: list[Settings]) -> Iterator[Check]:
    path, route = entry.settings.path, entry.hook.route
    keys = [f"{spelling}:pre_tool_use:{route[2]}:{route[4]}" for spelling in (path, path.resolve())]
    states = [(file, ("hooks", "state", key)) for file in files for key in keys]
    if any(file.at((*state, "enabled")) is False for file, state in states):
        yield Check("switched-off", "error", "The hook is disabled.", "Enable it in /hooks.", str(path))
    elif not any(file.at((*state, "trusted_hash")) for file, state in states):
        message = "Codex has no record that you trust the hook, and skips it until you do."
        yield Check("untrusted", "warning", message, "Start `codex` and trust it in /hooks.", str(path))
