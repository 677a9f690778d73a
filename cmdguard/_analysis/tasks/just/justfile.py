"""What `just` would run, found without running it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from cmdguard._analysis.tasks.interpreters import shebang
from cmdguard._analysis.tasks.just.syntax import Attribute, Expression, Line, Recipe, parse
from cmdguard._analysis.tasks.just.values import Variables
from cmdguard._analysis.tasks.plans import Job, Plan, TaskSource, folder_in, from_dotenv, vague
from cmdguard._core.values import Value, after, joined, known, known_prefix, literal, shown, split_once

NAMES = ("justfile", "Justfile", ".justfile", ".Justfile", "JUSTFILE")
_SYSTEMS = ("linux", "macos", "unix", "openbsd", "freebsd", "netbsd", "dragonfly")


class Module:
    """A justfile with all that it imports."""

    def __init__(
        self, plan: Plan, source: TaskSource, root: TaskSource | None = None, cwd: Value | None = None
    ) -> None:
        self.plan, self.source = plan, source
        self.variables = Variables(plan, source, root or source, cwd or literal(_folder(source)))
        self.recipes: dict[str, list[tuple[Recipe, TaskSource]]] = {}
        self.settings: dict[str, Expression] = {}
        self.aliases: dict[str, str] = {}
        self.exported: list[str] = []
        self._modules: dict[str, tuple[Expression | None, TaskSource] | Module | None] = {}
        self._done: set[tuple[int, tuple[Value, ...]]] = set()
        self._has_started = False
        sources = [source]
        for each in sources:  # What is nearer the top wins.
            justfile = parse(each.text)
            for recipe in justfile.recipes:
                self.recipes.setdefault(recipe.name, []).append((recipe, each))
            own = {name: (expression, each) for name, expression in justfile.variables.items()}
            self.variables.definitions = own | self.variables.definitions
            self.settings, self.aliases = justfile.settings | self.settings, justfile.aliases | self.aliases
            self.exported += justfile.exported
            self._modules |= {name: (path, each) for name, path in justfile.modules.items()}
            for path in justfile.imports:
                imported = plan.open(_folder(each), [shown(self.variables.evaluate(path, each, {}))])
                if imported and imported not in sources:
                    sources.append(imported)

    def start(self) -> None:
        """Every assignment is evaluated before the first recipe, and so every backtick in one runs."""
        if not self._has_started:
            self._has_started = True
            self.variables.shell = self._words("shell") or self.variables.shell
            if folder := self.settings.get("working-directory"):
                self.variables.cwd = folder_in(self.variables.cwd, self._value(folder, self.source, {}))
            for name in self.variables.definitions:
                if "(" not in name and not self.is_set("lazy"):
                    self.variables.get(name)

    def is_set(self, setting: str) -> bool:
        return setting in self.settings and self.settings[setting].text != "false"

    def _words(self, setting: str) -> tuple[str, ...]:
        parts = self.settings[setting].parts if setting in self.settings else ()
        return tuple(shown(self._value(part, self.source, {})) for part in parts)

    def _value(self, expression: Expression, source: TaskSource, local: Mapping[str, Value]) -> Value:
        return self.variables.evaluate(expression, source, local)

    def _module(self, name: str) -> Module | None:
        module = self._modules.get(name)
        if isinstance(module, tuple):
            path, source = module
            base = shown(self._value(path, source, {})) if path else name
            names = [base if path else f"{name}.just", *(f"{base}/{file}" for file in ("mod.just", *NAMES))]
            found = self.plan.open(_folder(source), names)
            module = self._modules[name] = found and Module(self.plan, found, self.variables.root)
        return module

    def run_words(self, words: Sequence[Value], with_dependencies: bool = True) -> bool:
        """Run a command line's recipes, each with the arguments that it takes. Say if the first exists."""
        rest = list(words)
        while True:
            module, path = self, shown(rest.pop(0)).split("::") if rest else []
            while path and (inner := module._module(path[0])):
                module, path = inner, path[1:] or (shown(rest.pop(0)).split("::") if rest else [])
            module, recipes = module._find("::".join(path) or module._default())
            if not recipes:
                return False
            named, count = _options(recipes[0][0], rest)
            for recipe, source in recipes:
                module.run(recipe, source, rest[:count], named, with_dependencies)
            del rest[:count]
            if not rest:
                return True

    def _default(self) -> str:
        marked = [name for name, each in self.recipes.items() if _attribute(each[0][0], "default")]
        return next(iter(marked or self.recipes), "")

    def _find(self, path: str) -> tuple[Module, list[tuple[Recipe, TaskSource]]]:
        """A recipe, or one for each system."""
        name, _, inner = self.aliases.get(path, path).partition("::")
        if inner and (module := self._module(name)):
            return module._find(inner)
        found = [each for each in self.recipes.get(name, []) if not _is_for_windows(each[0])]
        if not any(_attribute(recipe, *_SYSTEMS) for recipe, _ in found):
            found = [each for each in found if each[1] == found[0][1]][-1:]
        return self, found

    def run_all(self) -> None:
        """Each recipe as if it were called with no more arguments than it needs."""
        self.start()
        for recipes in self.recipes.values():
            for recipe, source in recipes:
                self.run(recipe, source, [], {})

    def run(
        self,
        recipe: Recipe,
        source: TaskSource,
        arguments: Sequence[Value],
        named: Mapping[str, Value],
        with_dependencies: bool = True,
    ) -> None:
        self.start()
        self.plan.spend(50)
        if (id(recipe), tuple(arguments)) in self._done:
            return
        self._done.add((id(recipe), tuple(arguments)))
        local: dict[str, Value] = {}
        rest = list(arguments)
        for name, signs, default in recipe.parameters:
            if name in named:
                local[name] = named[name]
            elif rest:
                local[name] = joined(rest) if signs.strip("$") else rest.pop(0)
            elif default:
                local[name] = self._value(default, source, local)
            else:
                local[name] = () if "*" in signs else vague("{{" + name + "}}")
        self._run_dependencies(recipe.before if with_dependencies else [], source, local)
        positional = (*arguments, *filter(None, [*local.values()][len(arguments) :]))
        for job in self._jobs(recipe, source, local):
            is_positional = self.is_set("positional-arguments") or _attribute(recipe, "positional-arguments")
            self.plan.add(job._replace(arguments=positional) if is_positional else job)
        self._run_dependencies(recipe.after if with_dependencies else [], source, local)

    def _run_dependencies(
        self, calls: list[Expression], source: TaskSource, local: Mapping[str, Value]
    ) -> None:
        for call in calls:
            module, recipes = self._find(call.text)
            for recipe, its_source in recipes:
                module.run(recipe, its_source, [self._value(part, source, local) for part in call.parts], {})

    def _jobs(self, recipe: Recipe, source: TaskSource, local: Mapping[str, Value]) -> Iterator[Job]:
        def values(expressions: Sequence[Expression]) -> list[Value]:
            return [self._value(each, source, local) for each in expressions]

        cwd = self.plan.caller.cwd if _attribute(recipe, "no-cd") else self.variables.cwd
        exports = self.variables.definitions if self.is_set("export") else self.exported
        env = {name: self.variables.get(name) for name in exports if name.isidentifier()}
        env |= {p.name: local[p.name] for p in recipe.parameters if "$" in p.signs or self.is_set("export")}
        for name, arguments, _ in recipe.attributes:
            if name == "working-directory":
                cwd = folder_in(cwd, joined(values(arguments)))
            elif name == "env" and len(arguments) == 2:
                env[arguments[0].text] = joined(values(arguments[1:]))
        shell = self.variables.shell
        if _is_for_windows(recipe):
            shell = self._words("windows-shell") or (
                ("pwsh",) if self.is_set("windows-powershell") else shell
            )
        lines = [(line, joined(values(line.parts), "")) for line in recipe.lines]
        whole, script = joined((code for _, code in lines), "\n"), _attribute(recipe, "script")
        if lines and (script or shebang(shown(whole))):
            chosen = tuple(map(shown, values(script.arguments))) if script else tuple(shebang(shown(whole)))
            shell = chosen or self._words("script-interpreter") or ("sh", "-eu")
            commands = [(lines[0][0].start, lines[-1][0].end, whole + literal("\n"))]
        else:
            commands = list(_commands(lines))
        loads = any(self.is_set(setting) for setting in self.settings if setting.startswith("dotenv"))
        for start, end, code in commands:
            loaded = from_dotenv(code, {**self.plan.caller.env, **env}) if loads else {}
            yield Job(source, start, end, recipe.name, code, shell, cwd, tuple((env | loaded).items()))


def _commands(lines: list[tuple[Line, Value]]) -> Iterator[tuple[int, int, Value]]:
    """Each line gets a shell of its own, unless a backslash joins it to the next."""
    held: list[tuple[Line, Value]] = []
    for number, (line, code) in enumerate(lines, 1):
        prefix = re.match(r"\s*" if held else r"[@?-]{0,3}", known_prefix(code))
        code = after(code, prefix.end() if prefix else 0)
        is_comment = not held and known_prefix(code).startswith("#")
        if line.parts[-1].text.endswith("\\") and number < len(lines):
            held.append((line, (*code[:-1], *literal(code[-1].text[:-1]))))
        elif not is_comment:
            held.append((line, code))
            yield held[0][0].start, line.end, joined((each for _, each in held), "")
            held = []


def _options(recipe: Recipe, words: list[Value]) -> tuple[dict[str, Value], int]:
    """Take out the options that `[arg]` declares, and count the words that are left for the recipe."""
    named: dict[str, Value] = {}
    positional = list(recipe.parameters)
    for kind, arguments, keywords in recipe.attributes:
        if kind != "arg" or not arguments or not keywords.keys() & {"long", "short"}:
            continue
        name = arguments[0].text
        positional = [parameter for parameter in positional if parameter.name != name]
        spellings = f"--{keywords.get('long') or name}", f"-{keywords.get('short')}"
        for index, word in enumerate(words):
            option, attached = split_once(word, "=")
            if known(option) in spellings:
                del words[index]
                given = literal(keywords["value"]) if "value" in keywords else attached
                named[name] = given if given is not None else words.pop(index) if words[index:] else ()
                break
    return named, len(words) if any(each.signs.strip("$") for each in positional) else len(positional)


def _attribute(recipe: Recipe, *names: str) -> Attribute | None:
    return next((attribute for attribute in recipe.attributes if attribute.name in names), None)


def _is_for_windows(recipe: Recipe) -> bool:
    return bool(_attribute(recipe, "windows")) and not _attribute(recipe, *_SYSTEMS)


def _folder(source: TaskSource) -> str:
    return posixpath.dirname(source.path)
