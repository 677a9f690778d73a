"""Facts: the only way in which the analysis learns of the disk or of git.

Every answer is remembered, so that it can go into the audit log and give the same verdict in a replay.
"""

from __future__ import annotations

from cmdguard._core.limits import MAX_DUMP_BYTES, MAX_FILE_BYTES
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from cmdguard._core.values import Search

    Answer = Any  # In a replay it is whatever JSON the log holds.
    Question = tuple[object, ...]  # The name of a method of `Facts`, and its arguments.


ANY_DEPTH = 10_000


def size_limit(path: str) -> int:
    return MAX_DUMP_BYTES if path.lower().endswith(".sql") else MAX_FILE_BYTES


class Unavailable(Exception):
    """A fact could not be had. The message says why."""


def nothing(question: Question) -> Answer:
    """The answers of an empty disk."""
    return question[1] if question[0] in ("resolve", "spelling") else None


class Facts:
    def __init__(self, source: Callable[[Question], Answer] = nothing) -> None:
        self._source = source
        self.answers: dict[Question, Answer] = {}

    def aside(self) -> Facts:
        """For questions that bear on no verdict, and so stay out of the record."""
        other = Facts(self._source)
        other.answers.update(self.answers)
        return other

    def _ask(self, *question: object) -> Answer:
        if question not in self.answers:
            self.answers[question] = self._source(question)
        return self.answers[question]

    def _ask_for_list(self, *question: object) -> Answer:
        answer = self._ask(*question)
        if isinstance(answer, str):
            raise Unavailable(answer)
        return answer or ()

    def kind(self, path: str) -> str:
        """What is at the path, links followed: "file", "folder", "other", or "" for nothing."""
        return str(self._ask("kind", path) or "")

    def resolve(self, path: str) -> str:
        return str(self._ask("resolve", path))

    def spelling(self, path: str) -> str:
        """The same path in the letter case and Unicode form that the disk has, if it takes any."""
        return str(self._ask("spelling", path))

    def text(self, path: str) -> tuple[str, str] | None:
        """A regular file's text, and what cut it short: "", "size" or "binary"."""
        answer = self._ask("text", path)
        return (answer[0], answer[1]) if answer else None

    def members(self, path: str) -> tuple[str, ...]:
        """The files in a zip or tar archive."""
        return tuple(self._ask_for_list("members", path))

    def work_trees(self, folder: str) -> tuple[str, ...]:
        """The top of the git work tree around the folder, then the repository's other work trees."""
        return tuple(self._ask("work_trees", folder) or ())

    def branch(self, top: str) -> str | None:
        """What is checked out in a work tree: "" for no branch, and None if that cannot be read."""
        answer = self._ask("branch", top)
        return None if answer is None else str(answer)

    def glob(self, pattern: str) -> tuple[str, ...]:
        return tuple(self._ask_for_list("glob", pattern))

    def select(self, root: str, search: Search, skip: tuple[str, ...]) -> tuple[str, ...]:
        """The paths from `root` down that a filter selects, without entering folders named in `skip`."""
        return tuple(self._ask_for_list("select", root, search, skip))

    def status(self, paths: tuple[str, ...]) -> tuple[tuple[str, str, bool], ...]:
        """What git has not got at or below the paths: (path, state, whether it is the user's work).

        The states are modified, added, conflicted, untracked and ignored. An ignored folder is one entry.
        """
        return tuple(self._ask_for_list("status", paths))

    def holds_tracked(self, folder: str) -> bool:
        """Whether git tracks a file below the folder, other than a placeholder such as `.gitkeep`."""
        return bool(self._ask_for_list("holds_tracked", folder))

    def clones(self, folder: str, skip: tuple[str, ...]) -> tuple[tuple[str, str, bool], ...]:
        """Like `status`, the user's work in repositories at or below a folder that git does not look into."""
        return tuple(self._ask_for_list("clones", folder, skip))

    def orphans(self, folder: str, branch: str, start: str) -> bool:
        """Whether moving a branch to `start` leaves commits that no branch, tag or remote branch has."""
        return bool(self._ask_for_list("orphans", folder, branch, start))

    def names_commit(self, folder: str, name: str) -> bool:
        """Whether the name is a branch, a tag or another revision in the folder's repository."""
        return bool(self._ask_for_list("names_commit", folder, name))

    def git_alias(self, folder: str, name: str) -> str:
        """What `git NAME` stands for, by the configuration of the folder's repository and of the user."""
        return "".join(self._ask_for_list("git_alias", folder, name))

    def stashes(self, folder: str) -> tuple[str, ...]:
        """Their messages, the newest first."""
        return tuple(self._ask_for_list("stashes", folder))

    def others_stash(self, folder: str, number: int) -> str:
        """The stash's message, if someone else made it in another work tree during the agent's session."""
        return "".join(self._ask_for_list("others_stash", folder, number))

    def made_in_session(self, path: str) -> bool:
        """Whether a call of the agent's session made this path outside the project, and all that is in it."""
        return bool(self._ask("made_in_session", path))

    def secret_copies(self) -> tuple[str, ...]:
        """The files and folders into which the agent's session has copied or packed a secret."""
        return tuple(self._ask("secret_copies") or ())

    def is_draft(self, path: str) -> bool:
        """Whether the agent's session made this file, and has run no migration command since."""
        return bool(self._ask("is_draft", path))

    def variable(self, name: str) -> str:
        """A variable of the hook's environment. A connection string comes without its password."""
        return str(self._ask("variable", name) or "")

    def variable_fits(self, name: str, pattern: str) -> bool:
        return bool(self._ask("variable_fits", name, pattern))

    def configured(self, form: str, path: str, key: str) -> tuple[tuple[str, str], ...]:
        """The keys of a configuration file that fit a pattern, with their values. See `configuration/`."""
        return tuple(self._ask_for_list("configured", form, path, key))
