"""The disk as it will be by some point in the command: what was written earlier lies over what is there."""

from __future__ import annotations

from cmdguard._facts import Facts
from cmdguard._values import Value, contents, origins_of, unknown
from cmdguard._wildcards import ancestry

_MAX_VERSIONS = 8
_MAX_PIECES = 20_000


class Overlay:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._written: dict[str, list[Value]] = {}
        self._folders: set[str] = set()
        self._origins: dict[str, tuple[str, bool]] = {}
        self._fresh_names = 0

    def fresh_name(self) -> str:
        """A name that no file has yet, for `mktemp` and process substitution."""
        self._fresh_names += 1
        return f"{self._fresh_names:X>10}"

    def write(self, path: str, content: Value, *, append: bool, certain: bool) -> None:
        """A write that may not happen leaves the earlier text as a possibility."""
        before = self.versions(path)
        after = [version + content for version in before] if append else [content]
        if not certain and not append:
            after = [*(version for version in before if version != content), content]
        if len(after) > _MAX_VERSIONS or len(after[-1]) > _MAX_PIECES:
            after = [unknown(path, origins=origins_of(*after)), content]
        self._written[path] = after

    def versions(self, path: str) -> list[Value]:
        """What the file may hold. A `contents` piece in it is the text that is on the disk now."""
        return self._written.get(path) or [contents(path)]

    def make_folder(self, path: str) -> None:
        self._folders.update(ancestry(path))

    def made(self, folder: str) -> bool:
        return folder in self._folders

    def relocate(self, source: str, destination: str, *, link: bool) -> None:
        self._origins[destination] = (source, link)

    def former_path(self, path: str, *, follow: bool) -> str | None:
        """Where a path really leads, if the command has moved or linked something onto it."""
        for folder in ancestry(path) if self._origins else ():
            if folder in self._origins:
                source, link = self._origins[folder]
                return None if link and folder == path and not follow else source + path[len(folder) :]
        return None

    def kind(self, path: str) -> str:
        return "folder" if path in self._folders else "file" if path in self._written else self.facts.kind(path)
