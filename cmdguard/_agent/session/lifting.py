"""Which stops give way once all that their call would lose is saved."""

from __future__ import annotations

from cmdguard._agent.checkpoints.manifest import STASH
from cmdguard._agent.checkpoints.survey import is_folder
from cmdguard._agent.session.tracking import stashed_paths
from cmdguard._analysis.facts import Unavailable
from cmdguard._core.model import File
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.losses import Loss
    from cmdguard._agent.checkpoints.survey import Survey
    from cmdguard._agent.session.stakes import Judged
    from cmdguard._agent.session.start import Session
    from cmdguard._core.model import Finding, Site

_RESET = "git.reset-hard"


def may_be_lifted(session: Session, call: Judged) -> bool:
    """As far as the rules and settings say, before anything is looked up."""
    lifts, findings = call.policy.settings.checkpoints_lifts, call.decision.findings
    if lifts == "none" or not session.event.session:
        return False
    if any(each.locked or not call.policy.rule(each.rule).liftable for each in findings):
        return False
    return lifts == "all" or all(each.verdict == "ask" or each.rule == _RESET for each in findings)


def is_lifted_once_saved(session: Session, call: Judged, losses: dict[Site, Loss], survey: Survey) -> bool:
    for finding in call.decision.findings:
        loss = losses.get(finding.site)
        if loss is None or not _is_within_reach(finding, loss, survey):
            return False
        if call.policy.settings.checkpoints_lifts == "all":
            continue
        if finding.verdict == "block" and not loss.only_follows_remote:
            return False
        if not _is_agents(session, loss, survey):
            return False
    return True


def _is_within_reach(finding: Finding, loss: Loss, survey: Survey) -> bool:
    """Whether the loss is known, in the project, and no part of what is protected."""
    if loss.unknown or (type(finding.effect) is File and not (loss.paths or loss.missed)):
        return False
    paths = [*loss.paths, *(change.path for change in loss.staged)]
    if survey.without(("project",), [*loss.places, *paths]):
        return False
    return survey.without(("guard", "protected"), paths) == paths


def _is_agents(session: Session, loss: Loss, survey: Survey) -> bool:
    """Commits count as nobody's, since a branch comes back whole."""
    ownership = session.ownership
    files = [path for path in loss.paths if not is_folder(path)]
    if not all(map(ownership.is_agents, [*files, *(change.path for change in loss.staged)])):
        return False
    stashes = [tip.ref.commit for tip in loss.tips if tip.ref.name == STASH]
    try:
        git = survey.git(session.project)
        return all(ownership.is_agents_stash(commit, stashed_paths(git, commit)) for commit in stashes)
    except Unavailable:
        return False
