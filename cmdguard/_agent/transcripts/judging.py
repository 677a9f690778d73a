"""Judging past calls as the hook would, but with no session: nothing is saved, lifted or logged."""

from __future__ import annotations

import json
import re
import signal
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor
from functools import cache, lru_cache
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from cmdguard import _policy
from cmdguard._agent.audit import entries
from cmdguard._agent.audit.records import LogLine
from cmdguard._agent.audit.redaction import Redactor
from cmdguard._agent.hosts import BadEvent, Event, known
from cmdguard._agent.hosts.mcp import resolved
from cmdguard._agent.hosts.tools import read_call
from cmdguard._agent.session.lifting import may_be_lifted
from cmdguard._agent.transcripts.reading import PastCall
from cmdguard._analysis.facts import Facts
from cmdguard._analysis.facts.disk import Disk
from cmdguard._core import places
from cmdguard._core.limits import MAX_LOGGED_LENGTH
from cmdguard._core.model import Action, Decision
from cmdguard._core.platform import os, portable
from cmdguard._policy.judge import judge
from cmdguard._policy.loading import LayerFile, sources

if TYPE_CHECKING:
    from cmdguard._analysis.facts import Answer, Question

_NO_FOLDER = "/folder-not-recorded"
_BATCH = 500
_BATCHES_AHEAD = 2  # For each core.
_MAX_CORES = 8
_KEEP_THEIR_FOLDER = ("cursor", "devin")  # A call there starts where the last one ended, and does not say so.
_ASKED_OF_GIT = ("status", "clones", "orphans", "names_commit", "git_alias", "stashes")


class TrialSetup(NamedTuple):
    policy_file: str | None
    cache: str  # A scratch folder for compiled policies, so that a trial leaves nothing behind.


class Stop(NamedTuple):
    call: PastCall  # Without its arguments, which may hold secrets.
    record: LogLine  # As the log would have it, and so redacted.
    culprits: dict[str, str]  # For each rule, the part of the command that meets it.
    is_liftable: bool


class PastVerdict(NamedTuple):
    host: str
    stop: Stop | None = None
    is_folder_missing: bool = False
    problem: str = ""  # Why it could not be judged.


def outcomes(setup: TrialSetup, calls: Iterable[PastCall]) -> Iterator[PastVerdict]:
    """In the calls' order, for those that the hook would be asked about. Many are spread over the cores."""
    batches = _batches(calls)
    first = list(islice(batches, 2))
    cores = min(os.cpu_count() or 1, _MAX_CORES)
    if cores == 1 or len(first) < 2:
        for batch in chain(first, batches):
            yield from _judged(setup, batch)
        return
    pool = ProcessPoolExecutor(cores, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    pending: deque[Future[list[PastVerdict]]] = deque()
    try:
        for batch in chain(first, batches):
            pending.append(pool.submit(_judged, setup, batch))
            if len(pending) > _BATCHES_AHEAD * cores:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(calls: Iterable[PastCall]) -> Iterator[list[PastCall]]:
    batch: list[PastCall] = []
    for call in calls:
        goes_on = batch and call.host in _KEEP_THEIR_FOLDER and call.session == batch[-1].session
        if len(batch) >= (10 * _BATCH if goes_on else _BATCH):
            yield batch
            batch = []
        batch.append(call)
    if batch:
        yield batch


def policy_for(setup: TrialSetup, project: str) -> _policy.Policy:
    return _compiled(setup, tuple(sources(project, os.environ, setup.policy_file)))


@lru_cache(maxsize=16)
def _compiled(setup: TrialSetup, layers: tuple[LayerFile, ...]) -> _policy.Policy:
    policy = _policy.of_sources(list(layers), {**os.environ, "XDG_CACHE_HOME": setup.cache})
    for each in filter(None, (policy, policy.floor)):
        each.environ = dict(os.environ)
    return policy


@lru_cache(maxsize=256)
def _gits_answer(setup: TrialSetup, question: Question) -> Answer:
    """One trial's disk does not change, and git is slow."""
    return Disk().answer(question)


def _judged(setup: TrialSetup, calls: list[PastCall]) -> list[PastVerdict]:
    batch = _Batch(setup, {**os.environ, "HOME": places.home(os.environ)})
    return list(filter(None, map(batch.outcome, calls)))


class _Batch:
    """What is remembered between calls lasts for one batch, so that memory does not grow with them."""

    def __init__(self, setup: TrialSetup, environ: Mapping[str, str]) -> None:
        self._setup, self._environ = setup, environ
        self._place = Action(home=portable(environ["HOME"]), env=places.windows_folders(environ))
        self._disk = Disk()
        self._answer, self._policy = cache(self._ask), cache(lambda project: policy_for(setup, project))
        self._folders: dict[tuple[str, str], str] = {}  # Where each shell of each session is by now.

    def _ask(self, question: Question) -> Answer:
        is_gits = question[0] in _ASKED_OF_GIT
        return _gits_answer(self._setup, question) if is_gits else self._disk.answer(question)

    def outcome(self, call: PastCall) -> PastVerdict | None:
        try:
            return self._outcome(call)
        except BadEvent:
            return PastVerdict(call.host, problem="the call is in a form that is not known")
        except _policy.PolicyError as error:
            return PastVerdict(call.host, problem=str(error))
        except Exception as error:  # A fault of ours with one call must not hide the others.
            return PastVerdict(call.host, problem=f"cmdguard failed: {type(error).__name__}")

    def _outcome(self, call: PastCall) -> PastVerdict | None:
        event = self._event(call)
        if (action := event.action) is None:
            return None
        shell = (call.session, event.terminal.id if event.terminal else "")
        if event.terminal and event.terminal.keeps_folder:
            action = action._replace(cwd=self._folders.get(shell) or action.cwd)
        policy, facts = self._policy(action.project), Facts(self._answer)
        decision = judge(action, policy, facts)
        if event.terminal and not action.is_typed:
            self._folders[shell] = decision.last_folder
        stop = None
        if decision.findings:
            stop = self._stop(call, event._replace(action=action), decision, policy, facts)
        return PastVerdict(call.host, stop, is_folder_missing=self._answer(("kind", action.cwd)) != "folder")

    def _event(self, call: PastCall) -> Event:
        host = known.host(call.host)
        cwd, project = (_absolute(folder) for folder in (call.cwd, call.project))
        event = Event(call.host, "tool", {}, None, call.session, call.id, cwd, project)
        place = self._place._replace(cwd=cwd, project=project)
        event = read_call(host, event, call.tool, call.arguments, place, self._environ)
        if event.foreign and host.mcp and re.fullmatch(host.mcp.matcher, event.foreign.name):
            return resolved(event, self._policy(project).tool_shapes(), self._environ)
        return event

    def _stop(
        self, call: PastCall, event: Event, decision: Decision, policy: _policy.Policy, facts: Facts
    ) -> Stop:
        entry = entries.Entry(event, decision.verdict, "stopped", decision, facts, policy=policy)
        record: LogLine = json.loads(entries.line(entry, self._environ))
        redact = Redactor(policy.secrets, decision.calls, self._environ)
        culprits = {}
        for finding in reversed(decision.findings):
            site = finding.site.chain()[0]
            redact(site.source[:MAX_LOGGED_LENGTH])  # A secret's name may stand elsewhere in it.
            culprits[finding.rule] = redact.derived(site.text[:MAX_LOGGED_LENGTH])
        return Stop(call._replace(arguments=None), record, culprits, may_be_lifted(decision, policy))


def _absolute(folder: str) -> str:
    path = portable(folder)
    return os.path.normpath(path) if path.startswith("/") else _NO_FOLDER
