"""What an action would run, and with which effects. This package owns the only recursion and budget."""

from __future__ import annotations

import sys

from cmdguard._analysis.bash import control
from cmdguard._analysis.bash.reading import read
from cmdguard._analysis.bash.scope import Analysis, Scope
from cmdguard._analysis.bash.state import CWD, INHERITED, Binding, State, merge_all
from cmdguard._analysis.bash.subshells import run_to_exit
from cmdguard._analysis.bash.syntax.tree import Node, Unreadable, Word
from cmdguard._analysis.bash.world import World
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.overlay import Overlay
from cmdguard._analysis.programs.invocation import under
from cmdguard._core.model import Access, Action, LimitExceeded, Opaque, Run, Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import literal, unknown

if TYPE_CHECKING:
    from typing import Any

    from cmdguard._analysis.facts import Facts
    from cmdguard._analysis.programs import Grammars

MAX_COMMAND_LENGTH = 2_000_000
_PYTHON_FRAMES = 12_000
_LINT_STEPS_A_CHARACTER = 4


def analyse(action: Action, grammars: Grammars, facts: Facts) -> Analysis:
    """Past a limit, the effects found so far stand, and an Opaque stands for all the rest."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))
    analysis = Analysis(Overlay(facts), grammars, control.run)
    if action.dialect == "lint":
        analysis.is_lint = True
        analysis.max_steps += _LINT_STEPS_A_CHARACTER * len(action.command)
    scope = Scope(action.command, [])
    variables = {"HOME": action.home, **dict(action.env)}
    slots = {
        name: (Binding((literal(text),), True),) for name, text in variables.items() if name.isidentifier()
    }
    state = State({**slots, CWD: (Binding((literal(action.cwd),)),)})
    whole = scope.site(0, len(action.command))
    try:
        analysis.encode(action.unknowns)
        if len(action.command) > MAX_COMMAND_LENGTH:
            raise LimitExceeded(f"more than {MAX_COMMAND_LENGTH:,} characters")
        if action.dialect in ("powershell", "fish"):
            analysis.effects.append((Opaque("other-shell", action.dialect), whole))
        elif action.command:
            _run_command(analysis, state, scope, action.dialect)
        _change_files(World(analysis, state, scope, None), action)
    except (LimitExceeded, Unavailable) as limit:
        analysis.effects.append((Opaque("limit", str(limit)), whole))
    except RecursionError:
        analysis.effects.append((Opaque("limit", "nesting too deep to follow"), whole))
    return analysis


def _run_command(analysis: Analysis, state: State, scope: Scope, dialect: str) -> None:
    if dialect == "typed":
        from cmdguard._analysis.bash.typed import completed

        scope = scope._replace(source=completed(scope.source))
    node = read(analysis, scope)
    if dialect == "typed":
        analysis.effects.clear()  # What is not shell may be meant for a prompt or a REPL.
    endings = run_to_exit(analysis, node, state, scope)
    while dialect == "lint" and analysis.uncalled:
        # Something else may source the file and call these.
        body, defined, inner = analysis.uncalled.pop(next(iter(analysis.uncalled)))
        inner = inner._replace(returns=[], local_names=[], tested=False, capturing=False, outer=None)
        start = (merge_all(endings[-1]) or defined).bind("@", INHERITED)
        run_to_exit(analysis, body, start, inner)
        analysis.uncalled.pop(id(body), None)
    if dialect == "lint":
        _run_unreached(
            analysis, node, state.bind(CWD, Binding((unknown("$PWD", may_be_empty=False),))), scope
        )


def _run_unreached(analysis: Analysis, root: Node, state: State, scope: Scope) -> None:
    """What lies behind `DRY_RUN=1` or `exit` is an edit away from running. Only its own words count."""
    nodes: list[Any] = [root]
    for node in nodes:
        if isinstance(node, tuple) and not isinstance(node, Word | Unreadable):
            if isinstance(node, Node) and id(node) not in analysis.reached:
                run_to_exit(analysis, node, state, scope._replace(followed=True))
            nodes += node


def _change_files(world: World, action: Action) -> None:
    for op, path in action.files:
        place = action.home + path[1:] if path.startswith("~/") else path
        description = f"{op} {path}"
        world.touch(Access(op, under(world.cwd, literal(place))), Site(description, 0, len(description)))
    if action.patch:
        from cmdguard._analysis.bash.children import run_child

        run_child(world, Run(code=literal(action.patch), language="patch"), Site("apply_patch", 0, 11))
