"""Following a declaration's steps. The first step that gives a field settles it."""

from __future__ import annotations

import re

from cmdguard._analysis.services.variables import Cases, Lookup
from cmdguard._core.addresses import host_and_port, parts_of
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Several, Value, known, shown, split_once
from cmdguard._core.wildcards import fits

if TYPE_CHECKING:
    from cmdguard._analysis.programs.arguments import Arguments
    from cmdguard._analysis.services.history import History, Started
    from cmdguard._analysis.services.records import Condition, Declaration

_FIELD = re.compile(r"\{(\w+)\}")
_PARTS = {"url": ("name", "host"), "address": ("name", "host"), "database": ("name",)}


class Settling:
    """One case of one reading of a call."""

    def __init__(
        self, history: History, started: Started, declaration: Declaration, reading: Arguments, cases: Cases
    ) -> None:
        self.history, self.started, self.declaration, self.reading = history, started, declaration, reading
        self.around = Lookup(history, started, started.folder(reading), cases)
        self.operands = reading.operands[max(len(declaration.words) - len(reading.words), 0) :]
        self.fields: dict[str, str] = {}
        self._used: list[Value] = []

    def run(self) -> dict[str, str]:
        if self.declaration.role != "wraps":
            for outer in self.started.chain()[:0:-1]:
                if outer.call.machine == self.started.call.machine:
                    self._take_from_wrapper(outer)
        for step in self.declaration.steps:
            if all(part in self.fields for part in _PARTS.get(step.field, (step.field,))):
                continue
            if all(map(self._is_met, step.conditions)):
                words = [filled for word in step.arguments if (filled := self._filled(word))]
                if step.field == "load":
                    self._load(step.source, words)
                elif len(words) == len(step.arguments):
                    self._give(step.field, self._value(step.source, words))
        if self._may_hide_options():
            self.fields["host"] = UNKNOWN_NAME
        return self.fields

    def _take_from_wrapper(self, outer: Started) -> None:
        for declaration, reading in self.history.declared(outer.call, "wraps")[:1]:
            wrapper = Settling(self.history, outer, declaration, reading, self.around.cases)
            self.around.is_hidden |= "hidden" in wrapper.run()
            self.around.loaded += [
                wrapper.around.place(file) or UNKNOWN_NAME for file in wrapper.around.loaded
            ]

    def _may_hide_options(self) -> bool:
        """`psql $FLAGS -d app_test`. Elsewhere an unknown is taken for a name, unless it comes first."""
        words = self.operands if self.declaration.kind == "database" else self.started.call.argv[1:2]
        loose = [word for word in words if isinstance(word, Several) and word[0].kind == "unknown"]
        return any(word not in self._used for word in loose)

    def _is_met(self, condition: Condition) -> bool:
        holds = condition.field in self.fields and fits(condition.pattern, self.fields[condition.field])
        return holds == condition.is_wanted

    def _filled(self, word: str) -> str:
        """A word that names an unset field is left out."""
        if not all(name in self.fields for name in _FIELD.findall(word)):
            return ""
        return _FIELD.sub(lambda found: self.fields[found[1]], word)

    def _give(self, field: str, text: str) -> None:
        if not text:
            return
        parts = parts_of(text) if field in ("name", "host", "url", "address") else None
        if parts is not None:
            parts = {key: value for key, value in parts.items() if field != "host" or key != "name"}
            if (
                field != "host"
                and "name" not in parts
                and field == "url"
                and self.declaration.kind == "database"
            ):
                parts.setdefault("host", UNKNOWN_NAME)
        elif field == "address":  # `host:port/name`, or only a name.
            host, _, name = text.rpartition("/")
            is_script = text.endswith(".js")
            parts = {} if is_script else {"name": name, **(host_and_port(host) if host else {})}
        elif field == "url":
            is_file = "/" in text or "." in text
            parts = {"name": text, "host": "localhost" if is_file else UNKNOWN_NAME}
        else:
            parts = host_and_port(text) if field == "host" else {_PARTS.get(field, (field,))[0]: text}
        if (
            field in ("name", "url", "address")
            and text[0] == UNKNOWN_NAME
            and self.declaration.kind == "database"
        ):
            parts["host"] = UNKNOWN_NAME  # It may be a URL.
        if "host" in self.fields and field != "port":
            parts.pop("port", None)
        self.fields = parts | self.fields

    def _load(self, how: str, files: list[str]) -> None:
        files = [file for file in files if self.around.exists(file)]
        if how != "maybe" or (files and self.around.cases.one_of((False, True))):
            self.around.loaded += files[:1] if how == "first" else files

    def option(self, *names: str) -> list[Value]:
        return [value for name, value in self.reading.options if name in names]

    def _text(self, values: list[Value]) -> str:
        self._used += values
        return self.around.text(self.around.cases.one_of(values)) if values else ""

    def _value(self, source: str, words: list[str]) -> str:
        around = self.around
        if source == "option":
            return self._text(self.option(*words)[-1:])
        if source == "flag":
            return UNKNOWN_NAME if self.option(*words) else ""
        if source == "other-flag":
            return UNKNOWN_NAME if any(name not in words for name, _ in self.reading.options) else ""
        if source in ("operand", "file"):
            text = self._text(self.operands[int(words[0]) - 1 :][:1])
            return f"file:{text}" if text and source == "file" else text
        if source == "operands":  # A call makes one thing, but may delete several.
            return self._text(self.operands[:1] if self.declaration.role == "makes" else self.operands)
        if source == "word":
            return self._text([word for word in self.started.call.argv[1:] if fits(words[0], shown(word))])
        if source == "assignment":
            pairs = [split_once(word, "=") for word in self.operands]
            return self._text(
                [value for name, value in pairs if value and known(name) in words[0].split()][-1:]
            )
        if source == "subcommand":
            return [*self.reading.words, *map(shown, self.reading.operands), ""][int(words[0])]
        if source == "variable":
            names = " ".join(words).upper().replace("-", "_").split()
            return next(
                filter(None, (around.variable(n) if n.isidentifier() else UNKNOWN_NAME for n in names)), ""
            )
        if source == "switched":
            return self.switched(words[0])
        if source == "default":
            return words[0]
        if source == "first":
            return next(filter(around.exists, words), "")
        if source == "module":
            stem = words[0].replace(".", "/")
            return next(filter(around.exists, (f"{stem}.py", f"{stem}/__init__.py")), "")
        files = words[0].split(os.pathsep)
        return next(filter(None, (around.configured(source, file, words[1]) for file in files if file)), "")

    def switched(self, what: str) -> str:
        """What an earlier call of the action has made current, or "" if the disk still tells."""
        kind, choices = self.declaration.kind, [""]
        # Docker's own context is switched for compose too, and is not kubectl's.
        kind = "" if kind in ("engine", "compose project") else kind
        earlier = [*self.history.in_role(f"switches {what}"), *self.history.in_role("upsets")]
        for started, declaration, reading in sorted(earlier, key=lambda found: found[0].number):
            if started.number < self.started.number and declaration.kind == kind:
                other = Settling(self.history, started, declaration, reading, self.around.cases)
                choice = UNKNOWN_NAME if declaration.role == "upsets" else other.choice()
                if choice:
                    choices = [choice] if self.started.follows(started) else [*choices, choice]
        return self.around.cases.one_of(list(dict.fromkeys(choices)))

    def choice(self) -> str:
        if any(step.field == "choice" for step in self.declaration.steps):
            return self.run()["choice"]
        text = self._text(self.operands[:1])
        return UNKNOWN_NAME if text == "-" or self.option("kubeconfig") else text
