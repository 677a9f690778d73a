"""Which stops give way once all that their call would lose is saved. docs/checkpoints.md has the table."""

from __future__ import annotations

from cmdguard._core.model import Action
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.wildcards import ancestry
from cmdguard._policy.matching.labels import Labels

if TYPE_CHECKING:
    from cmdguard._agent.session import Session
    from cmdguard._agent.session.lifting.loss import Loss
    from cmdguard._agent.session.ownership import Ownership
    from cmdguard._analysis.facts import Facts
    from cmdguard._analysis.facts.history import Commit
    from cmdguard._core.model import Decision
    from cmdguard._policy import Policy

# The blocks that give way by default, as every ask does, where they lose nothing of the user's.
_DISCARDS = ("git.reset-hard", "git.discard-all", "git.forced-switch", "git.clean")


class Stake(NamedTuple):
    """What the record must hold before a stop is lifted."""

    work_trees: tuple[str, ...]  # Their tops.
    paths: tuple[str, ...]  # The files and links whose uncommitted or staged content would go.
    commits: tuple[str, ...]  # Stashes, and tips that no ref would keep. Each stands for its history.
    summary: str  # "src/util.py and 2 more"; empty if nothing would go.


def may_be_lifted(decision: Decision, policy: Policy) -> bool:
    """As far as the rules and settings say, before anything is looked up."""
    lifts, findings = policy.settings.checkpoints_lifts, decision.findings
    if lifts == "none" or not (findings and policy.settings.checkpoints_enabled):
        return False
    if any(each.locked or not policy.rule(each.rule).liftable for each in findings):
        return False
    return lifts == "all" or all(each.verdict == "ask" or each.rule in _DISCARDS for each in findings)


def stake_of(
    decision: Decision, policy: Policy, facts: Facts, session: Session, ownership: Ownership
) -> Stake | None:
    """None if the stop stands."""
    event = session.event
    if not (event.session and may_be_lifted(decision, policy)):
        return None
    from cmdguard._agent.session.lifting.loss import loss_of

    # What is asked from here on bears on no verdict, so it stays out of the facts that are logged.
    labels = Labels(
        Action("", event.cwd, event.project, session.environ["HOME"]), policy, facts.aside(), True
    )
    loss = loss_of(decision, policy, labels)
    if loss is None:
        return None
    if policy.settings.checkpoints_lifts != "all" and not _spares_users_work(loss, ownership):
        return None
    commits = (*loss.stashes, *loss.tips)
    return Stake(tuple(loss.work_trees), tuple(loss.paths), commits, loss.summary(labels))


def _spares_users_work(loss: Loss, ownership: Ownership) -> bool:
    users = [path for path in loss.paths if not ownership.is_agents(path)]
    return (
        loss.is_certain
        and (not users or _live_on_in_copies(users, loss.find_changed(), ownership))
        and all(map(ownership.is_agents_stash, loss.stashes))
        and all(_is_agents_commit(commit, ownership) for commit in loss.discarded_commits)
    )


def _live_on_in_copies(paths: list[str], changed: set[str] | None, ownership: Ownership) -> bool:
    """The agent has copied them in an earlier call, and this one leaves a copy of each alone."""
    if changed is None:
        return False
    copies = ownership.copies_made()
    return all(any(changed.isdisjoint(ancestry(copy)) for copy in copies.get(path, ())) for path in paths)


def _is_agents_commit(commit: Commit, ownership: Ownership) -> bool:
    """The user's work stays the user's when the agent commits it, or amends or rebases their commit."""
    return (
        ownership.is_agents_commit(commit.name)
        and commit.written >= int(ownership.started or 0)
        and not any(map(ownership.is_users, commit.paths))
    )
