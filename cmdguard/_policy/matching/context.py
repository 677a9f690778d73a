"""What a match that has held still hangs on: the call's target, branch and variables."""

from __future__ import annotations

from cmdguard._core.model import File
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import fits
from cmdguard._policy.matching import made

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.services.targets import Targets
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
            from cmdguard._analysis.services.targets import Targets
            from cmdguard._policy.matching.disposables import Disposables

            targets = Targets(self._analysis, self._policy.target_declarations(), self._disposal.local_hosts)
            self._loaded = Disposables(targets, self._disposal, self._labels, self._action.is_throwaway)
        return self._loaded

    @property
    def _targets(self) -> Targets:
        return self._disposables.targets

    def upholds(self, clause: Clause, effect: Effect, site: Site) -> bool:
        for name, patterns in clause.env:
            if not self._targets.has_variable(site, name, "|".join(patterns)):
                return False
        if clause.branch and not _fits_any(clause.branch, self._targets.branches(site)):
            return False
        if clause.target:
            names = [name for _, each in self._targets.of(effect, site) if each.kind for name in each.names()]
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
        return made.not_copied(self._targets, paths, site) if effect.location.machine == "local" else paths

    def _is_new(self, effect: File, site: Site) -> bool:
        """Whether the effect stays within a folder that this command, or else this session, has made."""
        if effect.location.machine != "local":
            return False
        if any(type(other) is File and other.op == "move" for other, _ in self._analysis.effects):
            return False  # Something older may be in it by now.
        if self._analysis.noted and made.is_in_new_folder(self._targets, effect, site):
            return True
        return made.is_in_sessions_folder(self._analysis.disk, effect.location)

    def described(self, clause: Clause, effect: Effect, site: Site) -> tuple[str, tuple[str, ...]]:
        """The target, for a reason to name, if the rule is one that cares."""
        if isinstance(effect, File) or not (clause.target or clause.rule in self._disposal.lifted):
            return "", ()
        return self._disposables.described(effect, site)

    def acts_only_on(self, patterns: tuple[str, ...], effect: Effect, site: Site) -> bool:
        found = [target for _, target in self._targets.of(effect, site)]
        return bool(found) and all(each.is_settled and _fits_any(patterns, each.names()) for each in found)


def _fits_any(patterns: tuple[str, ...], names: Iterable[str]) -> bool:
    return any(fits(pattern.lower(), name.lower()) for name in names for pattern in patterns)
