"""Turborepo, Nx and Lerna, which run a task in many packages, each after the tasks that it depends on."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from cmdguard._analysis.tasks import npm
from cmdguard._analysis.tasks.npm import Manifest, run_script, strings, table
from cmdguard._core.model import Run, Site
from cmdguard._core.platform import os
from cmdguard._core.values import Value, joined, literal, shown, unknown
from cmdguard._core.wildcards import is_within, matches

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_Task = tuple[str, str]  # A package's name, and a task's.
_ROOT = "//"  # Turborepo's name for the root package.


def _in_order(wanted: Iterable[_Task], needs: Callable[[str, str], Iterable[_Task]]) -> list[_Task]:
    seen: set[_Task] = set()
    order: list[_Task] = []

    def visit(task: _Task) -> None:
        if task not in seen:
            seen.add(task)
            for need in needs(*task):
                visit(need)
            order.append(task)

    for task in wanted:
        visit(task)
    return order


def _listed(invocation: Invocation, option: str) -> list[str]:
    return [name for value in invocation.values(option) for name in re.findall(r"[^\s,]+", shown(value))]


def _own_and_passed(invocation: Invocation) -> tuple[list[str], list[Value]]:
    cut = invocation.arguments.separator
    return [*map(shown, invocation.operands[:cut])], invocation.operands[cut:] if cut is not None else []


def turbo(invocation: Invocation) -> None:
    root, members = npm.workspace(invocation)
    nearest = next(iter(npm.above(invocation, "package.json")), None)
    if invocation.has("no-run", "dry-run") or not (root or nearest):
        return
    root = root or (nearest.folder if nearest else "")
    by_name = {each.name: each for each in members}
    if top := npm.manifest(invocation, root):
        by_name[_ROOT] = top

    def settings(folder: str) -> Mapping[str, object]:
        file = npm.manifest(invocation, folder, "turbo.json")
        file = file or npm.manifest(invocation, folder, "turbo.jsonc")
        return table(file.data, "tasks") or table(file.data, "pipeline") if file else {}

    shared = settings(root)

    def needs(package: str, task: str) -> Iterable[_Task]:
        if package not in by_name or invocation.has("only"):
            return
        definition = table(shared, f"{package}#{task}") or table(shared, task)
        definition = {**definition, **table(settings(by_name[package].folder), task)}
        for need in strings(definition.get("dependsOn")) + strings(definition.get("with")):
            if need.startswith("^"):
                yield from ((other, need[1:]) for other in sorted(by_name[package].needs()))
            else:
                yield need.rpartition("#")[0] or package, need.rpartition("#")[2]

    tasks, passed = _own_and_passed(invocation)
    filters = [shown(value) for value in invocation.values("filter")]
    if not filters and nearest in members and nearest:
        filters = [nearest.name]
    names = [each.name for each in npm.chosen(root, members, filters)]
    wanted = []
    for task in tasks:
        package, _, name = task.rpartition("#")
        in_root = not members or (f"{_ROOT}#{task}" in shared and (not filters or _ROOT in filters))
        wanted += [(each, name) for each in ([package] if package else [*names, _ROOT] if in_root else names)]
    for package, name in _in_order(wanted, needs):
        if package in by_name:
            run_script(invocation, by_name[package], name, passed if (package, name) in wanted else [])


def lerna(invocation: Invocation) -> None:
    root, members = npm.workspace(invocation)
    filters = _listed(invocation, "scope") + [f"!{name}" for name in _listed(invocation, "ignore")]
    if not invocation.operands:
        return
    for package in npm.chosen(root, members, filters):
        if invocation.arguments.words[-1] == "exec":
            invocation.run(
                Run(code=joined(invocation.operands), language="shell", cwd=literal(package.folder))
            )
        else:
            run_script(invocation, package, shown(invocation.operands[0]), invocation.operands[1:])


class _Project(NamedTuple):
    """Nx takes a project's targets from its package.json and then its project.json."""

    package: Manifest | None
    file: Manifest

    @property
    def settings(self) -> Mapping[str, object]:
        own = self.file.data if self.file is not self.package else {}
        return {**table(self.package and self.package.data, "nx"), **own}


class _Nx:
    def __init__(self, invocation: Invocation, workspace: Manifest) -> None:
        self.invocation, self.workspace = invocation, workspace
        members = {each.folder: each for each in npm.workspace(invocation)[1]}
        if (top := npm.manifest(invocation, workspace.folder)) and "nx" in top.data:
            members[top.folder] = top
        files = members | {
            each.folder: each for each in npm.below(invocation, workspace.folder, "project.json")
        }
        self.projects: dict[str, _Project] = {}
        for folder, file in files.items():
            project = _Project(members.get(folder) or npm.manifest(invocation, folder), file)
            self.projects[str(project.settings.get("name") or (project.package or file).name)] = project

    def chosen(self, patterns: list[str]) -> list[str]:
        def fits(pattern: str, name: str) -> bool:
            project = self.projects[name]
            names = [
                name,
                name.rpartition("/")[2],
                os.path.relpath(project.file.folder, self.workspace.folder),
            ]
            names += [f"tag:{tag}" for tag in strings(project.settings.get("tags"))]
            return any(matches(pattern, each) for each in names)

        wanted = [pattern for pattern in patterns if pattern[:1] != "!"] or ["*"]
        return [
            name
            for name in self.projects
            if any(fits(pattern, name) for pattern in wanted)
            and not any(fits(pattern[1:], name) for pattern in patterns if pattern[:1] == "!")
        ]

    def current(self) -> list[str]:
        """The project that the working folder lies in, or else the default one."""
        here = self.invocation.locate(literal(".")) or ""
        around = [name for name, project in self.projects.items() if is_within(here, project.file.folder)]
        around.sort(key=lambda name: len(self.projects[name].file.folder))
        return around[-1:] or strings(self.workspace.data.get("defaultProject"))

    def target(self, name: str, target: str) -> Mapping[str, object]:
        """Empty if the project has no such target. A script is one."""
        project = self.projects.get(name)
        if project is None:
            return {}
        own, package = table(project.settings, "targets", target), project.package and project.package.data
        included = table(package, "nx").get("includedScripts")
        is_script = target in (strings(included) if isinstance(included, list) else table(package, "scripts"))
        if is_script and not own.keys() & {"executor", "command"}:
            own = {**own, "executor": "nx:run-script", "options": {"script": target}}
        elif target not in table(project.settings, "targets"):
            return {}
        defaults = table(self.workspace.data, "targetDefaults")
        shared = table(defaults, str(own.get("executor"))) or table(defaults, target)
        return {**shared, **own, "options": {**table(shared, "options"), **table(own, "options")}}

    def needs(self, name: str, target: str) -> Iterable[_Task]:
        needs = self.target(name, target).get("dependsOn")
        if not isinstance(needs, list) or self.invocation.has("only"):
            return
        for need in needs:
            project, others = self.projects[name], [name]
            other = str(table(need).get("target", need))
            if other.startswith("^") or table(need).get("dependencies"):
                others = sorted(project.package.needs() if project.package else ())
                others += strings(project.settings.get("implicitDependencies"))
            elif (listed := strings(table(need).get("projects"))) and listed != ["self"]:
                others = self.chosen(listed)
            elif other.partition(":")[0] in self.projects and not self.target(name, other):
                others, other = [other.partition(":")[0]], other.partition(":")[2]
            yield from ((each, other.removeprefix("^")) for each in others)

    def run(self, name: str, target: str, configuration: str, passed: list[Value]) -> None:
        if not (settings := self.target(name, target)):
            return
        project, configuration = (
            self.projects[name],
            configuration or str(settings.get("defaultConfiguration")),
        )
        options = {**table(settings, "options"), **table(settings, "configurations", configuration)}
        executor = str(settings.get("executor", "run-commands"))
        if executor.endswith("run-script") and project.package:
            run_script(self.invocation, project.package, str(options.get("script")), passed)
        if not executor.endswith("run-commands"):
            return
        listed = options.get("commands")
        commands = [table(each).get("command", each) for each in listed] if isinstance(listed, list) else []
        start = max(project.file.text.find(f'"{target}"'), 0)
        site = Site(project.file.text, start, start + len(target) + 2, project.file.path)
        env = tuple((key, literal(str(value))) for key, value in table(options, "env").items())
        folder = os.path.join(self.workspace.folder, shown(self._filled(str(options.get("cwd", "")), name)))
        for command in strings([settings.get("command"), options.get("command"), *commands]):
            code = self._filled(command, name) + literal(' "$@"' if passed and "{args" not in command else "")
            via = f"nx run {name}:{target}"
            self.invocation.run(
                Run((literal("sh"), *passed), code, "shell", via, literal(folder), env, site=site)
            )

    def _filled(self, text: str, name: str) -> Value:
        root = os.path.relpath(self.projects[name].file.folder, self.workspace.folder)
        for token, value in ("{workspaceRoot}/", ""), ("{workspaceRoot}", "."), ("{projectRoot}", root):
            text = text.replace(token, value)
        parts = re.split(r"(\{args(?:\.[\w-]+)?\})", text.replace("{projectName}", name))
        return joined((self._argument(part) if n % 2 else literal(part) for n, part in enumerate(parts)), "")

    def _argument(self, token: str) -> Value:
        return self.invocation.last(token[6:-1]) or unknown(token, may_be_empty=False, traits=("script",))


def nx(invocation: Invocation) -> None:
    """`nx run web:build:production`, `nx build web`, `nx run-many -t build` and `nx affected -t build`."""
    workspace = next(iter(npm.above(invocation, "nx.json")), None)
    if workspace is None or invocation.has("no-run"):
        return
    tool, (words, passed) = _Nx(invocation, workspace), _own_and_passed(invocation)
    configuration, patterns = shown(invocation.last("configuration") or ()), _listed(invocation, "projects")
    if invocation.arguments.words[-1] in ("run-many", "affected"):
        # Each of these options takes all the words up to the next option.
        targets, latest = _listed(invocation, "targets"), ""
        for word in map(shown, invocation.call.argv):
            if word.startswith("-"):
                latest = invocation.arguments.grammar.spellings.get(word.partition("=")[0], ("", ""))[0]
            elif word in words:
                targets += [word] if latest == "targets" else []
                patterns += {"projects": [word], "exclude": [f"!{word}"]}.get(latest, [])
        names = tool.chosen(patterns + [f"!{name}" for name in _listed(invocation, "exclude")])
    elif not words:
        return
    else:
        head, _, rest = words[0].partition(":")
        names = tool.chosen([head]) if rest and invocation.arguments.words[-1] == "run" else []
        target = rest if names else words[0]
        names = names or (tool.chosen(words[1:2] or patterns) if words[1:] or patterns else tool.current())
        if ":" in target and not any(tool.target(name, target) for name in names):
            target, _, configuration = target.rpartition(":")
        targets = [target]
    wanted = [(name, target) for name in names for target in targets]
    for task in _in_order(wanted, tool.needs):
        tool.run(*task, configuration, passed if task in wanted else [])
