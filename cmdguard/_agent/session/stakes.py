"""Whether a judged call touches anyone's work. Most do not, and pay only for this."""

from __future__ import annotations

from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.model import UNKNOWN_NAME, Command, File
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.git_calls import GitCall
    from cmdguard._agent.hosts import Answer
    from cmdguard._agent.session.start import Session
    from cmdguard._analysis.facts import Facts
    from cmdguard._core.model import Decision, Site
    from cmdguard._policy import Policy

_LOSING = ("delete", "shred", "discard", "overwrite", "edit")
_HARMLESS = ("read", "upload", "permissions")
_EVERYDAY_GIT = (("status",), ("diff",), ("log",), ("show",), ("add",))  # These lose nothing.


class Judged(NamedTuple):
    """A call, and what is to become of it."""

    decision: Decision
    policy: Policy
    facts: Facts
    answer: Answer
    notes: dict[str, str]  # For the audit log.

    @property
    def may_run(self) -> bool:
        return self.notes.get("outcome") != "stopped"


class Stakes(NamedTuple):
    files: list[tuple[File, Site]]
    git: list[GitCall]
    changes_whose: bool  # Whether it may move the user's work, or make something.

    @property
    def may_lose(self) -> bool:
        return bool(self.files) or any(call.may_lose for call in self.git)


def stakes_of(decision: Decision, session: Session) -> Stakes:
    changed = [
        (effect, site)
        for effect, site in decision.effects
        if type(effect) is File and effect.op not in _HARMLESS and not _is_fleeting(effect, session)
    ]
    git = _git_calls(decision)
    return Stakes([pair for pair in changed if _loses(pair[0])], git, _changes_whose(decision, changed, git))


def _calls_of(program: str, decision: Decision) -> list[Command]:
    return [
        effect for effect, _ in decision.effects if type(effect) is Command and effect.words[0] == program
    ]


def _git_calls(decision: Decision) -> list[GitCall]:
    if all(command.words[1:2] in _EVERYDAY_GIT for command in _calls_of("git", decision)):
        return []
    from cmdguard._agent.checkpoints.git_calls import git_calls

    return git_calls(decision)


def _is_fleeting(effect: File, session: Session) -> bool:
    """`> /dev/null` and `> /tmp/test.log` are so common that they are told without the policy's sets."""
    target = effect.location
    if effect.op == "move" or target.extent != "entry" or not target.path.startswith(("/dev/", "/tmp/")):
        return False
    real = os.path.realpath(target.path)
    if target.pattern or not real.startswith(("/dev/", "/proc/", "/tmp/", "/private/tmp/")):
        return False
    return not (
        work_tree(real) or is_within(real, session.project) or is_within(real, session.environ["HOME"])
    )


def _loses(effect: File) -> bool:
    target = effect.location
    if effect.op not in _LOSING or (effect.assuming and target.extent != "entry"):
        return False
    if target.machine != "local" or target.pattern or target.filter or UNKNOWN_NAME in target.path:
        return True
    return os.path.lexists(target.path)


def _changes_whose(decision: Decision, changed: list[tuple[File, Site]], git: list[GitCall]) -> bool:
    return (
        any(effect.op in ("move", "overwrite", "append", "create") for effect, _ in changed)
        or any(each.name in ("stash pop", "stash apply", "clone") for each in git)
        or bool(_calls_of("mkdir", decision))
    )
