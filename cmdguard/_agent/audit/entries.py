"""What the log says of one call, and the line that says it. docs/audit.md describes the format."""

from __future__ import annotations

import time

from cmdguard._agent.audit import facts
from cmdguard._agent.audit.dialects import dialect_of
from cmdguard._agent.audit.redaction import Redactor
from cmdguard._core import jsonio
from cmdguard._core.model import Opaque
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._agent.audit.records import LoggedFinding, Record
    from cmdguard._agent.hosts import Event
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Action, Decision, Finding
    from cmdguard._policy import Policy

VERSION = 1
MAX_COMMAND_LENGTH = 32_000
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
    policy: Policy | None = None  # None if it could not be loaded.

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
    event, decision = entry.event, entry.decision
    redact = Redactor(
        entry.policy.secrets if entry.policy else _built_in_secrets(), decision.calls if decision else ()
    )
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
        _add_action(record, event.action, redact)
    _add_notes(record, entry, redact)
    if decision:
        _add_decision(record, decision, redact)
    if event and event.action and decision and entry.facts and entry.policy:
        kept, is_complete = facts.recorded(event.action, decision, entry.facts, entry.policy, redact)
        if kept:
            record["facts"] = kept
        if not is_complete:
            record["facts_incomplete"] = True
    if environ.get("CMDGUARD_PROBE"):
        record["probe"] = True
    return (jsonio.dumps({key: record.get(key) for key in _ORDER if key in record}) + "\n").encode()


def _built_in_secrets() -> Mapping[str, tuple[str, ...]]:
    from cmdguard._policy.loading.shipped import secret_marks

    return secret_marks()


def _add_action(record: Record, action: Action, redact: Redactor) -> None:
    record["cwd"], record["project"], record["home"] = action.cwd, action.project, action.home
    record["command"] = redact(action.command[:MAX_COMMAND_LENGTH])
    if len(action.command) > MAX_COMMAND_LENGTH:
        record["truncated"] = True
    if action.files:
        record["files"] = action.files
    # Its headers name the files, and nothing else in a patch bears on the verdict.
    if headers := [line for line in action.patch.split("\n") if line.startswith("*** ")]:
        record["patch"] = "\n".join(headers)[:MAX_COMMAND_LENGTH]
    if action.env:
        record["env"] = {
            name: redact(f"{name}={value[:1000]}").partition("=")[2] for name, value in action.env[:100]
        }
    if (dialect := dialect_of(action.texts[0])) != "bash":
        record["dialect"] = dialect
    if action.tool:
        record["tool"] = action.tool
    if action.running:
        record["running"] = action.running  # It is redacted where it is remembered.
    room, also = MAX_COMMAND_LENGTH, []
    for text in action.also:
        if room > 0:
            also.append((dialect_of(text), redact(text.source[:room])))
        room -= len(text.source) + 1
    if also:
        record["also"] = also
    if room < 0:
        record["truncated"] = True


def _add_notes(record: Record, entry: Entry, redact: Redactor) -> None:
    if entry.id:
        record["id"], record["key"] = entry.id, entry.key
    if entry.rewritten:
        record["rewritten"] = redact(entry.rewritten[:MAX_COMMAND_LENGTH])
    if entry.checkpoint:
        record["checkpoint"] = entry.checkpoint
    if entry.error:
        record["error"] = redact(entry.error[:MAX_COMMAND_LENGTH])


def _add_decision(record: Record, decision: Decision, redact: Redactor) -> None:
    record["rules"] = list(dict.fromkeys([finding.rule for finding in decision.findings]))
    if decision.findings:
        record["findings"] = [_finding(finding, redact) for finding in decision.findings[:_MAX_FINDINGS]]
    gaps = [
        (effect.detail, site)
        for effect, site in decision.effects
        if type(effect) is Opaque and effect.why == "unread-script"
    ]
    if gaps:
        record["gaps"] = [
            redact(f"{site.file}:{site.line}: {detail}" if site.file else detail)
            for detail, site in gaps[:_MAX_GAPS]
        ]


def _finding(finding: Finding, redact: Redactor) -> LoggedFinding:
    return {
        "rule": finding.rule,
        "verdict": finding.verdict,
        "reason": redact(finding.reason),
        "instead": redact(finding.instead),
        "managed": finding.locked,
    }
