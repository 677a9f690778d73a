"""Other people's text, made safe and short enough to show."""

from __future__ import annotations

from cmdguard._core.values import FIRST_PLACEHOLDER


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
