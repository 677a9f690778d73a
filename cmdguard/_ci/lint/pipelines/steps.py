"""What the readers of CI files share."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from yaml import MappingNode, Node, ScalarNode

from cmdguard._analysis.tasks import nodes
from cmdguard._analysis.tasks.interpreters import language_of, shell_options
from cmdguard._ci.lint.scripts import (
    PROJECT,
    Document,
    LintedScript,
    aligned,
    given,
    marks,
    quoted_marks,
    with_unknowns,
)
from cmdguard._core.values import Value

REFERENCE = r"\$\w+|\$\{\w+[^{}]*\}|\$\([^()]*\)"


class PipelineFile:
    """A YAML file, and the scripts found in it so far."""

    def __init__(self, text: str, tags: str = "(?!)") -> None:
        """`tags` is the pattern of what the service fills in before a shell sees the text."""
        self.text, self.tags = text, tags
        self.roots = nodes.documents(text)
        self.document = yaml_document(text)
        self.job, self.step, self.is_hosted = "", "", False

    def enter(self, job: str, step: str = "", *, is_hosted: bool) -> None:
        """The scripts that are added from now on are this job's."""
        self.job, self.step, self.is_hosted = job, step, is_hosted

    def add(
        self,
        lines: Sequence[Node | None],
        shell: str,
        variables: Mapping[str, Value],
        fill: Callable[[str], Value] = given,
        folder: str = "",
        must_parse: bool = True,
        branch: str = "",
    ) -> None:
        """The lines that one shell runs. `shell` is its command line, with `-e` if a failure ends it."""
        scalars = [line for line in lines if isinstance(line, ScalarNode)]
        language = language_of([shell])
        if not scalars or language not in ("shell", "powershell", "cmd"):
            return
        code = "\n".join(line.value for line in scalars)
        self.document.scripts.append(
            LintedScript(
                with_unknowns(code, self.tags, fill),
                aligned(code, [at for line in scalars for at in self._marks(line)]),
                shell_options([shell]) or ("e" if shell.endswith(" -e") else ""),
                variables,
                posixpath.normpath(posixpath.join(PROJECT, folder)),
                machine="hosted" if self.is_hosted else "runner",
                job=self.job,
                task=self.step,
                must_parse=must_parse,
                branch=branch,
                shell="bash" if language == "shell" else language,
            )
        )

    def _marks(self, node: ScalarNode) -> list[int]:
        start, end = nodes.span(self.text, node)
        if node.style in ("'", '"'):
            return quoted_marks(self.text, start, end)
        return marks(self.text[start:end], start)

    def value(self, text: str) -> Value:
        """A variable's value. One that refers to another was set on purpose, so it counts as not empty."""
        return with_unknowns(text, f"{self.tags}|{REFERENCE}", given)

    def variables(self, node: Node | None) -> dict[str, Value]:
        """A mapping of them, or a list of such mappings."""
        mappings: list[Node | None] = [*nodes.items(node)] or [node]
        pairs = [pair for each in mappings for pair in nodes.fields(each).items()]
        return {name: self.value(nodes.text(nodes.at(value, "value") or value)) for name, value in pairs}

    def handed_on(self, script: str, file: str) -> dict[str, Value]:
        """The variables that a step writes to a file for later steps, such as $GITHUB_ENV."""
        if file not in script:
            return {}
        script = script.replace("\\\n", " ")
        names = re.findall(r"(?<![\w$-])(?:\\n)?([A-Za-z_]\w*)(?:=|<<)", script) + re.findall(
            r"['\"](\w+)['\"]", script
        )
        found = {name: given(f"${name}") for name in names}
        plain = rf"""(?m)^\s*echo\s+(["']?)(?:export )?(\w+)=([\w./-]+)\1\s*>>\s*"?\$\{{?{file}"""
        written = re.findall(plain, script)
        return found | {name: self.value(text) for _, name, text in written if names.count(name) == 1}


def walk(roots: Sequence[Node]) -> Iterator[Node]:
    """Each node once, however often aliases repeat it."""
    waiting, seen = list(roots), set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            yield node
            if isinstance(node, MappingNode):
                waiting += [part for pair in node.value for part in pair]
            elif not isinstance(node, ScalarNode):
                waiting += node.value


def yaml_document(text: str) -> Document:
    document = Document()
    for node in walk(nodes.documents(text)):
        if isinstance(node, ScalarNode):
            document.data.append(nodes.span(text, node))
            continue
        pairs = node.value if isinstance(node, MappingNode) else zip(node.value, node.value, strict=True)
        document.blocks += [(first.start_mark.index, last.end_mark.index) for first, last in pairs]
    return document
