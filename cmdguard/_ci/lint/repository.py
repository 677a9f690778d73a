"""The files around a linted one. It will run elsewhere and later, so nothing else on this disk counts."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from cmdguard._analysis.facts import Facts, nothing
from cmdguard._analysis.facts.disk import Disk
from cmdguard._analysis.facts.linted import LintedFacts
from cmdguard._ci.lint.scripts import PROJECT, text_of
from cmdguard._ci.lint.walk import FileWalk
from cmdguard._core.limits import MAX_FILE_BYTES
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.wildcards import ancestry, is_within

if TYPE_CHECKING:
    from cmdguard._analysis.facts import Question

_MOST_SEARCHED_FILES, _LONGEST_SEARCHED = 20_000, 200_000
_MAY_SET_VARIABLES = re.compile(
    r"(?i)(?:^|/)[^./]*$|\.(?:\w*sh|bats|ya?ml|mk|env|in|inc|conf|just)$|file[^/]*$|rc$"
)
_NAMING = (
    ("README.md", r"\A(?:(?!#).*\n)*# +`?([\w.-]+)`?[ \t]*(?:[\n:\[]|- )"),
    ("README.md", r"github\.com/[\w.-]+/([\w.-]+)/(?:actions/)?workflows/\S+/badge\.svg"),
    ("README.md", r"travis-ci\.\w+/(?:github/)?[\w.-]+/([\w-]+)"),
    ("package.json", r'"name"\s*:\s*"(?:@[\w.-]+/)?([\w.-]+)"'),
    (".git/config", r'(?m)^\[remote "origin"\]\s+url = .*?([\w.-]+?)(?:\.git)?/?$'),
    ("go.mod", r"(?m)^module .*?([\w.-]+)(?:/v\d+)?$"),
    ("pyproject.toml", r'(?m)^name\s*=\s*"([\w.-]+)"'),
    ("Cargo.toml", r'(?m)^name\s*=\s*"([\w.-]+)"'),
    ("Cargo.toml", r'(?m)^repository\s*=\s*"https://[^/]+/[\w.-]+/([\w-]+)'),
    ("CMakeLists.txt", r"(?im)^project\s*\(\s*([\w.-]+)"),
    ("meson.build", r"(?m)^project\(\s*'([\w.-]+)'"),
    ("configure.ac", r"(?m)^AC_INIT\(\[?([\w.-]+)\]?,"),
)


class Repository:
    """Paths in and out are as the analysis sees them, below PROJECT."""

    def __init__(self, root: str) -> None:
        self._root = os.path.realpath(root)

    def place_of(self, path: str) -> str:
        folder, name = os.path.split(os.path.abspath(path))
        return PROJECT + os.path.join(os.path.realpath(folder), name)[len(self._root.rstrip("/")) :]

    def read(self, path: str) -> str | None:
        real = os.path.realpath(self._root + path[len(PROJECT) :])
        if not (is_within(path, PROJECT) and is_within(real, self._root) and os.path.isfile(real)):
            return None
        try:
            with open(real, "rb") as stream:
                data = stream.read(MAX_FILE_BYTES + 1)
        except OSError:
            return None
        return text_of(data) if len(data) <= MAX_FILE_BYTES and b"\0" not in data else None

    def facts(self, script: str, text: str, sourced: dict[str, str] | None) -> Facts:
        """What the script sources is added to `sourced`. With None, nothing is followed."""

        def answer(question: Question) -> object:
            kind, *arguments = map(str, question)
            if kind == "configured" and is_within(arguments[1], PROJECT):
                return Disk().answer(
                    (*question[:2], self._root + arguments[1][len(PROJECT) :], *question[3:])
                )
            if kind == "sourced" and sourced is not None:
                origin, spelled, comments = arguments
                for path in _candidates(origin or script, sourced.get(origin, text), spelled, comments):
                    if path not in (script, origin) and (found := self.read(path)) is not None:
                        sourced[path] = found
                        return path
            if kind == "text" and sourced and arguments[0] in sourced:
                return sourced[arguments[0]], ""
            return nothing(question)

        return LintedFacts(answer)

    def hands_over(self, name: str, script: str, signs: Sequence[str]) -> bool:
        """Whether another file sets the variable, and exports it, names the script or holds a sign."""
        folder, file = posixpath.split(script)
        mentions = [rf"(?<![\w.-]){re.escape(file.removesuffix('.bash'))}(?![\w-])", *map(re.escape, signs)]
        if file.lower().endswith("makefile"):
            mentions = [rf"(?:-C|cd|SUBDIRS.*) *\S*\b{re.escape(posixpath.basename(folder))}\b"]
        mentions.append(rf"\bexport {name}\b")
        return any(
            name in text and path != script and sets(text, name) and re.search("|".join(mentions), text)
            for path, text in self._texts
        )

    def has_text(self, pattern: str) -> bool:
        """Whether one of its scripts or settings fits the pattern."""
        return any(re.search(pattern, text) for _, text in self._texts)

    @cached_property
    def names(self) -> set[str]:
        """What the project calls itself. Its folder's name differs from clone to clone."""
        found = (re.search(pattern, self.read(f"{PROJECT}/{file}") or "") for file, pattern in _NAMING)
        return {name[1].lower() for name in found if name}

    @cached_property
    def _texts(self) -> list[tuple[str, str]]:
        """Read only for a finding that hangs on them, which few runs have."""
        root, found = Path(self._root), []
        for count, file in enumerate(FileWalk(root, (), lambda error: None).below(root)):
            if count > _MOST_SEARCHED_FILES:
                break
            path = PROJECT + str(file)[len(self._root.rstrip("/")) :]
            if (
                _MAY_SET_VARIABLES.search(path)
                and (text := self.read(path))
                and len(text) < _LONGEST_SEARCHED
            ):
                found.append((path, text))
        return found


@lru_cache(4)
def _repository(root: str) -> Repository:
    return Repository(root)


def around(path: str, project: str) -> Repository:
    """The project if the file is in it; else the file's own work tree, or its folder."""
    folder = os.path.dirname(os.path.abspath(path))
    if is_within(os.path.realpath(folder), os.path.realpath(project)):
        return _repository(project)
    return _repository(next((top for top in ancestry(folder) if os.path.exists(f"{top}/.git")), folder))


def forget() -> None:
    _repository.cache_clear()


def sets(text: str, name: str) -> bool:
    """In shell, make, YAML or a Dockerfile, and to something."""
    assignment = rf"(?<![\w${{.-]){name}(?:=(?!(?:\"\"|'')?(?:\s|$))|[ \t]*[:?]?=[ \t]+\S|:[ \t]+\S)"
    return bool(re.search(rf"{assignment}|\$\{{{name}:?[=?]|\b(?:for|ENV|read(?: -\w+)*) {name}\b", text))


def _candidates(script: str, text: str, spelled: str, comments: str) -> Iterator[str]:
    """As in ShellCheck, a `source=` directive wins, and an unknown start of the path is dropped."""
    directive = re.search(
        r"(?m)^[ \t]*#[ \t]*shellcheck\s(?:.*\s)?source=(\S+).*\n(?:[ \t]*#.*\n)*.*\Z", comments
    )
    folder, path = posixpath.dirname(script), spelled.rpartition(UNKNOWN_NAME)[2]
    if directive:
        path = directive[1].strip("'\"").replace("SCRIPTDIR", folder)
    elif UNKNOWN_NAME in spelled:
        path = path[1:] if path.startswith("/") else ""
    if not path:
        return
    bases = [
        posixpath.join(PROJECT, each.strip("'\"").replace("SCRIPTDIR", folder))
        for each in _source_paths(text)
    ]
    bases += [above for above in ancestry(folder) if is_within(above, PROJECT)]
    for base in bases:
        yield posixpath.normpath(posixpath.join(base, path))
        if script.endswith(".bats"):  # Its `load helper` adds the ending.
            yield posixpath.normpath(posixpath.join(base, path + ".bash"))


@lru_cache(64)
def _source_paths(text: str) -> list[str]:
    return re.findall(r"(?m)^[ \t]*#[ \t]*shellcheck\s(?:.*\s)?source-path=(\S+)", text)
