"""The calls of git in a decision. Many a harmless one comes by here, so this imports and asks nothing."""

from __future__ import annotations

from cmdguard._core.model import Command, File, Operation
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import known

if TYPE_CHECKING:
    from cmdguard._core.model import Call, Decision, Effect, Site

# The subcommands that can lose something: always, or with one of these options.
_LOSSY = {
    # Even without force, a work tree's ignored files go with it.
    **dict.fromkeys(("reset", "rebase", "clean", "stash drop", "stash clear", "worktree remove"), ()),
    **dict.fromkeys(("merge", "cherry-pick"), ("abort",)),
    "branch": ("force-delete", "delete"),
    "commit": ("amend",),
    "read-tree": ("reset",),
    "restore": ("staged",),
    "rm": ("cached",),
    "submodule deinit": ("force",),
    "update-ref": ("delete",),
}
_HARMLESS = ("dry-run", "help", "remotes", "continue")
_STASH_ACTIONS = ("drop", "clear", "pop", "apply", "list", "show", "branch")
_ELSEWHERE = ("--git-dir", "--work-tree", "--namespace", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class GitCall(NamedTuple):
    """`git -C app stash drop 1` has the name "stash drop" and the operand "1"."""

    name: str
    operands: tuple[str | None, ...]
    options: tuple[tuple[str, str | None], ...]
    folder: str  # Where it runs; empty if that is unknown, or not on this machine.
    site: Site
    effects: tuple[Effect, ...]
    after_move: bool  # Whether an earlier command of the call moves files.

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def value(self, name: str) -> str | None:
        return dict(self.options).get(name)

    @property
    def orphans(self) -> list[str]:
        """The branches that it moves by force, away from commits that nothing else has."""
        return [e.subject for e in self.effects if type(e) is Operation and e.name == "git.orphan-commits"]

    @property
    def discards_all(self) -> bool:
        return any(
            type(e) is Operation and e.name in ("git.discard-all", "git.forced-switch") for e in self.effects
        )

    @property
    def discards_files(self) -> bool:
        return any(type(effect) is File and effect.op == "discard" for effect in self.effects)

    @property
    def is_lossy(self) -> bool:
        if self.name not in _LOSSY or self.has(*_HARMLESS):
            return False
        if self.name == "branch" and not self.has("force-delete", "force"):
            return False  # `-d` refuses to lose commits.
        return not _LOSSY[self.name] or self.has(*_LOSSY[self.name])

    @property
    def may_lose(self) -> bool:
        return self.is_lossy or self.discards_all or self.discards_files or bool(self.orphans)

    @property
    def may_repeat(self) -> bool:
        """A loop's body is one call here, however often it runs."""
        return self.site.parent is not None or "do" in self.site.source.replace(";", " ").split()


def git_calls(decision: Decision) -> list[GitCall]:
    effects: dict[Site, list[Effect]] = {}
    calls: dict[Site, list[Call]] = {}
    for effect, site in decision.effects:
        effects.setdefault(site, []).append(effect)
    for call in decision.calls:
        calls.setdefault(call.site, []).append(call)
    found, moved = [], False
    for effect, site in decision.effects:
        moved = moved or (type(effect) is File and effect.op == "move" and effect.manner.fate != "away")
        if type(effect) is Command and effect.words[0] == "git" and effect.words[1:]:
            name, operands = _subcommand(effect.words[1:])
            # In a loop, one site is several calls.
            for folder in dict.fromkeys(_folder(call, effect) for call in calls.get(site, ())) or [""]:
                found.append(
                    GitCall(name, operands, effect.options, folder, site, tuple(effects[site]), moved)
                )
    return found


def _subcommand(words: tuple[str | None, ...]) -> tuple[str, tuple[str | None, ...]]:
    first, second = words[0], words[1] if words[1:] else None
    if second and (first in ("worktree", "submodule") or (first == "stash" and second in _STASH_ACTIONS)):
        return f"{first} {second}", words[2:]
    return first or "", words[1:]


def _folder(call: Call, command: Command) -> str:
    words = [*call.env(), *(known(word[:1]) or "" for word in call.argv)]
    steps = [known(call.cwd), *(value for name, value in command.options if name == "folder")]
    if call.machine != "local" or None in steps or any(word.startswith(_ELSEWHERE) for word in words):
        return ""
    return os.path.realpath(os.path.join("", *filter(None, steps)))
