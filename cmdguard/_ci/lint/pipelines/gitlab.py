"""GitLab CI."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator

from yaml import Node, ScalarNode

from cmdguard._analysis.tasks.nodes import at, fields, items, scalars, text, texts
from cmdguard._ci.lint.pipelines.steps import PipelineFile, walk
from cmdguard._ci.lint.scripts import PROJECT, Document, LintedFile, given
from cmdguard._core.values import Value, literal

_INPUT = r"\$\[\[[^\[\]]*\]\]"
_PREDEFINED = {"CI_PROJECT_DIR": literal(PROJECT), "CI_BUILDS_DIR": literal("/tmp/builds")}
_NOT_JOBS = ("variables", "include", "workflow", "spec")


def read(file: LintedFile) -> Document:
    pipeline = PipelineFile(file.text, _INPUT)
    for root in pipeline.roots:
        _read_jobs(pipeline, root)
        if at(root, "include") or not file.path.endswith("/.gitlab-ci.yml"):
            pipeline.document.setters = ("variables:",)  # The pipeline has other files.
    return pipeline.document


def _read_jobs(pipeline: PipelineFile, root: Node) -> None:
    jobs = fields(root)
    shared = _variables(pipeline, root) | _by_rules(jobs.get("workflow"))
    if "dotenv:" in pipeline.text:  # A job's report hands variables to later jobs.
        shared = pipeline.handed_on(pipeline.text, "dotenv") | shared
    # A template is run by the jobs that extend it, with the variables of any of them.
    anywhere = {name: given(f"${name}") for job in jobs.values() for name in _variables(pipeline, job)}
    judged: set[Node] = set()
    named = [(name, job) for name, job in jobs.items() if name not in _NOT_JOBS]
    for name, job in [*sorted(named, key=lambda pair: _is_template(pair[0])), ("default", root)]:
        layers = [*_lineage(job, jobs), jobs.get("default"), root]
        own = [_variables(pipeline, layer) for layer in layers[:-1]]
        variables = ChainMap(*own, anywhere if _is_template(name) else {}, shared, _PREDEFINED)
        tags = " ".join(tag for layer in layers for tag in texts(at(layer, "tags")))
        shell = "pwsh -e" if re.search("(?i)windows|powershell|pwsh", tags) else "bash -e"
        # A tag asks for a runner of the team's own, unless it names one of GitLab's.
        pipeline.enter(name, is_hosted=all(tag.startswith(("saas-", "gitlab-org")) for tag in tags.split()))
        # The first two share a shell.
        for keys in ("before_script", "script"), ("after_script",), ("hooks pre_get_sources_script",):
            found = [next(filter(None, (at(layer, *key.split()) for layer in layers)), None) for key in keys]
            lines = [line for node in found for line in _lines(node, root)]
            is_job = any(at(layer, "script") for layer in layers) or _is_template(name)
            if is_job and not (_is_template(name) and judged.issuperset(lines)):
                judged.update(lines)
                pipeline.add(lines, shell, variables)


def _is_template(name: str) -> bool:
    return name.startswith(".") or name == "default"


def _lineage(job: Node, jobs: dict[str, Node]) -> list[Node]:
    """The job, and then all that it extends, the one that wins first."""
    found = [job]
    for each in found:
        bases = [jobs.get(name) for name in texts(at(each, "extends"))[::-1]]
        found += [base for base in bases if base and base not in found]
    return found


def _lines(node: Node | None, root: Node) -> Iterator[ScalarNode]:
    """A script's lines, with those that `!reference [.job, script]` brings in."""
    waiting, seen = [node], set()
    while waiting:
        if isinstance(node := waiting.pop(), ScalarNode):
            yield node
        elif node is not None and node not in seen:
            seen.add(node)
            is_reference = node.tag == "!reference"
            waiting += [at(root, *map(text, node.value))] if is_reference else items(node)[::-1]


def _variables(pipeline: PipelineFile, job: Node | None) -> dict[str, Value]:
    found = pipeline.variables(at(job, "variables")) | _by_rules(job)
    for row in items(at(job, "parallel", "matrix")):
        found |= {name: given(f"${name}") for name, values in fields(row).items() if all(texts(values))}
    # One with only a description is asked for when the pipeline is started.
    asked = [name for name, value in fields(at(job, "variables")).items() if at(value, "description")]
    return found | {name: given(f"${name}") for name in asked if not found[name]}


def _by_rules(job: Node | None) -> dict[str, Value]:
    rules = at(job, "rules")
    settings = [at(rule, "variables") for rule in walk([rules] if rules else [])]
    return {
        name: given(f"${name}")
        for each in settings
        for name, value in fields(each).items()
        if any(scalars(value))
    }
