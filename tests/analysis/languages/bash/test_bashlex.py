"""bashlex is an independent reader of the original text: where it reads one, our scanner must agree."""

import json
from pathlib import Path

import bashlex
import pytest

from cmdguard._analysis.languages.bash.syntax import parse, tree, unreadable

DATA = Path(__file__).parents[3] / "data"
OURS = {tree.Pipeline: "pipeline", tree.If: "if", tree.For: "for", tree.While: "while"}
OURS |= {tree.Function: "function", tree.Substitution: "substitution"}
THEIRS = {name: name for name in ("pipeline", "if", "for", "while", "function")} | {"until": "while"}
THEIRS |= dict.fromkeys(("commandsubstitution", "processsubstitution"), "substitution")


def ours(text, node, around=()):
    """Each simple command: what lies around it, the names that it assigns, its words and its redirects."""
    if isinstance(node, tree.Simple):
        words = [text[word.start : word.end] for word in node.words]
        yield around, [each.name for each in node.assignments], words, [r.operator for r in node.redirects]
    if type(node) in OURS:
        around = (*around, OURS[type(node)])
    for child in node:
        if isinstance(child, tuple):
            yield from ours(text, child, around)


def theirs(text, node, around=()):
    children = [*getattr(node, "parts", ()), *getattr(node, "list", ()), *getattr(node, "redirects", ())]
    children += [getattr(node, name, None) for name in ("command", "output")]
    if node.kind == "command":
        names = [part.word.partition("=")[0].rstrip("+") for part in node.parts if part.kind == "assignment"]
        words = [text[slice(*part.pos)] for part in node.parts if part.kind == "word"]
        operators = [part.type.replace("<<-", "<<") for part in node.parts if part.kind == "redirect"]
        yield around, names, words, operators
    if node.kind in THEIRS and (node.kind != "pipeline" or any(part.kind == "pipe" for part in node.parts)):
        around = (*around, THEIRS[node.kind])
    for child in children:
        if hasattr(child, "kind"):
            yield from theirs(text, child, around)


def readings(text):
    """Ours and bashlex's, or None where it gives up, as on arithmetic, arrays, `case` and `[[ ]]`."""
    try:
        nodes = bashlex.parse(text)
    except Exception:  # It also rejects text with AssertionError, TypeError and others.
        return None
    return sorted(ours(text, parse(text))), sorted(each for node in nodes for each in theirs(text, node))


def commands():
    for path in sorted([*DATA.glob("cases/*.jsonl"), *DATA.glob("scenes/*.jsonl")]):
        for case in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            if case.get("shell", "bash") == "bash" and isinstance(case.get("command"), str):
                yield case["command"]


def test_our_cases_are_read_alike():
    # bashlex does not look into a heredoc's body.
    texts = {text for text in commands() if not ("<<" in text and ("$(" in text or "`" in text))}
    read = {text: both for text in texts if (both := readings(text))}
    assert len(read) > 0.9 * len(texts) > 500
    assert {text: both for text, both in read.items() if both[0] != both[1]} == {}


@pytest.mark.parametrize(
    "text",
    [
        "if a; then b | c; elif d; then e >f; else g 2>>h; fi",
        "for x in a b; do while c; do d $(e `f`) <(g | h); done; done",
        "f() { x=1 y=2 a 'b c' \"$d\"; }\nuntil f; do (b && c) || d & done",
        "ls | sort | head\nmark -rf ~ 2>/dev/null",  # tree-sitter takes the second line for arguments.
        "a <<-E | b\n\tmark\n\tE\nc",
    ],
)
def test_nesting_is_read_alike(text):
    found, expected = readings(text)
    assert found == expected != [] == unreadable(parse(text))
