"""Where a call acts, by its analysis: what it names, and what must be saved for it outside the project."""

from __future__ import annotations

from cmdguard._agent.checkpoints.versions import Foresight
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.model import UNKNOWN_NAME, Command, File, GitEffect
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from cmdguard._agent.session.ownership import Ownership
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Decision, Location, Mentioned, Site
    from cmdguard._policy.matching.labels import Labels

_MAX_NAMED = 2_000
_HARMLESS = ("read", "upload")
_AT_RISK = ("delete", "move", "discard", "overwrite", "edit")
_WRITING = ("overwrite", "append", "create")
_REMOVES_REFS = ("delete-ref", "forget-ref", "set-ref", "move-head", "drop-stash")
_REMOVES_FILES = ("discard", "clean", "remove-work-tree")


class Footprint:
    def __init__(
        self,
        decision: Decision | None,
        labels: Labels,
        facts: Facts,
        trees: list[str],
        is_fleeting: Callable[[File], bool],
    ) -> None:
        """With no decision, it is a tool that nothing is known of. `trees` are those that are saved whole."""
        self._labels, self._facts, self._trees = labels, facts, list(trees)
        self._is_unbounded = decision is None or decision.writes == "anything"
        self._is_fleeting = is_fleeting
        self._named: list[tuple[str, str]] = []
        self._applies_stash = False
        self._moves: list[tuple[str, str]] = []
        self._made: list[str] = []
        self.used: list[str] = []  # Other work trees that it runs in, or makes.
        self.mentioned: list[str] = []  # Files outside, of which only the name is known.
        if decision:
            self._read(decision)
        self.places = self._places()

    def reach(self, foretold: Iterable[str], was_asked: bool) -> Foresight:
        named = tuple(dict.fromkeys(self._named))
        is_unbounded = self._is_unbounded or len(named) > _MAX_NAMED
        return Foresight(
            is_unbounded, named[:_MAX_NAMED], self.places, tuple(foretold), self._applies_stash, was_asked
        )

    def _places(self) -> tuple[str, ...]:
        """The files and folders outside that it deletes, moves or writes. What it shreds is not copied."""
        shredded = [path for path, op in self._named if op == "shred"]
        paths = self._worth_following([path for path, op in self._named if op in _AT_RISK])
        return tuple([path for path in paths if not any([is_within(path, each) for each in shredded])])

    def note(self, ownership: Ownership) -> None:
        """What only the times of files could show otherwise."""
        for source, destination in self._moves:
            if self._outside([destination]):
                ownership.note_move(source, destination)
        if written := self._outside([*self._made, *(path for path, op in self._named if op in _WRITING)]):
            ownership.note_writes(written)

    def files_within(self, folders: list[str]) -> list[str]:
        at_risk = [path for path, op in self._named if op in _AT_RISK] if folders else []
        return [p for p in at_risk if any([is_within(p, each) for each in folders]) and not os.path.isdir(p)]

    def _outside(self, paths: Iterable[str]) -> list[str]:
        starts = tuple([tree + "/" for tree in self._trees])
        return [path for path in dict.fromkeys(paths) if not (path + "/").startswith(starts)]

    def _worth_following(self, paths: Iterable[str], *more: str) -> list[str]:
        paths = self._outside(paths)
        for label in ("disposable", "not-data", "home", "system", "regenerable", "git-folder", *more):
            if not paths:
                break
            labelled = set(self._labels.having(label, paths))
            paths = [path for path in paths if path not in labelled]
        return paths

    def _read(self, decision: Decision) -> None:
        folders = {call.site: known(call.cwd) or "" for call in decision.calls if call.machine == "local"}
        acts_in = list(folders.values()) if self._is_unbounded else []
        sources: dict[Site, list[str]] = {}
        for effect, site in decision.effects:
            if type(effect) is File and effect.op not in _HARMLESS and not self._is_fleeting(effect):
                self._add_file(effect, sources.setdefault(site, []))
            elif type(effect) is GitEffect and effect.folder:
                acts_in.append(effect.folder)
                self._add_git(effect)
            elif type(effect) is Command and effect.words[0] == "mkdir" and folders.get(site):
                self._made += [
                    os.path.realpath(os.path.join(folders[site], w)) for w in effect.words[1:] if w
                ]
        tops = [work_tree(os.path.realpath(folder)) for folder in self._outside(filter(None, acts_in))]
        self.used += self._worth_following(filter(None, tops))
        # A linked work tree belongs to the project wherever it lies, and however a call names it.
        mentioned = decision.find_mentioned() if self._is_unbounded else None
        named = [path for path, _ in self._named] + (list(mentioned.paths) if mentioned else [])
        if outside := self._outside([*named, *filter(None, acts_in)]):
            trees = (
                self._outside(map(os.path.realpath, self._facts.work_trees(self._trees[0])))
                if self._trees
                else []
            )
            self.used += [tree for tree in trees if any([is_within(path, tree) for path in outside])]
        self._trees += self.used
        if mentioned:
            self.add_mentioned(mentioned)

    def _add_file(self, effect: File, moved: list[str]) -> None:
        place = effect.location
        if place.machine != "local" or (effect.assuming and place.extent != "entry"):
            return
        if UNKNOWN_NAME in place.path or not os.path.isabs(place.path):
            return
        paths = self._reached(place)
        self._named += [(path, effect.op) for path in paths]
        if effect.op == "move":
            moved += paths
        elif effect.op in _WRITING and not place.pattern:
            namesakes = [
                source for source in moved if os.path.basename(source) == os.path.basename(place.path)
            ]
            self._moves += [(source, path) for source in namesakes or moved for path in paths[-1:]]

    def _reached(self, place: Location) -> list[str]:
        """The real paths that it stands for."""
        try:
            paths = list(self._facts.glob(place.pattern)) if place.pattern else [place.path]
            if place.filter:
                roots, skipped = map(os.path.realpath, paths), self._labels.unvisited
                paths = [path for root in roots for path in self._facts.select(root, place.filter, skipped)]
        except Unavailable:
            self._is_unbounded = True
            return []
        real = [os.path.join(self._facts.resolve(os.path.dirname(p)), os.path.basename(p)) for p in paths]
        # A glob's `follow` is about its folder: `rm -r dir/*` leaves what a link there leads to.
        if (
            not (place.follow and (place.extent != "contents" or not place.pattern))
            and place.pattern[-1:] != "/"
        ):
            return real
        # `sed -i` and `mv` replace a link where other programs write through it.
        return list(
            dict.fromkeys([*map(self._facts.resolve, paths), *(real if place.extent == "entry" else ())])
        )

    def _add_git(self, effect: GitEffect) -> None:
        if effect.op in ("apply-stash", "pop-stash"):
            self._applies_stash = True
        elif effect.op == "make":
            self._made += (made := [os.path.realpath(path) for path in effect.paths or ()])
            self.used += self._worth_following(made)
        elif effect.op in (*_REMOVES_FILES, *_REMOVES_REFS) and (
            top := work_tree(os.path.realpath(effect.folder))
        ):
            from cmdguard._agent.checkpoints.repositories import repository_at

            if effect.op in _REMOVES_FILES:
                self._named += [(os.path.realpath(path), "discard") for path in effect.paths or [top]]
            elif repository := repository_at(top):
                self._named.append((repository.common, "refs"))

    def add_mentioned(self, mentioned: Mentioned) -> None:
        """A key that is only named, as by `ssh -i`, is being used."""
        paths = list(mentioned.paths)  # A link in the project may lead out of it.
        for pattern in self._outside(mentioned.patterns):
            try:
                paths += self._facts.glob(pattern)[:_MAX_NAMED]
            except Unavailable:
                continue
        touched = {path for path, _ in self._named}
        files = [os.path.realpath(path) for path in paths if os.path.isfile(path)]
        self.mentioned = self._worth_following(set(files) - touched, "secret", "private-key", "installed")
