"""Running a call through its grammar, and following all that it goes on to run."""

from __future__ import annotations

from cmdguard._analysis.engine.budget import deeper
from cmdguard._analysis.engine.context import NOTHING_FOUND, Context, Environment
from cmdguard._analysis.programs import describe, program_name
from cmdguard._core.model import Access, Call, Opaque, Run, Site
from cmdguard._core.paths import absolute, under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Several,
    Value,
    comes_from,
    contents,
    derived,
    known_prefix,
    literal,
    shown,
    split_all,
    unknown,
)

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cmdguard._analysis.engine import Engine
    from cmdguard._core.model import Step

REMOTE_HOMES = {"ssh": "/home/user", "container": "/root"}
_BY_SUFFIX = {".bat": "cmd", ".cmd": "cmd", ".ps1": "powershell"}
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


def record(engine: Engine, context: Context, argv: Iterable[Value], site: Site) -> Call:
    call = Call(
        tuple(argv),
        context.env.variables,
        context.cwd,
        context.stdin,
        context.machine,
        site,
        context.doubt,
        context.may_repeat,
        context.found.succeeded,
    )
    engine.calls.append(call)
    engine.environments.append(context.env)
    engine.budget.spend(len(call.argv) // 16)
    return call


def run_program(engine: Engine, context: Context, argv: tuple[Value, ...], site: Site) -> Value:
    """Judge a program and all that it runs, and return what it prints."""
    if not argv[0]:
        return ()
    call = record(engine, context, argv, site)
    if program_name(argv[0]) is None:
        if pattern := engine.disk.pattern_for(argv[0]):  # `find -exec {} ;`
            run_child(engine, context, Run(argv, contents(pattern), "shell", may_repeat=True), site)
        if not comes_from(argv[0], "setup"):
            engine.emit(Opaque("unknown-program", shown(argv[0])), site, context.doubt)
        # `$SUDO rm ...`: the variable may be empty, or name a wrapper.
        first = 1
        while engine.is_lint and first + 1 < len(argv) and argv[first] and program_name(argv[first]) is None:
            first += 1  # Make's `$(foreach ...)` may leave thousands in a row.
        if len(argv) > 1 and argv[first] and _may_be_program(engine, argv[first]):
            run_child(engine, context, Run(argv[first:], via=shown(argv[0])), site)
        return derived(f"$({shown(argv[0])})", call.stdin or ())
    # A script file is stopped only for what it is known to do. A task is one line, as the agent's own are.
    behaviour = describe(call, engine.disk, engine.grammars, may_guess=not _is_in_script(context))
    script = _local_script(engine, call) if "/" in shown(argv[0]) else ()
    outputs = perform(engine, context, behaviour.steps + script, site)
    if context.capturing and any(isinstance(word, Several) for word in argv):
        engine.upsets += 1
    if not context.capturing:
        return behaviour.stdout or ()
    if behaviour.stdout is not None:
        output = behaviour.stdout
    elif len(outputs) == 1 and not script:
        output = outputs[0]
    else:
        output = derived(f"$({shown(argv[0])})", call.stdin or (), *outputs, *argv[1:])
    if not call.stdin and _is_made_afresh(output, behaviour.steps + script):
        return (output[0]._replace(traits=output[0].traits | {"generated"}),)
    return output


def _is_in_script(context: Context) -> bool:
    return context.followed and any(frame.name.startswith("/") for frame in context.frames)


def _is_made_afresh(output: Value, steps: tuple[Step, ...]) -> bool:
    """Whether a program's output is its own work, and not some text or code that the command gave it."""
    if len(output) != 1 or output[0].kind != "unknown" or not output[0].text.startswith("$("):
        return False
    runs = [step for step in steps if isinstance(step, Run)]
    is_from_files = all(run.site or (run.code and run.code[0].kind == "contents") for run in runs)
    return is_from_files and not output[0].origins and "field" not in output[0].traits


def _may_be_program(engine: Engine, word: Value) -> bool:
    """`$EDITOR ./wipe.sh` does not run the script."""
    name = program_name(word)
    return name is None or "/" not in shown(word) or engine.grammars.canonical(name) is not None


def _local_script(engine: Engine, call: Call) -> tuple[Run, ...]:
    """`./x.sh` runs the interpreter of its first line, or else a shell."""
    path = absolute(call.cwd, call.argv[0])
    if path is None or "/node_modules/" in path or known_prefix(call.argv[0]).startswith(_INSTALLED):
        return ()
    runs, via = [], shown(call.argv[0])
    if language := _BY_SUFFIX.get(path[-4:].lower()):
        return (Run(call.argv, contents(path), language, via=via),)
    for text in engine.disk.texts(contents(path))[0]:
        first_line = known_prefix(text)[:256].partition("\n")[0]
        if first_line.startswith("#!"):
            runs.append(Run((*split_all(literal(first_line[2:]), " \t"), *call.argv), via=via))
        elif text:
            runs.append(Run(call.argv, contents(path), "shell", via=via))
    return tuple(dict.fromkeys(runs))


def perform(engine: Engine, context: Context, steps: Iterable[Step], site: Site) -> list[Value]:
    """Emit a program's effects, follow what it runs, and return what each of those prints."""
    outputs = []
    for step in steps:
        if isinstance(step, Run):
            outputs.append(run_child(engine, context, step, site))
        elif isinstance(step, Access):
            from cmdguard._analysis.engine.files import touch

            touch(engine, context, step, site)
        else:
            engine.emit(step, site, context.doubt)
    return outputs


def run_child(engine: Engine, context: Context, run: Run, site: Site) -> Value:
    """Follow what a program runs, and return what that prints."""
    disk = engine.disk
    if run.machine:
        engine.disk = disk.elsewhere(context.stdin or (), run.code, *run.argv)
    engine.budget.spend(1)
    if run.site:
        site = run.site._replace(via=run.via, parent=site)
    inner = _child_context(context, run)
    if run.language:
        output = _run_code(engine, inner, run, site)
    else:
        output = (
            run_program(engine, inner, run.argv, site._replace(via=run.via, parent=site)) if run.argv else ()
        )
    engine.disk = disk
    return output


def _run_code(engine: Engine, context: Context, run: Run, site: Site) -> Value:
    from cmdguard._analysis.engine.nesting import sources

    front_end = engine.front_end(run.language)
    results = [
        front_end(code, inner, engine)
        for code, inner in sources(engine, context, run._replace(via="") if run.site else run, site)
    ]
    outputs = [output for output in results if output is not None]
    return outputs[0] if len(outputs) == 1 else derived(f"$({run.via})", context.stdin or (), *outputs)


def _child_context(context: Context, run: Run) -> Context:
    cwd, env = context.cwd, context.env
    if run.machine:
        home = literal(REMOTE_HOMES[run.machine])
        cwd = home if run.machine == "ssh" else unknown("$PWD", may_be_empty=False)
        env = Environment(None, (("HOME", home),))
    elif run.fresh_env:
        env = env.cleared()
    if run.cwd is not None:
        cwd = under(cwd, tuple(piece._replace(may_be_empty=False) for piece in run.cwd))
    return context._replace(
        cwd=cwd,
        env=env.changed(run.env),
        stdin=context.stdin if run.stdin is None else run.stdin,
        followed=context.followed or run.site is not None,
        machine=run.machine or context.machine,
        mounts=run.mounts if run.machine else context.mounts,
        depth=deeper(context.depth),
        found=NOTHING_FOUND if run.machine else context.found,
        may_repeat=context.may_repeat or run.may_repeat,
    )
