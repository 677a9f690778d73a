"""Entering more code: reading its files, noticing recursion, and running `eval` and `source`."""

from __future__ import annotations

from cmdguard._analysis.bash.reading import read
from cmdguard._analysis.bash.scope import STEPS_A_SCRIPT, Analysis, Frame, TooIntricate
from cmdguard._analysis.bash.state import (
    ARGUMENTS,
    Binding,
    Outcome,
    State,
    combine,
)
from cmdguard._analysis.bash.world import World
from cmdguard._analysis.facts import size_limit
from cmdguard._analysis.programs.invocation import STANDARD_INPUT, absolute
from cmdguard._core.model import LimitExceeded, Opaque, Operation, Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    compact,
    contents,
    is_certain,
    joined,
    known,
    shown,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from cmdguard._analysis.bash.scope import Scope
    from cmdguard._analysis.bash.syntax.tree import Node

    Runner = Callable[[Analysis, Node, State, Scope], Outcome]

_MAX_REENTRIES = 2
_MAX_JAVASCRIPT = 200_000


def entered(world: World, name: str, site: Site, arguments: int = 0) -> tuple[Frame, ...] | None:
    """The frames inside a function or file, or None where following it again would show nothing new."""
    scope = world.scope
    earlier = [frame for frame in scope.frames if frame.name == name]
    if earlier and scope.forks > earlier[-1].forks and scope.branches - earlier[-1].branches <= 1:
        if not name.startswith("/") and not scope.followed:
            world.emit(Operation("machine.fork-bomb", name), site)
            return None
    if len(earlier) > _MAX_REENTRIES and arguments >= min(frame.arguments for frame in earlier):
        if scope.branches == earlier[0].branches and not scope.returns and not scope.exits:
            raise LimitExceeded(f"endless recursion in {name}")
        return None
    return (*scope.frames, Frame(name, scope.branches, scope.forks, arguments))


def returning(world: World, outcome: Outcome, returns: list[Outcome], names: list[str]) -> Outcome:
    ok, failed = combine([outcome, *returns])
    return Outcome(ok and ok.restored(names, world.state), failed and failed.restored(names, world.state))


def within_share(analysis: Analysis, node: Node, state: State, scope: Scope, run: Runner) -> Outcome:
    """Run a followed script exactly if its share of the steps allows, and else skim it."""
    start, outer, disk = analysis.steps, analysis.script_steps, analysis.disk
    analysis.script_steps = start + STEPS_A_SCRIPT
    try:
        return run(analysis, node, state, scope)
    except TooIntricate:
        from cmdguard._analysis.bash.skim import skim

        analysis.script_steps, analysis.disk = float("inf"), disk
        analysis.has_gaps = True
        end = skim(analysis, node, state, scope)
        return Outcome(end, end)
    finally:
        analysis.script_steps = outer + analysis.steps - start


def inside(world: World, site: Site, via: str) -> Scope:
    return world.scope._replace(
        via=via, parent=site, depth=world.scope.deeper(), doubt=world.doubt, outer=None
    )


def sources(
    world: World, code: Value, language: str, scope: Scope, site: Site
) -> Iterator[tuple[Scope, Value]]:
    """Each text that the code may be, with its files read, and the scope in which to run it."""
    is_file = any(piece.kind == "contents" for piece in code)
    file = code[0].text if is_file and len(compact(code)) == 1 else ""
    texts, cut = world.analysis.disk.texts(code)
    if language == "javascript" and is_file and any(len(shown(text)) > _MAX_JAVASCRIPT for text in texts):
        texts, cut = [], "a bundle"
    if cut == "size":
        raise LimitExceeded(f"more than {size_limit(file):,} bytes in {file or 'a file that it runs'}")
    if cut:
        world.emit(Opaque("unread-script", f"{file} is in part {cut}"), site)
    if file.startswith("/dev/fd/"):
        file, is_file = "", False
    frames = entered(world, file, site) if file else scope.frames
    if frames is None:
        return
    # What the command itself wrote into the file is as much the agent's own as the rest of the command.
    written = [compact(version) for version in world.analysis.disk.versions(file)] if file else []
    for text in texts:
        followed = scope.followed or (is_file and text not in written)
        source = world.analysis.encode(text)
        world.analysis.spend(len(source) // 2_000)
        yield (
            scope._replace(source=source, file=file, followed=followed, frames=frames),
            text,
        )


def run_here(world: World, builtin: str, operands: list[Value], site: Site) -> Outcome:
    """`eval` and `source`, which run in the caller's own shell."""
    state, names = world.state, []
    if builtin == "eval" or not operands:
        code = joined(operands)
    else:
        path = absolute(world.cwd, operands[0])
        code = (
            world.scope.stdin or ()
            if known(operands[0]) in STANDARD_INPUT
            else contents(path)
            if path
            else ()
        )
        changes = {"BASH_SOURCE": (Binding((operands[0],)),)}
        changes |= {ARGUMENTS: (Binding(tuple(operands[1:])),)} if operands[1:] else {}
        state, names = world.state.updated(changes), list(changes)
    outcomes = []
    world.analysis.has_gaps |= not code
    for scope, text in sources(world, code, "shell", inside(world, site, builtin), site):
        world.analysis.has_gaps |= not (text and is_certain(text))
        returns: list[Outcome] = []
        scope = scope if builtin == "eval" else scope._replace(returns=returns)
        node = read(world.analysis, scope)
        if scope.file:
            outcome = within_share(world.analysis, node, state, scope, Analysis.run)
        else:
            outcome = world.analysis.run(node, state, scope)
        outcomes.append(returning(world, outcome, returns, names))
        end = combine([outcome, *returns]).either
        if ARGUMENTS in names and end and end.options(ARGUMENTS) is not state.options(ARGUMENTS):
            # Arguments that the file sets outlive it.
            outcomes.append(returning(world, outcome, returns, ["BASH_SOURCE"]))
    if not outcomes or not shown(code):
        return world.finish()
    ok, failed = combine(outcomes)
    return Outcome(ok, failed or ok)
