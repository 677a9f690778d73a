"""Azure Pipelines."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial

from yaml import Node

from cmdguard._analysis.tasks.nodes import at, fields, items, text
from cmdguard._ci.lint.pipelines.steps import PipelineFile, walk
from cmdguard._ci.lint.scripts import PROJECT, Document, LintedFile, given, looks_like_cmd
from cmdguard._core.values import Value, literal

_TAG = r"\$\{\{(?:(?!\$\{\{).)*?\}\}|\$\([A-Za-z_][\w.-]*\)"
_CHECKOUT = ("BUILD_SOURCESDIRECTORY", "SYSTEM_DEFAULTWORKINGDIRECTORY", "BUILD_REPOSITORY_LOCALPATH")
_SHELLS = {"bash": "bash", "pwsh": "pwsh -e", "powershell": "pwsh -e", "script": ""}
_TASKS = {
    "bash": "bash",
    "powershell": "pwsh -e",
    "cmdline": "",
    "azurepowershell": "pwsh -e",
    "azurecli": "",
}
_SCRIPT_TYPES = {"bash": "bash", "ps": "pwsh -e", "pscore": "pwsh -e", "batch": "cmd"}


def read(file: LintedFile) -> Document:
    pipeline = PipelineFile(file.text, _TAG)
    for root in pipeline.roots:
        # A template, or a group of variables, may define any macro.
        has_others = bool(re.search(r"(?m)^[ \t-]*(group|template):", file.text)) or bool(
            at(root, "parameters")
        )
        has_others |= fields(root).keys().isdisjoint(("trigger", "pr", "pool", "variables"))
        names = re.findall(r"task\.setvariable[^]\n]*?variable=([\w.]+)", file.text)
        variables = {_as_variable(name): given(f"$({name})") for name in names}
        variables |= dict.fromkeys(_CHECKOUT, literal(PROJECT))
        _Reader(pipeline, has_others).read(root, variables, "")
    return pipeline.document


class _Reader:
    def __init__(self, pipeline: PipelineFile, has_others: bool) -> None:
        self._pipeline, self._has_others = pipeline, has_others
        self._seen: set[Node] = set()
        self._job = ""

    def read(self, node: Node, variables: Mapping[str, Value], pool: str) -> None:
        """Stages, jobs, strategies and `${{ if }}` blocks nest freely, so each level is searched."""
        if node in self._seen:
            return
        self._seen.add(node)
        own = fields(node)
        if declared := self._declared(node):
            variables = {**variables, **declared}
        if "pool" in own:
            pool = " ".join(text(each) for each in walk([own["pool"]])).lower()
        if name := text(own.get("job")):
            self._job = f"{name} / {text(own.get('displayName'))}"
        if not self._step(own, variables, pool):
            passed_over = ("variables", "parameters", "resources", "env", "inputs")
            for child in items(node) or [child for key, child in own.items() if key not in passed_over]:
                self.read(child, variables, pool)

    def _declared(self, node: Node) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for each in walk([block] if (block := at(node, "variables")) else []):
            pairs = fields(each)
            pairs = {text(pairs["name"]): pairs["value"]} if pairs.keys() >= {"name", "value"} else pairs
            for name, value in pairs.items():
                is_plain = _as_variable(name) not in found and not text(value).startswith("$[")
                found[_as_variable(name)] = (
                    self._pipeline.value(text(value)) if is_plain else given(f"$({name})")
                )
        for row in fields(at(node, "strategy", "matrix")).values():
            found |= {_as_variable(name): given(f"$({name})") for name in fields(row)}
        return found

    def _step(self, own: dict[str, Node], variables: Mapping[str, Value], pool: str) -> bool:
        inputs = {key.lower(): value for key, value in fields(own.get("inputs")).items()}
        task = text(own.get("task")).partition("@")[0].lower()
        if key := next((key for key in _SHELLS if text(own.get(key))), None):
            code, shell = own.get(key), _SHELLS[key]
        elif task in _TASKS:
            code = inputs.get("script") or inputs.get("inlinescript") or inputs.get("inline")
            shell = _SCRIPT_TYPES.get(text(inputs.get("scripttype")), _TASKS[task])
        else:
            return False
        # `script` is run by cmd on Windows, and elsewhere by bash, without -e.
        is_unix = bool(re.search("ubuntu|macos|linux", pool))
        is_windows = re.search(r"windows|\bwin|vs20", pool) or (not is_unix and looks_like_cmd(text(code)))
        self._pipeline.enter(self._job, is_hosted="vmimage" in pool)
        self._pipeline.add(
            [code],
            shell or ("cmd" if is_windows else "bash"),
            {**variables, **self._pipeline.variables(own.get("env"))},
            partial(self._value, variables),
            text(own.get("workingDirectory") or inputs.get("workingdirectory")),
            must_parse=bool(shell) or is_unix,
        )
        return True

    def _value(self, variables: Mapping[str, Value], tag: str) -> Value:
        """A macro that nothing defines is left for the shell, which takes it for a command."""
        name = tag[2:-1]
        if _as_variable(name) in variables:
            return variables[_as_variable(name)]
        is_defined = tag[1] == "{" or "." in name or (self._has_others and not name.islower())
        return given(tag) if is_defined else literal(tag)


def _as_variable(name: str) -> str:
    return name.upper().replace(".", "_")
