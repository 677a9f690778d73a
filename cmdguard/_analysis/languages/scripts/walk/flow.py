"""Branches. Each path that is not ruled out is read, and the names are joined where paths meet."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from cmdguard._analysis.languages.scripts.syntax.nodes import (
    Block,
    Coalesce,
    Label,
    Other,
    Script,
    chain,
    name,
)
from cmdguard._analysis.languages.scripts.walk.choices import either, longest
from cmdguard._analysis.languages.scripts.walk.conditions import is_about_an_item, is_plain, truth
from cmdguard._analysis.languages.scripts.walk.scopes import Names, Scope
from cmdguard._analysis.languages.scripts.walk.terms import (
    GIVEN,
    NOTHING,
    Term,
    blurred,
    vague,
)
from cmdguard._analysis.scanners import Context
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.record import NamedTuple
from cmdguard._core.values import known, traits_of

# How much a path has left.
GOES_ON, LEFT_LOOP, LEFT_FUNCTION, LEFT_PROCESS = range(4)


class Path(NamedTuple):
    changes: dict[str, Term]
    end: int = GOES_ON
    result: Term = NOTHING


UNTAKEN = Path({})


class Flow(Names):
    def __init__(self, language: str, context: Context, script: Script, size: int) -> None:
        super().__init__(language, context, script, size)
        self.is_whole = (
            script.error is None
        )  # What did not parse may change anything, and so rules nothing out.
        self.end = GOES_ON
        self.has_left = False  # Some path has met a `continue` or the like.
        self.ruled_out = 0  # How often code was passed over.
        self.returned: list[Term] = []
        self.forks = 0  # How many other paths there are beside this one.
        self.rounds = 0  # How many loops are around.

    def holds(self, test: Term) -> bool | None:
        return truth(test, self.language) if self.is_whole else None

    def leave(self, end: int) -> None:
        self.end = end if self.is_whole else GOES_ON

    def block(self, body: Sequence[ast.stmt]) -> Term:
        for statement in body if self.language != "python" else ():
            is_class = isinstance(statement, ast.ClassDef) and self.language == "php"
            if is_class or (
                isinstance(statement, ast.FunctionDef) and statement.name
            ):  # Known before its place.
                self.visit(statement)
        term = NOTHING
        for statement in body:
            if isinstance(statement, Label):
                self.end = GOES_ON
            if self.end:
                self.ruled_out += 1
            else:
                term = self.visit(statement)
        return term

    def path(self, body: Sequence[ast.stmt]) -> Path:
        """Read code without yet taking on what it changes."""
        outer, self.scope = self.scope, Scope(self.scope)
        result = self.block(body)
        path = Path(self.scope.changes(), self.end, result)
        self.scope, self.end = outer, GOES_ON
        return path

    def join(self, paths: Sequence[Path], *, is_loop: bool = False) -> Term:
        """Go on from the end of any of the paths."""
        if len(paths) == 1:
            self.scope.names |= paths[0].changes
            self.end = paths[0].end
            return paths[0].result
        going = [path for path in paths if not path.end]
        self.end = min(path.end for path in paths)
        values: dict[str, list[Term]] = {}
        for path in going or paths:
            for label, term in path.changes.items():
                values.setdefault(label, []).append(term)
        counts = {label: len(terms) for label, terms in values.items()}
        for path in paths:  # What a function changes for others outlives its `return`.
            for label in path.changes.keys() & self.writes.shared if going and path.end else ():
                values.setdefault(label, []).append(path.changes[label])
        for label, terms in values.items():
            if counts.get(label, 0) < len(going or paths):
                before = self.scope.find(label) or self.predefined.get(label)
                terms[:0] = [before] if before else [] if self.language == "python" else [NOTHING]
            # A list that a loop fills is taken whole, and not as each of its beginnings.
            grows = (
                (is_loop or self.rounds) and len(terms) > 1 and all(one.items is not None for one in terms)
            )
            self.scope.names[label] = longest(terms) if grows else either(terms)
        return either(path.result for path in going)

    def fork(self, bodies: Sequence[Sequence[ast.stmt]], picks: bool) -> list[Path]:
        """One of the bodies runs. With `picks`, which one depends on a loop's item."""
        was_picking, had_left = self.library.is_picking, self.has_left
        paths, self.has_left = [], False
        self.forks += len(bodies) - 1
        for body in bodies:
            self.library.is_picking = was_picking or picks
            path = self.path(body) if body else UNTAKEN
            if picks and body:
                changes = {label: blurred(term) for label, term in path.changes.items()}
                path = Path(changes, path.end, blurred(path.result))
            paths.append(path)
        self.library.is_picking = was_picking or (self.has_left and (picks or self.library.is_picking))
        self.has_left |= had_left
        self.forks -= len(bodies) - 1
        return paths

    def perhaps(self, body: Sequence[ast.stmt], *, picks: bool = False) -> Term:
        """Read code that may not be reached, and give its value where it is."""
        paths = self.fork([body, []], picks)
        self.join(paths)
        return NOTHING if paths[0].end else paths[0].result

    def on_Other(self, node: ast.AST) -> Term:
        terms = []
        for child in ast.iter_child_nodes(node):
            terms.append(self.visit(child))
            self.end = GOES_ON
        return vague(UNKNOWN_NAME, *terms)

    def on_Block(self, node: Block) -> Term:
        return self.block(node.body)

    def on_Return(self, node: ast.Return) -> None:
        self.returned.append(self.visit(node.value))
        self.has_left = True
        self.leave(LEFT_FUNCTION)

    def on_Raise(self, node: ast.Raise) -> None:
        self.visit(node.exc)
        self.leave(LEFT_PROCESS)

    def on_If(self, node: ast.If) -> Term:
        bodies: list[list[ast.stmt]] = []
        rest: list[ast.stmt] = [node]
        picks = False
        while len(rest) == 1 and isinstance(arm := rest[0], ast.If):
            test, self.end = self.visit(arm.test), GOES_ON
            holds, rest = self.holds(test), arm.orelse
            if holds is None:
                picks |= is_about_an_item(test)
                bodies.append(arm.body)
            elif rest if holds else arm.body:
                self.ruled_out += 1
            if holds:
                rest = arm.body
                break
        return self.join(self.fork([*bodies, rest], picks))

    def on_IfExp(self, node: ast.IfExp) -> Term:
        return self.on_If(ast.If(node.test, [ast.Expr(node.body)], [ast.Expr(node.orelse)]))

    def on_BoolOp(self, node: ast.BoolOp) -> Term:
        decisive, picks, is_given = isinstance(node.op, ast.Or), False, False
        open_: list[Term] = []  # The operands that may be the result.
        for operand in node.values:
            term = self.perhaps([ast.Expr(operand)], picks=picks) if open_ else self.visit(operand)
            holds = self.holds(term)
            if isinstance(node.op, Coalesce):
                holds = term.name != "<none>" if is_plain(term) and self.is_whole else None
            if holds is decisive or operand is node.values[-1]:
                self.ruled_out += operand is not node.values[-1]
                break
            if holds is None:
                picks |= is_about_an_item(term)
                open_.append(term)
            is_given |= term.certainty == GIVEN
        if not open_ or (holds is False and not decisive):
            return term._replace(certainty=GIVEN) if is_given and is_plain(term) else term
        if not decisive:
            return vague(UNKNOWN_NAME, *[one for one in (*open_, term) if _tells_of_its_item(one)])
        return open_[0] if known(open_[0].value) else either([*open_, term])

    def on_Match(self, node: ast.Match) -> Term:
        self.scope.names["<subject>"] = self.visit(node.subject)
        arms = [(_matches(case), case.body) for case in node.cases]
        for case in node.cases:
            for part in ast.walk(case.pattern):
                if isinstance(part, ast.MatchAs | ast.MatchStar) and part.name:
                    self.scope.names[part.name] = vague(part.name)
        return self.visit(chain(arms, []))


def _tells_of_its_item(term: Term) -> bool:
    """All but a test of an item's kind."""
    return is_about_an_item(term) or "item" not in traits_of(term.value)


def _matches(case: ast.match_case) -> ast.expr:
    subject = name("<subject>")
    patterns = case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]
    values = [pattern.value for pattern in patterns if isinstance(pattern, ast.MatchValue)]
    if len(values) == len(patterns):
        test: ast.expr = ast.Compare(subject, [ast.In()], [ast.List(values, ast.Load())])
    else:
        is_default = isinstance(case.pattern, ast.MatchAs) and not case.pattern.pattern
        test = ast.Constant(True) if is_default else Other(subject)
    return ast.BoolOp(ast.And(), [test, case.guard]) if case.guard else test
