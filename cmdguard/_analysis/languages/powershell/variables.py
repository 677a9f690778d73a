"""Reading and setting variables: the script's own, PowerShell's and the environment's."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Data,
    DiskItem,
    Flag,
    String,
    Table,
    plain,
    string,
    text,
)
from cmdguard._analysis.languages.powershell.state import Exports
from cmdguard._analysis.windows.environment import usual_value
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import literal, unknown_name

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.shell import Shell

_SCOPES = ("local", "private", "script", "global", "using", "variable")
_CONSTANTS: dict[str, Data] = {"true": Flag(True), "false": Flag(False), "null": NULL}
_READ_ONLY = frozenset("true false null home host pid pshome error psversiontable executioncontext ?".split())
"""An assignment to one of these fails, and the script goes on with the old value."""
_NAMES = frozenset("pid lastexitcode ? psedition psculture".split())
_PROFILE = literal("/Documents/PowerShell/Microsoft.PowerShell_profile.ps1")


def key_of(name: str) -> str:
    scope, colon, rest = name.lower().partition(":")
    key = rest if colon and scope in _SCOPES else name.lower()
    return "_" if key == "psitem" else key


def read(shell: Shell, name: str) -> Data:
    key = key_of(name)
    if key.startswith("env:"):
        return read_environment(shell, name[4:])
    data = _CONSTANTS.get(key) or shell.state.variables.get(key) or _automatic(shell, key)
    if data is None:
        return shell.unknown(f"${name}")
    shell.charge(data.size)
    return data


def read_environment(shell: Shell, name: str) -> Data:
    held = shell.state.exports.held
    if name.upper() in held:
        shell.charge(held[name.upper()].size)
        return held[name.upper()]
    usual = usual_value(name.upper(), text(held.get("HOME", NULL)))
    return shell.fresh(usual) if usual else shell.unknown(f"$env:{name}")


def _automatic(shell: Shell, key: str) -> Data | None:
    file = shell.code.file
    if key == "pwd":
        return DiskItem(shell.cwd)
    if key == "home":
        return read_environment(shell, "HOME")
    if key == "profile":
        return String(text(read_environment(shell, "HOME")) + _PROFILE)
    if key in ("erroractionpreference", "progresspreference"):
        return string("Continue")
    if key in _NAMES:
        return String(unknown_name(f"${key}"))
    if key in ("psscriptroot", "pscommandpath", "myinvocation") and (file or shell.engine.is_lint):
        path = string(file) if file else shell.unknown("$PSCommandPath", may_be_empty=False)
        if key == "myinvocation":
            return Table({"mycommand": Table(dict.fromkeys(("path", "definition", "source"), path))})
        return string(file.rpartition("/")[0]) if file and key == "psscriptroot" else path
    return shell.unknown("$PSHOME", may_be_empty=False) if key == "pshome" else None


def assign(shell: Shell, name: str, data: Data) -> None:
    key, state = key_of(name), shell.state
    if key.startswith("env:"):
        shell.charge(len(state.exports.held))
        state.exports = Exports(state.exports.held | {name[4:].upper(): data})
    elif key not in _READ_ONLY:
        if shell.shadowed is not None and not name.lower().startswith(("script:", "global:")):
            shell.shadowed.setdefault(key, state.variables.get(key))
        state.variables[key] = data


def update(shell: Shell, name: str, data: Data) -> None:
    """Change what is known of a variable, in whichever scope it lives."""
    assign(shell, name if ":" in name else f"script:{name}", data)


def preference(shell: Shell, name: str) -> str:
    """The value of one such as `$ErrorActionPreference`, in lower case, if it is certain."""
    return (plain(shell.state.variables.get(name)) or "").lower()
