"""A script's own functions. One is read where it is called or, if it is only handed on, at the end."""

from __future__ import annotations

import ast
import re

from cmdguard._analysis.languages.scripts.syntax.nodes import Definition, Script
from cmdguard._analysis.languages.scripts.walk.choices import each_choice, either
from cmdguard._analysis.languages.scripts.walk.flow import GOES_ON, LEFT_PROCESS
from cmdguard._analysis.languages.scripts.walk.loops import Loops
from cmdguard._analysis.languages.scripts.walk.scopes import Function, Scope
from cmdguard._analysis.languages.scripts.walk.terms import NOTHING, Term, sequence, skipped, vague
from cmdguard._analysis.languages.scripts.walk.writes import is_local_in_ruby, keeps_its_names
from cmdguard._analysis.scanners import Context
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.values import known

_MOST_NESTED_CALLS = 12
# The language or a test runner calls these without naming them.
_HOOKS = ("__", "constructor", "initialize")
_TESTS = ("test", "setUp", "tearDown", "setup", "teardown")
# Any other decorator may hand its function to a framework.
_INERT_DECORATORS = """staticmethod classmethod property setter cached_property cache lru_cache wraps
    contextmanager asynccontextmanager abstractmethod overload override""".split()


class Functions(Loops):
    def __init__(self, language: str, context: Context, script: Script, size: int) -> None:
        super().__init__(language, context, script, size)
        self.waiting: dict[
            str, list[Function]
        ] = {}  # By the name that would call them; a method's is ".name".
        self.heard = {""}
        self.methods: dict[str, Function] = {}  # By "Class.name".
        self.mentioned: list[Function] = []
        self.commands: list[tuple[set[str], Function]] = []  # click's and Typer's, with their names.
        self.entered: set[Definition] = set()
        self.read_whole: set[Definition] = set()  # No branch of them was ruled out by their arguments.
        self.acting: set[Definition] = set()  # Those in which a step hung on a value.
        self.put_off: list[tuple[Function, list[Term], dict[str, Term]]] = []  # Calls nested too deep.
        self.calling: list[Definition] = []
        self.enclosing_class: tuple[ast.ClassDef, Scope] | None = None

    def hear(self, name: str) -> None:
        self.heard.add(name)
        self.mentioned += self.waiting.pop(name, ())

    def wait_for(self, name: str, function: Function) -> None:
        if name in self.heard:
            self.mentioned.append(function)
        else:
            self.waiting.setdefault(name, []).append(function)

    def hear_any(self, word: Term) -> None:
        """A function or method that is called by a string. If that is unknown, it may be any."""
        for one in each_choice(word):
            name = known(one.value)
            for key in [*self.waiting] if name is None else (name, "." + name):
                self.hear(key)

    def bound(self, function: Function, receiver: Term, args: list[Term]) -> list[Term]:
        """The arguments of a method, with Python's `self`."""
        is_static = "staticmethod" in map(_last_name, getattr(function.node, "decorator_list", ()))
        return [receiver, *args] if self.language == "python" and not is_static else args

    def mention(self, term: Term) -> Term:
        """The term is handed on, and so may any function in it be called."""
        for one in each_choice(term):
            parts = one.fields.values() if one.fields and not one.name else ()
            self.mentioned += [part.payload for part in (one, *parts) if isinstance(part.payload, Function)]
        return term

    def finish(self) -> None:
        words = {known(word) for word in self.library.context.argv}
        chosen = [function for names, function in self.commands if names & words]
        if None in words or not (chosen or "--help" in words):
            chosen = [function for _, function in self.commands]
        self.mentioned += chosen
        self.is_deferred = True
        while self.put_off or self.mentioned:
            self.end = GOES_ON
            if self.put_off:
                self.enter(*self.put_off.pop())
            elif (function := self.mentioned.pop()).node not in self.read_whole:
                self.read_whole.add(function.node)
                self.entered.discard(function.node)
                self.enter(function, [], {})

    def enter(
        self, function: Function, args: list[Term], keywords: dict[str, Term], is_exact: bool = False
    ) -> Term:
        """Read a function's body. With `is_exact`, what is not among these arguments was not passed."""
        node, closure = function
        if node in self.calling:
            self.mentioned.append(function)
            return vague(UNKNOWN_NAME, *args)
        if self.steps_left < 0 and node in self.entered:
            self.library.is_cut_short |= node in self.acting
            self.mentioned.append(function)
            return skipped(*args)
        if len(self.calling) > _MOST_NESTED_CALLS:
            self.put_off.append((function, args, keywords))
            return skipped(*args)
        uses, ruled_out = self.library.uses, self.ruled_out
        self.entered.add(node)
        self.calling.append(node)
        saved = self.scope, self.returned, self.library.is_picking, self.has_left, self.loop, self.breaks
        self.scope, self.returned, self.loop, self.breaks = Scope(closure, is_function=True), [], None, []
        end, self.end = self.end, GOES_ON
        self.bind(node.args, args, keywords, is_exact)
        last = self.block(node.body) if isinstance(node.body, list) else self.visit(node.body)
        has_value = self.language in ("ruby", "perl") or isinstance(node, ast.Lambda)
        results = self.returned if self.end else [*self.returned, last if has_value else NOTHING]
        # A generator or coroutine does not run when it is called, and in JavaScript any function may be one.
        ends_all = self.end == LEFT_PROCESS and not self.returned and is_exact and not self.breaks
        self.end = LEFT_PROCESS if ends_all and self.language != "javascript" and not _is_lazy(node) else end
        is_definite = is_exact and not (self.forks or self.rounds or self.is_deferred or self.returned[1:])
        for name, term in self.outer_changes(node).items():
            if (before := closure.find(name)) or name in self.scope.shared:
                closure.names[name] = (
                    term if is_definite or term.items is not None else either([before or NOTHING, term])
                )
        self.scope, self.returned, self.library.is_picking, self.has_left, self.loop, self.breaks = saved
        self.calling.pop()
        if self.library.uses > uses:
            self.acting.add(node)
        if self.ruled_out == ruled_out:
            self.read_whole.add(node)
        return either(results)

    def bind(self, spec: ast.arguments, args: list[Term], keywords: dict[str, Term], is_exact: bool) -> None:
        names = [arg.arg for arg in spec.posonlyargs + spec.args]
        given = dict(zip(names, args, strict=False)) | keywords
        defaults: dict[str, ast.expr | None] = dict(zip(names[::-1], spec.defaults[::-1], strict=False))
        defaults |= {arg.arg: default for arg, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True)}
        for name in names + [arg.arg for arg in (*spec.kwonlyargs, spec.kwarg) if arg]:
            term = given.get(name)
            is_absent = term is None or (term.name == "<none>" and self.language == "javascript")
            if is_absent and defaults.get(name):
                term = self.visit(defaults[name]) if is_exact else None
            self.scope.names[name] = self.stored(term) if term else vague(name)
        if spec.vararg:
            self.scope.names[spec.vararg.arg] = sequence(args[len(names) :]) if is_exact or args else vague()
        self.scope.own.update(self.scope.names)

    def outer_changes(self, node: Definition) -> dict[str, Term]:
        changes = self.scope.changes()
        if not keeps_its_names(node, self.language):
            return changes
        if self.language == "ruby":
            return {name: term for name, term in changes.items() if not is_local_in_ruby(name)}
        return {name: term for name, term in changes.items() if name in self.scope.shared}

    def on_Global(self, node: ast.Global) -> None:
        self.scope.function().shared.update(node.names)

    on_Nonlocal = on_Global

    def on_Lambda(self, node: Definition) -> Term:
        return vague(name="<function>")._replace(payload=Function(node, self.scope))

    def on_FunctionDef(self, node: ast.FunctionDef) -> Term:
        term, function = self.on_Lambda(node), Function(node, self.scope)
        if not node.name:
            return term
        owner, scope = self.enclosing_class or (None, None)
        owner = owner if scope is self.scope else None
        if owner is None or self.language in ("python", "ruby"):
            self.scope.names[node.name] = term
        decorators = [one for one in node.decorator_list if _last_name(one) not in _INERT_DECORATORS]
        if command := next((one for one in decorators if _is_subcommand(one)), None):
            self.commands.append((_command_names(command, node.name), function))
        elif decorators or (owner and owner.bases and node.name.startswith(_TESTS)):
            self.mentioned.append(function)
        elif owner and (node.name.startswith(_HOOKS) or (owner.bases and node.name == "run")):
            self.wait_for(owner.name, function)
        elif node.name in ("__end__", "DESTROY"):
            self.mentioned.append(function)
        elif node.name.startswith(_TESTS):
            self.wait_for("pytest", function)
        self.wait_for("." + node.name if owner else node.name, function)
        if owner and not decorators:
            self.methods[f"{owner.name}.{node.name}"] = function
        return term

    on_AsyncFunctionDef = on_FunctionDef

    def on_ClassDef(self, node: ast.ClassDef) -> Term:
        for base in (*node.bases, *node.decorator_list):
            self.visit(base)
        outer, self.scope = self.scope, Scope(self.scope)
        saved, self.enclosing_class = self.enclosing_class, (node, self.scope)
        self.block(node.body)
        inner, fields = self.scope, dict(self.scope.names)
        if self.language == "python":  # Methods do not see the names of their class.
            self.scope.names, fields = {}, {}
        self.scope, self.enclosing_class = outer, saved
        outer.names[node.name] = vague(node.name, name=node.name)._replace(fields=fields or None)
        if self.language == "php":
            inner.names["self"] = inner.names["static"] = outer.names[node.name]
        return outer.names[node.name]


def _is_lazy(node: Definition) -> bool:
    if isinstance(node, ast.AsyncFunctionDef) or getattr(node, "decorator_list", None):
        return True
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node))


def _last_name(node: ast.expr) -> str:
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _is_subcommand(decorator: ast.expr) -> bool:
    """`@cli.command()`, but not `@click.command()`, which is the whole program."""
    callee = decorator.func if isinstance(decorator, ast.Call) else decorator
    return (
        isinstance(callee, ast.Attribute) and callee.attr == "command" and _last_name(callee.value) != "click"
    )


def _command_names(decorator: ast.expr, function: str) -> set[str]:
    dashed = function.lower().replace("_", "-")
    given = {str(part.value) for part in ast.walk(decorator) if isinstance(part, ast.Constant)}
    return given | {function, dashed, re.sub("-(command|cmd)$", "", dashed)}
