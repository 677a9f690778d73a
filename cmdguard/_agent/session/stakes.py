"""The hook's last step: whether a judged call touches anyone's work. Most do not, and pay only for this."""

from __future__ import annotations

import os

from cmdguard._core.model import UNKNOWN_NAME, Command, File
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.git_calls import GitCall
    from cmdguard._agent.hosts import Answer
    from cmdguard._agent.session.start import Session
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Decision, Site
    from cmdguard._policy import Policy

LOSING = ("delete", "shred", "discard", "overwrite", "edit")


class Judged(NamedTuple):
    """A call, and what is to become of it."""

    decision: Decision
    policy: Policy
    facts: Facts
    answer: Answer
    notes: dict[str, str]  # For the audit log.

    @property
    def may_run(self) -> bool:
        return self.notes.get("outcome") != "stopped"


class Stakes(NamedTuple):
    files: list[tuple[File, Site]]
    git: list[GitCall]


def safeguarded(session: Session, call: Judged) -> Judged:
    """Save what the call would lose, which may lift a stop. A failure here leaves its answer as it is."""
    try:
        stakes = _stakes(call.decision)
        if stakes.files or any(each.may_lose for each in stakes.git):
            from cmdguard._agent.session.safekeeping import save_call

            call = save_call(session, call, stakes)
        if call.may_run and session.event.session and _changes_whose(call.decision, stakes):
            from cmdguard._agent.session.tracking import track

            track(session, call.decision, stakes.git)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:
        pass  # The hook's deadline too.
    return call


def _stakes(decision: Decision) -> Stakes:
    files = [(effect, site) for effect, site in decision.effects if type(effect) is File and _loses(effect)]
    if not any(type(effect) is Command and effect.words[0] == "git" for effect, _ in decision.effects):
        return Stakes(files, [])
    from cmdguard._agent.checkpoints.git_calls import git_calls

    return Stakes(files, git_calls(decision))


def _loses(effect: File) -> bool:
    target = effect.target
    if effect.op not in LOSING or (effect.assuming and target.extent != "entry"):
        return False
    if target.machine != "local" or target.pattern or target.filter or UNKNOWN_NAME in target.path:
        return True
    return not target.path.startswith("/dev/") and os.path.lexists(target.path)


def _changes_whose(decision: Decision, stakes: Stakes) -> bool:
    return any(each.name in ("stash pop", "stash apply") for each in stakes.git) or any(
        effect.op in ("move", "overwrite", "append", "create") and not effect.target.path.startswith("/dev/")
        if type(effect) is File
        else type(effect) is Command and effect.words[0] == "mkdir"
        for effect, _ in decision.effects
    )
