"""What the log says of one call, and the line that says it. docs/audit.md describes the format."""

from __future__ import annotations

import sys
import time

from cmdguard import _policy
from cmdguard._agent import audit
from cmdguard._agent.audit import recording
from cmdguard._agent.audit.redaction import MARK, Redactor
from cmdguard._core import jsonio, places
from cmdguard._core.limits import MAX_LOGGED_LENGTH
from cmdguard._core.model import Opaque, Text
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._agent.audit.records import Act, LoggedFinding, LogLine
    from cmdguard._agent.hosts import Event
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Action, Decision, Finding
    from cmdguard._policy import Policy

VERSION = 1
_MAX_FINDINGS = 20
_MAX_GAPS = 5
_MAX_ID_LENGTH = 200
_ORDER = """version time host user machine release policy session call cwd project home act command truncated
files patch env dialect also tool running rules verdict outcome id key stop rewritten checkpoint error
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
    marks = entry.policy.secrets if entry.policy else _built_in_secrets()
    redact = Redactor(marks, decision.calls if decision else (), environ)
    record = _begun(entry.verdict, entry.outcome, entry.policy, environ)
    if event:
        record["host"] = (event.sender or event.host)[:_MAX_ID_LENGTH]
        record["session"] = event.session[:_MAX_ID_LENGTH]
        record["call"] = event.call_id[:_MAX_ID_LENGTH]
    if event and event.action:
        _add_action(record, event.action, redact)
    if event and event.action and decision and entry.facts and entry.policy:
        kept, is_complete = recording.recorded(event.action, decision, entry.facts, entry.policy, redact)
        if kept:
            record["facts"] = kept
        if not is_complete:
            record["facts_incomplete"] = True
    elif decision:
        record["facts_incomplete"] = True
    _add_notes(record, entry, redact)
    if decision:
        _add_decision(record, decision, redact)
    if environ.get("CMDGUARD_PROBE"):
        record["probe"] = True
    return _encoded(record)


def log_act(act: Act, command: str, environ: Mapping[str, str], *, stop_id: str = "") -> None:
    """Leave a line for what was just done with cmdguard's own `command`, in the current folder."""
    try:
        policy = _policy.load(os.getcwd(), environ)
    except (_policy.PolicyError, OSError):
        policy = None
    try:
        record = _begun("allow", "done", policy, environ)
        record["act"], record["cwd"] = act, os.getcwd()
        record["command"] = command[:MAX_LOGGED_LENGTH]
        if stop_id:
            record["stop"] = stop_id
        audit.append(_encoded(record), environ)
    except OSError:
        pass  # A log that cannot be written undoes nothing.


def _begun(verdict: str, outcome: str, policy: Policy | None, environ: Mapping[str, str]) -> LogLine:
    """The fields that every line has."""
    return {
        "version": VERSION,
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "host": "",
        "user": _user(environ),
        "machine": _machine(environ),
        "release": places.RELEASE,
        "policy": policy.digest if policy else "",
        "session": "",
        "call": "",
        "cwd": "",
        "command": "",
        "rules": [],
        "verdict": verdict,
        "outcome": outcome,
    }


def _user(environ: Mapping[str, str]) -> str:
    """As `getpass.getuser`, which is slow to import. The list of accounts may be a network away."""
    name = environ.get("LOGNAME") or environ.get("USER") or environ.get("USERNAME", "")
    if name or sys.platform == "win32":
        return name[:_MAX_ID_LENGTH]
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def _machine(environ: Mapping[str, str]) -> str:
    if sys.platform == "win32":
        return environ.get("COMPUTERNAME", "")
    return os.uname().nodename


def _encoded(record: LogLine) -> bytes:
    return (jsonio.dumps({key: record.get(key) for key in _ORDER if key in record}) + "\n").encode()


def _built_in_secrets() -> Mapping[str, tuple[str, ...]]:
    from cmdguard._policy.loading.shipped import secret_marks

    return secret_marks()


def _add_action(record: LogLine, action: Action, redact: Redactor) -> None:
    record["cwd"], record["project"], record["home"] = action.cwd, action.project, action.home
    record["command"] = redact(action.command[:MAX_LOGGED_LENGTH])
    if len(action.command) > MAX_LOGGED_LENGTH:
        record["truncated"] = True
    if action.files:
        record["files"] = action.files
    # Its headers name the files, and nothing else in a patch bears on the verdict.
    if headers := [line for line in action.patch.split("\n") if line.startswith("*** ")]:
        record["patch"] = "\n".join(headers)[:MAX_LOGGED_LENGTH]
    if action.env:
        record["env"] = {name: _variable(name, value[:1000], redact) for name, value in action.env[:100]}
    if (dialect := _dialect_of(action.texts[0])) != "bash":
        record["dialect"] = dialect
    if action.tool:
        record["tool"] = action.tool
    if action.running:
        record["running"] = action.running  # It is redacted where it is remembered.
    room, also = MAX_LOGGED_LENGTH, []
    for text in action.also:
        if room > 0:
            also.append((_dialect_of(text), redact(text.source[:room])))
        room -= len(text.source) + 1
    if also:
        record["also"] = also
    if room < 0:
        record["truncated"] = True


def _dialect_of(text: Text) -> str:
    """In which way a text is read: "zsh", "powershell|bash", "typed", "destroy"."""
    names = ["typed" if text.is_typed and name == "bash" else name for name in text.languages]
    return "|".join(names) or "destroy"


def text_in(dialect: str, source: str) -> Text:
    """The way back from a line's `dialect`."""
    names = dialect.split("|")
    languages = tuple(["bash" if name == "typed" else name for name in names if name != "destroy"])
    return Text(source, languages, "typed" in names)


def _variable(name: str, value: str, redact: Redactor) -> str:
    shown = redact(f"{name}={value}").partition("=")[2]
    return MARK if shown.startswith(MARK) else shown  # A password may have spaces in it.


def _add_notes(record: LogLine, entry: Entry, redact: Redactor) -> None:
    if entry.id:
        record["id"], record["key"] = entry.id, entry.key
    if entry.rewritten:
        record["rewritten"] = redact(entry.rewritten[:MAX_LOGGED_LENGTH])
    if entry.checkpoint:
        record["checkpoint"] = entry.checkpoint
    if entry.error:
        record["error"] = redact.derived(entry.error[:MAX_LOGGED_LENGTH])


def _add_decision(record: LogLine, decision: Decision, redact: Redactor) -> None:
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
            redact.derived(f"{site.file}:{site.line}: {detail}" if site.file else detail)
            for detail, site in gaps[:_MAX_GAPS]
        ]


def _finding(finding: Finding, redact: Redactor) -> LoggedFinding:
    return {
        "rule": finding.rule,
        "verdict": finding.verdict,
        "reason": redact.derived(finding.reason),
        "instead": redact.derived(finding.instead),
        "managed": finding.locked,
    }
