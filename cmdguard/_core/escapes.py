"""The backslash escapes of `$'..'`."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    import re

_ESCAPE = (
    r"(?s)\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2}|\{[0-9a-fA-F]*\}?)"
    r"|(u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8})|c(\\\\|.)|(.))"
)
_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


def ansi_c(text: str) -> str:
    """Decode `\\n`, `\\x41` and the like. NUL is kept; a byte that is not UTF-8 becomes a lone surrogate."""
    if "\\" not in text:
        return text
    import re

    decoded = re.sub(_ESCAPE, _decode, text)
    return decoded if decoded.isascii() else re.sub("[\udc80-\udcff]+", _join_bytes, decoded)


def _decode(escape: re.Match[str]) -> str:
    octal, hexadecimal, code_point, control, letter = escape.groups()
    if letter:
        return _LETTERS.get(letter, escape[0])
    if control:
        return "\x7f" if control == "?" else chr(ord(control[0]) & 0x1F)
    if code_point:
        number = int(code_point[1:], 16)
        return chr(number) if number <= 0x10FFFF else "\ufffd" if number < 0x80000000 else ""
    byte = (int(octal, 8) if octal else int(hexadecimal.strip("{}") or "0", 16)) & 0xFF
    return chr(byte if byte < 0x80 else 0xDC00 + byte)


def _join_bytes(run: re.Match[str]) -> str:
    return run[0].encode(errors="surrogateescape").decode(errors="surrogateescape")
