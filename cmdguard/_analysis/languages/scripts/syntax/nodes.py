"""What the other languages need beyond Python's own nodes, and short ways to build those."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from cmdguard._core.record import NamedTuple

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Script(NamedTuple):
    body: list[ast.stmt]
    span: Callable[[ast.Call], tuple[int, int]]  # Where a call stands in the source, in characters.
    error: int | None = None  # Where it first fails to parse.


class Block(ast.expr):
    """Statements where a value is wanted. It has the value of the last."""

    _fields = ("body",)

    def __init__(self, body: list[ast.stmt]) -> None:
        self.body = body


class Enclosure(Block):
    """A block with names of its own, which a `break` leaves."""


class Other(ast.expr):
    """A construct that means nothing to us. Its parts may run, and its value is unknown."""

    _fields = ("parts",)

    def __init__(self, *parts: ast.expr) -> None:
        self.parts = list(parts)


class Label(ast.stmt):
    """A place that a `goto` may reach."""


class Coalesce(ast.Or):
    """`??`, which passes over only a value that is missing."""


def name(identifier: str) -> ast.Name:
    return ast.Name(identifier, ast.Load())


def attribute(owner: ast.expr, field: str) -> ast.Attribute:
    return ast.Attribute(owner, field, ast.Load())


def subscript(owner: ast.expr, index: ast.expr) -> ast.Subscript:
    return ast.Subscript(owner, index, ast.Load())


def listed(items: list[ast.expr]) -> ast.List:
    return ast.List(items, ast.Load())


def starred(value: ast.expr) -> ast.Starred:
    return ast.Starred(value, ast.Load())


def negated(test: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), test)


def declaration(target: ast.expr, value: ast.expr | None, *, in_block: bool = True) -> ast.AnnAssign:
    """`let` or `my`; or, for the whole function, `var`. Unlike Python's, the target may be a pattern."""
    return ast.AnnAssign(target, Other(), value, in_block)  # type: ignore[call-overload,no-any-return]


def function(
    identifier: str, body: list[ast.stmt], parameters: Sequence[tuple[ast.expr, ast.expr | None]] = ()
) -> ast.FunctionDef:
    """A parameter is a name, a starred name or a pattern, with its default."""
    arguments = ast.arguments([], [], None, [], [], None, [])
    unpacking: list[ast.stmt] = []
    for target, default in parameters:
        if isinstance(target, ast.Starred) and isinstance(target.value, ast.Name):
            arguments.vararg = ast.arg(target.value.id)
            continue
        label = target.id if isinstance(target, ast.Name) else f"<parameter {len(arguments.args)}>"
        arguments.args.append(ast.arg(label))
        if default or arguments.defaults:
            arguments.defaults.append(default or Other())
        if not isinstance(target, ast.Name):
            unpacking.append(declaration(target, name(label)))
    return ast.FunctionDef(name=identifier, args=arguments, body=unpacking + body, decorator_list=[])


def class_of(identifier: str, bases: list[ast.expr], body: list[ast.stmt]) -> ast.ClassDef:
    return ast.ClassDef(name=identifier, bases=bases, keywords=[], body=body, decorator_list=[])


def attempt(body: list[ast.stmt], handlers: list[list[ast.stmt]], last: list[ast.stmt]) -> ast.Try:
    return ast.Try(body, [ast.ExceptHandler(None, None, handler) for handler in handlers], [], last)


def chain(arms: Sequence[tuple[ast.expr, list[ast.stmt]]], otherwise: list[ast.stmt]) -> Block:
    """`if`, any number of `else if`, and `else`."""
    for test, body in reversed(arms):
        otherwise = [ast.If(test, body, otherwise)]
    return Block(otherwise)


def choice(subject: ast.expr, cases: Sequence[tuple[list[ast.expr], list[ast.stmt]]]) -> Block:
    """The first case that has the subject among its values; else the one that has no values."""
    held = name("<subject>")
    arms = [(ast.Compare(held, [ast.In()], [listed(values)]), body) for values, body in cases if values]
    otherwise = [statement for values, body in cases if not values for statement in body]
    return Block([declaration(held, subject), *chain(arms, otherwise).body])


def switch(subject: ast.expr, cases: list[tuple[ast.expr | None, list[ast.stmt]]]) -> Enclosure:
    """C's `switch`, in which a case runs on into the next."""
    if not all(_leaves(body) for _, body in cases[:-1] if body):
        return Enclosure([ast.If(Other(subject), body, []) for _, body in cases])
    groups: list[tuple[list[ast.expr], list[ast.stmt]]] = []
    labels: list[ast.expr | None] = []
    for label, body in cases:
        labels.append(label)
        if body:
            groups.append(([] if None in labels else [value for value in labels if value], body))
            labels = []
    return Enclosure(choice(subject, groups).body)


def _leaves(body: list[ast.stmt]) -> bool:
    last = body[-1] if body else None
    if isinstance(last, ast.Expr) and isinstance(last.value, Block):
        return _leaves(last.value.body)
    if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call):
        callee = last.value.func
        return (callee.attr if isinstance(callee, ast.Attribute) else getattr(callee, "id", "")) == "exit"
    return isinstance(last, ast.Break | ast.Continue | ast.Return | ast.Raise)
