"""Which Makefile `make` reads, and which of its targets the command line asks for."""

from __future__ import annotations

from cmdguard._analysis.programs.invocation import is_assignment
from cmdguard._analysis.scanners import Surroundings
from cmdguard._analysis.tasks.make.makefile import recipes
from cmdguard._core.model import Run, Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import is_certain, known, literal, shown, split_once

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def run(invocation: Invocation) -> None:
    if invocation.has("no-run"):
        return
    defaults = [literal(name) for name in ("GNUmakefile", "makefile", "Makefile")]
    files = invocation.values("file") or [path for path in defaults if invocation.kind(path) == "file"][:1]
    env = invocation.call.env()
    settings = [split_once(word, "=") for word in invocation.operands if is_assignment(word)]
    variables = {
        shown(name): shown(value) for name, value in settings if value is not None and is_certain(value)
    }
    targets = [shown(word) for word in invocation.operands if not is_assignment(word)]
    if invocation.has("jobs"):  # The value of -j and -l is optional, and the next word if that is a number.
        from itertools import pairwise

        for option, word in pairwise(map(shown, invocation.call.argv)):
            takes = option in ("--jobs", "--load-average") or (option[:1] == "-" and option[-1] in "jl")
            if takes and word in targets and (word.replace(".", "").isdigit() or word.startswith("$")):
                targets.remove(word)
    is_dry = invocation.has("dry-run") or known(env.get("MAKEFLAGS", ())) == "n"
    passed_on = (("MAKEFLAGS", literal("n")),) if is_dry else ()

    def text_of(name: str) -> str | None:
        place = invocation.locate(literal(name))
        return known(invocation.stdin) if name == "-" else invocation.disk.text(place) if place else None

    def is_file(name: str) -> bool:
        """An earlier goal, as in `make clean all`, may remove it."""
        return not (targets[1:] or invocation.has("always")) and invocation.kind(literal(name)) == "file"

    for file in files:
        if text := text_of(shown(file)):
            path = invocation.locate(file) or ""
            context = Surroundings(shown(env.get("HOME", ())), invocation.cwd, path, (), tuple(env.items()))
            for recipe in recipes(text, targets, variables, context, text_of, is_file):
                if recipe.always_runs or not is_dry:
                    site, via = Site(text, recipe.start, recipe.end, path), f"make {recipe.target}"
                    invocation.run(Run((), recipe.command, "shell", via, env=passed_on, site=site))
