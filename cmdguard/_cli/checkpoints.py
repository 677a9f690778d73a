"""`cmdguard checkpoints`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import NamedTuple

import click

from cmdguard._agent.checkpoints import history
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.store import remove_tree
from cmdguard._agent.checkpoints.versions import FILES, REFS, Checkpoint, Version
from cmdguard._cli.common import json_option, page, say_json
from cmdguard._cli.records import Records, all_option, amount, checkpoint_object, heading, name_of
from cmdguard._core.text import counted, printable

_NAMED = 3


class _Listed(NamedTuple):
    checkpoint: Checkpoint
    project: str
    files: list[Version]
    refs: list[Version]
    gaps: list[Version]
    size: int


@click.group(invoke_without_command=True)
@all_option
@json_option
@click.pass_context
def checkpoints(context: click.Context, everywhere: bool, as_json: bool) -> None:
    """List what has been saved for `cmdguard undo`, the latest first."""
    if context.invoked_subcommand:
        return
    records = Records()
    records.tidy()
    found = sorted(
        _all(records, everywhere), key=lambda listing: -listing[0].checkpoint.time if listing else 0
    )
    listed = [each for listing in found for each in listing]
    if as_json:
        say_json({"version": 1, "checkpoints": list(map(_object, listed))})
    elif listed:
        page(line for each in listed for line in _lines(each, everywhere))
    else:
        click.echo("There are no checkpoints." if everywhere else "This project has no checkpoints.")


@checkpoints.command()
@all_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.pass_context
def clear(context: click.Context, everywhere: bool, yes: bool) -> None:
    """Forget this project's checkpoints, and remove their copies."""
    records = Records()
    everywhere = everywhere or bool(context.parent and context.parent.params["everywhere"])
    try:
        count = sum(map(len, _all(records, everywhere, settles=False)))
    except click.ClickException:
        count = 0  # A record that cannot be read can still be removed.
    if not yes and sys.stdin.isatty() and count:
        click.confirm(f"Forget {counted(count, 'checkpoint')} for good?", abort=True)
    records.store.remove(records.project)
    if everywhere:
        for version in ("v1", "v2"):
            remove_tree(f"{records.store.state}/checkpoints-{version}")
    click.echo(f"Forgot {counted(count, 'checkpoint')}.")


def _all(records: Records, everywhere: bool, settles: bool = True) -> Iterator[list[_Listed]]:
    for project in records.projects:
        if everywhere or project == records.project:
            with records.opened(project, settles and project == records.project) as record:
                listing = list(_listing(record))
            yield listing[::-1]


def _listing(record: Record) -> Iterator[_Listed]:
    """A checkpoint at which nothing was new, and whose call changed nothing, is left out."""
    since = 0
    for checkpoint in reversed(record.journal.checkpoints("kind != 'look'")):
        held = history.held_by(record, checkpoint, checkpoint.tick - 1 if checkpoint.tick < 0 else since)
        since = max(checkpoint.tick, 0)
        saved = [each for each in held if not each.unsaved]
        contents = {(each.path, each.content) for each in saved if each.kind == "file"}
        files = [each for each in saved if each.kind in (*FILES, "folder", "staged")]
        files = [each for each in files if each.kind != "staged" or (each.path, each.content) not in contents]
        refs = [each for each in saved if each.kind in REFS and not (each.kind == "head" and each.state)]
        gaps = [each for each in held if each.unsaved]
        if files or refs or gaps or checkpoint.kind == "session":
            size = sum(each.size for each in saved)
            yield _Listed(checkpoint, record.project, sorted(files), refs, gaps, size)


def _lines(listed: _Listed, everywhere: bool) -> Iterator[str]:
    files = [each for each in listed.files if each.kind != "folder"]
    names = [name_of(each, listed.project) for each in (*files, *listed.refs)]
    more = [f"and {len(names) - _NAMED:,} more"] if len(names) > _NAMED else []
    place = f", in {printable(listed.project)}" if everywhere else ""
    yield heading(listed.checkpoint)
    some = ", ".join(names[:_NAMED] + more) or "nothing"
    count = f"{counted(len(files), 'file')}, " if files or not names else ""
    yield f"  {count}{amount(listed.size)}: {some}{place}"
    for gap in listed.gaps[:_NAMED]:
        yield f"  partial: {name_of(gap, listed.project)} is not saved: {printable(gap.unsaved)}"


def _object(listed: _Listed) -> dict[str, object]:
    return checkpoint_object(listed.checkpoint) | {
        "kind": listed.checkpoint.kind,
        "project": listed.project,
        "files": [{"path": each.path, "kind": each.kind, "size": each.size} for each in listed.files],
        "refs": [{"name": each.ref, "commit": each.stamp, "subject": each.subject} for each in listed.refs],
        "size": listed.size,
        "partial": bool(listed.gaps),
        "unsaved": [{"what": each.shown(str), "why": each.unsaved} for each in listed.gaps],
    }
