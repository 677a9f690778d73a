"""Bitbucket Pipelines."""

from __future__ import annotations

from cmdguard._analysis.tasks.nodes import at, fields, items, scalars, text, texts
from cmdguard._ci.lint.pipelines.steps import PipelineFile, walk
from cmdguard._ci.lint.scripts import PROJECT, Document, LintedFile, given
from cmdguard._core.values import literal


def read(file: LintedFile) -> Document:
    pipeline = PipelineFile(file.text, r"\$\{\{[^{}]*\}\}")
    every = list(walk(pipeline.roots))
    # Those that a custom pipeline asks for, and those that a step hands on.
    names = [text(at(each, "name")) for node in every for each in items(at(node, "variables"))]
    names += [name for node in every for name in texts(at(node, "output-variables"))]
    variables = {name: given(f"${name}") for name in names} | {"BITBUCKET_CLONE_DIR": literal(PROJECT)}
    for step in every:
        own = fields(step)
        shell = "pwsh -e" if "windows" in texts(own.get("runs-on")) else "bash -e"
        pipeline.enter(text(own.get("name")), is_hosted="self.hosted" not in texts(own.get("runs-on")))
        for key in "script", "after-script":
            pipeline.add(list(scalars(own.get(key))), shell, variables)
    return pipeline.document
