"""`cmdguard allow`."""

from __future__ import annotations

import os
import sys

import click

from cmdguard._agent.session import allowances
from cmdguard._cli.common import Failure
from cmdguard._cli.trace import describe, latest


@click.command()
@click.argument("stop_id", metavar="ID")
def allow(stop_id: str) -> None:
    """Let a stopped command through once.

    Run it in your own terminal, with the ID that the stop gave. That exact command, in that folder, then
    passes once in the next five minutes.
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Failure("Only a person can allow a command, in their own terminal.")
    record = latest(stop_id or "?")
    describe(record)
    if any(finding.get("managed") for finding in record.get("findings", ())):
        raise Failure("The managed policy demands this stop, so it cannot be lifted here.")
    if record.get("truncated") or not record.get("key", "").isalnum():
        raise Failure("The log does not hold all of this command, so it cannot be shown for you to confirm.")
    click.echo()
    click.confirm("Let it run once?", abort=True)
    allowances.grant(record["key"], os.environ)
    click.echo(
        f"Tell the agent to send the same command again within {allowances.LIFETIME_SECONDS // 60} minutes."
    )
