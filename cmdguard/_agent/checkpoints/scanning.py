"""Listing what a work tree, or a folder without git, holds that git has not got and no tool makes again."""

from __future__ import annotations

import stat
import time

from cmdguard._agent.checkpoints.contents import DATABASE_SIDES, database_of, logs_of, open_plain
from cmdguard._agent.checkpoints.remade import BUILD_FILES, CACHE_MARKS
from cmdguard._agent.checkpoints.versions import OUT_OF_TIME, Unsaved, reason_of
from cmdguard._analysis.facts.changes import GitIndex, blob_id
from cmdguard._analysis.facts.git import Failed
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.wildcards import ancestry

if TYPE_CHECKING:
    from collections.abc import Container, Iterable

    from cmdguard._agent.checkpoints.remade import Remade
    from cmdguard._analysis.facts.git import Git

_CHANGE_THE_RULES = (".git", ".gitignore", ".gitattributes", *CACHE_MARKS)
_MAX_HINTS = 200  # For more changed files, a scan is quicker.
_MAX_HASHED_BYTES = 4_000_000
_MAX_GAPS = 20


class NeedsScan(Exception):
    """The changed files alone do not show what a scan would find."""


class WorkListing:
    def __init__(self, top: str, remade: Remade, max_files: int) -> None:
        self.top, self._remade, self._max_files = top, remade, max_files
        self.files: dict[str, str] = {}  # With its state, or "missing". Links too.
        self.folders: dict[str, str] = {}  # Those that hold no tracked file.
        self.index: dict[str, str] = {}  # "MODE BLOB" for what is staged; three of those for a conflict.
        self.nested: list[str] = []  # Other repositories.
        self.passed_over: set[str] = set()
        self.unwatched: list[str] = []  # Files that are work, though their folders are passed over.
        self.gaps: dict[str, str] = {}
        self.has_git = False
        self._committed: dict[str, str] = {}  # "MODE BLOB", for files that differ from it in the tree alone.
        self._unlisted: set[str] = set()  # Committed, and taken out of the index.
        self._room = max_files
        self._ignored: set[str] = set()

    def scan_folder(self, known: Container[tuple[str, str]], deadline: float) -> None:
        """Without git's word, any file may be the only copy."""
        self._walk({self.top: "untracked"}, known, deadline)
        self.folders.pop(self.top, None)
        self._merge_logs()

    def scan_tree(
        self, lines: list[str], index: GitIndex, known: Container[tuple[str, str]], deadline: float
    ) -> None:
        """From git's status. Raises Unavailable or Unsaved if the listing would not be whole."""
        self.has_git = True
        entries: dict[str, dict[str, bool]] = {"?": {}, "!": {}}
        for line in lines:
            if line[0] in entries:
                entries[line[0]][f"{self.top}/{line[2:].rstrip('/')}"] = line[-1] == "/"
            elif line[0] in "1u":
                self._add_tracked(line)
        self.files |= dict.fromkeys(index.hidden_changes(), "modified")
        self.nested += index.submodules()
        self._ignored = set(entries["!"])
        self._add_entries(entries["?"], "untracked", known, deadline)
        self._add_entries(self._apart(entries["!"], entries["?"], index), "ignored", known, deadline)
        self.unwatched = self._remade.databases_among(self.passed_over & self._ignored)
        self.files |= dict.fromkeys(self.unwatched, "ignored")
        self._merge_logs()

    def _add_tracked(self, line: str) -> None:
        fields = line.split(" ", 10 if line[0] == "u" else 8)
        path, code = f"{self.top}/{fields[-1]}", fields[1]
        if not self._has_room(self.top, 1):
            return
        if line[0] == "u":
            self.index[path] = " ".join([f"{fields[3 + stage]} {fields[7 + stage]}" for stage in range(3)])
        elif code[0] in "AMT" and fields[4].startswith("100"):
            self.index[path] = f"{fields[4]} {fields[7]}"
        elif code[0] == "." and code[1] != "A" and int(fields[3]):
            self._committed[path] = f"{fields[3]} {fields[6]}"
        elif code[0] == "D":
            self._unlisted.add(path)
        self.files[path] = "missing" if "D" in code and line[0] != "u" else "modified"

    def _apart(
        self, ignored: dict[str, bool], untracked: dict[str, bool], index: GitIndex
    ) -> dict[str, bool]:
        """Less those in a tool's folder. Git lists the entries of `.venv` one by one, if it ignores `*`."""
        above: dict[str, list[str]] = {}
        for path in ignored:
            if (folder := path.rpartition("/")[0]) not in above:
                above[folder] = [each for each in ancestry(folder) if len(each) > len(self.top)]
        folders = {each for chain in above.values() for each in chain}
        marked = {path.rpartition("/")[0] for path in ignored if path.endswith(CACHE_MARKS)} & folders
        listed = {folder for folder in folders if not untracked.keys().isdisjoint(ancestry(folder))}
        # A folder whose every entry is ignored is as good as ignored by its name.
        suspects = marked | self._remade.folders(folders - listed, "ignored", True)
        self.passed_over |= {folder for folder in suspects if not index.has_files_in(folder)}
        shut = self.passed_over.union(self.nested)
        return {
            path: is_folder
            for path, is_folder in ignored.items()
            if path not in shut and shut.isdisjoint(above[path.rpartition("/")[0]])
        }

    def _add_entries(
        self, entries: dict[str, bool], state: str, known: Container[tuple[str, str]], deadline: float
    ) -> None:
        files = self._kept([path for path, is_folder in entries.items() if not is_folder], state, known)
        for path in files:
            if self._has_room(self.top, 1):
                self.files[path] = state
        folders = {path for path, is_folder in entries.items() if is_folder}
        self.passed_over |= self._remade.folders(folders, state, state == "ignored")
        self._walk(dict.fromkeys(sorted(folders - self.passed_over), state), known, deadline)

    def _kept(self, files: list[str], state: str, known: Container[tuple[str, str]]) -> list[str]:
        remade = self._remade.files([path for path in files if (path, "") not in known], state)
        return [path for path in files if path not in remade] if remade else files

    def _has_room(self, place: str, count: int) -> bool:
        if count <= self._room:
            self._room -= count
            return True
        why = f"it has more files than the limit of {self._max_files:,} (`max_files`)"
        self.gaps[place if len(self.gaps) < _MAX_GAPS else self.top] = why
        return False

    def _walk(self, level: dict[str, str], known: Container[tuple[str, str]], deadline: float) -> None:
        """The nearest first, lest a data set crowd out what lies beside it. No link is followed."""
        while level:
            files: dict[str, list[str]] = {"untracked": [], "ignored": []}
            folders: dict[str, set[str]] = {"untracked": set(), "ignored": set()}
            for folder, state in level.items():
                if time.monotonic() > deadline:
                    raise Unsaved(OUT_OF_TIME)
                for entry in self._opened(folder, state):
                    if entry.path in self._ignored:
                        continue  # Git lists it.
                    if entry.is_dir(follow_symlinks=False):
                        folders[state].add(entry.path)
                    else:
                        files[state].append(entry.path)
            level = {}
            for state in files:
                self.files.update(dict.fromkeys(self._kept(files[state], state, known), state))
                self.passed_over |= (remade := self._remade.folders(folders[state], state, False))
                level.update(dict.fromkeys(sorted(folders[state] - remade), state))

    def _opened(self, folder: str, state: str) -> Iterable[os.DirEntry[str]]:
        """Its entries, unless it is another repository, a cache or too large."""
        entries: dict[str, os.DirEntry[str]] = {}
        if folder != self.top and os.path.lexists(f"{folder}/.git"):
            self.nested.append(folder)
            return ()
        try:
            if self.top not in self.gaps:
                with os.scandir(folder) as listing:
                    entries = {
                        each.name: each for _, each in zip(range(self._room + 1), listing, strict=False)
                    }
        except (FileNotFoundError, NotADirectoryError):
            return ()
        except OSError as problem:
            self.gaps[folder] = f"it cannot be read: {reason_of(problem)}"
        is_cache = folder != self.top and not entries.keys().isdisjoint(CACHE_MARKS)
        if (
            is_cache
            or self.top in self.gaps
            or folder in self.gaps
            or not self._has_room(folder, len(entries))
        ):
            self.passed_over.add(folder)
            return ()
        self.folders[folder] = state
        entries.pop(".git", None)
        return entries.values()

    def _merge_logs(self) -> None:
        """A SQLite database is saved with its logs, as one file."""
        for path in [path for path in self.files if path.endswith(DATABASE_SIDES)]:
            if database := database_of(path):
                del self.files[path]
                if logs_of(database):
                    self.files.setdefault(database, "modified")

    def update(self, hints: set[str], git: Git) -> set[str]:
        """Take in changes to these files alone, and return those to look at. Raises NeedsScan."""
        if len(hints) > _MAX_HINTS or self.top in self.gaps or not hints.isdisjoint(self._unlisted):
            raise NeedsScan
        paths = {database_of(path) or path for path in hints}
        new, tracked = [], []
        for path in paths:
            folder, _, name = path.rpartition("/")
            state, is_there = self.files.get(path), os.path.lexists(path)
            if name in _CHANGE_THE_RULES or (path not in hints and state not in ("untracked", "ignored")):
                raise NeedsScan
            if name in BUILD_FILES and (not is_there or state in (None, "missing")):
                raise NeedsScan  # It decides whether a folder beside it is build output.
            if state is None:
                new.append(path)
            elif path in self._committed:
                tracked.append(path)
            elif state in ("modified", "missing"):
                if is_there != (state == "modified"):
                    raise NeedsScan
            elif not is_there:
                self._remove(path, folder)
        if new:
            tracked += self._add_new(new, git)
        for path in tracked:
            self._compare(path)
        if len(self.files) + len(self.folders) > self._max_files:
            raise NeedsScan
        return paths

    def _remove(self, path: str, folder: str) -> None:
        if self.folders.get(folder) == "untracked" and self.has_git:
            beside = [entry.path for entry in os.scandir(folder)] if os.path.isdir(folder) else []
            if not any([self.files.get(each) == "untracked" for each in beside]):
                raise NeedsScan  # Git lists no folder without such a file.
        del self.files[path]

    def _add_new(self, paths: list[str], git: Git) -> list[str]:
        """Returns those that are committed."""
        inside = {path: self.folders.get(path.rpartition("/")[0], "") for path in paths}
        if not self.has_git:
            inside = dict.fromkeys(paths, "untracked")
        in_head = {self.top: ""}
        if asked := [path[len(self.top) + 1 :] for path in paths if not inside[path]]:
            try:  # Unlike `git status`, this reads no index.
                rows = [
                    row.partition("\t") for row in git.fields("ls-tree", "-z", "-t", "HEAD", "--", *asked)
                ]
            except Failed:
                raise NeedsScan from None
            in_head |= {f"{self.top}/{name}": fields.replace(" blob", "") for fields, _, name in rows}
        committed = [path for path in paths if path in in_head]
        self._committed |= {path: in_head[path] for path in committed}
        others = [path for path in paths if path not in in_head and os.path.lexists(path)]
        if any([not inside[path] and path.rpartition("/")[0] not in in_head for path in others]):
            raise NeedsScan
        others = self._kept(others, "untracked", ())
        ignored = {path for path in others if inside[path] == "ignored"}
        if self.has_git:
            ignored |= self._ignored_among([path for path in others if path not in ignored], git)
        self.files.update(dict.fromkeys(set(others) - ignored, "untracked"))
        self.files.update(dict.fromkeys(self._kept(list(ignored), "ignored", ()), "ignored"))
        return committed

    def _ignored_among(self, paths: list[str], git: Git) -> set[str]:
        if not paths:
            return set()
        question = os.fsencode("".join([f".{path[len(self.top) :]}\0" for path in paths]))
        try:
            arguments = ["--no-literal-pathspecs", "check-ignore", "--no-index", "-z", "--stdin"]
            answer = git.output(*arguments, given=question)
        except Failed:  # None is.
            return set()
        return {self.top + name[1:] for name in os.fsdecode(answer).split("\0")[:-1]}

    def _compare(self, path: str) -> None:
        """With the commit, which is what the index has too."""
        mode, blob = self._committed[path].split(" ", 1)
        try:
            info = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            self.files[path] = "missing"
            return
        if not (mode.startswith("100") and stat.S_ISREG(info.st_mode)) or info.st_size > _MAX_HASHED_BYTES:
            raise NeedsScan
        with open_plain(path) as file:
            data = file.read()
        if blob_id(data, blob) == blob and (mode == "100755") == bool(info.st_mode & stat.S_IXUSR):
            self.files.pop(path, None)
        elif blob_id(data.replace(b"\r\n", b"\n"), blob) == blob:
            raise NeedsScan  # Git's settings decide about modes and line endings.
        else:
            self.files[path] = "modified"


class Seen(NamedTuple):
    """What a process remembers of a tree between two looks."""

    listing: WorkListing
    signature: str  # Of git's own files.
    largest: list[str]  # A write through `mmap` sends no event, and it is large files that are mapped.
