"""Configuration written in JavaScript or TypeScript: the object literals of a file, as if they were one."""

from __future__ import annotations

from cmdguard._analysis import treesitter
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.treesitter import Node

_WRAPPERS = ("non_null_expression", "parenthesized_expression", "as_expression", "satisfies_expression")


def read_script(text: str) -> dict[str, str]:
    source = f"({text})" if text.lstrip().startswith("{") else text
    root = treesitter.parse("tree_sitter_typescript", source.encode(), "language_typescript")
    if root.has_error:
        raise ValueError("it does not parse")
    entries: dict[str, str] = {}
    pending = [root]
    for node in pending:
        if node.type == "object":
            for key, value in _entries(node, "").items():
                entries[key] = value if entries.get(key, value) == value else UNKNOWN_NAME
        else:
            pending += node.named_children
    # dotenv's options can name any file, and let it win over the variables.
    return {UNKNOWN_NAME: ""} if entries.keys() & {"path", "override"} else entries


def _entries(node: Node, prefix: str) -> dict[str, str]:
    entries: dict[str, str] = {}
    for member in node.named_children:
        key, value = member.child_by_field_name("key"), member.child_by_field_name("value")
        if member.type == "spread_element":
            entries = {prefix + UNKNOWN_NAME: ""}
        elif member.type == "shorthand_property_identifier":
            entries[prefix + _source(member)] = UNKNOWN_NAME
        elif key and value:
            name = prefix + _source(key).strip("'\"")
            entries |= _entries(value, name + ".") if value.type == "object" else {name: _value(value)}
    return entries


def _value(node: Node) -> str:
    text, parts = _source(node), node.named_children
    if node.type in (*_WRAPPERS, "template_substitution"):
        return _value(parts[0])
    if node.type in ("string_fragment", "number"):
        return text
    if node.type in ("string", "template_string"):
        return "".join(map(_value, parts))
    if node.type in ("member_expression", "subscript_expression") and _source(parts[0]) == "process.env":
        return "${" + _source(parts[-1]).strip("'\"") + "}"
    if node.type == "call_expression" and parts[-1].named_children:
        arguments = [_value(part) for part in parts[-1].named_children if _source(part) != "__dirname"]
        if _source(parts[0]) == "env":
            return f"${{{arguments[0]}}}"
        if _source(parts[0]) in ("path.resolve", "path.join"):
            return "/".join(arguments)
    if node.type == "binary_expression" and node.children[1].type in ("||", "??"):
        left = _value(parts[0])
        if left.startswith("${") and left.endswith("}") and ":-" not in left:
            return f"{left[:-1]}:-{_value(parts[-1])}}}"
    return UNKNOWN_NAME


def _source(node: Node) -> str:
    return (node.text or b"").decode()
