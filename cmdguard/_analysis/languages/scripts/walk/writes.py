"""Where a script writes its names. The walk reads code once, so it must know what may change behind it."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Sequence

from cmdguard._analysis.languages.scripts.syntax.nodes import Definition

GROWING = ("append", "add", "push", "extend")
CHANGING = "remove discard pop insert clear shift unshift splice delete update sort reverse".split()
_IDLE = {ast.Constant, ast.Load, ast.Store}
_LEAVES = {ast.Name, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda}
_WRITERS = {
    ast.arg,
    ast.Assign,
    ast.Delete,
    ast.AnnAssign,
    ast.AugAssign,
    ast.NamedExpr,
    ast.For,
    ast.AsyncFor,
}


class Writes:
    def __init__(self, body: Sequence[ast.AST], language: str) -> None:
        self.repeated: set[str] = set()  # Written in more than one place.
        self.shared: set[str] = set()  # Written by a function that they do not belong to.
        places: Counter[str] = Counter()
        writers: Counter[str] = Counter()
        borrowed: set[str] = set()
        waiting: list[tuple[Sequence[ast.AST], Definition | None]] = [(body, None)]
        while waiting:
            nodes, function = waiting.pop()
            written: set[str] = set()
            own: set[str] = set()
            for node in _within(nodes):
                if type(node) is ast.Name:
                    continue
                if isinstance(node, Definition):
                    waiting.append(([*ast.iter_child_nodes(node)], node))
                elif isinstance(node, ast.Global | ast.Nonlocal):
                    self.shared.update(node.names)
                elif names := _written_by(node):
                    places.update(names)
                    written.update(names)
                    own.update(names if isinstance(node, ast.AnnAssign | ast.arg) else ())
            writers.update(written)
            if function and not keeps_its_names(function, language):
                borrowed |= written - own
            elif function and language == "ruby":
                borrowed |= {name for name in written if not is_local_in_ruby(name)}
        self.repeated.update(name for name, count in places.items() if count > 1)
        self.shared.update(name for name in borrowed if writers[name] > 1)


def keeps_its_names(function: Definition, language: str) -> bool:
    """Whether an assignment in the function makes a name of its own."""
    return language in ("python", "php") or (language == "ruby" and bool(getattr(function, "name", "")))


def is_local_in_ruby(name: str) -> bool:
    return name[:1].islower() or name[:1] == "_"


def written_in(nodes: Sequence[ast.AST]) -> set[str]:
    return {name for node in _within(nodes) for name in _written_by(node)}


def _within(nodes: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """All the nodes but those inside functions. `ast.walk` would take three times as long."""
    waiting: list[object] = list(nodes)
    while waiting:
        node = waiting.pop()
        if type(node) is list:
            waiting += node
        elif isinstance(node, ast.AST) and type(node) not in _IDLE:
            yield node
            if type(node) not in _LEAVES:
                waiting += [getattr(node, field, None) for field in node._fields]


def _written_by(node: ast.AST) -> list[str]:
    if type(node) not in _WRITERS and type(node) is not ast.Call:
        return []
    targets: list[ast.expr] = []
    if isinstance(node, ast.arg):
        return [node.arg]
    if isinstance(node, ast.Assign | ast.Delete):
        targets = node.targets
    elif isinstance(node, ast.AnnAssign | ast.AugAssign | ast.NamedExpr | ast.For | ast.AsyncFor):
        targets = [node.target]
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        targets = [node.func.value] if node.func.attr in GROWING or node.func.attr in CHANGING else []
    return [part.id for part in _within(targets) if isinstance(part, ast.Name)] if targets else []
