"""Which justfile `just` reads, and which of its recipes the command line asks for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cmdguard._analysis.programs import arguments
from cmdguard._analysis.programs.invocation import is_assignment
from cmdguard._analysis.tasks.just.justfile import NAMES, Module
from cmdguard._analysis.tasks.plans import (
    Plan,
    file_named,
    files_above,
    follow,
    settings_in,
)
from cmdguard._core.model import Run
from cmdguard._core.values import literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def run(invocation: Invocation) -> None:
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
        overrides |= settings_in([words.pop(0)])
    folder = literal(".")
    if words and "/" in shown(words[0]):  # `just web/build`
        head, _, name = shown(words.pop(0)).rpartition("/")
        folder, words = literal(head or "/"), [literal(name), *words] if name else words
    names: Sequence[str] = NAMES
    if invocation.has("global"):
        folder, names = invocation.call.env().get("HOME", ()), (".config/just/justfile", *NAMES)
    file, cwd = invocation.last("file"), invocation.locate(invocation.last("folder") or literal("."))

    def fill(plan: Plan) -> None:
        for source in (
            filter(None, [file_named(invocation, file)]) if file else files_above(invocation, folder, names)
        ):
            module = Module(
                plan, source, cwd=literal(cwd or "") if invocation.has("folder", "global") else None
            )
            module.variables.values |= overrides
            if module.run_words(words, not invocation.has("no-deps")) or not module.is_set("fallback"):
                return

    follow(invocation, fill)
