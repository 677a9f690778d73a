"""Reading an event by its host's record."""

from __future__ import annotations

from cmdguard._agent.hosts.events import BadEvent, Event
from cmdguard._agent.hosts.fields import first, text
from cmdguard._agent.hosts.tools import carried_command, read_call, runs_in_background
from cmdguard._core.model import Action
from cmdguard._core.places import windows_folders
from cmdguard._core.platform import os, portable
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._agent.hosts.events import EventKind, JsonObject
    from cmdguard._agent.hosts.host import Host

# Claude Code's names, which hold for every host, since a host may be mistaken for another.
_KINDS: dict[str, EventKind] = {
    "": "tool",
    "pretooluse": "tool",
    "permissionrequest": "permission",
    "posttooluse": "after",
    "posttoolusefailure": "after",
    "stop": "turn-end",
    "sessionstart": "session-start",
    "postcompact": "compaction",
    "postcompaction": "compaction",
    "userpromptsubmit": "prompt",
}


def read_event(host: Host, payload: JsonObject, is_certain: bool, environ: Mapping[str, str]) -> Event:
    fields = {**payload, **host.prepare(payload)} if host.prepare else payload
    name = text(fields, f"{host.fields.name} hook_event_name")
    kind = _kind(host, name)
    if kind == "other" and _is_before_some_call(name, fields):
        kind = "tool"
    if kind == "session-start" and fields.get("source") == "compact":
        kind = "compaction"
    can_stop = kind in ("tool", "permission")
    # No fault in any other event is a reason to obstruct it.
    folder = text if can_stop else _text_if_any
    project = folder(fields, host.fields.project) or environ.get(host.project_variable, "")
    cwd = _absolute(folder(fields, host.fields.cwd) or project, environ)
    project = _absolute(project, environ) if project else cwd
    session = str(first(fields, f"{host.fields.session} sessionId") or "")
    call_id = str(first(fields, host.fields.call_id) or "")
    report_id = call_id or str(fields.get("timestamp") or "")
    event = Event(
        host.name,
        kind,
        payload,
        None,
        session,
        call_id,
        cwd,
        project,
        name=name,
        is_certain=is_certain,
        report_id=report_id,
    )
    if can_stop or kind == "after":
        try:
            event = _with_call(host, event, fields, environ)
        except BadEvent:
            if can_stop:
                raise
    return host.finish(event) if host.finish else event


def _with_call(host: Host, event: Event, fields: JsonObject, environ: Mapping[str, str]) -> Event:
    tool = text(fields, f"{host.fields.tool} tool_name")
    arguments = first(fields, f"{host.fields.arguments} tool_input")
    if not tool or arguments is None:
        # An agent that only imitates this host. Nothing but a block is sure to be obeyed.
        tool = tool or text(fields, "toolName")
        if (arguments := first(fields, "toolInput") or carried_command(fields)) is not None:
            tool, event = tool or "shell", event._replace(is_certain=False)
    if not tool:
        raise BadEvent("the event names no tool")
    place = Action("", event.cwd, event.project, portable(environ.get("HOME", "")), windows_folders(environ))
    event = read_call(host, event, tool, arguments, place, environ)
    # Claude Code also moves a command there when it takes too long, or when the user asks.
    if first(fields, "tool_response.backgroundTaskId") or runs_in_background(tool, arguments):
        return event._replace(leaves_running=True)
    return event


def _kind(host: Host, name: str) -> EventKind:
    if name in host.events.split() or name in dict(host.other_events):
        return "tool"
    if kind := _KINDS.get(name.lower().replace("_", "")):
        return kind
    if name in host.after_events.split():
        return "after"
    if name in host.briefing_events.split():
        return "session-start"
    if name == host.turn_end_event:
        return "turn-end"
    return "prompt" if name == host.prompt_event else "other"


def _is_before_some_call(name: str, fields: JsonObject) -> bool:
    """An event that we do not know is judged if it comes before something, and carries a command."""
    words = name.lower()
    is_before = (words.startswith("pre") or "before" in words) and not words.endswith("result")
    return is_before and carried_command(fields) is not None


def _text_if_any(fields: object, routes: str) -> str:
    value = first(fields, routes)
    return value if isinstance(value, str) else ""


def _absolute(folder: str, environ: Mapping[str, str]) -> str:
    """PWD is the folder that the hook was started in, which a resident server is not in."""
    return os.path.abspath(os.path.join(environ.get("PWD", ""), folder))
