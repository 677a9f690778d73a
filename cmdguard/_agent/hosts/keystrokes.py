"""The lines that a terminal would hand on when keys are typed into it."""

from __future__ import annotations

import re

from cmdguard._agent.hosts.events import BadEvent
from cmdguard._agent.hosts.fields import required_text, text
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.events import JsonObject

_MAX_EDITING_KEYS = 10_000
_NAMED_KEYS = {
    "CR": "\r",
    "ENTER": "\r",
    "LF": "\n",
    "BACKSPACE": "\b",
    "BS": "\b",
    "TAB": "\t",
    "ESC": "\x1b",
    "SPACE": " ",
    "LEFT": "\x02",
    "RIGHT": "\x06",
    "UP": "\x10",
    "DOWN": "\x0e",
    "HOME": "\x01",
    "END": "\x05",
}


def typed_text(tool: str, arguments: JsonObject) -> str:
    """`lx<BS>s<CR>` is `ls` and a newline. An unfinished line counts: the next call may only press Enter."""
    parts = re.split(r"([\x00-\x08\x0b\x0c\x0e-\x1f\x7f])", _characters(tool, arguments))
    if len(parts) // 2 > _MAX_EDITING_KEYS:
        raise BadEvent(f"more than {_MAX_EDITING_KEYS} editing keys are typed at once")
    entered: list[str] = []
    left = right = ""  # The line, on either side of the cursor.
    for index, part in enumerate(parts):
        if index % 2:
            left, right = _edit(part, left, right)
            continue
        first, *later = part.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        left += first
        for line in later:
            entered.append(left + right)
            left, right = line, ""
    return "\n".join([*entered, left + right])


def _characters(tool: str, arguments: JsonObject) -> str:
    names = "|".join(_NAMED_KEYS)
    if tool == "write_to_process":
        required_text(tool, arguments, "text_input bytes_input")
        keys = text(arguments, "bytes_input")
        return text(arguments, "text_input") + re.sub(rf"(?ai)<({names}|C-[a-z\\\[])>", _character, keys)
    typed = required_text(tool, arguments, "input command Input")
    if tool in ("write_bash", "write_powershell"):
        return re.sub(rf"(?ai)\{{({names})\}}", _character, typed)
    return typed


def _character(key: re.Match[str]) -> str:
    name = key[1].upper()
    return _NAMED_KEYS.get(name) or chr(ord(name[-1]) & 0x1F)


def _edit(key: str, left: str, right: str) -> tuple[str, str]:
    """Readline's default bindings."""
    match key:
        case "\b" | "\x7f":
            return left[:-1], right
        case "\x01":
            return "", left + right
        case "\x02":
            return left[:-1], left[-1:] + right
        case "\x03":
            return "", ""
        case "\x04":
            return left, right[1:]
        case "\x05":
            return left + right, ""
        case "\x06":
            return left + right[:1], right[1:]
        case "\x0b":
            return left, ""
        case "\x15":
            return "", right
        case "\x17":
            return left[: left.rstrip().rfind(" ") + 1], right
    return left, right
