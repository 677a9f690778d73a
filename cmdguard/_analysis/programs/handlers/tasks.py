"""just, Task and mise: which file each reads, and which of its tasks the command line asks for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from cmdguard._analysis.programs import arguments
from cmdguard._analysis.programs.invocation import is_assignment
from cmdguard._analysis.tasks.interpreters import language_of, shell_options
from cmdguard._analysis.tasks.plans import Caller, Malformed, Plan, Source, planned
from cmdguard._core.model import Opaque, Run, Site
from cmdguard._core.platform import os
from cmdguard._core.values import Value, joined, known, literal, replaced, shown, split_once
from cmdguard._core.wildcards import ancestry

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def _follow(invocation: Invocation, fill: Callable[[Plan], None]) -> None:
    try:
        jobs = planned(Caller(invocation.cwd, invocation.call.env(), invocation.disk.text), fill)
    except Malformed as problem:
        invocation.steps.append(Opaque("unread-script", f"its tasks do not parse as {problem.args[0]}"))
        return
    for job in jobs:
        options = tuple((f"-{letter}", literal("on")) for letter in shell_options(job.interpreter) or "")
        via = f"{invocation.arguments.words[0]} {job.task}".strip()
        site = Site(job.source.text, job.start, job.end, job.source.path)
        argv, language = (literal(job.task or "sh"), *job.arguments), language_of(job.interpreter)
        invocation.run(Run(argv, job.code, language, via, job.cwd, job.env + options, site=site))


def _above(invocation: Invocation, folder: Value, names: Sequence[str]) -> Iterator[Source]:
    """In the folder and each one above it, the first of the files that is there."""
    start = invocation.locate(folder)
    for place in ancestry(start) if start else ():
        paths = (os.path.join(place, name) for name in names)
        if path := next((path for path in paths if invocation.disk.kind(path) == "file"), None):
            yield Source(path, invocation.disk.text(path) or "")


def _named(invocation: Invocation, file: Value) -> Source | None:
    path = invocation.locate(file)
    text = known(invocation.stdin) if known(file) == "-" else path and invocation.disk.text(path)
    return Source(path, text) if path and text else None


def _settings(words: Sequence[Value]) -> dict[str, Value]:
    return {shown(name): value or () for name, value in (split_once(word, "=") for word in words)}


def just(invocation: Invocation) -> None:
    from cmdguard._analysis.tasks.just import NAMES, Module

    found, overrides = invocation.arguments, {}
    options, words = found.options, list(invocation.operands)
    while options and options[-1][0] == "set" and words:  # It takes two words, and options may follow.
        overrides[shown(options[-1][1])] = words[0]
        rest = arguments.read("just", found.grammar, tuple(words[1:]))[0]
        options, words = rest.options, rest.operands
        found.options = found.options + options
    if invocation.has("no-run"):
        return
    if command := invocation.last("command"):
        invocation.run(Run((command, *words)))
        return
    while words and is_assignment(words[0]):
        overrides |= _settings([words.pop(0)])
    folder = literal(".")
    if words and "/" in shown(words[0]):  # `just web/build`
        head, _, name = shown(words.pop(0)).rpartition("/")
        folder, words = literal(head or "/"), [literal(name), *words] if name else words
    names: Sequence[str] = NAMES
    if invocation.has("global"):
        folder, names = invocation.call.env().get("HOME", ()), (".config/just/justfile", *NAMES)
    file, cwd = invocation.last("file"), invocation.locate(invocation.last("folder") or literal("."))

    def fill(plan: Plan) -> None:
        for source in filter(None, [_named(invocation, file)]) if file else _above(invocation, folder, names):
            module = Module(
                plan, source, cwd=literal(cwd or "") if invocation.has("folder", "global") else None
            )
            module.variables.values |= overrides
            if module.run_words(words, not invocation.has("no-deps")) or not module.is_set("fallback"):
                return

    _follow(invocation, fill)


def task(invocation: Invocation) -> None:
    """Taskwarrior has the same name, and finds no Taskfile."""
    if invocation.has("no-run"):
        return
    from cmdguard._analysis.tasks.taskfile import NAMES, Taskfile

    file, cut = invocation.last("file"), invocation.arguments.separator
    folder = invocation.call.env().get("HOME", ()) if invocation.has("global") else literal(".")
    if file and invocation.kind(file) == "folder":
        file, folder = (), file
    source = _named(invocation, file) if file else next(_above(invocation, folder, NAMES), None)
    words, passed = invocation.operands[:cut], invocation.operands[cut:] if cut is not None else []
    quoted = [literal("'") + replaced(word, "'", literal("'\\''")) + literal("'") for word in passed]
    given = _settings([word for word in words if is_assignment(word)]) | {"CLI_ARGS": joined(quoted)}

    def fill(plan: Plan) -> None:
        if source:
            taskfile = Taskfile(
                plan, source, given, invocation.cwd if file and invocation.has("folder") else None
            )
            for name in [shown(word) for word in words if not is_assignment(word)] or ["default"]:
                taskfile.run(name, {})

    _follow(invocation, fill)


def mise(invocation: Invocation) -> None:
    """`mise run build --release ::: test`, or `mise build` if that is none of its own commands."""
    here = invocation.locate(literal("."))
    if not here or invocation.has("no-run") or not (invocation.operands or invocation.arguments.words[1:]):
        return
    from cmdguard._analysis.tasks.mise import NAMES, Tasks

    calls: list[list[Value]] = [[]]
    for word in invocation.operands:
        if known(word) == ":::":
            calls.append([])
        elif known(word) != "--":
            calls[-1].append(word)
    chosen = shown(invocation.last("environment") or invocation.call.env().get("MISE_ENV", ()))
    names = [f"{dot}mise.{each}.toml" for each in chosen.split(",") if each for dot in ("", ".")] + [*NAMES]

    def fill(plan: Plan) -> None:
        tasks = Tasks(plan)
        for folder in ancestry(here):
            paths = [os.path.join(folder, name) for name in names]
            present = [path for path in paths if invocation.disk.kind(path) == "file"]
            tasks.load(folder, [source for path in present if (source := plan.open(folder, [path]))])
        for call in calls:
            tasks.run(shown(call[0]) if call else "default", call[1:], not invocation.has("no-deps"))

    _follow(invocation, fill)
