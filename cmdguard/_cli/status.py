"""`cmdguard status`."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import click

from cmdguard._agent.audit.reading import last_calls
from cmdguard._agent.checkpoints import history
from cmdguard._agent.checkpoints.looking import Look
from cmdguard._agent.checkpoints.record import Record, is_project, labels_of
from cmdguard._agent.checkpoints.versions import EXCLUDED, MEGABYTE, SWITCHED_OFF, Version
from cmdguard._cli.common import json_option, say_json
from cmdguard._cli.outstanding import OutstandingLoss, outstanding
from cmdguard._cli.records import Records, amount, checkpoint_object, name_of
from cmdguard._core.platform import native
from cmdguard._core.text import counted, excerpt, printable

_MAX_ROWS = 3  # Of each kind, so that it all fits on one screen.
_WIDTH, _NAMES_WIDTH = 66, 52  # Beside the titles, on 80 columns.
_UNITS = {"day": 86_400, "hour": 3_600, "minute": 60}
_NO_RECORD = "the hook has not been called here, or its record has expired or was cleared"
_NO_PROJECT = "it is no project, so only what a call names is saved; start the agent in a project's folder"
_SETTINGS = {EXCLUDED: "exclude", SWITCHED_OFF: "enabled"}
_REMEDIES = {"exclude": "take it out of `exclude`", "enabled": "set `enabled = true`"}


class _Gap(NamedTuple):
    why: str
    versions: list[Version]  # None at all if it is the whole folder.

    @property
    def setting(self) -> str | None:
        limit = re.search(r"`(max_\w+)`", self.why)
        return limit[1] if limit else _SETTINGS.get(self.why)


class _Status(NamedTuple):
    project: str
    hosts: dict[str, datetime]
    losses: list[OutstandingLoss]
    gaps: list[_Gap]
    passed_over: list[str]
    size: int
    own_size: int
    limit: int


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show when each host last called, what is lost or not covered in this project, and the store's size."""
    found = _status(Records())
    if as_json:
        say_json(_object(found))
    else:
        click.echo("\n".join(_lines(found)))


def _status(records: Records) -> _Status:
    records.tidy()
    if records.broken:
        raise records.broken
    project, store = records.project, records.store
    policy = records.policy_of(project)
    settings = policy.settings
    losses, gaps, passed_over = list[OutstandingLoss](), [_Gap(_NO_RECORD, [])], list[str]()
    if project in records.projects:
        with records.opened(project) as record:
            if record.journal.unsaved:  # A setting may have been changed since.
                Look(record, history.patience(), is_thorough=True).run(history.trees_in_use(record), [])
            losses, gaps = list(outstanding(record)), _gaps(record)
            passed_over = sorted(path for seen in record.seen.values() for path in seen.listing.passed_over)
    if not is_project(project, labels_of(project, policy, os.environ)):
        gaps = [_Gap(_NO_PROJECT, []), *(gap for gap in gaps if gap.versions)]
    if not settings.checkpoints_enabled:
        gaps, passed_over = [_Gap(SWITCHED_OFF, [])], []
    limit = settings.checkpoints_max_store_mb * MEGABYTE
    hosts = last_calls(os.environ)
    return _Status(project, hosts, losses, gaps, passed_over, store.size(), store.size(project), limit)


def _gaps(record: Record) -> list[_Gap]:
    by_reason: dict[str, list[Version]] = {}
    for each in sorted(record.journal.unsaved):
        by_reason.setdefault(each.unsaved, []).append(each)
    return [_Gap(*each) for each in by_reason.items()]


def _lines(found: _Status) -> Iterator[str]:
    hosts = [f"{excerpt(host, 30)} {_age(moment)}" for host, moment in found.hosts.items()]
    caches = dict.fromkeys(printable(os.path.basename(path)) for path in found.passed_over)
    store = f"{amount(found.size)} of {amount(found.limit)}; this project has {amount(found.own_size)}"
    sections: dict[str, Iterable[str]] = {
        "Project": [printable(native(found.project))],
        "Last calls": textwrap.wrap(", ".join(hosts), _WIDTH) or ["none: `cmdguard install` connects a host"],
        "Lost": _loss_lines(found.losses, found.project),
        "Not covered": _gap_lines(found.gaps, found.project),
        "Passed over": [f"caches and build output: {_some(caches, 30)}"] if caches else [],
        "Store": [store],
    }
    for title, lines in sections.items():
        for number, line in enumerate(lines):
            yield click.style(f"{'' if number else title:13}", bold=True) + line


def _loss_lines(losses: list[OutstandingLoss], project: str) -> Iterator[str]:
    if not losses:
        yield "nothing is outstanding"
    for call, lost in losses[:_MAX_ROWS]:
        yield click.style(_some(name_of(each.version, project) for each in lost), fg="red")
        yield f"  by `{excerpt(call.command, 42)}`, {_age(datetime.fromtimestamp(call.time, UTC))}"
        command = click.style(f"cmdguard undo {printable(call.id)}", bold=True)
        stuck = [each for each in lost if each.obstacle and not each.is_superseded]
        if len(stuck) == len(lost):
            yield f"  It cannot come back: {printable(stuck[0].obstacle)}"
        elif any(each.is_superseded for each in lost):
            yield f"  {command} replaces later work too; see `--to`"
        else:
            yield f"  {command} brings {f'back all but {len(stuck):,}' if stuck else 'it back'}"
    if more := losses[_MAX_ROWS:]:
        yield f"and what {counted(len(more), 'earlier call')} lost: `cmdguard history --lost`"


def _gap_lines(gaps: list[_Gap], project: str) -> Iterator[str]:
    if not gaps:
        yield "nothing: all that git has not got is saved"
    for gap in gaps[:_MAX_ROWS]:
        names = _some(name_of(each, project) for each in gap.versions) or "this folder"
        yield click.style(names, fg="yellow")
        yield from textwrap.wrap(printable(gap.why), _WIDTH, initial_indent="  ", subsequent_indent="  ")
        if gap.setting:
            remedy = _REMEDIES.get(gap.setting, f"raise `{gap.setting}`")
            yield f"  To cover it, {remedy} under `[checkpoints]`"
    if gaps[_MAX_ROWS:]:
        yield "and more, for other reasons: `cmdguard status --json`"


def _some(names: Iterable[str], width: int = _NAMES_WIDTH) -> str:
    """As many as fit, and at least one."""
    left = list(dict.fromkeys(names))
    count = 1
    while count < len(left) and len(", ".join(left[: count + 1])) <= width:
        count += 1
    return ", ".join(left[:count]) + (f" and {len(left) - count:,} more" if left[count:] else "")


def _age(moment: datetime) -> str:
    seconds = int((datetime.now(UTC) - moment).total_seconds())
    ages = (f"{counted(seconds // length, unit)} ago" for unit, length in _UNITS.items() if seconds >= length)
    return next(ages, "just now")


def _object(found: _Status) -> dict[str, object]:
    return {
        "version": 1,
        "project": found.project,
        "hosts": {host: f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for host, at in found.hosts.items()},
        "losses": list(map(_loss_object, found.losses)),
        "uncovered": [
            {
                "names": [each.shown(str) for each in gap.versions] or [found.project],
                "why": gap.why,
                "setting": gap.setting,
            }
            for gap in found.gaps
        ],
        "passed_over": found.passed_over,
        "store": {"size": found.size, "limit": found.limit, "project_size": found.own_size},
    }


def _loss_object(loss: OutstandingLoss) -> dict[str, object]:
    call, lost = loss
    can_return = any(each.is_superseded or not each.obstacle for each in lost)
    return checkpoint_object(call) | {
        "lost": [{"name": each.version.shown(str), "obstacle": each.obstacle or None} for each in lost],
        "undo": f"cmdguard undo {call.id}" if can_return else None,
    }
