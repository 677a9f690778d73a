"""The usual mistakes in a host's settings, each with its fix."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from cmdguard._agent.install.command import ENTRY, registered_command
from cmdguard._agent.install.hosts import HOSTS, SCOPES, TIMEOUT_SECONDS, Host, Machine
from cmdguard._agent.install.settings import DEVIN_FILE, Hook, Settings, SettingsError, may_hold_guard
from cmdguard._agent.process.call import DEADLINE_SECONDS

# Other spellings of an event before a call, and other names that select a tool.
_EVENT_ALIASES = {("copilot", "PreToolUse"): "Bash Write Edit", ("cursor", "beforeShellExecution"): ""}
_TOOL_ALIASES = {("claude", "Monitor"): "Bash", ("codex", "apply_patch"): "Write"}


class Check(NamedTuple):
    id: str
    status: Literal["ok", "warning", "error"]
    message: str
    fix: str = ""
    file: str = ""


class Entry(NamedTuple):
    scope: str
    settings: Settings
    hook: Hook


def examine(host: Host, machine: Machine) -> tuple[list[Entry], list[Check]]:
    """Our entries that the host runs before a call, and what is wrong with its settings."""
    files, checks = _read_all(host, machine)
    entries = [
        Entry(s, file, hook) for s, file in files for hook in file.hooks() if ENTRY.search(hook.command)
    ]
    if not entries:
        return [], checks or list(_absence(host, machine))
    live = [entry for entry in entries if _is_loaded(entry) and _is_before_call(entry)]
    for scope, settings in files:
        if ours := [entry for entry in entries if entry.settings is settings]:
            checks += _check_file(ours, _reinstall(host, scope))
    for entry in live:
        checks += _check_entry(entry, live)
    checks += _check_switches(host, [settings for _, settings in files], live)
    return live, checks + list(_check_doubles(host, machine, live))


def _read_all(host: Host, machine: Machine) -> tuple[list[tuple[str, Settings]], list[Check]]:
    files: dict[str, tuple[str, Settings]] = {}
    checks = []
    for scope in SCOPES:
        for path in machine.files(host, scope):
            try:
                # In home, the project's file is the user's.
                files.setdefault(os.path.realpath(path), (scope, Settings.read(host, path)))
            except SettingsError as error:
                fix = f"Repair the file, then run {_reinstall(host, scope)}."
                check = Check("unreadable", "error", f"No hook loads from here: {error}.", fix, str(path))
                checks.append(check if may_hold_guard(path) else check._replace(status="warning"))
    return list(files.values()), checks


def _reinstall(host: Host, scope: str = "project") -> str:
    return f"`cmdguard install --host {host.name}{'' if scope == 'project' else f' --{scope}'}`"


def _guards_of(name: str, machine: Machine, *scopes: str) -> list[Entry]:
    files = [(scope, file) for scope, file in _read_all(HOSTS[name], machine)[0] if scope in scopes]
    entries = (Entry(scope, file, hook) for scope, file in files for hook in file.hooks())
    return [entry for entry in entries if ENTRY.search(entry.hook.command) and _is_before_call(entry)]


def _absence(host: Host, machine: Machine) -> Iterator[Check]:
    if not machine.uses(host):
        return
    fix = f"Run {_reinstall(host)}."
    if host.name == "devin" and (cascades := _guards_of("windsurf", machine, *SCOPES)):
        message = (
            f"The guard is in Cascade's file, which Devin CLI does not read; it needs .devin/{DEVIN_FILE}."
        )
        yield Check("wrong-file", "error", message, fix, str(cascades[0].settings.path))
    elif host.name == "devin" and (claudes := _guards_of("claude", machine, "user", "project")):
        if not any(_selects(host, entry.hook.matcher, "exec") for entry in claudes):
            message = (
                "Devin loads this file of Claude Code's, but the matcher never selects its tool, `exec`."
            )
            yield Check("matcher", "error", message, fix, str(claudes[0].settings.path))
    else:
        yield Check(
            "not-installed", "warning", "It seems to be in use, but the hook is not in its settings.", fix
        )


def _is_loaded(entry: Entry) -> bool:
    base, route = entry.settings.base, entry.hook.route
    return route[: len(base)] == base and len(route) == len(base) + (4 if entry.settings.host.grouped else 2)


def _is_before_call(entry: Entry) -> bool:
    host, event = entry.settings.host, entry.hook.event
    return event in host.events.split() or (host.name, event) in _EVENT_ALIASES


def _check_file(entries: list[Entry], reinstall: str) -> Iterator[Check]:
    settings = entries[0].settings
    host, file, fix = settings.host, str(settings.path), f"Run {reinstall}."
    events = {entry.hook.event for entry in entries}
    if host.name == "windsurf" and "PreToolUse" in events:
        message = f"This file is Cascade's, but its entry is written for Devin CLI, which reads {DEVIN_FILE}."
        yield Check("wrong-file", "error", message, f"Remove it, and run {_reinstall(HOSTS['devin'])}.", file)
        return
    if host.chokes_on_bom and settings.text.startswith("\ufeff") and settings.path.suffix == ".json":
        yield Check("unreadable", "error", "The host cannot read a file with a byte order mark.", fix, file)
    for key in settings.fatal_keys():
        if key == "hooks":
            message = f"{DEVIN_FILE} is the hooks object itself; with a `hooks` wrapper, Devin ignores it."
            yield Check("wrapper", "error", message, "Move the events to the top level.", file)
        else:
            message = f"`{key}` is not one of Devin's events, so it ignores the whole file."
            yield Check("unknown-event", "error", message, f"Remove `{key}`.", file)
    if not any(map(_is_before_call, entries)):
        message = (
            f"The guard is on {', '.join(sorted(events))}; only {host.events.split()[0]} can stop a call."
        )
        yield Check("wrong-event", "error", message, fix, file)
    elif not all(map(_is_loaded, entries)) and not settings.fatal_keys():
        yield Check("wrong-shape", "error", "The entry is not nested as this host expects.", fix, file)
    elif len(host.events.split()) > 1 and (missing := set(host.events.split()) - events):
        yield Check("wrong-event", "error", f"The guard is not on {min(missing)}.", fix, file)


def _selects(host: Host, matcher: object, tool: str) -> bool:
    if matcher in (None, "", "*"):
        return True
    try:
        whole = host.matching == "full" or (
            host.matching == "names" and re.fullmatch(r"[\w|]+", str(matcher))
        )
        names = (tool, _TOOL_ALIASES.get((host.name, tool), tool))
        return any((re.fullmatch if whole else re.search)(str(matcher), name) for name in names)
    except re.error:
        return False


def _tools(entry: Entry) -> list[str]:
    host = entry.settings.host
    return _EVENT_ALIASES.get((host.name, entry.hook.event), host.tools).split()


def _check_entry(entry: Entry, live: list[Entry]) -> Iterator[Check]:
    host, hook, file = entry.settings.host, entry.hook, str(entry.settings.path)
    fix, tools = f"Run {_reinstall(host, entry.scope)}.", _tools(entry)
    matchers = [other.hook.matcher for other in live if other.settings is entry.settings]
    if missed := [tool for tool in tools if not any(_selects(host, matcher, tool) for matcher in matchers)]:
        message = f"The matcher `{hook.matcher}` misses {', '.join(missed)}."
        yield Check("matcher", "error" if missed[0] == tools[0] else "warning", message, fix, file)
    if host.timeout and isinstance(timeout := hook.handler.get(host.timeout[0]), int | float):
        seconds = timeout / host.timeout[1]
        if seconds <= DEADLINE_SECONDS:
            message = (
                f"The host gives up after {seconds:g} s, before the hook's deadline of {DEADLINE_SECONDS} s."
            )
            fix_timeout = f"Set `{host.timeout[0]}` to {TIMEOUT_SECONDS * host.timeout[1]}."
            yield Check("timeout", "error", message, fix_timeout, file)
    failing_closed = all(hook.handler.get(key) == host.extras.get(key) for key in ("onFailure", "failClosed"))
    if entry.scope != "managed" and (hook.command != registered_command(host.name) or not failing_closed):
        message = "This is not the entry that cmdguard writes, so a crash may let a call through."
        yield Check("outdated", "warning", message, fix, file)


def _check_switches(host: Host, files: list[Settings], live: list[Entry]) -> Iterator[Check]:
    managed = [entry.settings for entry in live if entry.scope == "managed"]
    for key, off in host.off_switches:
        if managed and "managed" in key.lower():
            continue
        route = tuple(key.split("."))
        layers = managed if managed and key == "disableAllHooks" else files
        deciding = [file for file in layers if file.at(route) is not None]
        if deciding and deciding[-1].at(route) is off:
            message = f"`{key}` switches the hook off."
            yield Check("switched-off", "error", message, f"Remove `{key}`.", str(deciding[-1].path))
    for entry in live:
        names = (entry.hook.handler.get("name"), entry.hook.command)
        for file in files:
            listed = file.at(("hooksConfig", "disabled"))
            if isinstance(listed, list) and any(name in listed for name in names):
                message = "`hooksConfig.disabled` lists the hook."
                yield Check("switched-off", "error", message, "Take it off that list.", str(file.path))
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


def _check_doubles(host: Host, machine: Machine, live: list[Entry]) -> Iterator[Check]:
    def sees_shell(entry: Entry) -> bool:
        if tools := _tools(entry):
            return _selects(host, entry.hook.matcher, tools[0])
        return entry.hook.event != "pre_write_code"

    guards = list(filter(sees_shell, live))
    if len(guards) > 1:
        places = ", ".join(dict.fromkeys(str(entry.settings.path) for entry in guards))
        message = f"The hook is registered {len(guards)} times, in {places}."
        # One entry for the team and one for all of a user's projects is wasteful, but may be meant.
        if len({entry.scope for entry in guards}) == len(guards):
            yield Check("double", "warning", message, "Uninstall one, unless you need both.")
        else:
            yield Check("double", "error", message, "Remove all entries but one.")
    scopes = {"devin": ("user", "project"), "copilot": ("project",)}.get(host.name, ())
    for entry in _guards_of("claude", machine, *scopes) if guards and scopes else ():
        if _selects(host, entry.hook.matcher, "exec" if host.name == "devin" else "Bash"):
            message = "It also loads this file of Claude Code's, so each call is judged twice."
            yield Check("double", "warning", message, "Uninstall one of the two.", str(entry.settings.path))
