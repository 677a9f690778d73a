"""Following a call into more code: functions, `eval`, sourced files, child shells and other languages."""

from __future__ import annotations

from cmdguard import _embedded
from cmdguard._facts import MAX_FILE_BYTES
from cmdguard._model import Access, Behaviour, Call, LimitExceeded, Opaque, Operation, Run, Site
from cmdguard._programs.invocation import STANDARD_INPUT, absolute, under
from cmdguard._record import TYPE_CHECKING
from cmdguard._shell.commands import note_foreign_code, note_unknown_code, perform, run_program
from cmdguard._shell.reading import read
from cmdguard._shell.scope import STEPS_A_SCRIPT, Analysis, Frame, TooIntricate
from cmdguard._shell.state import (
    ARGUMENTS,
    CWD,
    INHERITED,
    OUTPUT,
    TRAPS,
    Binding,
    Outcome,
    State,
    combine,
)
from cmdguard._shell.subshells import NO_OUTPUT, printed, run_to_exit
from cmdguard._shell.variables import without_locals
from cmdguard._shell.world import World
from cmdguard._values import (
    Value,
    compact,
    contents,
    derived,
    is_wholly_unknown,
    joined,
    known,
    known_prefix,
    literal,
    shown,
    split_all,
    unknown,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from cmdguard._shell.scope import Scope
    from cmdguard._syntax.tree import Node

    Runner = Callable[[Analysis, Node, State, Scope], Outcome]

_MAX_REENTRIES = 2
_MAX_JAVASCRIPT = 200_000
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
_PROGRAMMING_LANGUAGES = ("python", "javascript", "ruby", "perl", "other")
_FORWARDED = literal(' "$@"')


def _entered(world: World, name: str, site: Site, arguments: int = 0) -> tuple[Frame, ...] | None:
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


def _returning(world: World, outcome: Outcome, returns: list[Outcome], names: list[str]) -> Outcome:
    ok, failed = combine([outcome, *returns])
    return Outcome(ok and ok.restored(names, world.state), failed and failed.restored(names, world.state))


def _within_share(analysis: Analysis, node: Node, state: State, scope: Scope, run: Runner) -> Outcome:
    """Run a followed script exactly if its share of the steps allows, and else skim it."""
    start, outer, disk = analysis.steps, analysis.script_steps, analysis.disk
    analysis.script_steps = start + STEPS_A_SCRIPT
    try:
        return run(analysis, node, state, scope)
    except TooIntricate:
        from cmdguard._shell.skim import skim

        analysis.script_steps, analysis.disk = float("inf"), disk
        end = skim(analysis, node, state, scope)
        return Outcome(end, end)
    finally:
        analysis.script_steps = outer + analysis.steps - start


def _run_whole(analysis: Analysis, node: Node, state: State, scope: Scope) -> Outcome:
    return combine(run_to_exit(analysis, node, state, scope))


def call_function(world: World, name: str, function: Any, argv: list[Value], site: Site) -> Outcome:
    body, source, file, followed = function
    world.analysis.uncalled.pop(id(body), None)
    frames = _entered(world, name, site, len(argv))
    if frames is None or world.analysis.is_exhausted(body):
        world.print(world.unknown(f"$({name})"))
        return world.finish()
    returns: list[Outcome] = []
    scope = _inside(world, site, f"function {name}")._replace(
        source=source,
        file=file,
        followed=followed,
        frames=frames,
        returns=returns,
        local_names=[],
        loops=(),
    )
    steps = world.analysis.steps
    state = world.state.bind(ARGUMENTS, Binding(tuple(argv[1:])))
    if followed and not world.scope.followed:
        outcome = _within_share(world.analysis, body, state, scope, Analysis.run)
    else:
        outcome = world.analysis.run(body, state, scope)
    world.analysis.charge(body, world.analysis.steps - steps)
    ok, failed = _returning(world, outcome, returns, [ARGUMENTS])
    return Outcome(ok and without_locals(ok, scope), failed and without_locals(failed, scope))


def _inside(world: World, site: Site, via: str) -> Scope:
    return world.scope._replace(
        via=via, parent=site, depth=world.scope.deeper(), doubt=world.doubt, outer=None
    )


def run_alias(world: World, name: str, argv: list[Value], site: Site) -> Outcome:
    slot = f"alias {name}"
    text = world.analysis.encode(world.state.options(slot)[-1].value + _FORWARDED)
    state = world.state.updated({slot: (INHERITED,), ARGUMENTS: (Binding(tuple(argv[1:])),)})
    scope = _inside(world, site, slot)._replace(source=text, file="")
    outcome = world.analysis.run(read(world.analysis, scope), state, scope)
    return _returning(world, outcome, [], [slot, ARGUMENTS])


def run_traps(analysis: Analysis, state: State, scope: Scope) -> Outcome:
    outcomes = []
    held = state.options(TRAPS)
    traps = {code: site for b in held for code, site in zip(b.items or (), b.function or (), strict=True)}
    for code, site in traps.items():
        text = analysis.encode(code)
        inner = scope._replace(source=text, file="", via="trap", parent=site, depth=scope.deeper())
        inner = inner._replace(followed=scope.followed or bool(site.file))
        outcomes += run_to_exit(analysis, read(analysis, inner), state, inner)
    return combine(outcomes)


def _sources(
    world: World, code: Value, language: str, scope: Scope, site: Site
) -> Iterator[tuple[Scope, Value]]:
    """Each text that the code may be, with its files read, and the scope in which to run it."""
    is_file = any(piece.kind == "contents" for piece in code)
    file = code[0].text if is_file and len(compact(code)) == 1 else ""
    texts, cut = world.analysis.disk.texts(code)
    if language == "javascript" and is_file and any(len(shown(text)) > _MAX_JAVASCRIPT for text in texts):
        texts, cut = [], "a bundle"
    if cut == "size":
        raise LimitExceeded(f"more than {MAX_FILE_BYTES:,} bytes in {file or 'a file that it runs'}")
    if cut:
        world.emit(Opaque("unread-script", f"{file} is in part {cut}"), site)
    if file.startswith("/dev/fd/"):
        file, is_file = "", False
    frames = _entered(world, file, site) if file else scope.frames
    if frames is None:
        return
    for text in texts:
        source = world.analysis.encode(text)
        world.analysis.spend(len(source) // 2_000)
        yield (
            scope._replace(source=source, file=file, followed=scope.followed or is_file, frames=frames),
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
    for scope, _ in _sources(world, code, "shell", _inside(world, site, builtin), site):
        returns: list[Outcome] = []
        scope = scope if builtin == "eval" else scope._replace(returns=returns)
        node = read(world.analysis, scope)
        if scope.file:
            outcome = _within_share(world.analysis, node, state, scope, Analysis.run)
        else:
            outcome = world.analysis.run(node, state, scope)
        outcomes.append(_returning(world, outcome, returns, names))
        end = combine([outcome, *returns]).either
        if ARGUMENTS in names and end and end.options(ARGUMENTS) is not state.options(ARGUMENTS):
            # Arguments that the file sets outlive it.
            outcomes.append(_returning(world, outcome, returns, ["BASH_SOURCE"]))
    if not outcomes or not shown(code):
        return world.finish()
    ok, failed = combine(outcomes)
    return Outcome(ok, failed or ok)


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
    scope = _inside(world, site, "" if run.site else run.via)._replace(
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
    for inner, text in _sources(world, run.code, run.language, scope, site):
        if run.language == "shell":
            node, start = read(analysis, inner), _new_shell(state, run)
            if inner.file:
                endings = [_within_share(analysis, node, start, inner, _run_whole)]
            else:
                endings = run_to_exit(analysis, node, start, inner)
            outputs.append(
                printed([end for ending in endings for end in ending if end]) if scope.capturing else ()
            )
        else:
            _scan(World(analysis, state, inner, None), run, text, site)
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
    """A child shell has only what was exported."""
    slots = {
        name: tuple(binding if binding.exported else INHERITED for binding in held)
        for name, held in state.slots().items()
        if any(binding.exported for binding in held) and name not in ("IFS", "PWD", "0", "BASH_SOURCE")
    }
    slots |= {name: (held[0]._replace(exported=False),) for name, held in slots.items() if name[0] == "-"}
    slots |= {CWD: state.options(CWD), OUTPUT: NO_OUTPUT, ARGUMENTS: (Binding(run.argv[1:]),)}
    if run.argv:
        slots["0"] = slots["BASH_SOURCE"] = (Binding(run.argv[:1]),)
    return State(slots)


def _scan(world: World, run: Run, text: Value, site: Site) -> None:
    analysis, scope = world.analysis, world.scope
    if text and text[0].kind != "text" and run.language not in ("patch", "diff"):
        is_foreign = note_foreign_code(world, text[:1], site)
        is_unknown = is_wholly_unknown(joined(split_all(text, " \t\n"), ""))
        if not is_foreign and is_unknown and run.language in _PROGRAMMING_LANGUAGES:
            note_unknown_code(world, text, scope.site(0, 0))
    if run.language == "other":
        return
    slots = world.state.slots().items()
    env = tuple((name, held[-1].value) for name, held in slots if held[-1].exported and held[-1].items)
    context = _embedded.Context(shown(world.binding("HOME").value), world.cwd, scope.file, run.argv[1:], env)

    def restored(value: Value) -> Value:
        return compact(
            piece
            for held in value
            for piece in (
                analysis.decode(held.text) if held.kind == "text" and not held.text.isascii() else (held,)
            )
        )

    for start, end, step in _embedded.scan(run.language, scope.source, context):
        analysis.spend(1)
        if isinstance(step, Access):
            content = None if step.content is None else restored(step.content)
            step = (
                step._replace(path=under(world.cwd, restored(step.path)), content=content)
                if step.path
                else step
            )
        elif isinstance(step, Run):
            code = restored(step.code)
            if len(code) == 1 and code[0].kind == "contents":
                code = contents(absolute(world.cwd, literal(code[0].text)) or "/")
            cwd = None if step.cwd is None else restored(step.cwd)
            step = step._replace(argv=tuple(map(restored, step.argv)), code=code, cwd=cwd)
        perform(world, Behaviour((step,)), scope.site(start, end))
