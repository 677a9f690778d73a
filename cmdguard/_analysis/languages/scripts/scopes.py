"""A script's names: their scopes, those that it starts with, and where it writes them."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Sequence

from cmdguard._analysis.languages.scripts.syntax.nodes import Definition
from cmdguard._analysis.languages.scripts.terms import (
    GIVEN,
    UNSURE,
    Term,
    constant,
    halves_of,
    sequence,
    text,
)
from cmdguard._analysis.scanners import Surroundings
from cmdguard._core.record import NamedTuple
from cmdguard._core.values import is_certain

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


class Namespace:
    def __init__(self, outer: Namespace | None = None, *, is_function: bool = False) -> None:
        self.outer = outer
        self.is_function = is_function
        self.names: dict[str, Term] = {}
        self.own: set[str] = set()  # Declared here, so that an outer name is hidden and not changed.
        self.shared: set[str] = set()  # `global` and `nonlocal`.

    def find(self, name: str) -> Term | None:
        scope: Namespace | None = self
        while scope is not None and name not in scope.names:
            scope = scope.outer
        return None if scope is None else scope.names[name]

    def function(self) -> Namespace:
        return self if self.is_function or self.outer is None else self.outer.function()

    def changes(self) -> dict[str, Term]:
        """What was assigned here to the names of outer scopes."""
        return {name: term for name, term in self.names.items() if name not in self.own}


class Function(NamedTuple):
    node: Definition
    closure: Namespace

    @property
    def name(self) -> str:
        return "" if isinstance(self.node, ast.Lambda) else self.node.name


def command_line(context: Surroundings, *before: Term) -> Term:
    """An unknown or a glob may be any number of words, so from there on no word's place is sure."""
    words, certainty = [word._replace(certainty=GIVEN) for word in before], GIVEN
    for value in context.argv:
        certainty = certainty if is_certain(value) else UNSURE
        words.append(Term(value)._replace(certainty=certainty))
    return sequence(words, certainty)


def predefined(language: str, context: Surroundings, script: Term) -> dict[str, Term]:
    folder = Term(halves_of(script.value)[0])
    started_as = script if context.file else text("-")
    if language == "python":
        constants = {"sys.executable": "python3", "os.sep": "/", "os.curdir": ".", "os.pardir": ".."}
        return {name: text(value) for name, value in constants.items()} | {
            "__file__": script,
            "__name__": constant("__main__", GIVEN),
            "sys.argv": command_line(context, started_as),
        }
    if language in ("ruby", "perl"):
        names = {"__FILE__": script, "$0": script, "__dir__": folder}
        names |= dict.fromkeys(("$FindBin::Bin", "$FindBin::RealBin"), folder)
        return names | dict.fromkeys(("ARGV", "@ARGV"), command_line(context))
    if language == "php":
        argv = command_line(context, started_as)
        names = {
            "__FILE__": script,
            "__DIR__": folder,
            "DIRECTORY_SEPARATOR": text("/"),
            "PHP_EOL": text("\n"),
        }
        names |= {"PHP_BINARY": text("php"), "$argv": argv, "$_SERVER.argv": argv}
        return names | ({"$argc": constant(len(argv.items or ()), GIVEN)} if argv.certainty == GIVEN else {})
    names = dict.fromkeys(("__filename", "import.meta.filename", "import.meta.url"), script)
    argv = command_line(context, text("node"), script)
    if context.file:
        names |= dict.fromkeys(("__dirname", "import.meta.dirname", "import.meta.dir"), folder)
    else:
        # After `-e` the arguments come second, but after `-`, and in other runtimes, third.
        argv = sequence(
            word._replace(certainty=UNSURE) for word in command_line(context, text("node")).items or ()
        )
    return names | {"process.argv": argv, "Bun.argv": argv, "Deno.args": command_line(context)}


class Writes:
    """The walk reads code once, so it must know what may change behind it."""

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
                    if isinstance(node, ast.AnnAssign | ast.arg):
                        own.update(names)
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
