"""The facts that a log line keeps, so that its call can be judged again."""

from __future__ import annotations

from cmdguard._core import jsonio
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.audit.redaction import Redactor
    from cmdguard._analysis.facts import Facts, Question
    from cmdguard._core.model import Action, Decision
    from cmdguard._policy import Policy

MAX_FACTS_LENGTH = 64_000
_MAX_TRIES = 60
_MAX_EFFECTS_RETRIED = 1_500


def recorded(
    action: Action, decision: Decision, facts: Facts, policy: Policy, redact: Redactor
) -> tuple[list[tuple[Question, object]], bool]:
    """Questions with their answers, and whether those are all that a replay needs."""
    texts = {
        str(question[1]): answer[0]
        for question, answer in facts.answers.items()
        if question[0] == "text" and answer and len(answer[0]) <= MAX_FACTS_LENGTH
    }
    is_complete = True
    if texts:
        hidden, is_complete = _without_data(texts, action, decision, facts, policy)
        texts |= hidden
    kept: list[tuple[Question, object]] = []
    room = MAX_FACTS_LENGTH
    for question, answer in facts.answers.items():
        if question[0] in ("resolve", "spelling") and answer == question[1]:
            continue  # As on an empty disk, which is what a replay supposes.
        if question[0] == "text" and answer:
            if len(answer[0]) > room:
                return kept, False
            answer = (redact(texts[str(question[1])]), answer[1])
        if question[0] == "git_alias" and isinstance(answer, list):
            answer = list(map(redact, answer))
        room -= len(jsonio.dumps((question, answer)))
        if room < 0:
            return kept, False
        kept.append((question, answer))
    return kept, is_complete


def _without_data(
    texts: dict[str, str], action: Action, decision: Decision, facts: Facts, policy: Policy
) -> tuple[dict[str, str], bool]:
    from cmdguard._agent.audit.redaction.files import DataFiles
    from cmdguard._analysis.facts import Facts, nothing
    from cmdguard._policy.judge import judge

    def gives_the_same_verdict(changed: dict[str, str]) -> bool:
        answers = facts.answers | {
            ("text", path): (text, facts.answers["text", path][1]) for path, text in changed.items()
        }
        again = judge(action, policy, Facts(lambda question: answers.get(question, nothing(question))))
        return _rules(again) == _rules(decision)

    followed = {site.file for _, site in decision.effects}
    files = DataFiles(texts, {path for path in texts for file in followed if file and path.endswith(file)})
    tries = min(_MAX_TRIES, _MAX_EFFECTS_RETRIED // (len(decision.effects) + 1))
    is_complete = files.reveal(gives_the_same_verdict, tries)
    return files.texts(), is_complete


def _rules(decision: Decision) -> set[tuple[str, str]]:
    return {(finding.rule, finding.verdict) for finding in decision.findings}
