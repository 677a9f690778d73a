"""What becomes of a stop at the hook: it may be only logged, let through once, or rewritten."""

from __future__ import annotations

from cmdguard._agent import hosts
from cmdguard._agent.hosts import Answer, Event
from cmdguard._agent.session import allowances
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._policy.reasons import message

if TYPE_CHECKING:
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Decision
    from cmdguard._policy import Policy


def settle(event: Event, decision: Decision, policy: Policy, facts: Facts) -> tuple[Answer, dict[str, str]]:
    """The answer, and what the audit log should say of it."""
    action = event.action
    assert action is not None
    key = allowances.key_of(action)
    stop_id = key[: allowances.ID_LENGTH]
    notes = {"id": stop_id, "key": key}
    locked = tuple(finding for finding in decision.findings if finding.locked)
    if policy.mode == "audit":
        if not (locked and policy.floor and policy.floor.mode == "enforce"):
            return Answer("pass"), notes | {"outcome": "audited"}
        decision = decision._replace(verdict=locked[0].verdict, findings=locked)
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
