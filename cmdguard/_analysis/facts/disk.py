"""Answers from this machine's disk. Asking changes nothing."""

from __future__ import annotations

import stat
import time

from cmdguard._analysis.facts import Facts, Unavailable, nothing, size_limit
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.limits import GIT_SECONDS
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import UTF16_MARKS, decoded, script_as_utf8
from cmdguard._core.wildcards import ancestry, is_pattern, matches

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Protocol

    from cmdguard._analysis.facts import Answer, Question
    from cmdguard._analysis.facts.git import Git
    from cmdguard._core.values import Search

    class SessionFacts(Protocol):
        """What only the hook knows."""

        def is_users(self, path: str) -> bool: ...

        def has_made(self, path: str) -> bool: ...

        def is_draft(self, path: str) -> bool: ...

        def is_others_stash(self, commit: str) -> bool: ...

        def secret_copies(self) -> list[str]: ...


def disk_facts(
    environ: Mapping[str, str] = os.environ, session: Callable[[], SessionFacts] | None = None
) -> Facts:
    """With no session, all uncommitted content counts as the user's work. Few calls need to fetch it."""
    return Facts(Disk(environ, session).answer)


_CONTROLS = bytes([*range(1, 9), *range(14, 27), 127])
_MOST_STRAY_CONTROLS = 16
_KERNELS = ("/proc/", "/sys/")


class Disk:
    def __init__(
        self, environ: Mapping[str, str] = os.environ, session: Callable[[], SessionFacts] | None = None
    ) -> None:
        self._environ, self._session = environ, session
        self._real_folders = {"/": "/"}
        self._spellings = {"": ""}
        self._listings: dict[str, set[str]] = {}

    def answer(self, question: Question) -> Answer:
        try:
            return getattr(self, str(question[0]))(*question[1:])
        except Unavailable as problem:
            return str(problem)
        except (OSError, ValueError):  # ValueError: a name that no file can have.
            return nothing(question)

    def kind(self, path: str) -> str:
        mode = os.stat(path).st_mode
        return "file" if stat.S_ISREG(mode) else "folder" if stat.S_ISDIR(mode) else "other"

    def resolve(self, path: str) -> str:
        folder, name = os.path.split(path)
        if name in ("", ".", "..") or os.path.islink(path):
            return self.spelling(os.path.realpath(path))
        return os.path.join(self._real_folder(folder), name)

    def _real_folder(self, folder: str) -> str:
        if folder not in self._real_folders:
            self._real_folders[folder] = self.spelling(real := os.path.realpath(folder))
            if real == folder and real.startswith("/"):  # Then none of those above it is a link.
                self._real_folders |= {above: self.spelling(above) for above in ancestry(real)[1:-1]}
        return self._real_folders[folder]

    def spelling(self, path: str) -> str:
        """Each folder is asked for itself, since one path can cross disks of both kinds."""
        folder, names = path, []
        while folder not in self._spellings:
            folder, _, name = folder.rpartition("/")
            names.append(name)
        for name in reversed(names):
            parent, folder = self._spellings[folder], f"{folder}/{name}"
            self._spellings[folder] = f"{parent}/{self._name_in(parent, name)}"
        return self._spellings[folder] if path.startswith("/") else path

    def _name_in(self, folder: str, name: str) -> str:
        # Where case counts, the name in the other case is not there, and nothing needs to be listed.
        other = name.swapcase() if name.isascii() else name
        if (other == name and name.isascii()) or not os.path.lexists(f"{folder}/{other}"):
            return name
        try:
            return self._entry_opened_by(folder, name)
        except OSError:
            return name

    def _entry_opened_by(self, folder: str, name: str) -> str:
        """A disk may ignore case or Unicode form. On Windows `src.` opens src, and PROGRA~1 a long name."""
        from cmdguard._core.text import folded

        if folder not in self._listings:
            self._listings[folder] = set(os.listdir(folder or "/"))
        if name in self._listings[folder]:
            return name
        wanted, names = os.lstat(f"{folder}/{name}"), sorted(self._listings[folder])
        alike = [each for each in names if folded(each) == folded(name.rstrip(". "))]
        if not alike and "~" in name:
            present = [each for each in names if os.path.lexists(f"{folder}/{each}")]
            alike = [each for each in present if os.lstat(f"{folder}/{each}").st_ino == wanted.st_ino]
        return alike[0] if alike else name

    def text(self, path: str) -> tuple[str, str] | None:
        # Opening a FIFO or a device can hang or act, and so can reading some "regular" files of the kernel's.
        info = os.stat(path)
        may_be_kernels = not getattr(info, "st_blocks", 0)
        if not stat.S_ISREG(info.st_mode) or (may_be_kernels and self.resolve(path).startswith(_KERNELS)):
            return None
        limit = size_limit(path)
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            data = file.read(128)
            is_marked = data.startswith((*UTF16_MARKS, b"#!"))
            if b"\0" in data and not is_marked and _controls_in(data):
                return None
            data += file.read(min(limit + 1 - len(data), info.st_size or limit))  # It allocates that much.
        text = decoded(script_as_utf8(data[:limit]))
        # A shell passes over a stray NUL. But a self-extracting installer has an archive after its script.
        if "\0" in text and len(data) <= limit and _controls_in(data) <= _MOST_STRAY_CONTROLS:
            text = text.replace("\0", "")
        head, binary, _ = text.partition("\0")
        cut = "binary" if binary else "size" if len(data) > limit else ""
        head = head.replace("\r\n", "\n")
        return head if "\n" in head.rstrip() else head.replace("\r", "\n"), cut  # As old Macs end lines.

    def members(self, path: str) -> list[str]:
        if self.kind(path) != "file":
            return []
        from cmdguard._analysis.facts.archives import members

        return members(path)

    def is_draft(self, path: str) -> bool:
        return self._session is not None and self._session().is_draft(path)

    def secret_copies(self) -> list[str]:
        return self._session().secret_copies() if self._session else []

    def variable(self, name: str) -> str:
        from cmdguard._core.addresses import without_secrets

        return without_secrets(self._environ.get(name, ""))

    def variable_fits(self, name: str, pattern: str) -> bool:
        value = self._environ.get(name, "")
        return bool(value) and any(matches(choice, value) for choice in pattern.split("|"))

    def configured(self, form: str, path: str, key: str) -> list[tuple[str, str]]:
        if not os.path.lexists(path):
            return []
        from cmdguard._analysis.facts.configuration import values

        found = self.answer(("text", path))
        if not found or found[1]:
            raise Unavailable(f"{os.path.basename(path)} cannot be read")
        text = found[0]
        if form == "python":
            from cmdguard._analysis.facts.configuration.python import with_imports

            text = with_imports(path, text, self._whole_text)
        return values(form, path, text, key)

    def _whole_text(self, path: str) -> str | None:
        found = self.answer(("text", path))
        return found[0] if found and not found[1] else None

    def work_trees(self, folder: str) -> list[str]:
        top = work_tree(folder)
        if top is None:
            return []
        store = os.path.join(top, ".git")
        if not os.path.isdir(store):
            own = self._pointer(store, top)
            store = self._pointer(os.path.join(own, "commondir"), own) if own else ""
        trees = [top, os.path.dirname(store)] if os.path.basename(store) == ".git" else [top]
        linked = os.path.join(store, "worktrees")
        if store and os.path.isdir(linked):
            records = [f"{linked}/{name}" for name in sorted(os.listdir(linked))]
            trees += [os.path.dirname(self._pointer(f"{record}/gitdir", record)) for record in records]
        return [tree for tree in dict.fromkeys(trees) if tree]

    def branch(self, top: str) -> str | None:
        store = os.path.join(top, ".git")
        head = os.path.join(store if os.path.isdir(store) else self._pointer(store, top) or store, "HEAD")
        found = self.text(head) if os.path.lexists(head) else ("", "")
        name = found[0].strip().partition("refs/heads/")[2] if found else None
        return None if name == ".invalid" else name  # So says a repository that keeps its refs in a table.

    def _pointer(self, file: str, base: str) -> str:
        found = self.answer(("text", file))
        return os.path.normpath(os.path.join(base, found[0].removeprefix("gitdir:").strip())) if found else ""

    def glob(self, pattern: str) -> list[str]:
        from cmdguard._analysis.facts.listing import expand_glob

        found = expand_glob(pattern)
        return found if is_pattern(os.path.basename(pattern)) else list(map(self.spelling, found))

    def select(self, root: str, search: Search, skip: tuple[str, ...]) -> list[str]:
        from cmdguard._analysis.facts.listing import select

        return select(root, search, skip, self.status)

    def status(self, paths: tuple[str, ...]) -> list[tuple[str, str, bool]]:
        from cmdguard._analysis.facts.changes import changes

        found = changes(paths, self._environ, _git_deadline())
        # On macOS git reports a name in its composed form, whichever the disk has.
        found = [
            each if each.path.isascii() else each._replace(path=self.spelling(each.path)) for each in found
        ]
        return [
            (each.path, each.state, self._is_users(each.path)) for each in found if each.state != "deleted"
        ]

    def holds_tracked(self, folder: str) -> list[str]:
        from cmdguard._analysis.facts.git import Git

        top = work_tree(folder)
        if top is None:
            return []
        git = Git(top, self._environ, _git_deadline())
        names = git.fields("ls-files", "-z", "--", os.path.relpath(folder, top))
        return [name for name in names if not os.path.basename(name).startswith((".git", ".keep"))][:1]

    def clones(self, folder: str, skip: tuple[str, ...]) -> list[tuple[str, str, bool]]:
        from cmdguard._analysis.facts.changes import in_clones

        found = in_clones(folder, skip, self._environ, _git_deadline())
        return [(each.path, each.state, True) for each in found if self._is_users(each.path)]

    def orphans(self, folder: str, branch: str, start: str) -> list[str]:
        from cmdguard._analysis.facts.history import is_orphaned

        top = work_tree(folder)
        return [branch] if top and is_orphaned(self._git(top), branch, start) else []

    def names_commit(self, folder: str, name: str) -> list[str]:
        from cmdguard._analysis.facts.history import commit_of

        top = work_tree(folder)
        return [name] if top and commit_of(self._git(top), name) else []

    def git_alias(self, folder: str, name: str) -> list[str]:
        from cmdguard._analysis.facts.git import Failed

        try:
            return self._git(work_tree(folder) or "/").fields("config", "-z", "--get", f"alias.{name}")
        except Failed:  # There is none, or git cannot read its configuration and will run nothing.
            return []

    def stashes(self, folder: str) -> list[str]:
        from cmdguard._analysis.facts.history import stashes

        top = work_tree(folder)
        return [message for _, message in stashes(self._git(top))] if top else []

    def others_stash(self, folder: str, number: int) -> list[str]:
        """All work trees share one list of stashes. A message names the branch that it was made on."""
        trees = self.work_trees(folder)
        if self._session is None or len(trees) < 2:
            return []
        from cmdguard._analysis.facts.history import full_name, stashes

        git = self._git(trees[0])
        for commit, message in stashes(git)[number : number + 1]:
            made_on = "refs/heads/" + message.partition(":")[0].rpartition(" ")[2]
            if self._session().is_others_stash(commit) and made_on != full_name(git, "HEAD"):
                return [message]
        return []

    def _git(self, top: str) -> Git:
        from cmdguard._analysis.facts.git import Git

        return Git(top, self._environ, _git_deadline())

    def made_in_session(self, path: str) -> bool:
        return self._session is not None and self._session().has_made(path)

    def _is_users(self, path: str) -> bool:
        return self._session is None or self._session().is_users(path)


def _git_deadline() -> float:
    return time.monotonic() + GIT_SECONDS


def _controls_in(data: bytes) -> int:
    return len(data) - len(data.translate(None, _CONTROLS))
