"""`cmdguard check`."""

from __future__ import annotations

import functools
import json
import sys

import click

from cmdguard import _policy
from cmdguard._cli.common import (
    Failure,
    coloured,
    cwd_option,
    decided_in_time,
    json_option,
    judged,
    policy_option,
    say_findings,
    say_json,
    shell_option,
    verdict_object,
)
from cmdguard._core.limits import MAX_EVENT_BYTES
from cmdguard._core.platform import os
from cmdguard._core.text import decoded
from cmdguard._library import action_in
from cmdguard._policy.explaining.message import headline


@click.command()
@click.argument("command", required=False)
@cwd_option
@shell_option
@policy_option
@json_option
@click.option(
    "--jsonl", is_flag=True, help='Read {"command": ..., "cwd": ..., "shell": ...} lines, and answer each.'
)
def check(
    command: str | None, cwd: str, shell: str, policy_file: str | None, as_json: bool, jsonl: bool
) -> None:
    """Judge a command without running it.

    Quote COMMAND as one argument, or give - to read it from standard input.
    Exits with 0 if it is allowed, and 1 if it would be stopped.
    """
    if jsonl:
        if command not in (None, "-"):
            raise click.UsageError("--jsonl reads standard input, and takes no COMMAND.")
        raise SystemExit(_answer_lines(cwd, shell, policy_file))
    if command is None:
        raise click.UsageError("Give a COMMAND, - or --jsonl.")
    action, decision = judged(command, cwd, policy_file, shell)
    if as_json:
        say_json(verdict_object(action, decision))
    elif decision.findings:
        say_findings(finding._asdict() for finding in headline(decision))
    else:
        click.echo(coloured("allow"))
    raise SystemExit(int(decision.verdict != "allow"))


def _answer_lines(cwd: str, shell: str, policy_file: str | None) -> int:
    """A line that cannot be judged is answered too, with a block, so that answers stay beside their lines."""
    policy_in = functools.lru_cache(64)(lambda folder: _policy.load(folder, dict(os.environ), policy_file))
    status = 0
    for number, line in enumerate(iter(lambda: sys.stdin.buffer.readline(MAX_EVENT_BYTES + 1), b""), 1):
        if len(line) > MAX_EVENT_BYTES:  # It may have no end, so nothing after it is read.
            raise Failure(f"line {number} is longer than the limit of {MAX_EVENT_BYTES:,} bytes")
        text = decoded(line)
        if not text.strip():
            continue
        try:
            command, folder, named = _request(text)
            action = action_in(command, os.path.join(cwd, os.path.expanduser(folder)), named or shell)
            answer = verdict_object(action, decided_in_time(action, policy_in(action.cwd)))
        except (ValueError, RecursionError, Failure, _policy.PolicyError) as error:
            answer = {"verdict": "block", "findings": [], "error": f"line {number}: {error}"}
        status = max(status, 2 if "error" in answer else answer["verdict"] != "allow")
        say_json(answer)
    return int(status)


def _request(text: str) -> tuple[str, str, str]:
    try:
        request = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON in UTF-8: {error.msg} at column {error.colno}") from None
    fields = request if isinstance(request, dict) else {}
    command, folder, shell = fields.get("command"), fields.get("cwd") or "", fields.get("shell") or ""
    if not (isinstance(command, str) and isinstance(folder, str) and isinstance(shell, str)):
        raise ValueError(
            'expected an object with a string "command" and, optionally, strings "cwd" and "shell"'
        )
    return command, folder, shell
