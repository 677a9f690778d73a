"""`cmdguard undo`."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

import click

from cmdguard._agent.audit.entries import log_act
from cmdguard._agent.checkpoints import choosing, history, plans
from cmdguard._agent.checkpoints.plans import UndoPlan, UndoStep
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.restoring import Restore
from cmdguard._agent.checkpoints.versions import Checkpoint, Version
from cmdguard._cli import undo_report
from cmdguard._cli.common import Failure, parse_moment
from cmdguard._cli.records import Records, heading, spellings
from cmdguard._core.platform import os

_FOR_A_PERSON = "it is the guard's own, or protected: a person restores it, in a terminal and without --yes"
_ID = re.compile(r"[0-9a-fA-F]{4,10}")


class _Moment(NamedTuple):
    """A checkpoint that the user has named."""

    project: str
    checkpoint: Checkpoint
    is_whole: bool  # All as it was then, and not only what its call took.


@click.command()
@click.argument("paths", nargs=-1, metavar="[ID] [PATH]...", type=click.Path(readable=False))
@click.option(
    "--id", "checkpoint_id", metavar="ID", help="Take back this call; `cmdguard history` lists them."
)
@click.option("--before", metavar="CALL", help="Go back to the moment before the call with this id.")
@click.option(
    "--at", metavar="TIME", callback=parse_moment, help="Go back to a time (12:30) or an age (20m)."
)
@click.option(
    "--session", "to_session", is_flag=True, help="Go back to the work as the latest session found it."
)
@click.option(
    "--to", "folder", metavar="DIR", type=click.Path(file_okay=False), help="Write the files there."
)
@click.option("--diff", "shows_diffs", is_flag=True, help="Show each file's diff, and not only short ones.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option("-n", "--dry-run", is_flag=True, help="Only show what would be restored.")
def undo(
    paths: tuple[str, ...],
    checkpoint_id: str | None,
    before: str | None,
    at: datetime | None,
    to_session: bool,
    folder: str | None,
    shows_diffs: bool,
    yes: bool,
    dry_run: bool,
) -> None:
    """Bring back files, branches and stashes that a call has lost or changed.

    It takes back the latest loss or, if none is outstanding, the latest change to uncommitted work.
    With PATHs it takes the latest differing version of each file. What it replaces is saved first, and it
    deletes nothing. The status is 1 if something could not be restored.
    """
    if "" in (*paths, checkpoint_id, before, folder):
        raise click.UsageError("An argument is empty.")
    if sum(map(bool, (checkpoint_id, before, at, to_session))) > 1:
        raise click.UsageError("Give only one of --id, --before, --at and --session.")
    records = Records()
    asks_a_person = not yes and sys.stdin.isatty() and sys.stdout.isatty()
    if records.broken and not asks_a_person:
        raise records.broken
    if paths and not (checkpoint_id or before or at or to_session) and _is_an_id(records, paths[0]):
        checkpoint_id, paths = paths[0], paths[1:]
    moment = _moment(records, checkpoint_id or before, before is not None, at, to_session)
    found, unknown = _sort_paths(records, moment, paths)
    for problem in unknown:
        click.secho(problem, fg="yellow", err=True)
    if not found:
        sys.exit(2)
    is_whole = not unknown
    for project, wanted in found.items():
        with records.opened(project) as record:
            plan = _plan(record, moment, wanted, os.path.realpath(folder) if folder else "")
            plan = held_back(record, plan, asks_a_person)
            lines = list(undo_report.summary(record, plan, shows_diffs, is_plain=not (moment or paths)))
        undo_report.show(lines)
        is_whole &= not (plan.gaps and not (moment and moment.checkpoint.kind == "session"))
        is_whole &= not any(step.obstacle for step in plan.steps)
        if dry_run or all(step.obstacle for step in plan.steps):
            continue
        if not yes and not _confirmed():
            sys.exit(1)
        is_whole &= not restored(records, project, plan, undo_report.tell).failed
    sys.exit(0 if is_whole or dry_run else 1)


def restored(
    records: Records, project: str, plan: UndoPlan, tell: Callable[[Record, Restore], None]
) -> Restore:
    with records.opened(project, settles=False) as record:
        restore = Restore(record, [] if records.broken else history.trees_in_use(record))
        restore.run(plan)
        tell(record, restore)
    log_act("undo", shlex.join(["cmdguard", "undo", *(each.id for each in plan.sources[:5])]), os.environ)
    return restore


def _with_id(records: Records, start: str) -> Iterator[tuple[str, Checkpoint]]:
    """A call's id in the host's log will do too."""
    where = "substr(id, 1, length(?1)) = lower(?1) or call_id = ?1"
    for project in records.projects:
        with records.opened(project, settles=False) as record:
            found = record.journal.checkpoints(where, start.strip())
        yield from ((project, each) for each in found)


def _is_an_id(records: Records, word: str) -> bool:
    """A word such as `cafe` is more likely a lost file's name, unless a checkpoint's id begins so."""
    if not _ID.fullmatch(word) or os.path.lexists(word):
        return False
    return any(_with_id(records, word)) or (len(word) == 10 and not _sort_paths(records, None, (word,))[0])


def _moment(
    records: Records, name: str | None, is_whole: bool, at: datetime | None, to_session: bool
) -> _Moment | None:
    if name is not None:
        found = list(_with_id(records, name))
        if len(found) != 1:
            problem = (
                "Several checkpoints have an id that begins with" if found else "No checkpoint has the id"
            )
            raise Failure(f"{problem} {name}. `cmdguard history` and `cmdguard checkpoints --all` list them.")
        return _Moment(*found[0], is_whole)
    if not (at or to_session):
        return None
    kept: list[Checkpoint] = []
    earliest = ""
    if records.project in records.projects:
        with records.opened(records.project, settles=False) as record:
            where, value = ("time <= ?", at.timestamp()) if at else ("kind = ?", "session")
            kept = record.journal.checkpoints(where, value, most=1)
            if at and not kept and (every := record.journal.checkpoints()):
                earliest = f" The earliest is {heading(every[-1])}."
    if not kept:
        what = (
            f"checkpoint from before {at.astimezone():%Y-%m-%d %H:%M:%S}"
            if at
            else "session's first checkpoint"
        )
        raise Failure(f"No {what} is kept for this project.{earliest}")
    return _Moment(records.project, kept[0], at is not None)


def _sort_paths(
    records: Records, moment: _Moment | None, paths: tuple[str, ...]
) -> tuple[dict[str, list[str]], list[str]]:
    """The saved names of the paths for each project's record, and a sentence for each that has none."""
    project = moment.project if moment else records.project
    if not paths:
        if project not in records.projects:
            raise Failure("This project has no checkpoints. `cmdguard checkpoints --all` lists the others'.")
        return {project: []}, []
    found: dict[str, list[str]] = {}
    left = list(dict.fromkeys(paths))
    for each in [project] if moment else sorted(records.projects, key=lambda other: other != project):
        if left:
            with records.opened(each, settles=False) as record:
                versions = record.journal.at(moment.checkpoint.tick) if moment else record.journal.versions()
                changed = list(record.journal.living.values()) if moment and moment.is_whole else []
            for path in list(left):
                if names := _saved_as(path, [*versions, *(v._replace(kind="file") for v in changed)]):
                    found.setdefault(each, []).extend(names)
                    left.remove(path)
    return found, [undo_report.why_not_saved(records, path, moment is not None) for path in left]


def _saved_as(path: str, versions: list[Version]) -> list[str]:
    """A link that has appeared since does not stand for what it leads to."""
    names = []
    for name in spellings(path):
        saved = choosing.below(versions, [name])
        names += [name] if saved else []
        if any(each.kind != "link" or each.path != name for each in saved):
            break
    return names


def _plan(record: Record, moment: _Moment | None, paths: list[str], folder: str) -> UndoPlan:
    if moment is None:
        plan = choosing.of_paths(record, paths) if paths else choosing.latest_loss(record)
        plan = plan if paths or plan.sources else choosing.latest_change(record)
        versions = [step.version for step in plan.steps]
    else:
        versions = choosing.versions_at(record, moment.checkpoint)
        versions = choosing.below(versions, paths) if paths else versions
        if folder:
            plan = UndoPlan((moment.checkpoint,))
        elif moment.is_whole or paths:
            plan = choosing.of_moment(record, moment.checkpoint, paths, moment.is_whole)
        else:
            plan = choosing.of_checkpoint(record, moment.checkpoint)
    return plans.elsewhere(plan, versions, record.project, folder) if folder else plan


def held_back(record: Record, plan: UndoPlan, asks_a_person: bool) -> UndoPlan:
    """An agent may undo, but that is no way round the guard."""
    paths = [step.place for step in plan.steps if step.is_file]
    guarded = (
        set()
        if asks_a_person
        else {p for label in ("guard", "protected") for p in record.labels.having(label, paths)}
    )

    def held(step: UndoStep) -> UndoStep:
        return step._replace(obstacle=_FOR_A_PERSON) if step.place in guarded else step

    return plan._replace(steps=tuple(map(held, plan.steps)))


def _confirmed() -> bool:
    try:
        return click.confirm("Restore?")
    except click.Abort:
        click.echo("\nNothing was restored. To do so without the question, add --yes.", err=True)
        return False
