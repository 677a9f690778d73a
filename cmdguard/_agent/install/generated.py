"""The files that are wholly ours: a plugin, a script, or a manifest."""

from __future__ import annotations

import json
import re
from pathlib import Path

from cmdguard._agent.hosts.host import Host
from cmdguard._agent.install.entries import matcher, registered_command
from cmdguard._core.limits import HOST_TIMEOUT_SECONDS

_SCRIPT_HEAD = "#!/bin/sh\n# Written by `cmdguard install`, which replaces this whole file.\n"


def is_generated(host: Host, path: Path) -> bool:
    return (host.layout in ("plugin", "script") and not path.suffix.startswith(".json")) or _manifest(
        host, path
    ) is not None


def text_of(host: Host, path: Path, windows: bool) -> str:
    if (manifest := _manifest(host, path)) is not None:
        return json.dumps(manifest, indent=2) + "\n"
    if host.layout == "script":
        return _SCRIPT_HEAD + registered_command(host.name, guards=path.name in host.events.split()) + "\n"
    folder = Path(__file__).with_name("plugins")
    plugin = "\n".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in ("shared", host.name))
    for name, value in (
        ("COMMAND", registered_command(host.name, windows=windows)),
        ("MATCHER", matcher(host)),
        ("TIMEOUT_MS", HOST_TIMEOUT_SECONDS * 1000),
    ):
        plugin = plugin.replace(f'"@{name}@"', json.dumps(value))
    return plugin


def hooks_in(host: Host, path: Path, text: str) -> dict[str, object]:
    """What the file registers, as a JSON file of hooks would say it."""
    if host.layout == "script":
        return {"hooks": {path.name: [{"command": text.removeprefix(_SCRIPT_HEAD).removesuffix("\n")}]}}
    constants = dict(re.findall(r"^const (COMMAND|MATCHER) = (.*);", text, re.MULTILINE))
    if "COMMAND" not in constants or host.layout != "plugin":
        return {}
    guard = {key.lower(): json.loads(value) for key, value in constants.items()}
    return {"hooks": {host.events: [guard]}}


def is_ours(host: Host, path: Path, text: str) -> bool:
    """A script of the user's own may call cmdguard too."""
    if _manifest(host, path) is not None:
        return re.search(r'"name"\s*:\s*"cmdguard"', text) is not None
    return "Written by `cmdguard install`" in text


def _manifest(host: Host, path: Path) -> object:
    return next((content for name, content in host.companions if Path(name).name == path.name), None)
