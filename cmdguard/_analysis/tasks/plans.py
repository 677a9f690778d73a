"""What every reader of tasks is given and gives back, and how its jobs are run. Every task is out of date."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cmdguard._analysis.steps import StepCounter
from cmdguard._analysis.tasks.interpreters import language_of, shell_options
from cmdguard._core.limits import MAX_TASK_FILES, MAX_TASK_STEPS
from cmdguard._core.model import LimitExceeded, Opaque, Run, Site
from cmdguard._core.paths import absolute, under
from cmdguard._core.platform import os
from cmdguard._core.values import Value, compact, known, literal, shown, split_once, unknown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


class Malformed(Exception):
    """The file around the commands does not parse. The arguments are the problem and its offset."""


class TaskSource(NamedTuple):
    path: str
    text: str


class Caller(NamedTuple):
    """Where a task runner is started."""

    cwd: Value
    env: Mapping[str, Value]
    read: Callable[[str], str | None]


class Job(NamedTuple):
    """One text that a task hands to an interpreter, and the span of the source that it was made from."""

    source: TaskSource
    start: int
    end: int
    task: str
    code: Value
    interpreter: tuple[str, ...]  # ("sh", "-cu")
    cwd: Value
    env: tuple[tuple[str, Value], ...] = ()
    arguments: tuple[Value, ...] = ()


class Plan:
    """One pass over the tasks. Each condition that only running could settle is taken to be `supposed`."""

    def __init__(self, caller: Caller, supposed: bool) -> None:
        self.caller, self._supposed = caller, supposed
        self.jobs: dict[Job, None] = {}
        self.has_supposed = False
        self._steps, self._files = StepCounter(MAX_TASK_STEPS, "to expand its tasks"), 0

    def add(self, job: Job) -> None:
        self.spend(len(shown(job.code)) + len(job.env) + 50)
        if shown(job.code).strip():
            self.jobs[job._replace(code=compact(job.code))] = None

    def suppose(self) -> bool:
        self.has_supposed = True
        return self._supposed

    def spend(self, steps: int) -> None:
        self._steps.spend(steps)

    def open(self, folder: str, names: Iterable[str]) -> TaskSource | None:
        """The first of the files that can be read."""
        for name in names:
            home = shown(self.caller.env.get("HOME", ()))
            path = absolute(literal(folder), literal(home + name[1:] if name.startswith("~/") else name))
            if path and (text := self.caller.read(path)):
                self._files += 1
                if self._files > MAX_TASK_FILES:
                    raise LimitExceeded(f"more than {MAX_TASK_FILES} files of tasks")
                self._steps.steps -= 100 * len(text)
                return TaskSource(path, text)
        return None


def planned(caller: Caller, fill: Callable[[Plan], None]) -> list[Job]:
    """The jobs on both sides of each condition that cannot be settled."""
    first, second = Plan(caller, supposed=True), Plan(caller, supposed=False)
    try:
        fill(first)
        if first.has_supposed:
            fill(second)
    except RecursionError:
        raise LimitExceeded("more nesting in its tasks than can be read") from None
    return list(first.jobs | second.jobs)


def vague(source: str) -> Value:
    """What the file's author has seen to, though we cannot tell its value."""
    return unknown(source, may_be_empty=False, traits=("script",))


def unset(source: str) -> Value:
    """A variable that only the environment could give."""
    return unknown(source, traits=("script", "environment"))


def folder_in(base: Value, folder: Value) -> Value:
    return compact(under(base, folder)) if folder else base


def from_dotenv(code: Value, env: Mapping[str, Value]) -> dict[str, Value]:
    """A `.env` may set any variable. It matters for those that start a path, which would else be empty."""
    names = re.findall(r"\$\{?([A-Za-z_]\w*)\}?\"?/", shown(code))
    return {name: vague(f"${name}") for name in names if name not in env and name not in ("HOME", "PWD")}


def follow(invocation: Invocation, fill: Callable[[Plan], None]) -> None:
    try:
        jobs = planned(Caller(invocation.cwd, invocation.call.env(), invocation.disk.text), fill)
    except Malformed as problem:
        invocation.steps.append(Opaque("unread-script", f"its tasks do not parse as {problem.args[0]}"))
        return
    for job in jobs:
        options = tuple((f"-{letter}", literal("on")) for letter in shell_options(job.interpreter) or "")
        via = f"{invocation.arguments.words[0]} {job.task}".strip()
        site = Site(job.source.text, job.start, job.end, job.source.path)
        argv, language = (literal(job.task or "sh"), *job.arguments), language_of(job.interpreter)
        invocation.run(Run(argv, job.code, language, via, job.cwd, job.env + options, site=site))


def files_above(invocation: Invocation, folder: Value, names: Sequence[str]) -> Iterator[TaskSource]:
    """In the folder and each one above it, the first of the files that is there."""
    for place in invocation.folders_above(folder):
        paths = (os.path.join(place, name) for name in names)
        if path := next((path for path in paths if invocation.disk.kind(path) == "file"), None):
            yield TaskSource(path, invocation.disk.text(path) or "")


def file_named(invocation: Invocation, file: Value) -> TaskSource | None:
    path = invocation.locate(file)
    text = known(invocation.stdin) if known(file) == "-" else path and invocation.disk.text(path)
    return TaskSource(path, text) if path and text else None


def settings_in(words: Sequence[Value]) -> dict[str, Value]:
    return {shown(name): value or () for name, value in (split_once(word, "=") for word in words)}
