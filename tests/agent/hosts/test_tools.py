"""Calls that hold no plain command, or hold it in an unusual place. None is ever run."""

import json

import pytest

from tests import workspace
from tests.agent.hosts.test_answers import logged, send
from tests.agent.hosts.test_reading import changed


def rules_of(payload, own):
    payload = json.loads(json.dumps(payload).replace("/home/dev", str(own.home)))
    status, answer, _ = send(payload, own)
    rules = logged(own)[-1]["rules"]
    assert bool(rules) == bool(status or '"ask"' in json.dumps(answer))
    return rules


def in_vscode(tool, **arguments):
    return changed("vscode-run_in_terminal", tool_name=tool, tool_input=arguments)


TASKS = """\ufeff{
  // As people write them.
  "version": "2.0.0",
  "tasks": [
    {"label": "clean", "type": "shell", "command": "rm -rf dist"},
    {"label": "wipe", "type": "shell", "command": "rm", "args": ["-rf", {"value": "${workspaceFolder}/src"}]},
    {"label": "here", "type": "shell", "command": "rm -rf *", "options": {"cwd": "${workspaceFolder}/src"}},
    {"label": "there", "type": "shell", "command": "rm -rf *", "options": {"cwd": "${workspaceFolder}/dist"}},
    {"label": "say", "type": "process", "command": "echo", "args": ["a;", "git", "stash", "clear"]},
    {"label": "set", "type": "shell", "command": "rm -rf ${env:OUT}", "options": {"env": {"OUT": "src"}}},
    {"label": "open", "type": "shell", "command": "less ${file} ${input:name} ${config:a.b}"},
    {"label": "own", "command": "ls", "linux": {"command": "git stash clear"}, "type": "shell",
     "osx": {"command": "git stash clear"}, "windows": {"command": "git stash clear"}},
    {"label": "all", "dependsOn": ["clean", "all", "wipe"]},
  ],
}"""


@pytest.mark.parametrize(
    ("task", "rule"),
    [
        *((task, None) for task in ("shell: clean", "there", "process: say", "open", "cargo: build")),
        *((task, "files.uncommitted-work") for task in ("shell: wipe", "here", "set", "all", "npm: reset")),
        ("own", "git.stash-clear"),
    ],
)
def test_vscodes_task_is_judged_by_what_it_runs(task, rule, own):
    scripts = json.dumps({"scripts": {"reset": "rm -rf src"}})
    workspace.write(own.project, {".vscode/tasks.json": TASKS, "package.json": scripts})
    event = in_vscode("run_task", workspaceFolder=str(own.project), id=task)
    assert rules_of(event, own) == ([rule] if rule else [])


@pytest.mark.parametrize(
    ("source", "cell_id", "stops"),
    [
        ("import shutil\n%matplotlib inline\nshutil.rmtree('src')", "b", True),
        ("import shutil\nshutil.rmtree('src')", "#VSC-0a1b2c3d", True),
        ("import shutil\nshutil.rmtree('src')", "a", False),
        ("import shutil\nshutil.rmtree('dist')", "b", False),
        ("if True:\n    !rm -rf src\n", "b", True),
        ("%%bash\ngit stash clear", "b", True),
        ("%%writefile a.sh\ngit stash clear", "b", False),
        ("!ls {os.path.join(a, 'b')}\nlen?\nprint('rm -rf src')", "b", False),
    ],
)
def test_a_notebooks_cell_is_judged_by_its_code(source, cell_id, stops, own):
    cells = [
        {"cell_type": "markdown", "id": "m", "source": "!rm -rf ~"},
        {"cell_type": "code", "id": "a", "source": "1 + 1"},
        {"cell_type": "code", "id": "b", "source": source.splitlines(keepends=True)},
    ]
    workspace.write(own.project, {"a.ipynb": json.dumps({"cells": cells})})
    event = in_vscode("run_notebook_cell", filePath=str(own.project / "a.ipynb"), cellId=cell_id)
    assert bool(rules_of(event, own)) == stops


@pytest.mark.parametrize(("discards", "stops"), [(True, True), (False, False)])
def test_leaving_a_work_tree_is_judged_as_its_removal(discards, stops, own):
    tree = own.project / ".claude/worktrees/w"
    workspace.git(own.project, own.environ, "worktree", "add", "-q", str(tree))
    workspace.write(tree, {"src/new.py": "mine\n"})
    arguments = {"action": "remove", "discard_changes": discards}
    event = changed("claude-Bash", tool_name="ExitWorktree", tool_input=arguments, cwd=str(tree / "src"))
    assert bool(rules_of(event | {"session_id": ""}, own)) == stops
    assert logged(own)[-1]["command"].endswith(str(tree))
    assert send(event | {"tool_input": {"action": "keep"}}, own) == (0, None, "")


GROK = {
    "hookEventName": "pre_tool_use",
    "hook_event_name": "PreToolUse",
    "sessionId": "g",
    "timestamp": "now",
}


@pytest.mark.parametrize(
    "event",
    [
        GROK | {"toolName": "run_terminal_command", "toolInput": {"command": "@"}},
        GROK | {"toolName": "do_it", "toolInput": {"cmd": "@"}},
        {"hook_event_name": "PreToolUse", "tool_name": "Bash", "parameters": {"command": "@"}},
        {"hook_event_name": "PreToolUse", "tool_name": "sh", "tool_input": {"spec": {"commandLine": "@"}}},
        {"hook_event_name": "before-command", "call": {"arguments": {"command": "@"}}},
    ],
)
@pytest.mark.parametrize(("command", "status"), [("ls", 0), ("git stash drop", 2), ("rm -rf ~", 2)])
def test_a_command_in_an_unknown_form_is_judged_and_never_only_asked_about(event, command, status, own):
    assert send(json.loads(json.dumps(event).replace("@", command)), own)[0] == status


@pytest.mark.parametrize(
    "event",
    [
        lambda command: changed("cursor-Shell", tool_input={"command": command, "cwd": ""}, cwd=""),
        lambda command: changed("devin-exec", tool_input={"command": command, "shell_id": "a"}, turn_id="t"),
    ],
    ids=["cursor", "devin"],
)
def test_a_shell_that_keeps_its_folder_is_followed(event, own):
    workspace.write(own.project, {"src/feature/new.py": "mine\n"})
    commands = ("rm -rf feature", "cd src", "rm -rf feature")
    stops = [rules_of(event(text) | {"tool_use_id": str(at)}, own) for at, text in enumerate(commands)]
    assert stops == [[], [], ["files.users-work"]]
