"""`cmdguard log`, and its `--stats`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import chain
from typing import NamedTuple

import click

from cmdguard import _policy
from cmdguard._agent.audit.proposals import NoException, proposal
from cmdguard._agent.audit.reading import (
    STOPPING,
    NoLog,
    collected_files,
    moment,
    own_files,
    records,
    subject,
)
from cmdguard._agent.audit.records import LogLine
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._cli.common import Failure, coloured, json_option, page, say_json, since_option
from cmdguard._core.platform import os
from cmdguard._core.text import counted, excerpt, printable
from cmdguard._core.wildcards import is_within

_USUAL = ("passed", "stopped", "done")
_MOST_STOPPED = 5
_COUNTED = {"verdicts": "verdict", "outcomes": "outcome", "hosts": "host", "rules": "rule", "users": "user"}
_COUNTED |= {"machines": "machine", "releases": "release", "policies": "policy"}
_ALWAYS_SHOWN = ("verdicts", "outcomes", "hosts", "rules")


def fleet_options(command: Callable[..., None]) -> Callable[..., None]:
    """They give the parameters `sources`, `more_sources` and `by`."""
    log_path = click.Path(exists=True, allow_dash=True)
    for option in (
        click.option(
            "--by",
            type=click.Choice(["rule", "user", "machine", "host"], case_sensitive=False),
            help="Group by this.",
        ),
        click.argument("more_sources", nargs=-1, type=log_path, metavar=""),  # As in `--from logs/*`.
        click.option(
            "--from",
            "sources",
            multiple=True,
            type=log_path,
            help="Read these collected files or folders in place of your own log; - is standard input.",
        ),
    ):
        command = option(command)
    return command


def logged(sources: tuple[str, ...], more: tuple[str, ...], since: datetime | None) -> Iterator[LogLine]:
    if more and not sources:
        raise click.UsageError(f"To read {printable(more[0])}, put --from before it.")
    warnings, is_empty = 0, True

    def warn(warning: str) -> None:
        nonlocal warnings
        warnings += 1
        click.echo(f"warning: {printable(warning)}", err=True)

    try:
        for record in records(collected_files(sources + more) if sources else own_files(os.environ), warn):
            is_empty = False
            if since is None or moment(record) >= since:
                yield record
    except NoLog as error:
        raise Failure(f"{error}.") from None
    if sources and warnings and is_empty:
        raise Failure("No line there is one of cmdguard's log. Each must be its JSON object, in UTF-8.")


def local_time(record: LogLine) -> str:
    return f"{moment(record).astimezone():%Y-%m-%d %H:%M:%S}"


def whose(record: LogLine) -> str:
    return excerpt(f"{record.get('user') or 'unknown'}@{record.get('machine') or 'unknown'}", 40)


def groups_of(record: LogLine, field: str) -> list[str]:
    """A call may meet several rules, or none."""
    return record["rules"] if field == "rule" else [str(record.get(field) or "unknown")]


def grouped(rows: Iterable[tuple[list[str], str]]) -> Iterator[str]:
    """Lines under the names of their groups, the largest first."""
    groups = defaultdict(list)
    for names, line in rows:
        for name in names or ["no rule"]:
            groups[name].append(line)
    for name, lines in sorted(groups.items(), key=lambda group: -len(group[1])):
        yield click.style(f"{printable(name)} ({len(lines):,})", bold=True)
        yield from ("  " + line for line in lines)


@click.command()
@since_option
@click.option(
    "--verdict",
    "verdicts",
    multiple=True,
    type=click.Choice(["allow", "ask", "block", "stop"], case_sensitive=False),
    help="Only this verdict; stop is ask or block.",
)
@click.option("--rule", "rules", multiple=True, metavar="ID", help="Only this rule or pack.")
@click.option("--project", metavar="FOLDER", help="Only in this folder's project, with all its work trees.")
@click.option("--session", metavar="ID", help="Only the session whose id starts so, or `last`.")
@click.option("--user", "users", multiple=True, metavar="NAME", help="Only this user.")
@fleet_options
@click.option("--stats", is_flag=True, help="Count the decisions, and show the commands stopped most.")
@json_option
def log(
    since: datetime | None,
    verdicts: tuple[str, ...],
    rules: tuple[str, ...],
    project: str | None,
    session: str | None,
    users: tuple[str, ...],
    sources: tuple[str, ...],
    more_sources: tuple[str, ...],
    by: str | None,
    stats: bool,
    as_json: bool,
) -> None:
    """List the hook's decisions, and what people allowed, trusted and undid, oldest first."""
    if "stop" in verdicts:
        verdicts += ("ask", "block")
    folders = work_trees_of(project) if project is not None else ()
    chosen: Iterable[LogLine] = (
        record
        for record in logged(sources, more_sources, since)
        if (not folders or is_in(record, folders)) and (not users or record.get("user") in users)
    )
    if session == "last":
        chosen = sorted(chosen, key=moment)
        session = next((record["session"] for record in reversed(chosen) if record["session"]), session)
    chosen = (
        record
        for record in chosen
        if record["session"].startswith(session or "")
        and (not verdicts or (record["verdict"] in verdicts and "act" not in record))
        and (not rules or any(rule in rules or rule.partition(".")[0] in rules for rule in record["rules"]))
    )
    if stats:
        _show_stats(chosen, by, as_json, is_own=not sources)
    else:
        _list(iter(sorted(chosen, key=moment) if sources else chosen), by, as_json, is_own=not sources)


def work_trees_of(project: str) -> tuple[str, ...]:
    folder = os.path.abspath(os.path.expanduser(project))
    trees = disk_facts().work_trees(folder) or (folder,)
    return (*trees, *map(os.path.realpath, trees))


def is_in(record: LogLine, folders: tuple[str, ...]) -> bool:
    places = filter(None, (record.get("project"), record["cwd"]))
    return any(is_within(place, folder) for place in places for folder in folders)


def _list(chosen: Iterator[LogLine], by: str | None, as_json: bool, is_own: bool) -> None:
    if (first := next(chosen, None)) is None:
        click.echo("No decisions to show.", err=True)
        return
    chosen = chain([first], chosen)
    if as_json:
        for record in sorted(chosen, key=lambda record: groups_of(record, by)) if by else chosen:
            say_json(record)
    elif by:
        page(grouped((groups_of(record, by), _line(record, is_own)) for record in chosen))
    else:
        page(_line(record, is_own) for record in chosen)


def _line(record: LogLine, is_own: bool) -> str:
    notes = [*record["rules"], *([] if record["outcome"] in _USUAL else [record["outcome"]])]
    columns = [
        local_time(record),
        *([] if is_own else [f"{whose(record):16}"]),
        click.style(f"{excerpt(record['act']):5}", fg="cyan")
        if "act" in record
        else coloured(record["verdict"], 5),
        f"{excerpt(record.get('id') or record.get('stop', '')):8}",
        f"{excerpt(record['host']):8}",
        excerpt(subject(record), 90),
        *([click.style(f"[{excerpt(', '.join(notes))}]", dim=True)] if notes else []),
    ]
    return "  ".join(columns)


class _Stopped(NamedTuple):
    times: int
    id: str
    project: str
    command: str
    rules: list[str]
    exception: str  # TOML; empty if there is none.
    why_none: str


class _Counts:
    def __init__(self) -> None:
        self.tables = {title: Counter[str]() for title in (*_COUNTED, "acts")}

    def add(self, record: LogLine) -> None:
        if "act" in record:
            self.tables["acts"][record["act"]] += 1
            return
        for title, field in _COUNTED.items():
            self.tables[title].update(groups_of(record, field))

    @property
    def total(self) -> int:
        return self.tables["verdicts"].total()

    def as_json(self) -> dict[str, object]:
        return {"total": self.total} | {
            title: dict(each.most_common()) for title, each in self.tables.items()
        }

    def in_brief(self, title: str) -> str:
        return excerpt(
            ", ".join(f"{name} {count:,}" for name, count in self.tables[title].most_common(5)), 200
        )


def _show_stats(chosen: Iterable[LogLine], by: str | None, as_json: bool, is_own: bool) -> None:
    whole, parts = _Counts(), defaultdict[str, _Counts](_Counts)
    stops: Counter[tuple[str, str]] = Counter()
    latest: dict[tuple[str, str], LogLine] = {}
    for record in chosen:
        whole.add(record)
        if by:
            for name in groups_of(record, by):
                parts[name].add(record)
        if record["rules"] and record["outcome"] in (*STOPPING, "allowed-once"):
            # Each of a team has the project in a folder of their own.
            key = (
                (record.get("project") or record["cwd"]) if is_own else "",
                " ".join(subject(record).split()),
            )
            stops[key] += 1
            latest[key] = record
    most = [_stopped(latest[key], times) for key, times in stops.most_common(_MOST_STOPPED)]
    groups = dict(sorted(parts.items(), key=lambda part: -part[1].total))
    if as_json:
        stopped_most = [each._asdict() for each in most]
        by_group = {"groups": {name: part.as_json() for name, part in groups.items()}} if by else {}
        say_json({"version": 1, **whole.as_json(), "stopped_most": stopped_most, **by_group})
    else:
        page(chain(_tables(whole, is_own), _groups(groups, by), _stopped_most(most, is_own)))


def _tables(counts: _Counts, is_own: bool) -> Iterator[str]:
    yield counted(counts.total, "decision")
    for title, table in counts.tables.items():
        if table and (title in (*_ALWAYS_SHOWN, "acts") or not is_own):
            yield click.style(title.capitalize(), bold=True)
            for name, count in table.most_common():
                share = "" if title == "acts" else f"{count / counts.total:.1%}"
                yield f"{count:9,}  {share:>6}  {printable(name)}"


def _groups(groups: dict[str, _Counts], by: str | None) -> Iterator[str]:
    if groups:
        yield click.style(f"By {by}", bold=True)
    for name, counts in groups.items():
        yield f"{counts.total:9,}  {printable(name)}"
        for title in ("verdicts", "users" if by == "rule" else "rules", "acts"):
            if counts.tables[title]:
                yield f"{'':11}{title}: {counts.in_brief(title)}"


def _stopped_most(most: list[_Stopped], is_own: bool) -> Iterator[str]:
    if most:
        yield click.style("Stopped most", bold=True)
    for each in most:
        yield f"{each.times:9,}  {excerpt(each.command, 90)}  [{excerpt(', '.join(each.rules))}]"
        lead = (
            f"`cmdguard allow {each.id} --always` would add:" if is_own else "This would settle the latest:"
        )
        way = f"{lead}\n{each.exception}" if each.exception else f"No exception: {each.why_none}."
        yield from (" " * 11 + printable(line) for line in way.splitlines())


def _stopped(record: LogLine, times: int) -> _Stopped:
    project, exception, why_none = record.get("project") or record["cwd"], "", ""
    try:
        exception = proposal(record, _policy.load(project, dict(os.environ)))
    except (NoException, _policy.PolicyError) as error:
        why_none = str(error)
    return _Stopped(
        times, record.get("id", ""), project, subject(record), record["rules"], exception, why_none
    )
