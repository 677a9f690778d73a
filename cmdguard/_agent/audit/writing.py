"""Writing the audit log: one JSON line for each decision. docs/audit.md describes the format."""

from __future__ import annotations

import fcntl
import os
import time

from cmdguard._agent.audit.redaction import redacted
from cmdguard._core import jsonio, places
from cmdguard._core.model import Opaque
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from cmdguard._agent.hosts import Event
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Action, Decision

VERSION = 1
MAX_LOG_BYTES = 25_000_000
MAX_COMMAND_LENGTH = 32_000
MAX_FACTS_LENGTH = 64_000
_MAX_FINDINGS = 20


def log_files(environ: Mapping[str, str]) -> tuple[str, str]:
    """The older half of the log, and the half that is being written."""
    folder = places.state_dir(environ)
    return f"{folder}/log.1.jsonl", f"{folder}/log.jsonl"


def append(entry: dict[str, Any], event: Event | None, environ: Mapping[str, str]) -> None:
    record = {"version": VERSION, "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}
    record |= {"host": event.host if event else "", "session": event.session[:200] if event else ""}
    record |= _action(event.action) if event and event.action else {"cwd": "", "command": ""}
    record |= {"rules": [], **{key: value for key, value in entry.items() if isinstance(value, str)}}
    record |= {
        key: redacted(entry[key][:MAX_COMMAND_LENGTH]) for key in ("error", "rewritten") if key in entry
    }
    if "decision" in entry:
        record |= _decision(entry["decision"]) | _facts(entry["facts"])
    if environ.get("CMDGUARD_PROBE"):
        record["probe"] = True
    _write((jsonio.dumps(record) + "\n").encode(), *log_files(environ))


def _action(action: Action) -> dict[str, Any]:
    fields: dict[str, Any] = {"cwd": action.cwd, "project": action.project, "home": action.home}
    fields["command"] = redacted(action.command[:MAX_COMMAND_LENGTH])
    optional = {
        "truncated": len(action.command) > MAX_COMMAND_LENGTH,
        "files": action.files,
        # Its headers name the files, and nothing else in a patch bears on the verdict.
        "patch": "\n".join([line for line in action.patch.split("\n") if line.startswith("*** ")])[
            :MAX_COMMAND_LENGTH
        ],
        "env": {
            name: redacted(f"{name}={value[:1000]}").partition("=")[2] for name, value in action.env[:100]
        },
        "dialect": "" if action.dialect == "bash" else action.dialect,
    }
    return fields | {key: value for key, value in optional.items() if value}


def _decision(decision: Decision) -> dict[str, Any]:
    findings = [
        {
            "rule": f.rule,
            "verdict": f.verdict,
            "reason": redacted(f.reason),
            "instead": f.instead,
            "managed": f.locked,
        }
        for f in decision.findings[:_MAX_FINDINGS]
    ]
    gaps = [
        redacted(f"{site.file}:{site.line}: {effect.detail}" if site.file else effect.detail)
        for effect, site in [
            (e, s) for e, s in decision.effects if type(e) is Opaque and e.why == "unread-script"
        ][:5]
    ]
    rules = list(dict.fromkeys([finding.rule for finding in decision.findings]))
    return {"rules": rules} | ({"findings": findings} if findings else {}) | ({"gaps": gaps} if gaps else {})


def _facts(facts: Facts) -> dict[str, Any]:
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
    return ({"facts": kept} if kept else {}) | ({"facts_incomplete": True} if room < 0 else {})


def _write(line: bytes, older: str, path: str) -> None:
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK
    if not os.path.exists(path):
        places.make_private_folder(os.path.dirname(path))
    while True:
        with open(os.open(path, flags, 0o600), "ab", buffering=0) as log:
            fcntl.flock(log, fcntl.LOCK_EX)
            status = os.fstat(log.fileno())
            if not os.path.exists(path) or os.stat(path).st_ino != status.st_ino:
                continue  # Another hook has just turned the log over.
            if status.st_size > MAX_LOG_BYTES:
                os.replace(path, older)
                continue
            # After a write that a full disk cut short, start on a new line.
            is_torn = status.st_size and os.pread(log.fileno(), 1, status.st_size - 1) != b"\n"
            log.write(b"\n" + line if is_torn else line)
            return
