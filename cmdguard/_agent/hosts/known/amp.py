"""Amp. Our plugin sends its callback's event with the folder. Nothing but a block is known to be obeyed."""

from cmdguard._agent.hosts.host import CLAUDE_MCP, COMMAND, PLUGIN_NOTICES, PROJECT, EventFields, Host

HOST = Host(
    "amp",
    "Amp",
    events="tool.call",
    prompt_event="agent.start",
    after_events="tool.result",
    turn_end_event="agent.end",
    tools="shell_command Bash create_file edit_file apply_patch",
    mcp=CLAUDE_MCP,
    fields=EventFields(
        name="callback",
        tool="tool",
        arguments="input",
        session="thread.id",
        call_id="toolUseID",
        project="workspace",
    ),
    sample={"toolUseID": "doctor", "tool": "Bash", "input": {"command": COMMAND}, "workspace": PROJECT},
    notices=PLUGIN_NOTICES,
    programs="amp",
    folders=(".amp", ".config/amp"),
    moved_by=("XDG_CONFIG_HOME", ".config"),
    project=".amp/plugins/cmdguard.ts",
    user="plugins/cmdguard.ts",
    layout="plugin",
    matching="search",
    timeout=None,
)
