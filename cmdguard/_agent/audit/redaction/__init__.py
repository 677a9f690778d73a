"""Taking secrets out of what is logged. What is left still parses, and gets the same verdict.

Compiling one pattern costs more than judging a command, so each step first looks for signs without which it
would find nothing.
"""

from __future__ import annotations

from cmdguard._agent.audit.redaction.arguments import Finder, Secret
from cmdguard._agent.audit.redaction.signs import MARK, signs_in
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from cmdguard._core.model import Call

__all__ = ["MARK", "Redactor"]


class Redactor:
    """For the texts of one log line. `marks` are the grammars' `secrets`, by program."""

    def __init__(self, marks: Mapping[str, tuple[str, ...]], calls: Iterable[Call] = ()) -> None:
        self._finder = Finder(marks)
        self._secrets = [secret for call in calls for secret in self._finder.in_call(call)]

    def __call__(self, text: str) -> str:
        secrets: list[Secret] = self._secrets + self._finder.in_text(text)
        signs = signs_in(text)
        if not (secrets or signs):
            return text
        from cmdguard._agent.audit.redaction import patterns

        return patterns.without_shapes(patterns.without_secrets(text, secrets), signs)
