"""What the model and the user are told of losses and of gaps in the record. Each thing is told once."""

from __future__ import annotations

from cmdguard._agent.checkpoints.versions import CHOSEN, OUT_OF_TIME, REFS
from cmdguard._core import places
from cmdguard._core.model import File
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import excerpt, printable

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.checkpoints.versions import Checkpoint, Version
    from cmdguard._agent.session import Judged, Session
    from cmdguard._core.model import Decision

_VERBS = {
    "gone": "deleted",
    "emptied": "emptied",
    "reverted": "reverted",
    "replaced": "replaced",
    "reset": "reset",
}
_NAMED = 3
_MAX_FORESEEN = 20
_MAX_SAID = 2_000
_MANY_GAPS = 20  # With one reason. They are told together, and those that follow not at all.


def way_back(call: Checkpoint) -> str:
    return f"`cmdguard undo --yes {call.id}`"


def _some(record: Record, versions: list[Version]) -> str:
    names = list(
        dict.fromkeys([excerpt(printable(each.shown(record.labels.shown)), 80) for each in sorted(versions)])
    )
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def of_losses(record: Record, session: str) -> list[str]:
    """A new session also hears of those that an earlier one has not lived to hear of."""
    journal, by_call = record.journal, dict[int, list["Version"]]()
    for each in journal.versions("notice = 'due'"):
        by_call.setdefault(each.taker, []).append(each)
    lines = []
    for tick, lost in sorted(by_call.items()):
        where = "tick = ? and (session = ? or tick < ?)"
        for call in journal.checkpoints(where, tick, session, journal.session(session).tick):
            if call.session == session or _unsaid(record, [call.id]):
                lines += _of_call(record, call, lost, call.session == session)
            if call.session == session or not call.is_open:  # Else its own may yet hear of it.
                journal.run("update versions set notice = 'told' where notice = 'due' and taker = ?", tick)
    return lines


def _of_call(record: Record, call: Checkpoint, lost: list[Version], is_own: bool) -> list[str]:
    if repositories := [each for each in lost if each.kind == "repository"]:
        scopes = {each.scope for each in repositories}
        lost = repositories + [each for each in lost if each.scope not in scopes]
    parts = [
        f"{verb} {_some(record, versions)}"
        for fate, verb in _VERBS.items()
        if (versions := [each for each in lost if each.fate == fate])
    ]
    culprit = f"`{excerpt(call.command, 80)}`" + ("" if is_own else ", in another session,")
    lines = [f"cmdguard: {culprit} lost uncommitted work: it {'; '.join(parts)}."]
    packs = record.journal.at(call.tick, "kind in ('pack', 'gap') and unsaved != ''")
    gaps = {each.scope: each.unsaved for each in packs}
    whys = {each: each.unsaved or (gaps.get(each.scope, "") if each.kind in REFS else "") for each in lost}
    unsaved = [each for each in lost if whys[each]]
    if len(unsaved) < len(lost):
        what = "The rest is saved" if unsaved else "It is saved"
        lines.append(f"{what}. Unless this was meant, {way_back(call)} brings it back.")
    if unsaved:
        why = excerpt(whys[unsaved[0]], 160)
        lines.insert(1, f"{_some(record, unsaved)} could not be saved, and is beyond `cmdguard undo`: {why}.")
    return lines


def _unsaid(record: Record, keys: list[str]) -> set[str]:
    said = record.journal.note("said", [])
    new = set(keys).difference(said)
    if new:
        record.journal.set_note("said", [*said, *sorted(new)][-_MAX_SAID:])
    return new


def of_gaps(record: Record, session: str, at_risk: tuple[str, ...] | None) -> list[str]:
    """A save that will go on matters only before a call that may write. `at_risk` are its places outside."""
    by_reason: dict[str, list[Version]] = {}
    for each in record.journal.unsaved:
        if each.unsaved not in CHOSEN and (each.scope or each.path in (at_risk or ())):
            if at_risk is not None or each.unsaved != OUT_OF_TIME:
                by_reason.setdefault(each.unsaved, []).append(each)
    lines = []
    for why, gaps in by_reason.items():
        if why == OUT_OF_TIME or len(gaps) > _MANY_GAPS:
            new = gaps if _unsaid(record, [places.digest(why, session * (why == OUT_OF_TIME))[:12]]) else []
        else:
            keys = {places.digest(why, each.path)[:12]: each for each in gaps}
            new = [keys[key] for key in sorted(_unsaid(record, list(keys)))]
        if new:
            lines.append(f"cmdguard has no copy of {_some(record, new)}: {excerpt(why, 160)}.")
    if any(["`max_" in line for line in lines]):
        lines.append("The user can raise that limit under `[checkpoints]` in the policy.")
    return lines


def of_stashes(record: Record, session: str) -> list[str]:
    """At the end of a turn: the user would find their files without their changes."""
    journal, lines = record.journal, []
    for stash in [each for each in journal.living.values() if each.kind == "stash" and each.maker]:
        if stash.owner != session and journal.checkpoints("tick = ? and session = ?", stash.maker, session):
            taken = journal.versions("taker = ? and fate = 'stashed' and kind = 'file'", stash.maker)
            is_applied = bool(taken) and all(map(journal.has_returned, taken))
            if not is_applied and _unsaid(record, [stash.stamp[:12]]):
                names = stash.detail.split("\0")[1:]
                shown = excerpt(", ".join(names[:_NAMED])) + (" and more" if names[_NAMED:] else "")
                lines.append(
                    f"cmdguard: the agent stashed the user's uncommitted work ({shown}), and it is still in "
                    f"the stash '{excerpt(stash.subject, 60)}'. "
                    f"`git stash apply {stash.stamp[:10]}` puts it back."
                )
    return lines


def of_lift(decision: Decision, summary: str, call: Checkpoint) -> str:
    command = excerpt(decision.findings[0].site.text, 60)
    return f"cmdguard saved {summary} before `{command}`; {way_back(call)} brings it back."


def foreseen_losses(record: Record, session: Session, call: Judged) -> list[Version]:
    """The user's files that the call is known to replace, for a host that may never report its end."""
    targets = {
        os.path.realpath(effect.location.path): effect.location.path
        for effect, _ in call.decision.effects
        if type(effect) is File and effect.op == "overwrite" and not effect.location.pattern
    }
    living = [record.journal.living.get((path, "")) for path in targets]
    users = [
        each for each in living if each and each.content and each.size and each.owner != (session.key or "-")
    ]
    if not users or session.event.action is None:
        return []
    from cmdguard._agent.checkpoints.fates import would_replace
    from cmdguard._analysis.actions import analyse

    texts: list[str | None] = [session.event.written] * len(users)
    if (
        session.event.written is None
    ):  # Few calls come this far, so they are followed again, for what they write.
        disk = analyse(session.event.action, record.policy.grammars, call.facts.aside()).disk
        texts = [disk.text(targets[each.path]) for each in users[:_MAX_FORESEEN]]
    return [
        each
        for each, text in zip(users, texts, strict=False)
        if text is not None and would_replace(record, each, text.encode(errors="replace"))
    ]


def of_foreseen(record: Record, lost: list[Version], call: Checkpoint) -> str:
    opening = f"This replaces the user's uncommitted work in {_some(record, lost)}"
    return f"{opening}. cmdguard saved it; {way_back(call)} brings it back."
