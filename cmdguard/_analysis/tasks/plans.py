"""What every reader is given, and what it gives back. Every task counts as out of date."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from cmdguard._core.limits import MAX_TASK_FILES, MAX_TASK_STEPS
from cmdguard._core.model import LimitExceeded
from cmdguard._core.paths import absolute, under
from cmdguard._core.values import Value, compact, literal, shown, unknown


class Malformed(Exception):
    """The file around the commands does not parse. The arguments are the problem and its offset."""


class Source(NamedTuple):
    path: str
    text: str


class Caller(NamedTuple):
    """Where a task runner is started."""

    cwd: Value
    env: Mapping[str, Value]
    read: Callable[[str], str | None]


class Job(NamedTuple):
    """One text that a task hands to an interpreter, and the span of the source that it was made from."""

    source: Source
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
        self._steps, self._files = MAX_TASK_STEPS, 0

    def add(self, job: Job) -> None:
        self.spend(len(shown(job.code)) + len(job.env) + 50)
        if shown(job.code).strip():
            self.jobs[job._replace(code=compact(job.code))] = None

    def suppose(self) -> bool:
        self.has_supposed = True
        return self._supposed

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise LimitExceeded(f"more than {MAX_TASK_STEPS:,} steps to expand its tasks")

    def open(self, folder: str, names: Iterable[str]) -> Source | None:
        """The first of the files that can be read."""
        for name in names:
            home = shown(self.caller.env.get("HOME", ()))
            path = absolute(literal(folder), literal(home + name[1:] if name.startswith("~/") else name))
            if path and (text := self.caller.read(path)):
                self._files += 1
                if self._files > MAX_TASK_FILES:
                    raise LimitExceeded(f"more than {MAX_TASK_FILES} files of tasks")
                self._steps += 100 * len(text)
                return Source(path, text)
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
