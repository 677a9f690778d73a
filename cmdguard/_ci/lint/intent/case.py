"""A finding with what stands around it."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from cmdguard._analysis.programs import program_name
from cmdguard._ci.lint.scripts import LintedScript
from cmdguard._core.model import Call, Decision, Finding, Site

_TEST_FOLDERS = (
    r"t|e2e|(?:\w+[-_])?test[\w-]*|stress|(?:doc|unit|self|smoke)tests?|bench(?:marks?)?|perf|fuzz"
)
_TEST_FILE = re.compile(rf"(?i)/(?:{_TEST_FOLDERS})/|\.bats$|[/_.-]tests?[_.-][^/]*$")
_AGENTS_FILE = re.compile(r"(?i)(?:/agents?|/claude|/gemini|/skill|instructions)\.md$|rules$|\.mdc$|/\.\w+/")


class CallIndex:
    """The numbers of a script's calls, so that many findings do not each go through them all."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self.by_site: dict[Site, list[int]] = {}
        self._by_name: dict[str, list[int]] = {}
        for number, call in enumerate(calls):
            if not call.doubt:
                self.by_site.setdefault(call.site, []).append(number)
                self._by_name.setdefault(name_of(call), []).append(number)

    def before(self, name: str, number: int) -> list[int]:
        numbers = self._by_name.get(name, [])
        return numbers[: bisect_left(numbers, number)]


@dataclass(frozen=True)
class Case:
    finding: Finding
    script: LintedScript
    decision: Decision
    index: CallIndex
    path: str  # The file's, with a slash for the repository's root.

    @cached_property
    def calls(self) -> list[Call]:
        """The offending one, and the wrappers by which it is reached."""
        return [self.decision.calls[number] for number in self._numbers]

    @cached_property
    def _numbers(self) -> list[int]:
        return sorted(n for site in self.finding.site.chain() for n in self.index.by_site.get(site, ()))

    @property
    def number(self) -> int:
        """Of the offending call, in the order in which they run."""
        return self._numbers[-1] if self._numbers else len(self.decision.calls)

    def latest(self, names: Iterable[str]) -> int:
        """The number of the last call of these programs before the offending one, or -1."""
        return max((n for name in names for n in self.index.before(name, self.number)[-1:]), default=-1)

    @property
    def is_here(self) -> bool:
        return all(call.machine == "local" for call in self.calls)

    @property
    def is_test(self) -> bool:
        return bool(_TEST_FILE.search(self.path))

    @property
    def is_manual(self) -> bool:
        """A person reads it and chooses. An agent does what its instructions show."""
        return self.script.is_example and not _AGENTS_FILE.search(self.path)


def name_of(call: Call) -> str:
    return (program_name(call.argv[0]) or "").lower()
