"""The one fact that only the linter asks for."""

from __future__ import annotations

from cmdguard._analysis.facts import Facts
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.facts import Answer, Question


class LintedFacts(Facts):
    def sourced(self, script: str, spelled: str, comments: str) -> str:
        """The repository's file that a `source` in the script means, given the comments before it."""
        return str(self._ask("sourced", script, spelled, comments) or "")

    def apart(self) -> LintedFacts:
        """The same facts, with a record of their own of what is asked."""
        return LintedFacts(lambda question: self._ask(*question))

    def give(self, answers: dict[Question, Answer]) -> bool:
        return all(self._ask(*question) == answer for question, answer in answers.items())
