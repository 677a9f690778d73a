"""The line of `sh` that a host runs.

Hosts let a call through when its hook crashes or is missing, so the line turns every outcome but an answer
into a block. It uses builtins only, and its one child becomes Python. Its variables have odd names because
Gemini CLI replaces each `$NAME` in its settings that the environment holds.
"""

from __future__ import annotations

import re
import shlex

from cmdguard._agent import hosts
from cmdguard._agent.hosts import known
from cmdguard._agent.hosts.senders import HOST_VARIABLE
from cmdguard._agent.install.launcher import exec_python

FORMAT = 1
# Ours, of any release. The second form is how people write it by hand.
ENTRY = re.compile(r"cmdguard-entry-v(\d+)|cmdguard['\"]? +hook\b")
_BY_HAND = re.compile(r"""(['"][^'"]*|\S*|\S+ -m )cmdguard['"]? +hook""")
_FIND_HOOK = (
    'cg_file="${XDG_DATA_HOME:-$HOME/.local/share}/cmdguard/hook.sh"; '
    '[ -r "$cg_file" ] && . "$cg_file"; exec cmdguard hook'
)
_MISSING = (
    "is not installed. Ask the user to install it from its git repository (pipx install git+URL) "
    "and to run: cmdguard install"
)
_FAILED = "failed (status $cg_status). Ask the user to run: cmdguard doctor"


def registered_command(host: str = "claude", *, managed: bool = False, guards: bool = True) -> str:
    """The hook's command line. One that `guards` no call stays silent when the installation is broken."""
    record = known.host(known.host(host).entry_of or host)
    start = exec_python() if managed else _FIND_HOOK
    if record.is_named:
        start = f"export {HOST_VARIABLE}={host}; {start}"
    line = f": cmdguard-entry-v{FORMAT}; cg_out=$({start})"
    if guards:
        block = hosts.reply(hosts.Event(record.name, "tool", {}), hosts.Answer("block", "$cg_why"))
        as_json = block.stdout.strip().replace('"', '\\"')
        # Only status 2 with JSON is our block: Python and the shell exit with 2 for reasons of their own.
        line += (
            '; cg_status=$?; case $cg_status$cg_out in 0|[02]"{"*) printf %s "$cg_out"; exit $cg_status;; '
            f'127) cg_why="{_MISSING}";; *) cg_why="{_FAILED}";; esac; '
            'cg_why="This call was blocked unchecked: its guard, cmdguard, $cg_why"; '
            f'echo "{as_json}"; echo "$cg_why" >&2; exit {block.status}'
        )
    else:
        line += ' && printf %s "$cg_out"; exit 0'
    return f"/bin/sh -c {shlex.quote(line)}" if record.any_shell else line


def entry_format(command: str) -> int | None:
    """The format of an entry that we may replace: 0 for a bare `cmdguard hook`, None for anyone else's."""
    if (found := ENTRY.search(command)) and found[1]:
        return int(found[1])
    return 0 if _BY_HAND.fullmatch(command.strip()) else None
