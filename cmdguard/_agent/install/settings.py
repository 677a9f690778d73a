"""A host's settings file: the hooks that it holds, and the same text with ours put in or taken out."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from cmdguard._agent.install import jsonc
from cmdguard._agent.install.command import FORMAT, entry_format, registered_command
from cmdguard._agent.install.hosts import TIMEOUT_SECONDS, Host

DEVIN_FILE = "hooks.v1.json"  # The hooks object itself, with no `hooks` key around it.
_DEVIN_EVENTS = (
    "PreToolUse PostToolUse PermissionRequest UserPromptSubmit Stop PostCompaction SessionStart SessionEnd"
)


class SettingsError(Exception):
    """Why a file is left alone."""


@dataclass(frozen=True)
class Hook:
    event: str
    matcher: Any
    command: str
    handler: dict[str, Any]
    route: jsonc.Route


@dataclass(frozen=True)
class Settings:
    host: Host
    path: Path
    text: str
    data: dict[str, Any]

    @classmethod
    def read(cls, host: Host, path: Path) -> Settings:
        """A missing or blank file holds nothing."""
        try:
            return cls.parse(host, path, path.read_bytes().decode() if path.exists() else "")
        except (OSError, ValueError, RecursionError) as error:
            raise SettingsError(f"it cannot be read ({getattr(error, 'strerror', error)})") from error

    @classmethod
    def parse(cls, host: Host, path: Path, text: str) -> Settings:
        plain = text.removeprefix("\ufeff")
        if path.suffix == ".js":
            command = re.search(r'^const COMMAND = (".*");', plain, re.MULTILINE)
            data = {"hooks": {host.events: [{"command": json.loads(command[1])}]}} if command else {}
        elif path.suffix == ".toml":
            data = tomllib.loads(plain)
        else:
            plain = jsonc.without_comments(plain) if fnmatch(path.name, host.comments) else plain
            data = json.loads(plain) if plain.strip() else {}
        if not isinstance(data, dict):
            raise SettingsError("it does not hold a JSON object")
        return cls(host, path, text, data)

    @property
    def base(self) -> tuple[str, ...]:
        return () if self.path.name == DEVIN_FILE else ("hooks",)

    def at(self, route: jsonc.Route) -> Any:
        value: Any = self.data
        try:
            for key in route:
                value = value[key]
        except (LookupError, TypeError):
            return None
        return value

    def hooks(self) -> Iterator[Hook]:
        """Every hook, also in a shape or under a key that the host would not take."""
        for base in (), ("hooks",):
            events = self.at(base)
            for event, items in events.items() if isinstance(events, dict) else ():
                for index, item in _objects(items):
                    route = (*base, event, index)
                    inner = [((*route, "hooks", at), handler) for at, handler in _objects(item.get("hooks"))]
                    for place, handler in inner or [(route, item)]:
                        command = handler.get(self.host.command_key) or handler.get("command")
                        if isinstance(command, str):
                            yield Hook(event, item.get("matcher"), command, handler, place)

    def fatal_keys(self) -> list[str]:
        """The keys for which Devin ignores the whole file."""
        return [] if self.base else [key for key in self.data if key not in _DEVIN_EVENTS.split()]

    def with_guard(self, *, managed: bool) -> str:
        ours = self._ours()
        if self.path.suffix == ".js":
            if self.text.strip() and not ours:
                raise SettingsError("it is not cmdguard's plugin")
            template = Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")
            plugin = template.replace('"@COMMAND@"', json.dumps(registered_command(self.host.name)))
            return self.text if self.text.replace("\r\n", "\n") == plugin else plugin
        wanted = _entries(self.host, managed)
        found = [
            (hook.route[: len(self.base) + 1], self.at(hook.route[: len(self.base) + 2])) for hook in ours
        ]
        current = len(found) == len(wanted) and all(((*self.base, e), item) in found for e, item in wanted)
        clean = self if current else self._edited(self.without_guard())
        if keys := clean.fatal_keys():
            raise SettingsError(f"Devin ignores the whole file because of its key `{keys[0]}`")
        text = clean.text.removeprefix("\ufeff") if self.host.chokes_on_bom else clean.text
        if not jsonc.without_comments(text).strip():
            text += "\n{}\n" if text.strip("\ufeff \t\r\n") and not text.endswith("\n") else "{}\n"
        for key, value in self.host.required.items():
            text = text if key in clean.data else jsonc.insert(text, (), key, value)
        for event, item in () if current else wanted:
            for route, kind, name in (self.base, dict, "an object"), ((*self.base, event), list, "a list"):
                if route and route[-1] in (clean.at(route[:-1]) or ()) and type(clean.at(route)) is not kind:
                    raise SettingsError(f"its `{route[-1]}` is not {name}")
            text = jsonc.append(text, (*self.base, event), item)
        return text

    def without_guard(self) -> str:
        if self.path.suffix == ".js":
            return "" if self._ours() else self.text
        settings = self
        while ours := settings._ours():
            route = ours[0].route
            # A group, an event or `hooks` goes with the last thing in it.
            while len(route) > 1 and len(settings.at(route[:-1])) == 1:
                in_group = len(route) > 3 and route[-2] == "hooks"
                if not in_group and jsonc.holds_comment(settings.text, route[:-1]):
                    break
                route = route[:-2] if in_group else route[:-1]
            settings = settings._edited(jsonc.remove(settings.text, route))
        return settings.text

    def holds_nothing(self, text: str) -> bool:
        return "".join(text.split()) in ("", "{}", json.dumps(self.host.required, separators=(",", ":")))

    def _edited(self, text: str) -> Settings:
        return Settings.parse(self.host, self.path, text)

    def _ours(self) -> list[Hook]:
        ours = [hook for hook in self.hooks() if entry_format(hook.command) is not None]
        if any((entry_format(hook.command) or 0) > FORMAT for hook in ours):
            raise SettingsError("a newer cmdguard wrote its entry; upgrade this one")
        return ours


def may_hold_guard(path: Path) -> bool:
    try:
        return b"cmdguard" in path.read_bytes()
    except OSError:
        return True


def _objects(items: Any) -> list[tuple[int, dict[str, Any]]]:
    listed = enumerate(items) if isinstance(items, list) else ()
    return [(index, item) for index, item in listed if isinstance(item, dict)]


def _entries(host: Host, managed: bool) -> list[tuple[str, dict[str, Any]]]:
    names = "|".join(host.tools.split())
    entries = []
    for event in f"{host.events} {host.briefing_events}".split():
        guards = event in host.events.split()
        handler: dict[str, Any] = {"type": "command"} if host.timeout else {}
        handler[host.command_key] = registered_command(host.name, managed=managed, guards=guards)
        if host.timeout:
            handler[host.timeout[0]] = TIMEOUT_SECONDS * host.timeout[1]
        handler |= host.extras if guards else {}
        # No empty matcher: for one, Copilot rejects the whole of Claude Code's file.
        item: dict[str, Any] = {}
        if guards and names:
            item["matcher"] = f"^({names})$" if host.matching == "search" else names
        entries.append((event, item | ({"hooks": [handler]} if host.grouped else handler)))
    return entries
