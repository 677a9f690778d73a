"""One pass over a script's syntax tree, which keeps track of simple names and hands calls to the library.

Both sides of every condition are read. Loops over known lists and calls of local functions are followed
while a budget of steps lasts; after that each is read once, with unknown values. If a step then hangs on
such a value, the scan says that it was cut short.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from cmdguard._embedded import Context, Found
from cmdguard._embedded.library import Library
from cmdguard._embedded.names import meanings
from cmdguard._embedded.pure import Call
from cmdguard._embedded.terms import (
    ITEM,
    NOTHING,
    Term,
    as_item,
    blurred,
    concatenate,
    join_paths,
    sequence,
    skipped,
    split_path,
    spread,
    text,
    unread,
    vague,
)
from cmdguard._model import UNKNOWN_NAME, LimitExceeded, Opaque
from cmdguard._values import known, literal, origins_of

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_SPARE_STEPS_IN_A_FILE, _SPARE_STEPS_INLINE = 20_000, 100_000
_MOST_NESTED_CALLS = 12
_ENVIRONMENTS = ("os.environ", "process.env", "Bun.env", "ENV", "%ENV")
_LOOPS = ("forEach", "map", "flatMap", "each", "each_with_index")
_GROWING = ("append", "add", "push", "extend")
_CHANGING = ("remove", "discard", "pop", "insert", "clear", "shift", "unshift", "splice", "delete", "update")
_PARTS = (
    "get",
    "group",
    "search",
    "match",
    "findall",
    "splitlines",
    "readline",
    "hexdigest",
    "digest",
    "len",
)
# Asking what kind of thing an item is does not pick among the items.
_KIND_TESTS = """exists lexists isdir isfile islink is_dir is_file is_symlink isDirectory isFile existsSync
    exist? directory? file? -e -d -f -l""".split()


class Scope(dict[str, Term]):
    def __init__(self, outer: Scope | None = None) -> None:
        self.outer = outer
        self.own: set[str] = set()  # Declared here, so that an outer name is hidden and not changed.
        self.shared: set[str] = set()  # Python's `global` and `nonlocal`.

    def find(self, name: str) -> Term | None:
        scope: Scope | None = self
        while scope is not None and name not in scope:
            scope = scope.outer
        return None if scope is None else scope[name]

    def merge(self, name: str, term: Term) -> None:
        """The name may or may not have been given this value."""
        before = self.find(name)
        if before is None or before.name == "<none>" or (before.items is not None and term.items is not None):
            self[name] = term
        elif before.value != term.value and term.name != "<none>":
            self[name] = vague(
                name, before, term, name=term.name if term.name == before.name == "<path>" else ""
            )


class Walker:
    def __init__(self, language: str, context: Context, size: int) -> None:
        self.language = language
        self.library = Library(language, context)
        self.meanings = meanings(language)
        self.scope = Scope()
        self.steps_left = (_SPARE_STEPS_IN_A_FILE if context.file else _SPARE_STEPS_INLINE) + size // 2
        self.open_modules = ["builtins", "globalThis", "global"]  # Their names need no prefix.
        self.uncalled: dict[str, list[Term]] = {}  # Functions by name, until something mentions them.
        self.mentioned: list[Term] = []
        self.entered: set[Definition] = set()
        self.acting: set[Definition] = set()  # Those in which a step hung on a value.
        self.put_off: list[tuple[Term, list[Term], dict[str, Term]]] = []  # Calls nested too deep.
        self.calling: list[Definition] = []
        self.returned: list[Term] = []
        self.has_left = False  # A `continue` or the like was met.
        self.predefined = _predefined(language, context, self.library)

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

    def visit(self, node: ast.AST | None) -> Term:
        if node is None:
            return NOTHING
        self.steps_left -= 1
        method = getattr(self, f"on_{type(node).__name__}", None)
        if method is None:
            return vague(UNKNOWN_NAME, *[self.visit(child) for child in ast.iter_child_nodes(node)])
        return method(node) or NOTHING

    def block(self, body: list[ast.stmt]) -> Term:
        for statement in body:
            if isinstance(statement, ast.FunctionDef) and self.language != "python":
                self.visit(statement)
        term = NOTHING
        for statement in body:
            term = self.visit(statement)
        return term

    def maybe(self, *branches: list[ast.stmt], picks: bool = False) -> None:
        """Read code that may not run."""
        outer, was_picking, had_left = self.scope, self.library.is_picking, self.has_left
        scopes, self.has_left = [], False
        for branch in branches:
            self.scope, self.library.is_picking = Scope(outer), was_picking or picks
            self.block(branch)
            scopes.append(self.scope)
        for scope in scopes:
            for name in scope.keys() - scope.own:
                outer.merge(name, blurred(scope[name]) if picks else scope[name])
        self.scope = outer
        self.library.is_picking = was_picking or (self.has_left and (picks or self.library.is_picking))
        self.has_left |= had_left

    def picks(self, test: ast.expr) -> bool:
        """Read a condition, and tell whether it picks among a loop's items."""
        if isinstance(test, ast.BoolOp):
            was_picking, picks = self.library.is_picking, False
            for value in test.values:
                picks |= self.picks(value)
                self.library.is_picking |= picks
            self.library.is_picking = was_picking
            return picks
        if isinstance(test, ast.UnaryOp):
            return self.picks(test.operand)
        term = self.visit(test)
        return ITEM in origins_of(term.value) and term.name.rpartition(".")[2] not in _KIND_TESTS

    def assign(self, target: ast.AST | None, term: Term, *, declare: bool = False) -> None:
        if isinstance(target, ast.Name):
            self.scope[target.id] = term
            if declare:
                self.scope.own.add(target.id)
        elif isinstance(target, ast.List | ast.Tuple):
            items = () if any(isinstance(e, ast.Starred) for e in target.elts) else term.items or ()
            for index, element in enumerate(target.elts):
                item = items[index] if index < len(items) else vague(UNKNOWN_NAME, term)
                self.assign(element, item, declare=declare)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, term, declare=declare)
        elif isinstance(target, ast.Dict):
            for key, value in zip(target.keys, target.values, strict=True):
                self.assign(value, self.member(term, known(self.visit(key).value)), declare=declare)
        elif isinstance(target, ast.Attribute | ast.Subscript):
            owner = self.visit(target.value)
            field = (
                target.attr if isinstance(target, ast.Attribute) else known(self.visit(target.slice).value)
            )
            if owner.name in _ENVIRONMENTS and field:
                self.library.environment[field], self.library.exported[field] = term.value, term
            elif owner.items is not None:
                self.assign(target.value, vague(UNKNOWN_NAME, owner, term))
            elif (
                isinstance(target.value, ast.Name) and owner.payload is None and len(owner.fields or ()) < 256
            ):
                fields = (owner.fields or {}) | {field or "": term}
                self.scope[target.value.id] = vague(target.value.id, owner, term, name=owner.name)._replace(
                    fields=fields
                )

    def member(self, owner: Term, key: str | None) -> Term:
        if owner.fields and key in owner.fields:
            return owner.fields[key]
        if owner.name in _ENVIRONMENTS and key not in ("get", "fetch", "copy"):
            return self.library.variable(key)
        if owner.items is not None and key and key.isdecimal() and len(key) < 9:
            item = owner.items[int(key)] if int(key) < len(owner.items) else NOTHING
            return vague(UNKNOWN_NAME, item) if any(piece.kind == "glob" for piece in item.value) else item
        if owner.name == "<path>" and key in ("parent", "name", "path") and self.language == "python":
            folder, last = split_path(owner.value)
            return {"parent": Term(folder, "<path>"), "name": Term(last), "path": Term(owner.value)}[key]
        if owner.name == "<path>" and key == "parents":
            folders = [owner]
            for _ in range(8):
                folders.append(self.member(folders[-1], "parent"))
            return sequence(folders[1:])
        if key in ("promises", "default", "posix") and self.language != "python":
            return owner
        name = f"{owner.name}.{key or UNKNOWN_NAME}"
        if owner.name in self.open_modules[:3]:
            name = key or ""
        return self.predefined.get(name) or vague(name.lstrip("."), owner, name=name)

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

    def each(self, collection: Term) -> Iterator[Term]:
        """The items of a loop. Once the budget is spent, one unknown stands for all that are left."""
        whole = Term(unread(collection.value))
        if collection.items is None:
            yield as_item(vague(UNKNOWN_NAME, whole))
        for item in collection.items or ():
            if self.steps_left < 0 and len(collection.items or ()) > 1:
                yield as_item(skipped(whole))
                return
            yield as_item(item)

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

    def elements(self, nodes: list[ast.expr]) -> list[Term]:
        terms: list[Term] = []
        for node in nodes:
            term = self.visit(node.value if isinstance(node, ast.Starred) else node)
            terms += spread([term]) if isinstance(node, ast.Starred) or self.language == "perl" else [term]
        return terms

    def on_Name(self, node: ast.Name) -> Term:
        self.mentioned += self.uncalled.pop(node.id, ())
        term = self.scope.find(node.id) or self.predefined.get(node.id)
        if term is not None:
            return term
        names = (f"{module}.{node.id}" for module in self.open_modules[3:])
        return vague(node.id, name=next((name for name in names if name in self.meanings), node.id))

    def on_Constant(self, node: ast.Constant) -> Term:
        if isinstance(node.value, str | bytes):
            return text(node.value if isinstance(node.value, str) else node.value.decode("latin-1"))
        if node.value is None or isinstance(node.value, bool):
            return vague(str(node.value), name=f"<{node.value}>".lower())
        is_small = isinstance(node.value, int) and node.value.bit_length() < 64
        return Term(literal(str(node.value)), "<number>") if is_small else vague()

    def on_JoinedStr(self, node: ast.JoinedStr) -> Term:
        return Term(concatenate(*[self.visit(part).value for part in node.values]))

    def on_Attribute(self, node: ast.Attribute) -> Term:
        self.mentioned += self.uncalled.pop(node.attr, ())
        return self.member(self.visit(node.value), node.attr)

    def on_Subscript(self, node: ast.Subscript) -> Term:
        owner, index = self.visit(node.value), node.slice
        if isinstance(index, ast.Slice) and not index.upper and not index.step:
            return self.library.slice(Call("slice", [owner, self.visit(index.lower)], {}, (0, 0)))
        if owner.name == "Dir":
            return self.library.glob(Call("Dir", [self.visit(index)], {}, (0, 0)))
        term = self.member(owner, known(self.visit(index).value))
        return term if owner.fields or owner.items else term._replace(value=unread(term.value))

    def on_List(self, node: ast.List) -> Term:
        return sequence(self.elements(node.elts))

    def on_Dict(self, node: ast.Dict) -> Term:
        fields: dict[str, Term] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            name, term = known(self.visit(key).value), self.visit(value)
            fields |= term.fields if key is None and term.fields is not None else {name or "": term}
        return vague(UNKNOWN_NAME, *fields.values())._replace(fields=fields)

    def on_BinOp(self, node: ast.BinOp) -> Term:
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        term = self.visit(chain[-1].left)
        for link in reversed(chain):
            term = self.combine(term, link.op, self.visit(link.right))
        return term

    def combine(self, left: Term, operator: ast.operator, right: Term) -> Term:
        if isinstance(operator, ast.Mod) and left.name != "<number>":
            return self.library.printf(Call("%", [left, right], {}, (0, 0)))
        if "<number>" in (left.name, right.name) or not isinstance(operator, ast.Add | ast.Div):
            return vague(UNKNOWN_NAME, left, right)
        if isinstance(operator, ast.Div) or (left.name == "<path>" and self.language == "ruby"):
            return Term(join_paths((left.value, right.value)), "<path>")
        if left.items is not None or right.items is not None:
            self.steps_left -= len(left.items or ()) // 8
            return sequence(spread([left, right])) if self.steps_left > 0 else skipped(left, right)
        return Term(concatenate(left.value, right.value))

    def on_BoolOp(self, node: ast.BoolOp) -> Term:
        was_picking, terms = self.library.is_picking, []
        for value in node.values:
            terms.append(term := self.visit(value))
            if ITEM in origins_of(term.value) and term.name.rpartition(".")[2] not in _KIND_TESTS:
                self.library.is_picking = True
        self.library.is_picking = was_picking
        first = next((term for term in terms if term is not NOTHING), NOTHING)
        return first if isinstance(node.op, ast.Or) and known(first.value) else vague(UNKNOWN_NAME, *terms)

    def on_IfExp(self, node: ast.IfExp) -> Term:
        was_picking = self.library.is_picking
        self.library.is_picking |= self.picks(node.test)
        term = vague(UNKNOWN_NAME, self.visit(node.body), self.visit(node.orelse))
        self.library.is_picking = was_picking
        return term

    def on_If(self, node: ast.If | ast.While) -> None:
        picks, branches = self.picks(node.test), [node.body]
        while len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If):
            node = node.orelse[0]
            picks |= self.picks(node.test)
            branches.append(node.body)
        self.maybe(*branches, node.orelse, picks=picks)

    def on_For(self, node: ast.For) -> None:
        saved = self.library.is_picking, self.has_left
        for item in self.each(self.visit(node.iter)):
            self.assign(node.target, item)
            self.maybe(node.body)
            self.library.is_picking, self.has_left = saved
        self.maybe(node.orelse)

    def on_ListComp(self, node: ast.ListComp | ast.DictComp) -> Term:
        outer, self.scope = self.scope, Scope(self.scope)
        element = (
            ast.Tuple([node.key, node.value], ast.Load()) if isinstance(node, ast.DictComp) else node.elt
        )
        results = self.comprehend(element, node.generators)
        self.scope = outer
        return vague(UNKNOWN_NAME, *results) if isinstance(node, ast.DictComp) else sequence(results)

    def comprehend(self, element: ast.expr, generators: list[ast.comprehension]) -> list[Term]:
        if not generators:
            return [blurred(self.visit(element)) if self.library.is_picking else self.visit(element)]
        was_picking, results = self.library.is_picking, []
        for item in self.each(self.visit(generators[0].iter)):
            self.assign(generators[0].target, item)
            for test in generators[0].ifs:
                self.library.is_picking |= self.picks(test)
            results += self.comprehend(element, generators[1:])
            self.library.is_picking = was_picking
        return results

    def on_Try(self, node: ast.Try) -> None:
        self.block(node.body + node.orelse)
        self.maybe(*[handler.body for handler in node.handlers])
        self.block(node.finalbody)

    def on_Match(self, node: ast.Match) -> None:
        self.maybe(*[case.body for case in node.cases], picks=self.picks(node.subject))

    def on_With(self, node: ast.With) -> None:
        folder = self.library.folder
        for item in node.items:
            self.assign(item.optional_vars, self.visit(item.context_expr))
        has_moved = self.library.folder != folder
        self.block(node.body)
        if has_moved:
            self.library.folder = folder

    def on_Assign(self, node: ast.Assign) -> None:
        term = self.visit(node.value)
        for target in node.targets:
            self.assign(target, term)

    def on_AnnAssign(self, node: ast.AnnAssign) -> None:
        self.assign(node.target, self.visit(node.value), declare=self.language != "python")

    def on_AugAssign(self, node: ast.AugAssign) -> None:
        self.assign(node.target, self.combine(self.visit(node.target), node.op, self.visit(node.value)))

    def on_NamedExpr(self, node: ast.NamedExpr) -> Term:
        self.assign(node.target, term := self.visit(node.value))
        return term

    def on_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            self.scope[alias.asname or name] = vague(name, name=name)

    def on_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        for alias in node.names:
            if alias.name != "*":
                self.scope[alias.asname or alias.name] = self.member(vague(module, name=module), alias.name)
            elif module not in self.open_modules and any(name.startswith(module) for name in self.meanings):
                self.open_modules.append(module)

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

    def on_ClassDef(self, node: ast.ClassDef) -> None:
        outer, self.scope = self.scope, Scope(self.scope)
        self.block(node.body)
        self.scope.clear()  # Methods do not see the names of their class.
        self.scope = outer
        outer[node.name] = vague(node.name)

    def on_Global(self, node: ast.Global) -> None:
        self.scope.shared.update(node.names)

    def on_Return(self, node: ast.Return) -> None:
        self.returned.append(self.visit(node.value))
        self.has_left = True

    def on_Continue(self, node: ast.AST) -> None:
        self.has_left = True

    def on_Expr(self, node: ast.Expr) -> Term:
        return self.visit(node.value)

    on_Await = on_FormattedValue = on_Expr
    on_Tuple = on_Set = on_List
    on_SetComp = on_GeneratorExp = on_DictComp = on_ListComp
    on_While, on_AsyncFor, on_AsyncWith, on_TryStar = on_If, on_For, on_With, on_Try
    on_AsyncFunctionDef, on_Nonlocal, on_Break = on_FunctionDef, on_Global, on_Continue


def _predefined(language: str, context: Context, library: Library) -> dict[str, Term]:
    arguments = [Term(value) for value in context.argv]
    script = Term(library.rooted(literal(context.file)).value) if context.file else vague("the script")
    folder = Term(split_path(script.value)[0])
    if language == "python":
        argv = sequence([script, *arguments])
        constants = {"sys.executable": "python3", "os.sep": "/", "os.curdir": ".", "os.pardir": ".."}
        return {name: text(value) for name, value in constants.items()} | {
            "__file__": script,
            "sys.argv": argv,
        }
    if language in ("ruby", "perl"):
        names = {"__FILE__": script, "$0": script, "__dir__": folder, "$FindBin::Bin": folder}
        return names | dict.fromkeys(("ARGV", "@ARGV"), sequence(arguments))
    argv = sequence([text("node"), *([script] if context.file else []), *arguments])
    names = dict.fromkeys(("__filename", "import.meta.filename", "import.meta.url"), script)
    if context.file:
        names |= dict.fromkeys(("__dirname", "import.meta.dirname", "import.meta.dir"), folder)
    return names | {"process.argv": argv, "Bun.argv": argv, "Deno.args": sequence(arguments)}
