"""A command that reads `$?` parts the success and the failure of the one before it, as `&&` would have."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.state import INHERITED, State
from cmdguard._analysis.languages.bash.syntax import tree

_ZERO_TESTS = ("$?-eq0", "$?=0", "$?==0", "$?-ne0", "$?!=0", "$?-gt0")


def with_status(node: tree.Node, status: str) -> tree.Node:
    """The node with this number for each `$?` in the command that it runs first."""
    if isinstance(node, tree.Simple):
        assignments = [each._replace(value=_filled(each.value, status)) for each in node.assignments]
        words = [_filled(word, status) for word in node.words]
        return node._replace(assignments=tuple(assignments), words=tuple(words))
    if isinstance(node, tree.Test):
        return node._replace(words=tuple([_filled(word, status) for word in node.words]))
    if isinstance(node, tree.If):
        (test, body), *rest = node.branches
        return node._replace(branches=((with_status(test, status), body), *rest))
    if isinstance(node, tree.AndOr):
        return node._replace(first=with_status(node.first, status))
    if isinstance(node, tree.Sequence) and node.items:
        return tree.Sequence((with_status(node.items[0], status), *node.items[1:]))
    return node


def acts_on_status(node: tree.Node, state: State) -> bool:
    """It tests `$?`, keeps it in a variable or hands it to a function. To print it settles nothing."""
    first = _first(node)
    if first is None or with_status(first, "0") == first:
        return False
    if isinstance(node, tree.Simple):
        return not node.words or _is_test(node) or state.options(f"{tree.name_of(node)}()") != (INHERITED,)
    return _is_test(first)


def hands_status_to(node: tree.Node, following: tree.Node, source: str) -> bool:
    """Of one that acts on it: `rc=$?` leaves the test to the next command."""
    if not (isinstance(node, tree.Simple) and node.assignments and (first := _first(following))):
        return False
    text = source[first.start : first.end].replace("${", "$")
    return _is_test(first) and f"${node.assignments[0].name}" in text


def tests_for_zero(node: tree.Node, source: str) -> bool:
    """Then any one status stands for every failure."""
    first = _first(node)
    texts = [source[word.start : word.end].strip('"') for word in first.words] if first else []
    return "".join([text for text in texts if text not in ("[", "test", "]")]) in _ZERO_TESTS


def _first(node: tree.Node) -> tree.Simple | tree.Test | None:
    if isinstance(node, tree.If):
        return _first(node.branches[0][0])
    if isinstance(node, tree.AndOr):
        return _first(node.first)
    if isinstance(node, tree.Sequence) and node.items:
        return _first(node.items[0])
    return node if isinstance(node, tree.Simple | tree.Test) else None


def _is_test(command: tree.Simple | tree.Test) -> bool:
    return isinstance(command, tree.Test) or tree.name_of(command) in ("[", "test")


def _filled(word: tree.Word, status: str) -> tree.Word:
    parts = [
        tree.Text(status, part.quoted) if isinstance(part, tree.Parameter) and part.source == "$?" else part
        for part in word.parts
    ]
    return word._replace(parts=tuple(parts))
