"""All that cmdguard knows of one host, and the forms of reply that several share.

Each module in `known/` fills in a `Host`. A list of names is one string, with spaces between them.
"""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Literal

    from cmdguard._agent.hosts.events import Event, EventKind, JsonObject


class EventFields(NamedTuple):
    """Where an event keeps each thing, as routes such as `tool_call.id`. The defaults are Claude Code's."""

    name: str = "hook_event_name"
    tool: str = "tool_name"
    arguments: str = "tool_input"
    session: str = "session_id"
    call_id: str = "tool_use_id tool_call_id"  # Not the id of a turn, which a repeat would share.
    cwd: str = "cwd"
    project: str = ""


class Mcp(NamedTuple):
    matcher: str  # What selects every MCP tool in an entry.
    example: str  # The name that it gives to the tool `execute_sql` of the server `db`.


class OnWindows(NamedTuple):
    """What differs there. By default one line serves both PowerShell and Git Bash."""

    is_known: bool = False  # The host is known to run a hook in one of those two.
    needs_powershell: bool = False  # Its line is PowerShell's alone.
    command_key: str = ""  # Where that line goes, if beside the line of `sh` and not in its place.
    # The line is written on every system, since without it a colleague's calls would pass in silence.
    is_always_written: bool = False
    folder: str = ""  # Its folder under APPDATA, in place of the one under home.


CLAUDE_MCP = Mcp("mcp__.*", "mcp__db__execute_sql")


class Host(NamedTuple):
    name: str
    title: str

    # Its events, by the names that its settings use.
    events: str  # Those before a call; the first is for shell commands.
    briefing_events: str = ""  # Those at the start of a session, and after a compaction.
    prompt_event: str = ""
    after_events: str = ""  # Those at the end of a call, whether it succeeded or failed.
    turn_end_event: str = ""
    other_events: tuple[tuple[str, str], ...] = ()  # More that can stop a call, each with its `tools`.
    tools: str = ""  # The shell tool first. `tools.py` says what each does.
    mcp: Mcp | None = None
    mcp_signs: str = ""  # Parts of a name that mark an MCP tool, where no prefix does.

    # How an event is read.
    fields: EventFields = EventFields()
    project_variable: str = ""
    prepare: Callable[[JsonObject], JsonObject] | None = None  # Gives the fields that `fields` cannot reach.
    finish: Callable[[Event], Event] | None = None
    sample: JsonObject | None = None  # A call of `$command` in `$project`, for `doctor` to send.

    # What it obeys. The key is a kind of answer, and then perhaps the one event that it is for. The value is
    # the JSON to print, with the placeholders below; a tuple is several lines; `TEXT` is no JSON.
    replies: Mapping[str, object] | None = None
    notices: Mapping[EventKind, object] | None = None  # The same for a notice, by the events that take one.
    block_status: int = 2

    # Where its settings are.
    programs: str = ""
    folders: tuple[str, str] = ("", "")  # Its folder in a project and under home, if it is in use there.
    moved_by: tuple[str, str] = ("", "")  # A variable, and the folder under home that it replaces.
    system: tuple[str, str] = ("", "")  # Its managed folder on Linux and on macOS.
    # The files that it reads: a project's are under the project, the others under the folders above, or
    # under `~/`. We write to the first of each.
    project: str = ""
    user: str = ""
    managed: str = ""
    companions: tuple[tuple[str, JsonObject], ...] = ()  # Files that ours needs, relative to its folder.
    preferences: str = ""  # Files, in the project or under `~/`, that hold no hooks but may switch them off.
    # Of a scope's files it reads only the "first" or "last" that exists; or only one "scope", the project's.
    reads_only: Literal["", "first", "last", "scope"] = ""
    loads_claudes: str = ""  # The scopes in which it also runs the hooks in Claude Code's settings.
    entry_of: str = ""  # The host whose entry it loads, having none of its own.

    # How it wants an entry written.
    layout: Literal["grouped", "flat", "triggers", "tables", "plugin", "script"] = "grouped"
    unwrapped: str = ""  # The file that is the hooks object itself, with no `hooks` key around it.
    takes_either_shape: bool = False  # Its `hooks.json` may have that key or not.
    only_keys: str = ""  # Any other key in one of its "tables" voids the file.
    only_events: str = ""  # Any other voids all of a file's hooks, but for a newer build that knows it.
    # A matcher is whole "names" if plain and else a regex, or always a "search", or "full", or "ignored".
    matching: Literal["names", "search", "full", "ignored"] = "names"
    takes_star: bool = True  # The matcher `*`, which is no regex, selects every tool.
    tool_aliases: tuple[tuple[str, str], ...] = ()  # A tool, and another name that selects it.
    command_key: str = "command"
    is_typed: bool = True  # A handler says `"type": "command"`.
    timeout: tuple[str, int] | None = ("timeout", 1)  # The key, and its units to a second.
    seconds_below: int = 0  # A smaller timeout is read as seconds all the same.
    extras: JsonObject | None = None  # For a handler that guards calls.
    watching_extras: JsonObject | None = None  # For any other.
    required: JsonObject | None = None  # At the top of the file.
    comments: str = ""  # A glob for the files that may hold comments.
    chokes_on_bom: bool = False
    any_shell: bool = False  # It may start a hook in the user's shell, which may be fish.
    windows: OnWindows = OnWindows()
    # Its entry names it. Not for a file that other hosts load too, nor where its events say enough.
    is_named: bool = True
    off_switches: tuple[tuple[str, bool], ...] = ()
    disabled_list: str = ""  # The setting that lists hooks, or plugins, that are switched off.
    locations_setting: str = ""  # The one that maps files and folders of hooks to whether they are read.
    # A managed file, and the setting that must be true there so that no project can switch hooks off.
    pin: tuple[str, str] | None = None
    next_step: str = ""
    cloud: str = ""  # The agent that runs elsewhere, and may load a project's committed file too.

    @property
    def watched_events(self) -> list[str]:
        """Those that the hook is told of, and never obstructs."""
        return f"{self.after_events} {self.briefing_events} {self.prompt_event} {self.turn_end_event}".split()


TEXT = "$text"  # The reason, notice or context.
COMMAND = "$command"
ARGUMENTS = "$arguments"  # The call's own, with the rewritten command.
NOTE = "$note"  # Tells the model of a rewrite.
EVENT = "$event"  # The name of the event that is answered.
PROJECT = "$project"


def specific(event: str = "PreToolUse", **fields: object) -> dict[str, object]:
    """Claude Code's envelope, which most other hosts have copied."""
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


# The block that nearly every host obeys. Each reads a different part of it, and any key more breaks one.
REFUSAL = {
    "decision": "block",
    "reason": TEXT,
    "permissionDecision": "deny",
    "permissionDecisionReason": TEXT,
}
ASK = specific(permissionDecision="ask", permissionDecisionReason=TEXT)
REWRITE = specific(updatedInput=ARGUMENTS, additionalContext=NOTE)
CONTEXT = specific(EVENT, additionalContext=TEXT)
TO_USER = {"systemMessage": TEXT}
TO_BOTH = TO_USER | CONTEXT
# At the end of a turn, anything that is said to the model makes it go on.
NOTICES: dict[EventKind, object] = {"tool": TO_BOTH, "after": TO_BOTH, "prompt": TO_BOTH, "turn-end": TO_USER}
PLUGIN_NOTICES: dict[EventKind, object] = {kind: {"notice": TEXT} for kind in NOTICES}
PERMISSION_REPLIES = {
    "block PermissionRequest": specific("PermissionRequest", decision={"behavior": "deny", "message": TEXT}),
    "ask PermissionRequest": (),  # The user is about to be asked.
}


def call(tool: str, **fields: object) -> dict[str, object]:
    """A sample event in Claude Code's shape."""
    return {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {"command": COMMAND}} | fields


def filled(form: object, values: JsonObject) -> object:
    if isinstance(form, dict):
        return {key: filled(value, values) for key, value in form.items()}
    if isinstance(form, list):
        return [filled(value, values) for value in form]
    return values.get(form, form) if isinstance(form, str) else form
