"""The hook's two saves: of the whole project's work, and of what one call would lose."""

from __future__ import annotations

import time

from cmdguard import _policy
from cmdguard._agent.audit.redaction import Redactor
from cmdguard._agent.checkpoints.keeping import keep
from cmdguard._agent.checkpoints.losses import add_file_losses
from cmdguard._agent.checkpoints.manifest import Checkpoint, Gap
from cmdguard._agent.checkpoints.saving import Unsaved, reason_of
from cmdguard._agent.checkpoints.survey import Survey
from cmdguard._agent.hosts import Answer
from cmdguard._analysis.facts import Facts
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._core.model import Action
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._policy.matching.labels import Labels

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.losses import Loss
    from cmdguard._agent.checkpoints.snapshot import Snapshot
    from cmdguard._agent.session.stakes import Judged, Stakes
    from cmdguard._agent.session.start import Session
    from cmdguard._core.model import Site

PROJECT_SECONDS = 1.5
CALL_SECONDS = 2
_LATEST_SECONDS = 4  # After the event came, which leaves a second of the hook's own limit.
_COMMAND_LENGTH = 500


def save_project(session: Session, first: bool) -> tuple[Snapshot, str]:
    """What was found, and its checkpoint's id if it has one."""
    from cmdguard._agent.checkpoints.snapshot import Snapshot, snapshot

    policy = _policy.load(session.event.project, session.environ)
    if not (first or _is_on(session, policy)):  # The first also shows whose work is whose.
        return Snapshot(), ""
    survey = _survey(session, policy, disk_facts(session), PROJECT_SECONDS, thorough=False)
    found = snapshot(session.project, survey, with_stashes=first)
    if not _is_on(session, policy) or found.work is None:
        return found, ""
    return found, _kept([found.work], _heading(session, "session" if first else "prompt"), survey, policy).id


def save_call(session: Session, call: Judged, stakes: Stakes) -> Judged:
    if not _is_on(session, call.policy):
        return call
    if call.notes.get("outcome") in ("stopped", "asked"):
        return _save_stop(session, call, stakes)
    survey, losses = _losses(session, call, stakes)
    call, checkpoint = _saved(session, call, survey, losses)
    if call.answer.kind == "pass" and any(effect.op == "overwrite" for effect, _ in stakes.files):
        from cmdguard._agent.session.notices import of_replaced

        if line := of_replaced(session, call, checkpoint, survey):
            return call._replace(answer=Answer("notice", line))
    return call


def _save_stop(session: Session, call: Judged, stakes: Stakes) -> Judged:
    from cmdguard._agent.session import lifting, notices

    lifts = lifting.stake_of(call.decision, call.policy, call.facts, session) is not None
    if not (lifts or call.may_run):
        return call
    survey, losses = _losses(session, call, stakes)
    call, checkpoint = _saved(session, call, survey, losses)
    if not lifts:
        return call
    if checkpoint.gaps:
        text = f"{call.answer.text}\n{notices.of_failure(checkpoint, survey)}"
        return call._replace(answer=call.answer._replace(text=text))
    notice = Answer("notice", notices.of_lift(call.decision, checkpoint, survey))
    return call._replace(answer=notice, notes=call.notes | {"outcome": "saved"})


def _is_on(session: Session, policy: _policy.Policy) -> bool:
    return policy.settings.checkpoints_enabled and not session.environ.get("CMDGUARD_PROBE")


def _survey(session: Session, policy: _policy.Policy, facts: Facts, seconds: float, thorough: bool) -> Survey:
    place = Action("", session.event.cwd, session.event.project, session.environ["HOME"])
    deadline = min(time.monotonic() + seconds, session.opened + _LATEST_SECONDS)
    return Survey(Labels(place, policy, facts, True), session.environ, deadline, thorough)


def _losses(session: Session, call: Judged, stakes: Stakes) -> tuple[Survey, dict[Site, Loss]]:
    # What is asked from here on bears on no verdict, so it stays out of the facts that are logged.
    facts = disk_facts(session)
    facts.answers.update(call.facts.answers)
    survey = _survey(session, call.policy, facts, CALL_SECONDS, thorough=call.decision.verdict != "allow")
    losses: dict[Site, Loss] = {}
    add_file_losses(losses, stakes.files, survey)
    if any(each.may_lose for each in stakes.git):
        from cmdguard._agent.checkpoints.git_losses import add_git_losses

        add_git_losses(losses, stakes.git, survey)
    return survey, losses


def _saved(
    session: Session, call: Judged, survey: Survey, losses: dict[Site, Loss]
) -> tuple[Judged, Checkpoint]:
    checkpoint = _kept(list(losses.values()), _heading(session, "call", call), survey, call.policy)
    # The call is about to change their times, which may be all that shows whose they are.
    files = [item.path for item in checkpoint.items if item.kind == "file"]
    try:
        session.ownership.note_users(filter(session.is_users, files))
    except OSError:
        pass
    return call._replace(notes=call.notes | {"checkpoint": checkpoint.id}), checkpoint


def _kept(losses: list[Loss], heading: Checkpoint, survey: Survey, policy: _policy.Policy) -> Checkpoint:
    try:
        return keep(losses, heading, survey, policy.settings)
    except (OSError, Unsaved) as problem:
        why = f"the store cannot be written: {reason_of(problem)}"
        paths = [path for loss in losses for path in loss.paths]
        return heading._replace(gaps=tuple(Gap(what, why) for what in paths or ["its commits"]))


def _heading(session: Session, kind: str, call: Judged | None = None) -> Checkpoint:
    action, command = session.event.action, ""
    if action and call:
        redact = Redactor(call.policy.secrets, call.decision.calls)
        described = ", ".join(f"{op} {os.path.basename(path)}" for op, path in action.files)
        command = (
            redact(action.command[: 8 * _COMMAND_LENGTH])[:_COMMAND_LENGTH] or described or "apply a patch"
        )
    return Checkpoint(kind, session.project, session.event.session[:200], command)
