"""What a stopped command would lose, where its rule's match has not had to look."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._core.model import File
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import escape, is_pattern, is_within, matches
from cmdguard._policy.matching.files import Reach

if TYPE_CHECKING:
    from cmdguard._core.model import Command
    from cmdguard._policy.explaining.ways import Occasion
    from cmdguard._policy.matching.labels import Labels

_CHANGED = ("modified", "added", "conflicted")
_MAX_FOLDERS_LISTED = 50


def at_stake(kind: str, occasion: Occasion) -> list[str]:
    """Paths, or for stashes their messages. `kind` is one of AT_STAKE."""
    effect, labels = occasion.finding.effect, occasion.labels
    try:
        if kind and isinstance(effect, File):
            is_lost = effect.op == "delete" and effect.location.machine == "local"
            paths = Reach(effect, labels).selected() if is_lost else []
            return _in_states((*_CHANGED, "untracked"), paths, labels)
        command, folder = occasion.command, occasion.folder
        tops = labels.facts.work_trees(folder) if kind and folder else ()
        if not (command and tops):
            return []
        if kind == "stashes":
            return _stashes(command, labels.facts.stashes(folder))
        if kind == "changes":
            return _in_states(_CHANGED, [tops[0]], labels)
        operands = command.words[2:] if kind == "untracked" else command.words[3:]
        names = [word for word in operands if word and not is_pattern(word) and word[0] != ":"]
        if len(names) < len(operands):
            return []
        paths = [labels.facts.resolve(os.path.join(folder, name)) for name in names]
        if kind == "untracked":
            return _cleaned(command, paths, folder, occasion)
        return _in_states((*_CHANGED, "untracked"), paths, labels)
    except Unavailable:
        return []


def _in_states(states: tuple[str, ...], paths: list[str], labels: Labels) -> list[str]:
    """What tools make again comes last."""
    found = [path for path, state, _ in labels.status(paths, below=True) if state in states]
    remade = {path for label in ("regenerable", "build-output") for path in labels.having(label, found)}
    return sorted(found, key=lambda path: path in remade)


def _stashes(command: Command, messages: tuple[str, ...]) -> list[str]:
    named = [f'stash@{{{number}}} ("{message}")' for number, message in enumerate(messages)]
    if command.words[2:3] == ("clear",):
        return named
    number = ((*command.words, "0")[3] or "").removeprefix("stash@{").removesuffix("}")
    return named[int(number) :][:1] if number.isdecimal() else []


def _cleaned(command: Command, paths: list[str], folder: str, occasion: Occasion) -> list[str]:
    """`git clean`: -x adds the ignored files, -X takes only those, and without -d whole folders stay."""
    labels, given = occasion.labels, dict(command.options)
    states = ("untracked", "ignored") if "ignored" in given else ("untracked",)
    if occasion.call and any(word[:1] == "-" and "X" in word for word in occasion.call.words):
        states = ("ignored",)
    kept = [value.strip("/") for name, value in command.options if name == "exclude" and value]
    found = [
        path
        for path in _in_states(states, paths or [folder], labels)
        if not any(matches(each, name) for each in kept for name in (*path.split("/"), labels.shown(path)))
    ]
    if paths or "d" in given:
        return found
    unknown_to_git = _in_states(("untracked", "ignored"), [folder], labels)

    def is_tracked(parent: str) -> bool:
        entries = labels.facts.glob(escape(parent) + "/*")
        return any(not any(is_within(each, entry) for each in unknown_to_git) for entry in entries)

    parents = list(dict.fromkeys(map(os.path.dirname, found)))[:_MAX_FOLDERS_LISTED]
    entered = {parent for parent in parents if parent == folder or is_tracked(parent)}
    return [
        each for each in found if os.path.dirname(each) in entered and labels.facts.kind(each) != "folder"
    ]
