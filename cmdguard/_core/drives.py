r"""Windows paths in the one spelling that the analysis and the policy know, on whatever platform.

C:\Users\dev   c:/Users/dev   \\?\C:\Users\dev   \\localhost\c$\Users\dev      /c/Users/dev
\\server\share\x   \\?\UNC\server\share\x                                      /unc/server/share/x
\\.\PhysicalDrive0   \\.\C:                                                    /dev/PhysicalDrive0, /dev/C:
"""

from __future__ import annotations

_SHARES = "/unc/"
_MOUNTS = ("/mnt/", "/cygdrive/")  # Where WSL and Cygwin keep the drives.
_THIS_MACHINE = ("localhost", "127.0.0.1")


def _is_letter(text: str) -> bool:
    return len(text) == 1 and text.isascii() and text.isalpha()


def has_drive(text: str) -> bool:
    """`C:` and `C:/x` have one. `C:x` is relative, and elsewhere a file's name or a remote path."""
    return text[1:2] == ":" and text[2:3] in ("", "/", "\\") and _is_letter(text[0])


def is_windows_path(text: str) -> bool:
    """Whether only Windows spells an absolute path so. To POSIX, `//server/share` is `/server/share`."""
    return has_drive(text) or text.startswith(("\\\\", "//?/")) or (text[:4] == "//./" and text[5:6] == ":")


def from_windows(text: str, mount: str = "") -> str:
    """A path as any shell on Windows may write it. The drives go below `mount`."""
    path = text.replace("\\", "/")
    if path.startswith(("//?/", "//./")):
        name = path[4:]
        if name[:4].lower() == "unc/":
            return from_windows("//" + name[4:], mount)
        if not (has_drive(name) and name[2:]):
            return "/dev/" + name
        path = name
    if path[:1] == "/" and has_drive(path[1:]):
        path = path[1:]  # As in a file's URI, which editors send for a folder.
    if has_drive(path):
        return f"{mount}/{path[0].lower()}{path[2:]}"
    if path.startswith("//"):
        server, _, below = path[2:].partition("/")
        share, slash, rest = below.partition("/")
        if server.lower() in _THIS_MACHINE and share[1:] == "$":
            return f"{mount}/{share[0].lower()}{slash}{rest}"
        return _SHARES + path[2:] if server and share else path[1:]
    for folder in ("/", *_MOUNTS):
        letter, slash, rest = path[len(folder) :].partition("/")
        if path.startswith(folder) and _is_letter(letter):
            return f"{mount}/{letter.lower()}{slash}{rest}"
    return path


def to_windows(path: str) -> str:
    """The way back. A path that is on no drive or share only has its separators changed."""
    if path.startswith(_SHARES):
        path = "//" + path[len(_SHARES) :]
    elif drive_of(path):
        path = f"{path[1].upper()}:/{path[3:]}"
    return path.replace("/", "\\")


def drive_of(path: str) -> str:
    """`c` of `/c/Users`."""
    return path[1] if path[:1] == "/" and path[2:3] in ("", "/") and _is_letter(path[1:2]) else ""


def mount_around(folder: str) -> str:
    """`/mnt` for a folder on one of WSL's drives: from there, `C:/x` is the `/mnt/c/x` that we can see."""
    return next((m[:-1] for m in _MOUNTS if folder.startswith(m) and drive_of(folder[len(m) - 1 :])), "")
