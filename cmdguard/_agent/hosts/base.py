"""What the hook and a host's adapter say to each other."""

from __future__ import annotations

from cmdguard._core.jsonio import dumps
from cmdguard._core.model import Action
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from typing import Any


class BadEvent(Exception):
    """The payload is not an event that can be judged. The message says what is wrong with it."""


class Event(NamedTuple):
    host: str
    kind: str  # "tool", "permission", "session-start", "compaction", "prompt" or "other"
    payload: dict[str, Any]
    action: Action | None = None  # None unless it is a call of a tool that we judge.
    session: str = ""
    call_id: str = ""  # The same for two hooks that are told of one call; empty if nothing tells calls apart.
    cwd: str = ""
    project: str = ""
    parent_id: str = ""  # The call that this event is a second report of.
    written: str | None = None  # The new text, for a tool that writes one whole file.


class Answer(NamedTuple):
    """What the guard wants; the adapter says it in the way that its host understands."""

    kind: str  # "pass", "notice" (a pass with one line to the user and the model), "ask", "block", ...
    text: str = ""  # The reason or the context. For a rewrite, the reason to give if it must be a block.
    command: str = ""  # The rewritten command.


class Reply(NamedTuple):
    status: int
    stdout: str = ""
    stderr: str = ""


def refuse(reason: str) -> Reply:
    """The block that every host obeys. Each reads a different part of it, and any key more breaks one."""
    verdict = {"decision": "block", "reason": reason}
    verdict |= {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return Reply(2, dumps(verdict) + "\n", reason + "\n")


def rewrite_note(answer: Answer) -> str:
    return f"cmdguard changed this command to: {answer.command}"


def say(**fields: object) -> Reply:
    return Reply(0, dumps(fields) + "\n")


def say_specific(event_name: str, **fields: object) -> Reply:
    """Claude Code's envelope, which most other hosts have copied."""
    return say(hookSpecificOutput={"hookEventName": event_name, **fields})
