"""One pass over a script's syntax tree, which keeps track of simple names and hands calls to the library.

Both sides of every condition are read. Loops over known lists and calls of local functions are followed
while a budget of steps lasts; after that each is read once, with unknown values. If a step then hangs on
such a value, the scan says that it was cut short.
"""

from __future__ import annotations

import ast

from cmdguard._analysis.embedded.calls import Calls
from cmdguard._analysis.embedded.pure import Call
from cmdguard._analysis.embedded.scopes import Scope, is_about_an_item
from cmdguard._analysis.embedded.terms import (
    NOTHING,
    Term,
    blurred,
    concatenate,
    join_paths,
    sequence,
    skipped,
    spread,
    text,
    unread,
    vague,
)
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.values import known, literal


class Walker(Calls):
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
            if is_about_an_item(term):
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
    on_AsyncFunctionDef, on_Nonlocal, on_Break = Calls.on_FunctionDef, on_Global, on_Continue
