"""The library: `check` judges a command, and a `Guard` does all that the hook does."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal
from uuid import uuid4

from cmdguard import _policy
from cmdguard._agent.audit.entries import Entry, log_act
from cmdguard._agent.hosts.shells import shell_named
from cmdguard._agent.process import threaded
from cmdguard._agent.process.call import Request
from cmdguard._agent.process.deadline import Overdue
from cmdguard._agent.process.policies import Policies
from cmdguard._agent.session import allowances
from cmdguard._agent.session.stops import with_advice
from cmdguard._analysis.actions import deep_recursion
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._core import model, places
from cmdguard._core.platform import native, os, portable
from cmdguard._core.text import excerpt
from cmdguard._policy import PolicyError
from cmdguard._policy.explaining.message import message
from cmdguard._policy.judge import judge

__all__ = ["Decision", "Finding", "Guard", "PolicyError", "check"]

_POLICIES = Policies()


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


@dataclass(frozen=True, kw_only=True)
class _Call(Decision):
    """A `Guard` keeps nothing of its calls, so that one which never ends costs nothing."""

    event: Mapping[str, object] = field(repr=False)
    key: str = field(repr=False)  # Of its stop.
    notice: str = field(repr=False)  # Of an earlier call's loss, which came to light only now.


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
    _check_type(command)
    action = action_in(command, os.curdir if cwd is None else cwd, shell)
    loaded = _POLICIES.load(action.cwd, dict(os.environ), None if policy is None else os.fspath(policy))
    with deep_recursion:
        return published(action, decided(action, loaded))


class Guard:
    """The hook, for one session of a Python agent: it judges, saves, lifts, tells and logs.

    `folder` is the project. `session` is new unless given, and `name` stands for the host in the log.
    `policy` names a policy file to use in place of the user's and the project's. A failure is a block.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        session: str | None = None,
        name: str = "python",
        policy: str | os.PathLike[str] | None = None,
    ) -> None:
        self.folder = native(_folder(folder))
        self.session = str(session or uuid4().hex)
        self.name = str(name or "python")
        self._policy_file = None if policy is None else native(os.path.abspath(os.path.expanduser(policy)))

    def before(
        self,
        command: str,
        *,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        shell: str = "bash",
    ) -> Decision:
        """Judge a command, and save what it could lose. If it is allowed, run it and then call `after`.

        `cwd` may be relative to the project, which stands in for one that does not exist. `env` is the
        variables that the command will be given.
        """
        _check_type(command)
        # A copy of the whole environment is common, and has no place in the log.
        given = {
            name: str(value)
            for name, value in (env or {}).items()
            if name in command or os.environ.get(name) != value
        }
        folder = os.path.join(self.folder, os.path.expanduser(cwd or "."))
        if not os.path.isdir(folder):  # A shell that cannot enter it stays where it was, with work to lose.
            folder = self.folder
        return self._before({"command": command, "cwd": folder, "env": given, "shell": _language(shell)})

    def before_write(self, path: str | os.PathLike[str], content: str | None = None) -> Decision:
        """The same for a file tool. `content` is the whole new text, if the tool has that."""
        return self._before({"path": os.fspath(path), "content": content})

    def before_tool(self, name: str, arguments: Mapping[str, object]) -> Decision:
        """The same for any other tool, judged as an MCP tool of that name is."""
        return self._before({"tool": name, "arguments": dict(arguments)})

    def after(self, call: Decision) -> str:
        """Note what the call changed, even if it failed. Gives a notice for the model if work was lost."""
        sent = _sent(call)
        notice = self._send("after", sent.event)[0].get("notice", "")
        return "\n".join(filter(None, (sent.notice, notice)))

    def allow(self, call: Decision) -> Decision:
        """Judge a stopped call again, now that a person has agreed to it. A managed rule still holds."""
        sent, environ = _sent(call), dict(os.environ)
        if call.allowed or not sent.key:
            return call
        try:
            allowances.grant(sent.key, environ)
        except OSError as error:
            return replace(call, reason=f"{call.reason}\nThe person's leave could not be stored: {error}.")
        stop_id = sent.key[: allowances.ID_LENGTH]
        log_act("allow", f"Guard.allow {stop_id}", environ, stop_id=stop_id)
        return self._before(sent.event)

    def briefing(self) -> str:
        """A few lines for the system prompt, which spare the model its first stops."""
        return self._send("session-start", {})[0].get("context", "")

    def end_turn(self) -> str:
        """A notice for the user, if the agent leaves something of theirs out of sight, such as in a stash."""
        return self._send("turn-end", {})[0].get("notice", "")

    def _before(self, fields: Mapping[str, object]) -> Decision:
        event = {**fields, "id": uuid4().hex}
        reply, entry = self._send("before", event)
        verdict: Literal["allow", "ask", "block"] = "allow" if reply["verdict"] == "allow" else "block"
        findings: tuple[Finding, ...] = ()
        if verdict != "allow" and entry and entry.decision and entry.decision.findings:
            verdict, findings = entry.decision.verdict, _findings(entry.decision)
        key, notice = entry.key if entry else "", reply.get("notice", "")
        return _Call(verdict, findings, reply.get("reason", ""), event=event, key=key, notice=notice)

    def _send(self, kind: str, fields: Mapping[str, object]) -> tuple[dict[str, str], Entry | None]:
        """As cmdguard's neutral event, so that it takes the way of any host's."""
        event: dict[str, object] = {
            "cmdguard": 1,
            "sender": self.name,
            "event": kind,
            "session": self.session,
        }
        event |= {"project": self.folder, "cwd": self.folder, **fields}
        try:
            request = Request(json.dumps(event, default=str).encode(), dict(os.environ), self.folder)
            response = threaded.judge_and_log(request, self._load_policy)
            return json.loads(response.reply.stdout), response.entry
        except (Exception, Overdue) as failure:
            reason = (
                f"cmdguard blocked this call because it failed: {excerpt(str(failure), 600)}. Tell the user."
            )
            return {"verdict": "block", "reason": reason}, None

    def _load_policy(self, project: str, environ: Mapping[str, str]) -> _policy.Policy:
        return _POLICIES.load(project, environ, self._policy_file)


def _sent(call: Decision) -> _Call:
    if not isinstance(call, _Call):
        raise TypeError("this needs the Decision that a Guard's `before` gave")
    return call


def _check_type(command: object) -> None:
    if not isinstance(command, str):
        raise TypeError(f"command must be a str, not {type(command).__name__}; join a list with shlex.join")


def _language(shell: object) -> str:
    if not (language := shell_named(shell) if isinstance(shell, str) else ""):
        raise ValueError(f"the shell {shell!r} is not one of {', '.join(model.SHELLS)}")
    return language


def _folder(path: str | os.PathLike[str]) -> str:
    folder = os.path.abspath(os.path.expanduser(path))
    if not os.path.isdir(folder):
        raise ValueError(
            f"there is no folder {folder!r}, so what the command would lose there cannot be told"
        )
    return folder


def decided(action: model.Action, policy: _policy.Policy) -> model.Decision:
    facts = disk_facts()
    return with_advice(action, judge(action, policy, facts), policy, facts)


def action_in(command: str, cwd: str | os.PathLike[str], shell: str = "bash") -> model.Action:
    language, folder = _language(shell), _folder(cwd)
    home, inherited = portable(places.home(os.environ)), places.windows_folders(os.environ)
    return model.Action(command, folder, folder, home, inherited, languages=(language,))


def published(action: model.Action, decision: model.Decision) -> Decision:
    reason = message(action, decision) if decision.findings else ""
    return Decision(decision.verdict, _findings(decision), reason)


def _findings(decision: model.Decision) -> tuple[Finding, ...]:
    return tuple(dict.fromkeys(Finding(f.rule, f.verdict, f.reason, f.instead) for f in decision.findings))
