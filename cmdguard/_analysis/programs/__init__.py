"""What a call does, read through `grammars/`. Nothing here runs anything: it returns what it would run."""

from __future__ import annotations

import sys

from cmdguard._analysis.programs import arguments
from cmdguard._analysis.programs.grammar import Grammars, handler_place
from cmdguard._analysis.programs.invocation import Invocation, is_assignment
from cmdguard._core.model import Behaviour, Call, Flow, Operation, Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Origin,
    Value,
    after,
    foreign_source,
    joined,
    known,
    known_prefix,
    origins_of,
    shown,
    split_once,
    traits_of,
    unknown,
)
from cmdguard._core.wildcards import matches

__all__ = ["Grammars", "describe", "describe_readings", "program_name", "wrapped"]

if TYPE_CHECKING:
    from cmdguard._analysis.facts.overlay import Overlay
    from cmdguard._analysis.programs.grammar import DeclaredEffect, Printed


def program_name(word: Value) -> str | None:
    """The last part of the path, if that much is known: `"$BIN"/rm` is rm. Git Bash takes Windows' paths."""
    text = known(word)
    if text is None and word[-1].kind == "text" and "/" in word[-1].text.replace("\\", "/"):
        text = word[-1].text
    if text and text.startswith("@") and text.rpartition("/")[2].partition("@")[0] == "cli":
        return text[1:].partition("/")[0]  # npm's @railway/cli installs `railway`.
    return None if text is None else text.replace("\\", "/").rpartition("/")[2]


def describe(call: Call, disk: Overlay, grammars: Grammars, may_guess: bool) -> Behaviour:
    name = program_name(call.argv[0]) or ""
    canonical = grammars.canonical(name)
    grammar = grammars.get(canonical)
    if grammar.style == "powershell":
        return Behaviour()  # A cmdlet is no program: only PowerShell can run it, and binds its words itself.
    readings = arguments.read(canonical or name, grammar, call.argv[1:])
    return describe_readings(call, readings, disk, grammars, canonical is not None, may_guess)


def describe_readings(
    call: Call,
    found: list[arguments.Arguments],
    disk: Overlay,
    grammars: Grammars,
    is_known: bool = True,
    may_guess: bool = True,
) -> Behaviour:
    readings = [Invocation(call, reading, disk, grammars) for reading in found]
    for invocation in readings:
        _apply(invocation)
    first = readings[0]
    if may_guess and first.arguments.levels[0].partial and len(call.argv) > 1:
        from cmdguard._analysis.programs.guesses import guess

        guess(first)
    if first.stdout is None and len(call.argv) > 1 and known(call.argv[1]) in ("completion", "completions"):
        first.stdout = _printed(first, "setup")  # Whatever the program, that is code for a shell to load.
    if first.stdout is None and (first.inputs or is_known):
        first.stdout = None if any(isinstance(step, Run) for step in first.steps) else first.output()
    return Behaviour(tuple(step for invocation in readings for step in invocation.steps), first.stdout)


def _apply(invocation: Invocation) -> None:
    found = invocation.arguments
    inherited = [
        effect for level in found.levels[:-1] for effect in level.effects if effect.kind in ("carries", "git")
    ]
    for effect in (*inherited, *found.grammar.effects):
        if all(map(invocation.has, effect.with_options)) and not invocation.has(*effect.without_options):
            _apply_effect(invocation, effect)
    if any([level.does or level.manages for level in found.levels]):
        from cmdguard._analysis.programs.phrases import operations

        invocation.steps += operations(found)
    if handler := found.grammar.handler:
        module, function = handler_place(handler)
        __import__(module)
        getattr(sys.modules[module], function)(invocation)
    if any(name == "help" for name, _ in found.options):
        # Only some programs heed a --help that follows their operands, so what touches files stands.
        invocation.steps = [step for step in invocation.steps if not isinstance(step, Operation)]
    else:
        invocation.steps.insert(0, found.command())


def _apply_effect(invocation: Invocation, effect: DeclaredEffect) -> None:
    kind, source = effect.kind, effect.source
    if kind == "operation":
        invocation.steps.append(Operation(source, " ".join(map(shown, invocation.operands))))
        return
    if kind == "git":
        from cmdguard._analysis.programs.git import emit

        emit(invocation, source)
        return
    if kind == "flow":
        invocation.steps.append(Flow(source, "execute"))
        return
    if effect.prints == "some-lines" or effect.prints == "same-lines":
        if not invocation.operands and any([piece.listing for piece in invocation.stdin]):
            from cmdguard._analysis.programs.listings import MAYBE, TRUE, narrow_input

            narrow_input(invocation, lambda _: MAYBE if effect.prints == "some-lines" else TRUE)
        elif effect.prints == "same-lines" and not invocation.operands:
            if any([piece.kind == "glob" for piece in invocation.stdin]):  # `ls *.sql | sort`
                invocation.stdout = invocation.stdin
        return
    if effect.prints:
        invocation.stdout = _printed(invocation, effect.prints)
        return
    if source == "environment":
        given = invocation.call.env()
        for name in given:
            if name.lower() in effect.keys:
                # A `|` before LESSOPEN's command only says that its output is wanted.
                code = after(given[name], 1) if known_prefix(given[name])[:1] == "|" else given[name]
                _run_carried(invocation, effect._replace(keys=()), code)
        return
    values = [invocation.stdin] if source == "stdin" else invocation.values(source)
    if kind == "run":
        invocation.run(wrapped(invocation, Run(tuple(values))))
    elif kind == "carries":
        for value in values:
            _run_carried(invocation, effect, value)
    elif kind == "code":
        # Like ssh and watch, a program that takes code as operands joins them with spaces.
        for code in [joined(values)] if invocation.arguments.role(source) and effect.join else values:
            stdin = () if source == "stdin" else None
            invocation.run(wrapped(invocation, Run(code=code, language=effect.language, stdin=stdin)))
    else:
        content = invocation.output() if kind in ("overwrite", "append", "edit") else None
        for value in values:
            if kind == "script":
                invocation.run_file(value, effect.language)
            elif kind == "send":
                invocation.send(value)
            elif kind == "upload":
                invocation.upload(value)
            elif kind == "read":
                invocation.read(value, effect.extent)
            elif known(value) != "-":
                invocation.access(kind, value, effect.extent, content=content)


def _run_carried(invocation: Invocation, effect: DeclaredEffect, code: Value) -> None:
    """`-I 'zstd -19'`, or with keys `-o ProxyCommand=...`, where ssh takes a space for the `=` too."""
    if effect.keys:
        key = known_prefix(code).replace("=", " ").partition(" ")[0]
        if not any(matches(pattern, key.lower()) for pattern in effect.keys):
            return
        code = after(code, len(key) + 1)
        code = after(code, 1) if known_prefix(code).startswith("!") else code
    # `-e "$SSH"` only names a program, as `$PYTHON -m pytest` does.
    if code and (known_prefix(code) or foreign_source(code)):
        invocation.run(Run(code=code, language="shell", stdin=(), machine=effect.machine))


def _printed(invocation: Invocation, nature: Printed) -> Value:
    source = f"$({' '.join(invocation.arguments.words)})"
    if nature == "input":
        return invocation.stdin
    if nature == "summary" or nature == "word":
        return unknown(source, may_be_empty=nature == "summary")
    inputs = invocation.output() if nature == "decoded" else ()
    return unknown(source, origins=origins_of(inputs) | {Origin(nature)}, traits=traits_of(inputs))


def wrapped(invocation: Invocation, run: Run) -> Run:
    """Give a wrapper's command the machine, folder and environment that the grammar declares."""
    grammar = invocation.arguments.grammar
    argv, settings = run.argv, list(invocation.values(grammar.env)) if grammar.env else []
    while grammar.assignments and argv and is_assignment(argv[0]):
        settings.append(argv[0])
        argv = argv[1:]
    env = [split_once(setting, "=") for setting in settings]
    return run._replace(
        argv=argv,
        env=run.env + tuple((shown(name), value) for name, value in env if value is not None),
        fresh_env=run.fresh_env or bool(grammar.keeps_env and not invocation.has(grammar.keeps_env)),
        machine=grammar.machine,
        may_repeat=run.may_repeat or grammar.repeats,
        cwd=invocation.last(grammar.workdir) if grammar.workdir else run.cwd,
    )
