"""What the log says of one call, and the line that says it. docs/audit.md describes the format."""

from __future__ import annotations

import time

from cmdguard._agent.audit.redaction import redacted
from cmdguard._core import jsonio
from cmdguard._core.model import Opaque
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._agent.audit.records import LoggedFinding, Record
    from cmdguard._agent.hosts import Event
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Action, Decision, Finding

VERSION = 1
MAX_COMMAND_LENGTH = 32_000
MAX_FACTS_LENGTH = 64_000
_MAX_FINDINGS = 20
_MAX_GAPS = 5
_ORDER = """version time host session cwd project home command truncated files patch env dialect also tool
running rules verdict outcome id key rewritten checkpoint error
findings gaps facts facts_incomplete probe""".split()


class Entry(NamedTuple):
    event: Event | None  # None if the host's event was unusable.
    verdict: str
    outcome: str
    decision: Decision | None = None  # None if the call could not be judged; `error` then says why.
    facts: Facts | None = None
    id: str = ""
    key: str = ""
    rewritten: str = ""
    checkpoint: str = ""
    error: str = ""

    def with_notes(self, notes: Mapping[str, str]) -> Entry:
        """Add what became of the verdict."""
        return self._replace(
            outcome=notes.get("outcome", self.outcome),
            id=notes.get("id", ""),
            key=notes.get("key", ""),
            rewritten=notes.get("rewritten", ""),
            checkpoint=notes.get("checkpoint", ""),
        )


def line(entry: Entry, environ: Mapping[str, str]) -> bytes:
    event = entry.event
    record: Record = {
        "version": VERSION,
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "host": event.host if event else "",
        "session": event.session[:200] if event else "",
        "cwd": "",
        "command": "",
        "rules": [],
        "verdict": entry.verdict,
        "outcome": entry.outcome,
    }
    if event and event.action:
        _add_action(record, event.action)
    _add_notes(record, entry)
    if entry.decision:
        _add_decision(record, entry.decision)
    if entry.facts:
        _add_facts(record, entry.facts)
    if environ.get("CMDGUARD_PROBE"):
        record["probe"] = True
    return (jsonio.dumps({key: record.get(key) for key in _ORDER if key in record}) + "\n").encode()


def _add_action(record: Record, action: Action) -> None:
    record["cwd"], record["project"], record["home"] = action.cwd, action.project, action.home
    record["command"] = redacted(action.command[:MAX_COMMAND_LENGTH])
    if len(action.command) > MAX_COMMAND_LENGTH:
        record["truncated"] = True
    if action.files:
        record["files"] = action.files
    # Its headers name the files, and nothing else in a patch bears on the verdict.
    if headers := [line for line in action.patch.split("\n") if line.startswith("*** ")]:
        record["patch"] = "\n".join(headers)[:MAX_COMMAND_LENGTH]
    if action.env:
        record["env"] = {
            name: redacted(f"{name}={value[:1000]}").partition("=")[2] for name, value in action.env[:100]
        }
    if action.dialect != "bash":
        record["dialect"] = action.dialect
    if action.tool:
        record["tool"] = action.tool
    if action.running:
        record["running"] = action.running  # It is redacted where it is remembered.
    room, also = MAX_COMMAND_LENGTH, []
    for dialect, text in action.also:
        if room > 0:
            also.append((dialect, redacted(text[:room])))
        room -= len(text) + 1
    if also:
        record["also"] = also
    if room < 0:
        record["truncated"] = True


def _add_notes(record: Record, entry: Entry) -> None:
    if entry.id:
        record["id"], record["key"] = entry.id, entry.key
    if entry.rewritten:
        record["rewritten"] = redacted(entry.rewritten[:MAX_COMMAND_LENGTH])
    if entry.checkpoint:
        record["checkpoint"] = entry.checkpoint
    if entry.error:
        record["error"] = redacted(entry.error[:MAX_COMMAND_LENGTH])


def _add_decision(record: Record, decision: Decision) -> None:
    record["rules"] = list(dict.fromkeys([finding.rule for finding in decision.findings]))
    if decision.findings:
        record["findings"] = [_finding(finding) for finding in decision.findings[:_MAX_FINDINGS]]
    gaps = [
        (effect.detail, site)
        for effect, site in decision.effects
        if type(effect) is Opaque and effect.why == "unread-script"
    ]
    if gaps:
        record["gaps"] = [
            redacted(f"{site.file}:{site.line}: {detail}" if site.file else detail)
            for detail, site in gaps[:_MAX_GAPS]
        ]


def _finding(finding: Finding) -> LoggedFinding:
    return {
        "rule": finding.rule,
        "verdict": finding.verdict,
        "reason": redacted(finding.reason),
        "instead": finding.instead,
        "managed": finding.locked,
    }


def _add_facts(record: Record, facts: Facts) -> None:
    kept, room = [], MAX_FACTS_LENGTH
    for question, answer in facts.answers.items():
        if question[0] == "resolve" and answer == question[1]:
            continue  # As on an empty disk, which is what a replay supposes.
        if question[0] == "text" and answer:
            if len(answer[0]) > room:
                room = -1
                continue
            answer = (redacted(answer[0], file=question[1]), answer[1])
        if (size := len(jsonio.dumps((question, answer)))) <= room:
            kept.append((question, answer))
        room -= size
        if room < 0:
            break
    if kept:
        record["facts"] = kept
    if room < 0:
        record["facts_incomplete"] = True
