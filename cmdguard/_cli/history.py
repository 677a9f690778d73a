"""`cmdguard history`."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, islice

import click

from cmdguard._agent.checkpoints.history import Episode, FileChange, entries
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.versions import FILES
from cmdguard._cli.common import json_option, page, say_json, since_option
from cmdguard._cli.records import Records, checkpoint_object, name_of, spellings, when
from cmdguard._core.text import excerpt, printable
from cmdguard._core.wildcards import is_within

_MAX_FILES = 10  # Of one call, besides its losses.
_MAX_LOSSES = 50


@click.command()
@click.argument("path", required=False, type=click.Path(readable=False))
@click.option("--lost", is_flag=True, help="Only the calls that lost work, and only what they lost.")
@since_option
@click.option("-n", "--limit", type=click.IntRange(min=1), metavar="N", help="Only the latest N.")
@json_option
def history(path: str | None, lost: bool, since: datetime | None, limit: int | None, as_json: bool) -> None:
    """List the calls that changed something in this project, or at PATH, the latest first.

    Each has the id that `cmdguard undo` takes: `undo ID` takes that call back, and `undo --before ID` goes
    back to the moment before it.
    """
    if path == "":
        raise click.UsageError("An argument is empty.")
    records, found = Records(), []
    if records.project in records.projects:
        with records.opened(records.project) as record:
            found = list(islice(_chosen(record, spellings(path) if path else [], lost, since), limit))
    if as_json:
        say_json({"version": 1, "project": records.project, "calls": list(map(_object, found))})
    elif found:
        page(_lines(found, records.project))
    elif records.project not in records.projects:
        click.echo("No change is on record: the hook has saved nothing in this project.")
    else:
        narrowed = f" for {printable(path)}" if path else ""
        click.echo(
            f"No {'loss' if lost else 'change'} is on record{narrowed}{' since then' if since else ''}."
        )


def _chosen(record: Record, paths: list[str], lost: bool, since: datetime | None) -> Iterator[Episode]:
    for checkpoint, changes in entries(record):
        if paths:
            changes = [c for c in changes if _is_file(c) and any(is_within(c.version.path, p) for p in paths)]
        changes = [each for each in changes if each.is_loss or not lost]
        if changes and (since is None or checkpoint.time >= since.timestamp()):
            yield Episode(checkpoint, changes)


def _lines(found: list[Episode], project: str) -> Iterator[str]:
    session = None
    for checkpoint, changes in found:
        if checkpoint.kind == "call" and checkpoint.session_id != session:
            session = checkpoint.session_id
            yield click.style(f"Session {excerpt(session, 60) or 'without an id'}", bold=True)
        what = excerpt(checkpoint.command, 100) or "(between two calls)"
        yield f"{click.style(printable(checkpoint.id), fg='yellow')}  {when(checkpoint)}  {what}"
        for is_loss, group in groupby(changes, lambda change: change.is_loss):
            rows, most = list(group), _MAX_LOSSES if is_loss else _MAX_FILES
            yield from (_line(change, project) for change in rows[:most])
            if rows[most:]:
                yield f"        and {len(rows) - most:,} more"


def _line(change: FileChange, project: str) -> str:
    before, mark = change.before, "    "
    if before and change.is_loss:
        mark = "back" if before.notice == "undone" else click.style("LOST", fg="red", bold=True)
    gap = f" (not saved: {printable(before.unsaved)})" if before and before.unsaved else ""
    return f"  {mark}  {change.what:9}  {name_of(change.version, project)}{gap}"


def _object(entry: Episode) -> dict[str, object]:
    checkpoint = entry.checkpoint
    return checkpoint_object(checkpoint) | {
        "kind": "between" if checkpoint.kind == "look" else checkpoint.kind,
        "changes": list(map(_change_object, entry.changes)),
    }


def _change_object(change: FileChange) -> dict[str, object]:
    before, version = change.before, change.version
    return {
        "path": version.path if _is_file(change) else None,
        "name": version.shown(str),
        "change": change.what,
        "lost": change.is_loss,
        "undone": before is not None and before.notice == "undone",
        "unsaved": before.unsaved if before and before.unsaved else None,
    }


def _is_file(change: FileChange) -> bool:
    return change.version.kind in (*FILES, "missing", "staged")
