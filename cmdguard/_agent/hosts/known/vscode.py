"""The agent in VS Code. It loads Copilot CLI's entry, but reads replies as Claude Code does."""

from cmdguard._agent.hosts.host import (
    ASK,
    CONTEXT,
    NOTICES,
    PROJECT,
    REWRITE,
    EventFields,
    Host,
    Mcp,
    OnWindows,
    call,
)

HOST = Host(
    "vscode",
    "VS Code",
    events="preToolUse",
    briefing_events="sessionStart",
    prompt_event="userPromptSubmitted",
    after_events="postToolUse postToolUseFailure",
    turn_end_event="agentStop",
    other_events=(("PreToolUse", "run_in_terminal"),),
    tools="run_in_terminal send_to_terminal create_and_run_task run_task run_notebook_cell create_file "
    "replace_string_in_file multi_replace_string_in_file insert_edit_into_file edit_notebook_file "
    "apply_patch",
    mcp=Mcp("mcp_.*", "mcp_db_execute_sql"),
    fields=EventFields(name="hookEventName", session="session_id sessionId"),  # Its manual has the camelCase.
    sample=call("run_in_terminal", cwd=PROJECT, timestamp="", tool_use_id="doctor"),
    replies={"ask": ASK, "rewrite": REWRITE, "context": CONTEXT},
    notices=NOTICES,
    programs="code code-insiders",
    folders=(".vscode", ".vscode"),
    project=".github/hooks/cmdguard.json .github/hooks/*.json",
    user="~/.copilot/hooks/cmdguard.json ~/.copilot/hooks/*.json",
    preferences="~/.config/Code/User/settings.json ~/Library/Application?Support/Code/User/settings.json "
    "~/AppData/Roaming/Code/User/settings.json .vscode/settings.json",
    loads_claudes="user project",
    entry_of="copilot",
    layout="flat",
    matching="ignored",
    command_key="bash",
    timeout=("timeoutSec", 1),
    required={"version": 1},
    comments="settings.json",
    windows=OnWindows(is_known=True, needs_powershell=True, command_key="powershell", is_always_written=True),
    is_named=False,
    off_switches=(("chat.useHooks", False),),
    locations_setting="chat.hookFilesLocations",
    cloud="Copilot's cloud agent",
)
