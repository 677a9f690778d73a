"""What an interpreter's command line says of the code that it is given."""

from __future__ import annotations

import re
from collections.abc import Iterable

SHELLS = r"(?:ba|da|a|k|mk|z|ya)?sh"
_START = r"(?i)\s*(?:\S*[/\\])?(?:(?:env|busybox)\s+(?:-\S+\s+|\w+=\S*\s+)*(?:\S*/)?)?"
_LANGUAGES = {
    "shell": SHELLS,
    "powershell": "pwsh|powershell",
    "cmd": "cmd",
    "python": r"python[\d.]*|uv",
    "javascript": "node",
    "typescript": "bun|deno|tsx",
    "ruby": "ruby",
    "perl": "perl",
    "php": "php",
}


def shebang(text: str) -> list[str]:
    return text[2:256].partition("\n")[0].split() if text.startswith("#!") else []


def language_of(words: Iterable[str]) -> str:
    line = " ".join(words)
    fitting = (name for name, program in _LANGUAGES.items() if re.match(_pattern(program), line))
    return next(fitting, "other")


def shell_options(words: Iterable[str]) -> str | None:
    """Which of -e and -u the command line sets, or None if it does not start a POSIX shell."""
    line = " ".join(words)
    if not (shell := re.match(_pattern(SHELLS), line)):
        return None
    rest = line[shell.end() :].replace("errexit", "-e").replace("nounset", "-u")
    return "".join(option for option in "eu" if re.search(rf"\s-[a-z]*{option}", rest))


def _pattern(program: str) -> str:
    return rf"{_START}(?:{program})(?:\.exe)?(?!\S)"
