"""Running shell apart from its caller: subshells, pipeline stages, substitutions and child shells."""

from __future__ import annotations

from cmdguard._analysis.bash.state import (
    CWD,
    ERREXIT,
    OUTPUT,
    TRAPS,
    Binding,
    Outcome,
    State,
    merge_all,
    widened,
)
from cmdguard._analysis.bash.syntax.tree import Simple, Substitution
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Piece, Value, compact, literal, of_a_script, shown, unlikely, without_nul

if TYPE_CHECKING:
    from cmdguard._analysis.bash.scope import Analysis, Scope
    from cmdguard._analysis.bash.syntax.tree import Node
    from cmdguard._analysis.bash.world import World

NO_OUTPUT = (Binding(((),)),)
_NO_TRAPS = (Binding(()),)


def run_to_exit(analysis: Analysis, node: Node, state: State, scope: Scope) -> list[Outcome]:
    """Run a shell to its end, its traps included, and return each way in which it may end."""
    endings: list[Outcome] = []
    returns = None if scope.returns is None else endings
    scope = scope._replace(exits=endings, returns=returns, loops=())
    if state.may_be_on(TRAPS):
        state = state.updated({TRAPS: _NO_TRAPS})
    endings.append(analysis.run(node, state, scope))
    trapped = merge_all(end for ending in endings for end in ending if end and end.may_be_on(TRAPS))
    if trapped:
        from cmdguard._analysis.bash.functions import run_traps

        endings.append(run_traps(analysis, trapped, scope))
    return endings


def run_subshell(analysis: Analysis, node: Node, state: State, scope: Scope) -> Outcome:
    """Of all that a subshell does to its state, only its output and its status come back."""
    endings = run_to_exit(analysis, node, state, scope)
    if scope.capturing:
        ok = merge_all(state.restored([OUTPUT], end.ok) for end in endings if end.ok)
        failed = merge_all(state.restored([OUTPUT], end.failed) for end in endings if end.failed)
    else:
        ok = state if any(end.ok for end in endings) else None
        failed = state if any(end.failed for end in endings) else None
    # One that never ends, such as a server's loop, can still be killed.
    return Outcome(ok, failed if ok or failed else state)


def capture(analysis: Analysis, node: Node, state: State, scope: Scope) -> Value:
    endings = run_to_exit(analysis, node, state.updated({OUTPUT: NO_OUTPUT}), scope._replace(capturing=True))
    output = printed([end for ending in endings for end in ending if end])
    return of_a_script(output) if scope.followed else output


def printed(states: list[State]) -> Value:
    """The one value that stands for the output in any of the states."""
    sure = [state for state in states if not all(binding.doubt for binding in state.options(CWD))]
    options = tuple(dict.fromkeys(binding for state in sure or states for binding in state.options(OUTPUT)))
    if len(options) != 1:
        return widened(OUTPUT, options).value if options else ()
    if sure and any(state.options(OUTPUT) == NO_OUTPUT for state in states):
        # `$(cd x && pwd)` is the folder, or else nothing.
        return tuple(piece._replace(may_be_empty=True) for piece in options[0].value)
    return options[0].value


def substitute(world: World, part: Substitution) -> Value:
    analysis, body = world.analysis, part.body
    scope = world.scope._replace(outer=world, doubt=world.doubt, tested=False)
    state = world.state.bind(ERREXIT, Binding(None))
    if isinstance(body, Simple) and not body.words and [r.operator for r in body.redirects] == ["<"]:
        from cmdguard._analysis.bash.redirects import redirect

        output = redirect(world, body.redirects, scope.site(body.start, body.end))[0] or ()
    else:
        if part.kind == ">":
            scope = scope._replace(stdin=scope.stdin or world.unknown(part.source))
        upsets = analysis.upsets
        output = world.once(lambda: capture(analysis, body, state, scope))
        # If the end is empty, the newlines before it are dropped too.
        analysis.upsets += bool(output) and output[-1].may_be_empty and "\n" in shown(output[:-1])
        analysis.upsets += any(piece.kind == "glob" for piece in output)  # A listing of it may be empty.
        is_anything = len(output) == 1 and output[0].kind == "unknown" and output[0].may_be_empty
        if analysis.upsets > upsets and not is_anything and world.supposes("the output is upset"):
            output = unlikely(part.source, output)
    if part.kind == ">":
        world.print(output)
    if part.kind != "$":
        path = f"/dev/fd/{analysis.disk.fresh_name()}"
        analysis.disk.write(path, output, append=False, certain=True)
        return literal(path)
    # A search may find nothing.
    output = tuple([p._replace(may_be_empty=True) if p.listing else p for p in without_nul(output)])
    while output and output[-1].kind == "text" and output[-1].text.endswith("\n"):
        output = compact((*output[:-1], output[-1]._replace(text=output[-1].text.rstrip("\n"))))
    if len(output) == 1 and output[0].kind == "unknown" and shown(output).startswith(("$(", "$>")):
        output = (output[0]._replace(text=part.source),)
    return world.fresh(tuple(map(_without_files, output)))


def _without_files(piece: Piece) -> Piece:
    """`$(grep TOKEN .env | cut -d= -f2)` is one value, and no longer the file."""
    if "field" not in piece.origins:
        return piece
    return piece._replace(origins=frozenset(o for o in piece.origins if o[0] != "/") - {"field"})
