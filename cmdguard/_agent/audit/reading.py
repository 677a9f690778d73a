"""Reading the audit log, and judging its calls again."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from cmdguard._agent.audit import entries, writing
from cmdguard._agent.audit.dialects import text_in
from cmdguard._agent.audit.records import Record
from cmdguard._analysis.facts import Facts, nothing
from cmdguard._core.model import Action, Decision
from cmdguard._policy import Policy
from cmdguard._policy.judge import judge

if TYPE_CHECKING:
    from cmdguard._analysis.facts import Question

_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, RecursionError)
_HOST = re.compile(rb'"host": "([^"]+)"')
_TEXTS = ("time", "host", "session", "cwd", "command", "verdict", "outcome")
_SETTLED_BY_SPELLING = ("resolve", "spelling", "work_trees")
_REFINING = ("variable", "configured", "made_in_session", "is_draft", "clones")
_OPTIONAL: dict[str, type] = {
    **dict.fromkeys(
        ("id", "key", "project", "home", "patch", "dialect", "error", "rewritten", "checkpoint"), str
    ),
    **dict.fromkeys(("tool", "running"), str),
    **dict.fromkeys(("files", "also", "findings", "gaps", "facts"), list),
    "env": dict,
}


def records(environ: Mapping[str, str], warn: Callable[[str], None]) -> Iterator[Record]:
    """The decisions, oldest first, without those that `doctor` provoked."""
    for path in filter(os.path.isfile, writing.log_files(environ)):
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):
                try:
                    record = _checked(json.loads(line)) if line.strip() else None
                except _DAMAGE as error:
                    problem = error if isinstance(error, _Newer) else "it is torn or damaged"
                    warn(f"skipped line {number} of {path}: {problem}")
                    continue
                if record and not record.get("probe"):
                    yield record


def last_calls(environ: Mapping[str, str]) -> dict[str, datetime]:
    """When each host last had a call judged. Of a full log, only a few lines are parsed."""
    found: dict[str, datetime] = {}
    for path in filter(os.path.isfile, reversed(writing.log_files(environ))):
        for line in reversed(Path(path).read_bytes().split(b"\n")):
            host = _HOST.search(line, 0, 300)
            if (
                host
                and host[1].decode(errors="replace") not in found
                and not line.endswith(b'"probe": true}')
            ):
                with suppress(*_DAMAGE):
                    record = _checked(json.loads(line))
                    found.setdefault(record["host"], moment(record))
    return found


class _Newer(ValueError):
    pass


def _checked(record: Record) -> Record:
    """Raises unless the JSON has the types that it is given here."""
    if record["version"] > entries.VERSION:
        raise _Newer(f"it has version {record['version']}, which needs a newer cmdguard")
    texts = [*map(record.get, _TEXTS), *record["rules"], *record.get("gaps", ())]
    for finding in record.get("findings", ()):
        texts += [finding["rule"], finding["verdict"], finding["reason"]]
    texts += [text for op, path in record.get("files", ()) for text in (op, path)]
    texts += [text for dialect, code in record.get("also", ()) for text in (dialect, code)]
    wrong = [key for key, kind in _OPTIONAL.items() if not isinstance(record.get(key, kind()), kind)]
    if wrong or not all(isinstance(text, str) for text in texts) or moment(record).tzinfo is None:
        raise ValueError
    _recorded_facts(record)
    return record


def moment(record: Record) -> datetime:
    return datetime.fromisoformat(record["time"])


def subject(record: Record) -> str:
    """The command, or what a file tool was to change."""
    changes = [f"{op} {path}" for op, path in record.get("files", ())]
    command = "\n".join([record["command"], *(text for _, text in record.get("also", ()))])
    text = command or ", ".join(changes) or record.get("patch") or record.get("error", "")
    return f"{record['tool']}: {text}" if "tool" in record else text


def replayed(record: Record, policy: Policy) -> tuple[Decision, bool]:
    """The decision on the recorded facts, and whether it had all that it asked for."""
    recorded = _recorded_facts(record)
    facts = Facts(lambda question: recorded.get(question, nothing(question)))
    first = text_in(record.get("dialect", "bash"), record["command"])
    also = [text_in(dialect, source) for dialect, source in record.get("also", ())]
    action = Action(
        record["command"],
        record["cwd"],
        record.get("project", ""),
        record.get("home", ""),
        tuple(record.get("env", {}).items()),
        tuple((op, path) for op, path in record.get("files", ())),
        record.get("patch", ""),
        tool=record.get("tool", ""),
        destroys=not all(text.languages for text in (first, *also)),
        running=record.get("running", ""),
    ).with_texts(first, *also)
    decision = judge(action, policy, facts)
    missing = [question for question in facts.answers if question not in recorded]
    is_same = decision.verdict == record["verdict"]
    guessed = [q for q in missing if q[0] not in _SETTLED_BY_SPELLING and not (is_same and _only_refines(q))]
    return decision, not (guessed or record.get("truncated") or record.get("facts_incomplete"))


def _only_refines(question: Question) -> bool:
    """Release 0.1.0 asked none of these, and without their answers a verdict is what it was then."""
    return question[0] in _REFINING or (question[0] == "kind" and str(question[1]).endswith("/.git"))


def _recorded_facts(record: Record) -> dict[object, object]:
    return {_frozen(question): _frozen(answer) for question, answer in record.get("facts", ())}


def _frozen(value: object) -> object:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
