"""Builds our tree from tree-sitter's tree of a skeleton, and the slots that the scanner filled."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax.tree import (
    AndOr,
    Case,
    CaseArm,
    For,
    Function,
    If,
    Node,
    Not,
    Pipeline,
    Redirect,
    Redirected,
    Sequence,
    Simple,
    Subshell,
    While,
)
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Reversible
    from typing import TypeAlias

    from cmdguard._analysis.treesitter import Node as SitterNode

    Parsed: TypeAlias = "SitterNode | _Flat"


NOTHING = Sequence(())
_FLATTENED = frozenset(("list", "elif_clause", "else_clause", "do_group"))
_KEYWORDS = frozenset(
    ("if", "then", "elif", "else", "fi", "while", "until", "do", "done", "{", "}", "(", ")")
)


class _Flat(NamedTuple):
    """A node of a skeleton with no nesting, in tree-sitter's terms."""

    type: str
    start_byte: int
    children: list[Parsed]


def _flat(skeleton: str) -> list[Parsed] | None:
    """`_ && _ ; _` has no structure to find, and loading a parser is a tenth of the hook's own work."""
    words = skeleton.split()
    if {*words[::2]} != {"_"} or {*words[1::2]} - {"&&", ";", "&"} or words[-1] == "&&":
        return None
    nodes: list[Parsed] = []
    start = 0
    for word in words:
        nodes.append(_Flat("command" if word == "_" else word, start, []))
        start += len(word) + 1
    return nodes


def _nested(skeleton: str) -> list[Parsed] | None:
    from cmdguard._analysis import treesitter

    root = treesitter.parse("tree_sitter_bash", skeleton.encode())
    return None if root.has_error else [*root.children]


class Slot:
    """What the skeleton leaves out of one command, or of one arm of a `case`."""

    joiner = ""  # The `&&`, `||` or pipe before it.
    negated = False  # The pipeline that it starts.
    background = False
    function: str | None = None  # The name that it is the body of.
    arm: CaseArm | None = None

    def __init__(self, node: Node = NOTHING) -> None:
        self.node = node  # A whole command, or the head of a `for` or `case`.
        self.redirects: list[Redirect] = []


class _Unknown(Exception):
    """tree-sitter's tree is not one that the skeleton could mean."""


def sequence(items: list[Node]) -> Node:
    return items[0] if len(items) == 1 else Sequence(tuple(items))


def lower(skeleton: str, slots: dict[int, Slot]) -> list[Node] | None:
    """The commands of a skeleton; None unless tree-sitter's tree accounts for every slot."""
    if not skeleton:
        return []
    if (parsed := _flat(skeleton) or _nested(skeleton)) is None:
        return None
    unused = slots.copy()
    try:
        lists = _lists(parsed, unused)
    except _Unknown:
        return None
    return lists[0][1] if not unused and len(lists) == 1 else None


def _lists(children: Reversible[Parsed], slots: dict[int, Slot]) -> list[tuple[str, list[Node]]]:
    """Each keyword among `children` with the commands that follow it; first of all, those before any."""
    items: list[Node] = []
    lists = [("", items)]
    joined: list[tuple[Slot, Node]] = []
    waiting = [*reversed(children)]
    while waiting:
        child = waiting.pop()
        kind = child.type
        if kind in _FLATTENED:
            waiting += reversed(child.children)
        elif kind in (";", "&") and joined:
            items.append(Subshell(_and_or(joined), True) if kind == "&" else _and_or(joined))
            joined = []
        elif kind in _KEYWORDS and not joined:
            items = []
            lists.append((kind, items))
        elif kind != "&&":
            slot = _claim(child, slots)
            if bool(slot.joiner) != bool(joined):
                raise _Unknown
            joined.append(
                (slot, _dressed(slot.node if kind == "command" else _compound(child, slot, slots), slot))
            )
    if joined:
        items.append(_and_or(joined))
    return lists


def _and_or(joined: list[tuple[Slot, Node]]) -> Node:
    """Group commands by the operators between them."""
    pipelines: list[tuple[Slot, list[Node]]] = []
    for slot, node in joined:
        if slot.joiner in ("|", "|&"):
            pipelines[-1][1].append(node)
        else:
            pipelines.append((slot, [node]))
    links = []
    for slot, stages in pipelines:
        node = Pipeline(tuple(stages)) if len(stages) > 1 else stages[0]
        links.append((slot.joiner, Not(node) if slot.negated else node))
    return AndOr(links[0][1], tuple(links[1:])) if len(links) > 1 else links[0][1]


def _claim(parsed: Parsed, slots: dict[int, Slot]) -> Slot:
    if parsed.start_byte not in slots:
        raise _Unknown
    return slots.pop(parsed.start_byte)


def _compound(parsed: Parsed, slot: Slot, slots: dict[int, Slot]) -> Node:
    kind, children, head = parsed.type, parsed.children, slot.node
    if kind == "case_statement" and isinstance(head, Case):
        return Case(head.subject, tuple(_arm(item, slots) for item in children[3:-1]))
    if kind == "for_statement":
        children = children[5:]  # Past `for _ in _ ;`.
    lists = _lists(children, slots)[1:-1]
    if not lists:
        raise _Unknown
    bodies = [sequence(items) for _, items in lists]
    if kind == "compound_statement":
        return Sequence(tuple(lists[0][1]))
    if kind == "subshell":
        return Subshell(bodies[0])
    if kind == "for_statement" and isinstance(head, For):
        return For(head.name, head.words, bodies[0])
    if kind == "while_statement" and len(bodies) == 2:
        return While(Not(bodies[0]) if lists[0][0] == "until" else bodies[0], bodies[1])
    if kind == "if_statement":
        otherwise = bodies.pop() if len(bodies) % 2 else None
        return If(tuple(zip(bodies[::2], bodies[1::2], strict=True)), otherwise)
    raise _Unknown


def _arm(item: Parsed, slots: dict[int, Slot]) -> CaseArm:
    arm = _claim(item, slots).arm
    if not arm:
        raise _Unknown
    return CaseArm(arm.patterns, sequence(_lists(item.children[2:-1], slots)[0][1]), arm.falls_through)


def _dressed(node: Node, slot: Slot) -> Node:
    if slot.redirects:
        redirects = tuple(slot.redirects)
        if isinstance(node, Simple):
            node = Simple(node.assignments, node.words, redirects, node.start, node.end)
        else:
            node = Redirected(node, redirects)
    if slot.function is not None:
        return Function(slot.function, node)
    return Subshell(node, True) if slot.background else node
