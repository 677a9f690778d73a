"""Configuration written in PHP, as Laravel's is: the array that a file returns."""

from __future__ import annotations

from cmdguard._analysis import treesitter
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.treesitter import Node

_ARRAY = "array_creation_expression"
_FOLDERS = {"database_path": "database/", "storage_path": "storage/", "base_path": ""}


def read_php(text: str) -> dict[str, str]:
    root = treesitter.parse("tree_sitter_php", text.encode(), "language_php")
    if root.has_error:
        raise ValueError("it does not parse")
    results = [
        part for node in root.named_children if node.type == "return_statement" for part in _parts(node)
    ]
    has_branches = any(node.type in ("if_statement", "switch_statement") for node in root.named_children)
    if has_branches or not results or results[0].type != _ARRAY:
        return {UNKNOWN_NAME: ""}
    return _entries(results[0], "")


def _entries(array: Node, prefix: str) -> dict[str, str]:
    entries: dict[str, str] = {}
    for number, element in enumerate(_parts(array)):
        *keys, value = _parts(element)
        key = _value(keys[0]) if keys else UNKNOWN_NAME if value.type == "variadic_unpacking" else str(number)
        if UNKNOWN_NAME in key:
            entries = {prefix + UNKNOWN_NAME: ""}  # `...$more` may replace all that came before.
        elif value.type == _ARRAY:
            entries |= _entries(value, f"{prefix}{key}.")
        else:
            entries[prefix + key] = _value(value)
    return entries


def _value(node: Node) -> str:
    parts = _parts(node)
    if node.type in ("string_content", "integer"):
        return _source(node)
    if node.type == "null":
        return ""
    if node.type in ("string", "encapsed_string", "argument", "parenthesized_expression"):
        return "".join(map(_value, parts))
    if node.type == "binary_expression" and node.children[1].type == ".":
        return _value(parts[0]) + _value(parts[-1])
    if node.type == "function_call_expression" and (arguments := list(map(_value, _parts(parts[-1])))):
        name = _source(parts[0]).lstrip("\\")
        if name == "env" and arguments[0].isidentifier():
            return f"${{{arguments[0]}:-{''.join(arguments[1:])}}}"
        if name in _FOLDERS:
            return _FOLDERS[name] + arguments[0]
    return UNKNOWN_NAME


def _parts(node: Node) -> list[Node]:
    return [part for part in node.named_children if part.type != "comment"]


def _source(node: Node) -> str:
    return (node.text or b"").decode()
