"""Conditions: whether each side may be taken, and what is known there."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Data,
    Probe,
    String,
    not_empty,
    one_of,
    options,
    truth,
)
from cmdguard._analysis.languages.powershell.expressions import value_of
from cmdguard._analysis.languages.powershell.state import State, merge
from cmdguard._analysis.languages.powershell.syntax import tree
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import unlikely

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cmdguard._analysis.languages.powershell.shell import Shell

Sides = tuple[State | None, State | None]
"""The state where a condition holds, and where it does not. None for a side that is never taken."""


def sides(shell: Shell, condition: tree.Statement) -> Sides:
    expression = tree.lone_expression(condition)
    if expression is not None:
        return _sides(shell, expression)
    holds, fails = _split(shell, value_of(shell, condition))
    if isinstance(condition, tree.Pipeline) and isinstance(command := condition.stages[0], tree.Command):
        name = command.elements[0].value
        if isinstance(name, tree.Text) and name.text.lower() == "test-path":
            for element in command.elements[1:]:
                _suppose_set(shell, holds, element.value)  # It fails on an empty path.
    return holds, fails


def _split(shell: Shell, data: Data) -> Sides:
    holds, fails = shell.fork(), shell.state
    for option in options(data):
        if isinstance(option, Probe):
            holds.present = fails.absent = option.path
    # In a linted file, what lies behind `$DryRun = $true` is an edit away from running.
    known = None if shell.is_skimming or shell.engine.is_lint else truth(data)
    return None if known is False else holds, None if known else fails


def _sides(shell: Shell, node: tree.Expression) -> Sides:
    if isinstance(node, tree.Group) and node.opener == "(":
        return sides(shell, node.body[0])
    if isinstance(node, tree.Unary) and node.operator in ("-not", "!"):
        return _sides(shell, node.operand)[::-1]
    if isinstance(node, tree.Binary) and node.operator == "-and":
        holds, fails = _sides(shell, node.left)
        both, second_fails = _sides_from(shell, holds, node.right)
        return both, merge([fails, second_fails])
    if isinstance(node, tree.Binary) and node.operator == "-or":
        holds, fails = _sides(shell, node.left)
        second_holds, neither = _sides_from(shell, fails, node.right)
        return merge([holds, second_holds]), neither
    if isinstance(node, tree.Variable) and node.name == "?":
        return shell.state.after_success(), shell.state
    holds, fails = _split(shell, value_of(shell, tree.Pipeline((tree.Evaluated(node, (), 0, 0),))))
    _suppose_set(shell, holds, node)
    if isinstance(node, tree.Binary) and node.operator in ("-eq", "-ne"):
        for one, other in ((node.left, node.right), (node.right, node.left)):
            if _is_empty(other):
                _suppose_set(shell, fails if node.operator == "-eq" else holds, one)
    elif isinstance(node, tree.Member) and node.arguments and isinstance(node.name, tree.Text):
        if node.name.text.lower().startswith("isnullor"):
            _suppose_set(shell, fails, node.arguments[0])
    _narrow_listing(shell, node, holds, fails)
    return holds, fails


def _is_empty(node: tree.Expression) -> bool:
    if isinstance(node, tree.Variable):
        return node.name.lower() == "null"
    return isinstance(node, tree.Text) and not node.text


def _sides_from(shell: Shell, start: State | None, node: tree.Expression) -> Sides:
    found: list[Sides] = []
    shell.branch(start, lambda: found.append(_sides(shell, node)))
    return found[0] if found else (None, None)


def _suppose_set(shell: Shell, state: State | None, node: tree.Expression | None) -> None:
    def settled(data: Data) -> Data:
        kept = [option for option in options(data) if option not in (NULL, String(()))]
        kept = kept or [String(unlikely("an empty value"))]
        return one_of(*[String(not_empty(each.value)) if type(each) is String else each for each in kept])

    if isinstance(node, tree.Variable) and variables.key_of(node.name) != "pwd":
        name = node.name
        shell.branch(state, lambda: variables.update(shell, name, settled(variables.read(shell, name))))


def _narrow_listing(shell: Shell, node: tree.Expression, holds: State | None, fails: State | None) -> None:
    """Inside `if ($file.Name -like '*.pyc')`, the file is one of those."""
    from cmdguard._analysis.languages.powershell.listings import is_listing, narrowed, test_of

    for name in _subjects(node):
        if is_listing(shell.state.variables.get(name, NULL)):
            test, data = test_of(shell, node, name), shell.state.variables[name]
            for state, passed in ((holds, test), (fails, ("not", test))):
                if state:
                    state.variables[name] = narrowed(data, passed)


def _subjects(node: tree.Expression) -> Iterator[str]:
    for part in (node.left, node.right) if isinstance(node, tree.Binary) else (node,):
        if isinstance(part, tree.Member) and isinstance(part.target, tree.Variable):
            yield variables.key_of(part.target.name)
