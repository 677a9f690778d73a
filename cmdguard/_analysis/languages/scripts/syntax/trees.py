"""Which parser reads which language. Python's is the one that runs us, and the others are tree-sitter's."""

from __future__ import annotations

import re
from itertools import product

from cmdguard._analysis import treesitter
from cmdguard._analysis.unwarned import Unwarned, parse_python
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import FIRST_PLACEHOLDER

if TYPE_CHECKING:
    from cmdguard._analysis.treesitter import Node

_JAVASCRIPT = ("tree_sitter_javascript", "language")
_TYPESCRIPT = ("tree_sitter_typescript", "language_typescript")
_TSX = ("tree_sitter_typescript", "language_tsx")
# A later grammar is tried where the earlier ones find an error. Node, Bun and Deno all run TypeScript.
_GRAMMARS = {
    "javascript": (_JAVASCRIPT, _TYPESCRIPT),
    "typescript": (_TYPESCRIPT, _TSX),
    "mongo": (_JAVASCRIPT,),
    "ruby": (("tree_sitter_ruby", "language"),),
    "perl": (("tree_sitter_perl", "language"),),
    "php": (("tree_sitter_php", "language_php_only"),),
}
_PHP_PAGE = (("tree_sitter_php", "language_php"),)
_LETTER = "\U00020000"  # As long in UTF-8 as a placeholder, and unlike it a part of a name.


def parse(language: str, code: str) -> Node:
    if not code.isascii():
        code = re.sub(f"[{FIRST_PLACEHOLDER}-\U0010ffff]", _LETTER, code)
    source = code.encode(errors="replace")
    if language == "mongo":  # The shell's own commands are not JavaScript.
        source = re.sub(rb"(?m)(?:^|(?<=;))[ \t]*(?:use|show) +[\w-]+", lambda m: b" " * len(m[0]), source)
    is_page = language == "php" and re.match(rb"""(?i)[^'"]*<\?(?:php|=)|\s*<""", source)
    readings = dict.fromkeys([_with_divisions(source), source] if language == "ruby" else [source])
    roots = []
    for (package, grammar), text in product(_PHP_PAGE if is_page else _GRAMMARS[language], readings):
        with Unwarned(treesitter.__name__):  # Perl's package gives its grammar in tree-sitter's older way.
            roots.append(treesitter.parse(package, text, grammar))
        if not roots[-1].has_error:
            return roots[-1]
    return max(roots, key=first_error)


def _with_divisions(source: bytes) -> bytes:
    """Ruby's `n /2` divides where `n` is a variable, but the grammar takes it for a call with a pattern."""
    variables = set(re.findall(rb"\b\w++(?= *=[^=~>]|[,|)])", source))
    return re.sub(
        rb"(?<![.\w])(\w++) ([/%])(?=[\w(])",
        lambda m: m[1] + m[2] + b" " if m[1] in variables else m[0],
        source,
    )


def is_sound(language: str, code: str) -> bool:
    if language != "python":
        return not parse(language, code).has_error
    try:
        return bool(parse_python(code))
    except (SyntaxError, ValueError):
        return False


def first_error(node: Node) -> int:
    """The byte at which a tree that has an error goes wrong."""
    while faulty := [child for child in node.children if child.has_error]:
        node = faulty[0]
    return node.start_byte
