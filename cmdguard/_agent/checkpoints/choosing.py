"""Which saved versions an undo is about: a loss, a change, a call, a moment, or some paths."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

from cmdguard._agent.checkpoints import history
from cmdguard._agent.checkpoints.fates import Fates
from cmdguard._agent.checkpoints.plans import Planner, UndoPlan
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.versions import (
    CHANGES,
    FILES,
    INDEX,
    LOSSES,
    OUT_OF_TIME,
    REFS,
    UNDO,
    WORK,
    Checkpoint,
    Version,
)
from cmdguard._core.platform import os
from cmdguard._core.wildcards import is_within

_FATES = ", ".join(f"'{fate}'" for fate in (*LOSSES, *CHANGES))


def below(versions: Iterable[Version], paths: list[str]) -> list[Version]:
    kinds = (*FILES, *INDEX, "folder")
    return [each for each in versions if each.kind in kinds and any(is_within(each.path, p) for p in paths)]


def _checkpoint_before(record: Record, version: Version) -> Checkpoint:
    where, tick = ("tick = ?", version.taker) if version.taker else ("tick < ?", version.died)
    found = record.journal.checkpoints(where, tick, most=1)
    return found[0] if found else Checkpoint("look", tick=version.died - 1)


def _with_companions(ended: list[Version], chosen: list[Version]) -> list[Version]:
    """A file or a repository comes back with what was staged of it, and with the folders that went too."""
    paths = {each.path for each in chosen if each.kind not in REFS}
    folders = [each for each in ended if each.kind == "folder" and each.fate == "gone"]
    index = [each for each in ended if each.kind in INDEX and not paths.isdisjoint((each.path, each.scope))]
    return list(dict.fromkeys([*chosen, *index, *folders])) if chosen else []


def _ended_by(record: Record, tick: int) -> list[Version]:
    return record.journal.versions("taker = ?1 and (maker != ?1 or born <= ?1) order by number", tick)


def _losses_among(ended: list[Version]) -> list[Version]:
    return _with_companions(ended, [each for each in ended if each.kind in WORK and each.fate in LOSSES])


def _changes_among(ended: list[Version]) -> list[Version]:
    return _with_companions(ended, [v for v in ended if v.kind in WORK and v.fate in (*LOSSES, *CHANGES)])


def latest_loss(record: Record) -> UndoPlan:
    """One that later work stands in the way of comes only if no other is outstanding."""
    blocked = UndoPlan()
    for tick, lost in groupby(history.outstanding_losses(record), lambda each: each.taker):
        versions = [each for each in _losses_among(_ended_by(record, tick)) if each.notice != "undone"]
        plan = Planner(record, _checkpoint_before(record, next(lost)), spares_later_work=True).plan(versions)
        if plan.can_restore:
            return _with_committed(record, plan)._replace(passed_over=blocked.sources)
        if not blocked.steps and any(step.is_superseded for step in plan.steps):
            blocked = plan
    return blocked


def latest_change(record: Record) -> UndoPlan:
    journal = record.journal
    undo = next(iter(journal.checkpoints("kind = 'undo' and command = ?", UNDO, most=1)), None)
    query = f"select distinct taker, case taker when 0 then died end from versions where fate in ({_FATES})"
    for taker, look in sorted(journal.run(query), key=lambda row: row[0] or row[1], reverse=True):
        if undo and (taker or look) < undo.tick:
            break  # That undo replaced nothing. To go on would take back work that nobody has lost.
        ended = _ended_by(record, taker) if taker else _ended_between_calls(record, look)
        if versions := _changes_among(ended):
            plan = Planner(record, _checkpoint_before(record, versions[0]), spares_later_work=True).plan(
                versions
            )
            if plan.can_restore:
                return plan._replace(steps=tuple(step for step in plan.steps if not step.is_superseded))
    return UndoPlan()


def _ended_between_calls(record: Record, tick: int) -> list[Version]:
    ended = record.journal.versions("died = ? and +taker = 0", tick)
    since = _checkpoint_before(record, ended[0]).time
    fates = Fates(record, record.journal.versions("born = ?", tick), ended, since, history.patience())
    return [each._replace(fate=fates.of(each, set())) for each in ended]


def of_checkpoint(record: Record, checkpoint: Checkpoint) -> UndoPlan:
    """For a call, what it lost; or if that is back or was nothing, all that it changed."""
    if checkpoint.kind not in ("call", "undo"):
        return of_moment(record, checkpoint, [], with_committed=False)
    ended = _ended_by(record, checkpoint.tick)
    planner = Planner(record, checkpoint, spares_later_work=False)
    is_told = any(each.notice for each in ended)
    return _with_committed(record, planner.plan(_losses_among(ended) if is_told else _changes_among(ended)))


def _with_committed(record: Record, plan: UndoPlan) -> UndoPlan:
    """The committed files that the call deleted beside the lost ones come back too."""
    call, gone = (
        plan.sources[0],
        [step.place for step in plan.steps if step.is_file and step.version.fate == "gone"],
    )
    folders = {os.path.dirname(path) for path in gone}
    missing = [
        each
        for each in record.journal.versions("maker = ? and died = 0 and kind = 'missing'", call.tick)
        if gone and each.path not in gone
        if (folder := os.path.dirname(each.path)) in folders or not os.path.lexists(folder)
    ]
    return plan._replace(
        steps=plan.steps + Planner(record, call, spares_later_work=False).from_commit(missing)
    )


def versions_at(record: Record, checkpoint: Checkpoint) -> list[Version]:
    """Where git was too slow for a session's first look, the next one stands for it."""
    versions = record.journal.at(checkpoint.tick)
    late = [
        v.died for v in versions if v.kind == "gap" and v.unsaved == OUT_OF_TIME and v.died and not v.taker
    ]
    if checkpoint.kind == "session" and late:
        return record.journal.at(max(late))
    return versions


def of_moment(record: Record, checkpoint: Checkpoint, paths: list[str], with_committed: bool) -> UndoPlan:
    """`with_committed` also puts back the files that were as committed then, and have changed since."""
    then = versions_at(record, checkpoint)
    versions = [each for each in then if each.kind not in (*REFS, "repository") or each.fate in LOSSES]
    planner = Planner(record, checkpoint, spares_later_work=False, merges=False)
    plan = planner.plan(below(versions, paths) if paths else versions)
    if not with_committed:
        return plan
    listed = {each.path for each in then if not each.name}
    changed = [
        each
        for each in record.journal.living.values()
        if (each.state == "modified" or each.kind == "missing") and not each.name and each.path not in listed
        if each.born > checkpoint.tick and (not paths or any(is_within(each.path, path) for path in paths))
    ]
    return plan._replace(steps=plan.steps + planner.from_commit(changed))


def of_paths(record: Record, paths: list[str]) -> UndoPlan:
    """For each file at or below the paths, its latest version that differs from the disk."""
    versions = below(record.journal.versions("died != 0 order by died desc"), paths)
    planner = Planner(record, Checkpoint("look"), spares_later_work=False, merges=False)
    chosen: dict[str, Version] = {}
    for each in versions:
        # Of a folder, not what has been moved or committed.
        is_wanted = each.path in paths or each.fate in (*LOSSES, *CHANGES, "stashed")
        if each.kind not in INDEX and each.path not in chosen and is_wanted and planner.differs(each):
            chosen[each.path] = each
    ticks = {(each.path, each.taker or each.died) for each in chosen.values() if each.fate in LOSSES}
    index = [
        v for v in versions if v.kind in INDEX and (v.fate == "gone" or (v.path, v.taker or v.died) in ticks)
    ]
    plan = planner.plan([*chosen.values(), *{each.path: each for each in reversed(index)}.values()])
    sources = {_checkpoint_before(record, each) for each in {v.died: v for v in chosen.values()}.values()}
    return plan._replace(sources=tuple(sorted(sources, key=lambda each: -each.tick)))
