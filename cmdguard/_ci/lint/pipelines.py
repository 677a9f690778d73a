"""Shell in the steps of GitHub Actions and GitLab CI."""

from __future__ import annotations

import posixpath
import re
from collections import ChainMap
from collections.abc import Callable, Iterator

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from cmdguard._ci.lint.scripts import (
    PROJECT,
    Document,
    Malformed,
    Script,
    aligned,
    marks,
    quoted_marks,
    shell_options,
    windows_shell,
    with_unknowns,
)
from cmdguard._core.values import Value, literal, unknown

_EXPRESSION = r"\$\{\{(?:(?!\$\{\{).)*?\}\}"
_INPUT = r"\$\[\[[^\[\]]*\]\]"
_GITHUB_VARIABLES = {"GITHUB_WORKSPACE": literal(PROJECT), "RUNNER_TEMP": literal("/tmp/runner")}
_GITLAB_VARIABLES = {"CI_PROJECT_DIR": literal(PROJECT), "CI_BUILDS_DIR": literal("/tmp/builds")}
_NOT_JOBS = ("variables", "include", "workflow", "spec")


def github(text: str) -> Document:
    document = Document()
    for root in _read(text, document):
        for job in *_fields(_at(root, "jobs")).values(), _at(root, "runs"):
            outer = ChainMap(_variables(_at(job, "env")), _variables(_at(root, "env")), _GITHUB_VARIABLES)
            defaults = _fields(_at(root, "defaults", "run")) | _fields(_at(job, "defaults", "run"))
            runners = " ".join(label.value for label in _scalars(_at(job, "runs-on")))
            usual = "pwsh" if "windows" in runners.lower() else "bash"
            for step in _items(_at(job, "steps")):
                fields = defaults | _fields(step)
                shell = _text(fields.get("shell")) or usual
                # A shell that is only named is started with -e.
                options = shell_options([shell, "" if "{0}" in shell else "-e"])
                if other := windows_shell([shell]):
                    options = "" if "{0}" in shell else "e"
                if options is not None and isinstance(run := fields.get("run"), ScalarNode):
                    variables = outer.new_child(_variables(fields.get("env")))
                    code = with_unknowns(run.value, _EXPRESSION, _expression(variables))
                    cwd = posixpath.normpath(posixpath.join(PROJECT, _text(fields.get("working-directory"))))
                    place = aligned(run.value, _marks(text, run))
                    document.scripts.append(
                        Script(code, place, options, variables, cwd, shell=other or "bash")
                    )
    return document


def _expression(variables: ChainMap[str, Value]) -> Callable[[str], Value]:
    def value(source: str) -> Value:
        context, _, name = source[3:-2].strip().partition(".")
        is_set = (
            context in ("github", "runner") or "||" in source or (context == "env" and variables.get(name))
        )
        return unknown(source, may_be_empty=not is_set)

    return value


def gitlab(text: str) -> Document:
    document = Document()
    for root in _read(text, document):
        jobs = _fields(root)
        shared = _variables(jobs.get("variables"))
        for job in root, *(job for name, job in jobs.items() if name not in _NOT_JOBS):
            bases = [jobs.get(name.value) for name in _scalars(_at(job, "extends"))]
            layers = [
                _variables(_at(layer, "variables")) for layer in (job, *bases[::-1]) if layer is not root
            ]
            variables = ChainMap(*layers, shared, _GITLAB_VARIABLES)
            tags = [tag.value for layer in (job, *bases) for tag in _scalars(_at(layer, "tags"))]
            shell = "powershell" if re.search("(?i)windows|powershell|pwsh", " ".join(tags)) else "bash"
            # The first two share a shell.
            for keys in ("before_script", "script"), ("after_script",), ("hooks pre_get_sources_script",):
                if lines := [line for key in keys for line in _scalars(_at(job, *key.split()))]:
                    code = "\n".join(line.value for line in lines)
                    place = aligned(code, [at for line in lines for at in _marks(text, line)])
                    document.scripts.append(
                        Script(with_unknowns(code, _INPUT, unknown), place, "e", variables, shell=shell)
                    )
    return document


def _read(text: str, document: Document) -> list[Node]:
    try:
        roots: list[Node] = list(yaml.compose_all(text, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        raise Malformed(
            f"YAML ({error.problem})", error.problem_mark.index if error.problem_mark else 0
        ) from None
    except yaml.reader.ReaderError as error:
        raise Malformed(f"YAML ({error.reason})", error.position) from None
    waiting, seen = list(roots), set()
    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        seen.add(node)
        if isinstance(node, ScalarNode):
            document.data.append((_body(text, node), node.end_mark.index))
            continue
        for first, last in (
            node.value if isinstance(node, MappingNode) else zip(node.value, node.value, strict=True)
        ):
            document.blocks.append((first.start_mark.index, last.end_mark.index))
            waiting += (first, last)
    return roots


def _body(text: str, node: ScalarNode) -> int:
    """Where a scalar starts, after its anchor, its tag and a block's first line."""
    before = r"(?:[&!]\S*\s+(?:#.*\s+)*)*" + (".*" if node.style in ("|", ">") else "")
    found = re.compile(before).match(text, node.start_mark.index, node.end_mark.index)
    return found.end() if found else 0


def _marks(text: str, node: ScalarNode) -> list[int]:
    start, end = _body(text, node), node.end_mark.index
    return quoted_marks(text, start, end) if node.style in ("'", '"') else marks(text[start:end], start)


def _fields(node: Node | None) -> dict[str, Node]:
    """A mapping's entries, with those that `<<` merges in."""
    fields: dict[str, Node] = {}
    mappings = [node]
    for mapping in mappings:
        for key, value in mapping.value[::-1] if isinstance(mapping, MappingNode) else ():
            if _text(key) == "<<":
                mappings += [merged for merged in _items(value) or [value] if merged not in mappings]
            else:
                fields.setdefault(_text(key), value)
    return fields


def _at(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        node = _fields(node).get(key)
    return node


def _text(node: Node | None) -> str:
    return str(node.value) if isinstance(node, ScalarNode) else ""


def _items(node: Node | None) -> list[Node]:
    return list(node.value) if isinstance(node, SequenceNode) and node.tag != "!reference" else []


def _scalars(node: Node | None) -> Iterator[ScalarNode]:
    """A string, or those in nested lists. A list that an alias repeats is taken once."""
    waiting, seen = [node], set()
    while waiting:
        if isinstance(node := waiting.pop(), ScalarNode):
            yield node
        elif node not in seen:
            seen.add(node)
            waiting += _items(node)[::-1]


def _variables(node: Node | None) -> dict[str, Value]:
    """A value that refers to another was set on purpose, so it counts as not empty."""
    texts = {name: _text(_at(value, "value") or value) for name, value in _fields(node).items()}
    reference = rf"{_EXPRESSION}|{_INPUT}|\$\w+|\$\{{\w+\}}"
    return {
        name: with_unknowns(text, reference, lambda source: unknown(source, may_be_empty=False))
        for name, text in texts.items()
    }
