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
    """The files at or below the paths, and the repositories there that have been deleted."""

    def is_below(each: Version) -> bool:
        if each.kind in (*REFS, "repository"):
            is_inside = any(is_within(each.scope, path) for path in paths)
            return is_inside and each.fate == "gone" and not os.path.exists(f"{each.scope}/HEAD")
        return each.kind in (*FILES, *INDEX, "folder") and any(is_within(each.path, path) for path in paths)

    return list(filter(is_below, versions))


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
    """What git had put there comes back with them, so that an aborted merge is whole again."""
    work = [each for each in ended if each.kind in WORK]
    lost = [each for each in work if each.fate in LOSSES]
    return _with_companions(ended, lost and lost + [each for each in work if each.fate == "discarded"])


def _changes_among(ended: list[Version]) -> list[Version]:
    return _with_companions(ended, [v for v in ended if v.kind in WORK and v.fate in (*LOSSES, *CHANGES)])


def _still_gone(record: Record, ended: list[Version]) -> list[Version]:
    """Less the losses that have come back, by an undo or in any other way, and what held nothing."""

    def is_back(version: Version) -> bool:
        return version.notice == "undone" or (version.fate in LOSSES and record.journal.has_returned(version))

    return [v for v in ended if not (is_back(v) or (v.kind == "file" and v.fate == "edited" and not v.size))]


def latest_loss(record: Record) -> UndoPlan:
    """One that was not saved, or that something stands in the way of, comes last."""
    blocked = UndoPlan()
    for tick, lost in groupby(history.outstanding_losses(record), lambda each: each.taker):
        versions = _losses_among(_still_gone(record, _ended_by(record, tick)))
        plan = Planner(record, _checkpoint_before(record, next(lost)), spares_later_work=True).plan(versions)
        if plan.can_restore:
            return _completed(record, plan)._replace(passed_over=blocked.sources)
        if not blocked.sources and (plan.gaps or any(step.obstacle for step in plan.steps)):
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
        if versions := _changes_among(_still_gone(record, ended)):
            source = _checkpoint_before(record, versions[0])
            plan = Planner(record, source, spares_later_work=True).plan(versions)
            if plan.can_restore:
                return plan._replace(steps=tuple(step for step in plan.steps if not step.is_superseded))
    return UndoPlan()


def _ended_between_calls(record: Record, tick: int) -> list[Version]:
    ended = record.journal.versions("died = ? and +taker = 0", tick)
    since = _checkpoint_before(record, ended[0]).time
    fates = Fates(record, record.journal.versions("born = ?", tick), ended, since, history.patience())
    return [each._replace(fate=fates.of(each, set())) for each in ended]


def of_checkpoint(record: Record, checkpoint: Checkpoint) -> UndoPlan:
    """For a call, what it lost; or if that was nothing, all that it changed."""
    if checkpoint.kind not in ("call", "undo"):
        return of_moment(record, checkpoint, [], with_committed=False)
    ended = _ended_by(record, checkpoint.tick)
    planner = Planner(record, checkpoint, spares_later_work=False)
    if any(each.notice for each in ended):
        return _completed(record, planner.plan(_losses_among(ended)))
    moved = [each for each in ended if each.kind in FILES and each.fate == "moved"]
    plan = planner.plan(_changes_among(ended) + moved)
    earlier = {each.key for each in ended if each.kind in FILES}
    made = record.journal.versions("maker = ? and died = 0", checkpoint.tick)
    committed = [each for each in made if _is_changed_from_commit(each) and each.key not in earlier]
    return _completed(record, plan.with_files(planner.from_commit(committed)))


def _is_changed_from_commit(version: Version) -> bool:
    return not version.name and (version.state == "modified" or version.kind == "missing")


def _completed(record: Record, plan: UndoPlan) -> UndoPlan:
    """With the committed files that went beside the lost ones, and the files that were moved over them."""
    call, living = plan.sources[0], record.journal.living
    files = [step for step in plan.steps if step.is_file]
    displaced = {now.content for s in files if not s.obstacle and (now := living.get((s.place, "")))}
    moved = [
        each
        for each in _ended_by(record, call.tick)
        if each.fate == "moved" and each.content and each.content in displaced
    ]
    gone = [step.place for step in files if step.version.fate == "gone"]
    folders = {os.path.dirname(path) for path in gone}
    missing = [
        each
        for each in record.journal.versions("maker = ? and died = 0 and kind = 'missing'", call.tick)
        if gone and each.path not in gone
        if (folder := os.path.dirname(each.path)) in folders or not os.path.lexists(folder)
    ]
    planner = Planner(record, call, spares_later_work=True)
    return plan.with_files(planner.from_commit(missing)).with_files(planner.plan(moved).steps)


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
    living = record.journal.living.values()
    since = [each for each in living if _is_changed_from_commit(each) and each.born > checkpoint.tick]
    changed = [
        each
        for each in (*since, *planner.committed_since())
        if each.path not in listed and (not paths or any(is_within(each.path, path) for path in paths))
    ]
    return plan.with_files(planner.from_commit(changed))


def of_paths(record: Record, paths: list[str]) -> UndoPlan:
    """For each file at or below the paths, its latest version that differs from the disk."""
    versions = below(record.journal.versions("died != 0 order by died desc"), paths)
    planner = Planner(record, Checkpoint("look"), spares_later_work=False, merges=False)
    chosen: dict[str, Version] = {}
    for each in versions:
        # Of a folder, not what has been moved or committed.
        is_wanted = each.path in paths or each.fate in (*LOSSES, *CHANGES, "stashed")
        if not each.name and each.path not in chosen and is_wanted and planner.differs(each):
            chosen[each.path] = each
    ticks = {(each.path, each.taker or each.died) for each in chosen.values() if each.fate in LOSSES}
    index = [
        v for v in versions if v.kind in INDEX and (v.fate == "gone" or (v.path, v.taker or v.died) in ticks)
    ]
    deleted = {each.scope: each.died for each in reversed(versions) if each.kind == "repository"}
    repositories = [v for v in versions if v.name and v.died == deleted.get(v.scope)]
    wanted = [*chosen.values(), *repositories]
    plan = planner.plan([*wanted, *{each.path: each for each in reversed(index)}.values()])
    sources = {_checkpoint_before(record, each) for each in {v.died: v for v in wanted}.values()}
    return plan._replace(sources=tuple(sorted(sources, key=lambda each: -each.tick)))
