"""From what is at risk to a checkpoint, under the policy's settings."""

from __future__ import annotations

from cmdguard._agent.checkpoints import tidying
from cmdguard._agent.checkpoints.manifest import Gap
from cmdguard._agent.checkpoints.saving import MEGABYTE, Limits, Save
from cmdguard._agent.checkpoints.store import Store
from cmdguard._agent.checkpoints.survey import is_git_state
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.losses import Loss
    from cmdguard._agent.checkpoints.manifest import Checkpoint
    from cmdguard._agent.checkpoints.survey import Survey
    from cmdguard._policy.settings import Settings

EXCLUDED = "the policy excludes it"


def keep(losses: list[Loss], heading: Checkpoint, survey: Survey, settings: Settings) -> Checkpoint:
    """Raises OSError or Unsaved if the store cannot take even the manifest."""
    store = Store(survey.environ)
    state = os.path.realpath(os.path.dirname(store.root))
    paths = [path for loss in losses for path in loss.paths if not is_within(path, state)]
    staged = list(dict.fromkeys(change for loss in losses for change in loss.staged))
    tips = list({tip.ref: tip for loss in losses for tip in loss.tips}.values())
    gaps = [Gap(next(iter(loss.places), heading.project), loss.missed) for loss in losses if loss.missed]
    if not (paths or staged or tips or gaps or heading.kind == "session"):
        return heading
    excluded = set(survey.labels.having("never-saved", paths + [change.path for change in staged]))
    most = min(settings.checkpoints_max_save_mb, settings.checkpoints_max_store_mb) * MEGABYTE
    with Save(store, Limits(settings.checkpoints_max_file_mb * MEGABYTE, most, survey.deadline)) as save:
        save.gaps += gaps + [Gap(path, EXCLUDED) for path in sorted(excluded)]
        save.add_paths(sorted(set(paths) - excluded, key=_urgency))
        if staged or tips:
            from cmdguard._agent.checkpoints import commits

            commits.add_staged(save, [each for each in staged if each.path not in excluded], survey.environ)
            commits.add_tips(save, tips, survey.environ)
        checkpoint = save.commit(heading)
    try:
        size = settings.checkpoints_max_store_mb * MEGABYTE
        tidying.after_save(store, len(checkpoint.items), size, settings.checkpoints_max_days)
    except OSError:
        pass  # The checkpoint is whole, and a later save tidies.
    return checkpoint


def _urgency(path: str) -> tuple[bool, int, str]:
    """If not all fits, small files are the likeliest to be someone's work."""
    try:
        return is_git_state(path), os.lstat(path).st_size, path
    except OSError:
        return True, 0, path
