"""`cmdguard checkpoints`."""

from __future__ import annotations

import sys
import time

import click

from cmdguard._agent.checkpoints import tidying
from cmdguard._agent.checkpoints.manifest import Checkpoint
from cmdguard._agent.checkpoints.store import Store
from cmdguard._agent.session.start import project_of
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._cli.common import json_option, say, say_json
from cmdguard._core.platform import os
from cmdguard._core.text import counted, excerpt, printable
from cmdguard._core.wildcards import ancestry, is_within

_OCCASIONS = {"session": "the start of a session", "prompt": "a prompt"}
_NAMED = 3

all_option = click.option("--all", "everywhere", is_flag=True, help="Every project's, not only this one's.")


def this_project(store: Store) -> str:
    """Without a repository, as after `.git` was deleted, it is the nearest folder that has checkpoints."""
    project = project_of(os.getcwd(), os.environ)
    if work_tree(project) == project:
        return project
    home = os.path.realpath(os.path.expanduser("~"))
    folders = [folder for folder in ancestry(project) if not is_within(home, folder)]
    return next((folder for folder in folders if store.manifests(folder)), project)


def stored(store: Store, project: str | None) -> list[Checkpoint]:
    found, damaged = store.checkpoints(project)
    for path in damaged:
        click.echo(f"Passing over {printable(path)}, which is damaged.", err=True)
    return found


def shown(path: str, project: str) -> str:
    inside = os.path.isabs(path) and is_within(path, project)
    return printable(os.path.relpath(path, project) if inside else path)


def heading(checkpoint: Checkpoint) -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(checkpoint.time))
    occasion = _OCCASIONS.get(checkpoint.kind) or f"before `{excerpt(checkpoint.command, 70)}`"
    return f"{checkpoint.id}  {when}  {occasion}"


@click.group(invoke_without_command=True)
@all_option
@json_option
@click.pass_context
def checkpoints(context: click.Context, everywhere: bool, as_json: bool) -> None:
    """List what has been saved for `cmdguard undo`, the latest first."""
    if context.invoked_subcommand:
        return
    store = Store(os.environ)
    found = stored(store, None if everywhere else this_project(store))
    if as_json:
        say_json({"version": 1, "checkpoints": list(map(_object, found))})
        return
    for checkpoint in found:
        click.echo(heading(checkpoint))
        say(_contents(checkpoint) + (f", in {checkpoint.project}" if everywhere else ""), "  ")
        for gap in checkpoint.gaps[:_NAMED]:
            click.echo(f"  partial: {shown(gap.what, checkpoint.project)} is not saved: {printable(gap.why)}")
    if not found:
        click.echo("There are no checkpoints." if everywhere else "This project has no checkpoints.")


@checkpoints.command()
@all_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.pass_context
def clear(context: click.Context, everywhere: bool, yes: bool) -> None:
    """Forget this project's checkpoints, and remove their copies."""
    store = Store(os.environ)
    everywhere = everywhere or bool(context.parent and context.parent.params["everywhere"])
    project = None if everywhere else this_project(store)
    if not yes and sys.stdin.isatty() and (count := len(store.manifests(project))):
        click.confirm(f"Forget {counted(count, 'checkpoint')} for good?", abort=True)
    click.echo(f"Forgot {counted(tidying.forget(store, project), 'checkpoint')}.")


def _contents(checkpoint: Checkpoint) -> str:
    paths = list(dict.fromkeys(item.path for item in checkpoint.items if item.kind != "folder"))
    names = [printable(ref.shown) for ref in checkpoint.refs] + [shown(p, checkpoint.project) for p in paths]
    more = [f"and {len(names) - _NAMED:,} more"] if len(names) > _NAMED else []
    size = checkpoint.size
    amount = (
        f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB" if size >= 1e3 else f"{size} B"
    )
    return f"{counted(len(paths), 'file')}, {amount}: {', '.join(names[:_NAMED] + more) or 'nothing'}"


def _object(checkpoint: Checkpoint) -> dict[str, object]:
    return {
        "id": checkpoint.id,
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(checkpoint.time)),
        "kind": checkpoint.kind,
        "project": checkpoint.project,
        "session": checkpoint.session,
        "command": checkpoint.command,
        "files": [{"path": item.path, "kind": item.kind, "size": item.size} for item in checkpoint.items],
        "refs": [{"name": ref.name, "commit": ref.commit, "subject": ref.subject} for ref in checkpoint.refs],
        "size": checkpoint.size,
        "partial": bool(checkpoint.gaps),
        "unsaved": [gap._asdict() for gap in checkpoint.gaps],
    }
