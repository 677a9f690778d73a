"""What becomes of a stop at the hook: it may be only logged, let through once, or rewritten."""

from __future__ import annotations

from cmdguard._agent import hosts
from cmdguard._agent.audit.recording import written_texts
from cmdguard._agent.audit.redaction import Redactor
from cmdguard._agent.hosts import Answer, Event
from cmdguard._agent.session import allowances
from cmdguard._core.limits import MAX_FACTS_LENGTH
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._policy.explaining.advice import advised
from cmdguard._policy.explaining.message import message

if TYPE_CHECKING:
    from cmdguard._agent.session import Judged
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Action, Decision, Finding
    from cmdguard._policy import Policy


def with_advice(action: Action, decision: Decision, policy: Policy, facts: Facts) -> Decision:
    """The decision as the model and the user read it: made exact, and with no secret in it."""
    if not decision.findings:
        return decision
    redact = Redactor(policy.secrets, decision.calls, policy.environ)
    for text in (*[each.source[:MAX_FACTS_LENGTH] for each in action.texts], *written_texts(facts).values()):
        redact(text)  # A reason may hold one of their secrets, by way of a variable.
    return advised(action, decision, policy, facts, redact.derived)


def settle(event: Event, call: Judged) -> Judged:
    """The call with its answer, what the audit log should say of it, and only the findings that count."""
    decision = call.decision
    enforced = tuple(finding for finding in decision.findings if _is_enforced(finding, call.policy))
    if enforced:
        decision = decision._replace(verdict=enforced[0].verdict, findings=enforced)
    answer, notes = _answer(event, decision, call.policy, call.facts, is_audited=not enforced)
    return call._replace(decision=decision, answer=answer, notes=notes)


def _is_enforced(finding: Finding, policy: Policy) -> bool:
    if finding.locked:
        return policy.mode == "enforce" or (policy.floor or policy).mode == "enforce"
    return policy.mode == "enforce" and finding.rule not in policy.audited


def _answer(
    event: Event, decision: Decision, policy: Policy, facts: Facts, is_audited: bool
) -> tuple[Answer, dict[str, str]]:
    action = event.action
    assert action is not None
    key = allowances.key_of(action)
    stop_id = key[: allowances.ID_LENGTH]
    notes = {"id": stop_id, "key": key}
    if is_audited:
        return Answer("pass"), notes | {"outcome": "audited"}
    locked = any(finding.locked for finding in decision.findings)
    if not locked and allowances.spend(key, event, policy.environ):
        return Answer("pass"), notes | {"outcome": "allowed-once"}
    answer = Answer("ask" if decision.verdict == "ask" else "block", message(action, decision, stop_id))
    if any(policy.rewrite(item.rule) for item in decision.findings):
        from cmdguard._agent.session.rewrite import rewritten

        if command := rewritten(action, decision, policy, facts):
            blocked = decision._replace(verdict="block")
            answer = Answer("rewrite", message(action, blocked, stop_id, command), command)
            notes["rewritten"] = command
    taken = answer.kind != "block" and hosts.reply(event, answer) != hosts.reply(
        event, answer._replace(kind="block")
    )
    return answer, notes | {
        "outcome": {"ask": "asked", "rewrite": "rewritten"}[answer.kind] if taken else "stopped"
    }
