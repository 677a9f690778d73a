"""Other people's text: read from its bytes, and made safe and short enough to show."""

from __future__ import annotations

from cmdguard._core.values import FIRST_PLACEHOLDER

BYTE_ORDER_MARK = "\ufeff"  # For an edit that must keep it, and for text that never was bytes to us.
UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def decoded(data: bytes, errors: str = "replace") -> str:
    """Of any file, event or input that a person or another program wrote."""
    return data.removeprefix(BYTE_ORDER_MARK.encode()).decode("utf-8", errors)


def script_as_utf8(data: bytes) -> bytes:
    """Windows' own tools save scripts and SQL in UTF-16, and run them so."""
    return data.decode("utf-16", "replace").encode() if data.startswith(UTF16_MARKS) else data


def printable(text: str, keep: str = "") -> str:
    """Escape whatever could move a terminal's cursor or hide text, but for the characters in `keep`."""
    if text.isprintable():
        return text
    return "".join([c if c.isprintable() or c in keep else _escaped(c) for c in text])


def _escaped(character: str) -> str:
    return "\N{HORIZONTAL ELLIPSIS}" if character >= FIRST_PLACEHOLDER else ascii(character)[1:-1]


def excerpt(text: str, width: int = 120) -> str:
    """The start of the text, on one line."""
    line = " ".join(text[: width * 4].replace("\\\n", " ").split())
    return printable(line if len(line) <= width and len(text) <= width * 4 else line[: width - 3] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def folded(name: str) -> str:
    """What is left of a name to a disk that ignores letter case and Unicode form."""
    if name.isascii():
        return name.lower()
    from unicodedata import normalize

    return normalize("NFC", name.lower())


def line_and_column(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
