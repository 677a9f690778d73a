"""`cmdguard log --stats`."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import click

from cmdguard import _policy
from cmdguard._agent.audit.proposals import NoException, proposal
from cmdguard._agent.audit.reading import subject
from cmdguard._agent.audit.records import Record
from cmdguard._cli.common import say, say_json
from cmdguard._core.text import excerpt, printable

_MOST_STOPPED = 5
_IN_THE_WAY = ("stopped", "asked", "allowed-once", "audited", "rewritten")


class _Stopped(NamedTuple):
    times: int
    id: str
    project: str
    command: str
    rules: list[str]
    exception: str  # TOML; empty if there is none.
    why_none: str


def show(chosen: Iterable[Record], as_json: bool) -> None:
    counts: dict[str, Counter[str]] = {key: Counter() for key in ("verdicts", "outcomes", "hosts", "rules")}
    stops: Counter[tuple[str, str]] = Counter()
    latest: dict[tuple[str, str], Record] = {}
    for record in chosen:
        counts["verdicts"][record["verdict"] or "unknown"] += 1
        counts["outcomes"][record["outcome"] or "unknown"] += 1
        counts["hosts"][record["host"] or "unknown"] += 1
        counts["rules"].update(record["rules"])
        if record["rules"] and record["outcome"] in _IN_THE_WAY:
            key = record.get("project") or record["cwd"], " ".join(subject(record).split())
            stops[key] += 1
            latest[key] = record
    total = counts["verdicts"].total()
    most = [_stopped(latest[key], key[0], times) for key, times in stops.most_common(_MOST_STOPPED)]
    if as_json:
        tables = {key: dict(counter.most_common()) for key, counter in counts.items()}
        say_json({"version": 1, "total": total, **tables, "stopped_most": [each._asdict() for each in most]})
        return
    click.echo(f"{total:,} decision{'' if total == 1 else 's'}")
    for title, counter in counts.items():
        if counter:
            click.secho(title.capitalize(), bold=True)
        for name, count in counter.most_common():
            click.echo(f"{count:9,}  {count / total:6.1%}  {printable(name)}")
    if most:
        click.secho("Stopped most", bold=True)
    for each in most:
        click.echo(f"{each.times:9,}  {excerpt(each.command, 90)}  [{excerpt(', '.join(each.rules))}]")
        way = f"`cmdguard allow {each.id} --always` would add:\n{each.exception}"
        say(way.rstrip("\n") if each.exception else f"No exception: {each.why_none}.", " " * 11)


def _stopped(record: Record, project: str, times: int) -> _Stopped:
    exception = why_none = ""
    try:
        exception = proposal(record, _policy_in(project))
    except (NoException, _policy.PolicyError) as error:
        why_none = str(error)
    return _Stopped(
        times, record.get("id", ""), project, subject(record), record["rules"], exception, why_none
    )


def _policy_in(project: str) -> _policy.Policy:
    return _policy.load(project, dict(os.environ))
