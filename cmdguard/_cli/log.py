"""`cmdguard log`, `why` and `replay`."""

from __future__ import annotations

import functools
import json
from collections import deque
from collections.abc import Iterator
from datetime import datetime

import click

from cmdguard import _policy
from cmdguard._agent.audit.reading import moment, records, replayed, subject
from cmdguard._agent.audit.records import Record
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._cli.common import (
    Failure,
    coloured,
    json_option,
    policy_option,
    say,
    say_findings,
    say_json,
    since_option,
)
from cmdguard._cli.stats import show as show_stats
from cmdguard._core.platform import os
from cmdguard._core.text import excerpt, printable
from cmdguard._core.wildcards import is_within

_USUAL = ("passed", "stopped")


def logged(since: datetime | None = None) -> Iterator[Record]:
    found = records(os.environ, lambda warning: click.echo(f"warning: {printable(warning)}", err=True))
    return (record for record in found if since is None or moment(record) >= since)


def latest(stop_id: str | None) -> Record:
    """The latest decision with this id, or the latest stop."""
    wanted = stop_id and stop_id.strip().lower()
    last = deque((r for r in logged() if (r.get("id") == wanted if wanted else r["verdict"] != "allow")), 1)
    if not last:
        raise Failure(
            f"The log has no stop{f' with the id {stop_id}' if stop_id else ''}. See `cmdguard log`."
        )
    return last[0]


def _when(record: Record) -> str:
    return f"{moment(record).astimezone():%Y-%m-%d %H:%M:%S}"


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
@click.option("--stats", is_flag=True, help="Count the decisions, and show the commands stopped most.")
@json_option
def log(
    since: datetime | None,
    verdicts: tuple[str, ...],
    rules: tuple[str, ...],
    project: str | None,
    session: str | None,
    stats: bool,
    as_json: bool,
) -> None:
    """List the hook's decisions, oldest first."""
    if "stop" in verdicts:
        verdicts += ("ask", "block")
    folders: tuple[str, ...] = ()
    if project is not None:
        folder = os.path.abspath(os.path.expanduser(project))
        trees = disk_facts().work_trees(folder) or (folder,)
        folders = (*trees, *map(os.path.realpath, trees))
    if session == "last":
        sessions = (
            r["session"] for r in logged(since) if r["session"] and (not folders or _is_in(r, folders))
        )
        session = next(iter(deque(sessions, 1)), session)
    chosen = (
        record
        for record in logged(since)
        if (not folders or _is_in(record, folders))
        and record["session"].startswith(session or "")
        and (not verdicts or record["verdict"] in verdicts)
        and (not rules or any(rule in rules or rule.partition(".")[0] in rules for rule in record["rules"]))
    )
    if stats:
        show_stats(chosen, as_json)
        return
    record = None
    for record in chosen:
        if as_json:
            say_json(record)
            continue
        notes = [*record["rules"], *([] if record["outcome"] in _USUAL else [record["outcome"]])]
        line = (
            f"{excerpt(record.get('id', '')):8}  {excerpt(record['host']):8}  {excerpt(subject(record), 90)}"
        )
        tail = click.style(f"  [{excerpt(', '.join(notes))}]", dim=True) if notes else ""
        click.echo(f"{_when(record)}  {coloured(record['verdict'], 5)}  {line}{tail}")
    if record is None:
        click.echo("No decisions to show.", err=True)


def _is_in(record: Record, folders: tuple[str, ...]) -> bool:
    places = filter(None, (record.get("project"), record["cwd"]))
    return any(is_within(place, folder) for place in places for folder in folders)


@click.command()
@click.argument("stop_id", metavar="[ID]", required=False)
@json_option
def why(stop_id: str | None, as_json: bool) -> None:
    """Show one decision in full: that with this ID, or the latest stop."""
    record = latest(stop_id)
    if as_json:
        say_json(record)
        return
    describe(record)
    for title, lines in (
        ("Not read", record.get("gaps", ())),
        (
            "Facts",
            [
                f"{json.dumps(q[0])[1:-1]} {json.dumps(q[1:2])[1:-1]}: {json.dumps(a)}"
                for q, a in record.get("facts", ())
            ],
        ),
    ):
        if lines:
            click.secho(f"\n{title}", bold=True)
            say("\n".join(excerpt(line, 240) for line in lines), "  ")


def describe(record: Record) -> None:
    fields = {
        "id": record.get("id"),
        "time": _when(record),
        "host": record["host"],
        "session": record["session"],
    }
    fields |= {"folder": record["cwd"], "verdict": f"{record['verdict']} ({record['outcome']})"}
    fields |= {"env": " ".join(f"{name}={value}" for name, value in record.get("env", {}).items())}
    fields |= {
        "became": record.get("rewritten"),
        "saved": record.get("checkpoint"),
        "error": record.get("error"),
    }
    for name, value in fields.items():
        if value:
            click.echo(f"{name:8} {printable(value)}")
    click.echo()
    say(subject(record), "    ")
    if record.get("truncated"):
        say("(The rest was too long to log.)", "    ")
    click.echo()
    say_findings(dict(finding) for finding in record.get("findings", ()))


@click.command()
@since_option
@policy_option
@json_option
def replay(since: datetime | None, policy_file: str | None, as_json: bool) -> None:
    """Judge the logged calls again, and show those whose verdict would change.

    Each is judged on the facts that were recorded with it, under today's policy or a proposed one.
    Nothing is run. Exits with 1 if a verdict would change.
    """
    policy_in = functools.cache(lambda project: _policy.load(project, dict(os.environ), policy_file))
    policy_in(os.getcwd())
    total = unsure = 0
    changes = []
    for record in logged(since):
        if "error" in record or "act" in record:
            continue  # It was never judged.
        decision, complete = replayed(record, policy_in(record.get("project") or record["cwd"]))
        total, unsure = total + 1, unsure + (not complete)
        if decision.verdict != record["verdict"]:
            rules = list(dict.fromkeys(finding.rule for finding in decision.findings)) or record["rules"]
            change = {
                "time": record["time"],
                "cwd": record["cwd"],
                "command": subject(record),
                "rules": rules,
            }
            changes.append(change | {"was": record["verdict"], "now": decision.verdict, "complete": complete})
            if not as_json:
                notes = excerpt(", ".join([*rules, *([] if complete else ["on incomplete facts"])]))
                verdicts = f"{coloured(record['verdict'], 5)} -> {coloured(decision.verdict, 5)}"
                click.echo(f"{_when(record)}  {verdicts}  {excerpt(subject(record), 90)}  [{notes}]")
    if as_json:
        say_json({"version": 1, "replayed": total, "incomplete": unsure, "changes": changes})
    else:
        click.echo(f"{len(changes):,} of {total:,} verdicts would change.")
        if unsure:
            click.echo(f"{unsure:,} needed facts that the log lacks; such files count as absent.")
    raise SystemExit(int(bool(changes)))
