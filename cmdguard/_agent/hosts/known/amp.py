"""Amp. Our plugin sends its callback's event with the folder. Nothing but a block is known to be obeyed."""

from cmdguard._agent.hosts.forms import COMMAND, PROJECT, TEXT
from cmdguard._agent.hosts.host import CLAUDE_MCP, Fields, Host

HOST = Host(
    "amp",
    "Amp",
    events="tool.call",
    prompt_event="agent.start",
    tools="shell_command Bash create_file edit_file apply_patch",
    mcp=CLAUDE_MCP,
    fields=Fields(
        name="callback",
        tool="tool",
        arguments="input",
        session="thread.id",
        call_id="toolUseID",
        project="workspace",
    ),
    sample={"toolUseID": "doctor", "tool": "Bash", "input": {"command": COMMAND}, "workspace": PROJECT},
    replies={"notice": {"notice": TEXT}},
    programs="amp",
    folders=(".amp", ".config/amp"),
    moved_by=("XDG_CONFIG_HOME", ".config"),
    project=".amp/plugins/cmdguard.ts",
    user="plugins/cmdguard.ts",
    layout="plugin",
    matching="search",
    timeout=None,
)
