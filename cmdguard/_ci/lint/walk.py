"""The files in a folder that git tracks, or would not ignore."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.git import Git
from cmdguard._core.platform import portable
from cmdguard._core.text import decoded

_Ignores = tuple[tuple[Path, GitIgnoreSpec], ...]

_NEVER_ENTERED = (".git", ".hg", ".svn", ".tox", ".venv", "node_modules")
_GIT_SECONDS = 60


class FileWalk:
    def __init__(self, project: Path, exclude: Sequence[str], on_error: Callable[[OSError], None]) -> None:
        self._project, self._on_error = project, on_error
        self._exclude = GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in exclude)

    def is_excluded(self, path: Path, slash: str = "") -> bool:
        """A pattern may start at the project's root or, as a shell completes it, at the current folder."""
        bases = [base for base in (self._project, Path.cwd()) if path.is_relative_to(base)]
        names = [str(path), *(str(path.relative_to(base)) for base in bases)]
        return any(self._exclude.match_file(name + slash) for name in (names[1:] if bases else names))

    def below(self, folder: Path) -> Iterator[Path]:
        """The regular ones. Links are not followed."""
        lineage = [folder, *folder.parents]
        top = next((n for n, above in enumerate(lineage) if os.path.exists(above / ".git")), 0)
        yield from self._not_ignored(lineage, top)
        for path in _tracked_though_ignored(lineage[top]):
            folders = [above for above in path.parents if above != folder and above.is_relative_to(folder)]
            is_shut_out = any(each.name in _NEVER_ENTERED or self.is_excluded(each, "/") for each in folders)
            if path.is_relative_to(folder) and not (is_shut_out or self.is_excluded(path)):
                if path.is_file() and not any(map(Path.is_symlink, (path, *folders))):
                    yield path

    def _not_ignored(self, lineage: list[Path], top: int) -> Iterator[Path]:
        folder = lineage[0]
        ignores = _ignores(lineage[top], ".git/info/exclude")
        for above in lineage[top:0:-1]:
            ignores += _ignores(above)
        waiting = [(folder, ignores)]
        while waiting:
            folder, ignores = waiting.pop()
            ignores += _ignores(folder)
            try:
                entries = list(os.scandir(folder))
            except OSError as error:
                self._on_error(error)
                continue
            for entry in entries:
                path, slash = Path(entry), "/" if entry.is_dir(follow_symlinks=False) else ""
                verdicts = (
                    spec.check_file(f"{path.relative_to(base)}{slash}").include
                    for base, spec in ignores[::-1]
                )
                if next((v for v in verdicts if v is not None), False) or self.is_excluded(path, slash):
                    continue
                if entry.is_file(follow_symlinks=False):
                    yield path
                elif slash and entry.name not in _NEVER_ENTERED and not os.path.exists(path / "pyvenv.cfg"):
                    waiting.append((path, ignores))


def _tracked_though_ignored(top: Path) -> list[Path]:
    """A line in .gitignore does not take a committed script out of the repository."""
    git = Git(portable(str(top)), os.environ, time.monotonic() + _GIT_SECONDS)
    try:
        return [top / name for name in git.fields("ls-files", "-z", "-ci", "--exclude-standard")]
    except Unavailable:
        return []  # It is no repository.


def _ignores(folder: Path, name: str = ".gitignore") -> _Ignores:
    if not os.path.isfile(folder / name) or not os.access(folder / name, os.R_OK):
        return ()
    spec = GitIgnoreSpec([])
    for line in decoded((folder / name).read_bytes(), "surrogateescape").splitlines():
        with suppress(ValueError, re.error):  # Git passes over a pattern that it cannot read.
            spec += GitIgnoreSpec.from_lines([line])
    return ((folder, spec),)
