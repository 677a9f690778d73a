"""A module of settings, such as Django's: what its plain assignments give."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from cmdguard._analysis.unwarned import parse_python
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.platform import os
from cmdguard._core.wildcards import ancestry

Setting = str | dict[str, "Setting"]

_MAX_DEPTH = 4
_STAR_IMPORT = re.compile(r"(?m)^from +(?P<dots>\.*)(?P<name>[\w.]+) +import +\*")
_VARIABLE_READERS = ("environ.get", "getenv", "env", "env.str", "env.int", "config")
_URL_READERS = ("env.db", "env.db_url", "dj_database_url.config")


def read_python(text: str) -> dict[str, str]:
    """`os.environ.setdefault("A", "b")`, anywhere in the file, is the key `environ.A`."""
    tree = parse_python(text)
    names: dict[str, Setting] = {}
    for statement in tree.body:
        if isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*":
            names = {UNKNOWN_NAME: ""}
        elif not _assign(statement, names):
            _forget(statement, names)
    entries = _flattened(names, "")
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _callee(node) == "environ.setdefault" and len(node.args) == 2:
            key = f"environ.{_text(node.args[0], {})}"
            entries[key] = UNKNOWN_NAME if key in entries else _text(node.args[1], {})
    return entries


def with_imports(path: str, text: str, read: Callable[[str], str | None], depth: int = 0) -> str:
    """The module with the text of each one that it takes `*` from, in the place of that import."""

    def imported(found: re.Match[str]) -> str:
        folders = ancestry(os.path.dirname(path))
        dots, name = len(found["dots"]), found["name"].replace(".", "/") + ".py"
        for folder in folders[dots - 1 : dots] if dots else folders[:_MAX_DEPTH]:
            if depth < _MAX_DEPTH and (inner := read(f"{folder}/{name}")) is not None:
                return with_imports(f"{folder}/{name}", inner, read, depth + 1) + "\n"
        return found[0]

    return _STAR_IMPORT.sub(imported, text, count=_MAX_DEPTH)


def _assign(statement: ast.stmt, names: dict[str, Setting]) -> bool:
    if not isinstance(statement, ast.Assign) or len(statement.targets) != 1:
        return False
    target, keys = statement.targets[0], []
    while isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Constant):
        keys.append(str(target.slice.value))
        target = target.value
    if not isinstance(target, ast.Name):
        return False
    *parents, last = target.id, *keys[::-1]
    table = names
    for parent in parents:
        inner = table.setdefault(parent, {UNKNOWN_NAME: ""})
        if isinstance(inner, str):
            return False
        table = inner
    table[last] = _value(statement.value, names)
    return True


def _forget(statement: ast.stmt, names: dict[str, Setting]) -> None:
    """Other code may change any table that it mentions, and any name that it assigns or imports."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Store) or isinstance(names.get(node.id), dict):
                names[node.id] = UNKNOWN_NAME
        elif isinstance(node, ast.alias):
            names.update(
                dict.fromkeys(names if node.name == "*" else [node.asname or node.name], UNKNOWN_NAME)
            )


def _value(node: ast.expr, names: dict[str, Setting]) -> Setting:
    if isinstance(node, ast.Constant):
        return "" if node.value is None else str(node.value)
    if isinstance(node, ast.Name):
        return names.get(node.id, UNKNOWN_NAME)
    if isinstance(node, ast.Dict) and all(isinstance(key, ast.Constant) for key in node.keys):
        pairs = zip(node.keys, node.values, strict=True)
        return {_text(key, names): _value(value, names) for key, value in pairs if key}
    if isinstance(node, ast.JoinedStr):
        return "".join(
            _text(part.value if isinstance(part, ast.FormattedValue) else part, names) for part in node.values
        )
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.Add):
        separator = "/" if isinstance(node.op, ast.Div) else ""
        return _text(node.left, names) + separator + _text(node.right, names)
    if isinstance(node, ast.Subscript) and ast.unparse(node.value).endswith("environ"):
        return f"${{{_text(node.slice, names)}}}"
    return _call(node, names) if isinstance(node, ast.Call) else UNKNOWN_NAME


def _call(node: ast.Call, names: dict[str, Setting]) -> Setting:
    callee = _callee(node)
    given = [_text(argument, names) for argument in node.args]
    named = {keyword.arg: _text(keyword.value, names) for keyword in node.keywords}
    default = given[1] if given[1:] else named.get("default", "")
    if callee in _VARIABLE_READERS and given:
        return f"${{{given[0]}:-{default}}}"
    if callee in _URL_READERS:
        variable = given[0] if given else named.get("env") or named.get("var") or "DATABASE_URL"
        return {"URL": f"${{{variable}:-{default}}}"}
    if callee == "dj_database_url.parse" and given:
        return {"URL": given[0]}
    return "/".join(given) if callee in ("path.join", "str") else UNKNOWN_NAME


def _callee(node: ast.Call) -> str:
    return ast.unparse(node.func).removeprefix("os.")


def _text(node: ast.expr, names: dict[str, Setting]) -> str:
    value = _value(node, names)
    return value if isinstance(value, str) else UNKNOWN_NAME


def _flattened(table: dict[str, Setting], prefix: str) -> dict[str, str]:
    entries = {}
    for key, value in table.items():
        if isinstance(value, str):
            entries[prefix + key] = value
        elif prefix.count(".") < 3:
            entries |= _flattened(value, f"{prefix}{key}.")
    return entries
