"""Carrying a plan out. What it replaces is saved first, and what cannot be saved is not replaced."""

from __future__ import annotations

from contextlib import suppress

from cmdguard._agent.checkpoints import claims, history
from cmdguard._agent.checkpoints.contents import (
    DATABASE_SIDES,
    chunks_of,
    create,
    digest_at,
    digest_of,
    discard,
)
from cmdguard._agent.checkpoints.looking import Look
from cmdguard._agent.checkpoints.plans import UndoPlan, UndoStep, obstacle
from cmdguard._agent.checkpoints.record import Record
from cmdguard._agent.checkpoints.repositories import IN_REFTABLE, objects, only_in
from cmdguard._agent.checkpoints.stamps import file_stamp, is_alike
from cmdguard._agent.checkpoints.versions import (
    BRANCHES,
    CHANGES,
    INDEX,
    LOSSES,
    REFS,
    STASH,
    UNDO,
    Checkpoint,
    Foresight,
    Unsaved,
    Version,
    reason_of,
)
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts import history as commits
from cmdguard._analysis.facts.git import Git
from cmdguard._core import jsonio
from cmdguard._core.platform import copy_owner, os


class Restore:
    """Use it while the record is locked. One step that fails does not keep the others back."""

    def __init__(self, record: Record, trees: list[str]) -> None:
        self._record, self._journal, self._trees = record, record.journal, trees
        self.done: list[UndoStep] = []
        self.failed: list[UndoStep] = []  # Each with its reason as the obstacle.
        self.replaced: Checkpoint | None = None  # Set if there is something to take back.
        self.partial: list[str] = []  # Repositories that have come back without what their remotes have.
        self._new: set[str] = set()
        self._unpacked: set[tuple[str, str]] = set()

    def run(self, plan: UndoPlan) -> None:
        steps = sorted((step for step in plan.steps if not step.obstacle), key=_order)
        paths = [step.place for step in steps if step.is_file and step.version.kind != "folder"]
        sides = [s.place + end for s in steps if s.version.detail == "database" for end in DATABASE_SIDES]
        Look(self._record, history.patience(), False).run(self._trees, paths + sides, has_limits=False)
        replaced = [path for path in paths if os.path.lexists(path)]
        is_in_place = any(step.place == step.version.path or not step.is_file for step in steps)
        named = tuple((step.place or step.version.path, "overwrite") for step in steps)
        reach = Foresight(len(paths) < sum(step.version.kind != "folder" for step in steps), named)
        call = self._record.mark(
            Checkpoint(
                "undo", command=UNDO if is_in_place else f"{UNDO} --to", stored_reach=jsonio.dumps(reach)
            )
        )
        for step in steps:
            try:
                self._take(step)
                self.done.append(step)
            except (OSError, Unsaved, Unavailable) as problem:
                self.failed.append(step._replace(obstacle=reason_of(problem)))
        for step in reversed(self.done):
            if step.version.kind == "folder":  # Only now, since its mode may forbid writing in it.
                with suppress(OSError):
                    os.chmod(step.place, step.version.mode)
        for step in self.done:
            if step.version.notice and (step.place == step.version.path or not step.is_file):
                self._journal.change(step.version, notice="undone")
        Look(self._record, history.patience(), False).run(self._trees, replaced, has_limits=False)
        claims.claim(self._record, call, history.patience())
        claims.close(self._record, call)
        if any(
            change.what in ("deleted", *LOSSES, *CHANGES)
            for change in history.changes_of(self._record, call)
            if change.before
        ):
            self.replaced = call

    def _git(self, top: str) -> Git:
        return Git(top, self._record.environ, history.patience())

    def _take(self, step: UndoStep) -> None:
        if step.is_file:
            self._write(step)
        elif step.version.kind == "repository":
            self._make_repository(step.version)
        elif step.version.kind in INDEX:
            self._stage(step.version)
        else:
            self._set_ref(step)

    def _write(self, step: UndoStep) -> None:
        version, path, folder = step.version, step.place, os.path.dirname(step.place)
        if problem := obstacle(version, path):
            raise Unsaved(problem)
        os.makedirs(folder, exist_ok=True)
        if version.kind == "folder":
            os.makedirs(path, mode=0o700, exist_ok=True)
            return
        # A rename replaces a link, or one of a file's several names, where a write would go through it.
        draft = os.path.join(folder, f".cmdguard-{os.urandom(4).hex()}.tmp")
        try:
            if version.kind == "link":
                os.symlink(version.detail, draft)
            else:
                self._copy(step, draft)
                # Root, as in a container, would leave a file that its user cannot write.
                copy_owner(path if os.path.isfile(path) and not os.path.islink(path) else folder, draft)
            self._check_saved(path)
            if version.detail == "database":
                for ending in DATABASE_SIDES:
                    discard(path + ending)  # Another state's log would corrupt it.
            os.replace(draft, path)
        finally:
            discard(draft)

    def _check_saved(self, path: str) -> None:
        if not os.path.lexists(path):
            return
        now = self._journal.living.get((path, ""))
        if now is None or now.unsaved:
            raise Unsaved(f"what is there now cannot be saved: {now.unsaved if now else 'it cannot be read'}")
        if now.kind == "file":
            is_untouched = is_alike(file_stamp(path, os.lstat(path), now.detail), now.stamp)
            # To replace another of its names touches it too.
            if not is_untouched and (now.detail == "database" or digest_at(path) != now.content):
                raise Unsaved("it changed while the undo was under way")
            if not self._record.contents.is_whole(now.content):
                self._record.contents.add_file(path, now.size, history.patience())

    def _copy(self, step: UndoStep, draft: str) -> None:
        with create(draft) as copy:
            if step.data is not None:
                copy.write(step.data)
            else:
                with self._record.contents.open(step.version.content) as source:
                    if digest_of(chunks_of(source), copy) != step.version.content:
                        raise Unsaved("its saved copy is damaged")
        os.chmod(draft, step.version.mode & 0o777)  # No set-user-id bit: the owner may be another now.

    def _stage(self, version: Version) -> None:
        git, contents = self._git(version.scope), self._record.contents
        if (now := self._journal.living.get(version.key)) and now.unsaved:
            raise Unsaved(f"what is staged now cannot be saved: {now.unsaved}")
        fields = version.stamp.split() or [f"100{version.mode:o}"]
        if version.kind == "staged":
            arguments = ["hash-object", "-w", "--no-filters", "--stdin"]
            blob = git.output(*arguments, given=contents.read(version.content)).decode().strip()
            rows = [f"{fields[0]} {blob} 0"]
        else:
            stages = [f"{fields[2 * n]} {fields[2 * n + 1]} {n + 1}" for n in range(3) if int(fields[2 * n])]
            rows = [f"0 {'0' * len(fields[1])} 0", *stages]
        _update_index(git, [f"{row}\t{version.inner}" for row in rows])

    def _make_repository(self, version: Version) -> None:
        """These few files are all that makes a folder a repository. HEAD comes last, and marks it as one."""
        folder, head = version.scope, version.subject
        config = self._record.contents.read(version.content) if version.content else b""
        has_table = b"refstorage=reftable" in b"".join(config.lower().split())
        for name in ("objects/pack", *(("refs", "reftable") if has_table else ("refs/heads", "refs/tags"))):
            os.makedirs(f"{folder}/{name}", exist_ok=True)
        files = {f"{folder}/config": config}
        if folder != f"{version.path}/.git" and not os.path.lexists(f"{version.path}/.git"):
            os.makedirs(version.path, exist_ok=True)
            files[f"{version.path}/.git"] = os.fsencode(f"gitdir: {os.path.relpath(folder, version.path)}\n")
        written = IN_REFTABLE if has_table else head
        files[f"{folder}/HEAD"] = os.fsencode(f"ref: {written}\n" if "/" in written else f"{written}\n")
        for path, data in files.items():
            if not os.path.lexists(path):
                with create(path) as file:
                    file.write(data)
                os.chmod(path, 0o644)
        if has_table:  # A table takes no commit that is not there yet.
            self._git(version.path).output("symbolic-ref", "HEAD", head if "/" in head else f"{BRANCHES}main")
        self._new.add(folder)

    def _set_ref(self, step: UndoStep) -> None:
        version = step.version
        git = self._git(self._record.top_of(version) or version.path)
        has_gap = any(each.scope == version.scope for each in self._journal.unsaved)
        if step.now and has_gap and only_in(git, [step.now], [version.stamp], "-1", "--ignore-missing"):
            raise Unsaved("the commits that it has now could not be saved")
        self._bring_objects(git, version)
        if version.kind == "stash":
            git.output(
                "update-ref",
                "--create-reflog",
                "-m",
                version.subject or "cmdguard undo",
                STASH,
                version.stamp,
            )
        else:  # This fails if the branch has moved again.
            git.output(
                "update-ref", "--create-reflog", "-m", "cmdguard undo", step.place, version.stamp, step.now
            )
        if step.tree:
            self._move_index(self._git(step.tree), step.now, version.stamp)
        is_checked_out = version.scope in self._new and commits.commit_of(git, "HEAD") == version.stamp
        if is_checked_out and git.top not in self.partial and not os.path.exists(f"{version.scope}/index"):
            git.output("read-tree", "HEAD")
            with suppress(Unavailable):  # It writes the committed files that are missing, and no others.
                git.output("checkout-index", "--all", "--quiet")

    def _move_index(self, git: Git, source: str, target: str) -> None:
        """From one commit to another, but for what is staged."""
        fields = git.fields("diff-tree", "-r", "-z", source, target)
        entries = {name: row.split() for row, name in zip(fields[::2], fields[1::2], strict=True)}
        rows = [
            f"{mode} {blob} 0\t{name}"
            for name, (_, mode, _, blob, _) in entries.items()
            if (f"{git.top}/{name}", "index") not in self._journal.living
        ]
        _update_index(git, rows)

    def _bring_objects(self, git: Git, version: Version) -> None:
        packs = self._journal.versions("kind = 'pack' and scope = ? and content != ''", version.scope)
        own = [each for each in packs if each.born < version.died and not 0 < each.died < version.died]
        # In format 1, a branch's older commits may be in a later checkpoint.
        for more in ([], own, packs):
            for pack in [each for each in more if (git.top, each.content) not in self._unpacked]:
                self._unpacked.add((git.top, pack.content))
                with suppress(Unsaved, Unavailable), self._record.contents.open(pack.content) as file:
                    git.stream(["index-pack", "--stdin"], len, file)
            if _is_whole(git, version.stamp):
                return
        if version.scope not in self._new:
            raise Unsaved(
                "some of its commits are neither saved nor in the repository; fetch, and undo again"
            )
        if git.top not in self.partial:
            self.partial.append(git.top)
            self._cut_off(git, version.scope)
        if not commits.commit_of(git, version.stamp):
            raise Unsaved("its remote has it; fetch, and undo again")

    def _cut_off(self, git: Git, folder: str) -> None:
        """Commits whose parents only a remote has are marked as those of a shallow clone are."""
        rows = git.lines("cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)")
        present = [row.split()[1] for row in rows if row.startswith("commit ")]
        headers = (body.partition(b"\n\n")[0].splitlines() for body in objects(git, present))
        parents = (
            {line[7:].decode() for line in header if line.startswith(b"parent ")} for header in headers
        )
        known = set(present)
        edge = [commit for commit, its in zip(present, parents, strict=True) if not its <= known]
        if edge and not os.path.exists(f"{folder}/shallow"):
            with create(f"{folder}/shallow") as file:
                file.write("".join(f"{commit}\n" for commit in edge).encode())


def _update_index(git: Git, rows: list[str]) -> None:
    git.output("update-index", "-z", "--index-info", given=os.fsencode("".join(f"{row}\0" for row in rows)))


def _order(step: UndoStep) -> tuple[int, bool, str, int]:
    """Files, then the repository, its refs with the oldest stash first, and its index."""
    kind = step.version.kind
    rank = 0 if step.is_file else 1 if kind == "repository" else 2 if kind in REFS else 3
    return rank, step.place.endswith("/.git/HEAD"), step.place if step.is_file else "", step.version.number


def _is_whole(git: Git, commit: str) -> bool:
    """Whether the repository has all that the commit needs. From git 2.45, `--missing` excuses a tip too."""
    try:
        git.output(
            "rev-list", "--objects", "--quiet", "--missing=allow-promisor", commit, "--not", "--all", "--"
        )
        return bool(commits.commit_of(git, commit))
    except Unavailable:
        return False
