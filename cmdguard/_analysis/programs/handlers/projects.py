"""Commands that a project's own files define: package.json scripts and Makefile targets."""

from __future__ import annotations

from cmdguard._analysis.programs.handlers import packages
from cmdguard._analysis.programs.invocation import is_assignment
from cmdguard._analysis.scanners import Surroundings
from cmdguard._core.model import Run, Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, is_certain, known, literal, shown, split_once
from cmdguard._core.wildcards import matches

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_INSTALL_SCRIPTS = ("install", "prepare")
_SCRIPT_FILES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx")


def _packages(invocation: Invocation) -> list[packages.Manifest]:
    """Those that the command is about."""
    if invocation.has("workspace", "all-workspaces"):
        filters = [shown(value) for value in invocation.values("workspace")]
        filters += [f"!{shown(value)}" for value in invocation.values("exclude")]
        return packages.chosen(*packages.workspace(invocation), filters)
    nearest = next(iter(packages.above(invocation, "package.json")), None)
    return [nearest] if nearest else []


def run_script(invocation: Invocation, package: packages.Manifest, name: str, arguments: list[Value]) -> None:
    """Run a script, if there is one, between its pre and post scripts."""
    if name in packages.table(package.data, "scripts"):
        _run_with_hooks(invocation, package, name, arguments)


def _run_with_hooks(
    invocation: Invocation, package: packages.Manifest, name: str, arguments: list[Value]
) -> None:
    text, scripts = package.text, packages.table(package.data, "scripts")
    for key in (name,) if invocation.has("ignore-scripts") else (f"pre{name}", name, f"post{name}"):
        if isinstance(script := scripts.get(key), str):
            given = arguments if key == name else []
            start = max(text.find(f'"{key}"', max(text.find('"scripts"'), 0)), 0)
            site = Site(text, start, start + len(f'"{key}"'), package.path)
            code = literal(script + ' "$@"' if given else script)
            via = f"{invocation.arguments.words[0]} run {key}"
            invocation.run(
                Run((literal("sh"), *given), code, "shell", via, literal(package.folder), site=site)
            )


def _run_script(invocation: Invocation, name: str | None, arguments: list[Value]) -> bool:
    """Say whether any of the packages has the script."""
    having = [each for each in _packages(invocation) if name in packages.table(each.data, "scripts")]
    for package in having:
        _run_with_hooks(invocation, package, name or "", arguments)
    return bool(having)


def _script_arguments(words: list[Value]) -> list[Value]:
    return words[1:] if words[:1] == [literal("--")] else words


def run(invocation: Invocation) -> None:
    """`npm run NAME`."""
    if invocation.operands:
        _run_script(invocation, known(invocation.operands[0]), _script_arguments(invocation.operands[1:]))


def named(invocation: Invocation) -> None:
    """`npm test`."""
    _run_script(invocation, invocation.arguments.words[-1], invocation.operands)


def install(invocation: Invocation) -> None:
    if not invocation.operands and not invocation.has("ignore-scripts", "global"):
        for package in _packages(invocation):
            for name in _INSTALL_SCRIPTS:
                _run_with_hooks(invocation, package, name, [])


def hooks(invocation: Invocation) -> None:
    """`pnpm pack` is built in, but runs the scripts `prepack` and `postpack`."""
    for package in _packages(invocation):
        for when in "pre", "post":
            run_script(invocation, package, when + invocation.arguments.words[-1], [])


def script_or_program(invocation: Invocation) -> None:
    """`yarn NAME`, `pnpm NAME` and `bun NAME` run a script of that name, or else a program or a file."""
    if not invocation.operands:
        if invocation.arguments.words == ["yarn"] and not invocation.arguments.options:
            install(invocation)
        return
    first, *rest = invocation.operands
    if invocation.has("code"):
        return  # These are the arguments of `bun -e`.
    if shown(first).endswith(_SCRIPT_FILES) or known(first) == "-":
        invocation.run_file(first, "javascript", tuple(rest))
    elif not _run_script(invocation, known(first), _script_arguments(rest)):
        invocation.run(Run(tuple(invocation.operands)))


def pnpm_recursive(invocation: Invocation) -> None:
    invocation.run(Run((literal("pnpm"), literal("-r"), *invocation.operands)))


def yarn_workspace(invocation: Invocation) -> None:
    name, *command = invocation.operands or [()]
    invocation.arguments.options.append(("workspace", name))
    _in_workspaces(invocation, command)


def yarn_workspaces(invocation: Invocation) -> None:
    """`yarn workspaces run NAME`, and `yarn workspaces foreach COMMAND`."""
    invocation.arguments.options.append(("all-workspaces", ()))
    is_run = invocation.arguments.words[-1] == "run"
    _in_workspaces(invocation, [literal("run"), *invocation.operands] if is_run else invocation.operands)


def _in_workspaces(invocation: Invocation, command: list[Value]) -> None:
    for package in _packages(invocation) if command else ():
        invocation.run(Run((literal("yarn"), *command), cwd=literal(package.folder)))


def run_all(invocation: Invocation) -> None:
    """npm-run-all and concurrently: each operand is a script's name, or for the latter a command."""
    for operand in invocation.operands:
        name = shown(operand)
        if invocation.arguments.words == ["concurrently"] and not name.startswith(("npm:", "pnpm:", "yarn:")):
            invocation.run(Run(code=operand, language="shell"))
            continue
        pattern = name.partition(":")[2] if invocation.arguments.words == ["concurrently"] else name
        for package in _packages(invocation):
            for key in packages.table(package.data, "scripts"):
                if matches(pattern, key):
                    run_script(invocation, package, key, [])


def make(invocation: Invocation) -> None:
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
            from cmdguard._analysis.tasks.makefile import recipes

            path = invocation.locate(file) or ""
            context = Surroundings(shown(env.get("HOME", ())), invocation.cwd, path, (), tuple(env.items()))
            for recipe in recipes(text, targets, variables, context, text_of, is_file):
                if recipe.always_runs or not is_dry:
                    site, via = Site(text, recipe.start, recipe.end, path), f"make {recipe.target}"
                    invocation.run(Run((), recipe.command, "shell", via, env=passed_on, site=site))
