"""Goose. To it, any output but a block is a failure."""

from cmdguard._agent.hosts.host import PROJECT, EventFields, Host, Mcp, call

HOST = Host(
    "goose",
    "Goose",
    events="PreToolUse",
    briefing_events="SessionStart",
    prompt_event="UserPromptSubmit",
    after_events="PostToolUse PostToolUseFailure",
    turn_end_event="Stop",
    tools="shell write edit",
    mcp=Mcp(".+__.+", "db__execute_sql"),  # Older releases' `developer__shell` too.
    fields=EventFields(name="event", cwd="working_dir"),
    sample=call("shell", event="PreToolUse", working_dir=PROJECT),
    programs="goose",
    folders=(".config/goose", ".config/goose"),
    project=".agents/plugins/cmdguard/hooks/hooks.json .agents/plugins/cmdguard/plugin.json",
    user="~/.agents/plugins/cmdguard/hooks/hooks.json ~/.agents/plugins/cmdguard/plugin.json",
    companions=(
        (
            "../plugin.json",
            {"name": "cmdguard", "version": "1.0.0", "description": "Checks each call first."},
        ),
    ),
    preferences="~/.config/goose/settings.json .config/goose/settings.json",
    matching="search",
    takes_star=False,
    extras={"on_failure": "block"},
    chokes_on_bom=True,
    disabled_list="disabledPlugins",
)
