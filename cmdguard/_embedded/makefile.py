"""The shell lines that `make` would run, found without running it. Every target counts as out of date."""

from __future__ import annotations

import re

from cmdguard._embedded import Context
from cmdguard._model import LimitExceeded
from cmdguard._record import TYPE_CHECKING, NamedTuple
from cmdguard._values import Value, after, joined, known, known_prefix, literal, shown, unknown

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence

_MOST_STEPS = 2_000_000  # Characters read or made by expansion, besides ten for each of the file's own.
_MOST_INCLUDES = 64
_SCRIPT = frozenset(("script",))
_BUILT_IN = {"MAKE": "make", "RM": "rm -f", "CC": "cc", "CXX": "g++", "AR": "ar", "SHELL": "/bin/sh"}
_ASSIGNMENT = (
    r"(?s)\s*(?:(override|export|private)\s+)*((?:[^\s:=#?+!$]|\$[({][^)}]*[)}])+)"
    r"\s*(:{1,3}=|[?+!]?=)[ \t]*(.*)"
)
_Span = tuple[int, int]


class Recipe(NamedTuple):
    start: int
    end: int
    target: str  # Empty for a `$(shell ...)` that runs as the file is read.
    command: Value


class _Rule(NamedTuple):
    prerequisites: list[str]
    lines: list[tuple[_Span, str]]


def recipes(
    text: str,
    targets: Sequence[str],
    variables: Mapping[str, str],
    context: Context,
    include: Callable[[str], str | None],
) -> list[Recipe]:
    """Each shell line that `make TARGETS` would run, in order."""
    makefile = _Makefile(text, variables, context, include, goals=targets)
    try:
        makefile.read(text)
        default = (
            makefile.words("$(.DEFAULT_GOAL)") if ".DEFAULT_GOAL" in makefile.variables else makefile.first
        )
        makefile.build(targets or default)
    except RecursionError:
        raise LimitExceeded("more nesting in a Makefile than can be read") from None
    return makefile.found


def all_recipes(text: str, context: Context) -> list[Recipe]:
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


def _vague(source: str, *, may_be_empty: bool = False) -> Value:
    return unknown(source, may_be_empty=may_be_empty, origins=_SCRIPT)


def _lines(text: str) -> Iterator[tuple[_Span, str]]:
    """Lines with their continuations."""
    for match in re.compile(r"(?:[^\\\n]|\\\r?\n|\\.?)*+\n?").finditer(text, text.startswith("\ufeff")):
        line = match[0].rstrip("\r\n")
        yield (match.start(), match.start() + len(line)), line.replace("\r\n", "\n")


def _split(text: str, separator: str, most: int = 1) -> list[str]:
    """Split outside brackets."""
    parts: list[str] = []
    start = depth = 0
    for match in re.finditer(r"[(){}:;,]", text):
        depth += (match[0] in "({") - (match[0] in ")}")
        if match[0] == separator and depth <= 0 and len(parts) < most:
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]


def _stem(pattern: str, name: str) -> str | None:
    head, percent, tail = pattern.partition("%")
    fits = percent and len(name) >= len(head + tail) and name.startswith(head) and name.endswith(tail)
    return name[len(head) : len(name) - len(tail)] if fits else "" if pattern == name else None


def _split_lines(value: Value) -> list[Value]:
    """A variable made by `define` may expand to several commands."""
    lines: list[Value] = [()]
    for piece in value:
        first, *rest = re.split(r"(?<!\\)\n", piece.text) if piece.kind == "text" else [""]
        lines[-1] += literal(first) if piece.kind == "text" else (piece,)
        lines += map(literal, rest)
    return lines


class _Makefile:
    def __init__(
        self,
        text: str,
        overrides: Mapping[str, str],
        context: Context,
        include: Callable[[str], str | None],
        goals: Sequence[str] | None,
    ) -> None:
        self.include, self.overrides, self.cwd = include, overrides, context.cwd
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
        self.rules: dict[str, list[_Rule]] = {}
        self.specific: dict[str, list[re.Match[str]]] = {}  # Target-specific assignments.
        self.first: list[str] = []
        self.found: list[Recipe] = []
        self.span, self.target = (0, 0), ""
        self.expanding: set[str] = set()
        self.included: set[str] = set()
        self.steps = _MOST_STEPS + 10 * len(text)

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise LimitExceeded(f"more than {_MOST_STEPS:,} steps to expand a Makefile")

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
            line = re.split(r"(?<!\\)#", " ".join(map(str.strip, raw.split("\\\n"))) if "\n" in raw else raw)[
                0
            ]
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
                        if len(self.included) > _MOST_INCLUDES:
                            raise LimitExceeded(f"more than {_MOST_INCLUDES} included Makefiles")
                        self.read(included, origin or span)
            else:
                current = self.rule(line, raw)

    def rule(self, line: str, raw: str) -> list[_Rule]:
        """Record a rule. Its targets share one list of recipe lines."""
        head, *rest = _split(_split(line, ";")[0], ":", 3)
        targets = [target.removeprefix("./") for target in self.words(head.rstrip("&"))]
        if not rest:
            return []
        if assignment := re.match(_ASSIGNMENT, _split(line, ":")[1]):
            for target in targets:
                self.specific.setdefault(target, []).append(assignment)
            return []
        needs = [need.removeprefix("./") for need in self.words(rest[-1]) if need != "|"]
        rule = _Rule(needs, [(self.span, command) for command in _split(raw, ";")[1:] if ";" in line])
        pattern = rest[-2].strip() if rest[1:] else ""  # `$(OBJECTS): %.o: %.c`
        for target in targets:
            self.spend(len(needs) + 1)
            stem = _stem(pattern, target) if pattern else None
            own = [need.replace("%", stem, 1) for need in needs] if stem else needs
            self.rules.setdefault(target, []).append(rule._replace(prerequisites=own))
        self.first = self.first or [t for t in targets if "%" not in t and (t[0] != "." or "/" in t)][:1]
        return [rule]

    def holds(self, condition: str) -> bool | None:
        word, rest = (*condition.split(None, 1), "", "")[:2]
        if word.endswith("def"):
            value = self.variables.get("".join(self.words(rest)))
            is_unknown = value is None or (not isinstance(value, str) and known(value) is None)
            return None if is_unknown else bool(value) == (word == "ifdef")
        rest = rest.strip()
        sides = (
            _split(rest[1:-1], ",")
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
        elif not is_sure and before not in (None, value):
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
        name, *change = _split(text, ":")
        if change and "=" in change[0]:
            old, _, new = change[0].partition("=")
            percent = "" if "%" in old else "%"
            return self.function("patsubst", f"{percent}{old},{percent}{new},$({name})")
        name = shown(self.expand(name)) if "$" in name else name
        value = self.variables.get(name)
        if value is None or name in self.expanding:
            is_automatic = name[:1] in "@<^+?*%|" or "$" in text
            return _vague(f"$({text})", may_be_empty=not is_automatic)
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
        sources = _split(text, ",", 9)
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

    def build(self, targets: Sequence[str]) -> None:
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
                    if p not in used and _stem(p, target) and (p != "%" or target in targets)
                ]
                for pattern in sorted(fits, key=len)[-1:]:
                    stem, used = _stem(pattern, target) or "", used | {pattern}
                    rule = self.rules[pattern][-1]
                    rules = [
                        _Rule([need.replace("%", stem, 1) for need in rule.prerequisites], rule.lines),
                        *rules,
                    ]
            bindings = inherited | self.bindings(target)
            needs = [
                need for rule in sorted(rules, key=lambda rule: not rule.lines) for need in rule.prerequisites
            ]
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
        bindings = inherited or self.bindings(target)
        if stem is not None and rule.lines:
            folder, _, file = target.rpartition("/")
            automatic = {"@": target, "@D": folder or ".", "@F": file, "*": stem}
            automatic |= {"<": "".join(needs[:1]), "^": " ".join(dict.fromkeys(needs))}
            bindings = bindings | {name: literal(value) for name, value in automatic.items() if value}
        self.target, commands = target, []
        for self.span, line in rule.lines:
            for command in _split_lines(self.expand_with(bindings, line)):
                prefix = known_prefix(command)
                if command := after(command, len(prefix) - len(prefix.lstrip("@-+ \t"))):
                    commands.append(Recipe(*self.span, target, command))
        if commands and ".ONESHELL" in self.rules:
            script = joined((recipe.command for recipe in commands), "\n")
            commands = [Recipe(commands[0].start, commands[-1].end, target, script)]
        self.found += commands


def _text_function(name: str, args: list[str], cwd: str | None) -> str | None:
    """The result of one of make's pure functions, or None for one that we do not model."""
    import posixpath

    words, first = args[-1].split() if args else [], args[0] if args else ""
    if max(map(len, args[:-1]), default=0) * len(words) > _MOST_STEPS:
        raise LimitExceeded(f"more than {_MOST_STEPS:,} steps to expand a Makefile")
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
                w for w in words if any(_stem(p, w) is not None for p in first.split()) == (name == "filter")
            )
        case "subst", 3 if first and len(args[1]) * args[2].count(first) < _MOST_STEPS:
            return args[2].replace(first, args[1])
        case "patsubst", 3:
            stems = [(word, _stem(first.strip(), word)) for word in words]
            return " ".join(
                word if stem is None else args[1].strip().replace("%", stem, 1) for word, stem in stems
            )
    return None
