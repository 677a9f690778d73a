"""`cmdguard undo`."""

from __future__ import annotations

import sys

import click

from cmdguard import _policy
from cmdguard._agent.checkpoints import plans
from cmdguard._agent.checkpoints.keeping import EXCLUDED
from cmdguard._agent.checkpoints.manifest import Checkpoint
from cmdguard._agent.checkpoints.plans import FileStep, Plan
from cmdguard._agent.checkpoints.restoring import restore
from cmdguard._agent.checkpoints.store import Store
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._cli import undo_report
from cmdguard._cli.checkpoints import stored, this_project
from cmdguard._cli.common import Failure
from cmdguard._core import places
from cmdguard._core.model import Action
from cmdguard._core.platform import os
from cmdguard._policy.matching.labels import Labels

_FOR_A_PERSON = "it is the guard's own, or protected: a person restores it, in a terminal and without --yes"


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(readable=False))
@click.option(
    "--session", "to_session", is_flag=True, help="Go back to the work as the latest session found it."
)
@click.option(
    "--id", "checkpoint_id", metavar="ID", help="Take this checkpoint; `cmdguard checkpoints` lists them."
)
@click.option(
    "--to", "folder", metavar="DIR", type=click.Path(file_okay=False), help="Write the files there."
)
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option("-n", "--dry-run", is_flag=True, help="Only show what would be restored.")
def undo(
    paths: tuple[str, ...],
    to_session: bool,
    checkpoint_id: str | None,
    folder: str | None,
    yes: bool,
    dry_run: bool,
) -> None:
    """Bring back files, branches and stashes from a checkpoint.

    It takes this project's latest checkpoint that differs from the disk or, with PATHs, the latest differing
    version of each file. What it replaces is saved first, and it deletes nothing. The status is 1 if
    something could not be restored.
    """
    if to_session and checkpoint_id is not None:
        raise click.UsageError("Give --session or --id, not both.")
    if "" in (*paths, checkpoint_id, folder):
        raise click.UsageError("An argument is empty.")
    store = Store(os.environ)
    project = this_project(store)
    named = _named(store, project, checkpoint_id, to_session)
    wanted: list[str] = []
    if paths:
        checkpoints = [named] if named else stored(store, None)
        wanted = [name for path in paths for name in _saved_as(path, checkpoints)]
        plan = plans.of_paths(checkpoints, wanted)
    else:
        plan = plans.whole(named, os.environ) if named else _latest(store, project)
    if folder is not None:
        plan = _elsewhere(plan, named, wanted, os.path.realpath(folder))
    asks_a_person = not yes and sys.stdin.isatty() and sys.stdout.isatty()
    plan = _held_back(plan, project, asks_a_person)
    undo_report.show(plan, project, store, in_place=folder is None)
    if not (plan.files or plan.refs):
        click.echo("Nothing differs from what was saved.")
        return
    failures = undo_report.obstacles(plan)
    if not dry_run and len(failures) < len(plan.files) + len(plan.refs):
        if not yes and not _confirmed():
            sys.exit(1)
        result = restore(plan, Checkpoint("undo", project, command="cmdguard undo"), os.environ)
        undo_report.tell(result, project)
        # A session's files are worth having back even where `.git` went, and its stashes with it.
        failures = [gap for gap in failures if gap.why != plans.NO_REPOSITORY] + result.failures
    sys.exit(1 if failures and not dry_run else 0)


def _saved_as(path: str, checkpoints: list[Checkpoint]) -> list[str]:
    """The names under which a path may have been saved. A link that has appeared since is not followed."""
    written = os.path.abspath(path)
    inner = os.path.join(os.path.realpath(os.path.dirname(written)), os.path.basename(written))
    names = []
    for name in dict.fromkeys((written, inner, os.path.realpath(path))):
        items = [item for checkpoint in checkpoints for item in plans.below(checkpoint, [name])]
        names += [name] if items else []
        if any(item.kind != "link" or item.path != name for item in items):
            break
    if not names:
        raise Failure(f"No version of {path} is saved. What is committed is not copied: git has it.")
    return names


def _named(store: Store, project: str, checkpoint_id: str | None, to_session: bool) -> Checkpoint | None:
    if checkpoint_id is not None:
        found = [each for each in stored(store, None) if each.id.startswith(checkpoint_id.strip().lower())]
        if len(found) != 1:
            problem = (
                "Several checkpoints have an id that begins with" if found else "No checkpoint has the id"
            )
            raise Failure(f"{problem} {checkpoint_id}. `cmdguard checkpoints --all` lists them.")
        return found[0]
    if to_session:
        first = next((each for each in stored(store, project) if each.kind == "session"), None)
        if first is None:
            raise Failure("No session's first checkpoint is kept for this project.")
        return first
    return None


def _latest(store: Store, project: str) -> Plan:
    if not (checkpoints := stored(store, project)):
        raise Failure("This project has no checkpoints. `cmdguard checkpoints --all` lists the others'.")
    return plans.latest(checkpoints, os.environ)


def _elsewhere(plan: Plan, named: Checkpoint | None, wanted: list[str], folder: str) -> Plan:
    sources = (named,) if named else plan.sources
    if not sources:
        return plan
    if not wanted:
        items = list(sources[0].items)
    else:
        items = plans.below(named, wanted) if named else [step.item for step in plan.files]
    return plans.elsewhere(sources, items, sources[0].project, folder)


def _held_back(plan: Plan, project: str, asks_a_person: bool) -> Plan:
    """An agent may undo, but that is no way round the guard."""
    paths = [step.path for step in plan.files]
    guarded: set[str] = set()
    excluded: set[str] = set()
    for folder in {project, *(checkpoint.project for checkpoint in plan.sources)}:
        try:
            policy = _policy.load(folder, os.environ)
        except _policy.PolicyError:
            if not asks_a_person:
                raise
            continue  # A broken policy may be the very thing to undo.
        labels = Labels(Action("", folder, folder, places.home(os.environ)), policy, disk_facts(), True)
        guarded.update(labels.having("guard", paths), labels.having("protected", paths))
        excluded.update(filter(os.path.lexists, labels.having("never-saved", paths)))

    def held(step: FileStep) -> FileStep:
        if step.path in guarded and not asks_a_person:
            return step._replace(obstacle=_FOR_A_PERSON)
        if step.path in excluded:
            return step._replace(obstacle=f"what is there now cannot be saved: {EXCLUDED}")
        return step

    return plan._replace(files=tuple(map(held, plan.files)))


def _confirmed() -> bool:
    try:
        return click.confirm("Restore?")
    except click.Abort:
        click.echo("\nNothing was restored. To do so without the question, add --yes.", err=True)
        return False
