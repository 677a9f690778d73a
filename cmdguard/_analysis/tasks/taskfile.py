"""What Task would run from a Taskfile, found without running it."""

from __future__ import annotations

import itertools
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from cmdguard._analysis.programs.invocation import is_assignment
from cmdguard._analysis.tasks import nodes
from cmdguard._analysis.tasks.nodes import at, fields, items, text, texts
from cmdguard._analysis.tasks.plans import (
    Job,
    Plan,
    TaskSource,
    file_named,
    files_above,
    folder_in,
    follow,
    from_dotenv,
    settings_in,
    unset,
    vague,
)
from cmdguard._analysis.tasks.templates import Data, Template, printed
from cmdguard._core.values import Value, joined, known, literal, replaced, shown, split_all
from cmdguard._core.wildcards import matches

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

NAMES = tuple(
    f"{name}{dist}.{end}"
    for dist in ("", ".dist")
    for end in ("yml", "yaml")
    for name in ("Taskfile", "taskfile")
)
_MOST_NESTED_CALLS = 2  # Of one task within itself.


class _File(NamedTuple):
    source: TaskSource
    root: Node | None
    namespace: str  # With its colon.
    cwd: Value
    variables: dict[str, Data]
    env: dict[str, Value]
    has_dotenv: bool


class Taskfile:
    """A Taskfile with all that it includes. `given` are the variables of the command line."""

    def __init__(
        self, plan: Plan, source: TaskSource, given: Mapping[str, Data], cwd: Value | None = None
    ) -> None:
        self.plan, self._given = plan, given
        self.tasks: dict[str, tuple[_File, Node]] = {}
        self.has_gaps = False  # A file that could not be read may have set any variable.
        self._aliases: dict[str, str] = {}
        self._running: list[str] = []
        self._done: set[tuple[str, str]] = set()
        cwd = cwd or literal(posixpath.dirname(source.path))
        special: dict[str, Data] = {"ROOT_DIR": cwd, "ROOT_TASKFILE": literal(source.path), "CLI_ARGS": ()}
        special |= {"USER_WORKING_DIR": plan.caller.cwd, "TASK_EXE": literal("task"), **given}
        self._load(_File(source, None, "", cwd, special, {}, False), ())

    def _missing(self, name: str) -> Value:
        source = "{{." + name + "}}"
        return self.plan.caller.env.get(name) or (vague(source) if self.has_gaps else unset(source))

    def _template(self, variables: Mapping[str, Data]) -> Template:
        return Template(self.plan, variables, self._missing)

    def _load(self, file: _File, above: tuple[str, ...]) -> None:
        root, path = next(iter(nodes.documents(file.source.text)), None), file.source.path
        own: dict[str, Data] = {"TASKFILE": literal(path), "TASKFILE_DIR": literal(posixpath.dirname(path))}
        has_dotenv = file.has_dotenv or at(root, "dotenv") is not None
        self.has_gaps |= has_dotenv
        file = file._replace(root=root, variables=file.variables | own, has_dotenv=has_dotenv)
        self._assign(file, at(root, "env"), file.variables, self._given)
        self._assign(file, at(root, "vars"), file.variables, self._given)
        file = file._replace(env=file.env | self._environment(file, at(root, "env"), file.variables))
        for name, task in fields(at(root, "tasks")).items():
            self.tasks.setdefault(file.namespace + name, (file, task))
            self._aliases |= {
                file.namespace + each: file.namespace + name for each in texts(at(task, "aliases"))
            }
        for name, include in fields(at(root, "includes")).items():
            render, folder = self._template(file.variables).render, posixpath.dirname(path)
            place = shown(render(text(at(include, "taskfile") or include)))
            source = self.plan.open(folder, [place, *(f"{place}/{each}" for each in NAMES)])
            if source is None or source.path in (*above, path):
                self.has_gaps = True
                continue
            variables = dict(file.variables)
            self._assign(file, at(include, "vars"), variables)
            cwd = (
                folder_in(literal(folder), render(text(at(include, "dir"))))
                if at(include, "dir")
                else file.cwd
            )
            namespace = (
                file.namespace if text(at(include, "flatten")) == "true" else f"{file.namespace}{name}:"
            )
            inner = _File(source, None, namespace, cwd, variables, file.env, has_dotenv)
            self._load(inner, (*above, path))
            # The variables of an included file are global too.
            for each in fields(at(next(iter(nodes.documents(source.text)), None), "vars")):
                file.variables.setdefault(each, vague("{{." + each + "}}"))
            for alias in texts(at(include, "aliases")):
                members = [each.removeprefix(namespace) for each in self.tasks if each.startswith(namespace)]
                self._aliases |= {f"{file.namespace}{alias}:{each}": namespace + each for each in members}

    def _assign(
        self, file: _File, node: Node | None, variables: dict[str, Data], fixed: Mapping[str, Data] = {}
    ) -> None:
        for name, value in fields(node).items():
            if name not in fixed:
                variables[name] = self._data(file, name, value, variables)

    def _environment(self, file: _File, node: Node | None, variables: Mapping[str, Data]) -> dict[str, Value]:
        """The caller's own variables win over a Taskfile's."""
        own = {name: value for name, value in fields(node).items() if name not in self.plan.caller.env}
        return {name: printed(self._data(file, name, value, variables)) for name, value in own.items()}

    def _data(self, file: _File, name: str, node: Node, variables: Mapping[str, Data]) -> Data:
        template = self._template(variables)
        if isinstance(node, SequenceNode):
            return [self._data(file, name, each, variables) for each in items(node)]
        if not isinstance(node, MappingNode):
            return (
                text(node) == "true"
                if text(node) in ("true", "false") and _is_plain(node)
                else template.render(text(node))
            )
        if command := at(node, "sh"):
            code = self._add(file, "", command, variables)
            return file.cwd if known(code) == "pwd" else vague("{{." + name + "}}")
        if reference := at(node, "ref"):
            return template.evaluate(text(reference))
        return {
            key: self._data(file, key, each, variables)
            for key, each in fields(at(node, "map") or node).items()
        }

    def _add(
        self, file: _File, task: str, node: Node, variables: Mapping[str, Data], options: Sequence[str] = ()
    ) -> Value:
        code = self._template(variables).render(text(node))
        loaded = from_dotenv(code, {**self.plan.caller.env, **file.env}) if file.has_dotenv else {}
        shell = ("bash", "-eu" if {"u", "nounset"}.intersection(options) else "-e")
        env = tuple((file.env | loaded).items())
        self.plan.add(Job(file.source, *nodes.span(file.source.text, node), task, code, shell, file.cwd, env))
        return code

    def run_all(self) -> None:
        """A task that another one calls with variables is judged with those."""
        called = {
            file.namespace + text(at(step, "task"))
            for file, task in self.tasks.values()
            for step in (*items(at(task, "deps")), *_steps(task))
            if at(step, "vars")
        }
        for name in sorted(self.tasks, key=called.__contains__):
            had_gaps = self.has_gaps
            self.has_gaps |= name in called or text(at(self.tasks[name][1], "internal")) == "true"
            self.run(name, {})
            self.has_gaps = had_gaps

    def _find(self, name: str) -> tuple[str, list[Data]]:
        """The task's own name, and the parts that its wildcards stand for."""
        for each in name, self._aliases.get(name), f"{name}:default":
            if each in self.tasks:
                return each, []
        for each in self.tasks:
            if "*" in each and matches(each, name):
                found = re.fullmatch(re.escape(each).replace(r"\*", "(.*)"), name)
                return each, [literal(part) for part in found.groups()] if found else []
        return "", []

    def run(self, called: str, given: Mapping[str, Data]) -> None:
        name, parts = self._find(called)
        key = called, repr(given)
        self.plan.spend(len(key[1]) + 50)
        if not name or key in self._done or self._running.count(name) >= _MOST_NESTED_CALLS:
            return
        self._done.add(key)
        file, task = self.tasks[name]
        self.plan.spend(len(file.variables))
        variables = {**file.variables, "TASK": literal(name), "MATCH": parts, **given}
        for each in items(at(task, "requires", "vars")):
            required = text(at(each, "name") or each)
            variables.setdefault(
                required, self.plan.caller.env.get(required) or vague("{{." + required + "}}")
            )
        had_gaps = self.has_gaps
        self.has_gaps |= at(task, "dotenv") is not None
        file = file._replace(has_dotenv=file.has_dotenv or at(task, "dotenv") is not None)
        self._assign(file, at(task, "vars"), variables)
        variables["TASK_DIR"] = cwd = folder_in(
            file.cwd, self._template(variables).render(text(at(task, "dir")))
        )
        file = file._replace(cwd=cwd, env=file.env | self._environment(file, at(task, "env"), variables))
        self._running.append(name)
        for step in items(at(task, "deps")):
            for in_round in self._rounds(step, variables):
                self._call(file, step, in_round)
        options = [*texts(at(file.root, "set")), *texts(at(task, "set"))]
        for check in (*items(at(task, "preconditions")), *items(at(task, "status"))):
            code = self._add(file, name, at(check, "sh") or check, variables, options)
            variables |= _tested(code, text(at(check, "sh") or check), variables)
        for step in _steps(task):
            for in_round in self._rounds(step, variables):
                action = at(step, "defer") or step
                if at(action, "task"):
                    self._call(file, action, in_round)
                else:
                    self._add(
                        file, name, at(action, "cmd") or action, in_round, [*options, *texts(at(step, "set"))]
                    )
        self._running.pop()
        self.has_gaps = had_gaps

    def _call(self, file: _File, step: Node, variables: Mapping[str, Data]) -> None:
        name = shown(self._template(variables).render(text(at(step, "task") or step)))
        given = {
            key: self._data(file, key, each, variables) for key, each in fields(at(step, "vars")).items()
        }
        self.run(name[1:] if name.startswith(":") else file.namespace + name, given)

    def _rounds(self, step: Node, variables: Mapping[str, Data]) -> Iterator[Mapping[str, Data]]:
        """The variables of each round of a step's `for`."""
        if (loop := at(step, "for")) is None:
            yield variables
            return
        members: Sequence[Data] = [vague("{{.ITEM}}")]
        if isinstance(loop, SequenceNode):
            members = [self._template(variables).render(each) for each in texts(loop)]
        elif matrix := fields(at(loop, "matrix")):
            rows = [[*map(literal, texts(row))] or [vague("{{.ITEM}}")] for row in matrix.values()]
            rounds = itertools.islice(itertools.product(*rows), 1_000)
            members = [dict(zip(matrix, each, strict=True)) for each in rounds]
        elif isinstance(data := variables.get(text(at(loop, "var"))), list):
            members = data
        elif isinstance(data, tuple):
            members = split_all(data, text(at(loop, "split"))[:1] or " \t\n")
        for member in members:
            self.plan.spend(len(variables))
            yield {**variables, text(at(loop, "as")) or "ITEM": member, "KEY": vague("{{.KEY}}")}


def _steps(task: Node) -> list[Node]:
    """A task is a command, a list of them, or a table."""
    if not isinstance(task, MappingNode):
        return items(task) or [task]
    single = at(task, "cmd")
    return [single] if single else items(at(task, "cmds"))


def _is_plain(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style


def _tested(code: Value, written: str, variables: Mapping[str, Data]) -> dict[str, Data]:
    """A variable that a precondition speaks of has been seen to."""
    names = re.findall(r"\{\{\s*\.(\w+)\s*\}\}", written) if code else []
    return {name: vague("{{." + name + "}}") for name in names if name not in variables}


def run(invocation: Invocation) -> None:
    """Taskwarrior has the same name, and finds no Taskfile."""
    if invocation.has("no-run"):
        return
    file, cut = invocation.last("file"), invocation.arguments.separator
    folder = invocation.call.env().get("HOME", ()) if invocation.has("global") else literal(".")
    if file and invocation.kind(file) == "folder":
        file, folder = (), file
    source = file_named(invocation, file) if file else next(files_above(invocation, folder, NAMES), None)
    words, passed = invocation.operands[:cut], invocation.operands[cut:] if cut is not None else []
    quoted = [literal("'") + replaced(word, "'", literal("'\\''")) + literal("'") for word in passed]
    given = settings_in([word for word in words if is_assignment(word)]) | {"CLI_ARGS": joined(quoted)}

    def fill(plan: Plan) -> None:
        if source:
            taskfile = Taskfile(
                plan, source, given, invocation.cwd if file and invocation.has("folder") else None
            )
            for name in [shown(word) for word in words if not is_assignment(word)] or ["default"]:
                taskfile.run(name, {})

    follow(invocation, fill)
