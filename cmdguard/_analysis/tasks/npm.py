"""npm and its kin: a JavaScript project's packages, the filters that choose among them, and their scripts."""

from __future__ import annotations

from cmdguard._core import jsonio
from cmdguard._core.model import Run, Site
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Search, Value, known, literal, shown
from cmdguard._core.wildcards import matches, matches_sequence

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from cmdguard._analysis.programs.invocation import Invocation

_NOT_SEARCHED = ("node_modules", ".git", ".nx", ".next", ".yarn", ".venv", "dist", "target", "tmp")
_DEEPEST = 6
_KINDS_OF_NEED = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_INSTALL_SCRIPTS = ("install", "prepare")
_SCRIPT_FILES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx")


class Manifest(NamedTuple):
    """A JSON file that holds a table."""

    path: str
    text: str
    data: Mapping[str, object]

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    @property
    def name(self) -> str:
        return str(self.data.get("name") or os.path.basename(self.folder))

    def needs(self) -> set[str]:
        return {name for kind in _KINDS_OF_NEED for name in table(self.data, kind)}


def table(data: object, *keys: str) -> Mapping[str, object]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def strings(data: object) -> list[str]:
    return [each for each in (data if isinstance(data, list) else [data]) if isinstance(each, str)]


def manifest(invocation: Invocation, folder: str, name: str = "package.json") -> Manifest | None:
    path = os.path.join(folder, name)
    text = source = invocation.disk.text(path) or ""
    if text and name != "package.json":
        from cmdguard._core.jsonc import plain_json

        source = plain_json(text)  # The other tools' files may have comments.
    try:
        data = jsonio.loads(source) if source else None
    except (ValueError, RecursionError):
        return None  # The tool refuses it too.
    return Manifest(path, text, data) if isinstance(data, dict) else None


def above(invocation: Invocation, *names: str) -> Iterable[Manifest]:
    """The files of these names in the working folder and those above it, the nearest first."""
    for folder in invocation.folders_above(literal(".")):
        yield from filter(None, (manifest(invocation, folder, name) for name in names))


def below(invocation: Invocation, root: str, name: str) -> list[Manifest]:
    search = Search(root, 1, _DEEPEST, ("and", ("name", name), ("take",)))
    paths = invocation.disk.facts.select(root, search, _NOT_SEARCHED)
    return [found for path in paths if (found := manifest(invocation, os.path.dirname(path), name))]


def _patterns(invocation: Invocation, folder: str) -> list[str]:
    package, lerna = manifest(invocation, folder), manifest(invocation, folder, "lerna.json")
    declared = package.data.get("workspaces") if package else None
    patterns = strings(table(declared).get("packages", declared))
    if text := invocation.disk.text(f"{folder}/pnpm-workspace.yaml"):
        patterns += _listed_for_pnpm(text)
    return patterns or (strings(lerna.data.get("packages", "packages/*")) if lerna else [])


def _listed_for_pnpm(text: str) -> list[str]:
    from cmdguard._analysis.tasks.nodes import at, documents, texts
    from cmdguard._analysis.tasks.plans import Malformed

    try:
        return [pattern for document in documents(text) for pattern in texts(at(document, "packages"))]
    except Malformed:
        return []  # pnpm refuses it too.


def workspace(invocation: Invocation) -> tuple[str, list[Manifest]]:
    """The root of the workspace around the working folder, and the packages below it."""
    for root in invocation.folders_above(literal(".")):
        if patterns := _patterns(invocation, root):
            wanted = [os.path.normpath(pattern) for pattern in patterns if not pattern.startswith("!")]
            unwanted = [os.path.normpath(pattern[1:]) for pattern in patterns if pattern.startswith("!")]
            if any("**" in pattern for pattern in wanted):  # A glob would go through node_modules.
                found = below(invocation, root, "package.json")
            else:
                paths = [
                    path
                    for each in wanted
                    for path in invocation.disk.facts.glob(f"{root}/{each}/package.json")
                ]
                found = [
                    package for path in paths if (package := manifest(invocation, os.path.dirname(path)))
                ]
            return root, [
                each for each in found if _lies_at(each, root, wanted) and not _lies_at(each, root, unwanted)
            ]
    return "", []


def _lies_at(package: Manifest, root: str, patterns: list[str]) -> bool:
    parts = os.path.relpath(package.folder, root).split("/")
    return any(matches_sequence(pattern.split("/"), parts) for pattern in patterns)


def chosen(root: str, packages: list[Manifest], filters: list[str]) -> list[Manifest]:
    """By name or folder. `web...` adds what web needs, `...web` what needs it, and `!web` takes it out."""

    def selected(written: str) -> set[str]:
        # What has changed since `[main]` may be any package.
        pattern = written.removeprefix("...").removesuffix("...").partition("[")[0].strip("^{}") or "*"
        names = {
            each.name
            for each in packages
            if matches(pattern, each.name)
            or pattern == each.name.rpartition("/")[2]
            or _lies_at(each, root, [os.path.normpath(pattern)])
        }
        count = 0
        while count != len(names):
            count = len(names)
            if written.endswith("..."):
                names = names.union(*[each.needs() for each in packages if each.name in names])
            if written.startswith("..."):
                names |= {each.name for each in packages if each.needs() & names}
        return names

    wanted = set[str]().union(*map(selected, [each for each in filters if each[:1] != "!"] or ["*"]))
    wanted = wanted.difference(*[selected(each[1:]) for each in filters if each[:1] == "!"])
    return [each for each in packages if each.name in wanted]


def _packages(invocation: Invocation) -> list[Manifest]:
    """Those that the command is about."""
    if invocation.has("workspace", "all-workspaces"):
        filters = [shown(value) for value in invocation.values("workspace")]
        filters += [f"!{shown(value)}" for value in invocation.values("exclude")]
        return chosen(*workspace(invocation), filters)
    nearest = next(iter(above(invocation, "package.json")), None)
    return [nearest] if nearest else []


def run_script(invocation: Invocation, package: Manifest, name: str, arguments: list[Value]) -> None:
    """Run a script, if there is one, between its pre and post scripts."""
    if name in table(package.data, "scripts"):
        _run_with_hooks(invocation, package, name, arguments)


def _run_with_hooks(invocation: Invocation, package: Manifest, name: str, arguments: list[Value]) -> None:
    text, scripts = package.text, table(package.data, "scripts")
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
    having = [each for each in _packages(invocation) if name in table(each.data, "scripts")]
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
    if not command:
        return
    for package in _packages(invocation):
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
            for key in table(package.data, "scripts"):
                if matches(pattern, key):
                    run_script(invocation, package, key, [])
