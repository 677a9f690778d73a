"""What a match that has held still hangs on: the call's target, branch and variables."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._core.model import UNKNOWN_NAME, File
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import ancestry, is_pattern, is_within, matches

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.services.finder import Finder
    from cmdguard._core.model import Action, Effect, Site
    from cmdguard._policy import Policy
    from cmdguard._policy.matching.disposables import Disposables
    from cmdguard._policy.matching.labels import Labels
    from cmdguard._policy.records import Clause


class CallContext:
    """The machinery for targets is loaded only for a rule that hangs on one."""

    def __init__(
        self, action: Action, analysis: Engine, policy: Policy, labels: Callable[[], Labels]
    ) -> None:
        self._action, self._analysis, self._policy, self._labels = action, analysis, policy, labels
        self._disposal = policy.disposal()
        self._loaded: Disposables | None = None

    @property
    def _disposables(self) -> Disposables:
        if self._loaded is None:
            from cmdguard._analysis.services.finder import Finder
            from cmdguard._policy.matching.disposables import Disposables

            finder = Finder(self._analysis, self._policy.target_declarations(), self._disposal.local_hosts)
            self._loaded = Disposables(finder, self._disposal, self._labels, self._action.is_throwaway)
        return self._loaded

    @property
    def _finder(self) -> Finder:
        return self._disposables.finder

    def upholds(self, clause: Clause, effect: Effect, site: Site) -> bool:
        for name, patterns in clause.env:
            if not self._finder.has_variable(site, name, "|".join(patterns)):
                return False
        if clause.branch and not _fits_any(clause.branch, self._finder.branches(site)):
            return False
        if clause.target:
            names = [
                name for _, each in self._finder.targets(effect, site) if each.kind for name in each.names()
            ]
            return _fits_any(clause.target, names)
        kinds = self._disposal.lifted.get(clause.rule)
        if kinds and ("folder" in kinds or "copy" in kinds):
            return not ("folder" in kinds and isinstance(effect, File) and self._is_new(effect, site))
        return not (kinds and self._disposables.lifts(clause, effect, site))

    def not_copied(self, clause: Clause, effect: File, site: Site, paths: list[str]) -> list[str]:
        """Without those that the command has just copied or packed, if that lifts the rule."""
        is_lifted = "copy" in self._disposal.lifted.get(clause.rule, ())
        if not (is_lifted and self._analysis.noted) or effect.manner.selection == "moved":
            return paths
        from cmdguard._policy.matching.made import not_copied

        return not_copied(self._finder, paths, site) if effect.location.machine == "local" else paths

    def _is_new(self, effect: File, site: Site) -> bool:
        """Whether the effect stays within a folder that this command, or else this session, has made."""
        if effect.location.machine != "local":
            return False
        if any(type(other) is File and other.op == "move" for other, _ in self._analysis.effects):
            return False  # Something older may be in it by now.
        if self._analysis.noted:
            from cmdguard._policy.matching.made import is_in_new_folder

            if is_in_new_folder(self._finder, effect, site):
                return True
        folder = next(
            (
                each
                for each in ancestry(effect.location.path)
                if not is_pattern(each) and UNKNOWN_NAME not in each
            ),
            "",
        )
        disk = self._analysis.disk
        if not folder or disk.former_path(effect.location.path, follow=True, link=True):
            return False
        facts = disk.facts
        if not facts.made_in_session(facts.resolve(folder)):
            return False
        try:
            paths = facts.glob(effect.location.pattern) if effect.location.pattern else ()
        except Unavailable:
            return False
        # A glob may lead out through a link.
        return all(is_within(facts.resolve(path), facts.resolve(folder)) for path in paths)

    def described(self, clause: Clause, effect: Effect, site: Site) -> tuple[str, tuple[str, ...]]:
        """The target, for a reason to name, if the rule is one that cares."""
        if isinstance(effect, File) or not (clause.target or clause.rule in self._disposal.lifted):
            return "", ()
        return self._disposables.described(effect, site)

    def acts_only_on(self, patterns: tuple[str, ...], effect: Effect, site: Site) -> bool:
        targets = [target for _, target in self._finder.targets(effect, site)]
        return bool(targets) and all(
            each.is_settled and _fits_any(patterns, each.names()) for each in targets
        )


def _fits_any(patterns: tuple[str, ...], names: Iterable[str]) -> bool:
    choices = [choice.lower() for pattern in patterns for choice in pattern.split("|")]
    return any(matches(choice, name.lower()) for name in names for choice in choices)
