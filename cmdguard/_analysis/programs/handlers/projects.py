"""Commands that a project's own files define: package.json scripts and Makefile targets."""

from __future__ import annotations

import os

from cmdguard._analysis.embedded import Context
from cmdguard._analysis.programs.invocation import is_assignment
from cmdguard._core import jsonio
from cmdguard._core.model import Run, Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, is_certain, known, literal, shown, split_once
from cmdguard._core.wildcards import ancestry, matches

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_INSTALL_SCRIPTS = ("install", "prepare")
_SCRIPT_FILES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx")


def _manifest(invocation: Invocation, folder: str) -> tuple[str, dict[str, object]] | None:
    text = invocation.disk.text(os.path.join(folder, "package.json"))
    try:
        data = jsonio.loads(text) if text else None
    except (ValueError, RecursionError):
        return None  # The package manager refuses it too.
    return (text, data) if text and isinstance(data, dict) else None


def _packages(invocation: Invocation) -> list[str]:
    """The folders of the packages that the command is about."""
    here = invocation.locate(literal("."))
    nearest = (
        next((folder for folder in ancestry(here) if _manifest(invocation, folder)), None) if here else None
    )
    if nearest is None or not invocation.has("workspace", "all-workspaces"):
        return [nearest] if nearest else []
    declared = (_manifest(invocation, nearest) or ("", {}))[1].get("workspaces", [])
    declared = declared.get("packages", []) if isinstance(declared, dict) else declared
    patterns = (
        [pattern for pattern in declared if isinstance(pattern, str)] if isinstance(declared, list) else []
    )
    for line in (invocation.disk.text(f"{nearest}/pnpm-workspace.yaml") or "").splitlines():
        patterns += [line.strip()[1:].strip(" '\"")] if line.strip().startswith("-") else []
    wanted = [shown(value).strip(".{}^").lstrip("/") for value in invocation.values("workspace")] or ["*"]
    folders = []
    for pattern in patterns:
        for file in invocation.disk.facts.glob(os.path.join(nearest, pattern, "package.json")):
            folder = os.path.dirname(file)
            name = str((_manifest(invocation, folder) or ("", {}))[1].get("name"))
            names = (name, name.rpartition("/")[2], os.path.relpath(folder, nearest))
            if any(matches(want, each) for want in wanted for each in names):
                folders.append(folder)
    return folders


def _run_script(
    invocation: Invocation, name: str | None, arguments: list[Value], hooks_alone: bool = False
) -> bool:
    """Run a script between its pre and post scripts, and say whether there is one."""
    exists = False
    for folder in _packages(invocation) if name else ():
        text, manifest = _manifest(invocation, folder) or ("", {})
        scripts = manifest.get("scripts")
        if not isinstance(scripts, dict) or not (name in scripts or hooks_alone):
            continue
        exists = True
        for key in (name,) if invocation.has("ignore-scripts") else (f"pre{name}", name, f"post{name}"):
            if isinstance(script := scripts.get(key), str):
                given = arguments if key == name else []
                start = max(text.find(f'"{key}"', max(text.find('"scripts"'), 0)), 0)
                site = Site(text, start, start + len(f'"{key}"'), os.path.join(folder, "package.json"))
                code = literal(script + ' "$@"' if given else script)
                via = f"{invocation.arguments.words[0]} run {key}"
                invocation.run(Run((literal("sh"), *given), code, "shell", via, literal(folder), site=site))
    return exists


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
        for name in _INSTALL_SCRIPTS:
            _run_script(invocation, name, [], hooks_alone=True)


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


def yarn_workspace(invocation: Invocation) -> None:
    name, *command = invocation.operands or [()]
    invocation.arguments.options.append(("workspace", name))
    invocation.operands = command[command[:1] == [literal("run")] :]
    script_or_program(invocation)


def run_all(invocation: Invocation) -> None:
    """npm-run-all and concurrently: each operand is a script's name, or for the latter a command."""
    for operand in invocation.operands:
        name = shown(operand)
        if invocation.arguments.words == ["concurrently"] and not name.startswith(("npm:", "pnpm:", "yarn:")):
            invocation.run(Run(code=operand, language="shell"))
            continue
        pattern = name.partition(":")[2] if invocation.arguments.words == ["concurrently"] else name
        for folder in _packages(invocation):
            scripts = (_manifest(invocation, folder) or ("", {}))[1].get("scripts")
            for key in scripts if isinstance(scripts, dict) else ():
                if matches(pattern, key):
                    _run_script(invocation, key, [])


def make(invocation: Invocation) -> None:
    if invocation.has("dry-run"):
        return
    defaults = [literal(name) for name in ("GNUmakefile", "makefile", "Makefile")]
    files = invocation.values("file") or [path for path in defaults if invocation.kind(path) == "file"][:1]
    env = invocation.call.env()
    settings = [split_once(word, "=") for word in invocation.operands if is_assignment(word)]
    variables = {
        shown(name): shown(value) for name, value in settings if value is not None and is_certain(value)
    }
    targets = [shown(word) for word in invocation.operands if not is_assignment(word)]

    def text_of(name: str) -> str | None:
        place = invocation.locate(literal(name))
        return known(invocation.stdin) if name == "-" else invocation.disk.text(place) if place else None

    for file in files:
        if text := text_of(shown(file)):
            from cmdguard._analysis.embedded.makefile import recipes

            path = invocation.locate(file) or ""
            context = Context(shown(env.get("HOME", ())), invocation.cwd, path, (), tuple(env.items()))
            for recipe in recipes(text, targets, variables, context, text_of):
                site = Site(text, recipe.start, recipe.end, path)
                invocation.run(
                    Run(code=recipe.command, language="shell", via=f"make {recipe.target}", site=site)
                )
