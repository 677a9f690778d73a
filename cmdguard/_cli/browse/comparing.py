"""What a call did to one file, branch or stash, in lines as `diffs.diff` gives them."""

from __future__ import annotations

from collections.abc import Iterator

from cmdguard._agent.checkpoints.history import FileChange, patience
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.repositories import blobs
from cmdguard._agent.checkpoints.versions import REFS, Unsaved, Version, reason_of
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.git import Git
from cmdguard._cli import diffs
from cmdguard._core.text import excerpt, printable

_LIVES_ON = {
    "moved": "(it has another name now)",
    "copied": "(another file has its content)",
    "committed": "(it is in a commit now)",
    "stashed": "(its changes went into a stash)",
}


def may_hold_passwords(change: FileChange) -> bool:
    """What is ignored, or outside the project, is often settings, with passwords that no pattern knows."""
    return change.version.kind == "file" and (change.version.state == "ignored" or not change.version.scope)


def compared(record: Record, change: FileChange) -> Iterator[str]:
    what, before, after = change
    if change.version.kind in REFS:
        yield from _commits("-", before)
        yield from _commits("+", after)
    elif change.version.kind == "repository":
        yield "(the repository, with the history that no remote has)"
    elif what in _LIVES_ON and after is None:
        yield _LIVES_ON[what]
    else:
        try:
            old, new = _sides(record, change)
        except (OSError, Unsaved, Unavailable) as problem:
            yield f"(no copy to show: {printable(reason_of(problem))})"
            return
        lines = diffs.diff(record, change.version.path, old, new)
        yield next(lines, "(no line differs)")
        yield from lines


def _commits(sign: str, ref: Version | None) -> Iterator[str]:
    if ref:
        yield f"{sign}{printable(ref.stamp[:10])} {excerpt(ref.subject)}"
        yield from (f"{sign}  {printable(name)}" for name in ref.detail.split("\0")[1:])


def _sides(record: Record, change: FileChange) -> tuple[bytes, bytes]:
    """A side of which the record has no version was as committed, or was not there."""
    what, before, after = change
    version = change.version
    if before:
        old = _saved(record, before)
    else:
        old = b"" if what == "added" else _committed(record, version, version.born - 1)
    if after:
        return old, _saved(record, after)
    return old, b"" if what == "deleted" else _committed(record, version, version.died)


def _saved(record: Record, version: Version) -> bytes:
    if version.unsaved:
        raise Unsaved(version.unsaved)
    if not version.content:
        return f"a link to {version.detail}".encode(errors="replace") if version.kind == "link" else b""
    with record.contents.open(version.content) as file:
        return file.read(diffs.MAX_BYTES + 1)


def _committed(record: Record, file: Version, tick: int) -> bytes:
    heads = [head for head in record.journal.at(tick, "kind = 'head'") if head.path == file.scope]
    names = [f"{head.stamp}:{file.path[len(file.scope) + 1 :]}" for head in heads]
    for _, _, data in blobs(Git(file.scope, record.environ, patience()), names, diffs.MAX_BYTES):
        return bytes(diffs.MAX_BYTES + 1) if data is None else data
    raise Unsaved("git has not got the other version")
