"""Shells and other interpreters: which of their arguments, or their input, is the code."""

from __future__ import annotations

from cmdguard._core.model import Run
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Origin,
    comes_from,
    derived,
    joined,
    known_prefix,
    literal,
    shown,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_ON = literal("on")


def shell(invocation: Invocation, language: str = "shell") -> None:
    operands, argv = list(invocation.operands), invocation.call.argv
    first = known_prefix(operands[0]) if operands else ""
    if first.startswith("+") or (first == "-" and invocation.arguments.separator is None):
        # `+x` and `+o name` switch an option off, and `-` ends the options.
        before = argv[: len(argv) - len(operands)]
        rest = (literal("--"), *operands[1:]) if first == "-" else operands[1 + first.endswith(("o", "O")) :]
        invocation.run(Run((*before, *rest)))
        return
    if invocation.has("no-exec", "version"):
        return
    named = [shown(value) for value in invocation.values("set")]
    options = (("-e", "errexit"), ("-u", "nounset"))
    env = tuple((slot, _ON) for slot, name in options if invocation.has(name) or name in named)
    if language == "zsh":
        settings = [*invocation.values("emulate"), *invocation.values("set")]
        env += (("-o", joined(settings)),) if settings else ()
    name = invocation.arguments.words[0]
    if invocation.has("command"):
        if operands:
            invocation.run(Run(tuple(operands[1:]) or argv[:1], operands[0], language, f"{name} -c", env=env))
    elif operands and not invocation.has("stdin"):
        invocation.run_file(operands[0], language, tuple(operands[1:]), env)
    else:
        invocation.run(Run((argv[0], *operands), invocation.stdin, language, env=env, stdin=()))
        if invocation.has("interactive") or comes_from(invocation.stdin, "fifo"):
            output = derived(f"$({name})", invocation.stdin)[0]
            invocation.stdout = (output._replace(origins=output.origins | {Origin("shell")}),)


def zsh(invocation: Invocation) -> None:
    shell(invocation, "zsh")


def fish(invocation: Invocation) -> None:
    operands = invocation.operands
    if invocation.has("no-exec", "version"):
        return
    if commands := [*invocation.values("first"), *invocation.values("command")]:
        invocation.run(Run(code=joined(commands, "\n"), language="fish", via="fish -c"))
    if invocation.has("command"):
        return
    if operands:
        invocation.run_file(operands[0], "fish", tuple(operands[1:]))
    else:
        invocation.run(Run(code=invocation.stdin, language="fish", stdin=()))


def _interpret(invocation: Invocation, language: str) -> None:
    operands = tuple(invocation.operands)
    if invocation.has("check"):
        return
    if invocation.has("code"):
        code = joined(invocation.values("code"), "\n")
        invocation.run(Run((literal("-"), *operands), code, language))
    elif invocation.has("module"):
        module = shown(invocation.values("module")[-1]).replace(".", "/")
        local = [
            path for path in map(literal, (f"{module}.py", f"{module}/__main__.py")) if invocation.kind(path)
        ]
        if local and language == "python":
            invocation.run_file(local[0], language, operands)
        if not local or invocation.grammars.canonical(module):  # What was read is no unknown program.
            invocation.run(Run((*invocation.values("module"), *operands)))
    elif operands:
        _, is_package, inside = shown(operands[0]).rpartition("node_modules/")
        name = inside.removeprefix(".bin/").partition("/")[0] if is_package else os.path.basename(inside)
        if invocation.grammars.canonical(name) not in (None, invocation.arguments.words[0]):
            # `python manage.py flush` and `php artisan ...` are programs with grammars of their own.
            invocation.run(Run((literal(name), *operands[1:])))
        invocation.run_file(operands[0], language, operands[1:])
    else:
        invocation.run(Run(code=invocation.stdin, language=language, stdin=()))
    if invocation.has("in-place"):
        for path in operands if invocation.has("code") else operands[1:]:
            invocation.access("edit", path)


def python(invocation: Invocation) -> None:
    _interpret(invocation, "python")


def javascript(invocation: Invocation) -> None:
    _interpret(invocation, "javascript")


def typescript(invocation: Invocation) -> None:
    _interpret(invocation, "typescript")


def ruby(invocation: Invocation) -> None:
    _interpret(invocation, "ruby")


def perl(invocation: Invocation) -> None:
    _interpret(invocation, "perl")
    if invocation.has("code") and invocation.has("p") and not invocation.has("in-place"):
        for path in invocation.operands:  # As a filter, it prints what it has made of them.
            invocation.read(path)
        invocation.stdout = invocation.output()


def php(invocation: Invocation) -> None:
    if file := invocation.last("file"):
        invocation.operands = [file, *invocation.operands]
    elif invocation.arguments.separator == 0 and not invocation.has("code"):
        invocation.operands = [literal("-"), *invocation.operands]  # `php -- ARGUMENTS` reads its input.
    _interpret(invocation, "php")


def unscanned(invocation: Invocation) -> None:
    """We have no scanner for the language, but it still matters where its code comes from."""
    _interpret(invocation, "other")
