"""What a tool makes again, and so is not worth saving.

`node_modules` is that anywhere. A folder named `build`, `vendor` or `cache` may as well hold sources or
uploads, so it counts only where git ignores it by that name, beside a build's own files, or in an ignored
`tmp`. Each thing is judged by its own name. The caller enters no such folder, and asks about none that holds
tracked files.
"""

from __future__ import annotations

from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Collection

    from cmdguard._policy.matching.labels import Labels

CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")
BUILD_FILES = (
    *(".git", "Makefile", "CMakeLists.txt", "meson.build", "package.json", "pyproject.toml", "setup.py"),
    *("Cargo.toml", "go.mod", "pom.xml", "build.gradle", "build.gradle.kts", "build.sbt", "Gemfile"),
    *("composer.json", "mix.exs", "pubspec.yaml", "Podfile", "Package.swift", "dune-project", "build.zig"),
)
_MOST_SEARCHED = 2_000  # Entries of one folder.
_SETS = {"untracked": ("build-output",), "ignored": ("build-output", "by-product")}


class Remade:
    def __init__(self, labels: Labels, own_folders: Collection[str] = ()) -> None:
        """cmdguard's own folders count too, wherever they lie."""
        self._labels, self._own = labels, own_folders

    def files(self, paths: Collection[str], state: str) -> set[str]:
        """A script may be named `build`, as only folders of output are."""
        names = self._named(("regenerable", *_SETS[state]), paths, "")
        names -= self._named(("regenerable", *_SETS[state]), names, "/file")
        return {path for path in paths if _name(path) in names} | self._disposable(paths)

    def folders(self, paths: Collection[str], state: str, is_ignored_by_name: bool) -> set[str]:
        certain, likely = (
            self._named(("regenerable",), paths, "/file"),
            self._named(_SETS[state], paths, "/file"),
        )
        return self._disposable(paths) | {
            path
            for path in paths
            if path in self._own
            or _name(path) in certain
            or (_name(path) in likely and (is_ignored_by_name or self._lies_among_output(path, state)))
        }

    def databases_among(self, folders: Collection[str]) -> list[str]:
        """Those directly in folders of a common name. No build makes one, but a program may keep it there."""
        certain, labels = self._named(("regenerable",), folders, "/file"), self._labels
        common = {path for path in folders if _name(path)[0] != "." and _name(path) not in certain}
        paths = []
        for folder in sorted(common - self._disposable(common) - set(self._own)):
            try:
                paths += [f"{folder}/{name}" for name in os.listdir(folder)[:_MOST_SEARCHED]]
            except OSError:
                continue
        found = labels.named("database", paths)
        return sorted(filter(os.path.isfile, set(found).difference(labels.named("test-database", found))))

    def _named(self, sets: tuple[str, ...], paths: Collection[str], ending: str) -> set[str]:
        asked = list({f"/{_name(path)}{ending}" for path in paths})
        return {path.split("/")[1] for label in sets for path in self._labels.named(label, asked)}

    def _disposable(self, paths: Collection[str]) -> set[str]:
        return set(self._labels.having("disposable", list(paths)))

    def _lies_among_output(self, path: str, state: str) -> bool:
        folder = os.path.dirname(path)
        if folder in self._labels.anchors.projects:
            return True
        if state == "ignored" and self._named(("holds-output",), [folder], "/file"):
            return True
        return any([os.path.lexists(os.path.join(folder, name)) for name in BUILD_FILES])


def _name(path: str) -> str:
    return path.rpartition("/")[2]
