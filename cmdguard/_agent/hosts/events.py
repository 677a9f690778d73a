"""What the hook and a host say to each other."""

from __future__ import annotations

from cmdguard._core.model import Action
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Literal

    JsonObject = Mapping[str, object]
    # "tool" and "permission" come before a call, and only they can stop anything. "after" is a call's end.
    EventKind = Literal[
        "tool", "permission", "after", "session-start", "compaction", "prompt", "turn-end", "other"
    ]
    AnswerKind = Literal["pass", "notice", "context", "ask", "block", "rewrite"]


class BadEvent(Exception):
    """The payload is not an event that can be judged. The message says what is wrong with it."""


class ForeignCall(NamedTuple):
    """A call of a tool that is not the host's own. Only the policy can say what it does."""

    name: str
    arguments: object
    place: Action  # Its folder, project and home, with nothing to do.


class Terminal(NamedTuple):
    """The shell that a call runs in or types into, on a host whose shells can outlive a call."""

    id: str  # Empty if the call does not say.
    keeps_folder: bool  # The call starts where the last one ended, and the host does not say where.
    is_new: bool = False


class Event(NamedTuple):
    host: str
    kind: EventKind
    payload: JsonObject
    action: Action | None = None  # None unless it is a call of a tool that we judge.
    session: str = ""
    call_id: str = ""  # The host's id for the call, the same before and after it; empty if it gives none.
    cwd: str = ""
    project: str = ""
    parent_id: str = ""  # The call that this event is a second report of.
    written: str | None = None  # The new text, for a tool that writes one whole file.
    name: str = ""  # The host's own name for the event.
    is_certain: bool = False  # Whether no other host can have sent it.
    arguments: JsonObject | None = None  # Those of a call whose `command` can be rewritten.
    foreign: ForeignCall | None = None
    terminal: Terminal | None = None
    sender: str = ""  # The name that an agent which is none of the hosts gives itself.
    report_id: str = ""  # The same for two hooks that get this one event: the call's id, or else the time.
    leaves_running: bool = False  # The call goes on in the background after the host reports its end.


class Answer(NamedTuple):
    """What the guard wants. A "notice" is a pass with one line for the user and the model."""

    kind: AnswerKind
    text: str = ""  # The reason, notice or context. For a rewrite, the reason to give if it must be a block.
    command: str = ""  # The rewritten command.


class Reply(NamedTuple):
    status: int
    stdout: str = ""
    stderr: str = ""
