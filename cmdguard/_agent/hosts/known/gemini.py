"""Gemini CLI. It is never told to ask: with nobody there, that ends the whole run without a word."""

from cmdguard._agent.hosts.forms import ARGUMENTS, NOTICES, PROJECT, TEXT, TO_USER, call, specific
from cmdguard._agent.hosts.host import Host, Mcp, OnWindows

HOST = Host(
    "gemini",
    "Gemini CLI",
    events="BeforeTool",
    briefing_events="SessionStart",
    prompt_event="BeforeAgent",
    after_events="AfterTool",
    turn_end_event="AfterAgent",
    tools="run_shell_command write_file replace",
    mcp=Mcp("mcp_.*", "mcp_db_execute_sql"),
    project_variable="GEMINI_PROJECT_DIR",
    sample=call("run_shell_command", hook_event_name="BeforeTool", cwd=PROJECT),
    replies={
        # Its manual says that these are merged into the arguments, but they replace them.
        "rewrite": specific("BeforeTool", tool_input=ARGUMENTS),
        "context": specific("SessionStart", additionalContext=TEXT),
    },
    notices=NOTICES | {"tool": TO_USER},
    programs="gemini",
    folders=(".gemini", ".gemini"),
    moved_by=("GEMINI_CLI_HOME", ""),
    system=("/etc/gemini-cli", "/Library/Application Support/GeminiCli"),
    project=".gemini/settings.json",
    user="settings.json",
    managed="settings.json",
    matching="search",
    timeout=("timeout", 1000),
    extras={"name": "cmdguard"},
    comments="settings.json",
    chokes_on_bom=True,
    windows=OnWindows(is_known=True, is_always_written=True),
    is_named=False,
    off_switches=(("hooksConfig.enabled", False),),
    disabled_list="hooksConfig.disabled",
    next_step="Gemini CLI runs hooks only in a folder that you have trusted.",
    pin=("settings.json", "hooksConfig.enabled"),
)
