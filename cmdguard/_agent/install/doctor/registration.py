"""The usual mistakes in a host's settings, each with its fix."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from cmdguard._agent.hosts.host import Host
from cmdguard._agent.install import generated
from cmdguard._agent.install.doctor.findings import Check, RegisteredHook, reinstall, selects
from cmdguard._agent.install.doctor.switches import check_switches
from cmdguard._agent.install.entries import (
    ENTRY,
    entry_format,
    is_our_own,
    registered_command,
    runs_in_powershell,
)
from cmdguard._agent.install.machine import HOSTS, SCOPES, Machine, may_hold
from cmdguard._agent.install.settings import HostSettings, SettingsError
from cmdguard._core import platform
from cmdguard._core.limits import DEADLINE_SECONDS, HOST_TIMEOUT_SECONDS
from cmdguard._core.text import BYTE_ORDER_MARK

_DEVIN_FILE = HOSTS["devin"].unwrapped
_FAILING_CLOSED = ("onFailure", "on_failure", "failClosed")


def examine(host: Host, machine: Machine) -> tuple[list[RegisteredHook], list[Check]]:
    """Our entries that the host runs before a call, and what is wrong with its settings."""
    files, checks = _read_all(host, machine)
    entries = _entries_in(files)
    if not entries:
        return [], checks or list(_absence(host, machine))
    live = []
    for scope, settings in files:
        ours = [entry for entry in entries if entry.settings is settings]
        if ours and (rival := machine.read_instead(host, scope, settings.path)):
            if not any(entry.settings.path == rival for entry in entries):
                message = f"{host.title} reads {rival.parent.name}/{rival.name} in place of this file."
                fix = f"Run {reinstall(host, 'project' if host.reads_only == 'scope' else scope)}."
                checks.append(Check("wrong-file", "error", message, fix, str(settings.path)))
        elif ours and (host.layout != "script" or ours[0].is_before_call):
            checks += _check_file(ours, machine)
            live += [entry for entry in ours if entry.is_loaded and entry.is_before_call]
    for entry in live:
        checks += _check_entry(entry, live)
    layers = [settings for _, settings in files]
    for path in machine.preferences(host):
        with suppress(SettingsError):  # The host then finds no switch there either.
            layers.append(HostSettings.read(host, path))
    checks += check_switches(host, layers, live, machine)
    return live, checks + list(_check_doubles(host, machine, live))


def _read_all(host: Host, machine: Machine) -> tuple[list[tuple[str, HostSettings]], list[Check]]:
    files: dict[str, tuple[str, HostSettings]] = {}
    checks = []
    for scope in SCOPES:
        for path in machine.files(host, scope):
            try:
                # In home, the project's file is the user's.
                files.setdefault(os.path.realpath(path), (scope, HostSettings.read(host, path)))
            except SettingsError as error:
                fix = f"Repair the file, then run {reinstall(host, scope)}."
                check = Check("unreadable", "error", f"No hook loads from here: {error}.", fix, str(path))
                checks.append(check if may_hold(path) else check._replace(status="warning"))
    return list(files.values()), checks


def _entries_in(files: list[tuple[str, HostSettings]]) -> list[RegisteredHook]:
    entries = (RegisteredHook(scope, file, hook) for scope, file in files for hook in file.hooks())
    return [entry for entry in entries if ENTRY.search(entry.hook.command)]


def _guards_of(name: str, machine: Machine, *scopes: str) -> list[RegisteredHook]:
    entries = _entries_in(_read_all(HOSTS[name], machine)[0])
    return [entry for entry in entries if entry.scope in scopes and entry.is_before_call]


def _absence(host: Host, machine: Machine) -> Iterator[Check]:
    if not machine.uses(host):
        return
    fix = f"Run {reinstall(host)}."
    if host.name == "devin" and (cascades := _guards_of("windsurf", machine, *SCOPES)):
        message = (
            f"The guard is in Cascade's file, which Devin CLI does not read; it needs .devin/{_DEVIN_FILE}."
        )
        yield Check("wrong-file", "error", message, fix, str(cascades[0].settings.path))
    elif host.name == "devin" and (claudes := _guards_of("claude", machine, "user", "project")):
        if not any(selects(host, entry.hook.matcher, "exec") for entry in claudes):
            message = (
                "Devin loads this file of Claude Code's, but the matcher never selects its tool, `exec`."
            )
            yield Check("matcher", "error", message, fix, str(claudes[0].settings.path))
    else:
        message = "It seems to be in use, but the hook is not in its settings."
        yield Check("not-installed", "warning", message, fix)


def _check_file(entries: list[RegisteredHook], machine: Machine) -> Iterator[Check]:
    settings = entries[0].settings
    host, file = settings.host, str(settings.path)
    fix = f"Run {reinstall(host, entries[0].scope)}."
    if host.name == "windsurf" and any(entry.hook.event == "PreToolUse" for entry in entries):
        message = (
            f"This file is Cascade's, but its entry is written for Devin CLI, which reads {_DEVIN_FILE}."
        )
        yield Check("wrong-file", "error", message, f"Remove it, and run {reinstall(HOSTS['devin'])}.", file)
        return
    if host.chokes_on_bom and settings.text.startswith(BYTE_ORDER_MARK) and settings.path.suffix == ".json":
        yield Check("unreadable", "error", "The host cannot read a file with a byte order mark.", fix, file)
    if host.layout == "script" and not os.access(settings.path, os.X_OK):
        yield Check("not-executable", "error", "The host skips a script that is not executable.", fix, file)
    for path in machine.companions(host, settings.path):
        if host.companions and not path.exists():
            yield Check("wrong-shape", "error", f"The plugin has no {path.name}.", fix, file)
        elif not path.exists():
            yield Check("outdated", "warning", f"There is no script for {path.name}.", fix, file)
    for key in settings.fatal_keys():
        if key == "hooks" and host.unwrapped:
            message = f"{host.unwrapped} is the hooks object itself; with a `hooks` wrapper, it is ignored."
            yield Check("wrapper", "error", message, "Move the events to the top level.", file)
        else:
            message = f"{host.title} does not know `{key}`, so it ignores the whole file."
            yield Check("unknown-event", "error", message, f"Remove `{key}`.", file)
    for name in settings.unknown_events():
        message = f"{host.title} ignores every hook in this file, unless your build of it knows `{name}`."
        yield Check("unknown-event", "warning", message, f"If /hooks lists none, remove `{name}`.", file)
    yield from _check_events(entries, fix)


def _check_events(entries: list[RegisteredHook], fix: str) -> Iterator[Check]:
    settings = entries[0].settings
    host, file = settings.host, str(settings.path)
    events, needed = {entry.hook.event for entry in entries}, host.events.split()
    if not any(entry.is_before_call for entry in entries):
        message = f"The guard is on {', '.join(sorted(events))}; only {needed[0]} can stop a call."
        yield Check("wrong-event", "error", message, fix, file)
    elif not all(entry.is_loaded for entry in entries) and not settings.fatal_keys():
        yield Check("wrong-shape", "error", "The entry is not nested as this host expects.", fix, file)
    elif len(needed) > 1 and (missing := [event for event in needed if event not in events]):
        if "mcp" in missing[0]:
            yield Check(
                "matcher", "warning", f"The guard is not on {missing[0]}: it misses MCP tools.", fix, file
            )
        else:
            yield Check("wrong-event", "error", f"The guard is not on {missing[0]}.", fix, file)
    elif host.layout not in ("plugin", "script") and not _are_among(host.watched_events, events):
        message = "The hook is not told when a call or a turn ends, so a loss is told late or not at all."
        yield Check("outdated", "warning", message, fix, file)


def _are_among(names: list[str], events: set[str]) -> bool:
    """OpenHands spells an event in two ways."""
    return {name.lower() for name in names} <= {event.lower().replace("_", "") for event in events} | events


def _check_entry(entry: RegisteredHook, live: list[RegisteredHook]) -> Iterator[Check]:
    host, hook, file = entry.settings.host, entry.hook, str(entry.settings.path)
    fix, tools = f"Run {reinstall(host, entry.scope)}.", entry.tools
    matchers = [other.hook.matcher for other in live if other.settings is entry.settings]
    if missed := [tool for tool in tools if not any(selects(host, matcher, tool) for matcher in matchers)]:
        names = ["MCP tools" if host.mcp and tool == host.mcp.example else tool for tool in missed]
        message = f"The matcher `{hook.matcher}` misses {', '.join(names)}."
        yield Check("matcher", "error" if missed[0] == tools[0] else "warning", message, fix, file)
    if host.timeout and isinstance(timeout := hook.handler.get(host.timeout[0]), int | float):
        seconds = timeout if timeout < host.seconds_below else timeout / host.timeout[1]
        if seconds <= DEADLINE_SECONDS:
            message = (
                f"The host gives up after {seconds:g} s, before the hook's deadline of {DEADLINE_SECONDS} s."
            )
            fix_timeout = f"Set `{host.timeout[0]}` to {HOST_TIMEOUT_SECONDS * host.timeout[1]}."
            yield Check("timeout", "error", message, fix_timeout, file)
    if platform.WINDOWS and entry_format(hook.command) and not runs_in_powershell(hook.command):
        message = "The entry was written on another system, and PowerShell cannot run it."
        yield Check("other-platform", "error", message, fix, file)
    elif not _is_vouched_for(entry):
        # A managed entry names its own installation, which need not be this one.
        message = (
            "This is not what this cmdguard writes, so it was not run, and nothing shows that it guards."
        )
        if entry.scope == "managed":
            yield Check(
                "outdated", "warning", message, "Run the `doctor` of the installation that it names.", file
            )
        else:
            yield Check("outdated", "error", message, fix, file)
    elif entry.scope != "managed" and not _fails_closed(entry):
        message = "This is not the entry that cmdguard writes, so a crash may let a call through."
        yield Check("outdated", "warning", message, fix, file)


def _is_vouched_for(entry: RegisteredHook) -> bool:
    """A plugin is code, and one that differs may not even load."""
    host, settings = entry.settings.host, entry.settings
    if host.layout == "plugin":
        return (
            settings.text.split() == generated.text_of(host, settings.path, settings.is_for_windows).split()
        )
    return is_our_own(entry.hook.command)


def _fails_closed(entry: RegisteredHook) -> bool:
    host, hook = entry.settings.host, entry.hook
    has_keys = all(hook.handler.get(key) == (host.extras or {}).get(key) for key in _FAILING_CLOSED)
    return has_keys and hook.command in [
        registered_command(host.name, windows=each) for each in (False, True)
    ]


def _check_doubles(host: Host, machine: Machine, live: list[RegisteredHook]) -> Iterator[Check]:
    def sees_shell(entry: RegisteredHook) -> bool:
        if entry.tools:
            return selects(host, entry.hook.matcher, entry.tools[0])
        return entry.hook.event not in (*host.events.split()[1:], "beforeMCPExecution")

    guards = list(filter(sees_shell, live))
    if len(guards) > 1:
        places = ", ".join(dict.fromkeys(str(entry.settings.path) for entry in guards))
        message = f"The hook is registered {len(guards)} times, in {places}."
        # One entry for the team and one for all of a user's projects is wasteful, but may be meant.
        if len({entry.scope for entry in guards}) == len(guards):
            yield Check("double", "warning", message, "Uninstall one, unless you need both.")
        else:
            yield Check("double", "error", message, "Remove all entries but one.")
    if not guards:
        return
    # Copilot CLI goes by Claude Code's names for its tools when it loads that file.
    shell = dict(host.other_events).get("PreToolUse", host.tools).partition(" ")[0]
    for entry in _guards_of("claude", machine, *host.loads_claudes.split()):
        if selects(host, entry.hook.matcher, shell):
            # No fault: each host needs its own entry, since a setting can keep it from loading that file.
            message = "It may also load this file of Claude Code's, and then judges each call twice."
            yield Check("double", "ok", message, file=str(entry.settings.path))
