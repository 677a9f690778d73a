"""Matching an effect on files. Each field of a match narrows a list of paths, the cheapest first."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._core.model import ACTS_ON_LINKS, UNKNOWN_NAME, File
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import ancestry, by_folder

if TYPE_CHECKING:
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.values import Test
    from cmdguard._policy.matching.labels import Labels
    from cmdguard._policy.patterns import Pattern
    from cmdguard._policy.records import FileMatch

_MANY = 1_000  # So many of a folder's entries are looked up by way of the folder.
# Labels that ask git or the record come after those that go by name, and those that ask for each file last.
_COSTS = {"build-output": 1, "conflicted": 2, "made": 2, "draft": 2}


class Reach:
    """The paths that one effect reaches: as written, through links, and by a glob or a search."""

    def __init__(self, effect: File, labels: Labels) -> None:
        self._effect, self.labels = effect, labels
        target, self._details = effect.location, set(effect.manner.words)
        self._by = "filter" if target.filter else "glob" if target.pattern else "name"
        self._on_disk = labels.local and target.path.startswith("/")
        self._roots = self._with_links([target.path], target.follow or bool(target.filter))
        self._written = [_below(root) for root in self._roots] if target.filter else self._roots
        if target.filter and not labels.local and (name := _required_name(target.filter.test)):
            self._written = [f"{path}/{name}" for path in self._written]  # No search can tell more.
        self._selected: list[str] | None = None

    def _with_links(self, paths: list[str], follow: bool) -> list[str]:
        if not self._on_disk:
            return paths
        facts = self.labels.facts
        real = map(facts.resolve, paths) if follow else in_real_folders(paths, facts)
        return list(dict.fromkeys((*paths, *(path.rstrip("/") or "/" for path in real))))

    def selected(self) -> list[str]:
        """What is really there to be touched. For a plain name, that is the name."""
        if self._by == "name" and not self._effect.manner.staging:
            return self._written
        if self._selected is None:
            select = self._new_to_git if self._effect.manner.staging else self._select
            self._selected = select() if self._on_disk else []
        return self._selected

    def _new_to_git(self) -> list[str]:
        """The files that are named, and those in the folders that `git add` would begin to track."""
        labels, is_forced = self.labels, self._effect.manner.staging == "forced"
        paths = self._roots
        if labels.git_has_failed and not self._effect.location.pattern:
            return self._likely_secrets(paths, is_forced)  # To wait for each operand would pass the deadline.
        try:
            paths = self._select()
            folders = [path for path in paths if labels.facts.kind(path) == "folder"]
            below = labels.status(folders, below=True) if folders else []
        except Unavailable:
            labels.git_has_failed = True
            return self._likely_secrets(paths, is_forced)
        found = [path for path, state, _ in below if state == "untracked"]
        if is_forced:
            found += labels.held("secret", [path for path, state, _ in below if state == "ignored"])
        return [*[path for path in paths if path not in folders], *found]

    def _likely_secrets(self, paths: list[str], is_forced: bool) -> list[str]:
        """Git has not answered. A stop hangs on that only if the disk has a secret that is not ignored."""
        from cmdguard._analysis.facts.ignores import is_ignored

        labels = self.labels
        copies = [copy for copy in labels.facts.secret_copies() if not set(paths).isdisjoint(ancestry(copy))]
        secrets = [*labels.held("secret", paths), *copies]
        return [path for path in secrets if is_forced or not is_ignored(path, labels.facts)]

    def _select(self) -> list[str]:
        target, labels = self._effect.location, self.labels
        follow = self._effect.op not in ACTS_ON_LINKS or target.pattern.endswith("/")
        paths = list(labels.facts.glob(target.pattern)) if target.pattern else [target.path]
        if target.extent == "contents" and len(paths) > _MANY:
            return self._roots
        if target.filter:
            if self._effect.op == "delete" and not labels.having("project-root", self._roots):
                paths = labels.having("project", self._with_links(paths, True))
            elif self._effect.op == "delete" and labels.having("home", self._roots):
                paths = []  # The search is stopped for where it starts, so it need not be made.
            paths = [
                path for root in paths for path in labels.facts.select(root, target.filter, labels.unvisited)
            ]
        return self._with_links(paths, follow)

    def matching(self, match: FileMatch, excused: list[tuple[Pattern, ...]]) -> list[str]:
        """The paths for which the match holds."""
        target, details = self._effect.location, self._details
        needs_disk = match.is_costly or match.exists
        if (
            (match.extent and target.extent not in match.extent)
            or (match.by and self._by not in match.by)
            or (match.machine and target.machine not in match.machine)
            or (match.detail and details.isdisjoint(match.detail))
            or not details.isdisjoint(match.unless_detail)
            or (needs_disk and not self._on_disk)
        ):
            return []
        if needs_disk:
            return self._narrow(self.selected(), match, excused, False)
        found = self._narrow(self._written, match, excused, target.extent == "contents")
        return found or (self._narrow(self.selected(), match, excused, False) if self._by != "name" else [])

    def _narrow(
        self, paths: list[str], match: FileMatch, excused: list[tuple[Pattern, ...]], emptied: bool
    ) -> list[str]:
        labels, extent = self.labels, self._effect.location.extent
        paths = named_by(match, labels, paths)
        if match.exists:
            paths = [path for path in paths if labels.facts.kind(path)]
        if not paths:
            return []
        paths = self._unexcused(
            paths, match, excused, emptied or (extent == "contents" and self._by == "name")
        )
        if paths and match.folder is not None:
            kind = labels.facts.kind
            paths = [p for p in paths if (extent == "contents" or kind(p) == "folder") == match.folder]
        if paths and match.holds:
            find = labels.having if extent == "entry" else labels.held
            paths = list(dict.fromkeys(path for label in match.holds for path in find(label, paths)))
            paths = [path for path in paths if labels.facts.kind(path)]
            paths = self._unexcused(paths, match, excused, False)
        if paths and match.unless_whole_service and self._by != "filter" and extent != "entry":
            retired = set(labels.in_retired_service(paths, [*self._roots, *self.selected()]))
            paths = [path for path in paths if path not in retired]
        if paths and match.git:
            entries = _status(labels, paths, below=extent != "entry" and not match.holds)
            paths = [
                p for p, state, older in entries if state in match.git and (older or not match.users_work)
            ]
            paths = self._unexcused(paths, match, excused, False)
        return paths

    def _unexcused(
        self, paths: list[str], match: FileMatch, excused: list[tuple[Pattern, ...]], emptied: bool
    ) -> list[str]:
        """Of a folder that is only `emptied`, what lies in it must be exempt: /tmp/* is, /tmp is not."""
        tested = {_below(path) if emptied else path: path for path in paths}
        for label in sorted(match.unless, key=lambda label: _COSTS.get(label, 0)):
            for path in self.labels.having(label, list(tested)):
                del tested[path]
        for patterns in excused:
            for path in self.labels.anchors.select(patterns, list(tested)):
                del tested[path]
        return list(tested.values())


def named_by(match: FileMatch, labels: Labels, paths: list[str]) -> list[str]:
    """The paths that have the match's labels and fit its patterns."""
    if match.labels:
        paths = list({path: None for label in match.labels for path in labels.having(label, paths)})
    return labels.anchors.select(match.path, paths) if match.path else paths


def in_real_folders(paths: list[str], facts: Facts) -> list[str]:
    """The paths with every link followed but one at the very end."""
    folders = [(facts.resolve(os.path.dirname(f) or "/"), names) for f, names in by_folder(paths).items()]
    return [f"{folder.rstrip('/')}/{name}" for folder, names in folders for name in names]


def _status(labels: Labels, paths: list[str], below: bool) -> list[tuple[str, str, bool]]:
    """Of a crowd of paths, git is asked about their folders."""
    folders = by_folder(paths) if len(paths) > _MANY else {}
    if not 0 < len(folders) < len(paths) // 10:
        return labels.status(paths, below)
    wanted, found = set(paths), []
    for path, state, older in labels.status([os.path.dirname(folder) for folder in folders], below=True):
        if path in wanted or (below and not wanted.isdisjoint(ancestry(path))):
            found.append((path, state, older))
        found += [(f"{path}/{name}", state, older) for name in folders.get(path + "/", ())]
    return found


def _required_name(test: Test | str) -> str:
    """The pattern that the name of all that a search selects must fit, if it says one before it takes any."""
    if test[0] == "name":
        return str(test[1])
    if test[0] == "and" or (test[0] == "or" and len(test) == 2):
        for part in test[1:]:
            if name := _required_name(part):
                return name
            if part == ("take",) or ("take",) in part:
                break
    return ""


def _below(folder: str) -> str:
    return f"{folder.rstrip('/')}/{UNKNOWN_NAME}"
