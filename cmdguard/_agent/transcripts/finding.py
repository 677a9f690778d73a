"""Where the hosts keep their transcripts, and which folder one of them is about."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from cmdguard._agent.install.machine import HOSTS, Machine
from cmdguard._core.text import decoded

# Below each host's own folder.
_PLACES = {
    "claude": ("projects/**/*.jsonl",),
    "codex": ("sessions/**/rollout-*.jsonl", "archived_sessions/**/rollout-*.jsonl"),
    "gemini": ("tmp/*/chats/**/*.jsonl", "tmp/*/chats/**/*.json"),
    "copilot": ("session-state/*/events.jsonl", "session-state/*.jsonl"),
    "cursor": ("projects/*/agent-transcripts/**/*.jsonl",),
    "devin": ("*/sessions.db",),
}
HOST_NAMES = tuple(_PLACES)
_NAMES = ("*.jsonl", "session-*.json", "sessions.db")


def usual_transcripts(hosts: Iterable[str], environ: Mapping[str, str]) -> list[Path]:
    machine = Machine(Path(), environ)
    data = Path(environ.get("XDG_DATA_HOME") or machine.home / ".local/share")
    folders = {name: machine.folder(HOSTS[name], "user") for name in HOST_NAMES} | {"devin": data / "devin"}
    return [path for name in hosts for path in _matching(folders[name], _PLACES[name])]


def transcripts_in(paths: Iterable[Path]) -> list[Path]:
    """Files as they are named, and in a folder those that have a transcript's name."""
    patterns = [f"**/{name}" for name in _NAMES]
    found = [each for path in paths for each in (_matching(path, patterns) if path.is_dir() else [path])]
    return list(dict.fromkeys(path.resolve() for path in found))


def _matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())


def geminis_folder(transcript: Path) -> str:
    """`tmp/app/.project_root` names it. Older releases keep only a hash."""
    places = [folder.parent for folder in transcript.parents if folder.name == "chats"]
    return _text(places[0] / ".project_root").strip() if places else ""


def folder_by_slug(transcript: Path) -> str:
    """Cursor files a project under its path, with a dash for each run of other signs: `home-me-my-app`."""
    places = [folder for folder in transcript.parents if folder.parent.name == "projects"]
    if not places:
        return ""
    try:
        return str(json.loads(_text(places[0] / ".workspace-trusted"))["workspacePath"])
    except (ValueError, LookupError, TypeError):
        slug = _slug(places[0].name)
    drive, _, rest = slug.partition("-")
    on_drive = len(drive) == 1 and Path(f"{drive}:/").is_absolute()
    root, slug = (Path(f"{drive}:/"), rest) if on_drive else (Path("/"), slug)
    return str(next(_spelling(root, slug), ""))


def _spelling(folder: Path, slug: str) -> Iterator[Path]:
    """The folders below this one whose path has that slug."""
    if not slug:
        yield folder
        return
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        return
    for entry in entries:
        name = _slug(entry.name)
        if name and f"{slug}-".startswith(f"{name}-") and entry.is_dir():
            yield from _spelling(entry, slug[len(name) + 1 :])


def _slug(name: str) -> str:
    return re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")


def _text(file: Path) -> str:
    try:
        return decoded(file.read_bytes()) if file.is_file() else ""
    except OSError:
        return ""
