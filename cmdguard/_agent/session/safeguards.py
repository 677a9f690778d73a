"""The hook's two ways into checkpoints: before it judges a call, and after.

No failure here may stop a call that would have passed. That goes for the hook's deadline too, which is no
Exception: a disk that hangs is no fault of the call's. What most calls do not need is imported late.
"""

from __future__ import annotations

from cmdguard._agent.session.stakes import stakes_of
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.snapshot import Snapshot
    from cmdguard._agent.session.stakes import Judged
    from cmdguard._agent.session.start import Session


def before_judging(session: Session) -> None:
    try:
        session.open(_save_project)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as failure:
        session.trouble = _described(failure)


def after_judging(session: Session, call: Judged) -> Judged:
    """Save what the call would lose, which may lift a stop."""
    try:
        stakes = stakes_of(call.decision, session)
        if stakes.may_lose:
            from cmdguard._agent.session.safekeeping import save_call

            call = save_call(session, call, stakes)
        if stakes.changes_whose and call.may_run and session.event.session:
            from cmdguard._agent.session.tracking import track

            track(session, call.decision, stakes.git)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as failure:
        session.trouble = _described(failure)
    return call._replace(notes=call.notes | {"unsaved": session.trouble}) if session.trouble else call


def _save_project(session: Session, first: bool) -> tuple[Snapshot, str]:
    from cmdguard._agent.session.safekeeping import save_project

    return save_project(session, first)


def _described(failure: BaseException) -> str:
    return f"{type(failure).__name__}: {failure}".removesuffix(": ")[:300]
