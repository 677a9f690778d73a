"""Calls that only name what they act on: a task, a notebook's cell, a work tree. The disk has the rest."""

from __future__ import annotations

import re
import shlex
import sys

from cmdguard._agent.hosts.events import BadEvent
from cmdguard._agent.hosts.fields import at, text
from cmdguard._core import jsonio
from cmdguard._core.jsonc import plain_json
from cmdguard._core.model import Text
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import decoded

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cmdguard._agent.hosts.events import JsonObject

_MAX_FILE_BYTES = 64_000_000
_SYSTEM = {"win32": "windows", "darwin": "osx"}.get(sys.platform, "linux")
_SHELL_CELLS = ("%%bash", "%%sh", "%%zsh", "%%script bash", "%%script sh", "%%system", "%%!")
_SHELL_MAGICS = ("%cd ", "%rm ", "%rmdir ", "%mv ", "%cp ")


def work_tree_removal(folder: str, discards_changes: bool) -> str:
    """The command that Claude Code's `ExitWorktree` stands for, in a session that is in `folder`."""
    tree = folder
    while not os.path.lexists(os.path.join(tree, ".git")) and os.path.dirname(tree) != tree:
        tree = os.path.dirname(tree)
    tree = tree if os.path.isfile(os.path.join(tree, ".git")) else folder
    return shlex.join(["git", "worktree", "remove", *(["--force"] if discards_changes else []), tree])


def task_command(task: JsonObject, folder: str) -> str:
    """One of VS Code's tasks, as shell text that starts in the workspace folder."""
    own = task.get(_SYSTEM)
    task = {**task, **own} if isinstance(own, dict) else task
    place = text(task, "options.cwd path")
    if task.get("type") == "npm":
        command = shlex.join(["npm", "run", text(task, "script")])
    elif program := _word(task.get("command") or ""):
        words = task.get("args") or []
        if not isinstance(words, list):
            raise BadEvent("the `args` of the task are not a list")
        # A shell task's words go to the shell as they are, but for those with a space in them.
        is_process = task.get("type") == "process"
        words = [_quoted(word) if is_process or _has_bare_space(word) else word for word in map(_word, words)]
        command = " ".join([_quoted(program) if is_process else program, *words])
    else:
        return ""
    command = f"cd {_quoted(place)} && {command}" if place else command
    variables = at(task, "options.env")
    if isinstance(variables, dict):
        settings = [f"export {_quoted(f'{name}={value}')}; " for name, value in variables.items()]
        command = "".join(settings) + command
    for name in ("workspaceFolder", "workspaceRoot", "cwd"):
        command = command.replace(f'"${{{name}}}"', shlex.quote(folder)).replace(
            f"${{{name}}}", _quoted(folder)
        )
    return command.replace("${env:", "${")


def task_commands(name: str, folder: str) -> list[str]:
    """What the task of this id, such as `shell: clean`, runs, with the tasks that it depends on."""
    settings = _json_file(os.path.join(folder, ".vscode/tasks.json"))
    listed = at(settings, "tasks")
    tasks = [task for task in listed if isinstance(task, dict)] if isinstance(listed, list) else []
    commands, wanted = [], [name]
    for label in wanted:
        found = [task for task in tasks if label in _names_of(task)]
        if not found and label.startswith("npm: "):  # VS Code offers each script of package.json by itself.
            script, _, path = label.removeprefix("npm: ").partition(" - ")
            found = [{"type": "npm", "script": script, "path": path}]
        for task in found:
            commands.append(task_command({"options": at(settings, "options"), **task}, folder))
            needs = task.get("dependsOn") or []
            wanted += [
                need
                for need in map(_label, needs if isinstance(needs, list) else [needs])
                if need not in wanted
            ]
    # A task that an extension provides is a program that we do not know.
    return [command for command in reversed(commands) if command] or [shlex.join(["vscode-task", name])]


def cell_texts(path: str, cell_id: str) -> list[Text]:
    """What a notebook's cell runs. VS Code's own ids are not in the file, so then it may be any cell."""
    notebook = _json_file(path)
    listed = at(notebook, "cells")
    cells = [cell for cell in listed if at(cell, "cell_type") == "code"] if isinstance(listed, list) else []
    if at(notebook, "metadata.kernelspec.language") not in (None, "python"):
        cells = []
    cells = [cell for cell in cells if cell.get("id") == cell_id] or cells
    sources = [cell.get("source") or "" for cell in cells]
    sources = ["".join(map(str, lines)) if isinstance(lines, list) else str(lines) for lines in sources]
    # The kernel holds what earlier cells left in it, so to the record it is a program that we do not know.
    return [Text(shlex.join(["notebook-kernel", path]), ("bash",)), *ipython_texts(sources)]


def ipython_texts(cells: list[str]) -> Iterator[Text]:
    python, shell = [], []
    for cell in cells:
        head, _, body = cell.lstrip().partition("\n")
        if head.startswith(_SHELL_CELLS):
            yield Text(body, ("bash",))
        elif not head.startswith("%%") or head.startswith(("%%time", "%%capture")):
            for line in cell.splitlines():
                code = line.lstrip()
                if code.startswith(("!", *_SHELL_MAGICS)) and not code.startswith("!="):
                    shell.append(code[1:])
                is_magic = code[:1] in ("!", "%") and code[1:2] not in ("=", " ")
                python.append(line.removesuffix(code) + "pass" if is_magic else line)
    # A line that is no shell, for the Python in its braces, must not stop the cell.
    yield Text("\n".join(shell), ("bash",), is_typed=True)
    yield Text("\n".join(python), ("python",))


def _names_of(task: JsonObject) -> tuple[str, ...]:
    label = _label(task)
    return label, f"{task.get('type', 'process')}: {label}"


def _label(task: object) -> str:
    if not isinstance(task, dict):
        return str(task)
    return str(task.get("label") or task.get("taskName") or f"{task.get('type')}: {task.get('script')}")


def _word(word: object) -> str:
    """A word may be an object that also says how to quote it."""
    value = word.get("value") if isinstance(word, dict) else word
    if not isinstance(value, str):
        raise BadEvent("a word of the task is not a string")
    return value


def _has_bare_space(word: str) -> bool:
    return " " in word and word[0] not in "\"'"


def _quoted(word: str) -> str:
    """VS Code's own variables stay in sight, so that they are replaced, or count as unknown."""
    parts = re.split(r"(\$\{[^{}]*\})", word)
    return (
        "".join(
            [f'"{part}"' if index % 2 else part and shlex.quote(part) for index, part in enumerate(parts)]
        )
        or "''"
    )


def _json_file(path: str) -> object:
    """None if the host could not read it either."""
    try:
        if not os.path.isfile(path):
            return None
        with open(os.open(path, os.O_RDONLY), "rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise BadEvent(f"{path} is larger than the limit of {_MAX_FILE_BYTES:,} bytes")
        source = decoded(data)
        return jsonio.loads(source if path.endswith(".ipynb") else plain_json(source))
    except (OSError, ValueError, RecursionError):
        return None
