"""A justfile's items. One that does not parse is noted and passed over, since just's syntax keeps growing."""

from __future__ import annotations

import re
import textwrap
from functools import lru_cache
from typing import NamedTuple

from cmdguard._analysis.tasks.plans import Malformed

_NAME = r"[A-Za-z_][\w-]*"
_PATH = rf"{_NAME}(?:::{_NAME})*"
_STRING = (
    r"(?s)([xf]?)(?:'''(?P<raw3>.*?)'''|'(?P<raw>[^']*)'|```(?P<run3>.*?)```|`(?P<run>[^`]*)`"
    r'|"""(?P<cooked3>(?:[^\\]|\\.)*?)"""|"(?P<cooked>(?:[^"\\]|\\.)*+)")'
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\n": ""}
_BLANK, _BLANK_LINES = re.compile(r"(?:[ \t\r]|\\\r?\n)*+"), re.compile(r"(?:\s|\\\r?\n|#.*)*+")
_BY_PRECEDENCE = (r"\|\|", "&&", "==|!=|=~|!~", r"\+\+?|/")


class Expression(NamedTuple):
    """`a / "b"` is the operator `/` with a name and a text. A call's text is the function's name."""

    kind: str  # "text", "expanded" (x'~/a'), "backtick", "name", "call", "list", "if" or "operator".
    text: str
    parts: tuple[Expression, ...] = ()
    start: int = 0
    end: int = 0


class Line(NamedTuple):
    start: int
    end: int
    parts: tuple[Expression, ...]


class Parameter(NamedTuple):
    name: str
    signs: str  # `+` or `*` takes all the rest, and `$` exports.
    default: Expression | None


class Attribute(NamedTuple):
    name: str
    arguments: list[Expression]
    keywords: dict[str, str]


class Recipe(NamedTuple):
    name: str
    attributes: list[Attribute]
    parameters: list[Parameter]
    before: list[Expression]  # Dependencies, as calls.
    after: list[Expression]
    lines: list[Line]


class Justfile:
    def __init__(self) -> None:
        self.recipes: list[Recipe] = []
        self.variables: dict[str, Expression] = {}
        self.exported: list[str] = []
        self.settings: dict[str, Expression] = {}
        self.aliases: dict[str, str] = {}
        self.imports: list[Expression] = []
        self.modules: dict[str, Expression | None] = {}
        self.problems: list[Malformed] = []


@lru_cache(32)
def parse(text: str) -> Justfile:
    parser, justfile = _Parser(text), Justfile()
    while parser.skip(_BLANK_LINES) < len(text):
        start = parser.position
        try:
            parser.item(justfile)
        except Malformed as problem:
            justfile.problems.append(problem)
            following = re.compile(r"\n(?=\S)|\Z").search(text, start)
            parser.position, parser.depth = following.end() if following else len(text), 0
    return justfile


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0
        self.depth = 0  # Inside brackets, a line's end is a blank.

    def skip(self, blank: re.Pattern[str]) -> int:
        found = blank.match(self.text, self.position)
        self.position = found.end() if found else self.position
        return self.position

    def take(self, pattern: str) -> re.Match[str] | None:
        found = re.compile(pattern).match(self.text, self.skip(_BLANK_LINES if self.depth else _BLANK))
        self.position = found.end() if found else self.position
        return found

    def need(self, pattern: str, description: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise Malformed(f"a justfile (expected {description})", min(self.position, len(self.text) - 1))

    def item(self, justfile: Justfile) -> None:
        attributes = self.attributes()
        if found := self.take(rf"alias[ \t]+({_NAME})[ \t]*:=[ \t]*({_PATH})"):
            justfile.aliases[found[1]] = found[2]
        elif found := self.take(rf"set[ \t]+({_NAME})[ \t\r]*(:=|(?=#|\n|\Z))"):
            justfile.settings[found[1]] = self.expression() if found[2] else Expression("name", "true")
        elif found := self.take(rf"((?:(?:export|eager)[ \t]+)*)({_NAME})(\([^()\n]*\))?[ \t]*:="):
            justfile.variables[found[2] + (found[3] or "")] = self.expression()
            if "export" in found[1]:
                justfile.exported.append(found[2])
        elif self.take(r"import\??[ \t]*(?=x?['\"])"):
            justfile.imports.append(self.value())
        elif found := self.take(rf"mod\??[ \t]+({_NAME})[ \t\r]*(?=(x?['\"])|#|\n|\Z)"):
            justfile.modules[found[1]] = self.value() if found[2] else None
        elif not self.take(rf"unexport[ \t]+{_NAME}[ \t\r]*(?=#|\n|\Z)"):
            justfile.recipes.append(self.recipe(attributes))
            return
        self.need(r"(?:#.*)?(?:\n|\Z)", "the end of the line")

    def attributes(self) -> list[Attribute]:
        found = []
        while self.take(r"\["):
            while not self.take(r"\]"):
                found.append(attribute := Attribute(self.need(_NAME, "an attribute")[0], [], {}))
                if self.take(":"):
                    attribute.arguments.append(self.expression())
                elif self.take(r"\("):
                    self.depth += 1
                    while not self.take(r"\)"):
                        if keyword := self.take(rf"({_NAME})\s*(=|(?=[,)]))"):
                            attribute.keywords[keyword[1]] = self.expression().text if keyword[2] else ""
                        else:
                            attribute.arguments.append(self.expression())
                        self.take(",")
                    self.depth -= 1
                self.take(",")
            self.skip(_BLANK_LINES)
        return found

    def recipe(self, attributes: list[Attribute]) -> Recipe:
        name, parameters = self.need(rf"@?[ \t]*({_NAME})", "a recipe")[1], []
        while found := self.take(rf"([+*]?[ \t]*\$?)({_NAME})"):
            parameters.append(Parameter(found[2], found[1], self.value() if self.take("=") else None))
        self.need(":", "`:`")
        before = self.dependencies()
        after = self.dependencies() if self.take("&&") else []
        self.need(r"(?:#.*)?(?:\n|\Z)", "the end of the line")
        return Recipe(name, attributes, parameters, before, after, self.body())

    def dependencies(self) -> list[Expression]:
        found = []
        while call := self.take(rf"(\*?\(\s*)?({_PATH})"):
            found.append(Expression("call", call[2], self.sequence(r"\)") if call[1] else ()))
        return found

    def body(self) -> list[Line]:
        lines: list[Line] = []
        indentation = 0
        while found := re.compile(r"(?:[ \t\r]*\n)*+([ \t]+)(?=\S)").match(self.text, self.position):
            indentation = indentation or len(found[1])
            start = self.position = min(found.start(1) + indentation, found.end())
            parts = self.interpolated()
            lines.append(Line(start, self.position, parts))
            self.take(r"\n")
        return lines

    def interpolated(self, ends: str = r"\r?\n|\Z") -> tuple[Expression, ...]:
        parts, plain = [], re.compile(rf"(?s)(.*?)(\{{{{4}}|\{{\{{|(?={ends}))")
        while found := plain.match(self.text, self.position):
            parts.append(Expression("text", found[1] + found[2][2:]))
            self.position = found.end()
            if not found[2]:
                break
            if found[2] == "{{":
                parts.append(self.enclosed(r"\}\}", "`}}`"))
        return tuple(parts)

    def enclosed(self, closer: str, description: str) -> Expression:
        self.depth += 1
        inner = self.expression()
        self.need(closer, description)
        self.depth -= 1
        return inner

    def sequence(self, closer: str) -> tuple[Expression, ...]:
        self.depth += 1
        parts = []
        while not self.take(closer):
            self.take(r"\*")
            parts.append(self.expression())
            self.take(",")
        self.depth -= 1
        return tuple(parts)

    def expression(self, level: int = 0) -> Expression:
        if level == len(_BY_PRECEDENCE):
            return Expression("text", "") if self.take("(?=/)") else self.value()
        left = self.expression(level + 1)
        while operator := self.take(_BY_PRECEDENCE[level]):
            left = Expression("operator", operator[0], (left, self.expression(level + 1)))
        return left

    def value(self) -> Expression:
        if string := self.take(_STRING):
            return _string(string)
        if self.take(r"\("):
            return self.enclosed(r"\)", "`)`")
        if self.take(r"\["):
            return Expression("list", "", self.sequence(r"\]"))
        if self.take(r"if(?![\w-])"):
            condition, chosen, other = self.expression(), self.block(), Expression("text", "")
            if self.take(r"\s*else"):
                other = self.value() if self.take(r"(?=if\b)") else self.block()
            return Expression("if", "", (condition, chosen, other))
        if name := self.take(rf"({_NAME})[ \t]*\(" if self.depth else rf"({_NAME})\("):
            return Expression("call", name[1], self.sequence(r"\)"), name.start(), self.position)
        if self.take("!"):
            return Expression("call", "not", (self.value(),))
        return Expression("name", self.need(_NAME, "a value")[0])

    def block(self) -> Expression:
        self.need(r"\{", "`{`")
        return self.enclosed(r"\}", "`}`")


def _string(found: re.Match[str]) -> Expression:
    form = found.lastgroup or ""
    text = found[form].replace("\r\n", "\n")
    if form.endswith("3"):
        text = textwrap.dedent(text.removeprefix("\n"))
    if form.startswith("cooked"):
        text = re.sub(r"(?s)\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)
    if found[1] == "f":
        return Expression("call", "concatenate", _Parser(text).interpolated(r"\Z"))
    kind = "backtick" if form.startswith("run") else "expanded" if found[1] else "text"
    return Expression(kind, text, (), *found.span(form))
