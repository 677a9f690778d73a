"""A finding with what stands around it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from cmdguard._analysis.programs import program_name
from cmdguard._ci.lint.scripts import LintedScript
from cmdguard._core.model import Call, Decision, Finding

_TEST_FOLDERS = (
    r"t|e2e|(?:\w+[-_])?test[\w-]*|stress|(?:doc|unit|self|smoke)tests?|bench(?:marks?)?|perf|fuzz"
)
_TEST_FILE = re.compile(rf"(?i)/(?:{_TEST_FOLDERS})/|\.bats$|[/_.-]tests?[_.-][^/]*$")
_AGENTS_FILE = re.compile(r"(?i)(?:/agents?|/claude|/gemini|/skill|instructions)\.md$|rules$|\.mdc$|/\.\w+/")


@dataclass(frozen=True)
class Case:
    finding: Finding
    script: LintedScript
    decision: Decision
    path: str  # The file's, with a slash for the repository's root.

    @cached_property
    def calls(self) -> list[Call]:
        """The offending one, and the wrappers by which it is reached."""
        sites = self.finding.site.chain()
        return [call for call in self.decision.calls if call.site in sites and not call.doubt]

    @cached_property
    def earlier(self) -> list[Call]:
        """Those that run before it, and itself."""
        calls = self.decision.calls
        return [*calls[: calls.index(self.calls[-1]) + 1]] if self.calls else []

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
