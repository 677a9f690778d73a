"""The values of a justfile's expressions, as far as that needs nothing to be run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Mapping

from cmdguard._analysis.tasks.just.syntax import Expression
from cmdguard._analysis.tasks.plans import Job, Plan, TaskSource, vague
from cmdguard._core.values import Value, compact, joined, known, literal, maybe_empty, replaced, shown

_OF_TEXT: dict[str, Callable[[str], str]] = {
    "clean": posixpath.normpath,
    "file_name": posixpath.basename,
    "file_stem": lambda path: posixpath.splitext(posixpath.basename(path))[0],
    "lowercase": str.lower,
    "parent_dir": lambda path: posixpath.dirname(path.rstrip("/")),
    "trim": str.strip,
    "uppercase": str.upper,
    "without_extension": lambda path: posixpath.splitext(path)[0],
}
_OF_TWO_TEXTS: dict[str, Callable[[str, str], str]] = {
    "append": lambda suffix, words: " ".join(word + suffix for word in words.split()),
    "prepend": lambda prefix, words: " ".join(prefix + word for word in words.split()),
    "trim_end_match": str.removesuffix,
    "trim_start_match": str.removeprefix,
}
_IN_HOME = {
    "home_dir": "",
    "cache_dir": "/.cache",
    "config_dir": "/.config",
    "config_local_dir": "/.config",
    "data_dir": "/.local/share",
    "data_local_dir": "/.local/share",
    "executable_dir": "/.local/bin",
}


class Variables:
    """Those of one module. Each is worked out when it is first needed."""

    def __init__(self, plan: Plan, source: TaskSource, root: TaskSource, cwd: Value) -> None:
        self.plan, self.source, self.root, self.cwd = plan, source, root, cwd
        self.definitions: dict[str, tuple[Expression, TaskSource]] = {}
        self.values: dict[str, Value] = {}
        self.shell: tuple[str, ...] = ("sh", "-cu")

    def get(self, name: str) -> Value:
        if name not in self.values:
            self.values[name] = vague("{{" + name + "}}")
            if name in self.definitions:
                self.values[name] = self.evaluate(*self.definitions[name], {})
        return self.values[name]

    def evaluate(self, expression: Expression, source: TaskSource, local: Mapping[str, Value]) -> Value:
        def value(part: Expression) -> Value:
            return self.evaluate(part, source, local)

        kind, text, parts, start, end = expression
        if kind == "text":
            result = literal(text)
        elif kind == "name":
            result = local[text] if text in local else self.get(text)
        elif kind == "expanded":
            result = self._expanded(text)
        elif kind == "if":
            result = value(parts[1] if self._holds(parts[0], value) else parts[2])
        elif kind == "operator" and text in ("||", "&&"):
            left = value(parts[0])
            result = left if bool(left) == (text == "||") else value(parts[1])
        elif kind in ("operator", "list"):
            result = joined(map(value, parts), {"+": "", "/": "/"}.get(text, " "))
        elif kind == "backtick" or text == "shell":
            code, *arguments = [literal(text)] if kind == "backtick" else [*map(value, parts)] or [()]
            self.plan.add(Job(source, start, end, "", code, self.shell, self.cwd, (), tuple(arguments)))
            # A command that fails ends just, so its output can be relied on.
            result = self.cwd if known(code) == "pwd" else vague("{{`...`}}")
        else:
            result = self._call(re.sub(r"_directory|_native$", _short, text), [*map(value, parts)], source)
        self.plan.spend(len(shown(result)) + 5)
        return compact(result)

    def _holds(self, condition: Expression, value: Callable[[Expression], Value]) -> bool:
        if condition.kind != "operator" or condition.text not in ("==", "!="):
            value(condition)
            return self.plan.suppose()
        left, right = map(value, condition.parts)
        if known(left) is not None and known(right) is not None:
            return (known(left) == known(right)) == (condition.text == "==")
        if not (left and right) and not maybe_empty(left + right):
            return condition.text == "!="
        return self.plan.suppose()

    def _expanded(self, text: str) -> Value:
        parts = re.split(r"(^~(?=/|$)|\$\w+|\$\{[^}]*\})", text)
        return tuple(
            piece
            for n, part in enumerate(parts)
            for piece in (self._variable(part.strip("${}").replace("~", "HOME")) if n % 2 else literal(part))
        )

    def _variable(self, name: str) -> Value:
        return self.plan.caller.env.get(name) or vague(f"${name}")

    def _call(self, name: str, arguments: list[Value], source: TaskSource) -> Value:
        files = {"justfile": self.root, "source": source, "module": self.source}
        first, text = arguments[0] if arguments else (), "{{" + name + "()}}"
        if name in ("env", "env_var", "env_var_or_default"):
            is_given = not arguments[1:] or shown(first) in self.plan.caller.env
            return self._variable(shown(first)) if is_given else arguments[1]
        if file := files.get(name.removesuffix("_dir").removesuffix("_file")):
            return literal(posixpath.dirname(file.path) if name.endswith("_dir") else file.path)
        if name in _IN_HOME:
            return self._variable("HOME") + literal(_IN_HOME[name])
        if name in ("invocation_dir", "just_executable"):
            return self.plan.caller.cwd if name == "invocation_dir" else literal("just")
        if name == "quote":
            return literal("'") + replaced(first, "'", literal("'\\''")) + literal("'")
        if name in ("concatenate", "join", "require", "which"):
            return joined(arguments, "/" if name == "join" else "")
        if name in ("absolute_path", "canonicalize"):
            return first if shown(first).startswith("/") else self.cwd + literal("/") + first
        texts = [each for each in map(known, arguments) if each is not None]
        if len(texts) < len(arguments):
            return vague(text)
        if name in _OF_TEXT and len(texts) == 1:
            return literal(_OF_TEXT[name](*texts))
        if name in _OF_TWO_TEXTS and len(texts) == 2:
            self.plan.spend(len(texts[0]) * len(texts[1].split()))
            return literal(_OF_TWO_TEXTS[name](*texts))
        if name == "replace" and len(texts) == 3:
            self.plan.spend(texts[0].count(texts[1]) * len(texts[2]))
            return literal(texts[0].replace(texts[1], texts[2]))
        return vague(text)


def _short(suffix: re.Match[str]) -> str:
    """Each function that ends in `_directory` has a twin in `_dir`."""
    return "_dir" if suffix[0] == "_directory" else ""
