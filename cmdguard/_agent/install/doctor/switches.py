"""The settings that keep a host from running a hook that is rightly registered."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

from cmdguard._agent.hosts.host import Host
from cmdguard._agent.install.doctor.findings import Check, RegisteredHook, reinstall
from cmdguard._agent.install.machine import Machine
from cmdguard._agent.install.settings import Hook, HostSettings


def check_switches(
    host: Host, files: list[HostSettings], live: list[RegisteredHook], machine: Machine
) -> Iterator[Check]:
    """A later file overrides an earlier one."""
    managed = [entry.settings for entry in live if entry.scope == "managed"]
    if managed and host.pin:
        pinned = machine.path(host, "managed", host.pin[0])
        if not any(file.path == pinned and file.setting(host.pin[1]) is True for file in files):
            message = f"A project can switch the managed hook off, since `{host.pin[1]}` is not set here."
            yield Check("switched-off", "warning", message, f"Run {reinstall(host, 'managed')}.", str(pinned))
    for key, off in host.off_switches:
        if managed and "managed" in key.lower():
            continue
        layers = managed if managed and key == "disableAllHooks" else files
        deciding = [file for file in layers if file.setting(key) is not None]
        if deciding and deciding[-1].setting(key) is off:
            message = f"`{key}` switches the hook off."
            yield Check("switched-off", "error", message, f"Remove `{key}`.", str(deciding[-1].path))
    for entry in live:
        names = (entry.hook.handler.get("name", "cmdguard"), entry.hook.command, "-cmdguard", "-*")
        for file in files:
            listed = file.setting(host.disabled_list)
            if isinstance(listed, list) and any(name in listed for name in names):
                message = f"`{host.disabled_list}` lists the hook."
                yield Check("switched-off", "error", message, "Take it off that list.", str(file.path))
        if host.locations_setting:
            yield from _check_locations(entry, files, machine)
        if entry.hook.handler.get("enabled") is False:
            path = str(entry.settings.path)
            yield Check("switched-off", "error", "The hook is disabled.", "Remove `enabled`.", path)
        if host.name == "codex" and entry.scope != "managed":
            yield from _check_codex_trust(entry, files)


def _check_locations(entry: RegisteredHook, files: list[HostSettings], machine: Machine) -> Iterator[Check]:
    path, key = entry.settings.path, entry.settings.host.locations_setting
    deciding: dict[Path, tuple[str, object, HostSettings]] = {}
    for file in files:
        for name, is_read in file.locations().items():
            place = machine.home / name[2:] if name.startswith("~/") else machine.project / name
            if place in (path, path.parent):
                deciding[place] = (name, is_read, file)
    if deciding and not any(is_read for _, is_read, _ in deciding.values()):
        name, _, file = next(iter(deciding.values()))
        message = f"`{key}` switches off the hooks in {name}."
        yield Check("switched-off", "error", message, "Set that to true.", str(file.path))


def _check_codex_trust(entry: RegisteredHook, files: list[HostSettings]) -> Iterator[Check]:
    path, route = entry.settings.path, entry.hook.route
    keys = [f"{spelling}:pre_tool_use:{route[2]}:{route[4]}" for spelling in (path, path.resolve())]
    states = [(file, ("hooks", "state", key)) for file in files for key in keys]
    trusted = [found for file, state in states if (found := file.at((*state, "trusted_hash")))]
    if any(file.at((*state, "enabled")) is False for file, state in states):
        yield Check("switched-off", "error", "The hook is disabled.", "Enable it in /hooks.", str(path))
    elif codex_digest(entry.hook) not in trusted:
        doubt = "The entry has changed since you trusted it" if trusted else "You have not trusted the hook"
        message = f"{doubt}, and Codex skips it until you do."
        yield Check("untrusted", "warning", message, "Start `codex` and trust it in /hooks.", str(path))


def codex_digest(hook: Hook) -> str:
    """What Codex records when the user trusts a hook that comes before a call."""
    handler = {"async": False, **hook.handler, "command": hook.command}
    handler.pop("commandWindows", None)
    identity = {"event_name": "pre_tool_use", "matcher": hook.matcher, "hooks": [handler]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()
