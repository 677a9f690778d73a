"""CircleCI: the steps of jobs, commands, inline orbs and workflows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from yaml import Node

from cmdguard._analysis.tasks.nodes import at, fields, items, text
from cmdguard._ci.lint.pipelines.steps import PipelineFile, walk
from cmdguard._ci.lint.scripts import Document, LintedFile, given
from cmdguard._core.values import Value, literal, unknown

_TAG = r"\\<<|<<[#^/]? *(?:parameters\.|pipeline\.|matrix\.|include\()[^<>\n]*>>"


def read(file: LintedFile) -> Document:
    pipeline = PipelineFile(file.text, _TAG)
    every = list(walk(pipeline.roots))
    # A command is run by jobs, and runs other commands, so what any of them sets may reach it.
    handed_on = {
        name: given(f"${name}") for node in every for name in pipeline.handed_on(text(node), "BASH_ENV")
    }
    anywhere = {name: given(f"${name}") for node in every for name in fields(at(node, "environment"))}
    # A runner of the team's own is a resource class with a namespace.
    is_hosted = not any("/" in text(at(node, "resource_class")) for node in every)
    for root in pipeline.roots:
        for config in root, *fields(at(root, "orbs")).values():
            for name, job in fields(at(config, "jobs")).items():
                pipeline.enter(name, is_hosted=is_hosted)
                has_commands = any(
                    step in fields(at(config, "commands")) for step in _names(at(job, "steps"))
                )
                _read_steps(pipeline, config, job, at(job, "steps"), handed_on if has_commands else {})
            for name, command in fields(at(config, "commands")).items():
                pipeline.enter(name, is_hosted=is_hosted)
                _read_steps(pipeline, config, command, at(command, "steps"), anywhere | handed_on)
        for node in walk([at(root, "workflows") or root]):
            for key in "pre-steps", "post-steps":
                _read_steps(pipeline, root, node, at(node, key), anywhere | handed_on)
    return pipeline.document


def _names(steps: Node | None) -> list[str]:
    return [text(step) or next(iter(fields(step)), "") for step in _steps(steps)]


def _steps(steps: Node | None) -> Iterator[Node]:
    waiting, seen = items(steps)[::-1], set()
    while waiting:
        if (step := waiting.pop()) not in seen:
            seen.add(step)
            yield step
            waiting += items(at(step, "when", "steps") or at(step, "unless", "steps"))[::-1]


def _read_steps(
    pipeline: PipelineFile, config: Node, job: Node, steps: Node | None, outer: dict[str, Value]
) -> None:
    if steps is None:
        return
    chosen = text(at(job, "executor", "name") or at(job, "executor"))
    layers, variables = [at(config, "executors", chosen), job], dict(outer)
    for layer in layers:
        for owner in *items(at(layer, "docker"))[:1], layer:
            variables |= pipeline.variables(at(owner, "environment"))
    machine = " ".join(
        text(at(layer, "machine", "image")) + text(at(layer, "resource_class")) for layer in layers
    )
    usual = "pwsh -e" if chosen.startswith("win") or "windows" in machine else "bash -e"
    fill = partial(_value, fields(at(job, "parameters")))
    for step in _steps(steps):
        run = at(step, "run") or at(step, "deploy")
        command, own = at(run, "command") or run, pipeline.variables(at(run, "environment"))
        shell = next(
            filter(None, (text(at(each, "shell")) for each in (run, at(job, "executor"), *layers[::-1]))),
            usual,
        )
        # A command may be used on any system, and a section may hold half of a construct.
        must_parse = "<<#" not in text(command) and (
            bool(chosen or at(job, "docker")) or "win" not in pipeline.text
        )
        pipeline.add([command], shell, variables | own, fill, text(at(run, "working_directory")), must_parse)
        variables = variables | pipeline.handed_on(text(command), "BASH_ENV")


def _value(parameters: dict[str, Node], tag: str) -> Value:
    if tag == "\\<<":
        return literal("<<")
    if tag[2] in "#^/":
        return literal(" " * len(tag))
    default = at(parameters.get(tag[2:-2].strip().removeprefix("parameters.")), "default")
    return unknown(tag, may_be_empty=default is not None and not text(default))
