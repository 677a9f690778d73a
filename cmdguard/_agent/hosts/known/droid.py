"""Factory Droid."""

from cmdguard._agent.hosts.host import (
    ARGUMENTS,
    ASK,
    CONTEXT,
    NOTICES,
    PROJECT,
    TO_USER,
    Host,
    Mcp,
    call,
    specific,
)

HOST = Host(
    "droid",
    "Factory Droid",
    events="PreToolUse",
    briefing_events="SessionStart",
    prompt_event="UserPromptSubmit",
    after_events="PostToolUse",
    turn_end_event="Stop",
    tools="Execute Create Edit MultiEdit ApplyPatch",
    mcp=Mcp(".+__.+", "mcp__db__execute_sql"),
    project_variable="FACTORY_PROJECT_DIR",
    sample=call("Execute", cwd=PROJECT, permission_mode="off"),
    replies={
        "ask": ASK,
        "rewrite": specific(updatedInput=ARGUMENTS),
        "context SessionStart": CONTEXT,
    },
    notices=NOTICES | {"tool": TO_USER},
    programs="droid",
    folders=(".factory", ".factory"),
    project=".factory/hooks.json .factory/hooks/hooks.json "
    ".factory/settings.json .factory/settings.local.json",
    user="hooks.json hooks/hooks.json settings.json settings.local.json",
    reads_only="first",
    unwrapped="hooks.json",
    takes_either_shape=True,
    comments="settings*.json",
    any_shell=True,
    off_switches=(("hooksDisabled", True),),
)
