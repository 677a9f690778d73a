"""Reading an event by its host's record."""

from __future__ import annotations

from cmdguard._agent.hosts.base import BadEvent, Event
from cmdguard._agent.hosts.fields import first, text
from cmdguard._agent.hosts.tools import read_call
from cmdguard._core.model import Action
from cmdguard._core.places import windows_folders
from cmdguard._core.platform import os, portable
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._agent.hosts.base import EventKind, JsonObject
    from cmdguard._agent.hosts.host import Host

# Claude Code's names, which hold for every host, since a host may be mistaken for another.
_KINDS: dict[str, EventKind] = {
    "": "tool",
    "pretooluse": "tool",
    "permissionrequest": "permission",
    "sessionstart": "session-start",
    "postcompact": "compaction",
    "postcompaction": "compaction",
    "userpromptsubmit": "prompt",
}


def read_event(host: Host, payload: JsonObject, environ: Mapping[str, str]) -> Event:
    fields = {**payload, **host.prepare(payload)} if host.prepare else payload
    name = text(fields, f"{host.fields.name} hook_event_name")
    kind = _kind(host, name)
    if kind == "session-start" and fields.get("source") == "compact":
        kind = "compaction"
    is_call = kind in ("tool", "permission")
    # No fault in any other event is a reason to obstruct it.
    folder = text if is_call else _text_if_any
    project = folder(fields, host.fields.project) or environ.get(host.project_variable, "")
    cwd = _absolute(folder(fields, host.fields.cwd) or project, environ)
    project = _absolute(project, environ) if project else cwd
    session = str(first(fields, host.fields.session) or "")
    call_id = str(first(fields, host.fields.call_id) or "")
    event = Event(host.name, kind, payload, None, session, call_id, cwd, project, name=name)
    if is_call:
        if not (tool := text(fields, f"{host.fields.tool} tool_name")):
            raise BadEvent("the event names no tool")
        place = Action("", cwd, project, portable(environ.get("HOME", "")), windows_folders(environ))
        arguments = first(fields, f"{host.fields.arguments} tool_input")
        event = read_call(host, event, tool, arguments, place, environ)
    return host.finish(event) if host.finish else event


def _kind(host: Host, name: str) -> EventKind:
    if name in host.events.split() or name in dict(host.other_events):
        return "tool"
    if name.lower() in _KINDS:
        return _KINDS[name.lower()]
    if name in host.briefing_events.split():
        return "session-start"
    return "prompt" if name == host.prompt_event else "other"


def _text_if_any(fields: object, routes: str) -> str:
    value = first(fields, routes)
    return value if isinstance(value, str) else ""


def _absolute(folder: str, environ: Mapping[str, str]) -> str:
    """PWD is the folder that the hook was started in, which a resident server is not in."""
    return os.path.abspath(os.path.join(environ.get("PWD", ""), folder))
