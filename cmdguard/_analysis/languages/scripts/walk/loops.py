"""Loops, and what else a path may leave midway: `switch` and `try`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from cmdguard._analysis.languages.scripts.syntax.nodes import Block, Script
from cmdguard._analysis.languages.scripts.walk.choices import each_choice
from cmdguard._analysis.languages.scripts.walk.flow import GOES_ON, LEFT_LOOP, UNTAKEN, Flow, Path
from cmdguard._analysis.languages.scripts.walk.scopes import Scope
from cmdguard._analysis.languages.scripts.walk.terms import (
    UNSURE,
    Term,
    as_item,
    blurred,
    doubted,
    members,
    skipped,
    unread,
    vague,
)
from cmdguard._analysis.languages.scripts.walk.writes import written_in
from cmdguard._analysis.scanners import Context
from cmdguard._core.model import UNKNOWN_NAME


class Loops(Flow):
    def __init__(self, language: str, context: Context, script: Script, size: int) -> None:
        super().__init__(language, context, script, size)
        self.loop: Scope | None = None  # The scope around what a `break` leaves.
        self.breaks: list[Path] = []
        self.loop_writes: dict[ast.AST, set[str]] = {}

    def enclosed(self, body: Sequence[ast.stmt], *, may_not_run: bool = False) -> bool:
        """Read what a `break` leaves, and tell whether one does."""
        saved, self.loop, self.breaks = (self.loop, self.breaks), self.scope, []
        last = self.path(body)
        paths = self.breaks + ([] if last.end == LEFT_LOOP and self.breaks else [last])
        has_breaks, (self.loop, self.breaks) = bool(self.breaks), saved
        self.join([*paths, UNTAKEN] if may_not_run else paths, is_loop=may_not_run)
        self.end = GOES_ON if self.end == LEFT_LOOP else self.end
        return has_breaks

    def on_Enclosure(self, node: Block) -> None:
        self.enclosed(node.body)

    def on_Break(self, node: ast.AST) -> None:
        changes: dict[str, Term] = {}
        scope = self.scope
        while self.loop and scope is not self.loop and scope.outer:
            changes = {label: term for label, term in changes.items() if label not in scope.own}
            changes, scope = scope.changes() | changes, scope.outer
        self.steps_left -= len(changes) // 8
        self.breaks.append(
            Path({k: blurred(v) for k, v in changes.items()} if self.library.is_picking else changes)
        )
        self.has_left = True
        self.leave(LEFT_LOOP)

    on_Continue = on_Break

    def doubt_writes(self, node: ast.AST) -> None:
        """A loop's body is read for one round, so no condition may rest on what the others change."""
        if node not in self.loop_writes:
            self.loop_writes[node] = written_in([node])
        for label in self.loop_writes[node]:
            if term := self.scope.find(label) or self.predefined.get(label):
                self.scope.names[label] = doubted(term)

    def round(self, body: Sequence[ast.stmt], *, may_not_run: bool) -> bool:
        saved = self.library.is_picking, self.has_left
        self.rounds += 1
        self.steps_left -= 2
        has_breaks = self.enclosed(body, may_not_run=may_not_run)
        self.rounds -= 1
        self.library.is_picking, self.has_left = saved
        return has_breaks

    def on_While(self, node: ast.While) -> None:
        self.doubt_writes(node)
        self.round([ast.If(node.test, node.body, [])], may_not_run=True)
        self.perhaps(node.orelse)

    def on_For(self, node: ast.For) -> None:
        collection = self.visit(node.iter)
        is_exact = collection.items is not None and collection.certainty > UNSURE
        for item in self.each(collection):
            is_exact &= self.steps_left >= 0
            if not is_exact:
                self.doubt_writes(node)
            self.assign(node.target, item)
            is_exact &= not self.round(node.body, may_not_run=not is_exact)
            if self.end:
                return
        self.perhaps(node.orelse)

    on_AsyncFor = on_For

    def each(self, collection: Term) -> Iterator[Term]:
        """The items of a loop. Once the budget is spent, one unknown stands for all that are left."""
        for one in each_choice(collection):
            whole = Term(unread(one.value))
            if one.items is None:
                yield as_item(vague(UNKNOWN_NAME, whole))
            for item in members(one):
                if self.steps_left < 0 and len(one.items or ()) > 1:
                    yield as_item(skipped(whole))
                    return
                yield as_item(item)

    def on_Try(self, node: ast.Try) -> Term:
        done = self.path(node.body + node.orelse)
        # A handler starts from any point in the body.
        outer, self.scope = self.scope, Scope(self.scope)
        self.join([Path(done.changes), UNTAKEN], is_loop=True)
        midway = self.scope.names = {label: doubted(term) for label, term in self.scope.names.items()}
        handled = self.fork([[], *[handler.body for handler in node.handlers]], False)[1:]
        self.scope = outer
        result = self.join([done, *[path._replace(changes=midway | path.changes) for path in handled]])
        if node.finalbody:
            end, self.end = self.end, GOES_ON
            self.doubt_writes(node)
            self.block(node.finalbody)
            self.end = self.end or end
        return result

    on_TryStar = on_Try
