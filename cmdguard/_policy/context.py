"""What a match that has held still hangs on: the call's target, branch and variables."""

from __future__ import annotations

from cmdguard._core.model import File
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import matches

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.targets.finder import Finder
    from cmdguard._core.model import Effect, Site
    from cmdguard._policy import Policy
    from cmdguard._policy.disposables import Disposables
    from cmdguard._policy.labels import Labels
    from cmdguard._policy.records import Clause


class CallContext:
    """The machinery for targets is loaded only for a rule that hangs on one."""

    def __init__(self, analysis: Engine, policy: Policy, labels: Callable[[], Labels]) -> None:
        self._analysis, self._policy, self._labels = analysis, policy, labels
        self._disposal = policy.disposal()
        self._loaded: Disposables | None = None

    @property
    def _disposables(self) -> Disposables:
        if self._loaded is None:
            from cmdguard._analysis.targets.finder import Finder
            from cmdguard._policy.disposables import Disposables

            finder = Finder(self._analysis, self._policy.target_declarations(), self._disposal.local_hosts)
            self._loaded = Disposables(finder, self._disposal, self._labels)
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
        if not kinds or ("folder" in kinds and not self._analysis.noted):
            return True
        return not self._disposables.lifts(clause.rule, effect, site)

    def described(self, clause: Clause, effect: Effect, site: Site) -> str:
        """The target, for a reason to name, if the rule is one that cares."""
        if isinstance(effect, File) or not (clause.target or clause.rule in self._disposal.lifted):
            return ""
        return self._disposables.described(effect, site)


def _fits_any(patterns: tuple[str, ...], names: Iterable[str]) -> bool:
    choices = [choice.lower() for pattern in patterns for choice in pattern.split("|")]
    return any(matches(choice, name.lower()) for name in names for choice in choices)
