"""A host's event in, its reply out. Each host is one record in `known/`."""

from __future__ import annotations

from cmdguard._agent.hosts import known
from cmdguard._agent.hosts.events import Answer, BadEvent, Event, Reply
from cmdguard._agent.hosts.host import ARGUMENTS, COMMAND, EVENT, NOTE, REFUSAL, TEXT, filled
from cmdguard._agent.hosts.reading import read_event
from cmdguard._agent.hosts.senders import sender
from cmdguard._core.jsonio import dumps
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._agent.hosts.host import Host

__all__ = [
    "Answer",
    "BadEvent",
    "Event",
    "Reply",
    "carries_notice",
    "read",
    "reply",
    "unread",
    "without_result",
]


def read(payload: object, environ: Mapping[str, str]) -> Event:
    if not isinstance(payload, dict):
        raise BadEvent("the event is not a JSON object")
    name, is_certain = sender(payload, environ)
    return read_event(known.host(name), payload, is_certain, environ)


def unread(payload: object, environ: Mapping[str, str]) -> Event:
    """Stands for an event that could not be read, so that its host is still answered in its own form."""
    return Event(sender(payload if isinstance(payload, dict) else {}, environ)[0], "tool", {})


def without_result(start: bytes) -> bytes:
    """An event after a call, from its first bytes, cut off where the call's output begins. Else nothing."""
    for key in (b'"tool_response":', b'"toolResult":', b'"tool_output":'):
        if (position := start.find(key)) >= 0:
            return start[:position] + key + b" null}"
    return b""


def carries_notice(event: Event) -> bool:
    """Whether a notice in answer to this event reaches anyone. If not, it is dropped."""
    # Before a call, a reply in another host's form could count as a failure, and so as a block.
    return event.kind in (known.host(event.host).notices or ()) and (event.is_certain or event.kind != "tool")


def reply(event: Event | None, answer: Answer) -> Reply:
    """What the host cannot be trusted to obey becomes a block, or silence if nothing was to be stopped."""
    event = event or unread(None, {})
    host = known.host(event.host)
    if answer.kind == "notice" and host.notices and carries_notice(event):
        return _said(host, "notice", host.notices[event.kind], event, answer)
    kinds = _ways_to_say(event, answer)
    keys = [key for kind in kinds for key in (f"{kind} {event.name}", kind)]
    replies: dict[str, object] = {"pass": (), "block": REFUSAL, **(host.replies or {})}
    key = next(key for key in keys if key in replies)
    return _said(host, key, replies[key], event, answer)


def _ways_to_say(event: Event, answer: Answer) -> tuple[str, ...]:
    """The kinds of reply that would do, the best first."""
    if event.kind not in ("tool", "permission"):
        briefs = answer.kind == "context" and event.kind in ("session-start", "compaction")
        return ("context", "pass") if briefs else ("pass",)
    if answer.kind in ("pass", "context", "notice"):
        return ("pass",)
    can_rewrite = event.kind == "tool" and event.arguments is not None
    if event.is_certain and (answer.kind == "ask" or (answer.kind == "rewrite" and can_rewrite)):
        return answer.kind, "block"
    return ("block",)


def _said(host: Host, key: str, form: object, event: Event, answer: Answer) -> Reply:
    values = {
        TEXT: answer.text,
        COMMAND: answer.command,
        ARGUMENTS: {**(event.arguments or {}), "command": answer.command},
        NOTE: f"cmdguard changed this command to: {answer.command}",
        EVENT: event.name or "PreToolUse",
    }
    if form == TEXT:
        return Reply(0, answer.text + "\n")
    lines = form if isinstance(form, tuple) else (form,)
    stdout = "".join([dumps(filled(line, values)) + "\n" for line in lines])
    return Reply(host.block_status, stdout, answer.text + "\n") if key == "block" else Reply(0, stdout)
