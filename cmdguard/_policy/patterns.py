"""Path patterns, as docs/policy.md describes them. Letter case is ignored, as a Mac's disk ignores it."""

from __future__ import annotations

from cmdguard import _places
from cmdguard._record import TYPE_CHECKING
from cmdguard._wildcards import is_within, matches_sequence

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    # (negated, anchor, segments, needle): no path that lacks the needle can match.
    Pattern = tuple[bool, str, tuple[str, ...], str]

COMPUTED_LABELS = ("home", "project", "project-root", "outside-project", "unknown", "draft")
ANYWHERE = "**"


def compile_patterns(patterns: Iterable[str]) -> tuple[Pattern, ...]:
    return tuple(_compile(each) for pattern in patterns for each in _without_braces(pattern))


def _without_braces(pattern: str) -> list[str]:
    head, _, rest = pattern.partition("{")
    choices, closed, tail = rest.partition("}")
    if not closed:
        return [pattern]
    endings = _without_braces(tail)
    if len(endings) > 1_000:
        from cmdguard._schema import SchemaError

        raise SchemaError("", f"the braces of {pattern!r} make too many patterns")
    return [head + choice + ending for choice in choices.split(",") for ending in endings]


def _compile(pattern: str) -> Pattern:
    text = pattern.removeprefix("!")
    first, *rest = text.rstrip("/").split("/")
    if text.replace("\\", "/") != text or ".." in (first, *rest):
        from cmdguard._schema import SchemaError

        raise SchemaError("", f"the path {pattern!r} must have forward slashes, and no `..`", pattern)
    if first in ("", "~", ".", ANYWHERE) or first.startswith("$"):
        anchor = first or "/"
    else:
        anchor, rest = "." if rest else ANYWHERE, [first, *rest]
    segments = [segment.lower() for segment in rest if segment not in ("", ".")]
    segments = (
        [*segments[:-1], "*", "**"] if segments[-1:] == ["**"] else segments + ["**"] * text.endswith("/")
    )
    fragments = [part for s in segments if "[" not in s for part in s.replace("?", "*").split("*")]
    floats = ["**"] * (anchor == ANYWHERE)
    return pattern != text, anchor, (*floats, *segments), max(fragments, key=len, default="")


class Anchors:
    """The folders that patterns start from."""

    def __init__(self, environ: Mapping[str, str], homes: tuple[str, ...], projects: tuple[str, ...]) -> None:
        self._environ, self.homes, self.projects = environ, homes, projects

    def folders(self, anchor: str) -> tuple[str, ...]:
        if anchor == "$CMDGUARD":
            return (_places.PACKAGE, _places.shipped("rules"), _places.shipped("grammars"))
        if anchor[0] == "$":
            folder = self._environ.get(anchor[1:], "").rstrip("/")
            return (folder,) if folder.startswith("/") else ()
        return {"/": ("/",), "~": self.homes, ".": self.projects}[anchor]

    def select(self, patterns: tuple[Pattern, ...], paths: list[str]) -> list[str]:
        """The paths that fit some pattern and no negated one."""
        everything = "\0".join(paths).lower()
        likely = [pattern for pattern in patterns if pattern[3] in everything]
        if not likely:
            return []
        return [path for path in paths if {p[0] for p in likely if self._fits(p, path.lower())} == {False}]

    def _fits(self, pattern: Pattern, path: str) -> bool:
        _, anchor, segments, needle = pattern
        if needle not in path:
            return False
        if anchor == ANYWHERE:
            # What lies above a project, such as a folder named vendor, is no part of its paths.
            folders = [max((p for p in self.projects if is_within(path, p.lower())), key=len, default="")]
        else:
            folders = [folder for folder in self.folders(anchor) if is_within(path, folder.lower())]
        return any(
            matches_sequence(segments, [name for name in path[len(folder.lower()) :].split("/") if name])
            for folder in folders
        )
