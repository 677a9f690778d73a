"""The calls in a transcript. Its host is told by the shape of its lines, so a copy may have any name."""

from __future__ import annotations

import json
import shlex
import sqlite3
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from cmdguard._agent.hosts.fields import at, first, from_json_text
from cmdguard._agent.transcripts.finding import folder_by_slug, geminis_folder
from cmdguard._core.text import decoded

MAX_LINE_BYTES = 100_000_000
_SQLITE = b"SQLite format 3\0"
_REMEMBERED_CALLS = 20_000
_UNIQUE_ID_LENGTH = 20  # A shorter one may be a counter, which each session starts anew.
_CODEX_SHELLS = ("exec_command", "shell", "shell_command", "container.exec", "local_shell")


class PastCall(NamedTuple):
    host: str
    session: str
    id: str
    time: datetime | None
    project: str  # Where the session began; empty if the transcript does not say.
    cwd: str
    tool: str
    arguments: object
    transcript: str


class TranscriptReader:
    """Reads one transcript after another, and counts what it has to skip."""

    def __init__(self) -> None:
        self.whole_lines = self.torn_lines = 0
        self.unread: dict[Path, str] = {}  # With the reason.
        self._recent: OrderedDict[int, str] = OrderedDict()

    def calls(self, path: Path) -> Iterator[PastCall]:
        try:
            with path.open("rb") as file:
                found = (
                    self._in_database(path) if file.peek().startswith(_SQLITE) else self._in_text(path, file)
                )
                yield from (call for call in found if not self._is_repeat(call))
        except (OSError, sqlite3.Error) as error:
            self.unread[path] = getattr(error, "strerror", None) or str(error)

    def _is_repeat(self, call: PastCall) -> bool:
        """Gemini and Devin write a call down twice, and a forked session starts with its parent's calls."""
        if not call.id:
            return False
        scope = "" if len(call.id) >= _UNIQUE_ID_LENGTH else (call.transcript, call.session)
        key = hash((scope, call.id, repr(call.arguments)))
        earlier, self._recent[key] = self._recent.get(key), call.transcript
        if len(self._recent) > _REMEMBERED_CALLS:
            self._recent.popitem(last=False)
        return earlier is not None and (earlier != call.transcript or call.host in ("gemini", "devin"))

    def _parsed(self, texts: Iterable[bytes | str]) -> Iterator[dict[str, object]]:
        for text in texts:
            if not text.strip():
                continue
            try:
                entry = json.loads(decoded(text) if isinstance(text, bytes) else text)
            except (ValueError, RecursionError):
                entry = None
            if isinstance(entry, dict):
                self.whole_lines += 1
                yield entry
            else:
                self.torn_lines += 1

    def _in_text(self, path: Path, file: BinaryIO) -> Iterator[PastCall]:
        transcript = _Transcript(path)
        is_one_document = path.suffix == ".json"  # As older releases of Gemini CLI write it.
        for entry in self._parsed([file.read(MAX_LINE_BYTES)] if is_one_document else _lines(file)):
            yield from transcript.calls(entry)

    def _in_database(self, path: Path) -> Iterator[PastCall]:
        """Devin's. Even to read, SQLite would make files beside one that nobody has open."""
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        query = """SELECT sessions.working_directory AS folder, message_nodes.* FROM message_nodes
            LEFT JOIN sessions ON sessions.id = message_nodes.session_id"""
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as database:
            database.row_factory, database.text_factory = sqlite3.Row, partial(str, errors="replace")
            for row in map(dict, database.execute(query)):
                folder, when = _text(row, "folder"), _time(row.get("created_at"))
                for message in self._parsed([_text(row, "chat_message")]):
                    for call in _objects(message, "tool_calls"):
                        made = _text(call, "id"), when, folder, folder, _text(call, "name")
                        arguments = from_json_text(call.get("arguments"))
                        yield PastCall("devin", str(row["session_id"]), *made, arguments, str(path))


def _lines(file: BinaryIO) -> Iterator[bytes]:
    """Of a line that is too long, only the start, which then counts as torn."""
    while line := file.readline(MAX_LINE_BYTES):
        yield line
        while line and not line.endswith(b"\n"):
            line = file.readline(MAX_LINE_BYTES)


class _Transcript:
    """A file of JSON lines, with the session and the folder that its lines have named so far."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._session, self._project, self._cwd = path.stem, "", ""

    def calls(self, entry: dict[str, object]) -> Iterator[PastCall]:
        if "payload" in entry:
            return self._codex(entry)
        if "data" in entry and "." in _text(entry, "type"):
            return self._copilot(entry)
        if entry.keys() & {"toolCalls", "messages", "$set", "projectHash"}:
            return self._gemini(entry)
        return self._cursor(entry) if "role" in entry else self._claude(entry)

    def _note(self, session: str, cwd: str) -> None:
        self._session, self._cwd = session or self._session, cwd or self._cwd
        self._project = self._project or self._cwd

    def _call(self, host: str, call_id: str, time: object, tool: str, arguments: object) -> PastCall:
        place = self._project, self._cwd
        return PastCall(host, self._session, call_id, _time(time), *place, tool, arguments, str(self._path))

    def _claude(self, entry: dict[str, object], host: str = "claude") -> Iterator[PastCall]:
        self._note(_text(entry, "sessionId"), _text(entry, "cwd"))
        for part in _objects(entry, "message.content"):
            if part.get("type") == "tool_use":
                self._note("", self._cwd or self._slugs_folder)
                time = entry.get("timestamp")
                yield self._call(host, _text(part, "id"), time, _text(part, "name"), part.get("input"))

    def _cursor(self, entry: dict[str, object]) -> Iterator[PastCall]:
        return self._claude(entry, "cursor")

    @cached_property
    def _slugs_folder(self) -> str:
        return folder_by_slug(self._path)

    def _codex(self, entry: dict[str, object]) -> Iterator[PastCall]:
        kind, item = entry.get("type"), entry["payload"]
        if kind in ("session_meta", "turn_context"):
            self._note(_text(item, "id") if kind == "session_meta" else "", _text(item, "cwd"))
        if kind != "response_item" or not _text(item, "type").endswith("_call"):
            return
        tool = _text(item, "name") or _text(item, "type").removesuffix("_call")
        arguments = from_json_text(first(item, "arguments input action"))
        if tool in _CODEX_SHELLS:
            tool, words = "Bash", at(arguments, "command")
            if isinstance(arguments, dict) and isinstance(words, list):
                arguments = arguments | {"command": shlex.join(map(str, words))}
        elif (server := _text(item, "namespace")).startswith("mcp__"):
            tool = f"{server.removesuffix('__')}__{tool}"
        yield self._call("codex", _text(item, "call_id"), entry.get("timestamp"), tool, arguments)

    def _copilot(self, entry: dict[str, object]) -> Iterator[PastCall]:
        if _text(entry, "type").startswith("session."):
            self._note(_text(entry, "data.sessionId"), _text(entry, "data.context.cwd data.cwd"))
        for request in _objects(entry, "data.toolRequests"):
            tool, arguments = _text(request, "name"), from_json_text(request.get("arguments"))
            yield self._call("copilot", _text(request, "toolCallId"), entry.get("timestamp"), tool, arguments)

    def _gemini(self, entry: dict[str, object]) -> Iterator[PastCall]:
        self._note(_text(entry, "sessionId"), self._geminis_folder)
        for message in (entry, *_objects(entry, "messages"), *_objects(entry, "$set.messages")):
            for call in _objects(message, "toolCalls"):
                time = call.get("timestamp") or message.get("timestamp")
                yield self._call("gemini", _text(call, "id"), time, _text(call, "name"), call.get("args"))

    @cached_property
    def _geminis_folder(self) -> str:
        return geminis_folder(self._path)


def _text(fields: object, routes: str) -> str:
    value = first(fields, routes)
    return value if isinstance(value, str) else ""


def _objects(fields: object, route: str) -> list[dict[str, object]]:
    items = at(fields, route)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _time(stamp: object) -> datetime | None:
    """In ISO 8601, or in seconds or milliseconds since 1970."""
    try:
        if isinstance(stamp, int | float):
            return datetime.fromtimestamp(stamp / 1000 if stamp > 1e11 else stamp, UTC)
        return datetime.fromisoformat(stamp).astimezone(UTC) if isinstance(stamp, str) else None
    except (ValueError, OverflowError, OSError):
        return None
