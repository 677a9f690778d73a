"""What `cmdguard undo` shows before it restores, and says after."""

from __future__ import annotations

import difflib
import shlex
import stat
from collections.abc import Iterator
from itertools import islice

import click

from cmdguard._agent.checkpoints import choosing, history
from cmdguard._agent.checkpoints.contents import open_plain
from cmdguard._agent.checkpoints.plans import UndoPlan, UndoStep
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.restoring import Restore
from cmdguard._agent.checkpoints.versions import BRANCHES, INDEX, Unsaved
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.git import Git
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._cli import diffs
from cmdguard._cli.records import Records, amount, heading, name_of, shown, spellings
from cmdguard._core.platform import os
from cmdguard._core.text import counted, excerpt, printable
from cmdguard._core.wildcards import is_within

_MAX_LISTED = 40
_SHORT_DIFFS, _SHORT_LINES = 5, 40
_ON_REQUEST = "With --diff it shows what changes in each."
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}

Line = tuple[str, bool]  # Styled and escaped, and whether it is a complaint.


def show(lines: list[Line]) -> None:
    for line, is_complaint in lines:
        click.echo(line, err=is_complaint)


def _complaint(text: str, colour: str = "yellow") -> Line:
    return click.style(text, fg=colour), True


def summary(record: Record, plan: UndoPlan, shows_diffs: bool, is_plain: bool) -> Iterator[Line]:
    """The files come first. Unless all are asked for, diffs follow only if they are few and short."""
    project = record.project
    if not (plan.steps or plan.gaps):
        yield _nothing(plan, is_plain), False
        return
    for checkpoint in plan.sources[:5]:
        yield click.style(f"Checkpoint {heading(checkpoint)}", bold=True), False
    if is_plain and plan.steps and plan.sources[0].kind == "undo":
        yield "No loss is outstanding. The latest change was an undo, and this takes it back.", False
    for call in plan.passed_over:
        yield _complaint(f"A later loss is left, as it cannot simply come back: {heading(call)}")
    steps = sorted((step for step in plan.steps if not step.obstacle), key=lambda step: step.version.key)
    listed = [step for step in steps if step.version.kind != "folder"] or steps
    for step in listed if shows_diffs else listed[:_MAX_LISTED]:
        yield f"  {_name(step, project)}: {described(step)}", False
    if listed[_MAX_LISTED:] and not shows_diffs:
        yield f"  and {len(listed) - _MAX_LISTED:,} more", False
    yield from ((line, False) for line in _diffs(record, steps, shows_diffs))
    for gap in plan.gaps[:_MAX_LISTED]:
        yield _complaint(
            f"{name_of(gap, project)}: cannot come back, as it was not saved: {printable(gap.unsaved)}"
        )
    blocked = [step for step in plan.steps if step.obstacle]
    for step in blocked[:_MAX_LISTED]:
        yield _complaint(f"{_name(step, project)}: left as it is: {printable(step.obstacle)}")
    if is_plain:
        yield from map(_complaint, _other_ways(record, plan))


def _other_ways(record: Record, plan: UndoPlan) -> Iterator[str]:
    """For a plain undo, which takes back no other change in place of a loss that cannot simply come back."""
    command = f"cmdguard undo {printable(plan.sources[0].id)}"
    if any(step.is_superseded for step in plan.steps):
        yield f"`{command}` replaces the later work too; with `--to DIR` it writes beside it."
    elif any(step.obstacle and step.is_file for step in plan.steps):
        yield f"`{command} --to DIR` writes the files elsewhere."
    if not plan.can_restore and (latest := choosing.latest_change(record)).sources:
        yield f"`cmdguard undo {printable(latest.sources[0].id)}` takes back the latest change."


def _nothing(plan: UndoPlan, is_plain: bool) -> str:
    opening = "Nothing differs from what was saved"
    if is_plain:
        return f"{opening}: no loss or change is left to take back. `cmdguard history` lists the changes."
    if len(plan.sources) == 1 and plan.sources[0].kind == "call":
        command = f"cmdguard undo --before {printable(plan.sources[0].id)}"
        return f"{opening}. `{command}` goes back to all as it was then."
    return f"{opening}."


def _name(step: UndoStep, project: str) -> str:
    return shown(step.place, project) if step.is_file else name_of(step.version, project)


def described(step: UndoStep) -> str:
    version = step.version
    if step.is_file:
        return _described_file(step)
    if version.kind in INDEX:
        return "is in conflict again" if version.kind == "conflict" else "comes back into the index"
    if version.kind == "repository":
        return "comes back, with the history that no remote has"
    if version.kind == "stash":
        return "comes back, as the newest stash"
    commit = f"{version.stamp[:10]} ({excerpt(version.subject, 60)})"
    if step.place == version.name:
        return f"moves from {step.now[:10]} back to {commit}" if step.now else f"comes back at {commit}"
    why = ", since it has moved on or is checked out elsewhere" if version.kind == "ref" else ""
    return f"{commit} comes back as {printable(step.place.removeprefix(BRANCHES))}{why}"


def _described_file(step: UndoStep) -> str:
    version = step.version
    if version.kind == "link":
        return f"becomes a link to {printable(version.detail)}"
    if not os.path.lexists(step.place):
        return "folder comes back" if version.kind == "folder" else f"comes back ({amount(version.size)})"
    if os.path.islink(step.place):
        return "takes the place of the link that is there now"
    mode = stat.S_IMODE(os.lstat(step.place).st_mode)
    if version.kind == "folder":
        return f"mode {mode:o} becomes {version.mode:o}"
    if step.data is not None:
        return (
            "gets the lost lines back, and keeps the later ones"
            if version.content
            else "is as committed again"
        )
    return "is replaced" + (
        f", and mode {mode:o} becomes {version.mode & 0o777:o}" if mode != version.mode else ""
    )


def _diffs(record: Record, steps: list[UndoStep], shows_all: bool) -> list[str]:
    files = [step for step in steps if step.version.kind == "file" and not os.path.islink(step.place)]
    if not shows_all:
        # What git ignores is often settings, with passwords that no pattern knows.
        files = [
            s for s in files if os.path.lexists(s.place) and s.version.scope and s.version.state != "ignored"
        ]
    if not shows_all and len(files) > _SHORT_DIFFS:
        return [_ON_REQUEST]
    lines = []
    for step in files:
        found = list(islice(diff_of(record, step), None if shows_all else _SHORT_LINES + 1))
        lines.append(click.style(f"{shown(step.place, record.project)}:", bold=True))
        lines += [click.style(f"  {line}", fg=_COLOURS.get(line[0])) for line in found]
    return lines if shows_all or len(lines) <= _SHORT_LINES else [_ON_REQUEST]


def diff_of(record: Record, step: UndoStep) -> Iterator[str]:
    """From what is there now to what it would be."""
    try:
        saved, now = step.data, b""
        if saved is None:
            with record.contents.open(step.version.content) as file:
                saved = file.read(diffs.MAX_BYTES + 1)
        if os.path.lexists(step.place):
            with open_plain(step.place) as file:
                now = file.read(diffs.MAX_BYTES + 1)
    except (OSError, Unsaved):
        return  # Restoring it will say why.
    yield from diffs.diff(record, step.version.path, now, saved)


def tell(record: Record, restore: Restore) -> None:
    show(list(outcome(record, restore)))


def outcome(record: Record, restore: Restore) -> Iterator[Line]:
    project = record.project
    for step in restore.failed:
        yield _complaint(f"{_name(step, project)}: not restored: {printable(step.obstacle)}", "red")
    count = sum(step.is_file and step.version.kind != "folder" for step in restore.done)
    others = [
        _name(step, project) for step in restore.done if not step.is_file and step.version.kind not in INDEX
    ]
    staged = sum(step.version.kind in INDEX for step in restore.done)
    parts = [counted(staged, "staged version")] * bool(staged) + others
    yield f"Restored {', '.join([counted(count, 'file')] * bool(count or not parts) + parts)}.", False
    heads = {(v.scope, v.state): v.path for v in record.journal.living.values() if v.kind == "head"}
    for step in restore.done:
        if step.now and not step.tree and (top := heads.get((step.version.scope, step.place))):
            command = f"{_git_in(top, project)} read-tree -m -u {step.now[:10]} HEAD"
            yield (
                "That branch is checked out, and the index and committed files are still those of "
                f"{step.now[:10]}. To bring them along: {command}",
                False,
            )
    for top in restore.partial:
        git, mark = _git_in(top, project), f"{top}/.git/shallow"
        unmark = f" && rm {printable(shlex.quote(os.path.relpath(mark)))}" if os.path.exists(mark) else ""
        command = f"{git} fetch --refetch{unmark} && {git} reset"
        yield f"The rest of its history is on its remote. To get it: {command}", False
    if restore.replaced:
        yield f"What it replaced is saved: `cmdguard undo {restore.replaced.id}` takes this back.", False


def _git_in(top: str, project: str) -> str:
    return "git" if top == project else f"git -C {printable(shlex.quote(os.path.relpath(top)))}"


def why_not_saved(records: Records, path: str, at_a_moment: bool) -> str:
    real = spellings(path)[-1]
    opening = f"No version of {printable(path)} is {'in that checkpoint' if at_a_moment else 'saved'}"
    if (top := work_tree(os.path.dirname(real))) and real != top:
        try:
            if Git(top, os.environ, history.patience()).fields(
                "ls-tree", "-z", "HEAD", "--", real[len(top) + 1 :]
            ):
                command = f"git restore -- {printable(shlex.quote(path))}"
                return f"{opening}: git has it, as committed. `{command}` puts that back."
        except Unavailable:
            pass
    if records.project not in records.projects:
        return f"{opening}: the hook has saved nothing in this project."
    if not is_within(real, records.project):
        return f"{opening}: it lies outside the project, and no call named it."
    with records.opened(records.project, settles=False) as record:
        gap = next(
            (
                v
                for v in record.journal.versions("kind = 'gap' order by number desc")
                if is_within(real, v.path)
            ),
            None,
        )
        saved = record.journal.run("select distinct path from versions where died and kind = 'file'")
        sets = ("regenerable", "build-output", "by-product", "disposable")
        if any(record.labels.named(label, [real]) for label in sets):
            return f"{opening}: it counts as a cache, a log or build output, which tools make again."
    if gap:
        return f"{opening}: {name_of(gap, records.project)} was not saved whole: {printable(gap.unsaved)}."
    return f"{opening}: no such file was there before any call that is on record.{_suggestion(real, saved)}"


def _suggestion(path: str, saved: list[tuple[str]]) -> str:
    """A file that is gone cannot be completed by the shell, so its name comes from memory."""
    by_name = {os.path.basename(each): each for (each,) in saved}
    close = difflib.get_close_matches(os.path.basename(path), by_name, 1, 0.8)
    return f" Did you mean {printable(os.path.relpath(by_name[close[0]]))}?" if close else ""
