"""Carrying a plan out. What it replaces is saved first, and what cannot be saved is not replaced."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping
from typing import NamedTuple

from cmdguard._agent.checkpoints import commits
from cmdguard._agent.checkpoints.manifest import STASH, Checkpoint, Gap, Item, Ref
from cmdguard._agent.checkpoints.plans import FileStep, Plan, RefStep, differs, git_in, obstacle
from cmdguard._agent.checkpoints.saving import Limits, Save, Unsaved, reason_of
from cmdguard._agent.checkpoints.store import Store, chunks_of, create, digest_of, discard
from cmdguard._agent.checkpoints.survey import is_git_state
from cmdguard._analysis.facts import Unavailable, history
from cmdguard._core.platform import copy_owner, os

_SAVE_SECONDS = 540  # Less than it takes for a save to count as abandoned.


class Result(NamedTuple):
    replaced: Checkpoint  # It has no id if nothing was in the way.
    files: list[FileStep]
    refs: list[RefStep]
    failures: list[Gap]


def restore(plan: Plan, heading: Checkpoint, environ: Mapping[str, str]) -> Result:
    """Steps with an obstacle are passed over. One that fails does not keep the others back."""
    store = Store(environ)
    files = sorted((step for step in plan.files if not step.obstacle), key=_order)
    refs = [step for step in plan.refs if not step.obstacle]
    result = Result(_save_present(files, refs, heading, store, environ), [], [], [])
    saved = {item.path: item for item in result.replaced.items}
    unsaved = dict(result.replaced.gaps)
    for step in files:
        try:
            if step.path in unsaved:
                raise Unsaved(f"what is there now could not be saved: {unsaved[step.path]}")
            _write(step, saved.get(step.path), store)
            result.files.append(step)
        except (OSError, Unsaved) as problem:
            result.failures.append(Gap(step.path, reason_of(problem)))
    for step in reversed(result.files):
        try:
            if step.item.kind == "folder":  # Only now, since its mode may forbid writing in it.
                os.chmod(step.path, step.item.mode)
        except OSError as problem:
            result.failures.append(Gap(step.path, reason_of(problem)))
    for change in reversed(refs):  # The oldest stash goes on the stack first.
        try:
            if change.now and not any(ref[:2] == change.ref[:2] for ref in result.replaced.refs):
                raise Unsaved("the commits that it has now could not be saved")
            _restore_ref(change, store, environ)
            result.refs.append(change)
        except (OSError, Unsaved, Unavailable) as problem:
            result.failures.append(Gap(change.ref.shown, reason_of(problem)))
    return result


def _order(step: FileStep) -> tuple[bool, str]:
    """A repository counts as there once it has a HEAD, so an undo that is cut short can be run again."""
    return is_git_state(step.path) and os.path.basename(step.path) == "HEAD", step.path


def _save_present(
    files: list[FileStep], refs: list[RefStep], heading: Checkpoint, store: Store, environ: Mapping[str, str]
) -> Checkpoint:
    present = [step.path for step in files if os.path.lexists(step.path)]
    tips = [_present_tip(step, refs, environ) for step in refs if step.now]
    if not present and not tips:
        return heading  # So what is merely missing comes back even if the store cannot be written.
    limits = Limits(sys.maxsize, sys.maxsize, time.monotonic() + _SAVE_SECONDS, sys.maxsize)
    with Save(store, limits) as save:
        save.add_paths(present)
        commits.add_tips(save, tips, environ)
        return save.commit(heading)


def _present_tip(step: RefStep, moving: list[RefStep], environ: Mapping[str, str]) -> commits.Tip:
    git = git_in(step.ref.repository, environ)
    doomed = {STASH, *(each.ref.name for each in moving)}
    survivors = {commit for name, commit in history.refs(git).items() if name not in doomed}
    survivors.update(filter(None, [history.commit_of(git, step.ref.commit)]))
    ref = Ref(step.ref.repository, step.ref.name, step.now, history.subject(git, step.now))
    return commits.Tip(ref, tuple(sorted(survivors)))


def _write(step: FileStep, saved: Item | None, store: Store) -> None:
    item, path, folder = step.item, step.path, os.path.dirname(step.path)
    if problem := obstacle(item, path):
        raise Unsaved(problem)
    os.makedirs(folder, exist_ok=True)
    if item.kind == "folder":
        os.makedirs(path, mode=0o700, exist_ok=True)
        return
    # A rename replaces a link, or one of a file's several names, where a write would go through it.
    draft = os.path.join(folder, f".cmdguard-{os.urandom(4).hex()}.tmp")
    try:
        if item.kind == "link":
            os.symlink(item.content, draft)
        else:
            _copy(item, draft, store)
            # Root, as in a container, would leave a file that its user cannot write.
            copy_owner(path if os.path.isfile(path) and not os.path.islink(path) else folder, draft)
        if os.path.lexists(path) and (saved is None or differs(saved, path)):
            raise Unsaved("it changed while the undo was under way")
        os.replace(draft, path)
    finally:
        discard(draft)


def _copy(item: Item, draft: str, store: Store) -> None:
    try:
        source = store.open(item.content)
    except FileNotFoundError:
        raise Unsaved("its saved copy is missing") from None
    with source, create(draft) as copy:
        if digest_of(chunks_of(source), copy)[0] != item.content:
            raise Unsaved("its saved copy is damaged")
    os.chmod(draft, item.mode & 0o777)  # No set-user-id bit: the owner may be another now.


def _restore_ref(step: RefStep, store: Store, environ: Mapping[str, str]) -> None:
    ref = step.ref
    git = git_in(ref.repository, environ)
    # Its older commits may have been dropped since, and are then in a later checkpoint.
    later = [
        each.pack for saved in store.checkpoints()[0] for each in saved.refs if each[0] == ref.repository
    ]
    for pack in dict.fromkeys([ref.pack, *later]):
        with store.open(pack) as file:
            git.stream(["unpack-objects", "-q"], len, file)
        try:
            git.stream(["rev-list", "--objects", "--quiet", ref.commit, "--not", "--all", "--"], len)
            break
        except Unavailable:
            continue
    else:
        raise Unsaved("the commits that it was built on are no longer in the repository")
    if ref.name == STASH:
        git.output("update-ref", "--create-reflog", "-m", ref.subject or "cmdguard undo", STASH, ref.commit)
    else:  # This fails if the branch has moved again.
        git.output("update-ref", "--create-reflog", "-m", "cmdguard undo", ref.name, ref.commit, step.now)
