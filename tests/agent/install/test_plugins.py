"""The plugins that `install` writes, under Node with a stand-in for their host. No call is ever made."""

import json
import shutil
import subprocess

import pytest

NODE = shutil.which("node")
HOST = """
import plugin from "./plugin.mjs";
const [name, event, confirms] = JSON.parse(process.argv[2]);
const handlers = {};
const shellCommandFromToolCall = ({ tool, input }) =>
  (tool === "Bash" ? { command: input.cmd, dir: input.cwd } : null);
plugin({ on: (key, handler) => (handlers[key] = handler), helpers: { shellCommandFromToolCall } });
const ui = { confirm: async () => confirms, notify() {} };
const context = { cwd: process.cwd(), hasUI: true, ui, sessionManager: { getSessionId: () => "s" } };
console.log(JSON.stringify((await handlers[name](event, context)) ?? null));
"""

pytestmark = pytest.mark.skipif(not NODE, reason="needs Node")


@pytest.fixture
def answer(own, cli):
    def ask(host, name, event, confirms=False):
        cli("install", "--host", host)
        shutil.copy(next(own.project.glob(f".{host}/*/cmdguard.ts")), own.home / "plugin.mjs")
        (own.home / "host.mjs").write_text(HOST)
        argv = [NODE, own.home / "host.mjs", json.dumps([name, event, confirms])]
        return json.loads(subprocess.run(argv, capture_output=True, check=True).stdout)

    return ask


@pytest.mark.parametrize(
    ("tool", "arguments", "rule"),
    [
        ("Bash", {"cmd": "rm -rf *", "cwd": "dist"}, None),
        ("Bash", {"cmd": "rm -rf *", "cwd": "src"}, "files.uncommitted-work"),
        ("edit_file", {"path": ".cmdguard.toml"}, "guard.files"),
        ("mcp__db__execute_sql", {"sql": "DROP TABLE users"}, "data.drop-table"),
    ],
)
def test_amp_is_told_to_reject_what_is_stopped(tool, arguments, rule, answer):
    said = answer(
        "amp", "tool.call", {"toolUseID": "1", "thread": {"id": "t"}, "tool": tool, "input": arguments}
    )
    assert said["action"] == ("reject-and-continue" if rule else "allow")
    assert (rule or "") in said.get("message", "")


@pytest.mark.parametrize(
    ("command", "confirms", "blocks"),
    [("git stash drop", True, False), ("git stash drop", False, True), ("git reset --hard", True, True)],
)
def test_pis_user_decides_an_ask_but_not_a_block(command, confirms, blocks, answer):
    event = {"type": "tool_call", "toolName": "bash", "toolCallId": "1", "input": {"command": command}}
    assert (answer("pi", "tool_call", event, confirms) or {}).get("block", False) == blocks
