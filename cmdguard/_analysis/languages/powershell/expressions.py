"""Evaluating expressions and assignments."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.data import (
    Closure,
    Data,
    Instance,
    Items,
    String,
    Table,
    combined,
    elements,
    one_of,
    options,
    plain,
    text,
    truth,
)
from cmdguard._analysis.languages.powershell.syntax import tree
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import compact, literal, unknown_name

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.shell import Shell

_WORK_A_NODE = 20


def evaluate(shell: Shell, node: tree.Expression) -> Data:
    shell.charge(_WORK_A_NODE)
    if isinstance(node, tree.Text):
        shell.charge(len(node.text) // 20)
        return String(shell.engine.placeholders.decode(node.text))
    if isinstance(node, tree.Variable):
        return variables.read(shell, node.name)
    if isinstance(node, tree.Number):
        return String(literal(node.text), is_number=True)
    if isinstance(node, tree.Interpolated):
        return combined(_concatenated, *[evaluate(shell, part) for part in node.parts])
    if isinstance(node, tree.Array):
        return Items([evaluate(shell, item) for item in node.items])
    if isinstance(node, tree.Group):
        data = value_of(shell, *node.body)
        return combined(lambda each: Items(elements(each)), data) if node.opener == "@(" else data
    if isinstance(node, tree.ScriptBlock):
        return Closure(node, shell.code, shell.context.followed)
    if isinstance(node, tree.Hashtable):
        pairs = [(plain(evaluate(shell, key)), value_of(shell, value)) for key, value in node.entries]
        return Table({(key or "").lower(): value for key, value in pairs})
    if isinstance(node, tree.TypeName):
        return Instance(node.name)
    if isinstance(node, tree.Ternary):
        holds = truth(evaluate(shell, node.condition))
        sides = (node.then, node.otherwise) if holds is None else (node.then if holds else node.otherwise,)
        return one_of(*[evaluate(shell, side) for side in sides])
    if isinstance(node, tree.Member):
        from cmdguard._analysis.languages.powershell.members import member

        return member(shell, node)
    from cmdguard._analysis.languages.powershell.operators import operate

    return operate(shell, node)


def _concatenated(*parts: Data) -> String:
    return String(compact([piece for part in parts for piece in text(part)]))


def value_of(shell: Shell, *statements: tree.Statement) -> Data:
    """What statements give where a value is wanted. There, an assignment gives what it assigns."""
    if len(statements) == 1 and isinstance(statements[0], tree.Assignment):
        return run_assignment(shell, statements[0])
    if len(statements) == 1 and (expression := tree.lone_expression(statements[0])) is not None:
        if len(shell.state.folders) == 1:
            return evaluate(shell, expression)
    return shell.capture(lambda: shell.run(statements))


def run_assignment(shell: Shell, node: tree.Assignment) -> Data:
    data = value_of(shell, node.value)
    if node.operator != "=":
        from cmdguard._analysis.languages.powershell.operators import binary

        data = binary(shell, node.operator[:-1], evaluate(shell, node.target), data, "a result")
        if isinstance(data, String) and data.is_number:
            data = String(unknown_name("a number"), is_number=True)  # A loop's count is not followed.
    _store(shell, node.target, data)
    return data


def _store(shell: Shell, target: tree.Expression, data: Data) -> None:
    if isinstance(target, tree.Variable):
        variables.assign(shell, target.name, data)
    elif isinstance(target, tree.Cast):
        _store(shell, target.operand, data)
    elif isinstance(target, tree.Array):
        items = data.items if isinstance(data, Items) else ()
        for index, item in enumerate(target.items):
            is_settled = len(items) == len(target.items)
            _store(shell, item, items[index] if is_settled else shell.derived("a part", data))
    elif isinstance(target, tree.Member | tree.Index):
        shell.engine.has_unlisted_writes |= isinstance(target, tree.Member)  # As a file's `.Attributes`.
        key = plain(evaluate(shell, target.name if isinstance(target, tree.Member) else target.position))
        holder = evaluate(shell, target.target)
        if any(isinstance(option, Table | Items) for option in options(holder)):
            changed = combined(lambda each: _with_part(each, key, data), holder)
            if isinstance(target.target, tree.Variable):
                variables.update(shell, target.target.name, changed)
            else:
                _store(shell, target.target, changed)


def _with_part(holder: Data, key: str | None, part: Data) -> Data:
    if isinstance(holder, Table):
        name = (key or "").lower()
        return Table(holder.entries | {name: part if key else one_of(holder.entries.get(name, part), part)})
    return (
        Items([one_of(item, part) for item in holder.items] or [part])
        if isinstance(holder, Items)
        else holder
    )
