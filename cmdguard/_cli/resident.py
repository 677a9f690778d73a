"""`cmdguard resident`."""

from __future__ import annotations

import os

import click

from cmdguard._agent.process.resident import control
from cmdguard._core import platform


@click.group()
def resident() -> None:
    """Control the server that makes the registered hook quick."""


@resident.command()
def stop() -> None:
    """Stop the server.

    The next call is judged in one process, and starts another. To keep it off, set `resident = false` in
    your own policy.
    """
    servers = [] if platform.WINDOWS else control.stop(os.environ)
    for server in servers:
        if server.process:
            click.echo(f"Stopped the server (process {server.process}).")
        else:
            click.echo("A server did not answer. Its socket is removed, so it gets no more calls.")
    if not servers:
        click.echo("No server is running.")
