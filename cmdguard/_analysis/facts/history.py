"""Asking git about branches, stashes and the commits that only they keep."""

from __future__ import annotations

from cmdguard._analysis.facts.git import Failed
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cmdguard._analysis.facts.git import Git


class Commit(NamedTuple):
    name: str
    written: int  # The author's time, which amending and rebasing keep.
    paths: tuple[str, ...]  # Those that it changes.


def refs(git: Git) -> dict[str, str]:
    """What each ref's full name points to. A symbolic ref, such as origin/HEAD, keeps nothing itself."""
    rows = [
        line.split(" ") for line in git.lines("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
    ]
    return {name: commit for name, commit, target in rows if not target}


def stashes(git: Git) -> list[tuple[str, str]]:
    """The commit and the message of each stash, the newest first."""
    entries = git.fields(
        "log", "-z", "--walk-reflogs", "--format=%H %gs", "--ignore-missing", "refs/stash", "--"
    )
    return [(commit, message) for commit, _, message in (entry.partition(" ") for entry in entries)]


def commit_of(git: Git, revision: str) -> str:
    """Empty if the revision names no commit."""
    return _parsed(git, revision + "^{commit}")


def full_name(git: Git, revision: str) -> str:
    """`refs/heads/main` for `main`, `@{-1}` or an attached `HEAD`; empty if the revision is no ref."""
    return _parsed(git, revision, "--symbolic-full-name")


def _parsed(git: Git, revision: str, *options: str) -> str:
    try:
        return "".join(git.lines("rev-parse", "--verify", "--quiet", *options, "--end-of-options", revision))
    except Failed:
        return ""


def is_orphaned(git: Git, branch: str, start: str) -> bool:
    """Whether moving the branch to `start` leaves commits that no branch, tag or remote branch has."""
    if not (tip := commit_of(git, f"refs/heads/{branch}")):
        return False
    kept = filter(None, [commit_of(git, start) if start else ""])
    others = [f"--exclude={branch}", "--branches", "--tags", "--remotes"]
    return bool(git.lines("rev-list", "-1", tip, "--not", *kept, *others, "--"))


def has_unpushed(git: Git) -> bool:
    """Whether a clone has commits or stashes that none of its remotes has."""
    return bool(git.lines("rev-list", "-1", "--branches", "--glob=refs/stas[h]", "--not", "--remotes", "--"))


def only_in(git: Git, tip: str, kept: Iterable[str], most: int) -> list[str]:
    """The commits of a tip's history that none of the kept ones has, the newest first."""
    revisions = [tip, *(f"^{commit}" for commit in kept)]
    return git.lines("rev-list", f"--max-count={most}", "--stdin", given=revisions)


def described(git: Git, commits: list[str]) -> list[Commit]:
    options = ("--stdin", "-z", "-r", "-c", "--root", "--always", "--name-only", "--format=%x00%H %at")
    output = os.fsdecode(git.output("diff-tree", *options, given=commits)) if commits else ""
    found = []
    for entry in ("\0" + output).split("\0\0")[1:]:
        heading, *names = entry.strip("\0").split("\0")
        if heading:
            name, written = heading.split()
            found.append(Commit(name, int(written), git.absolute([each.lstrip("\n") for each in names])))
    return found


def stashed_paths(git: Git, commit: str) -> tuple[str, ...]:
    """A stash's parents are the commit that it was made on, the index, and maybe the untracked files."""
    base, index, *untracked = git.lines("rev-parse", f"{commit}^@")
    names = git.fields("diff-tree", "-r", "-z", "--name-only", base, commit)
    names += git.fields("diff-tree", "-r", "-z", "--name-only", base, index)
    for parent in untracked:
        names += git.fields("ls-tree", "-r", "-z", "--name-only", parent)
    return git.absolute(names)
