"""A decision as the model and the user read it: made exact, and with no secret in it."""

from __future__ import annotations

from cmdguard._agent.audit.redaction import Redactor
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._policy.explaining.advice import advised

if TYPE_CHECKING:
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Action, Decision
    from cmdguard._policy import Policy


def told(action: Action, decision: Decision, policy: Policy, facts: Facts) -> Decision:
    if not decision.findings:
        return decision
    return advised(action, decision, policy, facts, Redactor(policy.secrets, decision.calls))
