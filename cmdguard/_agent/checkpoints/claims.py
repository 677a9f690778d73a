"""Which call made each change: whose work a new version is, and whether the end of an old one is told."""

from __future__ import annotations

from cmdguard._agent.checkpoints.stamps import changed_at
from cmdguard._agent.checkpoints.versions import FILES, LOSSES, REFS, Checkpoint, ops_at
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.checkpoints.versions import Key, Version

_CLOCK_SLACK = 0.02  # File times lag behind the clock.
_NOT_WORK = ("folder", "missing", "conflict", "pack", "gap")
_REMOVING = {"delete", "move", "discard", "stash", "shred"}


def claim(record: Record, call: Checkpoint, deadline: float) -> None:
    """Give a call the changes that were found since it began, and that no other has. It can be done again."""
    journal = record.journal
    if not journal.checkpoints("tick > ? and kind = 'look'", call.tick, most=1):
        return
    # The plus keeps SQLite from the index of all that no call has claimed.
    born = journal.versions("born > ? and +maker = 0 order by born", call.tick)
    ended = journal.versions("died > ? and +taker = 0 order by died, number", call.tick)
    if born or ended:
        _Claim(record, call).run(born, ended, deadline)


def close(record: Record, call: Checkpoint) -> None:
    """What lies outside the trees is followed only for as long as a call runs."""
    journal = record.journal
    journal.run("update checkpoints set is_open = 0 where tick = ?", call.tick)
    if journal.checkpoints("is_open = 1 and session = ?", call.session):
        return
    scopes, places = journal.note("scopes", {}), call.reach.places
    if not (places or journal.followed):
        return
    kept = journal.session(call.session).trees
    left = {s for s in scopes if any([is_within(s, place) for place in places]) and s not in kept}
    left -= {scope for scope in left if is_within(scope, record.project)}
    released = journal.followed + ([v for v in journal.living.values() if v.scope in left] if left else [])
    if released:
        tick = record.mark(Checkpoint("look")).tick
        for each in released:
            journal.change(each, died=tick, taker=tick, fate="kept")
    for scope in left:
        journal.set_note(f"refs {scope}", None)
        record.drop(scope)
    journal.set_note("scopes", {scope: seen for scope, seen in scopes.items() if scope not in left})


class _Claim:
    def __init__(self, record: Record, call: Checkpoint) -> None:
        self._record, self._journal, self._call = record, record.journal, call
        self._reach = call.reach
        self._ops = self._reach.ops()
        others = self._journal.checkpoints("is_open = 1 and tick != ?", call.tick, most=20)
        self._others_ops = [each.reach.ops() for each in others if abs(each.time - call.time) < 600]

    def _is_ours(self, version: Version) -> bool:
        """A call that runs beside this one takes what it names."""
        if ops_at(version.path, self._ops) or self._is_above_named(version):
            return True
        named = [ops_at(version.path, ops) for ops in self._others_ops]
        is_gone = version.fate == "gone"
        return self._reach.is_unbounded and not any(
            [ops and bool(ops & _REMOVING) == is_gone for ops in named]
        )

    def _is_above_named(self, version: Version) -> bool:
        return version.kind == "folder" and any([path.startswith(version.path + "/") for path in self._ops])

    def run(self, born: list[Version], ended: list[Version], deadline: float) -> None:
        born = [each for each in born if self._is_ours(each) and not self._is_older(each)]
        ended = list(filter(self._is_ours, ended))
        born = self._with_owners(born, ended)
        if not ended:
            return
        from cmdguard._agent.checkpoints.fates import Fates

        fates, own = Fates(self._record, born, ended, deadline), {each.number for each in born}
        folders = {os.path.dirname(each.path) for each in born if each.kind in FILES and not each.died}
        for each in ended:
            ops = ops_at(each.path, self._ops)
            if each.number in own:  # It came and went within the call.
                self._journal.change(each, taker=self._call.tick, fate="kept")
                continue
            each = each._replace(fate=fates.of(each, ops))
            heir = fates.heirs.get(each.number)
            if heir and each.owner != self._call.session:
                self._journal.change(heir, owner=each.owner)
            is_remade = os.path.dirname(each.path) in folders
            notice = self._notice(each) if self._is_told(each, ops, is_remade) else ""
            self._journal.change(each, taker=self._call.tick, fate=each.fate, notice=notice)

    def _is_older(self, version: Version) -> bool:
        """It was there before the call, though not as work: as each file is, once `.git` is deleted."""
        return version.kind in FILES and changed_at(version.stamp) < self._call.time - _CLOCK_SLACK

    def _with_owners(self, born: list[Version], ended: list[Version]) -> list[Version]:
        """The user's work stays the user's when a call edits, moves or stashes it, or brings it back."""
        session, living = self._call.session, self._journal.living
        before: dict[Key, Version] = {}
        for each in ended:
            if each.kind != "missing":
                before.setdefault(each.key, each)
        users = {each.path for each in before.values() if each.owner != session and each.kind != "head"}
        returning = self._in_users_stashes(ended)
        contents = self._users_contents() if any([v.content and v.key not in before for v in born]) else set()
        moves_users = any(["move" in ops_at(path, self._ops) for path in users])
        owned = []
        for each in born:
            earlier, owner = before.get(each.key), session
            if each.kind == "stash":
                paths = set(self._journal.stashed_paths(each))
                files = [living.get((path, "")) for path in paths]
                owner = "" if users & paths or any([v and v.owner != session for v in files]) else session
            elif earlier and earlier.owner != session:
                owner = earlier.owner
            elif (moves_users and "move" not in (ops := ops_at(each.path, self._ops)) and ops) or (
                each.kind != "pack" and (each.path in returning or (each.size and each.content in contents))
            ):
                owner = ""
            origin = "written" if ops_at(each.path, self._ops) else "remade" if earlier else "made"
            owned.append(self._journal.change(each, maker=self._call.tick, owner=owner, origin=origin))
        return owned

    def _in_users_stashes(self, ended: list[Version]) -> set[str]:
        stashes = [*ended, *self._journal.living.values()] if self._reach.applies_stash else ended
        stashes = [each for each in stashes if each.kind == "stash" and each.owner != self._call.session]
        if any([each.kind == "stash" for each in ended]):  # Then that is the one.
            stashes = [each for each in stashes if each.died]
        return {path for each in stashes for path in self._journal.stashed_paths(each)}

    def _users_contents(self) -> set[str]:
        """Those that have left their places during the session."""
        session = self._call.session
        first = self._journal.session(session).tick or self._call.tick
        query = (
            "select content from versions where died > ? and owner != ? and kind = 'file' and fate != 'kept'"
        )
        return {content for (content,) in self._journal.run(query, first, session)}

    def _is_told(self, version: Version, ops: set[str], has_new_neighbour: bool) -> bool:
        if version.fate not in LOSSES or version.kind in _NOT_WORK or self._call.kind != "call":
            return False
        if "shred" in ops:
            return False
        is_agents = version.owner == self._call.session != ""
        if version.kind in REFS:
            return not (is_agents and ops_at(version.scope, self._ops))
        if is_agents and ops:
            return False
        # A program's output that a program makes anew is no one's loss.
        is_output = version.origin == "remade" or (is_agents and version.origin == "made")
        if is_output and version.state != "modified" and (is_agents or version.state == "ignored"):
            return version.fate == "gone" and not has_new_neighbour
        return True

    def _notice(self, version: Version) -> str:
        foretold = self._reach.foretold
        return "told" if (version.stamp if version.kind in REFS else version.path) in foretold else "due"
