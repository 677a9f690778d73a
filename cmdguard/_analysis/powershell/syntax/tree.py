"""PowerShell's syntax tree. Every span counts characters of the text that was given to `parse`."""

from __future__ import annotations

from cmdguard._core.record import NamedTuple


class Text(NamedTuple):
    """A string after quote removal. A bare one is a command's word that does not start with a quote."""

    text: str
    bare: bool = False


class Number(NamedTuple):
    text: str


class Variable(NamedTuple):
    """`$name`, `${name}`, `$env:NAME` or, splatted, `@name`."""

    name: str
    splatted: bool = False


class Interpolated(NamedTuple):
    """`"$HOME\\x"`, or the same without the quotes as a command's word."""

    parts: tuple[Expression, ...]


class Group(NamedTuple):
    """`(pipeline)`, `$(statements)` or `@(statements)`, by its opener."""

    opener: str
    body: Block
    start: int
    end: int


class Array(NamedTuple):
    items: tuple[Expression, ...]


class Hashtable(NamedTuple):
    entries: tuple[tuple[Expression, Statement], ...]


class Declared(NamedTuple):
    """One parameter of `param(...)`: `[Parameter(Mandatory)][string]$Path = '.'`."""

    name: str
    attributes: tuple[TypeName, ...]
    default: Expression | None


class ScriptBlock(NamedTuple):
    """`{ param($a) body }`, or a whole script. `process` runs for each input, between `body` and `last`."""

    parameters: tuple[Declared, ...]
    body: Block
    process: Block | None
    last: Block
    start: int
    end: int


class TypeName(NamedTuple):
    """`[IO.File]`, or an attribute such as `[Alias('p')]`."""

    name: str
    arguments: tuple[Expression, ...] = ()


class Cast(NamedTuple):
    type: TypeName
    operand: Expression


class Member(NamedTuple):
    """`target.name` or `[type]::name`; with arguments, a method's call."""

    target: Expression
    name: Expression
    arguments: tuple[Expression, ...] | None
    start: int
    end: int


class Index(NamedTuple):
    target: Expression
    position: Expression
    start: int
    end: int


class Unary(NamedTuple):
    """Operators are in lower case, with a plain dash."""

    operator: str
    operand: Expression


class Binary(NamedTuple):
    operator: str
    left: Expression
    right: Expression
    start: int
    end: int


class Ternary(NamedTuple):
    condition: Expression
    then: Expression
    otherwise: Expression


Expression = (Text | Number | Variable | Interpolated | Group | Array | Hashtable | ScriptBlock) | (
    TypeName | Cast | Member | Index | Unary | Binary | Ternary
)


class Element(NamedTuple):
    """One word of a command: `value`, `-parameter` or `-parameter:value`."""

    parameter: str
    value: Expression | None
    start: int
    end: int


class Redirect(NamedTuple):
    """`2>> target`. A merge such as `2>&1` has no target."""

    stream: str
    append: bool
    target: Element | None


class Command(NamedTuple):
    """`name arguments`, or the same after the operator `&` or `.`. After `--%` comes one verbatim word."""

    operator: str
    elements: tuple[Element, ...]
    redirects: tuple[Redirect, ...]
    start: int
    end: int


class Evaluated(NamedTuple):
    """An expression as a pipeline's first stage."""

    expression: Expression
    redirects: tuple[Redirect, ...]
    start: int
    end: int


class Pipeline(NamedTuple):
    stages: tuple[Command | Evaluated, ...]


class Chain(NamedTuple):
    """`first && a || b`."""

    first: Pipeline
    rest: tuple[tuple[str, Pipeline], ...]


class Assignment(NamedTuple):
    target: Expression
    operator: str
    value: Statement
    start: int
    end: int


class If(NamedTuple):
    clauses: tuple[tuple[Statement, Block], ...]
    otherwise: Block


class Loop(NamedTuple):
    """`while`, `for` or `do`. `header` runs once, and `step` after each round."""

    keyword: str
    header: Block
    condition: Block
    body: Block
    step: Block


class ForEach(NamedTuple):
    variable: str
    items: Statement
    body: Block


class Switch(NamedTuple):
    options: tuple[str, ...]
    subject: Statement
    clauses: tuple[tuple[Expression, Block], ...]


class Try(NamedTuple):
    body: Block
    handlers: tuple[Block, ...]
    last: Block


class Function(NamedTuple):
    name: str
    block: ScriptBlock


class Jump(NamedTuple):
    """`return`, `exit`, `throw`, `break` or `continue`."""

    keyword: str
    value: Statement | None


class Definition(NamedTuple):
    """A `class`, `enum`, `using`, `trap` or `data` statement, with the code in it that may run some time."""

    keyword: str
    body: Block


class Unreadable(NamedTuple):
    """What PowerShell would reject. It stands only at the top of a script."""

    problem: str
    start: int
    end: int


Statement = (Pipeline | Chain | Assignment | If | Loop | ForEach | Switch | Try) | (
    Function | Jump | Definition | Unreadable
)
Block = tuple[Statement, ...]
