"""Control flow: lists, pipelines, branches and loops. Every branch that may be taken is taken."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.commands import run_simple
from cmdguard._analysis.languages.bash.state import (
    ERREXIT,
    ERROR_TRAP,
    LAST_PIPE,
    NEVER,
    Binding,
    Definition,
    Outcome,
    State,
    merge,
)
from cmdguard._analysis.languages.bash.subshells import capture, run_subshell
from cmdguard._analysis.languages.bash.syntax import tree
from cmdguard._analysis.languages.bash.world import Dialect
from cmdguard._core.model import Opaque
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.scope import Scope, Shell


def run(shell: Shell, node: tree.Node, state: State, scope: Scope) -> Outcome:
    shell.reached.add(id(node))
    if isinstance(node, tree.Simple):
        return checked(run_simple(shell, node, state, scope), scope)
    shell.engine.budget.spend(1)
    if isinstance(node, tree.Sequence):
        return _run_sequence(shell, node, state, scope)
    if isinstance(node, tree.AndOr):
        return _run_and_or(shell, node, state, scope)
    if isinstance(node, tree.Pipeline):
        return checked(_run_pipeline(shell, node, state, scope), scope)
    if isinstance(node, tree.Not):
        outcome = run(shell, node.body, state, scope._replace(tested=True))
        return Outcome(outcome.failed, outcome.ok)
    if isinstance(node, tree.Subshell):
        outcome = run_subshell(shell, node.body, state, scope._replace(forks=scope.forks + node.background))
        return Outcome(outcome.either, None) if node.background else checked(outcome, scope)
    if isinstance(node, tree.Function):
        shell.uncalled[id(node.body)] = (node.body, state, scope)
        definition = Binding((), extra=Definition(node.body, scope.source, scope.file, scope.followed))
        return Outcome(state.bind(f"{node.name}()", definition), None)
    if isinstance(node, tree.Unreadable):
        # Where this spoils the agent's own text, `reading.read` has said so. A shell would skip the rest.
        shell.engine.effects.append((Opaque("unread-script", node.problem), scope.site(node.start, node.end)))
        return Outcome(state, state)
    from cmdguard._analysis.languages.bash.compound import run_compound

    outcome = run_compound(shell, node, state, scope)
    return checked(outcome, scope) if isinstance(node, tree.Test) else outcome


def checked(outcome: Outcome, scope: Scope) -> Outcome:
    """Under `set -e`, a failure that nothing tests ends the shell."""
    failed = outcome.failed
    # Traps are run where the shell ends, so a failure that springs one counts as a possible end.
    if failed and ((not scope.tested and failed.may_be_on(ERREXIT)) or failed.may_be_on(ERROR_TRAP)):
        scope.exits.append(Outcome(None, failed))
        return Outcome(outcome.ok, None if not scope.tested and failed.is_on(ERREXIT) else failed)
    return outcome


def _run_sequence(shell: Shell, node: tree.Sequence, state: State, scope: Scope) -> Outcome:
    outcome = Outcome(state, None)
    for item in node.items:
        current = outcome.either
        if current is None:
            break
        jumps = len(scope.exits) + len(scope.returns or ())
        outcome = run(shell, item, current, scope)
        if not isinstance(item, tree.Simple) and len(scope.exits) + len(scope.returns or ()) > jumps:
            scope = scope.guarded()
    return outcome


def _run_and_or(shell: Shell, node: tree.AndOr, state: State, scope: Scope) -> Outcome:
    """`a && b`: b starts where a succeeded, and a failure of either fails the whole. `||` is its mirror."""
    outcome = run(shell, node.first, state, scope._replace(tested=True))
    last = scope._replace(branches=scope.branches + 1)
    if outcome.ok and outcome.failed and _is_test(node.first):
        last = last.guarded()
    inner = last._replace(tested=True)
    for index, (operator, item) in enumerate(node.rest, 1):
        start = outcome.ok if operator == "&&" else outcome.failed
        after = run(shell, item, start, last if index == len(node.rest) else inner) if start else NEVER
        if operator == "&&":
            outcome = Outcome(after.ok, merge(outcome.failed, after.failed))
        else:
            outcome = Outcome(merge(outcome.ok, after.ok), after.failed)
    return outcome


def _is_test(node: tree.Node) -> bool:
    if isinstance(node, tree.Simple):
        return tree.name_of(node) in ("[", "test")
    return isinstance(node, tree.Test | tree.Not | tree.Pipeline)


def _run_pipeline(shell: Shell, node: tree.Pipeline, state: State, scope: Scope) -> Outcome:
    scope = scope._replace(forks=scope.forks + 1)
    since = len(shell.engine.effects) if isinstance(node.stages[-1], tree.Simple) else None
    for stage in node.stages[:-1]:
        scope = scope._replace(stdin=capture(shell, stage, state, scope))
    is_zsh = isinstance(shell, Dialect)  # It runs the last stage itself.
    last = scope._replace(piped_since=since)
    end = None if is_zsh else run_subshell(shell, node.stages[-1], state, last).either
    if is_zsh or state.may_be_on(LAST_PIPE):
        end = merge(end, run(shell, node.stages[-1], state, last._replace(tested=True)).either)
    return Outcome(end, end)
