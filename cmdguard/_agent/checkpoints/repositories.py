"""A work tree's repository: where it lies, whether it has changed, and its objects. Git is only read."""

from __future__ import annotations

from cmdguard._agent.checkpoints.contents import listed
from cmdguard._analysis.facts.git import Failed
from cmdguard._analysis.facts.history import commit_of
from cmdguard._core.platform import native, os, portable
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from cmdguard._analysis.facts.git import Git

IN_REFTABLE = "refs/heads/.invalid"  # What the file HEAD says where the refs are in a table.
_REF_FILES = ("HEAD", "config", "packed-refs", "shallow", "logs/refs/stash", "reftable", "worktrees")
_BATCH_BYTES = 8_000_000


def _line(path: str) -> str:
    try:
        with open(native(path), "rb") as file:
            return os.fsdecode(file.readline(4_096)).strip()
    except OSError:
        return ""


def _pointed_to(file: str, base: str) -> str:
    text = _line(file).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(base, portable(text))) if text else ""


class GitFolders(NamedTuple):
    top: str
    own: str  # The work tree's git folder.
    common: str  # The one that all its work trees share.

    @property
    def home(self) -> str:
        """The work tree under which its refs are filed: a linked one may be gone when they come back."""
        return os.path.dirname(self.common) if os.path.basename(self.common) == ".git" else self.top

    @property
    def tree_files(self) -> list[str]:
        """The files that bear on what `git status` says, besides those of `ref_files`."""
        shared = [f"{self.common}/{name}" for name in ("info/exclude", "hooks")]
        return [f"{self.own}/index", *shared]

    def ref_files(self) -> list[str]:
        """Git replaces a ref by a rename, which changes the time of its folder."""
        folders = [f"{self.common}/refs"]
        for folder in folders:
            folders += [entry.path for entry in listed(folder) if entry.is_dir(follow_symlinks=False)]
        linked = listed(f"{self.common}/worktrees")
        heads = [f"{entry.path}/{name}" for entry in linked for name in ("HEAD", "reftable")]
        return [*(f"{self.common}/{name}" for name in _REF_FILES), *folders, *heads]

    def own_files(self) -> list[str]:
        """What a person may have written in the git folder."""
        hooks = [entry.path for entry in listed(f"{self.common}/hooks") if not entry.name.endswith(".sample")]
        return hooks if self.own == self.common else []

    def autostashes(self) -> list[str]:
        """What a rebase or a merge that has stopped is keeping aside, in no list of stashes."""
        names = ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")
        return list(filter(None, [_line(f"{self.own}/{name}") for name in names]))

    def heads(self, git: Git) -> dict[str, str]:
        """Each work tree's branch, or its commit."""
        found = {self.home: _head(git, self.common, "main-worktree/HEAD")}
        for entry in listed(f"{self.common}/worktrees"):
            if pointer := _pointed_to(f"{entry.path}/gitdir", entry.path):
                found[os.path.dirname(pointer)] = _head(git, entry.path, f"worktrees/{entry.name}/HEAD")
        return found


def _head(git: Git, folder: str, name: str) -> str:
    head = _line(f"{folder}/HEAD").removeprefix("ref:").strip()
    if head != IN_REFTABLE:
        return head
    try:
        return git.lines("symbolic-ref", "--quiet", name)[0]
    except Failed:  # It is detached.
        return commit_of(git, name)


def repository_at(top: str) -> GitFolders | None:
    own = f"{top}/.git"
    if not os.path.isdir(own):
        own = _pointed_to(own, top)
    if not own or not os.path.exists(f"{own}/HEAD"):
        return None
    return GitFolders(top, own, _pointed_to(f"{own}/commondir", own) or own)


def objects(git: Git, names: list[str]) -> Iterator[bytes]:
    """The content of each. Git must have them all."""
    output, start = git.output("cat-file", "--batch", given=names), 0
    for _ in names:
        body = output.index(b"\n", start) + 1
        start = body + int(output[start:body].split()[2]) + 1
        yield output[body : start - 1]


def _object_of(git: Git, name: str) -> str:
    """Empty if git knows no such name."""
    try:
        return "".join(git.lines("rev-parse", "--verify", "--quiet", name))
    except Failed:
        return ""


def blobs(git: Git, names: list[str], most: int) -> Iterator[tuple[str, int, bytes | None]]:
    """For each name that git knows, such as `HEAD:a.py`, the size and, up to `most` bytes, the content."""
    asked = {name: _object_of(git, name) if "\n" in name else name for name in names}  # It reads lines.
    question = ("cat-file", "--batch-check=%(objecttype) %(objectsize)")
    rows = git.lines(*question, given=list(asked.values())) if asked else []
    sizes = {
        n: int(row[5:])
        for n, row in zip(asked, rows, strict=True)
        if row[:5] == "blob " and row[5:].isdigit()
    }
    batches: list[list[str]] = []
    room = 0
    for name, size in sizes.items():
        if size > most:
            yield name, size, None
        elif batches and size <= room:
            batches[-1].append(name)
            room -= size
        else:
            batches.append([name])
            room = _BATCH_BYTES - size
    for batch in batches:
        found = objects(git, [asked[name] for name in batch])
        yield from ((name, len(data), data) for name, data in zip(batch, found, strict=True))


def only_in(git: Git, tips: Iterable[str], kept: Iterable[str], *options: str) -> list[str]:
    """What `git rev-list` finds from the tips, and neither from the kept commits nor from a remote's."""
    revisions = [*tips, *(f"^{commit}" for commit in kept)]
    return git.lines("rev-list", *options, "--stdin", "--not", "--remotes", given=revisions)
