"""The disk as it will be by some point in the command: what was written earlier lies over what is there."""

from __future__ import annotations

from cmdguard._analysis.facts import Facts, Unavailable, nothing, size_limit
from cmdguard._core.limits import MAX_JOINED_FILES, SURE_FILES_OF_A_GLOB
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.paths import absolute
from cmdguard._core.values import (
    Listing,
    Origin,
    Piece,
    Value,
    appended,
    compact,
    contents,
    foreign_source,
    known,
    literal,
    origins_of,
    traits_of,
    unknown,
)
from cmdguard._core.wildcards import ancestry, is_pattern

_MAX_VERSIONS = 8
_MAX_PIECES = 20_000
_UNSEARCHED = ("node_modules", ".git", ".venv", "venv")


class Overlay:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.notes: dict[str, Value] = {}  # What a call leaves for later ones in no file: a paste buffer.
        self._written: dict[str, list[Value]] = {}
        self._folders: set[str] = set()
        self._origins: dict[str, tuple[str, bool]] = {}
        self._fresh_names: set[str] = set()
        self._searches: dict[str, Listing] = {}

    def elsewhere(self, *brought: Value) -> Overlay:
        """Another machine's disk. Nothing is known of it but the text of the files brought from this one."""
        written = {p.text: self.versions(p.text) for value in brought for p in value if p.kind == "contents"}
        readable = {
            ("text", p.text) for each in written.values() for v in each for p in v if p.kind == "contents"
        }
        other = Overlay(
            Facts(lambda asked: self.facts.text(str(asked[1])) if asked in readable else nothing(asked))
        )
        other._written, other._fresh_names = written, self._fresh_names
        return other

    def take_in(self, other: Overlay) -> None:
        """What an analysis apart from this one has made."""
        self._written |= other._written
        self._folders |= other._folders
        self._fresh_names |= other._fresh_names

    def fresh_name(self) -> str:
        """A name that no file has yet, for `mktemp` and process substitution."""
        name = f"{len(self._fresh_names) + 1:X>10}"
        self._fresh_names.add(name)
        return name

    def is_fresh(self, path: str) -> bool:
        return path[-10:] in self._fresh_names

    def write(self, path: str, content: Value, *, append: bool, certain: bool) -> None:
        """A write that may not happen leaves the earlier text as a possibility."""
        before = self.versions(path)
        after = [appended(version, content) for version in before] if append else [content]
        if not certain and not append:
            after = [*(version for version in before if version != content), content]
        if len(after) > _MAX_VERSIONS or len(after[-1]) > _MAX_PIECES:
            after = [unknown(path, origins=origins_of(*after), traits=traits_of(*after)), content]
        self._written[path] = after

    def versions(self, path: str) -> list[Value]:
        """What the file may hold. A `contents` piece in it is the text that is on the disk now."""
        return self._written.get(path) or [contents(path)]

    def texts(self, value: Value) -> tuple[list[Value], str]:
        """What a stream may hold once its files are read, and what cut one of them short, if anything."""
        options: list[Value] = [()]
        for piece in value:
            versions = self.versions(piece.text) if piece.kind == "contents" else [(piece,)]
            options = [option + version for option in options for version in versions][-_MAX_VERSIONS:]
        cut = ""
        for index, option in enumerate(options):
            pieces: list[Piece] = []
            for piece in option:
                if piece.kind != "contents":
                    pieces.append(piece)
                elif foreign_source((piece,)):  # A copy of what may be a download.
                    pieces += unknown(piece.text, origins=piece.origins, traits=piece.traits)
                else:
                    text, why = self._joined_text(piece.text)
                    pieces += literal(text)
                    cut = cut or why
            options[index] = compact(pieces)
        return options, cut

    def _joined_text(self, path: str) -> tuple[str, str]:
        """The text of all the files that a glob names, which is cut short where they are too "many"."""
        files = self.selected(path)
        if files is None:
            return "", "many"
        texts, room, cut = list[str](), size_limit(path) // 4, ""
        for number, file in enumerate(files):
            if number >= MAX_JOINED_FILES or (number >= SURE_FILES_OF_A_GLOB and room < 0):
                return "".join(texts), cut or "many"
            text, why = self.facts.text(file) or ("", "")
            texts.append(text)
            room, cut = room - len(text), cut or why
        return "".join(texts), cut

    def pattern_for(self, path: Value) -> str | None:
        """For what `find` hands over, a name that is read as a glob of those files is."""
        listing = path[0].listing if len(path) == 1 else None
        if not (listing and (root := absolute((), listing.root))):
            return None
        name = f"{root}/**/{UNKNOWN_NAME}{len(self._searches) or ''}"
        name = next((each for each, other in self._searches.items() if other == listing), name)
        self._searches[name] = listing
        return name

    def selected(self, path: str) -> list[str] | None:
        """The files to read for a path that may be a glob. None if they cannot be listed."""
        try:
            if listing := self._searches.get(path):
                root = path.rpartition("/**/")[0]
                return list(self.facts.select(root, listing.filter, _UNSEARCHED)) or [path]
            return list(self.facts.glob(path) if is_pattern(path) and not self.kind(path) else ()) or [path]
        except Unavailable:
            return None

    def text(self, path: str) -> str | None:
        """The file's latest text, if it exists and is known."""
        texts, cut = self.texts(contents(path))
        return None if cut == "many" else known(texts[-1]) or None

    def origins_below(self, folder: str) -> frozenset[Origin]:
        """Where the files come from that the command has written into a folder."""
        start = folder + "/"
        return origins_of(
            *[each for path, held in self._written.items() if path.startswith(start) for each in held]
        )

    def make_folder(self, path: str) -> None:
        self._folders.update(ancestry(path))

    def relocate(self, source: str, destination: str, *, link: bool) -> None:
        self._origins[destination] = (source, link)

    def former_path(self, path: str, *, follow: bool, link: bool) -> str | None:
        """Where a path really leads, if the command has linked, or else moved, something onto it."""
        if not self._origins:
            return None
        for folder in ancestry(path):
            if folder in self._origins:
                source, is_link = self._origins[folder]
                leads_there = is_link == link and (not link or follow or folder != path)
                return source + path[len(folder) :] if leads_there else None
        return None

    def moved_into(self, folder: str) -> list[str]:
        """Where the things were that the command has moved to somewhere below the folder."""
        return [old for new, (old, link) in self._origins.items() if not link and folder in ancestry(new)[1:]]

    def kind(self, path: str) -> str:
        return (
            "folder" if path in self._folders else "file" if path in self._written else self.facts.kind(path)
        )
