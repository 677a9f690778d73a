"""Asking git which files it has not got."""

from __future__ import annotations

import time

from cmdguard._analysis.facts.git import Failed, Git
from cmdguard._analysis.facts.history import has_unpushed
from cmdguard._analysis.facts.repository import by_work_tree, work_tree
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from typing import Any

_MAX_PATHSPECS = 500
_MAX_PATHSPEC_CHARACTERS = 24_000  # A command line has room for 32,767 on Windows.
_LEFT_FOR_GIT = 0.5  # Seconds. A large file that is not read by then counts as modified.
_CLONE_DEPTH = 4
_CLONE_SEARCH_ENTRIES = 10_000
_STATUS = ("status", "--porcelain=v2", "-z", "--ignored=matching", "--no-renames")


class Change(NamedTuple):
    path: str
    state: str  # As in `Facts.status`; or "deleted", if only staged content is left.
    repository: str
    staged: str = ""  # The index's blob, where that is neither committed nor in the work tree.
    staged_mode: int = 0
    is_in_index: bool = False  # A commit would take it as it is.
    is_hidden: bool = False  # It is marked so that no stash or commit sees it.


def changes(paths: Iterable[str], environ: Mapping[str, str], deadline: float) -> list[Change]:
    """At or below the paths. An ignored folder, or an untracked repository, is one entry."""
    trees = by_work_tree(paths)
    return [each for top, asked in trees.items() if top for each in _in(Git(top, environ, deadline), asked)]


def status(git: Git, untracked: str, *pathspecs: str) -> list[str]:
    """The entries of `git status --porcelain=v2`. A submodule has its own filters, so it is asked apart."""
    git.switch_off_filters()
    lines = git.fields(*_STATUS, f"--untracked-files={untracked}", "--ignore-submodules=all", *pathspecs)
    # Of a folder that it may not read, such as a container's volume, git only warns.
    shut = [part.partition("': ")[0] for part in git.warnings.split("could not open directory '")[1:]]
    lines += [f"? {name}" for name in dict.fromkeys(shut) if f"! {name}" not in lines]
    return _with_lfs_compared(git, lines) if "lfs" in git.filters else lines


def _in(git: Git, paths: list[str]) -> list[Change]:
    pathspecs = ["--", *_pathspecs(git.top, paths)]
    found = [change for line in status(git, "all", *pathspecs) if (change := _change(line, git.top))]
    index, listed = GitIndex(git, pathspecs), {change.path for change in found}
    hidden = [path for path in index.hidden_changes() if path not in listed]
    found += [Change(path, "modified", git.top, is_hidden=True) for path in hidden]
    for module in index.submodules():
        found += _in(Git(module, git.environ, git.deadline), [module])
    return found


def _pathspecs(top: str, paths: list[str]) -> list[str]:
    """For many or long paths, the folder that has them all."""
    names = [os.path.relpath(path, top) for path in paths[: _MAX_PATHSPECS + 1]]
    if len(names) > _MAX_PATHSPECS or sum(len(name) + 3 for name in names) > _MAX_PATHSPEC_CHARACTERS:
        return [os.path.relpath(os.path.commonpath(paths), top)]
    return names


def _with_lfs_compared(git: Git, lines: list[str]) -> list[str]:
    """Without its filter, git takes each touched file of git-lfs for modified, as the index has a pointer."""
    rows = [line.split(" ", 8) for line in lines]
    touched = [row for row in rows if row[0] == "1" and row[1][1] == "M" and row[4] == row[5]]
    same = _as_pointed_to(git, {row[8]: row[7] for row in touched})
    for row in touched:
        if row[8] in same:
            row[1] = row[1][0] + "."
    return [" ".join(row) for row in rows if row[:2] != ["1", ".."]]


def _as_pointed_to(git: Git, blobs: dict[str, str]) -> set[str]:
    """Of files with their blobs in the index, those that git-lfs would give that very pointer."""
    answers = git.lines("check-attr", "--stdin", "filter", given=list(map(_quoted, blobs))) if blobs else []
    names = [name for name, answer in zip(blobs, answers, strict=True) if answer.endswith(": filter: lfs")]
    return {name for name in names if _has_pointer(git, os.path.join(git.top, name), blobs[name])}


def _has_pointer(git: Git, path: str, blob: str) -> bool:
    import hashlib

    content, size = hashlib.sha256(), 0
    try:
        with open(path, "rb") as file:
            while time.monotonic() < git.deadline - _LEFT_FOR_GIT and (chunk := file.read(1 << 20)):
                content.update(chunk)
                size += len(chunk)
    except OSError:
        return False
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{content.hexdigest()}\nsize {size}\n"
    return blob_id(pointer.encode(), blob) == blob


def blob_id(data: bytes, like: str) -> str:
    """The name that git gives to a content, in a repository that has the name `like`."""
    import hashlib

    algorithm = "sha256" if len(like) == 64 else "sha1"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _quoted(name: str) -> str:
    """As git reads a name from a line."""
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _change(line: str, top: str) -> Change | None:
    def place(name: str) -> str:
        return os.path.normpath(os.path.join(top, name))

    if line[0] in "?!":
        return Change(place(line[2:]), "untracked" if line[0] == "?" else "ignored", top)
    if line[0] == "u":
        return Change(place(line.split(" ", 10)[10]), "conflicted", top)
    if line[0] != "1":
        return None
    _, code, _, _, mode, _, _, blob, name = line.split(" ", 8)
    staged = blob if code[0] in "AMT" and code[1] != "." and mode.startswith("100") else ""
    if "D" in code and not staged:
        return None
    state = "deleted" if "D" in code else "added" if "A" in code else "modified"
    return Change(place(name), state, top, staged, int(mode, 8) & 0o777, is_in_index=code[1] == ".")


class GitIndex:
    """What `git status` does not say of the index. The `memo` holds for as long as the index is unchanged."""

    def __init__(
        self, git: Git, pathspecs: Iterable[str] = (), memo: Mapping[str, Any] | None = None
    ) -> None:
        self.git, self.memo = git, dict(memo or {})
        self._pathspecs, self._text = tuple(pathspecs), b""

    def _listed(self) -> bytes:
        self._text = self._text or b"\0" + self.git.output(
            "ls-files", "-z", "-v", "--stage", *self._pathspecs
        )
        return self._text

    def _entries(self, *openings: str) -> dict[str, str]:
        """The name and blob of each entry that begins so. In a large index, searching beats splitting."""
        if (key := " ".join(openings)) not in self.memo:
            text, self.memo[key] = self._listed(), {}
            for opening in [b"\0" + each.encode() for each in openings]:
                start = text.find(opening)
                while start >= 0:
                    end = text.index(b"\0", start + 1)
                    fields, _, name = os.fsdecode(text[start + 1 : end]).partition("\t")
                    self.memo[key][name] = fields.split()[2]
                    start = text.find(opening, end)
        return dict(self.memo[key])

    def submodules(self) -> list[str]:
        """Those that are checked out."""
        top, modules = self.git.top, self.git.absolute(list(self._entries("H 160000 ")))
        return [each for each in modules if each != top and is_within(each, top) and work_tree(each) == each]

    def hidden_changes(self) -> tuple[str, ...]:
        """`git status` does not look at a file that is marked assume-unchanged (h) or skip-worktree (S)."""
        git, marked = self.git, self._entries("h 100", "S 100", "s 100")
        blobs = {name: blob for name, blob in marked.items() if os.path.isfile(f"{git.top}/{name}")}
        now = git.lines("hash-object", "--stdin-paths", given=list(map(_quoted, blobs))) if blobs else []
        differing = {
            name: blobs[name] for name, found in zip(blobs, now, strict=True) if found != blobs[name]
        }
        same = _as_pointed_to(git, differing) if "lfs" in git.filters else set()
        return git.absolute([name for name in differing if name not in same])

    def has_files_in(self, folder: str) -> bool:
        if (key := folder[len(self.git.top) + 1 :] + "/") not in self.memo:
            self.memo[key] = b"\t" + os.fsencode(key) in self._listed()
        return bool(self.memo[key])


def differing_from_index(git: Git, commit: str, letters: str) -> tuple[str, ...]:
    """With the letter D, the files that the commit has and the index has not."""
    options = ("--cached", "-z", "--name-only", "--ignore-submodules=all", f"--diff-filter={letters}")
    return git.absolute(git.fields("diff-index", *options, commit, "--"))


def not_tracked(git: Git, *options: str) -> tuple[str, ...]:
    """A folder with no tracked file in it is one entry."""
    return git.absolute(git.fields("ls-files", "-z", "--others", "--directory", *options))


def in_clones(
    folder: str, skip: tuple[str, ...], environ: Mapping[str, str], deadline: float
) -> list[Change]:
    """The work in repositories near the top of a folder. Unpushed commits count as an untracked `.git`."""
    found = []
    for top in _clones(folder, frozenset(skip)):
        git, store = Git(top, environ, deadline), os.path.join(top, ".git")
        try:
            found += [each for each in _in(git, [top]) if each.state not in ("ignored", "deleted")]
            if os.path.isdir(store) and has_unpushed(git):
                found.append(Change(store, "untracked", top))
        except Failed:
            pass  # It only looks like a repository, as a test's fixture may.
    return found


def _clones(folder: str, skip: frozenset[str]) -> Iterator[str]:
    pending, seen = [(folder, 0)], 0
    for place, depth in pending:
        if os.path.lexists(os.path.join(place, ".git")):
            yield place
        elif depth < _CLONE_DEPTH:
            try:
                with os.scandir(place) as listing:
                    for entry in listing:
                        if (seen := seen + 1) > _CLONE_SEARCH_ENTRIES:
                            break
                        if entry.is_dir(follow_symlinks=False) and entry.name not in skip:
                            pending.append((entry.path, depth + 1))
            except OSError:
                pass
