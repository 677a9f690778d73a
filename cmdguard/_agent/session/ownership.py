"""Whose a file is: the user's, if it was uncommitted when the session began, or else the agent's.

The session's record lists the project's uncommitted files as the first checkpoint found them. Notes beside it
follow them through the moves that the hook sees. Where the record says nothing, file times decide.
"""

from __future__ import annotations

from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core import jsonio, places
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import ancestry, is_within

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cmdguard._agent.checkpoints.snapshot import Snapshot

VERSION = 1
_MAX_ENTRIES = 20_000


class Ownership:
    def __init__(self, project: str, record: str, started: float | None) -> None:
        self._project, self._record, self._started = project, record, started
        self.checkpoint = ""  # The id of the session's first.
        self._is_listed = self._is_proven = False
        self._users: set[str] = set()
        self._unlisted: set[str] = set()  # Folders that git lists as one entry, such as ignored ones.
        self._identities: set[str] = set()
        self._stashes: set[str] = set()
        self._made: set[str] = set()
        self._brought: set[str] = set()  # Where the user's files and folders have been taken since.
        self._read()

    def _read(self) -> None:
        try:
            with open(self._record, "rb") as file:
                record = jsonio.loads(file.read().decode())
            if record["version"] == VERSION:
                self._users, self._identities = set(record["files"]), set(record["files"].values()) - {""}
                self._unlisted, self._stashes = set(record["folders"]), set(record["stashes"])
                self.checkpoint, self._is_listed = str(record["checkpoint"]), bool(record["listed"])
                self._is_proven = self._is_listed and not record["late"]
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            pass  # File times then decide.
        try:
            with open(self._record + ".notes", "rb") as file:
                notes = os.fsdecode(file.read()).split("\0")
        except OSError:
            notes = []
        self._made = {note[1:] for note in notes if note.startswith("+")}
        self._brought = {note[1:] for note in notes if note.startswith("=")}

    def begin(self, found: Snapshot, checkpoint: str, is_late: bool) -> None:
        """If the session is already under way, what it has written since does not count."""
        paths = found.paths or []
        folders = [path for path in paths if os.path.isdir(path) and not os.path.islink(path)]
        record = {
            "version": VERSION,
            "checkpoint": checkpoint,
            "listed": found.paths is not None,
            "late": is_late,
            "files": {path: _identity(path) for path in paths if not is_late or self._is_older(path)},
            "folders": folders,
            "stashes": found.stashes,
        }
        places.write_private(self._record, jsonio.dumps(record).encode())
        self._read()

    def is_users(self, path: str) -> bool:
        """Whether content that git has not got at this path is the user's work."""
        if self._started is None or self._is_known(path):
            return True
        if self._covers(path):
            # A rename that the hook could not see keeps a file's number and time.
            return _identity(path) in self._identities
        return self._is_older(path)

    def is_agents(self, path: str) -> bool:
        """Only on evidence: a running program gives the user's database a new time too."""
        if self.is_users(path):
            return False
        if (self._is_proven and self._covers(path)) or not self._made.isdisjoint(ancestry(path)):
            return True
        pointer = os.path.join(work_tree(path) or path, ".git")  # `git worktree add` writes it.
        return self._is_proven and os.path.isfile(pointer) and not self._is_older(pointer)

    def was_stashed_in_session(self, commit: str) -> bool:
        return self._is_listed and commit not in self._stashes

    def is_agents_stash(self, commit: str, paths: Iterable[str]) -> bool:
        """A stash is the user's if it was there before, or holds changes to files of the user's work."""
        return self._is_proven and self.was_stashed_in_session(commit) and not any(map(self._is_known, paths))

    def has_made(self, path: str) -> bool:
        """Whether a call of this session made the path, and nothing older has come into it."""
        if self._made.isdisjoint(ancestry(path)) or any(is_within(each, path) for each in self._brought):
            return False
        paths = [path]
        for each in paths:
            if len(paths) > _MAX_ENTRIES or self.is_users(each):
                return False
            if os.path.isdir(each) and not os.path.islink(each):
                paths += [os.path.join(each, name) for name in os.listdir(each)]
        return True

    def note_made(self, paths: list[str]) -> None:
        """A call is about to make these, which do not exist yet."""
        self._note("+", [path for path in paths if self._made.isdisjoint(ancestry(path))], self._made)

    def note_users(self, paths: Iterable[str]) -> None:
        """These hold the user's work, whatever a call now does to their times."""
        self._note("=", [path for path in paths if not self._is_known(path)], self._brought)

    def note_move(self, source: str, destination: str) -> None:
        inner = [path for path in (*self._users, *self._brought) if is_within(path, source)]
        moved = [destination + path[len(source) :] for path in inner]
        self.note_users([destination, *moved] if self.is_users(source) else moved)

    def _note(self, sign: str, paths: list[str], noted: set[str]) -> None:
        if paths and self._started is not None:
            noted.update(paths)
            descriptor = os.open(self._record + ".notes", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            with open(descriptor, "ab", buffering=0) as file:
                file.write(os.fsencode("".join(f"\0{sign}{path}" for path in paths)))

    def _is_known(self, path: str) -> bool:
        return path in self._users or not self._brought.isdisjoint(ancestry(path))

    def _covers(self, path: str) -> bool:
        return (
            self._is_listed and is_within(path, self._project) and self._unlisted.isdisjoint(ancestry(path))
        )

    def _is_older(self, path: str) -> bool:
        try:
            return self._started is None or os.lstat(path).st_mtime < self._started
        except OSError:
            return False


def _identity(path: str) -> str:
    try:
        info = os.lstat(path)
    except OSError:
        return ""
    return f"{info.st_ino} {info.st_mtime_ns}"
