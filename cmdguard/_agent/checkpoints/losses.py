"""What a call puts at risk, worked out from its effects."""

from __future__ import annotations

from cmdguard._agent.checkpoints.saving import Unsaved
from cmdguard._agent.checkpoints.survey import is_folder
from cmdguard._analysis.facts import Unavailable
from cmdguard._core.model import UNKNOWN_NAME, File
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._policy.matching.files import in_real_folders

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cmdguard._agent.checkpoints.commits import Tip
    from cmdguard._agent.checkpoints.survey import Survey
    from cmdguard._analysis.facts.changes import Change
    from cmdguard._core.model import Location, Site


class Loss:
    """What one command of a call would take."""

    def __init__(self) -> None:
        self.paths: dict[str, None] = {}
        self.staged: list[Change] = []
        self.tips: list[Tip] = []
        self.places: list[str] = []  # The paths and work trees that it acts on.
        self.missed = ""  # Why some of what it takes could not be listed.
        self.unknown = ""  # Why it may take more than anything here shows.
        self.only_follows_remote = False  # `git reset --hard origin/main`, with nothing uncommitted.

    def add(self, paths: Iterable[str]) -> None:
        try:
            for path in paths:
                self.paths[path] = None
        except Unsaved as problem:
            self.missed = str(problem)

    def add_changes(self, changes: list[Change]) -> None:
        """Uncommitted changes that git is told to discard."""
        self.add(each.path for each in changes if each.state not in ("untracked", "ignored", "deleted"))
        self.staged += [each for each in changes if each.staged]


def add_file_losses(losses: dict[Site, Loss], effects: list[tuple[File, Site]], survey: Survey) -> None:
    """The files that commands name are taken together, so that git is asked once."""
    named: dict[str, list[Loss]] = {}
    for effect, site in effects:
        loss = losses.setdefault(site, Loss())
        try:
            paths = _reached(effect.location, loss, survey)
            loss.places += paths
            paths = survey.lasting(paths)
            if effect.op == "discard":
                loss.add_changes(survey.changes(*paths))
        except Unavailable as problem:
            loss.missed = str(problem)
            continue
        folders = list(filter(is_folder, paths))
        for path in set(paths).difference(folders):
            named.setdefault(path, []).append(loss)
        if folders and effect.location.extent != "entry" and effect.op != "discard":
            _add_trees(loss, folders, survey, deleted=effect.op in ("delete", "shred"))
    for path in survey.files(sorted(named)):
        for loss in named[path]:
            loss.add([path])


def _add_trees(loss: Loss, folders: list[str], survey: Survey, deleted: bool) -> None:
    roots = survey.without(("home", "system"), folders)
    if roots != folders:
        loss.missed = "a whole home or system folder is never saved"
    loss.add(survey.trees(roots, deleted))


def _reached(target: Location, loss: Loss, survey: Survey) -> list[str]:
    """The real paths that the target stands for."""
    if target.machine != "local" or UNKNOWN_NAME in target.path or not os.path.isabs(target.path):
        loss.unknown = "not all of its paths are known"
        return []
    facts = survey.labels.facts
    paths = list(facts.glob(target.pattern)) if target.pattern else [target.path]
    # A glob's `follow` is about the folder that it is in: `rm -r dir/*` leaves what a link there leads to.
    follow = target.follow and (target.extent != "contents" or not target.pattern)
    follow = follow or target.pattern.endswith("/")
    if target.filter:
        roots, skipped = map(os.path.realpath, paths), survey.labels.unvisited
        paths = [path for root in roots for path in facts.select(root, target.filter, skipped)]
    real = in_real_folders(paths, facts)
    if not follow:
        return real
    # `sed -i` and `mv` replace a link where other programs write through it.
    return list(dict.fromkeys([*map(facts.resolve, paths), *(real if target.extent == "entry" else ())]))
