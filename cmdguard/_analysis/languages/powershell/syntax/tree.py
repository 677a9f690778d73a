"""PowerShell's syntax tree. Every span counts characters of the text that was given to `parse`."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from typing import Self, dataclass_transform

    @dataclass_transform()
    class Node:
        """mypy compares tuples by their structure, which never ends for a recursive union of this size."""

        def _replace(self, **changes: object) -> Self: ...

else:
    Node = NamedTuple


class Text(Node):
    """A string after quote removal. A bare one is a command's word that does not start with a quote."""

    text: str
    bare: bool = False


class Number(Node):
    text: str


class Variable(Node):
    """`$name`, `${name}`, `$env:NAME` or, splatted, `@name`."""

    name: str
    splatted: bool = False


class Interpolated(Node):
    """`"$HOME\\x"`, or the same without the quotes as a command's word."""

    parts: tuple[Expression, ...]


class Group(Node):
    """`(pipeline)`, `$(statements)` or `@(statements)`, by its opener."""

    opener: str
    body: Block
    start: int
    end: int


class Array(Node):
    items: tuple[Expression, ...]


class Hashtable(Node):
    entries: tuple[tuple[Expression, Statement], ...]


class Declared(Node):
    """One parameter of `param(...)`: `[Parameter(Mandatory)][string]$Path = '.'`."""

    name: str
    attributes: tuple[TypeName, ...]
    default: Expression | None


class ScriptBlock(Node):
    """`{ param($a) body }`, or a whole script. `process` runs for each input, between `body` and `last`."""

    parameters: tuple[Declared, ...]
    body: Block
    process: Block | None
    last: Block
    start: int
    end: int


class TypeName(Node):
    """`[IO.File]`, or an attribute such as `[Alias('p')]`."""

    name: str
    arguments: tuple[Expression, ...] = ()


class Cast(Node):
    type: TypeName
    operand: Expression


class Member(Node):
    """`target.name` or `[type]::name`; with arguments, a method's call."""

    target: Expression
    name: Expression
    arguments: tuple[Expression, ...] | None
    start: int
    end: int


class Index(Node):
    target: Expression
    position: Expression
    start: int
    end: int


class Unary(Node):
    """Operators are in lower case, with a plain dash."""

    operator: str
    operand: Expression


class Binary(Node):
    operator: str
    left: Expression
    right: Expression
    start: int
    end: int


class Ternary(Node):
    condition: Expression
    then: Expression
    otherwise: Expression


Expression = (Text | Number | Variable | Interpolated | Group | Array | Hashtable | ScriptBlock) | (
    TypeName | Cast | Member | Index | Unary | Binary | Ternary
)


class Element(Node):
    """One word of a command: `value`, `-parameter` or `-parameter:value`."""

    parameter: str
    value: Expression | None
    start: int
    end: int


class Redirect(Node):
    """`2>> target`. A merge such as `2>&1` has no target."""

    stream: str
    append: bool
    target: Element | None


class Command(Node):
    """`name arguments`, or the same after the operator `&` or `.`. After `--%` comes one verbatim word."""

    operator: str
    elements: tuple[Element, ...]
    redirects: tuple[Redirect, ...]
    start: int
    end: int


class Evaluated(Node):
    """An expression as a pipeline's first stage."""

    expression: Expression
    redirects: tuple[Redirect, ...]
    start: int
    end: int


class Pipeline(Node):
    stages: tuple[Command | Evaluated, ...]


class Chain(Node):
    """`first && a || b`."""

    first: Pipeline
    rest: tuple[tuple[str, Pipeline], ...]


class Assignment(Node):
    target: Expression
    operator: str
    value: Statement
    start: int
    end: int


class If(Node):
    clauses: tuple[tuple[Statement, Block], ...]
    otherwise: Block


class Loop(Node):
    """`while`, `for` or `do`. `header` runs once, and `step` after each round."""

    keyword: str
    header: Block
    condition: Block
    body: Block
    step: Block


class ForEach(Node):
    variable: str
    items: Statement
    body: Block


class Switch(Node):
    options: tuple[str, ...]
    subject: Statement
    clauses: tuple[tuple[Expression, Block], ...]


class Try(Node):
    body: Block
    handlers: tuple[Block, ...]
    last: Block


class Function(Node):
    name: str
    block: ScriptBlock


class Jump(Node):
    """`return`, `exit`, `throw`, `break` or `continue`."""

    keyword: str
    value: Statement | None


class Definition(Node):
    """A `class`, `enum`, `using`, `trap` or `data` statement, with the code in it that may run some time."""

    keyword: str
    body: Block


class Unreadable(Node):
    """What PowerShell would reject. It stands only at the top of a script."""

    problem: str
    start: int
    end: int


Statement = (Pipeline | Chain | Assignment | If | Loop | ForEach | Switch | Try) | (
    Function | Jump | Definition | Unreadable
)
Block = tuple[Statement, ...]


def lone_expression(statement: Statement) -> Expression | None:
    """The expression, if the statement is nothing more."""
    if isinstance(statement, Pipeline) and len(statement.stages) == 1:
        stage = statement.stages[0]
        return stage.expression if isinstance(stage, Evaluated) and not stage.redirects else None
    return None
