"""Whether an effect's target holds nothing that would be missed, by `rules/targets/disposable.toml`."""

from __future__ import annotations

import re

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.services.records import NO_HOST, Target
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.paths import absolute
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import literal
from cmdguard._core.wildcards import fits, is_within
from cmdguard._policy.records import Signs

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.services.history import Started
    from cmdguard._analysis.services.targets import Targets
    from cmdguard._core.model import Effect, Site
    from cmdguard._policy.matching.labels import Labels
    from cmdguard._policy.records import Clause, Disposal

_FOLDERS = ("repository", "work tree")
_STORES = ("database", "store")
_ON_A_MACHINE = (*_STORES, "engine", "compose project")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Disposables:
    def __init__(
        self, targets: Targets, disposal: Disposal, labels: Callable[[], Labels], is_throwaway: bool
    ) -> None:
        self.targets, self._disposal, self._labels = targets, disposal, labels
        self._history, self._is_throwaway = targets.history, is_throwaway

    def lifts(self, clause: Clause, effect: Effect, site: Site) -> bool:
        """As with a delete, what a failed `cd` would lead to counts only where it would be blocked."""
        kinds, found = self._disposal.lifted[clause.rule], self.targets.of(effect, site)
        if clause.verdict != "block":
            found = [(started, target) for started, target in found if not started.call.doubt]
        return bool(found) and all(self._is_disposable(target, started, kinds) for started, target in found)

    def _is_disposable(self, target: Target, started: Started, kinds: tuple[str, ...]) -> bool:
        if target.kind in _FOLDERS:
            return self._repository_kind(target, started) in kinds
        if self._is_throwaway and target.kind in _ON_A_MACHINE and self.targets.is_local(target.host):
            return True
        if target.kind not in kinds:
            return False
        if self._is_listed(target) or (target.is_settled and self._is_new(target, started)):
            return True
        if not self.targets.is_local(target.host):
            return False
        if target.kind == "database" and self._is_new_file(target, started):
            return True
        signs = Signs(*self._disposal.signs[target.kind])
        return (
            not set(signs.words).isdisjoint(_words(target.label))
            or (UNKNOWN_NAME not in target.name and any(fits(name, target.name) for name in signs.names))
            or target.port in signs.ports
        )

    def _is_listed(self, target: Target) -> bool:
        """A database on another host is listed only by a pattern that has that host in it."""
        if not target._replace(thing="").is_settled:
            return False
        names, patterns = target.names(), self._disposal.listed
        if target.kind in _STORES and not self.targets.is_local(target.host):
            names = names[1:]
            patterns = tuple(each for each in patterns if "/" in each or "." in each or each in names)
        return any(fits(pattern, name) for pattern in patterns for name in names)

    def _is_new(self, target: Target, started: Started) -> bool:
        return any(made == target and started.follows(maker) for maker, made in self.targets.made())

    def _is_new_file(self, target: Target, started: Started) -> bool:
        """A database file that the session has made, or that this command copies to where there was none."""
        disk, facts = self._history.engine.disk, self._history.facts
        path = absolute(started.call.cwd, literal(target.name)) if started.call.machine == "local" else None
        if path is None or UNKNOWN_NAME in path or not self._labels().named("database", [path]):
            return False
        if any(disk.former_path(path, follow=True, link=is_link) for is_link in (True, False)):
            return False
        if facts.kind(path):
            return facts.made_in_session(facts.resolve(path))
        return any(copy.landing == path for _, copies in self.targets.copies() for copy in copies)

    def _repository_kind(self, target: Target, started: Started) -> str:
        """ "repository" if all of it is disposable, "work tree" if only its files are, and otherwise ""."""
        if target.host != "localhost" or target.name == UNKNOWN_NAME:
            return ""
        if target.name.startswith(UNKNOWN_NAME) and self._works_in_clones(started):
            return "repository"
        for maker, made in self.targets.made():
            if made.kind in _FOLDERS and is_within(target.name, made.name) and made.name != UNKNOWN_NAME:
                if started.follows(maker) or self._is_scripts_own(made, maker, started):
                    return made.kind
                if made.kind == "work tree":  # Whether or not it is made, the branches may be the project's.
                    return made.kind if self._kind_on_disk(target) else ""
        return self._kind_on_disk(target)

    def _kind_on_disk(self, target: Target) -> str:
        if UNKNOWN_NAME in target.name:
            return ""
        labels, facts = self._labels(), self._history.facts
        place = facts.resolve(
            self._history.engine.disk.former_path(target.name, follow=True, link=True) or target.name
        )
        top = next(iter(facts.work_trees(place)), place)
        if top in labels.anchors.projects[:1] or (target.kind == "work tree" and top != place):
            return ""  # Git also takes the last part of a work tree's path for its name.
        if facts.kind(top + "/.git") != "file":
            is_disposable = labels.having("disposable", [top]) and not labels.having("project", [top])
            return "repository" if is_disposable else ""
        # A linked work tree counts as the project, so its place is judged by a name beside it.
        is_aside = labels.having("disposable", [f"{os.path.dirname(top)}/{UNKNOWN_NAME}"])
        return "work tree" if is_aside and not self._holds_users_work(top) else ""

    def _is_scripts_own(self, made: Target, maker: Started, started: Started) -> bool:
        """A script that clones into a folder on its first run keeps that folder for itself on later ones."""
        file = maker.call.site.file
        if not file or file != started.call.site.file or self._history.is_changed(file):
            return False
        if UNKNOWN_NAME in made.name:
            return True
        labels = self._labels()
        return not labels.having("project-root", [made.name]) and not self._holds_users_work(made.name)

    def _works_in_clones(self, started: Started) -> bool:
        """A script that has cloned into a folder of its own choosing, and has gone into such a folder."""
        script = _outermost_file(started)
        return (
            bool(script)
            and not self._history.is_changed(script)
            and any(
                made.kind == "repository" and made.name.startswith(UNKNOWN_NAME)
                for maker, made in self.targets.made()
                if maker.number < started.number and _outermost_file(maker) == script
            )
        )

    def _holds_users_work(self, folder: str) -> bool:
        facts = self._history.facts
        try:
            entries = facts.status((folder,)) if facts.kind(folder) else ()
        except Unavailable:
            return True
        return any(is_users and state != "ignored" for _, state, is_users in entries)

    def described(self, effect: Effect, site: Site) -> tuple[str, tuple[str, ...]]:
        """The settled targets, for a reason ("the database shop on db.example.com") and for a policy."""
        found = self.targets.of(effect, site)
        texts = {
            target: text
            for started, target in found
            if not started.call.doubt and (text := _described(target))
        }
        names = [target.names()[-1] for target in texts if target.is_settled]
        return " or ".join(list(dict.fromkeys(texts.values()))[:3]), tuple(dict.fromkeys(names))


def _outermost_file(started: Started) -> str:
    return next((site.file for site in started.call.site.chain() if site.file), "")


def _words(label: str) -> list[str]:
    """A word beside an unknown may be only a part of one."""
    label = re.sub(f"[A-Za-z]*{UNKNOWN_NAME}[A-Za-z]*", " ", label)
    return [word.lower() for word in (*_WORD.findall(label), *re.findall("[A-Za-z0-9]+", label))]


def _described(target: Target) -> str:
    if target.kind in ("", "engine", *_FOLDERS):
        return ""
    host = "" if target.host in (NO_HOST, UNKNOWN_NAME) else target.host
    if target.name.strip(UNKNOWN_NAME):
        volumes = f", which has the volumes {', '.join(target.volumes)}" if target.volumes else ""
        return f"the {target.kind} {target.name}" + (f" on {host}" if host else "") + volumes
    return f"a {target.kind} on {host}" if host and host != "localhost" else ""
