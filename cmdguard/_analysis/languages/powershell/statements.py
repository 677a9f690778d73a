"""Running statements: chains, branches, loops, `try`, and the conditions of each.

Every branch that may be taken is taken.
"""

from __future__ import annotations

from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.aliases import ALIASES
from cmdguard._analysis.languages.powershell.blocks import run_unattended
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Closure,
    Data,
    PathTest,
    String,
    elements,
    not_empty,
    one_of,
    options,
    plain,
    truth,
)
from cmdguard._analysis.languages.powershell.expressions import run_assignment, value_of
from cmdguard._analysis.languages.powershell.pipelines import run_pipeline
from cmdguard._analysis.languages.powershell.state import State, merge
from cmdguard._analysis.languages.powershell.syntax import tree
from cmdguard._core.model import Construct, Opaque, Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import unlikely

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cmdguard._analysis.languages.powershell.shell import Shell

_Sides = tuple[State | None, State | None]
"""The state where a condition holds, and where it does not. None for a side that is never taken."""


def run_statement(shell: Shell, node: tree.Statement) -> None:
    shell.engine.budget.spend(1)
    if isinstance(node, tree.Pipeline):
        shell.in_each_folder(lambda: run_pipeline(shell, node))
    elif isinstance(node, tree.Assignment):
        shell.state.behind_status = ()
        run_assignment(shell, node)
    elif isinstance(node, tree.Chain):
        _run_chain(shell, node)
    elif isinstance(node, tree.Function):
        closure = Closure(node.block, shell.code, shell.context.followed)
        shell.uncalled[id(node.block)] = closure
        if shell.engine.is_lint and shell.code.parent is None:
            shell.engine.constructs.append(Construct("function", node.name, node.block.start, node.block.end))
        variables.assign(shell, f"function:{variables.key_of(node.name)}", closure)
    elif isinstance(node, tree.Unreadable):
        # Where this spoils the agent's own text, `blocks.read` has said so.
        shell.perform([Opaque("unread-script", node.problem)], shell.code.site(node.start, node.end))
    elif isinstance(node, tree.If):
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


def _run_chain(shell: Shell, node: tree.Chain) -> None:
    run_statement(shell, node.first)
    skipped = []  # Where an `&&` has failed.
    for operator, pipeline in node.rest:
        succeeded = shell.state.after_success()

        def run_next(pipeline: tree.Pipeline = pipeline) -> None:
            run_statement(shell, pipeline)

        if operator == "&&":
            skipped.append(shell.fork())
            end = shell.branch(succeeded, run_next)
            if end is None:
                return shell.join(skipped)
            shell.state = end
        else:
            shell.join([shell.state, *skipped])
            skipped = []
            shell.join([succeeded, shell.branch(shell.state, run_next)])
    shell.join([shell.state, *skipped])


def _run_block(shell: Shell, start: State | None, block: tree.Block) -> State | None:
    return shell.branch(start, lambda: shell.run(block))


def _run_if(shell: Shell, node: tree.If) -> None:
    ends = []
    for condition, block in node.clauses:
        holds, fails = _sides_of(shell, condition)
        ends.append(_run_block(shell, holds, block))
        if fails is None:
            return shell.join(ends)
        shell.state = fails
    shell.join([*ends, _run_block(shell, shell.state, node.otherwise)])


def _run_round(shell: Shell, body: tree.Block) -> None:
    shell.catching("continue", lambda: shell.run(body))


def _run_foreach(shell: Shell, node: tree.ForEach) -> None:
    def run_with(item: Data) -> None:
        shell.engine.budget.spend(1)
        variables.assign(shell, node.variable, item)
        _run_round(shell, node.body)

    shell.for_each(value_of(shell, node.items), node.variable, run_with)


def _run_loop(shell: Shell, node: tree.Loop) -> None:
    """Arithmetic is not followed, so no condition rules a round out, or the end of the loop."""

    def run_body() -> None:
        _run_round(shell, node.body)
        shell.run(node.step)

    def one_round() -> None:
        start = shell.fork()
        if node.condition:
            holds, _ = _sides_of(shell, node.condition[0])
            shell.join([start, shell.state])
            start = holds if holds and node.keyword != "do" else start.copy()
        shell.join([shell.state, shell.branch(start, run_body)])

    shell.run(node.header)
    if job := _runaway_job(node):
        shell.perform([Operation("machine.fork-bomb", "a loop")], shell.code.site(job.start, job.end))
    shell.repeat(one_round)


def _runaway_job(loop: tree.Loop) -> tree.Command | None:
    """In a loop that never ends and only starts jobs. Any other command may wait, pause or end it."""
    test = tree.lone_expression(loop.condition[0]) if loop.condition else None
    is_true = isinstance(test, tree.Variable) and test.name.lower() == "true"
    is_one = isinstance(test, tree.Number) and test.text == "1"
    if loop.keyword == "do" or (loop.condition and not (is_true or is_one)):
        return None
    jobs = []
    for statement in loop.body:
        command = statement.stages[0] if isinstance(statement, tree.Pipeline) else None
        if not isinstance(statement, tree.Pipeline) or not isinstance(command, tree.Command):
            return None
        word = command.elements[0].value
        name = word.text.lower() if isinstance(word, tree.Text) else ""
        waits = statement.stages[1:] or any(each.parameter.lower() == "wait" for each in command.elements)
        if waits or ALIASES.get(name, name) not in ("start-job", "start-process"):
            return None
        jobs.append(command)
    return jobs[0] if jobs else None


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
    if node.last:
        shell.state.found = shell.state.found.merged(failed.found)
    shell.run(node.last)


def _sides_of(shell: Shell, condition: tree.Statement) -> _Sides:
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


def _split(shell: Shell, data: Data) -> _Sides:
    holds, fails = shell.fork(), shell.state
    if isinstance(data, PathTest) and data.path:
        if data.kind != "leaf":
            holds.found = holds.found.with_folder(data.path)
        if data.kind != "container":
            fails.found = fails.found.without(data.path)
    # In a linted file, what lies behind `$DryRun = $true` is an edit away from running.
    known = None if shell.is_skimming or shell.engine.is_lint else truth(data)
    return None if known is False else holds, None if known else fails


def _sides(shell: Shell, node: tree.Expression) -> _Sides:
    if isinstance(node, tree.Group) and node.opener == "(":
        return _sides_of(shell, node.body[0])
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
    if (on_success := _holds_for_exit_code_0(node)) is not None and (side := holds if on_success else fails):
        side.found = side.found.with_success(*side.behind_exit_code)
    if isinstance(node, tree.Binary) and node.operator in ("-eq", "-ne"):
        for one, other in ((node.left, node.right), (node.right, node.left)):
            if _is_empty(other):
                _suppose_set(shell, fails if node.operator == "-eq" else holds, one)
    elif isinstance(node, tree.Member) and node.arguments and isinstance(node.name, tree.Text):
        if node.name.text.lower().startswith("isnullor"):
            _suppose_set(shell, fails, node.arguments[0])
    _narrow_listing(shell, node, holds, fails)
    return holds, fails


def _holds_for_exit_code_0(node: tree.Expression) -> bool | None:
    """None unless the condition tells an exit code of 0 from any other."""
    if isinstance(node, tree.Variable):
        return False if variables.key_of(node.name) == "lastexitcode" else None
    if isinstance(node, tree.Binary) and node.operator in ("-eq", "-ne", "-gt"):
        is_zero = isinstance(node.right, tree.Number) and node.right.text == "0"
        if is_zero and isinstance(node.left, tree.Variable) and _holds_for_exit_code_0(node.left) is False:
            return node.operator == "-eq"
    return None


def _is_empty(node: tree.Expression) -> bool:
    if isinstance(node, tree.Variable):
        return node.name.lower() == "null"
    return isinstance(node, tree.Text) and not node.text


def _sides_from(shell: Shell, start: State | None, node: tree.Expression) -> _Sides:
    found: list[_Sides] = []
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
