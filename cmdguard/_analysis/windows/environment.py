"""Windows' usual variables, and its separator."""

from __future__ import annotations

from cmdguard._core.drives import drive_of, mount_around
from cmdguard._core.values import Piece, Value, known_prefix, literal, unknown, unknown_name

_BELOW_HOME = {
    "USERPROFILE": "",
    "HOMEPATH": "",
    "APPDATA": "/AppData/Roaming",
    "LOCALAPPDATA": "/AppData/Local",
    "ONEDRIVE": "/OneDrive",
}
_FIXED = {
    **dict.fromkeys(("TEMP", "TMP", "TMPDIR"), "/tmp"),
    **dict.fromkeys(("SYSTEMROOT", "WINDIR"), "C:/Windows"),
    **dict.fromkeys(("PROGRAMFILES", "PROGRAMW6432"), "C:/Program Files"),
    **dict.fromkeys(("PROGRAMDATA", "ALLUSERSPROFILE"), "C:/ProgramData"),
    "PROGRAMFILES(X86)": "C:/Program Files (x86)",
    "PUBLIC": "C:/Users/Public",
    "SYSTEMDRIVE": "C:",
    "COMSPEC": "C:/Windows/System32/cmd.exe",
}
_NAMES = ("USERNAME", "USER", "COMPUTERNAME", "RANDOM", "DATE", "TIME", "ERRORLEVEL", "OS")


def usual_value(name: str, home: Value) -> Value:
    """What a variable, named in upper case, holds unless the command sets it. Empty if nothing is usual."""
    if name in _BELOW_HOME and home:
        return home + literal(_BELOW_HOME[name])
    if name in _NAMES:
        return unknown_name(f"%{name}%")
    return unknown("%PATH%", may_be_empty=False) if name == "PATH" else literal(_FIXED.get(name, ""))


def with_slashes(path: Value) -> Value:
    return tuple([_with_slashes(piece) if "\\" in piece.text else piece for piece in path])


def rooted(folder: Value, path: Value) -> Value:
    """With slashes. A path that starts with one backslash is on the drive of the current folder."""
    start, here = known_prefix(path), known_prefix(folder)
    if (
        start[:1] == "\\"
        and start[1:2] != "\\"
        and (drive := drive_of(here.removeprefix(mount_around(here))))
    ):
        path = literal(drive + ":") + path
    return with_slashes(path)


def _with_slashes(piece: Piece) -> Piece:
    return piece._replace(text=piece.text.replace("\\", "/")) if piece.kind in ("text", "glob") else piece


def as_path(word: Value) -> Value:
    """A program's argument, with slashes if it looks like a path and not like a pattern or some code."""
    written = "".join([piece.text if piece.kind == "text" else "x" for piece in word])
    if "\\" not in written or "\n" in written or written.startswith("\\"):
        return word
    is_rooted = written[1:3] in (":\\", ":/") or written.startswith((".\\", "..\\", "/"))
    return with_slashes(word) if is_rooted or not any(sign in written for sign in " \"'()|") else word
