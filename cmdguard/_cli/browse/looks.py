"""How each thing is worded and coloured. All is escaped `Text`: Textual would read a `str` as markup."""

from __future__ import annotations

import io
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout

import click
from rich.text import Text

from cmdguard._agent.audit.records import LogLine
from cmdguard._agent.checkpoints.history import FileChange
from cmdguard._cli import why
from cmdguard._cli.browse.timeline import CallRow
from cmdguard._cli.records import name_of
from cmdguard._core import places
from cmdguard._core.platform import portable
from cmdguard._core.text import counted, excerpt, printable
from cmdguard._core.wildcards import is_within

_LOST, _BACK, _PAST = Text("LOST", "bold red"), Text("back", "green"), Text("lost", "dim")
_STOPS = {"stopped": "STOP", "asked": "ASK", "rewritten": "SWAP", "audited": "warn"}
_DIFF = {"+": "green", "-": "red", "@": "cyan", "(": "italic"}


def with_headings(calls: list[CallRow]) -> Iterator[CallRow | Text]:
    """A heading for each session, and for each day. An undo, or a change between calls, has no session."""
    last, session = None, next((call.session for call in calls if call.session), "")
    for call in calls:
        day, session = time.strftime("%b %d", time.localtime(call.time)), call.session or session
        if (day, session) != last:
            yield Text(f"{day}  session {excerpt(session, 60)}" if session else day, "bold cyan")
        last = day, session
        yield call


def call_row(call: CallRow, width: int) -> Text:
    if losses := [change for change in call.changes if change.is_loss]:
        marks = [_mark(call, change) for change in losses]
        mark = next(each for each in (_LOST, _PAST, _BACK) if each in marks)
    else:
        mark = Text(_STOPS.get(call.stop["outcome"], "") if call.stop else "", "bold yellow")
    clock = time.strftime("%H:%M", time.localtime(call.time))
    return Text.assemble((clock, "dim"), " ", mark, " " * (5 - len(mark)), _command(call, width + 20))


def _command(call: CallRow, width: int) -> Text:
    return Text(excerpt(call.command, width)) if call.command else Text("(between two calls)", "italic dim")


def _mark(call: CallRow, change: FileChange) -> Text:
    if call.is_lost(change):
        return _LOST
    return _BACK if change.before and change.before.notice == "undone" else _PAST


def change_row(call: CallRow, change: FileChange, project: str, width: int) -> Text:
    mark = Text.assemble(_mark(call, change) if change.is_loss else "    ", " ")
    row = Text.assemble(mark if call.has_losses else "", (f"{change.what:9} ", "dim"))
    return row.append(ending(name_of(change.version, project), width - len(row)))


def ending(name: str, width: int) -> str:
    """Of a path, the end says most."""
    return name if len(name) <= width else "…" + name[len(name) - width + 1 :]


def headline(project: str, calls: list[CallRow], width: int) -> Text:
    lost = sum(bool(call.lost) for call in calls)
    news = f"{counted(lost, 'call')} lost work" if lost else ""
    home = portable(places.home(os.environ))
    name = f"~{project.removeprefix(home)}" if is_within(project, home) and home != "/" else project
    place = ending(printable(name), max(width - len(news) - 14, 10))
    return Text.assemble(("cmdguard", "bold"), "  ", place, "  ", (news, "bold red"))


def about(call: CallRow) -> Text:
    return _command(call, 400)


def label(call: CallRow) -> Text:
    name = call.checkpoint.id if call.checkpoint else call.stop.get("id", "") if call.stop else ""
    return Text(f"{time.strftime('%H:%M:%S', time.localtime(call.time))}  {printable(name)}".strip())


def diff(lines: Iterable[str]) -> Text:
    return Text("\n").join(Text(line.expandtabs(4), _DIFF.get(line[:1], "")) for line in lines)


def reasons(stop: LogLine) -> Text:
    parts = [Text(printable(stop["error"]))] if "error" in stop else []
    for finding in stop.get("findings", ()):
        parts.append(Text(f"{printable(finding['verdict'])} [{printable(finding['rule'])}]", "bold yellow"))
        parts.append(Text(printable(finding["reason"]) + "\n"))
        if instead := finding.get("instead"):
            parts.append(Text.assemble(("Instead: ", "bold"), printable(instead) + "\n"))
    return Text("\n").join(parts)


def printed(lines: Iterable[str]) -> Text:
    """Lines that a command would print, which are escaped and coloured already."""
    return Text.from_ansi("\n".join(lines))


def decision(stop: LogLine) -> Text:
    with redirect_stdout(io.StringIO()) as output, click.Context(why.why, color=True):
        why.describe(stop)
    return printed([output.getvalue()])
