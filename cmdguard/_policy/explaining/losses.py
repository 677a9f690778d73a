"""What a stopped command would lose, where its rule's match has not had to look."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._core.model import File
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import escape, is_within, matches
from cmdguard._policy.matching.files import Reach

if TYPE_CHECKING:
    from cmdguard._core.model import GitEffect
    from cmdguard._policy.explaining.ways import Occasion
    from cmdguard._policy.matching.labels import Labels

_CHANGED = ("modified", "added", "conflicted")
_OPS = {"changes": "discard", "untracked": "clean", "stashes": "drop-stash", "work": "remove-work-tree"}
_MAX_FOLDERS_LISTED = 50


def at_stake(kind: str, occasion: Occasion) -> list[str]:
    """Paths, or for stashes their messages. `kind` is one of AT_STAKE."""
    effect, labels = occasion.finding.effect, occasion.labels
    try:
        if kind and isinstance(effect, File):
            is_lost = effect.op == "delete" and effect.location.machine == "local"
            paths = Reach(effect, labels).selected() if is_lost else []
            return _in_states((*_CHANGED, "untracked"), paths, labels)
        git = next((each for each in occasion.git if each.op == _OPS.get(kind)), None)
        tops = labels.facts.work_trees(git.folder) if git and git.folder else ()
        if not (git and tops):
            return []
        if kind == "stashes":
            return _stashes(git.names[0], labels.facts.stashes(git.folder))
        if kind == "changes":
            return _in_states(_CHANGED, list(map(labels.facts.resolve, git.paths or tops[:1])), labels)
        paths = [] if git.paths is None else list(map(labels.facts.resolve, git.paths or tops[:1]))
        if kind == "untracked":
            return _cleaned(git, paths, labels)
        return _in_states((*_CHANGED, "untracked"), paths, labels)
    except Unavailable:
        return []


def _in_states(states: tuple[str, ...], paths: list[str], labels: Labels) -> list[str]:
    """What tools make again comes last."""
    found = [path for path, state, _ in labels.status(paths, below=True) if state in states]
    remade = {path for label in ("regenerable", "build-output") for path in labels.named(label, found)}
    return sorted(found, key=lambda path: path in remade)


def _stashes(chosen: str | None, messages: tuple[str, ...]) -> list[str]:
    named = [f'stash@{{{number}}} ("{message}")' for number, message in enumerate(messages)]
    return named if chosen is None else named[int(chosen) :][:1]


def _cleaned(clean: GitEffect, paths: list[str], labels: Labels) -> list[str]:
    kept = [pattern.strip("/") for pattern in clean.names if pattern]
    found = [
        path
        for path in _in_states(clean.files, paths, labels)
        if not any(matches(each, name) for each in kept for name in (*path.split("/"), labels.shown(path)))
    ]
    if "folders" in clean.files or not paths:
        return found
    folder = paths[0]
    unknown_to_git = _in_states(("untracked", "ignored"), [folder], labels)

    def is_tracked(parent: str) -> bool:
        entries = labels.facts.glob(escape(parent) + "/*")
        return any(not any(is_within(each, entry) for each in unknown_to_git) for entry in entries)

    parents = list(dict.fromkeys(map(os.path.dirname, found)))[:_MAX_FOLDERS_LISTED]
    entered = {parent for parent in parents if parent == folder or is_tracked(parent)}
    return [
        each for each in found if os.path.dirname(each) in entered and labels.facts.kind(each) != "folder"
    ]
