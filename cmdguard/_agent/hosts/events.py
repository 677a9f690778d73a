"""What the hosts' events have in common.

One table of tools serves them all, since no name means two things. So an event is still judged when its host
is mistaken, or is one that only imitates another.
"""

from __future__ import annotations

import os

from cmdguard._agent.hosts.base import BadEvent, Event
from cmdguard._core.model import Action
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_KINDS = {
    **dict.fromkeys(("", "pretooluse", "beforetool", "beforeshellexecution"), "tool"),
    **dict.fromkeys(("postcompaction", "postcompact"), "compaction"),
    **dict.fromkeys(("userpromptsubmit", "beforeagent", "beforesubmitprompt"), "prompt"),
    "permissionrequest": "permission",
    "sessionstart": "session-start",
}
_TOOLS = {
    **dict.fromkeys(("bash", "monitor", "exec", "run_shell_command", "shell", "powershell"), "run"),
    **dict.fromkeys(("write", "write_file", "create"), "overwrite"),
    **dict.fromkeys(("edit", "multiedit", "replace", "strreplace", "notebookedit", "notebook_edit"), "edit"),
    "delete": "delete",
    "apply_patch": "patch",
    "write_to_process": "type",
}
_PATH_FIELDS = ("file_path", "filePath", "notebook_path", "path")
_WORKDIR_FIELDS = ("workdir", "dir_path", "working_directory", "cwd")
_DIALECTS = {"powershell": "powershell", "pwsh": "powershell", "fish": "fish"}


def text(fields: Mapping[str, Any], *names: str) -> str:
    """The first of these optional fields that is filled in."""
    for name in names:
        value = fields.get(name)
        if value is not None and not isinstance(value, str):
            raise BadEvent(f"`{name}` is not a string")
        if value:
            return value
    return ""


def read_event(
    host: str, payload: dict[str, Any], environ: Mapping[str, str], project: str = "", /, **renamed: object
) -> Event:
    """Read an event in Claude Code's shape. `renamed` gives the fields that a host keeps elsewhere."""
    fields = payload | renamed
    kind = _KINDS.get(text(fields, "hook_event_name").lower(), "other")
    if kind == "session-start" and fields.get("source") == "compact":
        kind = "compaction"
    if kind not in ("tool", "permission") and not isinstance(fields.get("cwd"), str):
        fields["cwd"] = None  # No fault in such an event is a reason to obstruct it.
    cwd = _absolute(text(fields, "cwd") or project, environ)
    project = _absolute(project, environ) if project else cwd
    session = str(fields.get("session_id") or "")
    # Not the id of a turn, which a repeat of the call would share.
    call_id = str(fields.get("tool_use_id") or fields.get("timestamp") or "")
    action = None
    if kind in ("tool", "permission"):
        if not (tool := text(fields, "tool_name")):
            raise BadEvent("the event names no tool")
        place = Action("", cwd, project, environ.get("HOME", ""))
        action = _action(tool, fields.get("tool_input"), place)
    event = Event(host, kind, payload, action, session, call_id, action.cwd if action else cwd, project)
    if action and action.files and action.files[0][0] == "overwrite":
        return event._replace(written=text(fields["tool_input"], "content", "file_text"))
    return event


def _absolute(folder: str, environ: Mapping[str, str]) -> str:
    try:
        return os.path.abspath(folder)
    except OSError:  # The folder that the hook was started in has been deleted.
        return os.path.normpath(os.path.join("/", environ.get("PWD", ""), folder))


def _action(tool: str, arguments: object, place: Action) -> Action | None:
    use = _TOOLS.get(tool.lower())
    if use is None:
        return None
    # Copilot calls its patch tool `Edit` when it imitates Claude Code.
    if use == "patch" or (use == "edit" and isinstance(arguments, str)):
        return place._replace(patch=_patch(tool, arguments))
    if not isinstance(arguments, dict):
        raise BadEvent(f"the input of `{tool}` is not a JSON object")
    if use == "type":
        from cmdguard._agent.hosts.keys import typed_text

        return place._replace(command=typed_text(arguments), dialect="typed")
    if use == "run":
        return _run(tool, arguments, place)
    if not (path := text(arguments, *_PATH_FIELDS)):
        raise BadEvent(f"the input of `{tool}` names no file")
    return place._replace(files=((use, _expand_home(path, place.home)),))


def _run(tool: str, arguments: dict[str, Any], place: Action) -> Action | None:
    command, env = arguments.get("command"), arguments.get("env") or {}
    if command is None and "ws" in arguments:
        return None  # Claude Code's Monitor, watching a WebSocket.
    if not isinstance(command, str):
        raise BadEvent(f"the `command` of `{tool}` is missing or not a string")
    if not isinstance(env, dict):
        raise BadEvent("`env` is not a JSON object")
    workdir = _expand_home(text(arguments, *_WORKDIR_FIELDS), place.home)
    return place._replace(
        command=command,
        cwd=os.path.normpath(os.path.join(place.cwd, workdir)),
        env=tuple((name, text(env, name)) for name in env),
        dialect=_DIALECTS.get((text(arguments, "shell_flavor") or tool).lower(), "bash"),
    )


def _patch(tool: str, arguments: object) -> str:
    """Each host has another field for the text, or none."""
    values = arguments.values() if isinstance(arguments, dict) else [arguments]
    patches = [value for value in values if isinstance(value, str) and "*** Begin Patch" in value]
    if not patches:
        raise BadEvent(f"the input of `{tool}` holds no `*** Begin Patch` text")
    return "\n".join(patches)


def _expand_home(path: str, home: str) -> str:
    return home + path[1:] if home and path.partition("/")[0] == "~" else path
