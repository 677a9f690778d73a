"""Proving that the record holds what a stop would lose: each copy is read back, and synced to the disk."""

from __future__ import annotations

from cmdguard._agent.checkpoints import packing
from cmdguard._agent.checkpoints.looking import Look
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.repositories import only_in, repository_at
from cmdguard._agent.checkpoints.versions import EVICTED, OUT_OF_TIME, Version
from cmdguard._analysis.facts.git import Git
from cmdguard._core.platform import os
from cmdguard._core.text import excerpt


def secure(
    record: Record, tops: tuple[str, ...], paths: tuple[str, ...], tips: tuple[str, ...], deadline: float
) -> str:
    """Empty if it does. Otherwise a sentence that says what is missing."""
    journal, contents = record.journal, record.contents
    if unlisted := [path for path in paths if (path, "") not in journal.living and os.path.lexists(path)]:
        Look(record, deadline, False).run([], unlisted)
    needed = _needed(record, tops, paths, tips, deadline)
    if damaged := [
        v for v in needed if v.unsaved == EVICTED or (v.content and not contents.is_whole(v.content))
    ]:
        for each in damaged:
            if each.kind == "pack":
                journal.remove("stamp = ? and kind = 'pack' and died = 0", each.stamp)
                journal.set_note(f"refs {each.scope}", None)
            else:
                journal.change(each, content="", unsaved=OUT_OF_TIME)
        Look(record, deadline, False).run(list(tops), [])
        needed = _needed(record, tops, paths, tips, deadline)
    if missing := [each for each in needed if each.unsaved]:
        more = f" and {len(missing) - 1:,} more" if missing[1:] else ""
        name = excerpt(missing[0].shown(record.labels.shown), 80)
        return f"It would pass once saved, but {name}{more} could not be: {excerpt(missing[0].unsaved, 160)}."
    contents.sync({each.content for each in needed if each.content})
    return ""


def _needed(
    record: Record, tops: tuple[str, ...], paths: tuple[str, ...], tips: tuple[str, ...], deadline: float
) -> list[Version]:
    living = record.journal.living
    needed = [living[key] for path in paths for key in ((path, ""), (path, "index")) if key in living]
    needed += [each for each in record.journal.unsaved if each.unsaved == OUT_OF_TIME and each.path in tops]
    for path in paths:
        if (path, "") not in living and os.path.lexists(path):
            needed.append(
                living.get((path, "gap")) or Version(path, "", "gap", unsaved="it is no plain file")
            )
    repositories = {each.common: each for each in map(repository_at, tops if tips else ()) if each}
    for scope, repository in repositories.items():
        own = [each for each in living.values() if each.scope == scope]
        kept = [each.stamp for each in own if each.kind == "ref" and each.stamp not in tips]
        git = Git(repository.top, record.environ, deadline)
        commits = only_in(git, tips, kept, "--ignore-missing")
        packs = packing.commits_in(each for each in own if each.kind == "pack")
        absent = Version(repository.home, "", "pack", unsaved=OUT_OF_TIME)
        groups = {packs.get(packing.short(commit), absent) for commit in commits}
        stamps = {each.stamp for each in groups}
        needed += groups.union([each for each in own if each.kind == "pack" and each.stamp in stamps])
    return needed
