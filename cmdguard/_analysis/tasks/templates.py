"""Go's templates, as Task uses them, rendered as far as their values are known."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from cmdguard._analysis.tasks.plans import Plan, vague
from cmdguard._core.values import Value, compact, joined, known, literal, maybe_empty, replaced, shown

Data: TypeAlias = "Value | bool | list[Data] | dict[str, Data]"

_STRING = r'"(?:[^"\\]|\\.)*+"|`[^`]*`'
_ACTION = re.compile(rf"(?s)\{{\{{(-\s)?\s*(/\*.*?\*/|(?:{_STRING}|(?!\{{\{{)[^\"`])*?)(\s-)?\}}\}}")
_TOKEN = re.compile(rf"{_STRING}|[()|]|[^\s()|]+")
_OPENERS = ("if", "with", "range", "define", "block")
_UNCHANGED = ("toSlash", "fromSlash", "toString", "osClean", "clean", "catLines", "print", "cat")
_OF_TEXT: dict[str, Callable[[str], str]] = {
    "base": lambda path: path.rstrip("/").rpartition("/")[2],
    "dir": lambda path: path.rpartition("/")[0] or ".",
    "lower": str.lower,
    "trim": str.strip,
    "upper": str.upper,
}
_OF_TWO_TEXTS: dict[str, Callable[[str, str], Data]] = {
    "contains": lambda part, text: part in text,
    "hasPrefix": lambda prefix, text: text.startswith(prefix),
    "hasSuffix": lambda suffix, text: text.endswith(suffix),
    "splitList": lambda separator, text: [literal(part) for part in text.split(separator or " ")],
    "trimPrefix": lambda prefix, text: literal(text.removeprefix(prefix)),
    "trimSuffix": lambda suffix, text: literal(text.removesuffix(suffix)),
}


class _Block(NamedTuple):
    """`{{if a}}x{{else}}y{{end}}` has the branches ("if a", [x]) and ("", [y])."""

    branches: list[tuple[str, list[_Node]]]


class _Action(NamedTuple):
    text: str


_Node = str | _Action | _Block


def printed(data: Data) -> Value:
    if isinstance(data, bool):
        return literal(str(data).lower())
    if isinstance(data, tuple):
        return data
    return joined(map(printed, data.values() if isinstance(data, dict) else data))


class Template:
    """`missing` gives the value of a name that is no variable."""

    def __init__(self, plan: Plan, variables: Mapping[str, Data], missing: Callable[[str], Value]) -> None:
        self.plan, self.variables, self.missing = plan, variables, missing
        self._local: dict[str, Data] = {}  # `.` and `$name`.

    def render(self, text: str) -> Value:
        value = compact(self._render(_parse(text))) if "{{" in text else literal(text)
        self.plan.spend(len(shown(value)) + 5)
        return value

    def evaluate(self, text: str) -> Data:
        return self._pipeline(iter(_TOKEN.findall(text)))

    def _render(self, nodes: list[_Node]) -> Value:
        values = []
        for node in nodes:
            if isinstance(node, str):
                values.append(literal(node))
            elif isinstance(node, _Block):
                values.append(self._block(node))
            elif assignment := re.match(r"(?s)(\$\w+)\s*:?=(.*)", node.text):
                self._local[assignment[1]] = self.evaluate(assignment[2])
            elif not node.text.startswith("/*"):
                values.append(printed(self.evaluate(node.text)))
            self.plan.spend(len(shown(values[-1])) + 5 if values else 5)
        return joined(values, "")

    def _block(self, block: _Block) -> Value:
        for header, nodes in block.branches:
            keyword, names, source = _header(header)
            data = self.evaluate(source) if keyword else True
            if keyword in ("define", "block") or not self._holds(data):
                continue
            if keyword not in ("range", "with"):
                return _relied_on(self._render(nodes), data)
            members = list(data.values()) if isinstance(data, dict) else data
            outer, values = dict(self._local), []
            for item in members if keyword == "range" and isinstance(members, list) else [data]:
                self._local |= dict.fromkeys((".", *names[-1:]), item)
                values.append(_relied_on(self._render(nodes), data))
            self._local = outer
            return joined(values, "")
        return ()

    def _holds(self, data: Data) -> bool:
        if isinstance(data, tuple) and known(data) is None:
            # As with a script's variables, the environment is taken to hold only what the command gave it.
            if all("environment" in piece.traits for piece in data):
                return False
            return any(piece.kind == "text" for piece in data) or self.plan.suppose()
        return bool(data)

    def _pipeline(self, tokens: Iterator[str]) -> Data:
        piped: list[Data] = []
        function, arguments = "", list[Data]()
        for token in tokens:
            if token == ")":
                break
            if token == "|":
                piped = [self._command(function, arguments + piped)]
                function, arguments = "", []
            elif token[0].isalpha() and token not in ("true", "false", "nil") and not (function or arguments):
                function = token
            else:
                arguments.append(self._pipeline(tokens) if token == "(" else self._operand(token))
        return self._command(function, arguments + piped)

    def _operand(self, token: str) -> Data:
        if token[0] in '"`':
            text = token[1:-1]
            return literal(text if token[0] == "`" else re.sub(r"\\(.)", r"\1", text.replace("\\n", "\n")))
        if token in ("true", "false", "nil"):
            return token == "true"
        if token[0] not in ".$":
            return self._command(token, []) if token[0].isalpha() else literal(token)
        head, *path = token.split(".")
        data = self._local.get(head or ".")
        if data is None and head in ("", "$") and path:
            name = path.pop(0)
            data = self.variables[name] if name in self.variables else self.missing(name)
        for key in filter(None, path):
            data = data.get(key) if isinstance(data, dict) else None
        return vague("{{" + token + "}}") if data is None else data

    def _command(self, function: str, arguments: list[Data]) -> Data:
        if not function:
            return arguments[0] if arguments else ()
        result = self._logic(function, arguments) if arguments else None
        if result is None:
            result = self._text(function, [printed(each) for each in arguments])
        return vague("{{" + function + "}}") if result is None else result

    def _logic(self, function: str, arguments: list[Data]) -> Data | None:
        first, last = arguments[0], arguments[-1]
        if function == "default":
            is_sure = isinstance(last, tuple) and not maybe_empty(last)
            return last if is_sure or self._holds(last) else first
        if function in ("or", "coalesce", "and"):
            return next((each for each in arguments if self._holds(each) != (function == "and")), last)
        if function in ("not", "empty"):
            return not self._holds(first)
        if function == "ternary" and len(arguments) == 3:
            return first if self._holds(last) else arguments[1]
        if function in ("eq", "ne"):
            values = [printed(each) for each in arguments]
            texts = [known(tuple(p for p in value if "environment" not in p.traits)) for value in values]
            return self.plan.suppose() if None in texts else (texts[0] in texts[1:]) == (function == "eq")
        if function == "list":
            return arguments
        if function == "join" and isinstance(last, list):
            return joined(map(printed, last), shown(printed(first)))
        if function == "index" and isinstance(first, list | dict):
            members = first if isinstance(first, dict) else {str(n): each for n, each in enumerate(first)}
            return members.get(shown(printed(last)))
        return None

    def _text(self, function: str, values: list[Value]) -> Data | None:
        texts = [text for text in map(known, values) if text is not None]
        self.plan.spend(sum(map(len, texts)))
        if function in (*_UNCHANGED, "exeExt", "joinPath"):
            return joined(values, {"joinPath": "/", "cat": " "}.get(function, ""))
        if function in ("quote", "squote", "shellQuote", "q"):
            mark = '"' if function == "quote" else "'"
            return (
                literal(mark)
                + replaced(joined(values), mark, literal(f"{mark}\\{mark}{mark}"))
                + literal(mark)
            )
        if function == "env" and texts:
            return self.missing(texts[0])
        if (
            function == "printf"
            and values
            and len(parts := re.split("%[svd]", shown(values[0]))) == len(values)
        ):
            return joined(
                (literal(part) + value for part, value in zip(parts, [*values[1:], ()], strict=True)), ""
            )
        if function == "replace" and len(values) == 3:
            self.plan.spend(len(shown(values[1])) * shown(values[2]).count(shown(values[0])))
            return replaced(values[2], shown(values[0]), values[1])
        if function in _OF_TEXT and len(texts) == len(values) == 1:
            return literal(_OF_TEXT[function](*texts))
        if function in _OF_TWO_TEXTS and len(texts) == len(values) == 2:
            return _OF_TWO_TEXTS[function](*texts)
        return None


def _relied_on(value: Value, condition: Data) -> Value:
    """Inside `{{if .DIR}}`, DIR is not empty."""
    tested = printed(condition)
    return tuple(piece._replace(may_be_empty=False) if piece in tested else piece for piece in value)


def _header(text: str) -> tuple[str, list[str], str]:
    """`range $i, $x := .LIST` is a keyword, the names that it sets, and a pipeline."""
    found = re.match(r"(?s)(\w*)\s*(?:([$\w\s,]+):=)?(.*)", text)
    return (found[1], re.findall(r"\$\w+", found[2] or ""), found[3]) if found else ("", [], "")


def _parse(text: str) -> list[_Node]:
    root = _Block([("", [])])
    open_blocks, position, trims = [root], 0, False
    for action in _ACTION.finditer(text):
        plain = text[position : action.start()]
        plain = plain.lstrip() if trims else plain
        nodes = open_blocks[-1].branches[-1][1]
        nodes.append(plain.rstrip() if action[1] else plain)
        position, trims, inside = action.end(), bool(action[3]), action[2].strip()
        keyword = _header(inside)[0]
        if keyword in _OPENERS:
            nodes.append(block := _Block([(inside, [])]))
            open_blocks.append(block)
        elif keyword == "else" and open_blocks[1:]:
            open_blocks[-1].branches.append((inside.removeprefix("else").strip(), []))
        elif keyword == "end" and open_blocks[1:]:
            open_blocks.pop()
        else:
            nodes.append(_Action(inside))
    root.branches[0][1].append(text[position:].lstrip() if trims else text[position:])
    return root.branches[0][1]
