"""YAML as nodes, which keep their place in the text. Anything may be asked of a node of the wrong kind."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from cmdguard._analysis.tasks.plans import Malformed
from cmdguard._analysis.yaml_loader import Loader


@lru_cache(32)
def documents(source: str) -> list[Node]:
    try:
        return list(yaml.compose_all(source, Loader))
    except yaml.MarkedYAMLError as error:
        at = error.problem_mark.index if error.problem_mark else 0
        raise Malformed(f"YAML ({error.problem})", at) from None
    except yaml.reader.ReaderError as error:
        raise Malformed(f"YAML ({error.reason})", error.position) from None


def span(source: str, node: Node) -> tuple[int, int]:
    """Where a scalar lies, after its anchor, its tag and a block's first line."""
    is_block = isinstance(node, ScalarNode) and node.style in ("|", ">")
    before = r"(?:[&!]\S*\s+(?:#.*\s+)*)*" + (".*" if is_block else "")
    found = re.compile(before).match(source, node.start_mark.index, node.end_mark.index)
    return found.end() if found else 0, node.end_mark.index


def fields(node: Node | None) -> dict[str, Node]:
    """A mapping's entries in order, with those that `<<` merges in."""
    found: dict[str, Node] = {}
    mappings = [node]
    for mapping in mappings:
        if not isinstance(mapping, MappingNode):
            continue
        own = {}
        for key, value in mapping.value:
            if text(key) == "<<":
                mappings += [merged for merged in items(value) or [value] if merged not in mappings]
            else:
                own[text(key)] = value
        found = own | found
    return found


def at(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        node = fields(node).get(key)
    return node


def text(node: Node | None) -> str:
    return str(node.value) if isinstance(node, ScalarNode) and not node.tag.endswith(":null") else ""


def items(node: Node | None) -> list[Node]:
    return list(node.value) if isinstance(node, SequenceNode) and node.tag != "!reference" else []


def scalars(node: Node | None) -> Iterator[ScalarNode]:
    """A string, or those in nested lists. A list that an alias repeats is taken once."""
    waiting, seen = [node], set()
    while waiting:
        if isinstance(node := waiting.pop(), ScalarNode):
            yield node
        elif node not in seen:
            seen.add(node)
            waiting += items(node)[::-1]


def texts(node: Node | None) -> list[str]:
    return [text(each) for each in scalars(node)]
