"""The shell lines that `make` would run, found without running it.

A target counts as out of date, unless it is a file that is there and needs nothing, like a fetched tool.
"""

from __future__ import annotations

import re

from cmdguard._analysis.scanners import Surroundings
from cmdguard._analysis.tasks.make.macros import Macros, Recipe, split_outside_brackets, stem_of
from cmdguard._core.limits import MAX_MAKE_INCLUDES
from cmdguard._core.model import LimitExceeded
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Value, after, joined, known_prefix, literal

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence

_ASSIGNMENT = (
    r"(?s)\s*(?:(override|export|private)\s+)*((?:[^\s:=#?+!$]|\$[({][^)}]*[)}])+)"
    r"\s*(:{1,3}=|[?+!]?=)[ \t]*(.*)"
)
_Span = tuple[int, int]


class _Rule(NamedTuple):
    prerequisites: list[str]
    lines: list[tuple[_Span, str]]


def recipes(
    text: str,
    targets: Sequence[str],
    variables: Mapping[str, str],
    context: Surroundings,
    include: Callable[[str], str | None],
    is_file: Callable[[str], bool] = lambda name: False,
) -> list[Recipe]:
    """Each shell line that `make TARGETS` would run, in order."""
    makefile = _Makefile(text, variables, context, include, goals=targets)
    try:
        makefile.read(text)
        default = (
            makefile.words("$(.DEFAULT_GOAL)") if ".DEFAULT_GOAL" in makefile.variables else makefile.first
        )
        makefile.build(targets or default, is_file)
    except RecursionError:
        raise LimitExceeded("more nesting in a Makefile than can be read") from None
    return makefile.found


def all_recipes(text: str, context: Surroundings) -> list[Recipe]:
    """Every recipe line of every rule."""
    makefile = _Makefile(text, {}, context, lambda path: None, goals=None)
    try:
        makefile.read(text)
        for target, rules in makefile.rules.items():
            for rule in rules:
                makefile.run(target, rule, rule.prerequisites, None if "%" in target else "", {})
    except RecursionError:
        raise LimitExceeded("more nesting in a Makefile than can be read") from None
    unique: dict[tuple[int, Value], Recipe] = {}
    for recipe in makefile.found:
        unique.setdefault((recipe.start, recipe.command), recipe)
    return sorted(unique.values(), key=lambda recipe: recipe.start)


def _lines(text: str) -> Iterator[tuple[_Span, str]]:
    """Lines with their continuations."""
    for match in re.compile(r"(?:[^\\\n]|\\\r?\n|\\.?)*+\n?").finditer(text):
        line = match[0].removesuffix("\n").removesuffix("\r")
        yield (match.start(), match.start() + len(line)), line.replace("\r\n", "\n")


def _split_lines(value: Value) -> list[Value]:
    """A variable made by `define` may expand to several commands."""
    lines: list[Value] = [()]
    for piece in value:
        first, *rest = re.split(r"(?<!\\)\n", piece.text) if piece.kind == "text" else [""]
        lines[-1] += literal(first) if piece.kind == "text" else (piece,)
        lines += map(literal, rest)
    return lines


class _Makefile(Macros):
    def __init__(
        self,
        text: str,
        overrides: Mapping[str, str],
        context: Surroundings,
        include: Callable[[str], str | None],
        goals: Sequence[str] | None,
    ) -> None:
        super().__init__(len(text), overrides, context, goals)
        self.include = include
        self.has_gaps = "$(eval" in text
        self.rules: dict[str, list[_Rule]] = {}
        self.specific: dict[str, list[re.Match[str]]] = {}  # Target-specific assignments.
        self.first: list[str] = []
        self.included: set[str] = set()
        self.recipes_run: dict[int, str | None] = {}  # Each by its list of lines, with its latest stem.

    def read(self, text: str, origin: _Span | None = None) -> None:
        current: list[_Rule] = []
        # For each open conditional: is this branch taken, and was an earlier one? None is maybe.
        conditions: list[tuple[bool | None, bool | None]] = []
        lines = _lines(text)
        for span, raw in lines:
            self.span = origin or span
            is_active = all(taken is not False for taken, _ in conditions)
            self.spend(len(conditions))
            if raw.startswith("\t") and current:
                if is_active:
                    current[0].lines.append((origin or (span[0] + 1, span[1]), raw[1:].replace("\n\t", "\n")))
                continue
            line = _without_comment(" ".join(map(str.strip, raw.split("\\\n"))) if "\n" in raw else raw)
            line = line.replace("\\#", "#").lstrip()
            word, rest = (*line.split(None, 1), "", "")[:2]
            is_sure = all(taken for taken, _ in conditions)
            if word in ("ifeq", "ifneq", "ifdef", "ifndef"):
                conditions.append((self.holds(line) if is_active else False, False))
            elif word == "else" and conditions:
                before = conditions.pop()
                earlier = True if True in before else None if None in before else False
                taken = False if earlier else self.holds(rest) if rest else True
                conditions.append((None if taken and earlier is None else taken, earlier))
            elif word == "endif":
                del conditions[-1:]
            elif header := re.match(r"(?:(?:override|export)\s+)*define\s+([^\s:=+?]+)\s*([:+?]*=)?", line):
                body, depth = [], 1
                for _, inner in lines:
                    depth += {"define": 1, "endef": -1}.get("".join(inner.split()[:1]), 0)
                    if not depth:
                        break
                    body.append(inner)
                if is_active:
                    self.assign(header[1], header[2] or "=", "\n".join(body), is_sure=is_sure)
            elif not is_active or not word:
                continue
            elif assignment := re.match(_ASSIGNMENT, line):
                self.assign(*assignment.group(2, 3, 4), is_sure=is_sure, wins=word == "override")
                current = []
            elif word in ("include", "-include", "sinclude"):
                for path in self.words(rest):
                    if path not in self.included and (included := self.include(path)) is not None:
                        self.included.add(path)
                        if len(self.included) > MAX_MAKE_INCLUDES:
                            raise LimitExceeded(f"more than {MAX_MAKE_INCLUDES} included Makefiles")
                        self.has_gaps |= "$(eval" in included
                        self.read(included, origin or span)
                    self.has_gaps |= path not in self.included
            else:
                current = self.rule(line, raw)

    def rule(self, line: str, raw: str) -> list[_Rule]:
        """Record a rule. Its targets share one list of recipe lines."""
        head, *rest = split_outside_brackets(split_outside_brackets(line, ";")[0], ":", 3)
        targets = [target.removeprefix("./") for target in self.words(head.rstrip("&"))]
        if not rest:
            return []
        if assignment := re.match(_ASSIGNMENT, split_outside_brackets(line, ":")[1]):
            for target in targets:
                self.specific.setdefault(target, []).append(assignment)
            return []
        needs = [need.removeprefix("./") for need in self.words(rest[-1]) if need != "|"]
        rule = _Rule(
            needs, [(self.span, command) for command in split_outside_brackets(raw, ";")[1:] if ";" in line]
        )
        pattern = rest[-2].strip() if rest[1:] else ""  # `$(OBJECTS): %.o: %.c`
        for target in targets:
            self.spend(len(needs) + 1)
            stem = stem_of(pattern, target) if pattern else None
            own = [need.replace("%", stem, 1) for need in needs] if stem else needs
            self.rules.setdefault(target, []).append(rule._replace(prerequisites=own))
        self.first = self.first or [t for t in targets if "%" not in t and (t[0] != "." or "/" in t)][:1]
        return [rule]

    def build(self, targets: Sequence[str], is_file: Callable[[str], bool]) -> None:
        done: set[str] = set()
        patterns = [pattern for pattern in self.rules if "%" in pattern]

        def make(target: str, inherited: dict[str, str | Value], used: frozenset[str]) -> None:
            if target in done:
                return
            done.add(target)
            self.spend(len(patterns) + 8)
            rules, stem = self.rules.get(target, []), ""
            if not any(rule.lines for rule in rules) and target not in phony:
                # A rule for anything at all would otherwise be taken for every source file.
                fits = [
                    p
                    for p in patterns
                    if p not in used and stem_of(p, target) and (p != "%" or target in targets)
                ]
                for pattern in sorted(fits, key=len)[-1:]:
                    stem, used = stem_of(pattern, target) or "", used | {pattern}
                    rule = self.rules[pattern][-1]
                    rules = [
                        _Rule([need.replace("%", stem, 1) for need in rule.prerequisites], rule.lines),
                        *rules,
                    ]
            bindings = inherited | self.bindings(target)
            needs = [
                need for rule in sorted(rules, key=lambda rule: not rule.lines) for need in rule.prerequisites
            ]
            if rules and not needs and target not in phony and is_file(target):
                return
            for need in needs:
                make(need, bindings, used if stem else frozenset())
            for rule in rules:
                self.run(target, rule, needs, stem, bindings)

        phony = {need for rule in self.rules.get(".PHONY", ()) for need in rule.prerequisites}
        for target in targets:
            make(target.removeprefix("./"), {}, frozenset())

    def bindings(self, target: str) -> dict[str, str | Value]:
        if target not in self.specific:
            return {}
        self.spend(len(self.variables))
        outer, self.variables = self.variables, dict(self.variables)
        for assignment in self.specific[target]:
            self.assign(*assignment.group(2, 3, 4))
        inner, self.variables = self.variables, outer
        return {name: value for name, value in inner.items() if outer.get(name) is not value}

    def run(
        self, target: str, rule: _Rule, needs: list[str], stem: str | None, inherited: dict[str, str | Value]
    ) -> None:
        """Expand a rule's lines. With no stem, the automatic variables are unknown."""
        self.spend(len(needs) // 4)
        # In a large build, one more reading of a shared recipe stands for all its other targets.
        if self.is_short_of_steps and rule.lines and id(rule.lines) in self.recipes_run:
            if self.recipes_run[id(rule.lines)] is None:
                return
            stem = None
        self.recipes_run[id(rule.lines)] = stem
        bindings = inherited or self.bindings(target)
        if stem is not None and rule.lines:
            folder, _, file = target.rpartition("/")
            automatic = {"@": target, "@D": folder or ".", "@F": file, "*": stem}
            automatic |= {"<": "".join(needs[:1]), "^": " ".join(dict.fromkeys(needs))}
            # Under .SECONDEXPANSION, a name that still holds a `$` is expanded once more.
            settled = {name: value for name, value in automatic.items() if value and "$" not in value}
            bindings = bindings | {name: literal(value) for name, value in settled.items()}
        self.target, commands = target, []
        for self.span, line in rule.lines:
            for command in _split_lines(self.expand_with(bindings, line)):
                prefix = known_prefix(command)
                signs = prefix.removesuffix(prefix.lstrip("@-+ \t"))
                always_runs = "+" in signs or "$(MAKE)" in line or "${MAKE}" in line
                if command := after(command, len(signs)):
                    commands.append(Recipe(*self.span, target, command, always_runs))
        if commands and ".ONESHELL" in self.rules:
            script = joined((recipe.command for recipe in commands), "\n")
            commands = [Recipe(commands[0].start, commands[-1].end, target, script, commands[0].always_runs)]
        self.found += commands


def _without_comment(line: str) -> str:
    """Since GNU make 4.3, a `#` inside `$(...)` starts none."""
    if "#" not in line:
        return line
    depth = 0
    for mark in re.finditer(r"\\#|\$\$|\$[({]|[(){}#]", line):
        if mark[0] == "#" and not depth:
            return line[: mark.start()]
        depth += mark[0] in ("$(", "${") or (depth > 0 and mark[0] in "({")
        depth -= depth > 0 and mark[0] in ")}"
    return line
