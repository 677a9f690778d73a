"""The facts that a log line keeps, so that its call can be judged again, also by a rule yet to be written."""

from __future__ import annotations

from cmdguard._core import jsonio
from cmdguard._core.limits import MAX_FACTS_LENGTH
from cmdguard._core.model import Command, GitEffect
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known

if TYPE_CHECKING:
    from typing import Any

    from cmdguard._agent.audit.redaction import Redactor
    from cmdguard._analysis.facts import Facts, Question
    from cmdguard._analysis.services.records import Target
    from cmdguard._core.model import Action, Decision
    from cmdguard._policy import Policy

_MAX_TRIES = 60
_MAX_EFFECTS_RETRIED = 1_500
_MAX_FOLDERS = 5
_ON_THE_DISK = ("git", "git-filter-repo")  # Their target is a repository, which is in the command.


def recorded(
    action: Action, decision: Decision, facts: Facts, policy: Policy, redact: Redactor
) -> tuple[list[Any], bool]:
    """Questions with their answers, and whether those are all that a replay needs.

    `redact` learns of the settings that are left out, so that it takes them out of the reasons too.
    """
    _ask_for_branches(decision, facts)
    targets = _targets(action, decision, facts, policy)
    is_complete, settings = True, list[str]()
    if written_texts(facts):
        facts, is_complete, settings = _without_data(action, decision, targets, facts, policy, redact)
    kept: list[object] = []
    room = MAX_FACTS_LENGTH
    for question, answer in facts.answers.items():
        if question[0] in ("resolve", "spelling") and answer == question[1]:
            continue  # As on an empty disk, which is what a replay supposes.
        if question[0] == "text" and answer and len(answer[0]) > MAX_FACTS_LENGTH:
            room = -1  # It has not been redacted.
            break
        if question[0] == "git_alias" and isinstance(answer, list):
            answer = list(map(redact, answer))
        fact = _without_taken((question, answer), redact) if redact.has_taken else (question, answer)
        room -= len(jsonio.dumps(fact))
        if room < 0:
            break
        kept.append(fact)
    redact.hide(settings)
    return kept, is_complete and room >= 0


def written_texts(facts: Facts) -> dict[str, str]:
    """The files that were read, but for those too long to keep."""
    return {
        str(question[1]): answer[0]
        for question, answer in facts.answers.items()
        if question[0] == "text" and answer and len(answer[0]) <= MAX_FACTS_LENGTH
    }


def _ask_for_branches(decision: Decision, facts: Facts) -> None:
    folders = [known(call.cwd) for call in decision.calls if call.machine == "local"]
    folders += [effect.folder for effect, _ in decision.effects if type(effect) is GitEffect]
    for folder in list(dict.fromkeys(filter(None, folders)))[:_MAX_FOLDERS]:
        facts.branch(next(iter(facts.work_trees(folder)), folder))


def _targets(action: Action, decision: Decision, facts: Facts, policy: Policy) -> list[Target]:
    """Where the calls act. Most have no target, and do not pay for the machinery."""
    declarations = policy.target_declarations()
    commands = [
        (effect, site)
        for effect, site in decision.effects
        if type(effect) is Command and _may_have_target(effect, declarations)
    ]
    if not commands or len(decision.effects) > _MAX_EFFECTS_RETRIED:
        return []
    from cmdguard._analysis.actions import analyse
    from cmdguard._analysis.services.targets import Targets

    analysis = analyse(action, policy.grammars, facts, policy.watched)
    targets = Targets(analysis, declarations, policy.disposal().local_hosts)
    return [target for command in commands for _, target in targets.of(*command)]


def _may_have_target(command: Command, declarations: dict[str, bytes]) -> bool:
    program = command.words[0]
    if program not in declarations or program in _ON_THE_DISK:
        return False
    from cmdguard._analysis.services.records import unpacked

    return any(
        each.role == "acts" and all([word in command.words or "|" in word for word in each.words[1:2]])
        for each in unpacked(declarations[program])
    )


def _without_data(
    action: Action,
    decision: Decision,
    targets: list[Target],
    facts: Facts,
    policy: Policy,
    redact: Redactor,
) -> tuple[Facts, bool, list[str]]:
    """The facts as they are once the files are redacted, whether they are enough, and the values that went.

    The call is judged again on those files, so that no value lives on in a path that was made from it.
    """
    from cmdguard._agent.audit.redaction.files import DataFiles
    from cmdguard._analysis.facts import Facts, nothing
    from cmdguard._policy.judge import judge

    texts = written_texts(facts)

    def showing(changed: dict[str, str]) -> dict[Question, object]:
        return facts.answers | {
            ("text", path): (
                changed[path] if path in changed else redact(text),
                facts.answers["text", path][1],
            )
            for path, text in texts.items()
        }

    def judged(changed: dict[str, str]) -> tuple[Facts, bool]:
        answers = showing(changed)
        asked = Facts(lambda question: answers.get(question, nothing(question)))
        again = judge(action, policy, asked)
        _ask_for_branches(again, asked)
        return asked, (_rules(again), _targets(action, again, asked, policy)) == (_rules(decision), targets)

    followed = {site.file for _, site in decision.effects}
    files = DataFiles(
        texts, {path for path in texts for file in followed if file and path.endswith(file)}, redact.unshown
    )
    tries = min(_MAX_TRIES, _MAX_EFFECTS_RETRIED // (len(decision.effects) + 1))
    is_complete = files.reveal(lambda changed: judged(changed)[1], tries)
    shown, kept = files.texts(), Facts()
    kept.answers = judged(shown)[0].answers if shown and tries else showing(shown)
    return kept, is_complete, files.hidden_values()


def _rules(decision: Decision) -> set[tuple[str, str]]:
    return {(finding.rule, finding.verdict) for finding in decision.findings}


def _without_taken(value: object, redact: Redactor) -> object:
    if isinstance(value, tuple | list):
        return [_without_taken(each, redact) for each in value]
    return redact.without_taken(value) if isinstance(value, str) else value
