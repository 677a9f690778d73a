"""`cmdguard why`."""

from __future__ import annotations

import json
import os

import click

from cmdguard._agent.audit.reading import latest_stop, subject
from cmdguard._agent.audit.records import LogLine
from cmdguard._cli.common import Failure, json_option, say, say_findings, say_json
from cmdguard._cli.log import local_time
from cmdguard._core.text import excerpt, printable


def latest(stop_id: str | None) -> LogLine:
    if record := latest_stop(os.environ, stop_id and stop_id.strip().lower()):
        return record
    raise Failure(f"The log has no stop{f' with the id {stop_id}' if stop_id else ''}. See `cmdguard log`.")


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
    facts = [
        f"{json.dumps(question[0])[1:-1]} {json.dumps(question[1:2])[1:-1]}: {json.dumps(answer)}"
        for question, answer in record.get("facts", ())
    ]
    for title, lines in (("Not read", record.get("gaps", ())), ("Facts", facts)):
        if lines:
            click.secho(f"\n{title}", bold=True)
            say("\n".join(excerpt(line, 240) for line in lines), "  ")


def describe(record: LogLine) -> None:
    fields = {
        "id": record.get("id"),
        "time": local_time(record),
        "host": record["host"],
        "session": record["session"],
        "call": record.get("call"),
        "folder": record["cwd"],
        "verdict": f"{record['verdict']} ({record['outcome']})",
        "env": " ".join(f"{name}={value}" for name, value in record.get("env", {}).items()),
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
