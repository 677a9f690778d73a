"""What a program goes on to run: another program, a child shell or a local script."""

from __future__ import annotations

from cmdguard._analysis.bash.code import inside, sources, within_share
from cmdguard._analysis.bash.commands import run_program
from cmdguard._analysis.bash.reading import read
from cmdguard._analysis.bash.scope import Analysis
from cmdguard._analysis.bash.state import (
    ARGUMENTS,
    CWD,
    INHERITED,
    OUTPUT,
    Binding,
    Outcome,
    State,
    combine,
)
from cmdguard._analysis.bash.subshells import NO_OUTPUT, printed, run_to_exit
from cmdguard._analysis.bash.world import World
from cmdguard._analysis.programs.invocation import absolute, under
from cmdguard._core.model import Call, Run, Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    contents,
    derived,
    known_prefix,
    literal,
    shown,
    split_all,
    unknown,
)

if TYPE_CHECKING:
    from cmdguard._analysis.bash.scope import Scope
    from cmdguard._analysis.bash.syntax.tree import Node

_REMOTE_HOMES = {"ssh": "/home/user", "container": "/root"}
_INSTALLED = (
    "/usr/bin/",
    "/usr/sbin/",
    "/usr/lib",
    "/usr/local/bin/",
    "/bin/",
    "/sbin/",
    "/opt/homebrew/",
    "/nix/store/",
    "/System/",
)


def _run_whole(analysis: Analysis, node: Node, state: State, scope: Scope) -> Outcome:
    return combine(run_to_exit(analysis, node, state, scope))


def local_script(world: World, call: Call) -> tuple[Run, ...]:
    """`./x.sh` runs the interpreter of its first line, or else a shell."""
    path = absolute(call.cwd, call.argv[0])
    if path is None or "/node_modules/" in path or known_prefix(call.argv[0]).startswith(_INSTALLED):
        return ()
    runs = []
    for text in world.analysis.disk.texts(contents(path))[0]:
        first_line = known_prefix(text)[:256].partition("\n")[0]
        if first_line.startswith("#!"):
            runs.append(
                Run((*split_all(literal(first_line[2:]), " \t"), *call.argv), via=shown(call.argv[0]))
            )
        elif text:
            runs.append(Run(call.argv, contents(path), "shell", via=shown(call.argv[0])))
    return tuple(dict.fromkeys(runs))


def run_child(world: World, run: Run, site: Site) -> Value:
    """Follow what a program runs, and return what that prints."""
    disk = world.analysis.disk
    if run.machine:
        world.analysis.disk = disk.elsewhere(world.scope.stdin or (), run.code, *run.argv)
    output = _follow(world, run, site)
    world.analysis.disk = disk
    return output


def _follow(world: World, run: Run, site: Site) -> Value:
    analysis = world.analysis
    analysis.spend(1)
    state = _child_state(world, run)
    if run.site:
        site = run.site._replace(via=run.via, parent=site)
    scope = inside(world, site, "" if run.site else run.via)._replace(
        stdin=world.scope.stdin if run.stdin is None else run.stdin,
        followed=world.scope.followed or run.site is not None,
        machine=run.machine or world.scope.machine,
        mounts=run.mounts if run.machine else world.scope.mounts,
        tested=False,
        returns=None,
        local_names=None,
    )
    if not run.language:
        child = World(analysis, state, scope, None)
        return run_program(child, list(run.argv), site._replace(via=run.via, parent=site)) if run.argv else ()
    outputs = []
    for inner, text in sources(world, run.code, run.language, scope, site):
        if run.language == "shell":
            node, start = read(analysis, inner), _new_shell(state, run)
            if inner.file:
                endings = [within_share(analysis, node, start, inner, _run_whole)]
            else:
                endings = run_to_exit(analysis, node, start, inner)
            outputs.append(
                printed([end for ending in endings for end in ending if end]) if scope.capturing else ()
            )
        else:
            from cmdguard._analysis.bash.scanning import scan

            scan(World(analysis, state, inner, None), run, text, site)
    return outputs[0] if len(outputs) == 1 else derived(f"$({run.via})", scope.stdin or (), *outputs)


def _child_state(world: World, run: Run) -> State:
    state, cwd = world.state, world.cwd
    if run.machine:
        home = literal(_REMOTE_HOMES[run.machine])
        cwd = home if run.machine == "ssh" else unknown("$PWD", may_be_empty=False)
        state = State({"HOME": (Binding((home,), True),)})
    elif run.fresh_env:
        state = State({"HOME": state.options("HOME")})
    changes = {name: (Binding(None if value is None else (value,), True),) for name, value in run.env}
    folder = cwd if run.cwd is None else under(cwd, tuple(p._replace(may_be_empty=False) for p in run.cwd))
    return state.updated(changes | {CWD: (Binding((folder,)),)})


def _new_shell(state: State, run: Run) -> State:
    """A child shell has only what was exported, and never an array."""
    slots = {
        name: tuple(b if b.exported and not (b.items or ())[1:] else INHERITED for b in held)
        for name, held in state.slots().items()
        if any(binding.exported for binding in held) and name not in ("IFS", "PWD", "0", "BASH_SOURCE")
    }
    slots |= {name: (held[0]._replace(exported=False),) for name, held in slots.items() if name[0] == "-"}
    slots |= {CWD: state.options(CWD), OUTPUT: NO_OUTPUT, ARGUMENTS: (Binding(run.argv[1:]),)}
    if run.argv:
        slots["0"] = slots["BASH_SOURCE"] = (Binding(run.argv[:1]),)
    return State(slots)
