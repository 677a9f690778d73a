"""What `mise run` would run, found without running it."""

from __future__ import annotations

import posixpath
import re
import tomllib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cmdguard._analysis.tasks.interpreters import shebang
from cmdguard._analysis.tasks.plans import (
    Job,
    Malformed,
    Plan,
    TaskSource,
    folder_in,
    follow,
    from_dotenv,
    vague,
)
from cmdguard._analysis.tasks.templates import Data, Template
from cmdguard._core.platform import os
from cmdguard._core.values import Value, known, literal, shown
from cmdguard._core.wildcards import ancestry, matches

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

# In one folder, the earlier wins.
NAMES = (
    *("mise.local.toml", ".mise.local.toml", "mise.toml", ".mise.toml", "mise/config.toml"),
    *(".mise/config.toml", ".config/mise.toml", ".config/mise/config.toml"),
)
_TASK_FOLDERS = ("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks")
_TAG = re.compile(r"(?s)\{%-?\s*(\w+)[^{}]*?%\}|\{\{-?((?:(?!\{\{).)*?)-?\}\}|\{#.*?#\}")
_BLOCKS = {"if": "{{if tera}}", "elif": "{{else if tera}}", "else": "{{else}}", "endif": "{{end}}"}
Table = Mapping[str, object]


class _Task(NamedTuple):
    source: TaskSource
    root: str  # The folder that the configuration is for.
    table: Table


class Tasks:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.tasks: dict[str, _Task] = {}
        self._settings: list[Table] = []
        self._folders: list[tuple[str, str]] = []  # Each folder of scripts, after its root.
        self._done: set[tuple[str, tuple[Value, ...]]] = set()

    def load(self, root: str, sources: Sequence[TaskSource]) -> None:
        """The configuration of one folder. What was loaded earlier wins."""
        places: Sequence[str] = _TASK_FOLDERS
        for source in sources:
            self._settings.append(settings := _toml(source.text))
            self._define(source, root, _table(settings.get("tasks")))
            places = _strings(_table(settings.get("task_config")).get("includes")) or places
        for place in places:
            if not place.endswith(".toml"):
                self._folders.append((root, posixpath.join(root, place)))
            elif included := self.plan.open(root, [place]):
                self._define(included, root, _toml(included.text))

    def _define(self, source: TaskSource, root: str, tables: Table) -> None:
        for name, table in tables.items():
            self.tasks.setdefault(name, _Task(source, root, _table(table) or {"run": table}))

    def _find(self, pattern: str) -> list[str]:
        found = [
            name
            for name, task in self.tasks.items()
            if matches(pattern, name) or pattern in _strings(task.table.get("alias"))
        ]
        if found:
            return found
        for root, folder in self._folders:
            path = pattern.replace(":", "/")
            if source := self.plan.open(folder, [path, f"{path}/_default", f"{path}.sh", f"{path}.py"]):
                self.tasks[pattern] = _Task(source, root, {**_header(source.text), "file": source.path})
                return [pattern]
        return []

    def run(self, pattern: str, arguments: Sequence[Value] = (), with_dependencies: bool = True) -> None:
        for name in self._find(pattern):
            self.plan.spend(50)
            if (name, tuple(arguments)) not in self._done:
                self._done.add((name, tuple(arguments)))
                table = self.tasks[name].table
                self._run_each(table.get("depends") if with_dependencies else None)
                self._run_own(name, self.tasks[name], arguments)
                self._run_each(table.get("depends_post") if with_dependencies else None)

    def _run_each(self, calls: object) -> None:
        """A call is `name arguments`, a list of those words, or a table."""
        for call in calls if isinstance(calls, list) else [calls]:
            table = _table(call)
            words = " ".join(_strings(table.get("task", call)) + _strings(table.get("args"))).split()
            words = [word for word in words if not re.match(r"[A-Z_]+=", word)]
            if words:
                self.run(words[0], [literal(word) for word in words[1:]])
            for name in _strings(table.get("tasks")):
                self._run_each(name)

    def _run_own(self, name: str, task: _Task, arguments: Sequence[Value]) -> None:
        source, root, table = task
        variables: dict[str, Data] = {"config_root": literal(root), "cwd": self.plan.caller.cwd}
        template = Template(self.plan, variables, lambda missing: vague("{{" + missing + "}}"))

        def render(text: object) -> Value:
            return template.render(
                _as_go_template(text, list(arguments), variables) if isinstance(text, str) else ""
            )

        settings: dict[str, Data] = {}
        environment: dict[str, Data] = dict(self.plan.caller.env)
        variables |= {"vars": settings, "env": environment}
        env = dict.fromkeys(("MISE_CONFIG_ROOT", "MISE_PROJECT_ROOT"), literal(root))
        env["MISE_ORIGINAL_CWD"] = self.plan.caller.cwd
        has_dotenv = "usage" in table or "#USAGE" in source.text  # Arguments come as variables too.
        for layer in (*self._settings[::-1], table):
            for key, value in _table(layer.get("vars")).items():
                settings[key] = render(value) if isinstance(value, str) else vague(f"{{{{vars.{key}}}}}")
            for key, value in _table(layer.get("env")).items():
                has_dotenv |= key == "_"
                if key != "_":
                    environment[key] = env[key] = (
                        render(value) if isinstance(value, str) else vague(f"${key}")
                    )
        cwd = folder_in(literal(root), render(table.get("dir")))
        shell = tuple(" ".join(_strings(table.get("shell"))).split()) or ("sh", "-e")

        def add(source: TaskSource, span: tuple[int, int], code: Value, given: Sequence[Value]) -> None:
            loaded = from_dotenv(code, {**self.plan.caller.env, **env}) if has_dotenv else {}
            interpreter = tuple(shebang(shown(code).lstrip())) or shell
            self.plan.add(
                Job(source, *span, name, code, interpreter, cwd, (*(env | loaded).items(),), (*given,))
            )

        if script := self.plan.open(root, [shown(render(table["file"]))] if "file" in table else []):
            add(script, (0, len(script.text)), literal(script.text), arguments)
        written = table.get("run")
        steps = written if isinstance(written, list) else [written]
        position = _position(source.text, name)
        for number, step in enumerate(steps, 1):
            if not isinstance(step, str):
                self._run_each(step)
                continue
            span = _span(source.text, step, position)
            code, position = render(step), span[1]
            is_bare = not (
                shebang(step.lstrip()) or "usage" in table or re.search(r"\b(arg|option|flag)\(", step)
            )
            if arguments and is_bare and number == len(steps):
                code = render(step.rstrip()) + literal(' "$@"')
            add(source, span, code, arguments)


def _as_go_template(text: str, arguments: list[Value], variables: dict[str, Data]) -> str:
    """mise's templates are Tera's. Their conditions are left open, and `arg()` takes the next argument."""
    operands = [word for word in arguments if not shown(word).startswith("-")]

    def translated(tag: re.Match[str]) -> str:
        if tag[2] is None:
            return _BLOCKS.get(tag[1], "")
        expression = tag[2].strip()
        default = re.search(r"""default(?:\(value)?\s*=\s*(["'])([^"'`]*)\1""", expression)
        if call := re.match(r"""(arg|get_env)\((?:\s*name\s*=\s*["'](\w+))?""", expression):
            name = f"{call[1]}_{call[2] or tag.start()}"
            given = operands.pop(0) if call[1] == "arg" and operands and name not in variables else None
            if given or default:
                variables.setdefault(name, given or literal(default[2] if default else ""))
            return "{{." + (name if call[1] == "arg" or default else f"env.{call[2]}") + "}}"
        path = re.match(r"([\w.]+)\s*(?:\|\s*(?:default\(.*\)|(quote))\s*)?$", expression)
        return "{{tera}}" if not path else "{{." + path[1] + (" | q" if path[2] else "") + "}}"

    return _TAG.sub(translated, text)


def _position(text: str, name: str) -> int:
    found = re.search(rf"""(?m)^[ \t]*\[?(?:tasks\.)?["']?{re.escape(name)}["']?[ \t]*[]=.]""", text)
    return found.start() if found else 0


def _span(text: str, code: str, position: int) -> tuple[int, int]:
    """tomllib keeps no places, so a command is looked for by its first words, which no escape has changed."""
    opening = re.split(r"""[\n"\\]""", code.strip())[0]
    start = max(text.find(opening, position), position)
    length = len(code.strip())
    if not text.startswith(code.strip(), start):
        length += len(re.findall(r'[\n"\\]', code.strip()))
    return start, min(start + length, len(text))


def _header(script: str) -> Table:
    """A script's `#MISE key=value` lines."""
    try:
        return _toml("\n".join(re.findall(r"(?mi)^(?:#|//) ?\[?MISE\]? +(.*)", script)))
    except Malformed:
        return {}


def _toml(text: str) -> Table:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        problem, _, place = str(error).partition(" (at line ")
        line = int(place.partition(",")[0] or 1)
        raise Malformed(f"TOML ({problem})", sum(map(len, text.splitlines(True)[: line - 1]))) from None


def _table(value: object) -> Table:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def run(invocation: Invocation) -> None:
    """`mise run build --release ::: test`, or `mise build` if that is none of its own commands."""
    here = invocation.locate(literal("."))
    if not here or invocation.has("no-run") or not (invocation.operands or invocation.arguments.words[1:]):
        return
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

    follow(invocation, fill)
