"""Saving what only a repository holds: commits, stashes and staged content. Git is only read."""

from __future__ import annotations

from cmdguard._agent.checkpoints.manifest import Item, Ref
from cmdguard._agent.checkpoints.saving import Unsaved
from cmdguard._agent.checkpoints.store import create, discard
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.git import Git
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import BinaryIO

    from cmdguard._agent.checkpoints.saving import Save
    from cmdguard._analysis.facts.changes import Change

# One thread makes the same pack each time, which is then stored once.
_PACK = ["pack-objects", "--revs", "--stdout", "--quiet", "--threads=1"]


class Tip(NamedTuple):
    """A branch or stash at risk."""

    ref: Ref
    survivors: tuple[str, ...]  # The commits that stay reachable, so that their history need not be saved.


def add_tips(save: Save, tips: list[Tip], environ: Mapping[str, str]) -> None:
    for ref, survivors in tips:
        git = Git(ref.repository, environ, save.limits.deadline)
        draft = save.store.draft_path()
        try:
            with create(draft) as revisions:
                revisions.write("".join([f"{ref.commit}\n", *(f"^{each}\n" for each in survivors)]).encode())
                revisions.seek(0)
                pack, size = _add_output(save, git, _PACK, revisions)
            save.refs.append(ref._replace(pack=pack, size=size))
        except (OSError, Unsaved, Unavailable) as problem:
            save.skip(ref.shown, problem)
        finally:
            discard(draft)


def add_staged(save: Save, changes: list[Change], environ: Mapping[str, str]) -> None:
    """The index's versions that are neither committed nor in the work tree."""
    for change in changes:
        git = Git(change.repository, environ, save.limits.deadline)
        try:
            name, size = _add_output(save, git, ["cat-file", "blob", change.staged])
            save.items.append(Item(change.path, "staged", change.staged_mode, size, name))
        except (OSError, Unsaved, Unavailable) as problem:
            save.skip(f"{change.path} as staged", problem)


def _add_output(save: Save, git: Git, arguments: list[str], given: BinaryIO | None = None) -> tuple[str, int]:
    draft = save.store.draft_path()
    try:
        with create(draft) as file:

            def keep(chunk: bytes) -> None:
                save.check_size(file.tell() + len(chunk))
                file.write(chunk)

            git.stream(arguments, keep, given)
            return save.add_content(file)
    finally:
        discard(draft)
