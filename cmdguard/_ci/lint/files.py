"""Which files to lint, and how each holds its shell."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from cmdguard._ci.lint import formats
from cmdguard._ci.lint.dockerfile import dockerfile
from cmdguard._ci.lint.pipelines import github, gitlab
from cmdguard._ci.lint.scripts import Document, shell_options, windows_shell

Reader = Callable[[str], Document]
_Ignores = tuple[tuple[Path, GitIgnoreSpec], ...]

_NEVER_ENTERED = (".git", ".hg", ".svn", ".tox", ".venv", "node_modules")
_BY_PATH: tuple[tuple[str, Reader], ...] = (
    (r"\.(md|mdx|mdc|markdown)|/\.(cursor|windsurf|cline)rules", formats.markdown),
    (
        r"\.(sh|bash|ksh|dash|command)|/\.(bashrc|bash_\w+(?<!history)|profile|envrc)|/\.husky/[\w-]+",
        formats.shell,
    ),
    (r"\.(zsh|bats)|/\.z(shrc|shenv|profile)", formats.other_shell),
    (r"\.psm?1", formats.powershell),
    (r"\.(bat|cmd)", formats.batch),
    (r"/(gnu)?makefile|\.(mk|make)", formats.makefile),
    (r"/package\.json", formats.package_json),
    (r"(/\.(github|gitea|forgejo)/workflows/[^/]+|/action)\.ya?ml", github),
    (r"(\.gitlab-ci|/\.gitlab(-ci|/ci)/.+)\.ya?ml", gitlab),
    (r"[/.](docker|container)file([._-][^/]*)?(?<!ignore)(?<!\.py)(?<!\.[jtr]s)(?<!\.go)", dockerfile),
)


def reader(path: str, head: str, *, named: bool) -> Reader | None:
    """How to read the file that starts with `head`. A `named` one needs no sign of being shell."""
    words = formats.shebang(head)
    if shell_options(words) is not None:
        return formats.other_shell if path.endswith((".zsh", ".bats")) else formats.shell
    if windows_shell(words) == "powershell":
        return formats.powershell
    if words and re.search(r"\bg?make\b", " ".join(words)):
        return formats.makefile
    found = next((read for end, read in _BY_PATH if re.search(f"(?:{end})$", path, re.IGNORECASE)), None)
    if found is dockerfile and re.search(r"(?i)file[._-][^/]*$", path):
        return dockerfile if re.search(r"(?im)^[ \t]*(FROM|RUN) (?!\S+ import)", head) else None
    if found or words:
        return None if words and found is formats.shell and "bats" not in words else found
    if path.lower().endswith((".yml", ".yaml")):
        if re.search(r"(?m)^jobs:", head) and "runs-on:" in head:
            return github
        return gitlab if re.search(r"(?m)^stages:|^ +stage:", head) and "script:" in head else None
    return formats.shell if named and not Path(path).suffix else None


class Finder:
    def __init__(self, project: Path, exclude: Sequence[str], on_error: Callable[[OSError], None]) -> None:
        self._project, self._on_error = project, on_error
        self._exclude = GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in exclude)

    def is_excluded(self, path: Path, slash: str = "") -> bool:
        """A pattern may start at the project's root or, as a shell completes it, at the current folder."""
        bases = [base for base in (self._project, Path.cwd()) if path.is_relative_to(base)]
        names = [str(path), *(str(path.relative_to(base)) for base in bases)]
        return any(self._exclude.match_file(name + slash) for name in names[bool(bases) :])

    def below(self, folder: Path) -> Iterator[Path]:
        """The regular files that git would not ignore. Links are not followed."""
        lineage = [folder, *folder.parents]
        top = next((n for n, above in enumerate(lineage) if os.path.exists(above / ".git")), 0)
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
                path, slash = Path(entry), "/" * entry.is_dir(follow_symlinks=False)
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


def _ignores(folder: Path, name: str = ".gitignore") -> _Ignores:
    if not os.path.isfile(folder / name) or not os.access(folder / name, os.R_OK):
        return ()
    spec = GitIgnoreSpec([])
    for line in (folder / name).read_text("utf-8-sig", "surrogateescape").splitlines():
        with suppress(ValueError, re.error):  # Git passes over a pattern that it cannot read.
            spec += GitIgnoreSpec.from_lines([line])
    return ((folder, spec),)
