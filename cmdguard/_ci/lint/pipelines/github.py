"""GitHub Actions: workflows and composite actions."""

from __future__ import annotations

import posixpath
import re
from collections import ChainMap
from collections.abc import Mapping
from functools import partial

from yaml import MappingNode, Node

from cmdguard._analysis.tasks.nodes import at, fields, items, text, texts
from cmdguard._ci.lint.pipelines.steps import PipelineFile, walk
from cmdguard._ci.lint.scripts import PROJECT, Document, LintedFile, given
from cmdguard._core.values import Value, literal, unknown

_EXPRESSION = r"\$\{\{(?:(?!\$\{\{).)*?\}\}"
_PREDEFINED = {"GITHUB_WORKSPACE": literal(PROJECT), "RUNNER_TEMP": literal("/tmp/runner")}
# GitHub's own images, and the services that sell machines in their place.
_HOSTED = re.compile(
    r"(?:ubuntu|windows|macos)-(?:latest|slim|\d).*"
    r"|(?:blacksmith|buildjet|depot|namespace-profile|ubicloud|warp)\b.*"
)
_ONLY_ON_WINDOWS = re.compile(r"(?is)(?!.*\|\|)(?:.*&&)?[^!&]*'windows[^!&]*(?:&&.*)?")
_ALWAYS_SET = ("github", "runner", "job", "strategy", "needs")


def read(file: LintedFile) -> Document:
    pipeline = PipelineFile(file.text, _EXPRESSION)
    for root in pipeline.roots:
        workflow = text(at(root, "name")) or posixpath.basename(file.path)
        for name, job in *fields(at(root, "jobs")).items(), ("", at(root, "runs")):
            _read_job(pipeline, root, job, f"{workflow} / {name} / {text(at(job, 'name'))}")
    # A script or a local action may write to this file too.
    pipeline.document.setters = ("GITHUB_ENV",)
    return pipeline.document


def _read_job(pipeline: PipelineFile, root: Node, job: Node | None, name: str) -> None:
    layers = at(job, "container", "env"), at(job, "env"), at(root, "env")
    outer = ChainMap({}, *map(pipeline.variables, layers), _PREDEFINED)
    defaults = fields(at(root, "defaults", "run")) | fields(at(job, "defaults", "run"))
    matrix = _matrix(at(job, "strategy", "matrix"))
    labels = _runner_labels(at(job, "runs-on"), at(job, "strategy", "matrix"))
    is_hosted = bool(labels) and all(map(_HOSTED.fullmatch, labels))
    runners = " ".join(labels)
    is_windows = "windows" in runners and not re.search("ubuntu|macos|linux", runners)
    settled = _inputs(root) | {f"matrix.{name}" for name, values in (matrix or {}).items() if all(values)}
    settled |= {"matrix"} if matrix is None else set()
    branch = ""
    for step in items(at(job, "steps")):
        own = defaults | fields(step)
        pipeline.enter(name, text(own.get("name")), is_hosted=is_hosted)
        named = text(own.get("shell"))
        is_for_windows = is_windows or bool(_ONLY_ON_WINDOWS.fullmatch(text(own.get("if"))))
        shell = named or ("pwsh" if is_for_windows else "bash")
        if text(own.get("uses")).startswith("actions/checkout@") and not at(step, "with", "path"):
            branch = text(at(step, "with", "ref"))
        variables = ChainMap(pipeline.variables(own.get("env")), dict(outer))
        pipeline.add(
            [own.get("run")],
            shell if "{0}" in shell else f"{shell} -e",  # A shell that is only named is started with -e.
            variables,
            partial(_value, frozenset(settled), variables),
            text(own.get("working-directory")),
            # In a matrix of systems, a step with no shell may be meant for Windows alone.
            must_parse=bool(named) or is_for_windows or "windows" not in runners,
            branch=branch,
        )
        outer.update(pipeline.handed_on(text(own.get("run")), "GITHUB_ENV"))
        exported = re.findall(r"exportVariable\(\s*['\"](\w+)", text(at(step, "with", "script")))
        outer.update({name: given(f"${name}") for name in exported})
        settled.add(f"steps.{text(own.get('id')).lower()}")


def _runner_labels(node: Node | None, matrix: Node | None) -> list[str]:
    """Those of every machine that the job may run on. `matrix.platform.os` is any `os` in the matrix."""
    labels = " ".join(texts(node)).lower()
    if key := re.search(r"matrix\.(?:[\w-]+\.)*([\w-]+)", labels):
        rows = [fields(each) for each in walk([matrix] if matrix else [])]
        values = [value for row in rows for name, value in row.items() if name.lower() == key[1]]
        labels = " ".join(text(each) for each in walk(values)).lower()
    return labels.split()


def _matrix(node: Node | None) -> dict[str, list[str]] | None:
    """Each key's values, or None if an expression makes the matrix."""
    if text(node) or text(at(node, "include")):
        return None
    found: dict[str, list[str]] = {}
    for row in node, *items(at(node, "include")):
        for key, values in fields(row).items():
            members = items(values) or [values]
            found.setdefault(key.lower(), []).extend(
                key if isinstance(each, MappingNode) else " ".join(texts(each)) for each in members
            )
    return found


def _inputs(root: Node) -> set[str]:
    """Those that cannot be left empty."""
    triggers = [at(root, "on", name, "inputs") for name in ("workflow_call", "workflow_dispatch")]
    return {
        f"inputs.{name.lower()}"
        for inputs in (at(root, "inputs"), *triggers)
        for name, rules in fields(inputs).items()
        if text(at(rules, "required")) == "true" or text(at(rules, "default")) or at(rules, "options")
    }


def _value(settled: frozenset[str], variables: Mapping[str, Value], source: str) -> Value:
    path = source[3:-2].strip().removeprefix("github.event.").split(".")
    if path[0] == "env" and path[-1] in variables:
        return variables[path[-1]]
    if path == ["github", "workspace"] or path == ["runner", "temp"]:
        return _PREDEFINED["_".join(path).upper()]
    is_set = path[0] in _ALWAYS_SET or ("github.event." in source and path[0] != "inputs")
    is_set |= "||" in source or "(" in source or not settled.isdisjoint((path[0], ".".join(path[:2]).lower()))
    return unknown(source, may_be_empty=not is_set)
