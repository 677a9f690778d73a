"""A host's settings file: the hooks that it holds, and the same text with ours put in or taken out."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from cmdguard._agent.hosts.host import Host
from cmdguard._agent.install import generated, json_edits, toml_edits
from cmdguard._agent.install.entries import FORMAT, entries, entry_format, runs_in_powershell
from cmdguard._core import platform
from cmdguard._core.jsonc import plain_json, without_comments
from cmdguard._core.text import BYTE_ORDER_MARK


class SettingsError(Exception):
    """Why a file is left alone."""


@dataclass(frozen=True)
class Hook:
    event: str
    matcher: object
    command: str
    handler: Mapping[str, object]
    route: json_edits.Route


@dataclass(frozen=True)
class HostSettings:
    host: Host
    path: Path
    text: str
    data: Mapping[str, object]

    @classmethod
    def read(cls, host: Host, path: Path) -> HostSettings:
        """A missing or blank file holds nothing."""
        try:
            return cls.parse(host, path, path.read_bytes().decode() if path.exists() else "")
        except (OSError, ValueError, RecursionError) as error:
            raise SettingsError(f"it cannot be read ({getattr(error, 'strerror', error)})") from error

    @classmethod
    def parse(cls, host: Host, path: Path, text: str) -> HostSettings:
        plain = text.removeprefix(BYTE_ORDER_MARK)
        if generated.is_generated(host, path):
            data = generated.hooks_in(host, path, plain)
        elif path.suffix == ".toml":
            data = tomllib.loads(plain)
        else:
            if path.name in host.preferences:  # An editor's settings, which we never write.
                plain = plain_json(plain)
            elif fnmatch(path.name, host.comments):
                plain = without_comments(plain)
            data = json.loads(plain) if plain.strip() else {}
        if not isinstance(data, dict):
            raise SettingsError("it does not hold a JSON object")
        return cls(host, path, text, data)

    @property
    def base(self) -> tuple[str, ...]:
        """Where the host looks for the hooks."""
        if self.host.takes_either_shape and self.data and self.path.name == "hooks.json":
            return ("hooks",) if "hooks" in self.data else ()
        return () if self.path.name == self.host.unwrapped else ("hooks",)

    @property
    def is_one_list(self) -> bool:
        """Whether each hook names its event, and is not listed under it."""
        return self.host.layout in ("triggers", "tables")

    @property
    def is_for_windows(self) -> bool:
        """An entry that a colleague wrote on Windows works here too, and so keeps its form."""
        if self.host.windows.is_always_written:
            return True
        if platform.WINDOWS or self.host.windows.needs_powershell:
            return platform.WINDOWS
        return any(runs_in_powershell(hook.command) for hook in self.hooks())

    @property
    def _command_keys(self) -> tuple[str, ...]:
        usual = (self.host.command_key, "command")
        return (self.host.windows.command_key, *usual) if platform.WINDOWS else usual

    def at(self, route: json_edits.Route) -> object:
        value: object = self.data
        for key in route:
            if isinstance(value, dict):
                value = value.get(key)
            elif isinstance(value, list) and isinstance(key, int) and key < len(value):
                value = value[key]
            else:
                return None
        return value

    def setting(self, name: str) -> object:
        """`a.b` is a key inside a key, or in an editor's settings one key."""
        return self.data.get(name, self.at(tuple(name.split("."))))

    def locations(self) -> Mapping[str, object]:
        """The files and folders of hooks that it names, and whether the host is to read each."""
        named = self.setting(self.host.locations_setting) if self.host.locations_setting else None
        return named if isinstance(named, dict) else {}

    def hooks(self) -> Iterator[Hook]:
        """Every hook, also in a shape or under a key that the host would not take."""
        for base in (), ("hooks",):
            for key, items in self._object(base).items():
                for index, item in _objects(items):
                    event = str(item.get("trigger") or item.get("event")) if key == "hooks" else key
                    route = (*base, key, index)
                    inner = [((*route, "hooks", at), handler) for at, handler in _objects(item.get("hooks"))]
                    for place, handler in inner or [(route, item)]:
                        command = next(filter(None, map(handler.get, self._command_keys)), None)
                        if isinstance(command := command or self.at((*place, "action", "command")), str):
                            yield Hook(event, item.get("matcher"), command, handler, place)

    def fatal_keys(self) -> list[str]:
        """The keys for which the host ignores the whole file."""
        if not self.host.only_keys:
            is_wrapped = self.host.only_events and not self.base and "hooks" in self.data
            return ["hooks"] if is_wrapped else []
        keys = [key for _, table in _objects(self.data.get("hooks")) for key in table]
        return [key for key in keys if key not in self.host.only_keys.split()]

    def unknown_events(self) -> list[str]:
        """Those for which the host ignores the file's hooks, unless it is newer than what we know of it."""
        known = self.host.only_events.split()
        return [name for name in self._object(self.base) if known and name not in (*known, "hooks")]

    def with_guard(self, *, managed: bool) -> str:
        ours = self._ours()
        if platform.WINDOWS and self.host.layout == "script":
            raise SettingsError("cmdguard's script for this host is one of `sh`, which it does not run here")
        if generated.is_generated(self.host, self.path):
            if self.text.strip() and not generated.is_ours(self.host, self.path, self.text):
                raise SettingsError(f"it is not cmdguard's {'script' if not self.path.suffix else 'plugin'}")
            text = generated.text_of(self.host, self.path, self.is_for_windows)
            # A script with CRLF would not start.
            return self.text if self.path.suffix and self.text.replace("\r\n", "\n") == text else text
        items = entries(self.host, managed=managed, windows=self.is_for_windows and not managed)
        wanted = [(self._list_for(event), item) for event, item in items]
        depth = len(wanted[0][0])
        found = [(hook.route[:depth], self.at(hook.route[: depth + 1])) for hook in ours]
        is_current = len(found) == len(wanted) and all(entry in found for entry in wanted)
        clean = self if is_current else self._edited(self.without_guard())
        if keys := clean.fatal_keys():
            raise SettingsError(f"{self.host.title} ignores the whole file because of its key `{keys[0]}`")
        for route, _ in wanted:
            clean._expect(route[:-1], dict, "an object")
            clean._expect(route, list, "a list")
        missing = [] if is_current else wanted
        if self.path.suffix != ".toml":
            return clean._with_items(missing)
        tables = [table for _, table in missing]
        return self._checked(toml_edits.with_hooks(clean.text, tables), len(tables)) if tables else self.text

    def with_setting_on(self, name: str) -> str:
        route = tuple(name.split("."))
        if self.at(route) is True:
            return self.text
        self._expect(route[:-1], dict, "an object")
        if self.path.suffix == ".toml":
            return toml_edits.with_value(self.text, route, True)
        is_set = route[-1] in self._object(route[:-1])
        return json_edits.put(
            json_edits.remove(self.text, route) if is_set else self._with_items([]), route, True
        )

    def without_guard(self) -> str:
        if generated.is_generated(self.host, self.path):
            self._ours()  # A newer release's file is left alone.
            return "" if generated.is_ours(self.host, self.path, self.text) else self.text
        if self.path.suffix == ".toml":
            indexes = [int(hook.route[1]) for hook in self._ours() if len(hook.route) == 2]
            return self._checked(toml_edits.without_hooks(self.text, indexes) if indexes else self.text, 0)
        settings = self
        while ours := settings._ours():
            route = ours[0].route
            # A group, an event or `hooks` goes with the last thing in it.
            while len(route) > 1 and _is_single(settings.at(route[:-1])):
                in_group = len(route) > 3 and route[-2] == "hooks"
                if not in_group and json_edits.holds_comment(settings.text, route[:-1]):
                    break
                route = route[:-2] if in_group else route[:-1]
            settings = settings._edited(json_edits.remove(settings.text, route))
        return settings.text

    def holds_nothing(self, text: str) -> bool:
        return "".join(text.split()) in ("", "{}", json.dumps(self.host.required, separators=(",", ":")))

    def _object(self, route: json_edits.Route) -> Mapping[str, object]:
        return value if isinstance(value := self.at(route), dict) else {}

    def _list_for(self, event: str) -> json_edits.Route:
        if self.is_one_list:
            return ("hooks",)
        # OpenHands takes `pre_tool_use` for `PreToolUse`, and refuses a file that has both.
        for key in self._object(self.base):
            if self.host.takes_either_shape and key.replace("_", "") == event.lower():
                return (*self.base, key)
        return (*self.base, event)

    def _expect(self, route: json_edits.Route, kind: type, name: str) -> None:
        holder = self.at(route[:-1])
        if route and isinstance(holder, dict) and not isinstance(holder.get(route[-1], kind()), kind):
            raise SettingsError(f"its `{route[-1]}` is not {name}")

    def _with_items(self, items: list[tuple[json_edits.Route, dict[str, object]]]) -> str:
        text = self.text.removeprefix(BYTE_ORDER_MARK) if self.host.chokes_on_bom else self.text
        if not without_comments(text).strip():
            text += (
                "\n{}\n" if text.strip(BYTE_ORDER_MARK + " \t\r\n") and not text.endswith("\n") else "{}\n"
            )
        for key, value in (self.host.required or {}).items():
            text = text if key in self.data else json_edits.insert(text, (), key, value)
        for route, item in items:
            text = json_edits.append(text, route, item)
        return text

    def _checked(self, text: str, ours: int) -> str:
        """TOML has more ways to say a thing than our edits know."""
        try:
            edited = self._edited(text)
            if len(edited._ours()) == ours and edited._theirs() == self._theirs():
                return text
        except ValueError:
            pass
        raise SettingsError(
            "its `hooks` are written in a form that cmdguard cannot edit; use [[hooks]] tables"
        )

    def _theirs(self) -> dict[str, object]:
        ours = [hook.handler for hook in self._ours()]
        return {**self.data, "hooks": [item for _, item in _objects(self.at(("hooks",))) if item not in ours]}

    def _edited(self, text: str) -> HostSettings:
        return HostSettings.parse(self.host, self.path, text)

    def _ours(self) -> list[Hook]:
        ours = [hook for hook in self.hooks() if entry_format(hook.command) is not None]
        if any((entry_format(hook.command) or 0) > FORMAT for hook in ours):
            raise SettingsError("a newer cmdguard wrote its entry; upgrade this one")
        return ours


def _objects(items: object) -> list[tuple[int, dict[str, object]]]:
    if not isinstance(items, list):
        return []
    return [(index, item) for index, item in enumerate(items) if isinstance(item, dict)]


def _is_single(holder: object) -> bool:
    return isinstance(holder, list | dict) and len(holder) == 1
