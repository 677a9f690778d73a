"""What several commands share."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict

import click

from cmdguard import _policy
from cmdguard._analysis.actions import MAX_COMMAND_LENGTH
from cmdguard._core.model import SHELLS, Action, Decision
from cmdguard._core.text import printable
from cmdguard._library import action_in, decided, published

_COLOURS = {"allow": "green", "ask": "yellow", "block": "red"}

cwd_option = click.option(
    "--cwd",
    type=click.Path(exists=True, file_okay=False),
    default=".",
    help="The folder that it would run in.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
policy_option = click.option(
    "--policy",
    "policy_file",
    type=click.Path(exists=True, dir_okay=False),
    help="Use this file in place of the user's and the project's policy.",
)
shell_option = click.option(
    "--shell",
    type=click.Choice([*SHELLS, "pwsh", "sh"], case_sensitive=False),
    default="bash",
    show_default=True,
    help="The shell that would read it.",
)


class Failure(click.ClickException):
    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def coloured(verdict: str, width: int = 0) -> str:
    return click.style(f"{printable(verdict):{width}}", fg=_COLOURS.get(verdict), bold=True)


def say(text: str, indent: str = "") -> None:
    """Print text that is not ours."""
    click.echo("\n".join(indent + line for line in printable(text, keep="\n").split("\n")))


def say_json(value: object) -> None:
    click.echo(json.dumps(value))


def say_findings(findings: Iterable[Mapping[str, object]]) -> None:
    for finding in findings:
        click.echo(f"{coloured(str(finding['verdict']))} [{printable(str(finding['rule']))}]")
        say(str(finding["reason"]), "  ")
        if finding.get("instead"):
            say(f"Instead: {finding['instead']}", "  ")


def judged(command: str, cwd: str, policy_file: str | None, shell: str = "bash") -> tuple[Action, Decision]:
    if command == "-":
        data = sys.stdin.buffer.read(4 * MAX_COMMAND_LENGTH + 4)
        command = data.decode("utf-8-sig", errors="replace")
    action = action_in(command, cwd, shell)
    return action, decided(action, _policy.load(action.cwd, os.environ, policy_file))


def verdict_object(action: Action, decision: Decision) -> dict[str, object]:
    return {"verdict": decision.verdict, "findings": list(map(asdict, published(action, decision).findings))}
