"""Branches, loops, `try` and jumps."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.blocks import run_unattended
from cmdguard._analysis.languages.powershell.conditions import sides
from cmdguard._analysis.languages.powershell.data import Closure, Data, String, elements, one_of, plain, truth
from cmdguard._analysis.languages.powershell.expressions import value_of
from cmdguard._analysis.languages.powershell.state import State, merge
from cmdguard._analysis.languages.powershell.syntax import tree
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import unlikely

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.languages.powershell.shell import Shell

_MAX_ROUNDS = 3


def run_compound(shell: Shell, node: tree.Statement) -> None:
    if isinstance(node, tree.If):
        _run_if(shell, node)
    elif isinstance(node, tree.ForEach):
        shell.in_each_folder(lambda: shell.catching("break", lambda: _run_foreach(shell, node)))
    elif isinstance(node, tree.Loop):
        shell.catching("break", lambda: _run_loop(shell, node))
    elif isinstance(node, tree.Switch):
        shell.catching("break", lambda: shell.catching("continue", lambda: _run_switch(shell, node)))
    elif isinstance(node, tree.Try):
        _run_try(shell, node)
    elif isinstance(node, tree.Jump):
        data = value_of(shell, node.value) if node.value else None
        if data and node.keyword == "return":
            shell.write(data)
        if not shell.is_skimming:
            shell.jump(node.keyword)
    elif isinstance(node, tree.Definition):
        # A class's methods and a trap run at some time that is not followed.
        for part in node.body:
            if isinstance(part, tree.Function):
                run_unattended(shell, Closure(part.block, shell.code, shell.context.followed))
        shell.branch(shell.fork(), lambda: shell.run(node.body))


def _run_block(shell: Shell, start: State | None, block: tree.Block) -> State | None:
    return shell.branch(start, lambda: shell.run(block))


def _run_if(shell: Shell, node: tree.If) -> None:
    ends = []
    for condition, block in node.clauses:
        holds, fails = sides(shell, condition)
        ends.append(_run_block(shell, holds, block))
        if fails is None:
            return shell.join(ends)
        shell.state = fails
    shell.join([*ends, _run_block(shell, shell.state, node.otherwise)])


def _run_round(shell: Shell, body: tree.Block) -> None:
    shell.catching("continue", lambda: shell.run(body))


def _run_foreach(shell: Shell, node: tree.ForEach) -> None:
    items = elements(value_of(shell, node.items))

    def run_with(item: Data) -> None:
        shell.engine.budget.spend(1)
        variables.assign(shell, node.variable, item)
        _run_round(shell, node.body)

    if shell.is_skimming or not items:
        # An array that looks empty may have been filled in a way that is not followed.
        any_item = one_of(*items) if items else String(unlikely(f"${node.variable}"))
        return shell.maybe(lambda: run_with(any_item))
    for item in items:
        _run_once(shell, item, run_with)


def _run_once(shell: Shell, item: Data, run_with: Callable[[Data], None]) -> None:
    if truth(item) is None:  # It may stand for no item at all.
        shell.maybe(lambda: run_with(item))
    else:
        run_with(item)


def _run_loop(shell: Shell, node: tree.Loop) -> None:
    """A few rounds, since what one sets the next may use. Then the loop may end."""

    def run_one() -> None:
        _run_round(shell, node.body)
        shell.run(node.step)

    shell.run(node.header)
    for _ in range(1 if shell.is_skimming else _MAX_ROUNDS):
        start = shell.fork()
        if node.condition:
            holds, _ = sides(shell, node.condition[0])
            shell.join([start, shell.state])
            start = holds if holds and node.keyword != "do" else start.copy()
        before = shell.state
        shell.join([before, shell.branch(start, run_one)])
        if shell.state.variables == before.variables and shell.state.folders == before.folders:
            break


def _run_switch(shell: Shell, node: tree.Switch) -> None:
    subject = value_of(shell, node.subject)
    outer = shell.state.variables.get("_")
    variables.assign(shell, "_", one_of(*elements(subject)))
    word = plain(subject) if isinstance(subject, String) and not (node.options or shell.is_skimming) else None
    ends, is_matched = [], False
    for pattern, block in node.clauses:
        is_default = isinstance(pattern, tree.Text) and pattern.bare and pattern.text.lower() == "default"
        if not isinstance(pattern, tree.Text):
            data = shell.evaluate(pattern)
            if isinstance(data, Closure):
                run_unattended(shell, data)
        elif word is not None and (is_matched if is_default else pattern.text.lower() != word.lower()):
            continue
        else:
            is_matched = is_matched or word is not None or is_default
        ends.append(_run_block(shell, shell.fork(), block))
    shell.join(ends if is_matched else [*ends, shell.state])
    if outer:
        variables.assign(shell, "_", outer)


def _run_try(shell: Shell, node: tree.Try) -> None:
    """An error may come at any point of the body, so a handler starts from before it or from after it."""
    outer, before, thrown = shell.jumps, shell.fork(), list[State]()
    shell.jumps = {**outer, "throw": thrown}
    try:
        end = shell.branch(shell.state, lambda: shell.run(node.body), certain=True)
    finally:
        shell.jumps = outer
    failed = merge([before, end, *thrown]) or before
    ends = [end, *[_run_block(shell, failed.copy(), handler) for handler in node.handlers]]
    if not node.handlers:
        outer.get("throw", []).extend(thrown)
    if node.last and not any(ends):
        _run_block(shell, failed, node.last)
    shell.join(ends)
    shell.run(node.last)
