"""The handlers of git, whose commands mean more than a table can say.

Beside the effects that rules match, each command says in `GitEffect`s what it does to its repository.
"""

from __future__ import annotations

from cmdguard._core.model import GitEffect
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, joined, known_prefix, literal

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cmdguard._analysis.programs.invocation import Invocation

CHANGED = ("modified", "added", "conflicted")
# With these, the folder does not tell which repository is meant.
REDIRECTING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE")
_REDIRECTING_OPTIONS = ("--git-dir", "--work-tree", "--namespace", "core.worktree", "core.workTree")


def emit(
    invocation: Invocation,
    op: str,
    names: Iterable[str | None] = (),
    paths: tuple[str, ...] | None = (),
    files: Iterable[str] = (),
) -> None:
    effect = GitEffect(
        op, folder_of(invocation), tuple(names), paths, tuple(files), invocation.call.may_repeat
    )
    invocation.steps.append(effect)
    if op.endswith("-ref"):
        changed = effect.names[:1] if op in ("add-ref", "set-ref") else effect.names
        invocation.disk.notes.update({ref_note(ref): () for ref in changed if ref})


def ref_note(ref: str) -> str:
    return f"the call changes {ref}"


def folder_of(invocation: Invocation) -> str:
    is_redirected = invocation.has("folder", "config", "git-dir", "namespace") and any(
        known_prefix(word).startswith(_REDIRECTING_OPTIONS) for word in invocation.call.argv
    )
    if is_redirected or not invocation.call.env().keys().isdisjoint(REDIRECTING_VARIABLES):
        return ""
    return invocation.locate(literal(".")) or ""


def top_of(invocation: Invocation) -> Value:
    here = invocation.locate(literal("."))
    trees = invocation.disk.facts.work_trees(here) if here else ()
    return literal(trees[0]) if trees else ()


def has_only(invocation: Invocation, *names: str) -> bool:
    """Whether the subcommand has no other options, which might make it do less than its name says."""
    usual = ("folder", "config", "no-pager", "quiet", "message", *names)
    return all(name in usual for name, _ in invocation.arguments.options)


def status(invocation: Invocation) -> None:
    """No command is run more often, so this one does without `queries.py`."""
    if invocation.has("short"):
        from cmdguard._analysis.programs.listings import TAKE, found

        changed = ("git", *CHANGED, "untracked")
        roots = invocation.operands or [literal(".")]
        listed = [found(invocation, root, ("and", changed, TAKE), form="status") for root in roots]
        invocation.stdout = joined([*listed, ()], "\n")
