"""`# cmdguard: ignore[rule-id]` comments. Only the linter reads them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate

from cmdguard._analysis.languages.bash.syntax import parse
from cmdguard._analysis.languages.bash.syntax.tree import Text
from cmdguard._analysis.languages.cmd import syntax as cmd
from cmdguard._analysis.languages.powershell import syntax as powershell
from cmdguard._ci.lint.scripts import Document
from cmdguard._core.model import LimitExceeded
from cmdguard._core.wildcards import matches

_DIRECTIVE = re.compile(r"(?i)(?:#|<!--|\brem\b|::)[ \t]*cmdguard:[ \t]*ignore(-file)?[ \t]*\[([^][\n]*)\]")
_NO_CODE = re.compile(r"(?i)\s*(?:@?#|<!--|@?rem\b|::|$)")
_CONTINUED = {"powershell": ("`", "&&", "|"), "cmd": ("^",)}


def selects(selectors: Iterable[str], rule: str) -> bool:
    """A selector is a rule's id, a pack's name or a glob."""
    return any(matches(selector, rule) or rule.startswith(selector + ".") for selector in selectors)


class Lines:
    def __init__(self, text: str) -> None:
        self.texts = text.split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.texts[:-1])]

    def index(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1


class Ignores:
    """What the comments of one text silence: a file's own, or with no document those of shell."""

    def __init__(self, text: str, document: Document | None = None, shell: str = "bash") -> None:
        self.everywhere: set[str] = set()
        self._by_line: dict[int, set[str]] = defaultdict(set)
        found = list(_DIRECTIVE.finditer(text))
        self._lines = lines = Lines(text if found else "")
        if not found:
            return
        waiting: set[str] = set()
        comments: dict[int, set[str]] = defaultdict(set)
        for comment in _outside_data(found, document) if document else _outside_words(found, text, shell):
            selectors = comment[2].lower().replace(",", " ").split()
            (self.everywhere if comment[1] else comments[lines.index(comment.start())]).update(selectors)
        group: set[str] = set()  # The lines of a continued command share one.
        for index, line in enumerate(lines.texts):
            waiting |= comments[index]
            if not _NO_CODE.match(line):
                self._by_line[index] = group
                group |= waiting
                waiting = set()
                group = (
                    group
                    if not document and line.rstrip().endswith(_CONTINUED.get(shell, ("\\", "&&", "|")))
                    else set()
                )
        self._by_line[len(lines.texts) - 1] |= waiting
        blocks = (
            [(self._by_line[lines.index(start)].copy(), start, end) for start, end in document.blocks]
            if document
            else []
        )
        for covering, start, end in blocks:
            # A YAML block ends where the next token starts, which is on the next block's line.
            last = lines.index(start + len(text[start:end].rstrip()) - 1) if covering else -1
            for index in range(lines.index(start), last + 1):
                self._by_line[index] |= covering

    def silence(self, rule: str, start: int, end: int) -> bool:
        lines = {self._lines.index(start), self._lines.index(max(start, end - 1))}
        return selects(self.everywhere, rule) or any(selects(self._by_line[line], rule) for line in lines)


def _outside_data(found: list[re.Match[str]], document: Document) -> list[re.Match[str]]:
    spans = [(-1, -1), *sorted(document.data)]
    return [each for each in found if spans[bisect_right(spans, (each.start() + 1,)) - 1][1] <= each.start()]


def _tree(text: str, shell: str) -> object:
    if shell == "cmd":
        return tuple(cmd.parse(text))
    return powershell.parse(text) if shell == "powershell" else parse(text)


def _outside_words(found: list[re.Match[str]], text: str, shell: str) -> list[re.Match[str]]:
    """Tag each directive and parse: a tag that is in no word of the tree was in a comment."""
    try:
        nodes = [_tree(_DIRECTIVE.sub(lambda each: f"{each[0]}cmdguard{each.start()}tag", text), shell)]
    except LimitExceeded:
        return [each for each in found if each[1]]
    in_words = set()
    for node in nodes:
        if isinstance(node, Text | powershell.tree.Text | cmd.Simple):
            in_words.update(re.findall(r"cmdguard(\d+)tag", node.text))
        elif isinstance(node, tuple):
            nodes += node
    return [each for each in found if str(each.start()) not in in_words]
