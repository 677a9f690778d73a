"""A `.gitignore`, for where git cannot be asked: it is slow, or the command is yet to write the file."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.wildcards import ancestry, matches

if TYPE_CHECKING:
    from cmdguard._analysis.facts import Facts


class Line(NamedTuple):
    """`!*.example` is not ignored, and has the patterns `*.example` and `*/*.example`."""

    is_ignored: bool
    patterns: tuple[str, ...]  # From the file's folder. Their `*` crosses folders, as a pathspec's does.


def lines_of(text: str) -> list[Line]:
    lines = []
    for line in map(str.rstrip, text.split("\n")):
        pattern = line.removeprefix("!").rstrip("/")
        if pattern and not line.startswith("#"):
            is_anywhere = "/" not in pattern or pattern.startswith("**/")
            pattern = pattern.removeprefix("**/").lstrip("/")
            lines.append(Line(line[0] != "!", (pattern, f"*/{pattern}") if is_anywhere else (pattern,)))
    return lines


def is_ignored(path: str, facts: Facts) -> bool:
    """The last line that fits decides, of the nearest file that has one."""
    top = next(iter(facts.work_trees(ancestry(path)[1])), "/")
    for depth, folder in enumerate(ancestry(path)[1:], 1):
        text, _ = facts.text(f"{folder}/.gitignore") or ("", "")
        names = [each[len(folder) + 1 :] for each in ancestry(path)[:depth]]
        for line in reversed(lines_of(text)):
            if any(matches(pattern, name) for pattern in line.patterns for name in names):
                return line.is_ignored
        if folder == top:
            break
    return False
