"""Which shell will read a command. docs/shells.md has the table, and where it comes from."""

from __future__ import annotations

import sys

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

_SHELLS = {"bash": "bash", "sh": "bash", "zsh": "zsh", "fish": "fish", "cmd": "cmd"}
_SHELLS |= {"powershell": "powershell", "pwsh": "powershell"}
_HAVE_ONE_SHELL = ("gemini", "copilot")  # PowerShell on Windows, and bash elsewhere.
_VERBS = frozenset("add clear copy format get invoke join move new out remove rename set start test".split())


def possible(host: str, tool: str, named: str, command: str, environ: Mapping[str, str]) -> tuple[str, ...]:
    """Each shell that may read the command. `named` is the one that the call's arguments name."""
    if shell := shell_named(named):
        return (shell,)
    # PowerShell refuses a heredoc and runs nothing, so one is judged by what it plainly means.
    powershell = ("powershell", "bash") if _has_heredoc(command) else ("powershell",)
    if shell_named(tool) == "powershell":
        return powershell
    if not _is_windows(environ):
        return ("bash",) if host in _HAVE_ONE_SHELL else _users_shell(host, environ)
    if host in _HAVE_ONE_SHELL:
        return powershell
    if host == "claude":
        # Its `Bash` is Git Bash. But other hosts run its hooks, and send their PowerShell under that name.
        return ("bash", "powershell") if _looks_like_powershell(command) else ("bash",)
    return ("powershell", "bash")


def shell_named(path: str) -> str:
    """The one of SHELLS that a name or a path stands for, if any."""
    return _SHELLS.get(path.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe"), "")


def _is_windows(environ: Mapping[str, str]) -> bool:
    has_its_folders = "USERPROFILE" in environ and "LOCALAPPDATA" in environ
    return sys.platform == "win32" or (has_its_folders and "WSL_DISTRO_NAME" not in environ)


def _users_shell(host: str, environ: Mapping[str, str]) -> tuple[str, ...]:
    shell = shell_named(environ.get("SHELL", ""))
    if host == "claude":
        shell = shell_named(environ.get("CLAUDE_CODE_SHELL", "")) or shell
    elif shell == "powershell":
        return ("powershell", "bash")
    if shell not in ("bash", "zsh"):
        shell = "zsh" if sys.platform == "darwin" else "bash"
    if host == "codex" and (login := _login_shell()) not in ("", "fish", shell):
        return (login, shell)
    return (shell,)


def _login_shell() -> str:
    """Codex asks the account, and not $SHELL."""
    if sys.platform == "win32":
        return ""
    import os
    import pwd

    try:
        return shell_named(pwd.getpwuid(os.getuid()).pw_shell)
    except KeyError:
        return ""


def _has_heredoc(command: str) -> bool:
    return "<<" in command and "<<" in _unquoted(command)


def _looks_like_powershell(command: str) -> bool:
    """Whether it has a cmdlet's name, `$env:` or the like outside quotes."""
    text = _unquoted(command).lower()
    if any(mark in text for mark in ("$env:", "]::", " -recurse", " -literalpath", "| iex", "|iex")):
        return True
    statements = text.translate(str.maketrans("|;&({=", "\n" * 6)).split("\n")
    names = [statement.strip().partition(" ")[0].partition("-") for statement in statements]
    return any(verb in _VERBS and noun.isalpha() for verb, _, noun in names) or '"$env:' in command


def _unquoted(command: str) -> str:
    parts, position = [], 0
    marked = command.replace("'", '"')
    while (start := marked.find('"', position)) >= 0:
        parts.append(command[position:start])
        position = command.find(command[start], start + 1) + 1 or len(command)
    return " ".join([*parts, command[position:]])
