"""The one line that tells the user and the model of a save. Most saves are silent."""

from __future__ import annotations

from cmdguard._agent.checkpoints.store import Store
from cmdguard._analysis.actions import analyse
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.limits import MAX_FILE_BYTES
from cmdguard._core.model import File
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import excerpt

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.manifest import Checkpoint
    from cmdguard._agent.checkpoints.survey import Survey
    from cmdguard._agent.session.stakes import Judged
    from cmdguard._agent.session.start import Session
    from cmdguard._core.model import Decision

_MAX_COMPARED = 20


def of_lift(decision: Decision, checkpoint: Checkpoint, survey: Survey) -> str:
    command = excerpt(decision.findings[0].site.text, 60)
    if not checkpoint.id:
        return f"cmdguard let `{command}` through: it loses nothing, so `cmdguard undo` is not needed."
    names = [ref.shown for ref in checkpoint.refs]
    names += [survey.labels.shown(item.path) for item in checkpoint.items if item.kind != "folder"]
    return f"cmdguard saved {_some(names or ['a folder'])} before `{command}`; {_way_back(checkpoint)}"


def of_failure(checkpoint: Checkpoint, survey: Survey) -> str:
    names = [survey.labels.shown(gap.what) for gap in checkpoint.gaps]
    return f"It would pass once saved, but {_some(names)} could not be: {excerpt(checkpoint.gaps[0].why)}."


def of_replaced(session: Session, call: Judged, checkpoint: Checkpoint, survey: Survey) -> str:
    """For a call that replaces files of the user's work, and keeps none of their uncommitted lines."""
    at_risk = {item.path for item in checkpoint.items if item.kind == "file"} | dict(checkpoint.gaps).keys()
    targets = {
        os.path.realpath(effect.location.path): effect.location.path
        for effect, _ in call.decision.effects
        if type(effect) is File
        and effect.op == "overwrite"
        and not (effect.manner.is_edit or effect.manner.content == "link")
    }
    users = [
        path for path in targets if path in at_risk and not path.endswith(".log") and session.is_users(path)
    ]
    if not users or session.event.action is None:
        return ""
    # Few calls come this far, so they are followed again, for what they write.
    written = analyse(session.event.action, call.policy.grammars, survey.labels.facts).disk
    lost = [
        path
        for path in users[:_MAX_COMPARED]
        if _keeps_none(path, session.event.written or written.text(targets[path]) or "", session, survey)
    ]
    if not lost:
        return ""
    names = _some([survey.labels.shown(path) for path in lost])
    if why := next(filter(None, map(dict(checkpoint.gaps).get, lost)), ""):
        return (
            f"This replaces the user's uncommitted work in {names}, beyond `cmdguard undo`: {excerpt(why)}."
        )
    return f"This replaces the user's uncommitted work in {names}. cmdguard saved it; {_way_back(checkpoint)}"


def _way_back(checkpoint: Checkpoint) -> str:
    return f"`cmdguard undo --id {checkpoint.id}` brings it back."


def _some(names: list[str]) -> str:
    return excerpt(names[0], 80) + (f" and {len(names) - 1:,} more" if names[1:] else "")


def _keeps_none(path: str, new_text: str, session: Session, survey: Survey) -> bool:
    """A text that cannot be known counts as empty, and a file that is no text as one line."""
    old = survey.labels.facts.text(path)
    if old is None or old[1]:
        return True
    lines = _lines(old[0])
    if first := _as_session_found_it(path, session):
        lines &= _lines(first)  # The others are the agent's.
    if lines and (top := work_tree(path)):
        try:
            name = os.path.relpath(path, top)
            lines -= _lines(
                survey.git(top).output("cat-file", "blob", f"HEAD:{name}").decode(errors="replace")
            )
        except Unavailable:
            pass  # It is not committed.
    return bool(lines) and lines.isdisjoint(_lines(new_text))


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.removeprefix("\ufeff").splitlines()} - {""}


def _as_session_found_it(path: str, session: Session) -> str:
    store = Store(session.environ)
    try:
        first = store.checkpoint(session.project, session.ownership.checkpoint)
        item = next(item for item in first.items if item.path == path and item.kind == "file")
        with store.open(item.content) as file:
            return file.read(MAX_FILE_BYTES).decode(errors="replace")
    except (OSError, ValueError, StopIteration):
        return ""
