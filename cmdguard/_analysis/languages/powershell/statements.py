"""Running statements. Every branch that may be taken is taken."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.data import Closure
from cmdguard._analysis.languages.powershell.expressions import run_assignment
from cmdguard._analysis.languages.powershell.pipelines import run_pipeline
from cmdguard._analysis.languages.powershell.syntax import tree
from cmdguard._core.model import Opaque
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.shell import Shell


def run_statement(shell: Shell, node: tree.Statement) -> None:
    shell.engine.budget.spend(1)
    if isinstance(node, tree.Pipeline):
        shell.in_each_folder(lambda: run_pipeline(shell, node))
    elif isinstance(node, tree.Assignment):
        run_assignment(shell, node)
    elif isinstance(node, tree.Chain):
        _run_chain(shell, node)
    elif isinstance(node, tree.Function):
        closure = Closure(node.block, shell.code, shell.context.followed)
        shell.uncalled[id(node.block)] = closure
        variables.assign(shell, f"function:{variables.key_of(node.name)}", closure)
    elif isinstance(node, tree.Unreadable):
        # Where this spoils the agent's own text, `scripts.read` has said so.
        shell.perform([Opaque("unread-script", node.problem)], shell.code.site(node.start, node.end))
    else:
        from cmdguard._analysis.languages.powershell.control import run_compound

        run_compound(shell, node)


def _run_chain(shell: Shell, node: tree.Chain) -> None:
    """Only the status of `Set-Location` is followed: after `cd x && ...`, it has worked."""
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
