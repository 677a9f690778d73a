"""Scripts too intricate to follow exactly, such as `configure`.

A followed script has a share of the steps. Part of the way through it, loops and costly functions are
followed coarsely. Past it, each statement that is not cheap is skimmed: its commands are judged once, each
by itself. A variable that it assigns in just one place keeps that value, and any other is unknown.
"""

from __future__ import annotations

from cmdguard._analysis.engine.flow import Share
from cmdguard._analysis.languages.bash.state import (
    ARGUMENTS,
    CWD,
    DECLARATIONS,
    INHERITED,
    Binding,
    Definition,
    Outcome,
    State,
)
from cmdguard._analysis.languages.bash.subshells import run_to_exit
from cmdguard._analysis.languages.bash.syntax import tree
from cmdguard._analysis.languages.bash.syntax.tree import name_of
from cmdguard._core.model import Opaque
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import unknown

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cmdguard._analysis.languages.bash.shell import Scope, Shell

    Judged = tree.Simple | tree.Pipeline | tree.For

MOVES = ("cd", "pushd", "popd")
_STEPS_A_STATEMENT = 40
_COMPOUND = (tree.If, tree.Case, tree.For, tree.While)
ANYWHERE = Binding((unknown("$PWD", may_be_empty=False, traits=("script",)),))
# By themselves these change nothing outside the shell.
_IDLE = DECLARATIONS | frozenset(
    ": [ break cd continue echo exit false printf pushd read return set shift test true unset".split()
)


def within_share(shell: Shell, node: tree.Node, state: State, scope: Scope) -> Outcome:
    """Run a followed script, statement by statement."""
    outcome, skimmer, scope = Outcome(state, None), _Skimmer(shell), scope._replace(loop_steps=0)
    shell.reached.add(id(node))

    def follow(item: tree.Node, start: State) -> Outcome:
        least = 0 if share.is_far_overdrawn and isinstance(item, _COMPOUND) else _STEPS_A_STATEMENT
        return share.follow(
            lambda: shell.run(item, start, scope), lambda: skimmer.skim(item, start, scope), least
        )

    with Share(shell.engine) as share:
        for item in node.items if isinstance(node, tree.Sequence) else (node,):
            if (current := outcome.either) is None:
                break
            outcome = follow(item, current)
    return outcome


class _Skimmer:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._called: set[str] = set()
        self._seen: set[object] = set()
        self._has_told = False

    def skim(self, node: tree.Node, state: State, scope: Scope) -> Outcome:
        """Judge the code. Afterwards, all that it may have assigned is unknown."""
        self._tell(scope)
        commands = list(self._reachable(node, state, scope))
        assigned: dict[str, int] = {}
        for name in [name for each, _ in commands for name in assigned_by(each)]:
            assigned[name] = assigned.get(name, 0) + 1
        blurred: dict[str, tuple[Binding, ...]] = {
            name: (Binding((unknown(f"${name}", traits=("script",)),), wide=True),) for name in assigned
        }
        changers = [(name_of(each), inner) for each, inner in commands if isinstance(each, tree.Simple)]
        if any(
            name in ("shift", "set") and inner.local_names is scope.local_names for name, inner in changers
        ):
            blurred[ARGUMENTS] = (INHERITED,)
        moves = [inner for name, inner in changers if name in MOVES]
        if any(inner.forks == scope.forks for inner in moves):
            blurred[CWD] = (ANYWHERE,)
        end = state.updated(blurred)
        if self._shell.engine.is_lint and scope.via in ("source", "."):
            return Outcome(end, end)  # A library is linted by itself.
        # A function's body is among the commands already, so here its name runs nothing.
        plain = end.updated({f"{name}()": (INHERITED,) for name, _ in changers})
        self._judge(commands, plain.bind(CWD, ANYWHERE) if moves else plain, scope, assigned)
        return Outcome(end, end)

    def _tell(self, scope: Scope) -> None:
        if not self._has_told:
            gap = Opaque(
                "unread-script", "too intricate to follow, so some commands were judged by themselves"
            )
            self._shell.engine.effects.append((gap, scope.site(0, 0)))
        self._has_told = True

    def _judge(
        self, commands: list[tuple[Judged, Scope]], state: State, scope: Scope, assigned: dict[str, int]
    ) -> None:
        given = state.options(ARGUMENTS)
        for each, inner in commands:
            state = state.updated(
                {ARGUMENTS: given if inner.local_names is scope.local_names else (INHERITED,)}
            )
            inner = inner._replace(
                exits=[],
                returns=None,
                loops=(),
                capturing=False,
                branches=inner.branches + 1,
                may_repeat=True,
            )
            if isinstance(each, tree.For):
                continue
            if isinstance(each, tree.Simple) and not each.words:
                if all(assigned[assignment.name] == 1 for assignment in each.assignments):
                    state = self._shell.run(each, state, inner).ok or state
                continue
            stages = each.stages if isinstance(each, tree.Pipeline) else (each,)
            texts = tuple(inner.source[s.start : s.end] for s in stages if isinstance(s, tree.Simple))
            key = texts, state.options(CWD)
            if len(texts) == len(stages) and key not in self._seen and not is_idle(stages[-1]):
                self._seen.add(key)
                run_to_exit(self._shell, each, state, inner)

    def _reachable(self, node: tree.Node, state: State, scope: Scope) -> Iterator[tuple[Judged, Scope]]:
        """The commands in the order written, and those of each function that one of them names."""
        pending: list[tuple[object, Scope]] = [(node, scope)]
        functions: dict[str, Definition] = {}
        while pending:
            item, inner = pending.pop()
            if isinstance(item, tree.Function):
                functions[item.name] = Definition(item.body, inner.source, inner.file, inner.followed)
                self._called.discard(item.name)
                continue
            if isinstance(item, tree.Simple | tree.Pipeline | tree.For):
                yield item, inner
            if isinstance(item, tree.Simple) and (name := name_of(item)) not in self._called:
                function = functions.get(name) or state.options(f"{name}()")[-1].extra
                if isinstance(function, Definition):
                    self._called.add(name)
                    within = inner._replace(source=function.source, file=function.file, local_names=[])
                    pending.append((function.body, within))
            if isinstance(item, tree.Subshell | tree.Substitution | tree.Pipeline):
                inner = inner._replace(forks=inner.forks + 1)
            assert isinstance(item, tuple)
            parts = [part for part in item if isinstance(part, tuple) and type(part) is not tree.Text]
            pending += [(part, inner) for part in reversed(parts)]


def assigned_by(command: Judged) -> list[str]:
    """Only a plain assignment is followed, so any other way of setting a name counts twice."""
    if not isinstance(command, tree.Simple):
        return [command.name] * 2 if isinstance(command, tree.For) else []
    words = command.words[1:] if name_of(command) in (*DECLARATIONS, "read", "unset", "eval") else ()
    starts = [part.text for word in words for part in word.parts[:1] if isinstance(part, tree.Text)]
    names = [text.partition("=")[0] for text in starts]
    return [assignment.name for assignment in command.assignments] + [*filter(str.isidentifier, names)] * 2


def is_idle(command: tree.Node) -> bool:
    return (
        isinstance(command, tree.Simple)
        and name_of(command) in _IDLE
        and all(redirect.operator[0] == "<" or redirect.operator[-1] == "&" for redirect in command.redirects)
    )
