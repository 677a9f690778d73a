"""Shell patterns, and the few things that we ask of paths as text."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    Item = TypeVar("Item")


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text or "@(" in text or ("[" in text and "]" in text[text.index("[") + 2 :])


def escape(text: str) -> str:
    return text.replace("[", "[[]").replace("*", "[*]").replace("?", "[?]").replace("@(", "@[(]")


CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": " \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": " \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


def matches(pattern: str, text: str) -> bool:
    """Whether the whole text fits the pattern. `*` crosses slashes, and `@(a|b)` names just a and b."""
    if pattern.startswith("@(") and pattern.endswith(")"):
        return "|" not in text and f"|{text}|" in f"|{pattern[2:-1]}|"
    if "?" in pattern or "[" in pattern:
        from fnmatch import fnmatchcase

        if "[:" in pattern:
            for name, members in CLASSES.items():
                pattern = pattern.replace(f"[:{name}:]", members)
        return fnmatchcase(text, pattern.replace("[^", "[!"))
    if "*" not in pattern:
        return pattern == text
    # Nearly every pattern has only stars, and needs no regular expression compiled for it.
    first, *middle, last = pattern.split("*")
    position, end = len(first), len(text) - len(last)
    if position > end or not (text.startswith(first) and text.endswith(last)):
        return False
    for fragment in middle:
        position = text.find(fragment, position, end)
        if position < 0:
            return False
        position += len(fragment)
    return True


def fits(choices: str, word: str | None) -> bool:
    """Whether the word fits one of the patterns in `a|b*`. One that is not known fits only `*`."""
    return any([matches(choice, word or "") for choice in choices.split("|")])


def matches_sequence(
    patterns: Sequence[str],
    items: Sequence[Item],
    fits: Callable[[str, Item], bool] = matches,  # type: ignore[assignment]
) -> bool:
    """Match item by item, where the pattern `**` stands for any number of items."""
    for fixed, pattern in enumerate(patterns):
        if pattern == "**":
            break
        if fixed == len(items) or not fits(pattern, items[fixed]):
            return False
    else:
        return len(patterns) == len(items)
    reached = {fixed}
    for pattern in patterns[fixed:]:
        if pattern == "**":
            reached = set(range(min(reached), len(items) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(items) and fits(pattern, items[n])}
            if not reached:
                return False
    return len(items) in reached


def is_within(path: str, folder: str) -> bool:
    """Whether the path is the folder or lies below it."""
    return path.startswith(folder) and (folder == "/" or path[len(folder) : len(folder) + 1] in ("", "/"))


def ancestry(path: str) -> list[str]:
    """An absolute path and each folder above it."""
    found = [path]
    while path != "/":
        path = path.rpartition("/")[0] or "/"
        found.append(path)
    return found


def by_folder(paths: list[str]) -> dict[str, list[str]]:
    """The names in each folder, which keeps its last slash. The root is the empty name in no folder."""
    names: dict[str, list[str]] = {}
    for path in paths:
        above, slash, name = path.rstrip("/").rpartition("/")
        names.setdefault(above + slash, []).append(name)
    return names
