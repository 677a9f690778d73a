"""The one fact that only the linter asks for."""

from __future__ import annotations

from cmdguard._analysis.facts import Facts


class LintedFacts(Facts):
    def sourced(self, script: str, spelled: str, comments: str) -> str:
        """The repository's file that a `source` in the script means, given the comments before it."""
        return str(self._ask("sourced", script, spelled, comments) or "")
