"""Scripts too intricate to follow exactly, such as `configure`.

Past its share of the steps, such a script is skimmed: each of its commands is judged once, by itself.
A variable that is assigned in just one place keeps that value, and every other is unknown.
"""

from __future__ import annotations

from cmdguard._analysis.bash.state import (
    ARGUMENTS,
    CWD,
    DECLARATIONS,
    INHERITED,
    Binding,
    Definition,
    Outcome,
    State,
)
from cmdguard._analysis.bash.subshells import run_to_exit
from cmdguard._analysis.bash.syntax import tree
from cmdguard._analysis.engine.budget import STEPS_A_SCRIPT, TooIntricate
from cmdguard._core.model import Opaque
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import unknown

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from cmdguard._analysis.bash.scope import Scope, Shell

    Runner = Callable[[Shell, tree.Node, State, Scope], Outcome]

# By themselves these change nothing outside the shell.
_IDLE = DECLARATIONS | frozenset(
    ": [ break cd continue echo exit false printf pushd read return set shift test true unset".split()
)


def within_share(shell: Shell, node: tree.Node, state: State, scope: Scope, run: Runner) -> Outcome:
    """Run a followed script exactly if its share of the steps allows, and else skim it."""
    start, outer, disk = shell.engine.budget.steps, shell.engine.budget.script_steps, shell.engine.disk
    shell.engine.budget.script_steps = start + STEPS_A_SCRIPT
    try:
        return run(shell, node, state, scope)
    except TooIntricate:
        shell.engine.budget.script_steps, shell.engine.disk = float("inf"), disk
        shell.engine.has_gaps = True
        end = _skim(shell, node, state, scope)
        return Outcome(end, end)
    finally:
        shell.engine.budget.script_steps = outer + shell.engine.budget.steps - start


def _skim(shell: Shell, node: tree.Node, state: State, scope: Scope) -> State:
    """Judge the code, and return the state with all that it may have assigned made unknown."""
    gap = Opaque("unread-script", "too intricate to follow, so each command was judged by itself")
    shell.engine.effects.append((gap, scope.site(0, 0)))
    commands = list(_reachable(node, state, scope))
    names = {_name(each) for each, _ in commands if isinstance(each, tree.Simple)}
    assigned: dict[str, int] = {}
    for name in [name for each, _ in commands for name in _assigned(each)]:
        assigned[name] = assigned.get(name, 0) + 1
    plain = State({name: state.options(name) for name in ("HOME", "0", CWD) if name not in assigned})
    given = state.options(ARGUMENTS) if names.isdisjoint(("shift", "set")) else (INHERITED,)
    if not names.isdisjoint(("cd", "pushd")):
        plain = plain.bind(CWD, Binding((unknown("$PWD", may_be_empty=False, traits=("script",)),)))
    seen: set[object] = set()
    for each, inner in commands:
        plain = plain.updated({ARGUMENTS: given if inner is scope else (INHERITED,)})
        inner = inner._replace(exits=[], returns=None, loops=(), capturing=False, branches=inner.branches + 1)
        if isinstance(each, tree.For):
            continue
        if isinstance(each, tree.Simple) and not each.words:
            if all(assigned[assignment.name] == 1 for assignment in each.assignments):
                plain = shell.run(each, plain, inner).ok or plain
            continue
        stages = each.stages if isinstance(each, tree.Pipeline) else (each,)
        texts = tuple(inner.source[s.start : s.end] for s in stages if isinstance(s, tree.Simple))
        if len(texts) == len(stages) and texts not in seen and not _is_idle(stages[-1]):
            seen.add(texts)
            run_to_exit(shell, each, plain, inner)
    return state.updated(
        {name: (Binding((unknown(f"${name}", traits=("script",)),), wide=True),) for name in assigned}
    )


def _reachable(
    node: tree.Node, state: State, scope: Scope
) -> Iterator[tuple[tree.Simple | tree.Pipeline | tree.For, Scope]]:
    """The commands in the order written, and those of each function that one of them names."""
    pending: list[tuple[object, Scope]] = [(node, scope)]
    functions: dict[str, tuple[tree.Node, Scope]] = {}
    called: set[str] = set()
    while pending:
        item, inner = pending.pop()
        if isinstance(item, tree.Function):
            functions[item.name] = item.body, inner._replace(local_names=None)
            called.discard(item.name)
            continue
        if isinstance(item, tree.Simple | tree.Pipeline | tree.For):
            yield item, inner
        if isinstance(item, tree.Simple) and (name := _name(item)) not in called:
            called.add(name)
            if name in functions:
                pending.append(functions[name])
            elif isinstance(earlier := state.options(f"{name}()")[-1].extra, Definition):
                pending.append((earlier.body, inner._replace(source=earlier.source, file=earlier.file)))
        assert isinstance(item, tuple)
        parts = [part for part in item if isinstance(part, tuple) and type(part) is not tree.Text]
        pending += [(part, inner) for part in reversed(parts)]


def _name(command: tree.Simple) -> str:
    parts = command.words[0].parts if command.words else ()
    return parts[0].text if len(parts) == 1 and isinstance(parts[0], tree.Text) else ""


def _assigned(command: tree.Simple | tree.Pipeline | tree.For) -> list[str]:
    """Only a plain assignment is followed, so any other way of setting a name counts twice."""
    if not isinstance(command, tree.Simple):
        return [command.name] * 2 if isinstance(command, tree.For) else []
    words = command.words[1:] if _name(command) in (*DECLARATIONS, "read", "unset", "eval") else ()
    starts = [part.text for word in words for part in word.parts[:1] if isinstance(part, tree.Text)]
    names = [text.partition("=")[0] for text in starts]
    return [assignment.name for assignment in command.assignments] + [*filter(str.isidentifier, names)] * 2


def _is_idle(command: tree.Node) -> bool:
    return (
        isinstance(command, tree.Simple)
        and _name(command) in _IDLE
        and all(redirect.operator[0] == "<" or redirect.operator[-1] == "&" for redirect in command.redirects)
    )
