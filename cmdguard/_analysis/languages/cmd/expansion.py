"""`%NAME%`, `!NAME!`, `%1` and the variables of `for`."""

from __future__ import annotations

from cmdguard._analysis.windows.environment import usual_value
from cmdguard._core.limits import MAX_VALUE_LENGTH
from cmdguard._core.model import LimitExceeded
from cmdguard._core.paths import under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import FIRST_PLACEHOLDER, Value, of_a_script, unknown, unknown_name

if TYPE_CHECKING:
    from cmdguard._analysis.engine.placeholders import Placeholders
    from cmdguard._analysis.languages.cmd.state import State

_MAX_NAME = 200
_MODIFIERS = "fdpnxsatz"


class Expander:
    def __init__(self, placeholders: Placeholders, is_batch: bool, followed: bool) -> None:
        self._placeholders, self._is_batch, self._followed = placeholders, is_batch, followed

    def encode(self, value: Value) -> str:
        return self._placeholders.encode(of_a_script(value) if self._followed else value)

    def expand(self, text: str, state: State) -> str:
        found, position, length = list[str](), 0, 0
        marks = text.replace("!", "%")
        while (mark := marks.find("%", position)) >= 0:
            value, end = self._reference(text, mark, state)
            found += (text[position:mark], value)
            position, length = end, length + len(value)
            if length > MAX_VALUE_LENGTH:
                raise LimitExceeded(f"a value of more than {MAX_VALUE_LENGTH:,} characters")
        return "".join([*found, text[position:]])

    def _reference(self, text: str, start: int, state: State) -> tuple[str, int]:
        """What the reference at `start` stands for, and where it ends."""
        sign, rest = text[start], text[start + 1 : start + _MAX_NAME]
        name, is_closed, _ = rest.partition(sign)
        end = start + len(name) + 2
        if sign == "!":
            is_set = is_closed and name.partition(":")[0].upper() in state.variables
            return (self.variable(name, state.variables, state), end) if is_set else (sign, start + 1)
        if self._is_batch and rest.startswith("%"):
            value, length = self._modified(rest[1:], dict(state.loops), state) or ("%", 0)
            return value, start + 2 + length
        if self._is_batch and rest.startswith("*"):
            return " ".join(state.arguments[1:]), start + 2
        is_name = bool(is_closed and name) and not any(c in name.partition(":")[0] for c in ' "%\\/')
        if self._is_batch:
            items = {str(n): "".join(state.arguments[n : n + 1]) for n in range(10)}
        else:
            items = {} if is_name and len(name) > 1 else dict(state.loops)
        if item := self._modified(rest, items, state):
            return item[0], start + 1 + item[1]
        return (self.variable(name, state.seen, state), end) if is_name else (sign, start + 1)

    def variable(self, reference: str, variables: dict[str, str], state: State) -> str:
        """On a command line a variable that is not set stays as it is written. In a file it is empty."""
        name, _, edit = reference.partition(":")
        value = variables.get(name.upper())
        if value is None:
            home = self._placeholders.decode(variables.get("HOME", ""))
            usual = state.cwd if name.upper() == "CD" else usual_value(name.upper(), home)
            value = self.encode(usual or unknown(f"%{name}%", may_be_empty=self._is_batch))
        old, equals, new = edit.partition("=")
        if equals and old and len(new) * value.count(old) < MAX_VALUE_LENGTH:
            return value.replace(old, new)
        if edit == "~0,-1" and value[-1:] < FIRST_PLACEHOLDER:
            return value[:-1]
        return self.encode(unknown_name(f"%{reference}%")) if edit else value

    def _modified(self, text: str, items: dict[str, str], state: State) -> tuple[str, int] | None:
        """`~dp0` or `f` at the start of the text: its value and its length."""
        if not text.startswith("~"):
            return (items[text[0]], 1) if text[:1] in items else None
        longest = len(text) - len(text[1:].lower().lstrip(_MODIFIERS))
        for index in range(min(longest, len(text) - 1), 0, -1):
            if text[index] in items:
                return self._part(items[text[index]].strip('"'), text[1:index].lower(), state), index + 1
        return None

    def _part(self, path: str, modifiers: str, state: State) -> str:
        if not (path and modifiers):
            return path
        value = self._placeholders.decode(path.replace("\\", "/"))
        whole = self._placeholders.encode(under(state.cwd, value))
        folder, slash, name = whole.rpartition("/")
        if "f" in modifiers or modifiers in ("dpnx", "s"):
            return whole
        if modifiers == "dp":
            is_known = slash and max(name, default="") < FIRST_PLACEHOLDER
            return (folder if is_known else self.encode(unknown(f"%~dp{name}", may_be_empty=False))) + "\\"
        if modifiers == "nx" and slash:
            return name
        return self.encode(unknown_name(f"%~{modifiers}"))
