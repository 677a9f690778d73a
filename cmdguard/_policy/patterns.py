"""Path patterns, as docs/policy.md describes them. Letter case is ignored, as a Mac's disk ignores it."""

from __future__ import annotations

from cmdguard._core import places
from cmdguard._core.platform import portable
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import folded
from cmdguard._core.wildcards import by_folder, escape, is_pattern, matches, matches_sequence

if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Mapping

# (negated, anchor, segments, text). Below an anchor, the text is the plain folders that come before the
# segments, between slashes. For a pattern that may stand anywhere, it is some text that any match holds.
Pattern = tuple[bool, str, tuple[str, ...], str]

COMPUTED_LABELS = (
    "home",
    "project",
    "project-root",
    "outside-project",
    "unknown",
    "draft",
    "conflicted",
    "made",
    "secret-copy",
)
ANYWHERE = "**"
_MANY_PATHS = 100


def compile_patterns(patterns: Iterable[str]) -> tuple[Pattern, ...]:
    return tuple(_compile(each) for pattern in patterns for each in _without_braces(pattern))


def with_contents(pattern: str) -> str:
    """A user's pattern covers all that lies below it."""
    return pattern if pattern.endswith(("/", "/**")) else pattern + "/"


def _without_braces(pattern: str) -> list[str]:
    head, _, rest = pattern.partition("{")
    choices, closed, tail = rest.partition("}")
    if not closed:
        return [pattern]
    endings = _without_braces(tail)
    if len(endings) > 1_000:
        from cmdguard._core.schema import SchemaError

        raise SchemaError("", f"the braces of {pattern!r} make too many patterns")
    return [head + choice + ending for choice in choices.split(",") for ending in endings]


def _compile(pattern: str) -> Pattern:
    from cmdguard._core import drives

    text = pattern.removeprefix("!")
    negated, text = pattern != text, drives.from_windows(text) if drives.is_windows_path(text) else text
    first, *rest = text.rstrip("/").split("/")
    if text.replace("\\", "/") != text or ".." in (first, *rest):
        from cmdguard._core.schema import SchemaError

        raise SchemaError("", f"the path {pattern!r} must have forward slashes, and no `..`", pattern)
    if first in ("", "~", ".", ANYWHERE) or first.startswith("$"):
        anchor = first or "/"
    else:
        anchor, rest = "." if rest else ANYWHERE, [first, *rest]
    segments = [folded(segment) for segment in rest if segment not in ("", ".")]
    if segments[-1:] == ["**"]:
        segments[-1:] = ["*", "**"]
    elif text.endswith("/"):
        segments.append("**")
    if anchor == ANYWHERE:
        fragments = [part for s in segments for part in s.partition("[")[0].replace("?", "*").split("*")]
        return negated, anchor, ("**", *segments), max(fragments, key=len, default="")
    plain = next((n for n, segment in enumerate(segments) if is_pattern(segment)), len(segments))
    return negated, anchor, tuple(segments[plain:]), "/".join(("", *segments[:plain], ""))


class Anchors:
    """The folders that patterns start from."""

    def __init__(self, environ: Mapping[str, str], homes: tuple[str, ...], projects: tuple[str, ...]) -> None:
        self._environ, self.homes, self.projects = environ, homes, projects
        self._tops = sorted([folded(project) + "/" for project in projects], key=len, reverse=True)
        self._latest: dict[bool, _Paths] = {}
        self._starts: dict[str, list[str]] = {}

    def starts(self, anchor: str) -> list[str]:
        """An anchor's folders, as they are compared."""
        if anchor not in self._starts:
            self._starts[anchor] = [folded(folder).rstrip("/") for folder in self.folders(anchor)]
        return self._starts[anchor]

    def folders(self, anchor: str) -> tuple[str, ...]:
        if anchor == "$CMDGUARD":
            return tuple(map(portable, (places.PACKAGE, places.shipped("rules"), places.shipped("grammars"))))
        if anchor[0] == "$":
            folder = portable(self._environ.get(anchor[1:], "")).rstrip("/")
            return (folder,) if folder.startswith("/") else ()
        return {"/": ("/",), "~": self.homes, ".": self.projects}[anchor]

    def select(self, patterns: tuple[Pattern, ...], paths: list[str]) -> list[str]:
        """The paths that fit some pattern and no negated one."""
        ready = self._ready(paths)
        candidates = [pattern for pattern in patterns if pattern[3] in ready.text]  # Most fail this.
        if not candidates or not (rooted := _Rooted(candidates, self)).may_fit(ready.text):
            return []
        found: set[str] = set()
        for folder, names in ready.folders().items():
            lowered = folded(folder)
            # What lies above a project, such as a folder named vendor, is no part of its paths.
            inner = next((lowered[len(top) - 1 :] for top in self._tops if lowered.startswith(top)), lowered)
            found.update([folder + name for name in rooted.fitting(lowered, inner, names)])
        return [path for path in paths if path.rstrip("/") in found] if found else []

    def _ready(self, paths: list[str]) -> _Paths:
        """A long list is asked about again and again, with short ones in between."""
        is_long = len(paths) >= _MANY_PATHS
        if is_long not in self._latest or paths != self._latest[is_long].paths:
            self._latest[is_long] = _Paths(paths)
        return self._latest[is_long]


class _Paths:
    """A list of paths, made ready for many sets of patterns."""

    def __init__(self, paths: list[str]) -> None:
        self.paths = paths.copy()
        text = folded("/\0".join(paths)) + "/"
        self.text: Container[str] = text if len(paths) < _MANY_PATHS else _LongText(text)
        self._folders: dict[str, dict[str, str]] = {}

    def folders(self) -> dict[str, dict[str, str]]:
        """Each folder's names, with the form in which they are compared."""
        self._folders = self._folders or {
            folder: {name: folded(name) for name in names} for folder, names in by_folder(self.paths).items()
        }
        return self._folders


class _LongText:
    """It is searched only once for each part."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._answers: dict[object, bool] = {}

    def __contains__(self, part: object) -> bool:
        if part not in self._answers:
            self._answers[part] = str(part) in self._text
        return self._answers[part]


class _Rooted:
    """A set's patterns with their anchors filled in."""

    def __init__(self, patterns: list[Pattern], anchors: Anchors) -> None:
        self._floating = [pattern for pattern in patterns if pattern[1] == ANYWHERE]
        self._anchored = [
            (start + stem, negated, segments)
            for negated, anchor, segments, stem in patterns
            if anchor != ANYWHERE
            for start in anchors.starts(anchor)
        ]

    def may_fit(self, all_paths: Container[str]) -> bool:
        if any([not negated for negated, *_ in self._floating]):
            return True
        return any([stem in all_paths for stem, _, _ in self._anchored])

    def fitting(self, folder: str, inner: str, lowered: dict[str, str]) -> list[str]:
        """The folder is matched once for all its entries, which leaves a test of each name."""
        text = "/".join((inner, *lowered.values()))
        tests = [
            (negated, _name_test(segments, inner))
            for negated, _, segments, needle in self._floating
            if needle in text
        ]
        for stem, negated, segments in self._anchored:
            if folder.startswith(stem):
                tests.append((negated, _name_test(segments, folder[len(stem) :])))
            elif stem.startswith(folder) and not any([segment != "**" for segment in segments]):
                tests.append((negated, escape(stem[len(folder) : -1])))
        taken = [test for negated, test in tests if test is not None and not negated]
        spared = [test for negated, test in tests if test is not None and negated]
        return list(_fitting(taken, lowered).keys() - _fitting(spared, lowered).keys())


def _name_test(segments: tuple[str, ...], folder: str) -> str | None:
    """The pattern that the name of an entry of the folder must fit, if any can."""
    above = [*filter(None, folder.split("/"))]
    if segments[-1:] == ("**",):
        if matches_sequence(segments, above):
            return "*"
        while segments[-1:] == ("**",):
            segments = segments[:-1]
    return segments[-1] if segments and matches_sequence(segments[:-1], above) else None


def _fitting(tests: list[str], names: dict[str, str]) -> dict[str, str]:
    if "*" in tests:
        return names
    if len(names) >= _MANY_PATHS:
        text = "/".join(names.values())
        tests = [test for test in tests if all([part in text for part in _plain_parts(test)])]
    return {name: lowered for test in tests for name, lowered in names.items() if matches(test, lowered)}


def _plain_parts(test: str) -> list[str]:
    """Some of the text that each name which fits must hold."""
    return [] if test.startswith("@(") else test.rpartition("]")[2].replace("?", "*").split("*")
