"""`cmdguard allow`."""

from __future__ import annotations

import os
import sys
import tomllib
from pathlib import Path

import click

from cmdguard import _policy
from cmdguard._agent.audit.entries import log_act
from cmdguard._agent.audit.proposals import NoException, proposal
from cmdguard._agent.audit.records import LogLine
from cmdguard._agent.install import write
from cmdguard._agent.session import allowances
from cmdguard._cli.common import Failure, say
from cmdguard._cli.why import describe, latest
from cmdguard._core.text import decoded
from cmdguard._policy.loading import user_policy


@click.command()
@click.argument("stop_id", metavar="[ID]", required=False)
@click.option("--always", is_flag=True, help="Add the narrowest lasting exception to your own policy.")
def allow(stop_id: str | None, always: bool) -> None:
    """Let a stopped command through, once or from now on.

    Run it in your own terminal, with the ID that the stop gave, or with none for the latest stop. That
    exact command, in that folder, then passes once in the next five minutes.
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Failure("Only a person can allow a command, in their own terminal.")
    record = latest(stop_id)
    describe(record)
    if any(finding.get("managed") for finding in record.get("findings", ())):
        raise Failure("The managed policy demands this stop, so it cannot be lifted here.")
    if always:
        _add_exception(record)
        return
    if "error" in record:
        raise Failure(
            "This call could not be judged, so there is no stop to lift. Mend what the error names."
        )
    if record.get("truncated") or not record.get("key", "").isalnum():
        raise Failure("The log does not hold all of this command, so it cannot be shown for you to confirm.")
    click.echo()
    click.confirm("Let it run once?", abort=True)
    allowances.grant(record["key"], os.environ)
    log_act("allow", f"cmdguard allow {record['id']}", os.environ, stop_id=record["id"])
    click.echo(
        f"Tell the agent to send the same command again within {allowances.LIFETIME_SECONDS // 60} minutes."
    )


def _add_exception(record: LogLine) -> None:
    try:
        tables = proposal(record, _policy.load(record.get("project") or record["cwd"], dict(os.environ)))
    except NoException as error:
        raise Failure(f"There is no lasting exception for this: {error}.") from None
    path = Path(user_policy(os.environ))
    say(f"\nThis would be added to {path}:\n")
    say(tables, "    ")
    click.confirm("Add it?", abort=True)
    before = path.read_bytes().decode() if path.exists() else "version = 1\n"
    addition = ("\n" if before.endswith("\n") else "\n\n") + tables
    text = before + (addition.replace("\n", "\r\n") if "\r\n" in before else addition)
    try:
        tomllib.loads(decoded(text.encode()))
    except tomllib.TOMLDecodeError as error:
        raise Failure(f"It does not fit at the end of {path} ({error}), so add it by hand.") from None
    write(path, text)
    stop_id = record.get("id", "")
    log_act("allow", f"cmdguard allow {stop_id} --always", os.environ, stop_id=stop_id)
    click.echo("Added. Tell the agent to send the command again.")
