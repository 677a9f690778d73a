"""Which call made each change: whose work a new version is, and whether the end of an old one is told."""

from __future__ import annotations

from cmdguard._agent.checkpoints.stamps import changed_at
from cmdguard._agent.checkpoints.versions import FILES, LOSSES, REFS, Checkpoint, Unsaved, ops_at
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import ancestry, is_within

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.record import Record
    from cmdguard._agent.checkpoints.versions import Key, Version

_CLOCK_SLACK = 0.02  # File times lag behind the clock.
_ABANDONED_SECONDS = 3_600
_NOT_WORK = ("folder", "missing", "conflict", "pack", "gap")
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm")  # Mach-O has two.
_REMOVING = {"delete", "move", "discard", "stash", "shred"}


def claim(record: Record, call: Checkpoint, deadline: float, is_broken_off: bool = False) -> None:
    """Give a call the changes that were found since it began, and that no other has. It can be done again.

    A call that was broken off, and after which a person has had time to work, owns only what it names.
    """
    journal = record.journal
    if not journal.checkpoints("tick > ? and kind = 'look'", call.tick, most=1):
        return
    # The plus keeps SQLite from the index of all that no call has claimed.
    born = journal.versions("born > ? and +maker = 0 order by born", call.tick)
    ended = journal.versions("died > ? and +taker = 0 order by died, number", call.tick)
    if born or ended:
        _Claim(record, call).run(born, ended, is_broken_off, deadline)


def claim_meanwhile(record: Record, call: Checkpoint, deadline: float) -> None:
    """The call is still running, or its agent was killed. An old one must not take all that follows."""
    if not (call.reach.was_asked and record.journal.session(call.session).reports_ends):
        claim(record, call, deadline)
    if record.now() - call.steady > _ABANDONED_SECONDS:
        close(record, call)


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

    def run(self, born: list[Version], ended: list[Version], is_broken_off: bool, deadline: float) -> None:
        ended = list(filter(self._is_ours, ended))
        # A file that is moved with its folder keeps all its times.
        moved = {each.identity for each in ended if each.kind in FILES}
        born = [v for v in born if self._is_ours(v) and (v.identity in moved or not self._is_older(v))]
        born = self._with_owners(born, ended, is_broken_off)
        if not ended:
            return
        from cmdguard._agent.checkpoints.fates import Fates

        fates = Fates(self._record, born, ended, self._call.time, deadline)
        own = {each.number for each in born}
        outputs = {self._output_folder(each.path) for each in born if each.kind in FILES and not each.died}
        for each in ended:
            if each.number in own:  # It came and went within the call.
                self._journal.change(each, taker=self._call.tick, fate="kept")
                continue
            ops = ops_at(each.path, self._ops)
            each = each._replace(fate=fates.of(each, ops))
            heir = fates.heirs.get(each.number)
            if heir and each.owner != self._call.session:
                self._journal.change(heir, owner=each.owner)
            is_told = each.fate in LOSSES and self._is_told(
                each, ops, self._output_folder(each.path) in outputs
            )
            self._journal.change(
                each, taker=self._call.tick, fate=each.fate, notice=self._notice(each) * is_told
            )
            now = self._journal.living.get(each.key)
            if each.fate in LOSSES and now and now.number in own:
                if now.origin != "written":
                    self._journal.change(now, origin="remade")
                elif each.fate == "replaced" and now.owner != self._call.session:
                    self._journal.change(now, origin="substitute")

    def _output_folder(self, path: str) -> str:
        """The outermost that git has nothing of, or else the file's own."""
        folders = ancestry(path)[1:]
        return next((each for each in reversed(folders) if (each, "") in self._journal.living), folders[0])

    def _is_older(self, version: Version) -> bool:
        """It was there before the call, though not as work: as each file is, once `.git` is deleted."""
        return version.kind in FILES and changed_at(version.stamp) < self._call.time - _CLOCK_SLACK

    def _with_owners(self, born: list[Version], ended: list[Version], is_broken_off: bool) -> list[Version]:
        """The user's work stays the user's when a call edits, moves or stashes it, or brings it back."""
        session, living = self._call.session, self._journal.living
        before: dict[Key, Version] = {}
        for each in ended:
            if each.kind != "missing":
                before.setdefault(each.key, each)
        users = {each.path for each in before.values() if each.owner != session and each.kind != "head"}
        moves_users = any(["move" in ops_at(path, self._ops) for path in users])
        returning = self._users_in_stashes(ended)
        contents = self._users_contents() if any([v.content and v.key not in before for v in born]) else set()

        def is_users(version: Version, ops: set[str]) -> bool:
            if version.kind == "stash":
                paths = self._journal.stashed_paths(version)
                left = [living[path, ""] for path in paths if (path, "") in living]
                return bool(users & paths) or any([each.owner != session for each in left])
            if version.kind == "pack":
                return is_broken_off
            if version.path in returning or (version.size and version.content in contents):
                return True
            return (moves_users and "move" not in ops) if ops else is_broken_off

        owned = []
        for each in born:
            earlier, ops = before.get(each.key), ops_at(each.path, self._ops)
            if earlier and earlier.owner != session:
                owner = earlier.owner
            else:
                owner = "" if is_users(each, ops) else session
            origin = "written" if ops or is_broken_off else earlier.origin if earlier else "made"
            owned.append(self._journal.change(each, maker=self._call.tick, owner=owner, origin=origin))
        return owned

    def _users_in_stashes(self, ended: list[Version]) -> set[str]:
        """The paths that a stash brings back, less those that were the agent's when it was made."""
        journal, session = self._journal, self._call.session
        stashes = [each for each in ended if each.kind == "stash"]
        if not stashes and self._reach.applies_stash:
            stashes = [each for each in journal.living.values() if each.kind == "stash"]
        paths: set[str] = set()
        for stash in [each for each in stashes if each.owner != session]:
            own = journal.versions("taker = ? and fate = 'stashed' and owner = ?", stash.maker or -1, session)
            paths |= journal.stashed_paths(stash) - {each.path for each in own if each.kind in FILES}
        return paths

    def _users_contents(self) -> set[str]:
        """Those that have left their places during the session."""
        session = self._call.session
        first = self._journal.session(session).tick or self._call.tick
        where = "died > ? and owner != ? and kind = 'file' and fate not in ('kept', 'changed', 'edited')"
        return {
            row[0] for row in self._journal.run(f"select content from versions where {where}", first, session)
        }

    def _is_told(self, loss: Version, ops: set[str], is_made_anew: bool) -> bool:
        if loss.kind in _NOT_WORK or self._call.kind != "call" or "shred" in ops:
            return False
        is_agents = loss.owner == self._call.session != ""
        if loss.kind in (*REFS, "repository") and self._was_mere_clone(loss.scope):
            return False
        if loss.kind in REFS:
            return not (is_agents and ops_at(loss.scope, self._ops))
        is_unstaged = loss.kind == "staged" and os.path.lexists(loss.path)
        if (is_agents and (ops or is_unstaged)) or self._comes_and_goes(loss, ops):
            return False
        if loss.origin == "substitute" and ops:
            return not self._journal.checkpoints("tick = ? and session = ?", loss.maker, self._call.session)
        if not self._is_output(loss, is_agents):
            return True
        return loss.fate == "gone" and not is_made_anew

    def _comes_and_goes(self, loss: Version, ops: set[str]) -> bool:
        """An editor's own files, a lockfile that its tool writes anew, and what looks like ignored output."""
        labels = self._record.labels
        if labels.named("incidental", [loss.path]):
            return True
        if loss.fate in ("replaced", "reverted") and not ops and labels.named("lockfile", [loss.path]):
            return True
        if loss.state != "ignored":
            return False
        return bool(labels.named("likely-output", ["/" + loss.inner])) or self._is_compiled(loss)

    def _is_compiled(self, version: Version) -> bool:
        if not (version.kind == "file" and version.content):
            return False
        try:
            with self._record.contents.open(version.content) as file:
                return file.read(4) in _PROGRAM_STARTS
        except (OSError, Unsaved):
            return False

    def _is_output(self, loss: Version, is_agents: bool) -> bool:
        """What a program made, and it or its like makes anew or takes back, is no one's loss."""
        if loss.origin == "remade":
            return is_agents or loss.state == "ignored"
        if not is_agents or loss.origin == "written":
            return False
        makers = self._journal.checkpoints("tick = ?", loss.maker)
        return loss.fate == "gone" or any([_are_alike(each.command, self._call.command) for each in makers])

    def _was_mere_clone(self, repository: str) -> bool:
        """It lay beside the project's own, is gone, and had nothing that its remote has not."""
        if repository == f"{self._record.project}/.git" or os.path.exists(f"{repository}/HEAD"):
            return False
        where = "died > ? and scope = ? and kind in ('pack', 'gap') limit 1"
        return not self._journal.versions(where, self._call.tick, repository)

    def _notice(self, version: Version) -> str:
        foretold = self._reach.foretold
        return "told" if (version.stamp if version.kind in REFS else version.path) in foretold else "due"


def _are_alike(*commands: str) -> bool:
    """As `npm test` and `npm run test -- cart` are: most words of the shorter are in the other."""
    one, other = ({word for word in command.split() if word[0] != "-"} for command in commands)
    return len(one & other) * 2 > min(len(one), len(other))
