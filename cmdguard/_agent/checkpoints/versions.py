"""What a record holds. Its order is that of its ticks, never of the clock."""

from __future__ import annotations

import errno

from cmdguard._core import jsonio
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.wildcards import ancestry

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Key = tuple[str, str]

STASH = "refs/stash"
BRANCHES = "refs/heads/"
UNDO = "cmdguard undo"  # The command of an undo that has written in place.
MEGABYTE = 1_000_000

FILES = ("file", "link")
INDEX = ("staged", "conflict")
REFS = ("ref", "stash", "head")
WORK = (*FILES, *INDEX, *REFS, "repository")

LOSSES = ("gone", "emptied", "reverted", "replaced", "reset")
# It is gone, but that is how work goes on. What is "discarded" git had put there, from its commits.
CHANGES = ("changed", "edited", "copied", "discarded", "unstaged", "rewritten")

OUT_OF_TIME = "the save ran out of time, and goes on at the next call"
EXCLUDED = "the policy excludes it"
SWITCHED_OFF = "checkpoints are switched off"
SHREDDED = "it was shredded"
EVICTED = "it was removed to keep the store within its limit (`max_store_mb`)"
CHOSEN = (EXCLUDED, SWITCHED_OFF, SHREDDED)  # The user asked for these gaps.


class Unsaved(Exception):
    """One thing cannot be saved or restored. The message says why."""


def may_pass(why: str) -> bool:
    """Whether the next try may succeed, as after a full disk. A limit names its setting, and stays."""
    return why not in CHOSEN and "`max_" not in why


def reason_of(problem: BaseException) -> str:
    if not isinstance(problem, OSError):
        return str(problem) or OUT_OF_TIME
    return "the disk is full" if problem.errno == errno.ENOSPC else (problem.strerror or str(problem)).lower()


class Version(NamedTuple):
    """One state of one thing, from the tick at which it was found until that at which it was found changed.

    | `kind`             | `name`       | `stamp`           | `detail`                                |
    | ------------------ | ------------ | ----------------- | --------------------------------------- |
    | file, link, folder |              | times, size, mode | "database", or where a link leads       |
    | missing            |              |                   | (a committed file that is not there)    |
    | staged, conflict   | "index"      | modes and blobs   |                                         |
    | ref, head          | in full      | its commit        | the subject, a NUL, the commit's time   |
    | stash              | with its id  | its commit        | the message, then its paths, with NULs  |
    | repository         | "repository" | its settings'     | its HEAD, then its git folder, with NUL |
    | pack               | its slice    | its group         | in a group's last slice, the commits    |
    | gap                | "gap"        | the reason        |                                         |
    """

    path: str  # Absolute, with no link among its folders. For what is in git, the top of the work tree.
    name: str
    kind: str
    scope: str = ""  # The work tree or repository that lists it; empty if it is followed by its name alone.
    state: str = ""  # Of a file: "modified", "untracked" or "ignored". Of a head: its branch.
    stamp: str = ""  # It changes when the thing does.
    detail: str = ""
    mode: int = 0
    size: int = 0
    content: str = ""  # Its name among the contents.
    unsaved: str = ""  # Why it has none.
    born: int = 0
    died: int = 0  # 0 while it lives.
    maker: int = 0  # The tick of the call that made it; 0 if it appeared between calls.
    taker: int = 0  # The same for its end.
    # "written" by a call that named it, or a "substitute" if that replaced the user's content. Else "made" by
    # a program, or "remade" in place of other content. A program's edit leaves it as it was.
    origin: str = ""
    owner: str = ""  # The session whose scratch it is; empty for the user's work.
    fate: str = ""  # One of LOSSES or CHANGES, or where it lives on: "kept", "moved", "committed", "stashed".
    notice: str = ""  # For a loss of a kind that is told: "due", "told", or "undone".
    number: int = 0

    @property
    def key(self) -> Key:
        return self.path, self.name

    @property
    def inner(self) -> str:
        """A file's name in its work tree."""
        return self.path[len(self.scope) + 1 :]

    @property
    def identity(self) -> str:
        """A file's time, size and number, which a rename keeps."""
        return " ".join(self.stamp.split()[:3])

    @property
    def subject(self) -> str:
        return self.detail.partition("\0")[0]

    @property
    def written(self) -> int:
        """When a ref's commit was made, or 0."""
        return int(self.detail.partition("\0")[2] or 0)

    @property
    def ref(self) -> str:
        """The ref that it comes back as."""
        if self.kind == "head":
            return f"{BRANCHES}recovered-{self.stamp[:8]}"
        return STASH if self.kind == "stash" else self.name

    def shown(self, shorten: Callable[[str], str]) -> str:
        """Its name for a person, not yet escaped."""
        if self.kind == "stash":
            return f"stash '{self.subject}'"
        if self.kind == "head":
            return f"commit {self.stamp[:10]} of a detached HEAD"
        if self.kind == "ref":
            return self.name.replace(BRANCHES, "branch ", 1).replace("refs/tags/", "tag ", 1)
        if self.kind in ("repository", "pack"):
            return shorten(self.scope or self.path) + (" (its commits)" if self.kind == "pack" else "")
        return shorten(self.path) + (" (staged)" if self.kind in INDEX else "")


class Foresight(NamedTuple):
    """What the analysis knew of a call, as far as that bears on the changes that follow it."""

    is_unbounded: bool = True  # It may write more than it names.
    named: tuple[tuple[str, str], ...] = ()  # Paths, each with what is done to it and to all below it.
    places: tuple[str, ...] = ()  # Those of them that lie outside the trees, and are saved while it runs.
    foretold: tuple[str, ...] = ()  # Paths and commits whose loss was told before the call.
    applies_stash: bool = False
    was_asked: bool = False  # A person decides, so it may never run.

    def ops(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for path, op in self.named:
            found.setdefault(path, set()).add(op)
        return found


def ops_at(path: str, ops: dict[str, set[str]]) -> set[str]:
    return {op for folder in ancestry(path) for op in ops.get(folder, ())} if ops else set()


class Checkpoint(NamedTuple):
    """A moment of the record: the versions that live at its tick."""

    kind: str  # It comes before a "call", a "session", a "prompt" or an "undo"; or it is a mere "look".
    session: str = ""  # Its digest, which is what owns versions.
    command: str = ""  # Redacted.
    session_id: str = ""  # As the host gives it.
    call_id: str = ""  # The host's.
    fingerprint: str = ""  # Of the call's text, which pairs its two events where the host gives no id.
    stored_reach: str = ""
    is_open: int = 0  # The call may still be running.
    id: str = ""
    time: float = 0.0
    steady: float = 0.0  # By the store's clock.
    tick: int = 0

    @property
    def reach(self) -> Foresight:
        return Foresight(*jsonio.loads(self.stored_reach)) if self.stored_reach else Foresight()


class SessionNote(NamedTuple):
    """What a record knows of a session."""

    tick: int = 0  # That of its first checkpoint.
    is_late: bool = False  # It had begun before that: in another project, or before there was a record.
    reports_ends: bool = False
    has_turn_ended: bool = False  # And that has not been acted on.
    running: int = 0  # The tick of its first call that left a program running.
    trees: Sequence[str] = ()  # The work trees that it uses, besides the project.
