"""Calls in a script: those of its own functions are followed, and the rest go to the library."""

from __future__ import annotations

import ast

from cmdguard._analysis.embedded.context import Context, Found
from cmdguard._analysis.embedded.pure import Call
from cmdguard._analysis.embedded.scopes import Names, Scope
from cmdguard._analysis.embedded.terms import (
    NOTHING,
    Term,
    as_item,
    blurred,
    sequence,
    skipped,
    spread,
    unread,
    vague,
)
from cmdguard._core.model import UNKNOWN_NAME, LimitExceeded, Opaque
from cmdguard._core.values import known

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_MOST_NESTED_CALLS = 12
_LOOPS = ("forEach", "map", "flatMap", "each", "each_with_index")
_GROWING = ("append", "add", "push", "extend")
_CHANGING = ("remove", "discard", "pop", "insert", "clear", "shift", "unshift", "splice", "delete", "update")
_PARTS = "get group search match findall splitlines readline hexdigest digest len".split()


class Calls(Names):
    def __init__(self, language: str, context: Context, size: int) -> None:
        super().__init__(language, context, size)
        self.uncalled: dict[str, list[Term]] = {}  # Functions by name, until something mentions them.
        self.mentioned: list[Term] = []
        self.entered: set[Definition] = set()
        self.acting: set[Definition] = set()  # Those in which a step hung on a value.
        self.put_off: list[tuple[Term, list[Term], dict[str, Term]]] = []  # Calls nested too deep.
        self.calling: list[Definition] = []
        self.returned: list[Term] = []

    def scan(self, tree: ast.Module) -> Found:
        self.block(tree.body)
        while self.put_off or self.mentioned:
            if self.put_off:
                self.enter(*self.put_off.pop())
            elif (function := self.mentioned.pop()).payload[0] not in self.entered:
                self.enter(function, [], {})
        if not self.library.is_cut_short:
            return self.library.found
        problem = f"more loops and calls in {self.language} code than can be followed"
        if not self.library.context.file:
            raise LimitExceeded(problem)
        return [*self.library.found, (0, 0, Opaque("unread-script", problem))]

    def enter(self, function: Term, args: list[Term], keywords: dict[str, Term]) -> Term:
        """Read a local function's body with these arguments."""
        node, closure = function.payload
        if node in self.calling:
            return vague(UNKNOWN_NAME, *args)
        if self.steps_left < 0 and node in self.entered:
            self.library.is_cut_short |= node in self.acting
            return skipped(*args)
        if len(self.calling) > _MOST_NESTED_CALLS:
            self.put_off.append((function, args, keywords))
            return skipped(*args)
        uses = self.library.uses
        self.entered.add(node)
        self.calling.append(node)
        saved = self.scope, self.returned, self.library.is_picking, self.has_left
        self.scope, self.returned = Scope(closure), []
        names = [arg.arg for arg in node.args.posonlyargs + node.args.args]
        given = dict(zip(names, args, strict=False)) | keywords
        defaults = dict(zip(names[::-1], node.args.defaults[::-1], strict=False))
        for name in names + [arg.arg for arg in (*node.args.kwonlyargs, node.args.kwarg) if arg]:
            default = self.visit(defaults[name]) if name in defaults and function.name == "<called>" else None
            self.scope[name] = given.get(name) or default or vague(name)
        if node.args.vararg:
            rest = sequence(args[len(names) :]) if function.name == "<called>" else vague()
            self.scope[node.args.vararg.arg] = rest
        self.scope.own.update(self.scope)
        last = self.block(node.body) if isinstance(node.body, list) else self.visit(node.body)
        results = self.returned or [last]
        for name in self.scope.shared if self.language == "python" else self.scope.keys() - self.scope.own:
            if name in self.scope and (self.language == "python" or closure.find(name)):
                closure.merge(name, self.scope[name])
        self.scope, self.returned, self.library.is_picking, self.has_left = saved
        self.calling.pop()
        if self.library.uses > uses:
            self.acting.add(node)
        return results[0] if len(results) == 1 else vague(UNKNOWN_NAME, *results)

    def apply(self, function: Term, call: Call, receiver: Term | None = None) -> Term:
        if function.name == "<function>":
            return self.enter(function._replace(name="<called>"), call.args, call.options)
        name = function.name.replace("Sync", "")
        if self.language == "perl" and "." not in name:
            name = name.rpartition("::")[2]
        method = "." + name.rpartition(".")[2]
        meaning = self.meanings.get(name)
        if receiver is not None and (name.startswith(("<", ".")) if meaning else method in self.meanings):
            meaning, call = meaning or self.meanings[method], call._replace(args=[receiver, *call.args])
        for arg in call.args[1 if call.args[1:] else 0 :]:
            if arg.fields and self.language != "python":
                call = call._replace(options=call.options | arg.fields)
        call = call._replace(name=name)
        if meaning == "attribute":
            return self.member(call.arg(0), known(call.arg(1).value))
        result: Term | None = getattr(self.library, meaning)(call) if meaning else None
        if result is None:
            # `client.collection("users")` is named for its collection.
            part = known(call.arg(0).value) if method.lower().endswith(("collection", "db")) else None
            result = vague(
                f"{name.lstrip('.')}()", function, call.result(), name=f"{name}.{part}" if part else name
            )
            if method[1:] in _PARTS:
                result = result._replace(value=unread(result.value))
        return result

    def on_Call(self, node: ast.Call) -> Term:
        receiver, method = None, ""
        if isinstance(node.func, ast.Attribute):
            receiver, method = self.visit(node.func.value), node.func.attr
            self.mentioned += self.uncalled.pop(method, ())
            function = self.member(receiver, method)
            if function.name != "<function>" and not function.name.endswith(method) and not node.args:
                return function  # Ruby does not tell a property from a call.
        else:
            function = self.visit(node.func)
        args = self.elements(node.args)
        keywords = {keyword.arg or "": self.visit(keyword.value) for keyword in node.keywords}
        call = Call("", args, keywords, (node.col_offset, node.end_col_offset or 0))
        if receiver is not None and isinstance(node.func, ast.Attribute):
            if method in _LOOPS and args:
                return sequence(self.apply(args[-1], call._replace(args=[i])) for i in self.each(receiver))
            if method in _GROWING + _CHANGING and isinstance(node.func.value, ast.Name):
                self.change(node.func.value, receiver, method, args)
        if function.name == "shift":
            name = "@_" if self.calling else "@ARGV"
            items = self.visit(ast.Name(name, ast.Load())).items or (NOTHING,)
            self.scope[name] = sequence(items[1:])
            return items[0]
        folder = self.library.folder
        result = self.apply(function, call, receiver)
        for callback in [*args, *keywords.values()] if function.name != "<function>" else ():
            if callback.name == "<function>" or (method == "then" and callback.name in self.meanings):
                given = receiver if receiver is not None and method == "then" else result
                given = as_item(vague()) if function.name.endswith(("filter", "select", "grep")) else given
                if callback.name == "<function>":
                    is_node_style = function.name.startswith("fs.")
                    returned = self.enter(callback, [NOTHING, given] if is_node_style else [given], {})
                else:
                    returned = self.apply(callback, call._replace(args=[given]))
                result, self.library.folder = returned if method == "then" else result, folder
        return result

    def on_Lambda(self, node: Definition) -> Term:
        return vague(name="<function>")._replace(payload=(node, self.scope))

    def on_FunctionDef(self, node: ast.FunctionDef) -> Term:
        function = self.on_Lambda(node)
        if node.name:
            self.scope[node.name] = function
            # A framework may call these without naming them.
            is_hook = node.name.startswith(("__", "test", "setUp", "tearDown", "constructor", "initialize"))
            (
                self.mentioned if node.decorator_list or is_hook else self.uncalled.setdefault(node.name, [])
            ).append(function)
        return function

    def change(self, target: ast.Name, before: Term, method: str, args: list[Term]) -> None:
        if before.items is not None and method in _GROWING and self.steps_left < 0:
            self.assign(target, skipped(before, *args))
        elif before.items is not None and method in _GROWING:
            self.steps_left -= len(before.items) // 8
            added = spread(args) if method == "extend" else args
            self.assign(
                target,
                sequence([*before.items, *(map(blurred, added) if self.library.is_picking else added)]),
            )
        elif before.items is not None or before.fields is not None or before.name == "FormData":
            self.assign(target, vague(target.id, before, *args, name=before.name))
