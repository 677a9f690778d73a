"""The variables and functions of a Makefile, expanded as far as that needs nothing to be run."""

from __future__ import annotations

import re

from cmdguard._analysis.scanners import Surroundings
from cmdguard._analysis.steps import StepCounter
from cmdguard._core.limits import MAX_MAKE_STEPS
from cmdguard._core.model import LimitExceeded
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Value, joined, known, literal, shown, unknown

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from cmdguard._core.values import Trait

_BUILT_IN = {"MAKE": "make", "RM": "rm -f", "CC": "cc", "CXX": "g++", "AR": "ar", "SHELL": "/bin/sh"}


class Recipe(NamedTuple):
    start: int
    end: int
    target: str  # Empty for a `$(shell ...)` that runs as the file is read.
    command: Value
    always_runs: bool = True  # Even under `make -n`.


def _vague(source: str, *, may_be_empty: bool = False) -> Value:
    return unknown(source, may_be_empty=may_be_empty, traits=("script",))


def _are_quieting(*values: str | Value | None) -> bool:
    """`Q = @` or `Q =`, as verbosity has it: `$(Q)rm` runs the same either way."""
    texts = [value if isinstance(value, str) else known(value or ()) for value in values]
    return all(text is not None and text.strip() in ("", "@") for text in texts)


def split_outside_brackets(text: str, separator: str, most: int = 1) -> list[str]:
    parts: list[str] = []
    start = depth = 0
    for match in re.finditer(r"[(){}:;,]", text):
        depth += (match[0] in "({") - (match[0] in ")}")
        if match[0] == separator and depth <= 0 and len(parts) < most:
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]


def stem_of(pattern: str, name: str) -> str | None:
    head, percent, tail = pattern.partition("%")
    fits = percent and len(name) >= len(head + tail) and name.startswith(head) and name.endswith(tail)
    return name[len(head) : len(name) - len(tail)] if fits else "" if pattern == name else None


class Macros:
    def __init__(
        self, size: int, overrides: Mapping[str, str], context: Surroundings, goals: Sequence[str] | None
    ) -> None:
        self.overrides, self.cwd = overrides, context.cwd
        # Text is expanded at each use; a value already has been.
        self.variables: dict[str, str | Value] = {
            **_BUILT_IN,
            "HOME": literal(context.home),
            "PWD": context.cwd,
        }
        self.variables |= {**dict(context.env), "CURDIR": context.cwd, **overrides}
        self.variables["MAKEFILE_LIST"] = literal(context.file or "Makefile")
        self.variables["MAKECMDGOALS"] = (
            _vague("$(MAKECMDGOALS)") if goals is None else literal(" ".join(goals))
        )
        self.found: list[Recipe] = []
        self.span, self.target = (0, 0), ""
        self.has_gaps = False  # What we could not read may have set any variable.
        self.expanding: set[str] = set()
        self._steps = StepCounter(MAX_MAKE_STEPS, "to expand a Makefile")
        self._steps.steps -= 100 * size  # A long Makefile may take more.

    def spend(self, steps: int) -> None:
        self._steps.spend(steps)

    @property
    def is_short_of_steps(self) -> bool:
        return self._steps.steps > self._steps.max_steps // 4

    def holds(self, condition: str) -> bool | None:
        word, rest = (*condition.split(None, 1), "", "")[:2]
        if word.endswith("def"):
            value = self.variables.get("".join(self.words(rest)))
            is_unknown = value is None or (not isinstance(value, str) and known(value) is None)
            return None if is_unknown else bool(value) == (word == "ifdef")
        rest = rest.strip()
        sides = (
            split_outside_brackets(rest[1:-1], ",")
            if rest.startswith("(")
            else [s[1:-1] for s in re.findall(r"\"[^\"]*\"|'[^']*'", rest)]
        )
        texts = [known(self.expand(side.strip())) for side in sides]
        return None if len(texts) != 2 or None in texts else (texts[0] == texts[1]) == (word == "ifeq")

    def assign(
        self, name: str, operator: str, text: str, *, is_sure: bool = True, wins: bool = False
    ) -> None:
        name = shown(self.expand(name))
        before = self.variables.get(name)
        value: str | Value = text
        if operator == "!=":
            value = self.function("shell", text)
        elif operator.startswith(":") or (operator == "+=" and isinstance(before, tuple)):
            value = self.expand(text)
        if (name in self.overrides and not wins) or (operator == "?=" and before is not None):
            return
        if operator == "+=" and before:
            self.spend(len(before) // 16)
            value = f"{before} {text}" if isinstance(before, str) else joined((before, self.expand(text)))
        elif not is_sure and before not in (None, value) and not _are_quieting(before, value):
            value = _vague(f"$({name})")
        self.variables[name] = value

    def words(self, text: str) -> list[str]:
        """The known words of the expansion."""
        expanded = "".join(piece.text if piece.kind == "text" else "\0" for piece in self.expand(text))
        return [word for word in expanded.split() if "\0" not in word]

    def expand(self, text: str) -> Value:
        self.spend(len(text) + 1)
        pieces: Value = ()
        position, plain = 0, ""
        while (dollar := text.find("$", position)) >= 0:
            plain += text[position:dollar]
            opener, position = text[dollar + 1 : dollar + 2], dollar + 2
            name = opener
            if opener in ("(", "{"):
                depth, position = 1, len(text) + 1
                for bracket in re.compile(r"[()]" if opener == "(" else r"[{}]").finditer(text, dollar + 2):
                    depth += 1 if bracket[0] == opener else -1
                    if not depth:
                        position = bracket.end()
                        break
                name = text[dollar + 2 : position - 1]
            for piece in literal("$") if opener in ("$", "") else self.reference(name):
                self.spend(len(piece.text) + len(pieces) // 16 + 8)
                if piece.kind == "text":
                    plain += piece.text
                else:
                    pieces, plain = (*pieces, *literal(plain), piece), ""
            self.spend(8)
        return pieces + literal(plain + text[position:])

    def reference(self, text: str) -> Value:
        if function := re.match(r"(?s)([a-z-]+)\s+(.*)", text):
            return self.function(function[1], function[2])
        name, *change = split_outside_brackets(text, ":")
        if change and "=" in change[0]:
            old, _, new = change[0].partition("=")
            percent = "" if "%" in old else "%"
            return self.function("patsubst", f"{percent}{old},{percent}{new},$({name})")
        name = shown(self.expand(name)) if "$" in name else name
        value = self.variables.get(name)
        if value is None or name in self.expanding:
            is_automatic = name[:1] in "@<^+?*%|" or "$" in text
            traits: list[Trait] = ["script"] if is_automatic or self.has_gaps else ["script", "environment"]
            return unknown(f"$({text})", may_be_empty=not is_automatic, traits=traits)
        if not isinstance(value, str):
            return value
        self.expanding.add(name)
        value = self.expand(value)
        self.expanding.discard(name)
        return value

    def function(self, name: str, text: str) -> Value:
        if name == "shell":
            command = self.expand(text)
            self.found.append(Recipe(*self.span, self.target, command))
            return self.cwd if known(command) == "pwd" else _vague(f"$(shell {text})")
        sources = split_outside_brackets(text, ",", 9)
        if name == "foreach" and len(sources) == 3:
            items = known(self.expand(sources[1]))
            values = [_vague(f"$({sources[0]})")] if items is None else map(literal, items.split())
            return joined([self.expand_with({sources[0].strip(): value}, sources[2]) for value in values])
        if name in ("if", "or", "and"):
            condition = known(self.expand(sources[0]))
            if name == "if" and condition is not None:
                return self.expand("".join(sources[1:2] if condition.strip() else sources[2:]))
            sources = sources[1:]
        args = [self.expand(source) for source in sources]
        if name == "call" and shown(args[0]).strip() in self.variables:
            return self.expand_with(
                {str(n): arg for n, arg in enumerate(args)}, f"$({shown(args[0]).strip()})"
            )
        if name in ("info", "warning", "error", "eval"):
            return ()
        texts = [known(arg) for arg in args]
        result = (
            None if None in texts else _text_function(name, [text or "" for text in texts], known(self.cwd))
        )
        return _vague(f"$({name} {text})") if result is None else literal(result)

    def expand_with(self, bindings: Mapping[str, str | Value], text: str) -> Value:
        hidden = {name: self.variables[name] for name in bindings if name in self.variables}
        self.variables |= bindings
        value = self.expand(text)
        for name in bindings:
            del self.variables[name]
        self.variables |= hidden
        return value


def _text_function(name: str, args: list[str], cwd: str | None) -> str | None:
    """The result of one of make's pure functions, or None for one that we do not model."""
    import posixpath

    words, first = args[-1].split() if args else [], args[0] if args else ""
    if max(map(len, args[:-1]), default=0) * len(words) > MAX_MAKE_STEPS:
        raise LimitExceeded(f"more than {MAX_MAKE_STEPS:,} steps to expand a Makefile")
    match name, len(args):
        # The shell expands a wildcard's pattern to the same files.
        case (("strip" | "sort" | "wildcard"), 1):
            return " ".join(words)
        case (("firstword" | "lastword"), 1):
            return "".join(words[:1] if name == "firstword" else words[-1:])
        case "dir", 1:
            return " ".join(word[: word.rfind("/") + 1] or "./" for word in words)
        case "notdir", 1:
            return " ".join(word.rpartition("/")[2] for word in words)
        case (("abspath" | "realpath"), 1) if cwd:
            return " ".join(posixpath.normpath(posixpath.join(cwd, word)) for word in words)
        case (("addprefix" | "addsuffix"), 2):
            return " ".join(first + word if name == "addprefix" else word + first for word in words)
        case (("filter" | "filter-out"), 2) if "*" not in args[1]:
            return " ".join(
                w
                for w in words
                if any(stem_of(p, w) is not None for p in first.split()) == (name == "filter")
            )
        case "subst", 3 if first and len(args[1]) * args[2].count(first) < MAX_MAKE_STEPS:
            return args[2].replace(first, args[1])
        case "patsubst", 3:
            stems = [(word, stem_of(first.strip(), word)) for word in words]
            return " ".join(
                word if stem is None else args[1].strip().replace("%", stem, 1) for word, stem in stems
            )
    return None
