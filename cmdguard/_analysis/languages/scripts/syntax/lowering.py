"""What the tree-sitter languages share: the descent, spans, strings and operators.

A language adds a method `on_TYPE` for each type of node that means something to us.
"""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable

from cmdguard._analysis.languages.scripts.syntax import trees
from cmdguard._analysis.languages.scripts.syntax.nodes import Block, Coalesce, Other, Script, name, negated
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.treesitter import Node

_COMPARISONS: dict[str, type[ast.cmpop]] = {
    **dict.fromkeys(("==", "===", "eq"), ast.Eq),
    **dict.fromkeys(("!=", "!==", "ne"), ast.NotEq),
    "<": ast.Lt,
    "<=": ast.LtE,
    ">": ast.Gt,
    ">=": ast.GtE,
    "in": ast.In,
}
_JOINERS: dict[str, type[ast.boolop]] = {
    **dict.fromkeys(("&&", "and"), ast.And),
    **dict.fromkeys(("||", "or"), ast.Or),
    **dict.fromkeys(("??", "//"), Coalesce),
}
_ARITHMETIC: dict[str, type[ast.operator]] = {"+": ast.Add, ".": ast.Add, "/": ast.Div, "%": ast.Mod}
_ESCAPE = r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|[ux]\{([\da-fA-F]{1,5})\}|(\r\n|[\s\S]))"
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\r\n": ""}


class Lowering:
    SILENT: tuple[str, ...] = ("comment",)  # Nodes that are no part of the code around them.
    BLOCKS: tuple[str, ...] = ()  # Nodes that are only their statements.
    WRAPPERS: tuple[str, ...] = ()  # Nodes that are only their first child.
    NAMES: tuple[str, ...] = ()

    def __init__(self, language: str, code: str) -> None:
        self.source = code.encode(errors="replace")
        self.root = trees.parse(language, code)
        self.continuations = [byte.start() for byte in re.finditer(rb"[\x80-\xbf]", self.source)]

    def script(self) -> Script:
        error = self.offset(trees.first_error(self.root)) if self.root.has_error else None
        return Script(self.statements(self.children(self.root)), self.span, error)

    def span(self, call: ast.Call) -> tuple[int, int]:
        return self.offset(call.col_offset), self.offset(call.end_col_offset or 0)

    def lower(self, node: Node) -> ast.expr | ast.stmt:
        kind = node.type
        method: Callable[[Node], ast.expr | ast.stmt] | None = getattr(self, "on_" + kind, None)
        if method:
            return method(node)
        if kind in self.NAMES:
            return name(self.text(node))
        if kind in self.BLOCKS:
            return Block(self.statements(self.children(node)))
        if kind in self.WRAPPERS and (children := self.children(node)):
            return self.lower(children[0])
        return self.other(node)

    def other(self, node: Node) -> ast.expr:
        return Other(*self.values(self.children(node)))

    def value(self, node: Node | None) -> ast.expr:
        lowered = self.lower(node) if node else Other()
        return Block([lowered]) if isinstance(lowered, ast.stmt) else lowered

    def values(self, nodes: Iterable[Node]) -> list[ast.expr]:
        return [self.value(node) for node in nodes]

    def statements(self, nodes: Iterable[Node]) -> list[ast.stmt]:
        body: list[ast.stmt] = []
        for lowered in map(self.lower, nodes):
            if type(lowered) is Block:
                body += lowered.body
            else:
                body.append(lowered if isinstance(lowered, ast.stmt) else ast.Expr(lowered))
        return body

    def children(self, node: Node | None) -> list[Node]:
        return [child for child in node.named_children if child.type not in self.SILENT] if node else []

    def first(self, node: Node | None) -> Node | None:
        return next(iter(self.children(node)), None)

    def field(self, node: Node, field: str) -> ast.expr:
        return self.value(node.child_by_field_name(field))

    def optional(self, node: Node, field: str) -> ast.expr | None:
        child = node.child_by_field_name(field)
        return self.value(child) if child else None

    def body(self, node: Node, field: str = "body") -> list[ast.stmt]:
        return self.statements(node.children_by_field_name(field))

    def text(self, node: Node | None) -> str:
        return self.between(node.start_byte, node.end_byte) if node else ""

    def word(self, node: Node, field: str) -> str:
        return self.text(node.child_by_field_name(field))

    def between(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")

    def offset(self, byte: int) -> int:
        return byte - bisect_left(self.continuations, byte)

    def call(self, node: Node, callee: ast.expr, args: list[ast.expr]) -> ast.Call:
        return ast.Call(callee, args, [], col_offset=node.start_byte, end_col_offset=node.end_byte)

    def heredocs(self, openers: tuple[str, ...], body: str) -> dict[int, Node]:
        """Each heredoc's text, by the byte at which its `<<` stands. The tree has them far apart."""
        starts, bodies, waiting = [], [], [self.root] if b"<<" in self.source else []
        while waiting:
            node = waiting.pop()
            if node.type in openers:
                starts.append(node.start_byte)
            elif node.type == body:
                bodies.append(node)
            waiting += reversed(node.named_children)
        return dict(zip(starts, bodies, strict=False))

    def template(self, start: int, end: int, holes: Iterable[Node]) -> ast.expr:
        """A string with escapes, in which the holes are code."""
        parts: list[ast.expr] = []
        for hole in holes:
            parts += self.unescaped(self.between(start, hole.start_byte)), self.value(hole)
            start = hole.end_byte
        return ast.JoinedStr([*parts, self.unescaped(self.between(start, end))])

    def unescaped(self, text: str) -> ast.Constant:
        return ast.Constant(re.sub(_ESCAPE, self.escape, text) if "\\" in text else text)

    def escape(self, match: re.Match[str]) -> str:
        code = match[1] or match[2] or match[3]
        return chr(int(code, 16) % 0xF0000) if code else _ESCAPED.get(match[4], match[4])

    def raw(self, text: str, quotes: str = "'") -> ast.Constant:
        """A string in which only a backslash and the quotes can be escaped."""
        return ast.Constant(re.sub(r"\\(.)", lambda m: m[1] if m[1] in "\\" + quotes else m[0], text))

    def number(self, node: Node) -> ast.expr:
        """One that is not plainly decimal stays text: `0777` is a mode."""
        digits = self.text(node)
        return ast.Constant(int(digits) if re.fullmatch(r"0|[1-9]\d{0,8}", digits) else digits)

    def binary(self, node: Node) -> ast.expr:
        links = [node]  # A long sum leans left, and would be too deep to recurse into.
        while (left := links[-1].child_by_field_name("left")) and left.type == node.type:
            links.append(left)
        result = self.value(left)
        for link in reversed(links):
            result = self.operation(result, self.word(link, "operator").lower(), link)
        return result

    def operation(self, left: ast.expr, operator: str, node: Node) -> ast.expr:
        right = self.field(node, "right")
        if operator in _COMPARISONS:
            return ast.Compare(left, [_COMPARISONS[operator]()], [right])
        if operator not in _JOINERS:
            return ast.BinOp(left, _ARITHMETIC.get(operator, ast.Sub)(), right)
        if isinstance(left, ast.BoolOp) and type(left.op) is _JOINERS[operator]:
            left.values.append(right)
            return left
        return ast.BoolOp(_JOINERS[operator](), [left, right])

    def assignment(self, node: Node) -> ast.expr:
        target, operator = self.field(node, "left"), self.word(node, "operator").removesuffix("=")
        value = self.operation(target, operator, node) if operator else self.field(node, "right")
        return assigned(target, value)

    def unary(self, node: Node) -> ast.expr:
        operand = self.value(next(reversed(self.children(node)), None))
        operators = {child.type for child in node.children if not child.is_named}
        if operators & {"++", "--"}:
            return assigned(operand, Other(operand))
        return negated(operand) if operators & {"!", "not"} else Other(operand)

    def returning(self, node: Node) -> ast.stmt:
        child = self.first(node)
        return ast.Return(self.value(child) if child else None)

    def raising(self, node: Node) -> ast.stmt:
        return ast.Raise(self.other(node))

    def breaking(self, node: Node) -> ast.stmt:
        return ast.Break()


def assigned(target: ast.expr, value: ast.expr) -> ast.expr:
    return Block([ast.Assign([target], value)])
