"""What `cmdguard undo` shows before it restores, and says after."""

from __future__ import annotations

import difflib
import stat
from typing import BinaryIO

import click

from cmdguard._agent.checkpoints.manifest import STASH, Gap
from cmdguard._agent.checkpoints.plans import FileStep, Plan, RefStep, git_in
from cmdguard._agent.checkpoints.restoring import Result
from cmdguard._agent.checkpoints.store import Store, open_plain
from cmdguard._agent.checkpoints.survey import is_git_state
from cmdguard._analysis.facts import history
from cmdguard._cli.checkpoints import heading, shown
from cmdguard._core.platform import os
from cmdguard._core.text import counted, excerpt, printable

_MAX_DIFF_BYTES = 200_000
_MAX_DIFF_LINES = 100
_MAX_DIFFS = 50
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def show(plan: Plan, project: str, store: Store, in_place: bool) -> None:
    for checkpoint in plan.sources:
        click.secho(f"Checkpoint {heading(checkpoint)}", bold=True)
        for gap in checkpoint.gaps[:5]:
            click.echo(f"It is partial: {shown(gap.what, project)} was not saved: {printable(gap.why)}")
        if in_place and any(item.kind == "staged" for item in checkpoint.items):
            click.echo(
                f"It also has staged versions: `cmdguard undo --id {checkpoint.id} --to DIR` writes them."
            )
        if not in_place and checkpoint.refs:
            click.echo("Its branches and stashes come back only without --to.")
    files = [step for step in plan.files if not step.obstacle and not is_git_state(step.path)]
    for number, step in enumerate(files):
        click.echo(f"{shown(step.path, project)}: {_summary(step)}")
        if number < _MAX_DIFFS:
            _show_diff(step, store)
    if hidden := sum(not step.obstacle for step in plan.files) - len(files):
        click.echo(f"And {counted(hidden, 'file')} of git's own, in a repository that was deleted.")
    for change in plan.refs:
        if not change.obstacle:
            click.echo(_ref_summary(change))
    for gap in obstacles(plan):
        click.secho(f"{shown(gap.what, project)}: left as it is: {printable(gap.why)}", fg="yellow", err=True)


def obstacles(plan: Plan) -> list[Gap]:
    files = [Gap(step.path, step.obstacle) for step in plan.files if step.obstacle]
    return files + [Gap(step.ref.shown, step.obstacle) for step in plan.refs if step.obstacle]


def tell(result: Result, project: str) -> None:
    for gap in result.failures:
        click.secho(f"{shown(gap.what, project)}: not restored: {printable(gap.why)}", fg="red", err=True)
    count = sum(step.item.kind != "folder" for step in result.files)
    parts = [counted(count, "file")] if count or not result.refs else []
    click.echo(f"Restored {', '.join(parts + [printable(step.ref.shown) for step in result.refs])}.")
    for step in result.refs:
        if step.now and history.full_name(git_in(step.ref.repository, os.environ), "HEAD") == step.ref.name:
            click.echo(
                "That branch is checked out, and the index and committed files are still those of "
                f"{step.now[:10]}. To bring them along: git read-tree -m -u {step.now[:10]} HEAD"
            )
    if result.replaced.id:
        click.echo(f"What it replaced is saved: `cmdguard undo --id {result.replaced.id}` takes this back.")


def _summary(step: FileStep) -> str:
    item = step.item
    if item.kind == "link":
        return f"becomes a link to {printable(item.content)}"
    if not os.path.lexists(step.path):
        return "folder comes back" if item.kind == "folder" else f"comes back ({counted(item.size, 'byte')})"
    if os.path.islink(step.path):
        return "takes the place of the link that is there now"
    mode = stat.S_IMODE(os.lstat(step.path).st_mode)
    if item.kind == "folder":
        return f"mode {mode:o} becomes {item.mode:o}"
    return "is replaced" + (f", and mode {mode:o} becomes {item.mode & 0o777:o}" if mode != item.mode else "")


def _ref_summary(step: RefStep) -> str:
    ref = step.ref
    if ref.name == STASH:
        return f"{printable(ref.shown)}: comes back, as the newest stash"
    move = f"moves from {step.now[:10]} back to" if step.now else "comes back at"
    return f"{printable(ref.shown)}: {move} {ref.commit[:10]} ({excerpt(ref.subject, 60)})"


def _show_diff(step: FileStep, store: Store) -> None:
    if step.item.kind not in ("file", "staged") or os.path.islink(step.path):
        return
    try:
        saved = _text(store.open(step.item.content))
        now = _text(open_plain(step.path)) if os.path.lexists(step.path) else []
    except OSError:
        return  # Restoring it will say why.
    if saved is None or now is None:
        click.echo("  (binary, or too large to show)")
        return
    lines = list(difflib.unified_diff(now, saved))[2:]
    for line in lines[:_MAX_DIFF_LINES]:
        click.secho("  " + printable(line.removesuffix("\n")[:300], keep="\t"), fg=_COLOURS.get(line[0]))
    if lines[_MAX_DIFF_LINES:]:
        click.echo(f"  ({counted(len(lines) - _MAX_DIFF_LINES, 'more line')})")


def _text(file: BinaryIO) -> list[str] | None:
    with file:
        data = file.read(_MAX_DIFF_BYTES + 1)
    if len(data) > _MAX_DIFF_BYTES or b"\0" in data:
        return None
    return [line.decode(errors="backslashreplace") for line in data.splitlines(keepends=True)]
