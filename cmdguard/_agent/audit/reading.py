"""Reading the audit log: this user's, or files collected from many."""

from __future__ import annotations

import gzip
import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from cmdguard._agent import audit
from cmdguard._agent.audit import entries
from cmdguard._agent.audit.records import LogLine
from cmdguard._core.text import decoded

STOPPING = ("stopped", "asked", "rewritten", "audited")  # Outcomes.
_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, RecursionError)
_MAX_WARNINGS = 10  # For each file.
_COLLECTED = re.compile(r"(?i)\.(?:jsonl|ndjson|json|log)(?:[.-]\d+)?(?:\.gz)?$")
_HOST = re.compile(rb'"host": "([^"]+)"')
_TEXTS = ("time", "host", "session", "cwd", "command", "verdict", "outcome")
_OPTIONAL: dict[str, type] = {
    **dict.fromkeys("user machine release policy call act stop id key project home".split(), str),
    **dict.fromkeys("patch dialect error rewritten checkpoint tool running".split(), str),
    **dict.fromkeys("files also findings gaps facts".split(), list),
    "env": dict,
}


class NoLog(Exception):
    """A path that was given holds no log. The message says why."""


def own_files(environ: Mapping[str, str]) -> list[str]:
    return list(filter(os.path.isfile, audit.log_files(environ)))


def collected_files(paths: Iterable[str]) -> list[str]:
    """Each file once. A folder stands for the logs below it, and `-` for standard input."""
    files: dict[str, str] = {}
    for path in paths:
        found = [path]
        if os.path.isdir(path):
            below = sorted(Path(path).rglob("*"))
            found = [str(each) for each in below if _COLLECTED.search(each.name) and each.is_file()]
        if not found:
            raise NoLog(f"{path} holds no log: no file below it ends in .jsonl, .ndjson, .json or .log")
        files |= {os.path.realpath(file): file for file in found}
    return list(files.values())


def records(files: Iterable[str], warn: Callable[[str], None]) -> Iterator[LogLine]:
    """In the files' order, without those that `doctor` provoked."""
    for path in files:
        skipped = 0
        for number, line in enumerate(_lines(path), 1):
            try:
                record = _checked(json.loads(line)) if line.strip() else None
            except _DAMAGE as error:
                skipped += 1
                if skipped <= _MAX_WARNINGS:
                    problem = error if isinstance(error, _Newer) else "it is torn or damaged"
                    warn(f"skipped line {number} of {path}: {problem}")
                continue
            if record and not record.get("probe"):
                yield record
        if skipped > _MAX_WARNINGS:
            warn(f"skipped {skipped - _MAX_WARNINGS:,} more lines of {path}")


def _lines(path: str) -> Iterator[str]:
    opener = gzip.open if path.lower().endswith(".gz") else open
    try:
        with sys.stdin.buffer if path == "-" else opener(path, "rb") as file:
            for line in file:  # Files that were joined may each begin with a byte order mark.
                yield decoded(line)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise NoLog(f"{path} cannot be unpacked: {error}") from None


def newest_first(environ: Mapping[str, str], is_wanted: Callable[[bytes], bool]) -> Iterator[LogLine]:
    """Of this user's log. Only the wanted lines are parsed, since parsing a full log takes seconds."""
    for path in reversed(own_files(environ)):
        for line in filter(is_wanted, reversed(Path(path).read_bytes().split(b"\n"))):
            with suppress(*_DAMAGE):
                if not (record := _checked(json.loads(decoded(line)))).get("probe"):
                    yield record


def last_calls(environ: Mapping[str, str]) -> dict[str, datetime]:
    """When each host last had a call judged."""
    found: dict[str, datetime] = {}

    def is_of_another_host(line: bytes) -> bool:
        host = _HOST.search(line, 0, 300)
        return host is not None and host[1].decode(errors="replace") not in found

    for record in newest_first(environ, is_of_another_host):
        found.setdefault(record["host"], moment(record))
    return found


def latest_stop(environ: Mapping[str, str], stop_id: str | None = None) -> LogLine | None:
    """The latest decision with this id. With none, the latest stop that was not lifted."""
    for record in newest_first(environ, lambda line: (stop_id or "").encode(errors="replace") in line):
        if record.get("id") == stop_id if stop_id else record["outcome"] in STOPPING:
            return record
    return None


class _Newer(ValueError):
    pass


def _checked(record: LogLine) -> LogLine:
    """Raises unless the JSON has the types that it is given here."""
    if record["version"] > entries.VERSION:
        raise _Newer(f"it has version {record['version']}, which needs a newer cmdguard")
    texts = [*map(record.get, _TEXTS), *record["rules"], *record.get("gaps", ())]
    for finding in record.get("findings", ()):
        texts += [finding["rule"], finding["verdict"], finding["reason"]]
    texts += [text for op, path in record.get("files", ()) for text in (op, path)]
    texts += [text for dialect, code in record.get("also", ()) for text in (dialect, code)]
    wrong = [key for key, kind in _OPTIONAL.items() if not isinstance(record.get(key, kind()), kind)]
    if wrong or not all(isinstance(text, str) for text in texts) or moment(record).tzinfo is None:
        raise ValueError
    recorded_facts(record)
    return record


def moment(record: LogLine) -> datetime:
    return datetime.fromisoformat(record["time"])


def subject(record: LogLine) -> str:
    """The command, or what a file tool was to change."""
    changes = [f"{op} {path}" for op, path in record.get("files", ())]
    command = "\n".join([record["command"], *(text for _, text in record.get("also", ()))])
    text = command or ", ".join(changes) or record.get("patch") or record.get("error", "")
    return f"{record['tool']}: {text}" if "tool" in record else text


def recorded_facts(record: LogLine) -> dict[object, object]:
    return {_frozen(question): _frozen(answer) for question, answer in record.get("facts", ())}


def _frozen(value: object) -> object:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
