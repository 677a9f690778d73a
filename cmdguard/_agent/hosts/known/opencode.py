"""OpenCode. Our plugin sends its callback's two arguments and the folder, and applies the answer."""

from cmdguard._agent.hosts.host import COMMAND, PLUGIN_NOTICES, PROJECT, EventFields, Host, Mcp

HOST = Host(
    "opencode",
    "OpenCode",
    events="tool.execute.before",
    prompt_event="chat.message",
    after_events="tool.execute.after",
    turn_end_event="session.idle",
    tools="bash shell write edit multiedit apply_patch patch",
    mcp=Mcp(".+_.+", "db_execute_sql"),
    mcp_signs="_",
    fields=EventFields(
        name="callback",
        tool="input.tool",
        arguments="output.args",
        session="input.sessionID",
        call_id="input.callID",
        project="directory",
    ),
    sample={"input": {"tool": "bash"}, "output": {"args": {"command": COMMAND}}, "directory": PROJECT},
    replies={"rewrite": {"command": COMMAND}},
    notices=PLUGIN_NOTICES,
    programs="opencode opencode2",
    folders=(".opencode", ".config/opencode"),
    moved_by=("XDG_CONFIG_HOME", ".config"),
    project=".opencode/plugins/cmdguard.js",
    user="plugins/cmdguard.js",
    preferences="~/.config/opencode/opencode.json ~/.config/opencode/opencode.jsonc opencode.json "
    "opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc",
    layout="plugin",
    matching="search",
    timeout=None,
    is_named=False,
    disabled_list="plugins",  # From version 2, with a `-` before the name.
)
