"""Taking secrets out of what is logged. What is left still parses, and gets the same verdict.

Compiling one pattern costs more than judging a command, so each step first looks for signs without which it
would find nothing.
"""

from __future__ import annotations

from cmdguard._agent.audit.redaction.arguments import Finder, Secret
from cmdguard._agent.audit.redaction.signs import MARK, names_a_secret, signs_in
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from cmdguard._core.model import Call

__all__ = ["MARK", "Redactor"]

_LEAST_VARIABLE = 12
_LEAST_VALUE = 4


class Redactor:
    """For the texts of one call. `marks` are the grammars' `secrets`, by program."""

    def __init__(
        self,
        marks: Mapping[str, tuple[str, ...]],
        calls: Iterable[Call] = (),
        environ: Mapping[str, str] | None = None,
    ) -> None:
        self._finder, self._environ = Finder(marks), environ or {}
        self._secrets = [secret for call in calls for secret in self._finder.in_call(call)]
        self._redacted: dict[str, str] = {}
        self._taken = {secret.value for secret in self._secrets}

    def __call__(self, text: str) -> str:
        """For a text that someone wrote: a command, a script or a file of settings."""
        if text not in self._redacted:
            self._redacted[text] = self._without_secrets(text, self._taken)
        return self._redacted[text]

    def unshown(self, text: str) -> str:
        """The same for a written text that the reader will not see, or not whole."""
        return self._without_secrets(text, self._taken)

    def hide(self, values: Iterable[str]) -> None:
        """Treat these as secrets that were taken out of a written text."""
        self._taken.update(values)

    @property
    def has_taken(self) -> bool:
        return bool(self._taken)

    def derived(self, text: str) -> str:
        """For a text made from the written ones, such as a reason, where a secret stands without its name."""
        return self._without_secrets(self.without_taken(text), set())

    def without_taken(self, text: str) -> str:
        """A value that a redacted text still shows is no secret: `shop` in `mysql -pshop shop`."""
        values = [
            value
            for value in self._taken
            if len(value) >= _LEAST_VALUE
            and value[:_LEAST_VARIABLE] in text
            and not any([value in shown for shown in self._redacted.values()])
        ]
        if not values:
            return text
        from cmdguard._agent.audit.redaction import patterns

        return patterns.without_values(text, values)

    def _without_secrets(self, text: str, taken: set[str]) -> str:
        found = self._finder.in_text(text) + [
            Secret(value)
            for name, value in self._environ.items()
            if len(value) >= _LEAST_VARIABLE and value in text and names_a_secret(name) and value[0] != "/"
        ]
        signs = signs_in(text)
        if not (self._secrets or found or signs):
            return text
        from cmdguard._agent.audit.redaction import patterns

        taken.update(secret.value for secret in found)
        return patterns.without_shapes(patterns.without_secrets(text, self._secrets + found), signs, taken)
