"""What several commands share."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from itertools import chain, islice

import click

from cmdguard import _policy
from cmdguard._agent.process.deadline import Overdue
from cmdguard._core import limits
from cmdguard._core.limits import MAX_COMMAND_LENGTH
from cmdguard._core.model import SHELLS, Action, Decision
from cmdguard._core.text import decoded, printable
from cmdguard._library import action_in, decided, published

_COLOURS = {"allow": "green", "ask": "yellow", "block": "red"}
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


def parse_moment(ctx: click.Context, parameter: click.Parameter, text: str | None) -> datetime | None:
    try:
        if text and (ago := re.fullmatch(r"(\d+) *([smhdw])", text.lower())):
            return datetime.now(UTC) - timedelta(seconds=int(ago[1]) * _SECONDS[ago[2]])
        if text and (clock := re.fullmatch(r"(\d\d?):(\d\d)(?::(\d\d))?", text.strip())):
            hour, minute, second = (int(part or 0) for part in clock.groups())
            moment = datetime.now().replace(hour=hour, minute=minute, second=second, microsecond=0)
            return (moment - timedelta(days=moment > datetime.now())).astimezone()
        return None if text is None else datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "give an age such as 30m, 12h, 7d or 2w, a time such as 12:30, or a date such as 2026-01-31"
        ) from None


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
since_option = click.option(
    "--since",
    callback=parse_moment,
    metavar="WHEN",
    help="An age (30m, 12h, 7d, 2w), or a local date or time.",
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


def page(lines: Iterable[str]) -> None:
    """Print lines that are escaped already: through the user's pager, if they overflow a terminal."""
    rest, rows = iter(lines), shutil.get_terminal_size().lines
    first = list(islice(rest, rows))
    if len(first) == rows and sys.stdin.isatty() and sys.stdout.isatty():
        click.echo_via_pager(chain(["\n".join(first)], ("\n" + line for line in rest)))
        return
    for line in chain(first, rest):
        click.echo(line)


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
        command = decoded(data)
    action = action_in(command, cwd, shell)
    return action, decided_in_time(action, _policy.load(action.cwd, os.environ, policy_file))


def decided_in_time(action: Action, policy: _policy.Policy) -> Decision:
    """Steps bound the analysis, but not a command's own regular expression, which a search may try."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        return decided(action, policy)

    def ring(*_: object) -> None:
        raise Overdue(by_work=True)

    earlier = signal.signal(signal.SIGPROF, ring)
    signal.setitimer(signal.ITIMER_PROF, limits.PROCESSOR_SECONDS)
    try:
        return decided(action, policy)
    except Overdue as problem:
        raise Failure(f"{problem}. Give a simpler command.") from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, earlier)


def verdict_object(action: Action, decision: Decision) -> dict[str, object]:
    return {"verdict": decision.verdict, "findings": list(map(asdict, published(action, decision).findings))}
