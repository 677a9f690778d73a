"""What a path means: whether it is home, lies in the project, or is something that git has not got."""

from __future__ import annotations

from cmdguard._analysis.facts import ANY_DEPTH
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.platform import native, os, portable
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Search
from cmdguard._core.wildcards import ancestry, escape, is_pattern, is_within
from cmdguard._policy.patterns import ANYWHERE, Anchors

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Action
    from cmdguard._policy import Policy
    from cmdguard._policy.patterns import Pattern

_REMOTE_HOMES = ("/home/user", "/root")
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_NO_SECRETS = ("sample", "regenerable", "vendored")
_NOT_COMMITTED = ("untracked", "added", "ignored")


class Labels:
    """The paths of one machine. Another machine has no project, and no facts are asked about it."""

    def __init__(self, action: Action, policy: Policy, facts: Facts, local: bool) -> None:
        self._policy, self.facts, self.local = policy, facts, local
        self.anchors = Anchors({}, _REMOTE_HOMES, ())
        if local:
            homes = self._spellings(action.home or "/")
            environ = dict(policy.environ)
            for name in ("TMPDIR", "TEMP", "XDG_CACHE_HOME"):
                if is_within(homes[0], portable(environ.get(name, "-")).rstrip("/") or "/"):
                    del environ[name]  # That would make all of home disposable.
            self.anchors = Anchors(environ, homes, self._projects(action.project or action.cwd, homes))
        self.expected: Callable[[], list[str]] = list  # The paths that git will probably be asked about.
        self.is_replaced: Callable[[str], bool] = lambda path: False  # The command writes the file anew.
        self.git_has_failed = False  # When asked what a call would stage.
        self._asked: set[str] = set()
        self._status: dict[str, tuple[str, bool]] = {}
        self._sources: dict[str, bool] = {}  # Whether a folder that is named as build output holds any.
        self._below: dict[str, list[str]] = {}
        self._above = {
            label: {folder.lower() for root in roots for folder in ancestry(root)}
            for label, roots in (("home", self.anchors.homes), ("project-root", self.anchors.projects))
        }

    def _spellings(self, *folders: str) -> tuple[str, ...]:
        spelled = [self.facts.spelling(folder) for folder in folders]
        return tuple(dict.fromkeys((*spelled, *folders, *map(self.facts.resolve, spelled))))

    def _projects(self, folder: str, homes: tuple[str, ...]) -> tuple[str, ...]:
        for trees in (self.facts.work_trees(folder), (folder,)):
            if trees and not any(is_within(home, trees[0]) for home in homes):
                return tuple(t for t in self._spellings(*trees) if not any(is_within(h, t) for h in homes))
        return ()

    def having(self, label: str, paths: list[str]) -> list[str]:
        """The paths that have the label, or each of several labels with spaces between them."""
        for word in label.split():
            paths = self._having(word, paths) if paths else []
        return paths

    def named(self, name: str, paths: list[str]) -> list[str]:
        """The paths that fit a set's patterns, whatever the disk and git say of them."""
        return self.anchors.select(self._policy.sets[name], paths)

    def _having(self, label: str, paths: list[str]) -> list[str]:
        homes, projects = self.anchors.homes, self.anchors.projects
        if label in self._above:
            # To remove a folder above home or the project is to remove that too.
            return [path for path in paths if path.lower() in self._above[label]]
        if label in ("project", "outside-project"):
            inside, starts = label == "project", tuple(project + "/" for project in projects)
            found = [
                p for p in paths if self.local and p[0] == "/" and (p + "/").startswith(starts) == inside
            ]
            # A link that leads into the project is the project.
            real = self.facts.resolve
            return (
                found
                if inside
                else [p for p in found if not f"{real(os.path.dirname(p))}/".startswith(starts)]
            )
        if label == "unknown":
            return [path for path in paths if path == UNKNOWN_NAME]
        if label == "draft":
            return self._drafts(paths) if self._policy.settings.migrations != "existing" else []
        if label == "conflicted":
            return [path for path in paths if self._state(path) == "conflicted"]
        if label == "made":
            return [path for path in paths if self.facts.made_in_session(path)]
        if label == "secret-copy":
            return self._with_secret_copies(paths) if self.local else []
        found = self.named(label, paths)
        if label == "temporary" and found:
            # A project or a home that lies under /tmp is no less precious for that.
            kept = tuple(root + "/" for root in self.named(label, [*homes, *projects]))
            return [path for path in found if not (path + "/").startswith(kept)]
        if label == "disposable":
            return list(dict.fromkeys(found + self._having("temporary", paths)))
        if label == "project-cache" and self.local:
            return [path for path in found if self._is_seen_as_cache(path)]
        if label == "build-output" and self.local:
            return self._built(found)
        return found

    def _with_secret_copies(self, paths: list[str]) -> list[str]:
        """The project as a whole is sent to deploy it, and holds the secret itself anyway."""
        copies = set(self.facts.secret_copies())
        holders = {folder for copy in copies for folder in ancestry(copy)}.difference(self.anchors.projects)
        return [
            path
            for path in paths
            if path in holders or not copies.isdisjoint(ancestry(path)) or self._packs_a_secret(path)
        ]

    def _packs_a_secret(self, path: str) -> bool:
        """What went into an archive of a folder is told by the archive alone."""
        if not path.lower().endswith(_ARCHIVES) or self.is_replaced(path) or self.facts.kind(path) != "file":
            return False
        root = next(iter(self.anchors.projects), "")
        secrets = self.named("secret", [f"{root}/{name}" for name in self.facts.members(path)])
        return bool(set(secrets).difference(*[self.named(each, secrets) for each in _NO_SECRETS]))

    def _state(self, path: str) -> str:
        return next((state for _, state, _ in self.status([self.facts.resolve(path)], below=False)), "")

    def _built(self, paths: list[str]) -> list[str]:
        """Many projects keep sources in `build`, such as their packaging scripts."""
        folders = {path.rpartition("/")[0] or "/" for path in paths}
        above = self.named("build-output", sorted({each for folder in folders for each in ancestry(folder)}))
        tops = self._output_tops(above)
        built = {folder for folder in folders if not tops.isdisjoint(ancestry(folder))}
        others = [path for path in paths if (path.rpartition("/")[0] or "/") not in built]
        sources = set(others) - self._output_tops(others)
        return [path for path in paths if path not in sources]

    def _output_tops(self, paths: list[str]) -> set[str]:
        """Those that are named as build output themselves, and not just for a folder above them."""
        names = set(self.named("build-output", list({"/" + os.path.basename(path) for path in paths})))
        return {p for p in paths if "/" + os.path.basename(p) in names and not self._holds_sources(p)}

    def _holds_sources(self, folder: str) -> bool:
        if folder not in self._sources:
            self._sources[folder] = (
                self.facts.kind(folder) == "folder"
                and self._state(folder) != "ignored"
                and self.facts.holds_tracked(folder)
            )
        return self._sources[folder]

    def _is_seen_as_cache(self, path: str) -> bool:
        """Absence shows nothing, so the cache must be there, or else the project around it."""
        cache = self.named("project-cache", ancestry(path))[-1]
        if is_pattern(cache) or UNKNOWN_NAME in cache or self.facts.kind(cache):
            return True
        beside = list(self.facts.glob(escape(os.path.dirname(cache)) + "/*"))
        git = os.path.dirname(cache) + "/.git"
        return bool(self.facts.kind(git) or self.having("manifest", beside))

    def in_retired_service(self, paths: list[str], deleted: list[str]) -> list[str]:
        """The committed ones that go with the whole of a service: a folder that has its own manifest."""
        roots, services = set(deleted), {}
        for folder in {folder for path in paths for folder in ancestry(os.path.dirname(path))}:
            is_deleted = not roots.isdisjoint(ancestry(folder)) and folder not in self.anchors.projects
            if is_deleted and self.facts.kind(folder) == "folder":
                services[folder] = self.having("service", list(self.facts.glob(escape(folder) + "/*")))
        retired = [path for path in paths if any(map(services.get, ancestry(path)))]
        uncommitted = set(self.uncommitted(retired))
        return [path for path in retired if path not in uncommitted]

    def _drafts(self, paths: list[str]) -> list[str]:
        """Prisma and Diesel give each migration a folder, which is a draft if all that it holds is."""
        facts = self.facts
        files = [path for path in paths if facts.kind(path) != "folder"]
        if self._policy.settings.migrations == "applied":
            files = [path for path in files if facts.is_draft(facts.resolve(path))]
        drafts = set(self.uncommitted(files))
        for folder in [
            path for path in paths if facts.kind(path) == "folder" and facts.resolve(path) == path
        ]:
            inside = list(facts.glob(escape(folder) + "/*"))
            if self._drafts(inside) == inside:
                drafts.add(folder)
        return [path for path in paths if path in drafts]

    @property
    def unvisited(self) -> tuple[str, ...]:
        """The folders that no search enters."""
        patterns = self._policy.sets["regenerable"]
        return tuple(segments[1] for _, _, segments, needle in patterns if segments[1:] == (needle, "**"))

    def held(self, label: str, folders: list[str]) -> list[str]:
        """The paths of a set that exist at or below the folders."""
        searched = [folder for folder in folders if self.facts.kind(folder) == "folder"]
        patterns = [pattern for pattern in self._policy.sets[label] if not pattern[0]]
        found = [*self._anchored(patterns, searched), *self._by_name(patterns, searched)] if searched else []
        return self.having(label, list(dict.fromkeys((*folders, *found))))

    def _anchored(self, patterns: list[Pattern], folders: list[str]) -> list[str]:
        """What the patterns that start from a known folder find in these."""
        within = set(folders)
        return [
            path
            for _, anchor, segments, stem in patterns
            if anchor != ANYWHERE
            for base in self.anchors.folders(anchor)
            if not within.isdisjoint(ancestry(os.path.normpath(base.rstrip("/") + stem)))
            for path in self.facts.glob(
                (escape(base) + stem + "/".join(segments)).partition("/**")[0].rstrip("/")
            )
        ]

    def _by_name(self, patterns: list[Pattern], folders: list[str]) -> list[str]:
        """What a search of the project's folders finds for the others."""
        names = {
            next((name for name in (*stem.split("/"), *segments)[::-1] if name.strip("*")), "*")
            for _, anchor, segments, stem in patterns
            if anchor in (ANYWHERE, ".")
        }
        if not names:
            return []
        search = Search(".", 0, ANY_DEPTH, ("and", ("names", *sorted(names)), ("take",)))
        skipped = set(self.having("regenerable", folders))
        return [
            path
            for folder in self.having("project", folders)
            if folder not in skipped and self.facts.resolve(folder) == folder  # A link holds nothing.
            for path in self.facts.select(folder, search, self.unvisited)
        ]

    def status(self, paths: list[str], below: bool) -> list[tuple[str, str, bool]]:
        """Git's word on the paths, and maybe on all below them: (path, state, the user's work)."""
        paths = self._real(paths)
        if new := self._unasked(paths):
            new = list(dict.fromkeys(new + self._unasked(self._real(self.expected()))))
            self.expected = list
            for path, state, older in self.facts.status(tuple(new)):
                self._status[path] = state, older
                for folder in ancestry(path)[1:]:
                    self._below.setdefault(folder, []).append(path)
            self._asked.update(new)
        entries = self._entries(paths, below) if self._status else []
        return entries + self._in_clones(paths, entries) if below else entries

    def _entries(self, paths: list[str], below: bool) -> list[tuple[str, str, bool]]:
        found = {}
        for path in paths:
            # An ignored folder or a nested repository is a single entry.
            if entry := next((self._status[f] for f in ancestry(path) if f in self._status), None):
                found[path] = entry
            if below:
                found.update((inner, self._status[inner]) for inner in self._below.get(path, ()))
        return [(path, *entry) for path, entry in found.items()]

    def _in_clones(
        self, paths: list[str], entries: list[tuple[str, str, bool]]
    ) -> list[tuple[str, str, bool]]:
        """Git looks into no ignored folder, and is silent on the history of a clone that it is asked in."""
        folders = [path for path, state, _ in entries if state == "ignored"]
        for label in ("regenerable", "build-output", "by-product"):
            remade = set(self.named(label, folders))
            folders = [path for path in folders if path not in remade]
        folders = [path for path in folders if self.facts.kind(path) == "folder"]
        folders += [
            p for p in paths if self.facts.kind(p) == "folder" and self.facts.kind(p + "/.git") == "folder"
        ]
        folders = [path for path in folders if path not in self.anchors.projects]
        known = set(entries)
        found = [entry for folder in folders for entry in self.facts.clones(folder, self.unvisited)]
        return [entry for entry in found if tuple(entry) not in known]

    def _real(self, paths: list[str]) -> list[str]:
        """Git knows a file only by its real path."""
        return [path for path in paths if self.facts.kind(path) and self.facts.resolve(path) == path]

    def _unasked(self, paths: list[str]) -> list[str]:
        return [path for path in paths if path not in self._asked and self._asked.isdisjoint(ancestry(path))]

    def uncommitted(self, paths: list[str]) -> list[str]:
        real = {path: self.facts.resolve(path) for path in paths}
        new = {path for path, state, _ in self.status(list(real.values()), False) if state in _NOT_COMMITTED}
        return [path for path in paths if real[path] in new]

    def shown(self, path: str) -> str:
        for project in self.anchors.projects:
            if path != project and is_within(path, project):
                return path[len(project) + 1 :]
        home = next((home for home in self.anchors.homes if home != "/" and is_within(path, home)), None)
        if home and (self.local or home == _REMOTE_HOMES[0]):
            return "~" + path[len(home) :]
        return native(path) if self.local else path
