"""What a call of one of the hosts' own tools does.

One table serves them all, since no name means two things. So a call is still judged when its host is
mistaken, or is one that only imitates another.
"""

from __future__ import annotations

from cmdguard._agent.hosts import shells
from cmdguard._agent.hosts.events import BadEvent, ForeignCall, Terminal
from cmdguard._agent.hosts.fields import at, first, from_json_text, json_object, quoted, required_text, text
from cmdguard._core.model import Text
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._agent.hosts.events import Event, JsonObject
    from cmdguard._agent.hosts.host import Host
    from cmdguard._core.model import Action

_USES = {
    "run": "bash powershell shell monitor exec execute execute_bash execute_command run_command "
    "run_in_terminal run_shell_command shell_command terminal developer__shell "
    "run_terminal_command run_terminal_cmd",
    "run-each": "run_commands",
    "task": "create_and_run_task run_task",
    "cell": "run_notebook_cell",
    "leave-work-tree": "exitworktree",
    "type": "write_to_process write_bash write_powershell send_to_terminal manage_task",
    "overwrite": "write write_file writefile write_to_file create create_file fs_write download "
    "developer__write",
    "edit": "edit multiedit replace strreplace strreplacefile str_replace notebookedit notebook_edit "
    "edit_file editor file_editor str_replace_editor replace_in_file replace_string_in_file "
    "multi_replace_string_in_file insert_edit_into_file edit_notebook_file replace_file_content "
    "multi_replace_file_content developer__edit developer__text_editor",
    "append": "fs_append",
    "delete": "delete delete_file",
    "patch": "apply_patch applypatch patch",
    "pass-on": "mcp_call_tool use_mcp_tool",
}
_USE_OF = {tool: use for use, tools in _USES.items() for tool in tools.split()}
# A file tool's `command` or `mode` may say more than its name does.
_FILE_VERBS = {
    **dict.fromkeys(("create", "write"), "overwrite"),
    **dict.fromkeys(("str_replace", "insert", "undo_edit"), "edit"),
    "append": "append",
    "view": "",
}
_COMMAND_FIELDS = "command cmd CommandLine command_line commandLine"
_WORKDIR_FIELDS = "workdir dir_path working_directory working_dir directory cwd Cwd"
_PATH_FIELDS = "file_path filePath notebook_path path TargetFile targetFile"
_CONTENT_FIELDS = ("content", "file_text", "text", "new_text", "CodeContent")
_TERMINAL_FIELDS = "shell_id shellId sessionId id TaskId"
_BACKGROUND_FIELDS = "run_in_background is_background isBackground background detach is_input"
_HAVE_TERMINALS = ("devin", "copilot", "cursor", "vscode", "openhands", "antigravity")


class _Call(NamedTuple):
    event: Event
    tool: str
    place: Action
    environ: Mapping[str, str]


def read_call(
    host: Host, event: Event, tool: str, arguments: object, place: Action, environ: Mapping[str, str]
) -> Event:
    """The event with its action; or with a foreign call; or as it is, for a tool that changes nothing."""
    call, use = _Call(event, tool, place, environ), _USE_OF.get(tool.lower())
    if use is None:
        is_mcp = tool.startswith(("mcp", "MCP:", "@")) or any([s in tool for s in ("__", *host.mcp_signs)])
        if is_mcp or at(arguments, "command") is not None:
            return event._replace(foreign=ForeignCall(tool, from_json_text(arguments), place))
        if command := carried_command(from_json_text(arguments)):
            return event._replace(foreign=ForeignCall(tool, command, place))
        return event
    # Copilot calls its patch tool `Edit` when it imitates Claude Code.
    if use == "patch" or (tool == "Edit" and isinstance(arguments, str)):
        return event._replace(action=place._replace(patch=_patch(tool, arguments)))
    if use == "run-each":
        return _run_each(call, arguments)
    fields = json_object(tool, arguments)
    if use == "pass-on":
        return _pass_on(call, fields)
    if use == "type" or (use == "run" and fields.get("is_input")):
        return _type(call, fields)
    if use == "task":
        return _task(call, fields)
    if use == "cell":
        return _run_cell(call, fields)
    if use == "leave-work-tree":
        return _leave_work_tree(call, fields)
    return _run(call, fields) if use == "run" else _change_files(call, use, fields)


def carried_command(fields: object, depth: int = 3) -> JsonObject | None:
    """The arguments of a shell call, wherever they are in an event of a form that we do not know."""
    if not isinstance(fields, dict) or not depth:
        return None
    if isinstance(command := first(fields, _COMMAND_FIELDS), str | list):
        return {**fields, "command": command}
    return next(filter(None, [carried_command(value, depth - 1) for value in fields.values()]), None)


def runs_in_background(tool: str, arguments: object) -> bool:
    """Whether the host reports the call's end without waiting for what it started, or typed into."""
    if tool.lower() == "monitor" or _USE_OF.get(tool.lower()) in ("type", "task"):
        return True
    is_flagged = any([at(arguments, field) in (True, "true") for field in _BACKGROUND_FIELDS.split()])
    return is_flagged or at(arguments, "mode") == "async" or at(arguments, "block_until_ms") == 0


def expand_home(path: str, home: str) -> str:
    return home + path[1:] if home and path.partition("/")[0] == "~" else path


def moved(place: Action, folder: str) -> Action:
    return place._replace(cwd=os.path.normpath(os.path.join(place.cwd, expand_home(folder, place.home))))


def whole_text(arguments: JsonObject) -> str | None:
    """What a tool that writes a whole file puts in it."""
    return next((text for text in map(arguments.get, _CONTENT_FIELDS) if isinstance(text, str)), None)


def _run(call: _Call, arguments: JsonObject) -> Event:
    if arguments.get("command") is None and "ws" in arguments:
        return call.event  # Claude Code's Monitor, watching a WebSocket.
    command, env = required_text(call.tool, arguments, _COMMAND_FIELDS), arguments.get("env") or {}
    if not isinstance(env, dict) or not all([isinstance(value or "", str) for value in env.values()]):
        raise BadEvent("`env` is not a JSON object of strings")
    workdir = text(arguments, _WORKDIR_FIELDS)
    action = moved(call.place, workdir)._replace(
        command=command,
        env=(*call.place.env, *[(name, value or "") for name, value in env.items()]),
        languages=_shells(call, command, text(arguments, "shell_flavor")),
    )
    can_rewrite = (
        command and command == arguments.get("command") and action.languages in (("bash",), ("zsh",))
    )
    terminal = _terminal(call.tool, arguments, workdir) if call.event.host in _HAVE_TERMINALS else None
    return call.event._replace(
        action=action, cwd=action.cwd, arguments=arguments if can_rewrite else None, terminal=terminal
    )


def _terminal(tool: str, arguments: JsonObject, workdir: str) -> Terminal:
    is_apart = arguments.get("isBackground") or arguments.get("mode") == "async"
    if tool == "terminal" or (tool == "run_in_terminal" and not is_apart):
        return Terminal(tool, keeps_folder=True, is_new=bool(arguments.get("reset")))  # The session's one.
    if tool == "Shell":  # Cursor's, which names its folder only in a call that sets one.
        return Terminal(tool, keeps_folder=not workdir)
    name = str(first(arguments, _TERMINAL_FIELDS) or "")
    return Terminal(name, keeps_folder=tool == "exec" and bool(name) and not workdir)


def _shells(call: _Call, command: str, named: str = "") -> tuple[str, ...]:
    return shells.possible(call.event.host, call.tool, named, command, call.environ)


def _run_each(call: _Call, arguments: object) -> Event:
    """Cline's: a list, or one item, of texts or of a `command` with `args`. Each gets a shell of its own."""
    listed = (
        from_json_text(arguments["commands"])
        if isinstance(arguments, dict) and "commands" in arguments
        else arguments
    )
    commands = [_command_of(call.tool, item) for item in (listed if isinstance(listed, list) else [listed])]
    command = "".join(commands[:1])
    also = tuple([Text(other, _shells(call, other)) for other in commands[1:]])
    action = call.place._replace(command=command, languages=_shells(call, command), also=also)
    return call.event._replace(action=action)


def _command_of(tool: str, item: object) -> str:
    if isinstance(item, str):
        return item
    command, words = required_text(tool, item, "command cmd"), from_json_text(at(item, "args"))
    return f"{command} {quoted(words, 'args')}" if words else command


def _task(call: _Call, arguments: JsonObject) -> Event:
    from cmdguard._agent.hosts import workspace

    place = moved(call.place, text(arguments, "workspaceFolder"))
    if call.tool == "run_task":
        commands = workspace.task_commands(required_text(call.tool, arguments, "id"), place.cwd)
    else:
        task = json_object(call.tool, arguments.get("task"))
        required_text(call.tool, task, "command")
        commands = [workspace.task_command(task, place.cwd)]
    action = place.with_texts(*[Text(command, _shells(call, command)) for command in commands])
    return call.event._replace(action=action, cwd=action.cwd)


def _run_cell(call: _Call, arguments: JsonObject) -> Event:
    from cmdguard._agent.hosts import workspace

    path = moved(call.place, required_text(call.tool, arguments, _PATH_FIELDS)).cwd
    texts = workspace.cell_texts(path, text(arguments, "cellId"))
    action = moved(call.place, os.path.dirname(path)).with_texts(
        *texts
    )  # The kernel starts beside its notebook.
    return call.event._replace(action=action, cwd=action.cwd)


def _leave_work_tree(call: _Call, arguments: JsonObject) -> Event:
    from cmdguard._agent.hosts import workspace

    if arguments.get("action") == "keep":
        return call.event
    command = workspace.work_tree_removal(call.place.cwd, bool(arguments.get("discard_changes")))
    return call.event._replace(action=call.place._replace(command=command))


def _type(call: _Call, arguments: JsonObject) -> Event:
    from cmdguard._agent.hosts.keystrokes import typed_text

    if arguments.get("Action", "send_input") != "send_input":
        return call.event  # Antigravity's other ways to manage a task.
    name = call.tool if call.tool == "terminal" else str(first(arguments, _TERMINAL_FIELDS) or "")
    typed = typed_text(call.tool, arguments)
    action = call.place._replace(command=typed, is_typed=True)
    if "powershell" in call.tool.lower() or "powershell" in _shells(call, typed):
        action = action._replace(also=(Text(typed, ("bash", "powershell"), is_typed=True),))
    return call.event._replace(action=action, terminal=Terminal(name, keeps_folder=True))


def _change_files(call: _Call, op: str, arguments: JsonObject) -> Event:
    op = _FILE_VERBS.get(str(first(arguments, "command mode")), op)
    if call.tool == "editor" and first(arguments, "old_text insert_line") is None:
        op = "overwrite"
    if not op:
        return call.event
    edits = arguments.get("replacements")
    paths = [
        text(edit, _PATH_FIELDS) for edit in (edits if isinstance(edits, list) and edits else [arguments])
    ]
    if not all(paths):
        raise BadEvent(f"the input of `{call.tool}` names no file")
    written = whole_text(arguments) if op == "overwrite" else None
    if written is not None and not written.strip():
        op = "empty"
    files = tuple([(op, expand_home(path, call.place.home)) for path in dict.fromkeys(paths)])
    return call.event._replace(action=call.place._replace(files=files), written=written)


def _pass_on(call: _Call, arguments: JsonObject) -> Event:
    """A tool whose arguments name an MCP tool, and hold that tool's own."""
    server = text(arguments, "server_name server mcp_server_name")
    tool = required_text(call.tool, arguments, "tool_name tool mcp_tool_name")
    inner = from_json_text(first(arguments, "arguments args mcp_tool_arguments"))
    return call.event._replace(foreign=ForeignCall(f"mcp__{server}__{tool}", inner or {}, call.place))


def _patch(tool: str, arguments: object) -> str:
    """Each host has another field for the text, or none."""
    values = arguments.values() if isinstance(arguments, dict) else [arguments]
    patches = [value for value in values if isinstance(value, str) and "*** Begin Patch" in value]
    if not patches:
        raise BadEvent(f"the input of `{tool}` holds no `*** Begin Patch` text")
    return "\n".join(patches)
