"""The packages of a JavaScript project, and the filters by which its tools choose among them."""

from __future__ import annotations

from cmdguard._core import jsonio
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Search, literal
from cmdguard._core.wildcards import ancestry, matches, matches_sequence

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from cmdguard._analysis.programs.invocation import Invocation

_NOT_SEARCHED = ("node_modules", ".git", ".nx", ".next", ".yarn", ".venv", "dist", "target", "tmp")
_DEEPEST = 6
_KINDS_OF_NEED = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")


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
    here = invocation.locate(literal("."))
    for folder in ancestry(here) if here else ():
        yield from filter(None, (manifest(invocation, folder, name) for name in names))


def below(invocation: Invocation, root: str, name: str) -> list[Manifest]:
    search = Search(root, 1, _DEEPEST, ("and", ("name", name), ("take",)))
    paths = invocation.disk.facts.select(root, search, _NOT_SEARCHED)
    return [found for path in paths if (found := manifest(invocation, os.path.dirname(path), name))]


def _patterns(invocation: Invocation, folder: str) -> list[str]:
    package, lerna = manifest(invocation, folder), manifest(invocation, folder, "lerna.json")
    declared = package.data.get("workspaces") if package else None
    patterns = strings(table(declared).get("packages", declared))
    is_listing = False
    for line in (invocation.disk.text(f"{folder}/pnpm-workspace.yaml") or "").splitlines():
        line = line.partition("#")[0].rstrip()
        if line[:1] not in ("", " ", "-"):
            is_listing, line = line.startswith("packages:"), line.partition(":")[2]
        if is_listing:
            patterns += filter(None, (each.strip(" -[]'\"") for each in line.split(",")))
    return patterns or (strings(lerna.data.get("packages", "packages/*")) if lerna else [])


def workspace(invocation: Invocation) -> tuple[str, list[Manifest]]:
    """The root of the workspace around the working folder, and the packages below it."""
    here = invocation.locate(literal("."))
    for root in ancestry(here) if here else ():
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
