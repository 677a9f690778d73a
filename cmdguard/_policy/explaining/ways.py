"""Filling in a rule's `ways` for one finding. docs/policy.md lists what may stand in braces."""

from __future__ import annotations

from cmdguard._core.model import UNKNOWN_NAME, Command, File, Flow, GitEffect, Operation
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known, literal, shown
from cmdguard._core.wildcards import fits, is_within, matches, matches_sequence
from cmdguard._policy.explaining.spelling import Spelled, Unspellable, quoted

if TYPE_CHECKING:
    from cmdguard._analysis.programs import Grammars
    from cmdguard._core.model import Action, Call, Decision, Finding
    from cmdguard._policy.matching.labels import Labels
    from cmdguard._policy.records import Way

_MAX_WORDS = 40
_MAX_PATHS = 5
_MAX_LENGTH = 600
_OF_THE_CALL = ("{call}", "{program}", "{wrappers}", "{operands}", "{last}")


class Occasion:
    """A finding, and the call that it is about: for SQL the client's, and for a download the fetcher's."""

    def __init__(
        self, finding: Finding, action: Action, decision: Decision, grammars: Grammars, labels: Labels
    ) -> None:
        self.finding, self.labels, self._action = finding, labels, action
        self._shell = action.languages[0]
        call = _call_of(finding, decision)
        self.call = Spelled(call, decision.calls, grammars, action) if call else None
        self.command = self.call.reading.command() if self.call else None
        self.git = [e for e, site in decision.effects if site == finding.site and type(e) is GitEffect]
        self.folder = _folder(self.call) if self.call else ""  # Where it acts, if that is on this machine.

    def said(self, way: Way, lost: list[str]) -> str:
        """The way's sentence, or "" if it does not fit."""
        if not self._fits(way):
            return ""
        parts = way.say.split("`")
        try:
            for number, template in enumerate(parts):
                is_calls = any(name in template for name in _OF_THE_CALL)
                parts[number] = self._filled(
                    template, way, lost, self.folder if is_calls else self._action.cwd
                )
                if number % 2 and is_calls and self.call:
                    parts[number] = self.call.in_place(parts[number])
        except Unspellable:
            return ""
        text = "`".join(parts)
        is_whole = text.count("`") == way.say.count("`") and text.isprintable() and UNKNOWN_NAME not in text
        return text if is_whole and len(text) <= _MAX_LENGTH else ""

    def _fits(self, way: Way) -> bool:
        effect = self.finding.effect
        if way.shell not in ("", self._shell):
            return False
        if way.operation and not (isinstance(effect, Operation) and matches(way.operation, effect.name)):
            return False
        words = self.command.words if self.command else ()
        return not way.commands or any(
            matches_sequence((*pattern.split(), "**"), words, fits) for pattern in way.commands
        )

    def _filled(self, template: str, way: Way, lost: list[str], folder: str) -> str:
        """`{{` is a brace."""
        first, *rest = template.replace("{{", "\0").split("{")
        for fragment in rest:
            name, _, tail = fragment.partition("}")
            value = (
                self._of_call(name, way) if f"{{{name}}}" in _OF_THE_CALL else self._value(name, lost, folder)
            )
            if not value and name != "wrappers":
                raise Unspellable
            first += value + tail
        return first.replace("\0", "{")

    def _of_call(self, name: str, way: Way) -> str:
        call = self.call
        if call is None:
            raise Unspellable
        if name == "call":
            return call.changed(way.change, way.keep)
        if name == "program":
            return call.program()
        if name == "wrappers":
            return call.wrappers()
        operands = call.reading.operands
        if name == "last":
            text = known(operands[-1]) if operands else None
            return call.word(literal(text.rstrip("/"))) if text and "*" not in text else ""
        return " ".join(map(call.word, operands))

    def _value(self, name: str, lost: list[str], folder: str) -> str:
        effect, site = self.finding.effect, self.finding.site
        if name == "changed":
            return self._in_repository([*self.finding.paths, *lost], folder)
        if name == "spared":
            paths = self._in_repository(list(self.finding.paths), folder) and self.finding.paths
            return " ".join(quoted(":!" + os.path.relpath(path, folder), self._shell) for path in paths)
        if name in ("url", "download"):
            url = _url(self.call.call) if self.call else ""
            file = url.partition("?")[0].partition("://")[2].rstrip("/").rpartition("/")[2]
            return url and quoted(url if name == "url" else file, self._shell)
        if isinstance(effect, Operation):
            return quoted(effect.subject, self._shell) if name == "subject" and effect.subject else ""
        if not isinstance(effect, File):
            return ""
        if name in ("place", "aside"):
            return self._place(effect, name, folder)
        if site.source != self._action.command:
            return ""  # The others are text of the agent's own.
        variable = effect.culprit.strip("${}")
        if name == "guarded" and variable.isidentifier():
            import re

            return re.sub(rf"\$(?:\{{{variable}\}}|{variable}\b)", f"${{{variable}:?}}", site.text)
        return {"text": site.text, "culprit": effect.culprit}.get(name, "")

    def _place(self, effect: File, name: str, folder: str) -> str:
        """The one path that the effect names, or a free name beside it."""
        target = effect.location
        if target.machine != "local" or target.pattern or target.filter or target.extent == "contents":
            return ""
        resolve, (parent, last) = self.labels.facts.resolve, os.path.split(target.path)
        if resolve(target.path) != os.path.join(resolve(parent), last):
            return ""  # A link is not what would be lost.
        path = target.path if name == "place" else target.path + ".old"
        while name != "place" and self.labels.facts.kind(path):
            path += ".old"
        return self._path(path, folder)

    def _in_repository(self, paths: list[str], folder: str) -> str:
        work_trees = self.labels.facts.work_trees
        top = work_trees(folder)[:1] if folder else ()
        if not top or len(paths) > _MAX_PATHS or any(work_trees(path)[:1] != top for path in paths):
            return ""
        return " ".join(quoted(os.path.relpath(path, folder), self._shell) for path in paths)

    def _path(self, path: str, folder: str) -> str:
        home = self._action.home
        if self._shell != "bash" and path[2:3] == "/" and not is_within(path, folder):
            return quoted(f"{path[1].upper()}:" + path[2:].replace("/", "\\"), self._shell)  # On a drive.
        if self._shell == "cmd":
            return quoted(os.path.relpath(path, folder).replace("/", "\\"), "cmd")
        if path != folder and is_within(path, folder):
            relative = os.path.relpath(path, folder)
            return quoted("./" + relative if relative[0] == "-" else relative, self._shell)
        below = quoted(os.path.relpath(path, home or "/"), self._shell)
        is_home = home and is_within(path, home) and (self._shell == "bash" or below[0] != "'")
        return "~/" + below if is_home else quoted(path, self._shell)


def _call_of(finding: Finding, decision: Decision) -> Call | None:
    calls = [call for call in decision.calls if not call.doubt and len(call.argv) <= _MAX_WORDS]
    effect = finding.effect
    for site in finding.site.chain()[::-1]:
        here = [call for call in calls if call.site == site]
        if isinstance(effect, Command) and here[1:]:  # In a loop, the turn that was stopped.
            named = set(filter(None, effect.words[1:]))
            here.sort(key=lambda call: -len(named.intersection(map(shown, call.argv))))
        if here and isinstance(effect, Flow):
            return next((call for call in calls[calls.index(here[0]) :: -1] if _url(call)), None)
        if here:
            return here[0]
    return None


def _url(call: Call) -> str:
    words = [known(word) or "" for word in call.argv]
    return next((word for word in words if word.startswith(("http://", "https://"))), "")


def _folder(call: Spelled) -> str:
    moves = {level.chdir for level in call.reading.levels}
    steps = [known(call.call.cwd), *(known(value) for name, value in call.reading.options if name in moves)]
    if call.call.machine != "local" or None in steps:
        return ""
    return os.path.normpath(os.path.join("", *filter(None, steps)))
