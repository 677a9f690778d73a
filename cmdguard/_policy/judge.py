"""The one judgement that the hook, the command line, the linter and the library all make."""

from __future__ import annotations

from cmdguard._analysis.actions import analyse
from cmdguard._analysis.writes import writes
from cmdguard._core.model import STRICTNESS, Decision
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known
from cmdguard._policy.matching import Matcher

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Action, Site
    from cmdguard._policy import Policy


def judge(action: Action, policy: Policy, facts: Facts) -> Decision:
    """A pure function of its arguments: all that it learns of the disk comes through `facts`."""
    analysis = analyse(action, policy.grammars, facts, policy.watched)
    findings = Matcher(action, policy, facts, analysis).findings()
    if policy.floor:
        # Judged apart, so that no grammar, path or exception of a lower layer can touch it.
        locked = [finding._replace(locked=True) for finding in judge(action, policy.floor, facts).findings]
        same = {(finding.rule, finding.site, finding.verdict) for finding in locked}
        findings = locked + [item for item in findings if (item.rule, item.site, item.verdict) not in same]
    findings.sort(key=lambda finding: -STRICTNESS[finding.verdict])
    verdict = findings[0].verdict if findings else "allow"
    folder = action.cwd if analysis.last_folder is None else known(analysis.last_folder) or ""
    calls, effects = tuple(analysis.calls), tuple(analysis.effects)
    decision = Decision(
        verdict, tuple(findings), calls, effects, folder, analysis.mentioned, _follows(analysis)
    )
    return decision._replace(
        find_writes=lambda: writes(action, analysis, policy.quiet),
        leaves_running=analysis.leaves_running(),
        constructs=tuple(analysis.constructs),
    )


def _follows(analysis: Engine) -> Callable[[Site, Site], bool]:
    """Only a stop that may be lifted asks, so the history is made when it does."""
    history = None

    def follows(site: Site, earlier: Site) -> bool:
        from cmdguard._analysis.services.history import History

        nonlocal history
        history = history or History(analysis, {})
        pairs = [(later, first) for later in history.at(site) for first in history.at(earlier)]
        return bool(pairs) and all(later.follows(first) for later, first in pairs)

    return follows
