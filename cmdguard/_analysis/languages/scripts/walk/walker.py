"""One pass over a script's syntax tree, which keeps track of simple names and hands calls to the library.

Loops over known lists and calls of local functions are followed while a budget of steps lasts; after that
each is read once, with unknown values. If a step then hangs on such a value, the scan says that it was cut
short.
"""

from __future__ import annotations

import ast

from cmdguard._analysis.languages.scripts.syntax.nodes import Script
from cmdguard._analysis.languages.scripts.walk.calls import Calls
from cmdguard._analysis.languages.scripts.walk.choices import across
from cmdguard._analysis.languages.scripts.walk.conditions import compare, is_about_an_item
from cmdguard._analysis.languages.scripts.walk.flow import GOES_ON, LEFT_PROCESS
from cmdguard._analysis.languages.scripts.walk.library import Library
from cmdguard._analysis.languages.scripts.walk.pure import Call
from cmdguard._analysis.languages.scripts.walk.scopes import Function, Scope
from cmdguard._analysis.languages.scripts.walk.terms import (
    UNSURE,
    WRITTEN,
    Term,
    blurred,
    concatenate,
    constant,
    join_paths,
    sequence,
    skipped,
    spread,
    unread,
    vague,
)
from cmdguard._analysis.scanners import Context
from cmdguard._core.model import UNKNOWN_NAME


def walk(language: str, context: Context, script: Script, size: int) -> Library:
    walker = Walker(language, context, script, size)
    walker.block(script.body)
    walker.finish()
    return walker.library


class Walker(Calls):
    def on_Name(self, node: ast.Name) -> Term:
        term = self.peek(node)
        if self.language == "ruby" and isinstance(term.payload, Function) and term.payload.name:
            return self.enter(term.payload, [], {}, True)  # A method needs no brackets.
        return self.mention(term)

    def on_Constant(self, node: ast.Constant) -> Term:
        value = node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
        if value is None or isinstance(value, str) or (isinstance(value, int) and value.bit_length() < 64):
            return constant(value, WRITTEN)
        return vague()

    def on_JoinedStr(self, node: ast.JoinedStr) -> Term:
        parts = [self.visit(part) for part in node.values]
        if len(parts) == 1 and isinstance(node.values[0], ast.Constant):
            return parts[0]
        return across(lambda way: Term(concatenate(*[part.value for part in way])), parts)

    def on_Attribute(self, node: ast.Attribute) -> Term:
        return self.mention(self.field_of(self.receiver(node.value), node.attr))

    def on_Subscript(self, node: ast.Subscript) -> Term:
        return self.mention(self.item_of(node))

    def peek(self, node: ast.expr | None) -> Term:
        return self.item_of(node) if isinstance(node, ast.Subscript) else super().peek(node)

    def item_of(self, node: ast.Subscript) -> Term:
        owner, index = self.receiver(node.value), node.slice
        if isinstance(index, ast.Slice) and not index.upper and not index.step:
            return self.library.slice(Call("slice", [owner, self.visit(index.lower)], {}, (0, 0)))
        if owner.name == "Dir":
            return self.library.glob(Call("Dir", [self.visit(index)], {}, (0, 0)))
        term = self.entry(owner, self.visit(index))
        return term if owner.fields or owner.items else term._replace(value=unread(term.value))

    def on_List(self, node: ast.List) -> Term:
        items, is_sure = self.elements(node.elts)
        return sequence(items, WRITTEN if is_sure else UNSURE)

    def on_Dict(self, node: ast.Dict) -> Term:
        return self.mention(self.table(node))

    def on_Compare(self, node: ast.Compare) -> Term:
        terms = [self.visit(node.left), *map(self.receiver, node.comparators)]
        holds = compare(terms[0], node.ops[0], terms[1]) if len(terms) == 2 else None
        if holds is None:
            return vague(UNKNOWN_NAME, *terms)
        return constant(holds, max(WRITTEN, *[term.certainty for term in terms]))

    def on_UnaryOp(self, node: ast.UnaryOp) -> Term:
        term = self.visit(node.operand)
        holds = self.holds(term) if isinstance(node.op, ast.Not) else None
        if holds is not None:
            return constant(not holds, max(WRITTEN, term.certainty))
        return vague(UNKNOWN_NAME, term) if is_about_an_item(term) else vague()

    def on_BinOp(self, node: ast.BinOp) -> Term:
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        term = self.visit(chain[-1].left)
        for link in reversed(chain):
            term = self.combined(term, link.op, self.visit(link.right))
        return term

    def combined(self, left: Term, operator: ast.operator, right: Term) -> Term:
        return across(lambda way: self.combine(way[0], operator, way[1]), [left, right])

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
                self.library.is_picking |= is_about_an_item(self.visit(test))
            results += self.comprehend(element, generators[1:])
            self.library.is_picking = was_picking
        return results

    def on_With(self, node: ast.With) -> None:
        folder, managers = self.library.folder, []
        for item in node.items:
            managers.append(self.visit(item.context_expr))
            self.assign(item.optional_vars, managers[-1])
        has_moved = self.library.folder != folder
        self.block(node.body)
        self.library.hand_on(*managers)
        if has_moved:
            self.library.folder = folder
        if self.end == LEFT_PROCESS:  # A manager may swallow the exception.
            self.end = GOES_ON

    def on_Assign(self, node: ast.Assign) -> Term:
        is_held = all(isinstance(target, ast.Name) or _is_export(target) for target in node.targets)
        term = self.receiver(node.value) if is_held else self.visit(node.value)
        for target in node.targets:
            if isinstance(target, ast.Attribute) and isinstance(term.payload, Function):
                self.wait_for("." + target.attr, term.payload)
            self.assign(target, term)
        return term

    def on_AnnAssign(self, node: ast.AnnAssign) -> Term | None:
        if node.value is None and (self.language == "python" or not node.simple):
            return None
        term = self.receiver(node.value) if node.value else self.visit(None)
        owner = self.scope if node.simple else self.scope.function()
        self.assign(node.target, term, None if self.language == "python" else owner)
        return term

    def on_AugAssign(self, node: ast.AugAssign) -> None:
        before = self.visit(node.target)
        self.assign(node.target, self.combined(before, node.op, self.visit(node.value)))
        self.note_change(before)

    def on_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            self.assign(target, vague())

    def on_NamedExpr(self, node: ast.NamedExpr) -> Term:
        self.assign(node.target, term := self.visit(node.value))
        return term

    def on_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            self.scope.names[alias.asname or name] = vague(name, name=name)

    def on_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        for alias in node.names:
            if alias.name != "*":
                self.scope.names[alias.asname or alias.name] = self.member(
                    vague(module, name=module), alias.name
                )
            elif module not in self.open_modules and any(name.startswith(module) for name in self.meanings):
                self.open_modules.append(module)

    def on_Expr(self, node: ast.Expr) -> Term:
        return self.visit(node.value)

    on_Await = on_FormattedValue = on_Expr
    on_Tuple = on_Set = on_List
    on_SetComp = on_GeneratorExp = on_DictComp = on_ListComp
    on_AsyncWith = on_With


def _is_export(target: ast.expr) -> bool:
    """Nothing imports a script that is being run, so nothing calls what it exports."""
    while isinstance(target, ast.Attribute) and target.attr != "exports":
        target = target.value
    return getattr(target, "attr", None) == "exports" or getattr(target, "id", None) == "exports"
