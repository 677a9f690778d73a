"""Judging a logged call again, on the facts that were recorded with it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from cmdguard._agent.audit.entries import text_in
from cmdguard._agent.audit.reading import recorded_facts
from cmdguard._agent.audit.records import LogLine
from cmdguard._agent.audit.redaction import MARK
from cmdguard._analysis.facts import Facts, nothing
from cmdguard._core import places
from cmdguard._core.model import Action, Command, Decision, File
from cmdguard._policy import Policy
from cmdguard._policy.judge import judge

if TYPE_CHECKING:
    from cmdguard._analysis.facts import Question

_AS_ON_AN_EMPTY_DISK = ("resolve", "spelling", "work_trees")


class Replayed(NamedTuple):
    decision: Decision
    lacks: str  # What the log would have to hold for that to be certain; empty if nothing.


def judged_again(record: LogLine, policy: Policy) -> Decision:
    return _judged(record, policy)[0]


def replayed(record: LogLine, policy: Policy, built_in: Policy) -> Replayed:
    """`built_in` is the policy of no file."""
    decision, missing = _judged(record, policy)
    is_same = decision.verdict == record["verdict"]
    if record.get("release") == places.RELEASE:
        if is_same and record.get("policy") == policy.digest:
            return Replayed(decision, "")
    elif is_same and missing:
        # This release asks more than that one did, whatever the policy.
        always_missing = _judged(record, built_in)[1]
        missing = [question for question in missing if question not in always_missing]
    if record.get("truncated"):
        return Replayed(decision, "the end of the command")
    if record.get("facts_incomplete"):
        return Replayed(decision, "some of its facts")
    if missing:
        return Replayed(decision, "the fact " + " ".join(map(str, missing[0][:2])))
    is_hidden = is_same and _hangs_on_a_hidden_value(decision, policy, built_in)
    return Replayed(decision, "a value that was redacted" if is_hidden else "")


def _hangs_on_a_hidden_value(decision: Decision, policy: Policy, built_in: Policy) -> bool:
    """A setting is logged only if the verdict hung on it, which says nothing of another policy's."""
    if policy.digest == built_in.digest:
        return False
    for effect, site in decision.effects:
        if isinstance(effect, File) and effect.op != "read" and MARK in effect.location.path:
            return True
        if isinstance(effect, Command) and MARK in repr(effect) and MARK not in site.text:
            program = effect.words[0] or ""
            if policy.command_matches(program) != built_in.command_matches(program):
                return True
    return False


def _judged(record: LogLine, policy: Policy) -> tuple[Decision, list[Question]]:
    """With the questions that the log does not answer."""
    recorded = recorded_facts(record)
    facts = Facts(lambda question: recorded.get(question, nothing(question)))
    decision = judge(_action(record), policy, facts)
    return decision, [q for q in facts.answers if q not in recorded and q[0] not in _AS_ON_AN_EMPTY_DISK]


def _action(record: LogLine) -> Action:
    first = text_in(record.get("dialect", "bash"), record["command"])
    also = [text_in(dialect, source) for dialect, source in record.get("also", ())]
    return Action(
        record["command"],
        record["cwd"],
        record.get("project", ""),
        record.get("home", ""),
        tuple(record.get("env", {}).items()),
        tuple((op, path) for op, path in record.get("files", ())),
        record.get("patch", ""),
        tool=record.get("tool", ""),
        destroys=not all(text.languages for text in (first, *also)),
        running=record.get("running", ""),
    ).with_texts(first, *also)
