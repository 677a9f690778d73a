"""Expressions: values, members, casts and operators."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell.syntax.source import (
    BLANKS,
    DASHES,
    END,
    ENDS_A_WORD,
    NEWLINES,
    QUOTES,
)
from cmdguard._analysis.languages.powershell.syntax.strings import Strings
from cmdguard._analysis.languages.powershell.syntax.tree import (
    Array,
    Binary,
    Cast,
    Expression,
    Group,
    Hashtable,
    Index,
    Member,
    Number,
    ScriptBlock,
    Statement,
    Ternary,
    Text,
    TypeName,
    Unary,
    Variable,
)

_COMPARISONS = "eq ne gt ge lt le like notlike match notmatch replace contains notcontains in notin split"
_LEVELS = (  # From the loosest to the tightest.
    "-and -or -xor",
    "-band -bor -bxor",
    "-join -is -isnot -as -shl -shr " + " ".join([f"-{n} -i{n} -c{n}" for n in _COMPARISONS.split()]),
    *("??", "+ -", "* / %", "-f", ".."),
)
_PRECEDENCE = {operator: level for level, names in enumerate(_LEVELS, 1) for operator in names.split()}
_UNARY = ("-not", "-bnot", "-join", "-split", "-isplit", "-csplit", "!", "+", "-", "++", "--")
_DIGITS = "0123456789"
_NUMBER_TYPES = ("", "u", "l", "ul", "s", "us", "y", "uy", "d", "n")
_ENDS_A_NUMBER = ENDS_A_WORD + DASHES + "!#%*+./<=>]?:"


class Expressions(Strings):
    def statement(self) -> Statement:
        raise NotImplementedError

    def pipeline(self) -> Statement:
        raise NotImplementedError

    def script_block(self) -> ScriptBlock:
        raise NotImplementedError

    def at_expression(self) -> bool:
        """What does not start like one is a command: `7z`, `.\\x`, `%`."""
        character = self.peek()
        if character == "$":
            return self.at_variable() or self.peek(1) == "("
        if character == "!":
            return not self.peek(1).isalpha()
        return character in "([{@," + QUOTES or self._operator() in _UNARY or bool(self._number())

    def expression(self, commas: bool = True) -> Expression:
        """Without `commas`, a comma ends it, as between a method's arguments."""
        with self.budget:
            condition = self._binary(1, commas)
            end = self.position
            if self.skip_blanks() != "?" or self.at("??="):
                self.position = end
                return condition
            self.position += 1
            then = self.expression(commas)
            self.expect(":")
            return Ternary(condition, then, self.expression(commas))

    def _binary(self, lowest: int, commas: bool) -> Expression:
        self.skip_lines()
        start = self.here
        left = self._array() if commas else self._unary()
        while True:
            end = self.position
            self.skip_blanks()
            operator = self._operator()
            if _PRECEDENCE.get(operator, 0) < lowest:
                self.position = end
                return left
            self.position += len(operator)
            left = Binary(operator, left, self._binary(_PRECEDENCE[operator] + 1, commas), start, self.here)

    def _operator(self) -> str:
        """The operator that stands next, unless it is part of an assignment or a redirect."""
        first, second = self.peek(), self.peek(1)
        if first in DASHES:
            if not second.isalpha():
                return "--" if second in DASHES else "" if second == "=" else "-"
            length = 2
            while self.peek(length).isalpha():
                length += 1
            return "-" + self.text[self.position + 1 : self.position + length].lower()
        if first == second and first in "+.?":
            return "" if self.at("??=") else first + second
        return first if first in "+*/%!" and second != "=" and not self.at("*>") else ""

    def _array(self) -> Expression:
        items = [self._unary()]
        while True:
            end = self.position
            if self.skip_blanks() != ",":
                self.position = end
                return items[0] if len(items) == 1 else Array(tuple(items))
            self.position += 1
            items.append(self._unary())

    def _unary(self) -> Expression:
        character = self.skip_lines()
        if character == "[":
            return self._typed()
        operator = "," if character == "," else self._operator()
        if operator in _UNARY or operator == ",":
            self.position += len(operator)
            with self.budget:
                operand = self._unary()
            return Array((operand,)) if operator == "," else Unary(operator, operand)
        value = self.value()
        end = self.position
        self.skip_blanks()
        if (operator := self._operator()) in ("++", "--"):
            self.position += 2
            return Unary(operator, value)
        self.position = end
        return value

    def _typed(self) -> Expression:
        start = self.here
        name = self.type_name()
        end = self.position
        # An attribute may stand on a line of its own.
        character = self.skip_lines() if self.text[end - 2] == ")" else self.skip_blanks()
        if character != "," and self.at_expression():
            with self.budget:
                return Cast(name, self._unary())
        self.position = end
        return self._members(name, start, in_command=False)

    def type_name(self) -> TypeName:
        self.position += 1
        self.skip_lines()
        name = self.take_name("_.`+#\\")
        if not name or name[0] in _DIGITS + ".":
            raise self.fault("a missing type name")
        if self.skip_blanks() == "(":
            arguments = self._arguments(named=True)
            self.expect("]")
            return TypeName(name, arguments)
        start, depth = self.position, 1
        while depth:
            self.take_name("_.`+#\\,= \t\r\n" if self.position > start or self.at(",") else "")
            if not (bracket := self.take("[", "]")):
                raise self.fault("a missing `]`")
            depth += 1 if bracket == "[" else -1
        return TypeName(name + self.text[start : self.position - 1])

    def value(self, in_command: bool = False) -> Expression:
        start = self.here
        return self._members(self._primary(), start, in_command)

    def _primary(self) -> Expression:
        self.budget.count_token()
        start = self.here
        if self.peek() in QUOTES:
            return self.string()
        if opener := self.take("$(", "@("):
            return Group(opener, self.statements(")"), start, self.here)
        if self.take("("):
            self.skip_lines()
            body = self.pipeline()
            self.expect(")")
            return Group("(", (body,), start, self.here)
        if self.peek() == "{":
            return self.script_block()
        if self.take("@{"):
            return self._hashtable()
        if self.peek() == "@" and self.peek(1) in QUOTES:
            return self.here_string()
        if self.at_variable():
            return self.variable()
        if number := self._number():
            self.position += len(number)
            return Number(number)
        raise self.unexpected()

    def _number(self) -> str:
        """The number that stands next: `10`, `1.5e3`, `0xFF`, `2gb`."""
        text, start = self.text, self.position
        if text[start] not in _DIGITS and not (text[start] == "." and text[start + 1] in _DIGITS):
            return ""

        def past(characters: str, index: int) -> int:
            while text[index] in characters:
                index += 1
            return index

        end = past(_DIGITS, start)
        if text[start : end + 1].lower() in ("0x", "0b") and text[end + 1].isalnum():
            end = past(_DIGITS + "abcdefABCDEF", end + 1)
        else:
            if text[end] == "." and text[end + 1] != ".":
                end = past(_DIGITS, end + 1)
            if text[end] in "eE" and text[past("+-", end + 1)] in _DIGITS:
                end = past(_DIGITS, past("+-", end + 1))
        digits_end, end = end, past("ulsydnkmgtpbULSYDNKMGTPB", end)
        suffix = text[digits_end:end].lower()
        if suffix[-2:] in ("kb", "mb", "gb", "tb", "pb"):
            suffix = suffix[:-2]
        return text[start:end] if suffix in _NUMBER_TYPES and text[end] in _ENDS_A_NUMBER else ""

    def _hashtable(self) -> Hashtable:
        entries = []
        with self.budget:
            while self.skip_lines(";") != "}":
                key = self._simple_name() or self.expression()
                self.skip_blanks()
                if not self.take("="):
                    raise self.fault("a missing `=`")
                self.skip_lines()
                entries.append((key, self.statement()))
                if self.skip_blanks() not in NEWLINES + ";}":
                    raise self.unexpected()
        self.position += 1
        return Hashtable(tuple(entries))

    def _simple_name(self) -> Text | None:
        return Text(self.take_name()) if self.peek().isalpha() or self.peek() == "_" else None

    def _members(self, target: Expression, start: int, in_command: bool) -> Expression:
        while True:
            end = self.position
            if self.take("[", "?["):
                position = self.expression()
                self.expect("]")
                target = Index(target, position, start, self.here)
                continue
            is_member = not self.at("..") and self.take(".", "::", "?.")
            if not is_member or (in_command and self.peek() in BLANKS + NEWLINES + END):
                self.position = end
                return target
            self.budget.count_token()
            self.skip_lines()
            name = self._simple_name() or self._primary()
            self._skip_type_arguments()
            arguments = None
            if self.peek() == "(":
                arguments = self._arguments()
            elif self.peek() == "{":
                arguments = (self.script_block(),)
            target = Member(target, name, arguments, start, self.here)

    def _skip_type_arguments(self) -> None:
        """The `[string]` of `[Array]::Empty[string]()`."""
        start = self.position
        if self.peek() == "[" and self.peek(1).isalpha():
            if not (self.take_name("_.,[] ").endswith("]") and self.peek() == "("):
                self.position = start

    def _arguments(self, named: bool = False) -> tuple[Expression, ...]:
        """An attribute's may be named, as in `(Mandatory, Position = 0)`. Only those names are kept."""
        self.position += 1
        found: list[Expression] = []
        while self.skip_lines() != ")":
            if found:
                self.expect(",")
                self.skip_lines()
            name = self._simple_name() if named else None
            if name is None:
                found.append(self.expression(commas=False))
                continue
            setting = self.expression(commas=False) if self.skip_blanks() and self.take("=") else None
            is_off = isinstance(setting, Variable) and setting.name.lower() == "false"
            found.append(Text("") if is_off else name)
        self.position += 1
        return tuple(found)
