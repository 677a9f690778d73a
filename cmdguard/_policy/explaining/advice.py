"""A stop made exact: the files at stake, and a way on in the call's own words that the policy allows.

No verdict hangs on any of this, so it is done after the judgement, with facts that are not recorded.
"""

from __future__ import annotations

from cmdguard._core.model import SHELLS, Text
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._policy.explaining.losses import at_stake
from cmdguard._policy.explaining.message import MAX_REASONS, headline
from cmdguard._policy.explaining.ways import Occasion
from cmdguard._policy.judge import judge
from cmdguard._policy.matching.labels import Labels
from cmdguard._policy.matching.reasons import listed

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Action, Decision, Finding
    from cmdguard._policy import Policy


def advised(
    action: Action, decision: Decision, policy: Policy, facts: Facts, redact: Callable[[str], str]
) -> Decision:
    """A way that would have to show a secret is not given."""
    facts = facts.aside()
    labels = Labels(action, policy, facts, local=True)
    shell = next((name for name in action.languages if name in SHELLS), "bash")
    spelling = shell if shell in ("powershell", "cmd") else "bash"
    shown = headline(decision)[:MAX_REASONS]

    def passes(command: str) -> bool:
        trial = action.with_texts(Text(command, (shell,)))._replace(
            files=(), patch="", tool="", destroys=False
        )
        return redact(command) == command and judge(trial, policy, facts).verdict == "allow"

    def exact(finding: Finding) -> Finding:
        rule = policy.rule(finding.rule)
        occasion = Occasion(
            finding, action._replace(languages=(spelling,)), decision, policy.grammars, labels
        )
        if lost := [each for each in at_stake(rule.at_stake, occasion) if each not in finding.paths]:
            lead = "It would also lose the uncommitted work in" if finding.paths else "At stake:"
            reason = f"{finding.reason} {lead} {listed([labels.shown(each) for each in lost])}."
            finding = finding._replace(reason=reason)
        for way in policy.ways(finding.rule):
            text = occasion.said(way, lost)
            if text and all(map(passes, text.split("`")[1::2])):
                return finding._replace(instead=text)
        return finding

    findings = [exact(finding) if finding in shown else finding for finding in decision.findings]
    hidden = [each._replace(reason=redact(each.reason), instead=redact(each.instead)) for each in findings]
    return decision._replace(findings=tuple(hidden))
