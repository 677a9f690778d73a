"""The library's one function and its results."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from cmdguard import _policy
from cmdguard._agent.hosts.shells import shell_named
from cmdguard._agent.session.stops import with_advice
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._core import model, places
from cmdguard._core.platform import os, portable
from cmdguard._policy import PolicyError
from cmdguard._policy.explaining.message import message
from cmdguard._policy.judge import judge

__all__ = ["Decision", "Finding", "PolicyError", "check"]


@dataclass(frozen=True)
class Finding:
    """One rule's objection."""

    rule: str
    verdict: Literal["allow", "ask", "block"]
    reason: str
    instead: str


@dataclass(frozen=True)
class Decision:
    verdict: Literal["allow", "ask", "block"]
    findings: tuple[Finding, ...] = ()  # The strictest first.
    reason: str = ""  # The text to give the model; empty if the command is allowed.

    @property
    def allowed(self) -> bool:
        return self.verdict == "allow"

    def __bool__(self) -> bool:
        """So that `if check(command):` cannot let a stopped command through."""
        return self.allowed


def check(
    command: str,
    *,
    cwd: str | os.PathLike[str] | None = None,
    policy: str | os.PathLike[str] | None = None,
    shell: str = "bash",
) -> Decision:
    """Judge a command as if it were about to run in `cwd`. Nothing of it is run.

    `policy` names a policy file to use in place of the user's and the project's.
    `shell` is the shell that would read the command: bash, zsh, fish, powershell or cmd.
    Raises PolicyError if a policy file cannot be used, and ValueError for any other shell or if `cwd` is
    no folder.
    """
    if not isinstance(command, str):
        raise TypeError(f"command must be a str, not {type(command).__name__}; join a list with shlex.join")
    action = action_in(command, os.curdir if cwd is None else cwd, shell)
    loaded = _policy.load(action.cwd, dict(os.environ), None if policy is None else os.fspath(policy))
    return published(action, decided(action, loaded))


def decided(action: model.Action, policy: _policy.Policy) -> model.Decision:
    facts = disk_facts()
    return with_advice(action, judge(action, policy, facts), policy, facts)


def action_in(command: str, cwd: str | os.PathLike[str], shell: str = "bash") -> model.Action:
    if not (language := shell_named(shell) if isinstance(shell, str) else ""):
        raise ValueError(f"the shell {shell!r} is not one of {', '.join(model.SHELLS)}")
    folder = os.path.abspath(os.path.expanduser(cwd))
    if not os.path.isdir(folder):
        raise ValueError(
            f"there is no folder {folder!r}, so what the command would lose there cannot be told"
        )
    home, inherited = portable(places.home(os.environ)), places.windows_folders(os.environ)
    return model.Action(command, folder, folder, home, inherited, languages=(language,))


def published(action: model.Action, decision: model.Decision) -> Decision:
    findings = dict.fromkeys(Finding(f.rule, f.verdict, f.reason, f.instead) for f in decision.findings)
    return Decision(decision.verdict, tuple(findings), message(action, decision) if findings else "")
