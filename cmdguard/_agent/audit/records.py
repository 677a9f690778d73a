"""A line of the log, as JSON has it. docs/audit.md says what each field means."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

Act = Literal["allow", "trust", "undo"]


class LoggedFinding(TypedDict):
    rule: str
    verdict: str
    reason: str
    instead: NotRequired[str]
    managed: NotRequired[bool]


class LogLine(TypedDict):
    version: int
    time: str
    host: str
    user: NotRequired[str]
    machine: NotRequired[str]
    release: NotRequired[str]
    policy: NotRequired[str]
    session: str
    call: NotRequired[str]
    cwd: str
    project: NotRequired[str]
    home: NotRequired[str]
    act: NotRequired[Act]
    command: str
    truncated: NotRequired[bool]
    files: NotRequired[Sequence[tuple[str, str]]]
    patch: NotRequired[str]
    env: NotRequired[dict[str, str]]
    dialect: NotRequired[str]
    also: NotRequired[Sequence[tuple[str, str]]]
    tool: NotRequired[str]
    running: NotRequired[str]
    rules: list[str]
    verdict: str
    outcome: str
    id: NotRequired[str]
    key: NotRequired[str]
    stop: NotRequired[str]
    rewritten: NotRequired[str]
    checkpoint: NotRequired[str]
    error: NotRequired[str]
    findings: NotRequired[list[LoggedFinding]]
    gaps: NotRequired[list[str]]
    facts: NotRequired[Sequence[tuple[Sequence[object], object]]]
    facts_incomplete: NotRequired[bool]
    probe: NotRequired[bool]
