"""The entries that register the hook, and the line that each runs: in `sh`, in PowerShell, or in both.

Hosts let a call through when its hook crashes or is missing, so the line turns every outcome but an answer
into a block. It uses builtins only, and its one child is Python. Its variables have odd names because
Gemini CLI replaces each `$NAME` in its settings that the environment holds.
"""

from __future__ import annotations

import re
import shlex

from cmdguard._agent import hosts
from cmdguard._agent.hosts import known
from cmdguard._agent.hosts.host import Host
from cmdguard._agent.hosts.senders import HOST_VARIABLE
from cmdguard._agent.install.launcher import WORDS_NAME, exec_python
from cmdguard._core.limits import HOST_TIMEOUT_SECONDS

FORMAT = 1
# Ours, of any release. The second form is how people write it by hand.
ENTRY = re.compile(r"cmdguard-entry-v(\d+)|cmdguard(?:\.exe)?['\"]? +hook\b")
_BY_HAND = re.compile(r"""(['"][^'"]*|\S*|\S+ -m )cmdguard(\.exe)?['"]? +hook""")
_FIND_HOOK = (
    'cg_file="${XDG_DATA_HOME:-$HOME/.local/share}/cmdguard/hook.sh"; '
    '[ -r "$cg_file" ] && . "$cg_file"; exec cmdguard hook'
)
# Cursor pipes the event into the line's first command. Elsewhere the hook inherits the standard input.
_TAKE_EVENT = "set cg_event"
# Windows' default execution policy refuses a script, so PowerShell's launcher is a list of words.
_RUN_IN_POWERSHELL = (
    "$cg_data = ${env:XDG_DATA_HOME}; if (!$cg_data) { $cg_data = ${env:USERPROFILE} + '/.local/share' }; "
    "$cg_head, $cg_file, $cg_program, $cg_words = "
    f"Get-Content -LiteralPath ($cg_data + '/cmdguard/{WORDS_NAME}') -Encoding UTF8 -ErrorAction Ignore; "
    "if (!$cg_words -or (Test-Path -LiteralPath $cg_file, $cg_program) -contains $false) "
    "{ $cg_program = 'cmdguard'; $cg_words = 'hook' }; $cg_status = 127; "
    "try { $cg_out = if ($cg_event) { $global:OutputEncoding = [Text.Encoding]::UTF8; "
    "$cg_event | & $cg_program $cg_words } else { & $cg_program $cg_words }; $cg_status = $LASTEXITCODE } "
    "catch {}"
)
_BLOCKED = "This call was blocked unchecked: its guard, cmdguard, "
_MISSING = (
    "is not installed. Ask the user to install it from its git repository (pipx install git+URL) "
    "and to run: cmdguard install"
)
_FAILED = "failed (status $cg_status). Ask the user to run: cmdguard doctor"


def entries(host: Host, *, managed: bool, windows: bool) -> list[tuple[str, dict[str, object]]]:
    """Each event, and an item for its list."""
    host = known.host(host.entry_of or host.name)
    return [
        (event, _item(host, event, managed=managed, windows=windows))
        for event in (*host.events.split(), *host.watched_events)
    ]


def matcher(host: Host) -> str:
    """What selects the tools that are judged."""
    if host.mcp and host.mcp.matcher == ".*":
        return ".*"
    names = "|".join([*host.tools.split(), *([host.mcp.matcher] if host.mcp else [])])
    return f"^({names})$" if host.matching == "search" else names


def _item(host: Host, event: str, *, managed: bool, windows: bool) -> dict[str, object]:
    guards = event in host.events.split()
    tools = matcher(host) if guards or event in host.after_events.split() else ""
    handler: dict[str, object] = {"type": "command"} if host.is_typed else {}
    handler[host.command_key] = registered_command(host.name, managed=managed, guards=guards)
    if windows:
        key = host.windows.command_key or host.command_key
        handler[key] = registered_command(host.name, guards=guards, windows=True)
    timeout = {host.timeout[0]: HOST_TIMEOUT_SECONDS * host.timeout[1]} if host.timeout else {}
    # No empty matcher: for one, Copilot rejects the whole of Claude Code's file.
    selection: dict[str, object] = {"matcher": tools} if tools else {}
    if host.layout == "triggers":
        return {"name": f"cmdguard-{event}", "trigger": event, **selection, "action": handler, **timeout}
    handler.update(timeout)
    handler.update((host.extras if guards else host.watching_extras) or {})
    if host.layout == "tables":
        return {"event": event, **selection, **handler}
    return selection | ({"hooks": [handler]} if host.layout == "grouped" else handler)


def registered_command(
    host: str = "claude", *, managed: bool = False, guards: bool = True, windows: bool = False
) -> str:
    """The hook's command line. One that `guards` no call stays silent when the installation is broken."""
    record = known.host(known.host(host).entry_of or host)
    if windows and record.windows.needs_powershell:
        return _TAKE_EVENT + "; " + _in_powershell(record, guards)
    line = _in_sh(record, managed, guards)
    if windows:
        # To sh the backticks are an empty substitution. To PowerShell `<#` to `#>` is a comment.
        return f"{_TAKE_EVENT} -Description `# <#`; {line} #>; {_in_powershell(record, guards)}"
    return f"/bin/sh -c {shlex.quote(line)}" if record.any_shell else line


def is_our_own(command: str) -> bool:
    """Whether this is, to the letter, a line that we write. Anything else may be a repository's own code."""
    forms = [(False, False), (False, True), (True, False)]
    return command == "cmdguard hook" or any(
        command == registered_command(name, managed=managed, windows=windows)
        for name in known.NAMES
        for managed, windows in forms
    )


def runs_in_powershell(command: str) -> bool:
    """Of an entry that we wrote."""
    return command.startswith(_TAKE_EVENT)


def entry_format(command: str) -> int | None:
    """The format of an entry that we may replace: 0 for a bare `cmdguard hook`, None for anyone else's."""
    if (found := ENTRY.search(command)) and found[1]:
        return int(found[1])
    return 0 if _BY_HAND.fullmatch(command.strip()) else None


def _in_sh(host: Host, managed: bool, guards: bool) -> str:
    start = exec_python() if managed else _FIND_HOOK
    if host.is_named:
        start = f"export {HOST_VARIABLE}={host.name}; {start}"
    line = f": cmdguard-entry-v{FORMAT}; cg_out=$({start})"
    block = _block(host)
    if not guards:
        if not block.status:  # The block for an event that could not be read is then in the text alone.
            line += f" && case $cg_out in {shlex.quote(block.stdout.partition('$')[0])}*) false;; esac"
        return line + ' && printf %s "$cg_out"; exit 0'
    as_json = block.stdout.strip().replace('"', '\\"')
    # Only status 2 with JSON is our block: Python and the shell exit with 2 for reasons of their own.
    return line + (
        '; cg_status=$?; case $cg_status$cg_out in 0|[02]"{"*) printf %s "$cg_out"; exit $cg_status;; '
        f'127) cg_why="{_MISSING}";; *) cg_why="{_FAILED}";; esac; '
        f'cg_why="{_BLOCKED}$cg_why"; echo "{as_json}"; echo "$cg_why" >&2; exit {block.status}'
    )


def _in_powershell(host: Host, guards: bool) -> str:
    """It ends in `exit`, for `-Command` would turn status 2 into 1, which hosts let through."""
    line = f"$cg_entry = 'cmdguard-entry-v{FORMAT}'; "
    if host.is_named:
        line += f"${{env:{HOST_VARIABLE}}} = '{host.name}'; "
    line += _RUN_IN_POWERSHELL
    if not guards:
        return line + "; if (!$cg_status) { $cg_out }; exit 0"
    block = _block(host)
    as_json = block.stdout.strip().replace("$cg_why", "' + $cg_why + '")
    failed = _FAILED.replace("$cg_status", "' + $cg_status + '")
    return line + (
        "; if (('' + $cg_status + $cg_out) -match '^(0$|[02][{])') { $cg_out; exit $cg_status }; "
        f"$cg_why = '{_BLOCKED}' + $(if ($cg_status -eq 127) {{ '{_MISSING}' }} else {{ '{failed}' }}); "
        f"'{as_json}'; [Console]::Error.WriteLine($cg_why); exit {block.status}"
    )


def _block(host: Host) -> hosts.Reply:
    return hosts.reply(hosts.Event(host.name, "tool", {}), hosts.Answer("block", "$cg_why"))
