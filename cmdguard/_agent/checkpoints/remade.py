"""What a tool makes again, and so is not worth saving.

`node_modules` is that anywhere. A folder named `build`, `vendor` or `cache` may as well hold sources or
uploads, so it counts only where git ignores it by that name, or where it lies beside a build's own files.
"""

from __future__ import annotations

from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import ancestry

if TYPE_CHECKING:
    from cmdguard._policy.matching.labels import Labels

CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")
_BUILD_FILES = (
    *(".git", "Makefile", "CMakeLists.txt", "meson.build", "package.json", "pyproject.toml", "setup.py"),
    *("Cargo.toml", "go.mod", "pom.xml", "build.gradle", "build.gradle.kts", "build.sbt", "Gemfile"),
    *("composer.json", "mix.exs", "pubspec.yaml", "Podfile", "Package.swift", "dune-project", "build.zig"),
)


class Remade:
    def __init__(self, labels: Labels, sets: tuple[str, ...]) -> None:
        self._labels, self._sets = labels, sets
        self._is_output: dict[str, bool] = {}

    def named(self, paths: list[str]) -> set[str]:
        """The paths that have such a name anywhere in them."""
        return {path for name in ("regenerable", *self._sets) for path in self._labels.named(name, paths)}

    def without(self, paths: list[str], ignored_by_name: bool = False) -> list[str]:
        certain, named = set(self._labels.having("regenerable", paths)), self.named(paths)

        def is_remade(path: str) -> bool:
            if path in certain or (ignored_by_name and self._has_the_name(path)):
                return True
            return any(map(self._is_built, ancestry(path)))

        return [path for path in paths if path not in named or not is_remade(path)]

    def _is_built(self, path: str) -> bool:
        if path not in self._is_output:
            self._is_output[path] = (
                self._has_the_name(path)
                and (not os.path.isdir(path) or self._is_built_in(os.path.dirname(path)))
                and not self._holds_a_project(path)
            )
        return self._is_output[path]

    def _holds_a_project(self, folder: str) -> bool:
        return any(folder in ancestry(project) for project in self._labels.anchors.projects)

    def _is_built_in(self, folder: str) -> bool:
        if folder in self._labels.anchors.projects:
            return True
        return any(os.path.lexists(os.path.join(folder, name)) for name in _BUILD_FILES)

    def _has_the_name(self, path: str) -> bool:
        """By its own name alone. A script may be named `build`, as only folders of output are."""
        name = "/" + os.path.basename(path)
        return bool(self.named([name])) and (os.path.isdir(path) or not self.named([name + "/file"]))
