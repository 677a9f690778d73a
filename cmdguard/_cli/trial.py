"""`cmdguard trial`."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import click

from cmdguard._agent.audit.reading import subject
from cmdguard._agent.transcripts.finding import HOST_NAMES, transcripts_in, usual_transcripts
from cmdguard._agent.transcripts.judging import Stop, TrialSetup, outcomes, policy_for
from cmdguard._agent.transcripts.reading import PastCall, TranscriptReader
from cmdguard._agent.transcripts.tally import RuleTally, Tally
from cmdguard._cli.common import Failure, coloured, json_option, page, policy_option, since_option
from cmdguard._core.text import counted, excerpt, printable

_FACTS = (
    "The facts are today's: each call was judged in its folder as that is now, "
    "with all uncommitted content taken for the user's."
)
_CALLS_BETWEEN_REPORTS = {True: 500, False: 10_000}  # By whether a terminal shows them.
_INDENT = " " * 11


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--host",
    "hosts",
    multiple=True,
    type=click.Choice(HOST_NAMES, case_sensitive=False),
    help="Only this host's calls. May be repeated.",
)
@since_option
@policy_option
@json_option
def trial(
    paths: tuple[Path, ...],
    hosts: tuple[str, ...],
    since: datetime | None,
    policy_file: str | None,
    as_json: bool,
) -> None:
    """Show what cmdguard would have stopped in your agents' past sessions.

    It reads the transcripts that the hosts keep, or those in PATHS. Nothing is run, and nothing is stored.
    """
    hosts = tuple(dict.fromkeys(hosts)) or HOST_NAMES
    files = transcripts_in(paths) if paths else usual_transcripts(hosts, os.environ)
    reader, tally = TranscriptReader(), Tally()
    with tempfile.TemporaryDirectory(prefix="cmdguard-trial-") as scratch:
        setup = TrialSetup(policy_file, scratch)
        policy_for(setup, scratch)  # A broken policy is refused before anything is printed.
        stops = _stops(setup, _calls(files, reader, hosts, since), tally)
        if as_json:
            _say_json(stops, setup, len(files), reader, tally)
        else:
            for _ in stops:
                pass
            page(_report(setup, len(files), reader, tally))
    if paths and reader.torn_lines and not reader.whole_lines:
        raise Failure("No line there is a transcript's. Each must be a JSON object, in UTF-8.")
    if paths and reader.unread:
        raise SystemExit(2)


def _calls(
    files: list[Path], reader: TranscriptReader, hosts: tuple[str, ...], since: datetime | None
) -> Iterator[PastCall]:
    """A call with no time of its own, as Cursor's, is as old as its transcript."""
    is_terminal, count = sys.stderr.isatty(), 0
    for number, file in enumerate(files, 1):
        is_old = since is not None and _changed(file) < since.timestamp()
        if is_old and file.suffix != ".db":  # A database's latest calls may be in a file beside it.
            continue
        for call in reader.calls(file):
            if call.host in hosts and not (since and call.time and call.time < since):
                yield call
            if (count := count + 1) % _CALLS_BETWEEN_REPORTS[is_terminal] == 0:
                progress = f"Read {count:,} calls, in transcript {number:,} of {len(files):,}"
                click.echo(progress + ("\r" if is_terminal else "\n"), nl=False, err=True)
    if is_terminal:
        click.echo("\x1b[K", nl=False, err=True)


def _changed(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except OSError:
        return float("inf")  # Reading it then says what is wrong.


def _stops(setup: TrialSetup, calls: Iterator[PastCall], tally: Tally) -> Iterator[Stop]:
    for outcome in outcomes(setup, calls):
        tally.add(outcome)
        if outcome.stop:
            yield outcome.stop


def _say_json(
    stops: Iterator[Stop], setup: TrialSetup, transcripts: int, reader: TranscriptReader, tally: Tally
) -> None:
    """Each stop is printed as it is found, so that none has to be kept."""
    click.echo('{"stops": [', nl=False)
    for number, stop in enumerate(stops):
        click.echo(", " * bool(number) + json.dumps(_stop_object(stop)), nl=False)
    rules = [
        {"rule": each.rule, "verdict": each.verdict, "stops": each.stops, "liftable": each.liftable}
        | {"examples": [example._asdict() for example in each.examples(setup)]}
        for each in tally.rules
    ]
    totals = {
        "calls": tally.hosts.total(),
        "hosts": tally.hosts,
        "rules": rules,
        "transcripts": transcripts,
        "torn_lines": reader.torn_lines,
        "unread": {str(path): why for path, why in reader.unread.items()},
        "unjudged": tally.unjudged,
        "in_missing_folders": tally.in_missing_folders,
        "note": _FACTS,
    }
    click.echo("], " + json.dumps(totals)[1:])


def _stop_object(stop: Stop) -> dict[str, object]:
    call, record = stop.call, stop.record
    return {
        "time": call.time and call.time.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "host": call.host,
        "session": record["session"],
        "transcript": call.transcript,
        "cwd": record["cwd"],
        "command": subject(record),
        "verdict": record["verdict"],
        "rule": record["rules"][0],
        "rules": record["rules"],
        "reason": record["findings"][0]["reason"],
        "liftable": stop.is_liftable,
    }


def _report(setup: TrialSetup, transcripts: int, reader: TranscriptReader, tally: Tally) -> Iterator[str]:
    calls, stops = tally.hosts.total(), tally.verdicts.total()
    hosts = ", ".join(f"{host} {count:,}" for host, count in tally.hosts.most_common())
    yield f"{counted(calls, 'call')} in {counted(transcripts, 'transcript')}" + (
        f" ({hosts})." if hosts else "."
    )
    if not transcripts:
        yield "If yours are elsewhere, name their files or folders."
    if calls:
        verdicts = f": {tally.verdicts['block']:,} blocked and {tally.verdicts['ask']:,} asked about"
        yield f"cmdguard would have stopped {stops:,}, or {stops / calls:.2%}{verdicts if stops else ''}."
    for rule in tally.rules:
        yield ""
        yield from _rule(setup, rule)
    if notes := list(_notes(reader, tally)):
        yield ""
        yield from map(printable, notes)


def _rule(setup: TrialSetup, rule: RuleTally) -> Iterator[str]:
    lifted = (
        f"  (the hook lets {rule.liftable:,} pass if nothing of the user's is lost)" if rule.liftable else ""
    )
    yield f"{rule.stops:9,}  {coloured(rule.verdict)} {printable(rule.rule)}{lifted}"
    for example in rule.examples(setup):
        command, project = excerpt(example.command, 90), excerpt(example.project, 60)
        yield f"{_INDENT}{example.times:,} x {command}  in {project}"
        if example.exception:
            lines = ["If that is meant, add to your policy:", *example.exception.splitlines()]
            yield from (f"{_INDENT}    {printable(line)}" for line in lines)
        elif example.why_none:
            yield f"{_INDENT}    No exception: {printable(example.why_none)}."


def _notes(reader: TranscriptReader, tally: Tally) -> Iterator[str]:
    if tally.hosts:
        yield _FACTS
    if tally.in_missing_folders:
        missing = counted(tally.in_missing_folders, "call")
        yield f"The folder of {missing} is gone or was not recorded, so no files were seen there."
    if reader.torn_lines:
        yield f"Skipped {counted(reader.torn_lines, 'torn line')}."
    for problem, count in tally.unjudged.most_common():
        yield f"Could not judge {counted(count, 'call')}: {problem}"
    for path, why in reader.unread.items():
        yield f"Could not read {path}: {why}"
