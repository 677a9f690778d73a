"""The insides of a word: quotes and expansions."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax.cursor import Cursor
from cmdguard._analysis.languages.bash.syntax.tree import (
    Arithmetic,
    Node,
    Parameter,
    Part,
    Sequence,
    Substitution,
    Text,
    Unreadable,
    Word,
)
from cmdguard._analysis.parsing import Fault
from cmdguard._core.escapes import ansi_c

METACHARACTERS = " \t\n;&|()<>"
SPECIAL_PARAMETERS = frozenset("@*#?-$!0123456789")
DEFAULT_OPERATORS = (":-", ":=", ":?", ":+", "-", "=", "?", "+")
_OPERATORS = (
    *DEFAULT_OPERATORS,
    "%%",
    "%",
    "##",
    "#",
    "//",
    "/#",
    "/%",
    "/",
    "^^",
    "^",
    ",,",
    ",",
    ":",
    "@",
)
_ESCAPES_IN_BACKTICKS = (r"(\\\n)|(\\)[\\`$]", r'(\\\n)|(\\)[\\`$"]')  # Outside double quotes, and in.

# The characters that may be more than text.
_IN_QUOTES = '"\\$`'
IN_WORD = METACHARACTERS + "'" + _IN_QUOTES
_IN_BRACKETS = IN_WORD + "[]}/:"
_IN_NAME = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")


class WordReader(Cursor):
    """Methods that take `parts` append to it what they read. `nested` means inside brackets or `${ }`."""

    def program(self) -> Node:
        """All of the text as commands, with an Unreadable for each error."""
        raise NotImplementedError

    def commands_until(self, closer: str, start: int) -> Node:
        """The body of the substitution opened at `start`."""
        raise NotImplementedError

    def word(self, parts: list[Part], start: int) -> Word:
        return Word(_merged(parts), self.place(start), self.place(self.position))

    def name(self) -> str:
        """Letters, digits and underscores."""
        pieces = []
        while True:
            end = self.position
            while self.text[end : end + 1] in _IN_NAME:
                end += 1
            pieces.append(self.text[self.position : end])
            self.position = end
            if not self.text.startswith("\\\n", end):
                return "".join(pieces)
            self.position += 2

    def unquoted(self, parts: list[Part], stops: str, nests: str = "", arithmetic: bool = False) -> str:
        """Read up to one of `stops`, outside the pair of brackets `nests`, and return it ("" at the end).

        In arithmetic, single quotes hide nothing and `<(` is a comparison.
        """
        text = self.text
        nested, depth = stops is not METACHARACTERS, 0
        while True:
            start = self.next_of(_IN_BRACKETS if nested else IN_WORD, self.position)
            if start > self.position:
                parts.append(Text(text[self.position : start], False))
            character = text[start : start + 1]
            self.position = start + 1
            if character == '"':
                self._double_quotes(parts, start, nested)
            elif character == "'":
                self._single_quotes(parts, start, arithmetic)
            elif character == "\\":
                escaped = text[start + 1 : start + 2]
                self.position += len(escaped)
                if escaped != "\n":
                    parts.append(Text(escaped or "\\", True))
            elif character == "$":
                if self.take("'"):
                    self._ansi_c_quotes(parts, start, arithmetic)
                elif self.peek() != '"':
                    parts.append(self._dollar(start, arithmetic))
            elif character == "`":
                parts.append(self._backticks(start, False, False, nested))
            elif character in ("<", ">") and not arithmetic and self.take("("):
                body = self.commands_until(")", start)
                parts.append(Substitution(body, False, text[start : self.position], character))
            elif not character or (character in stops and not (depth and character in nests)):
                self.position = start
                return character
            else:
                if character in nests:
                    depth += 1 if character == nests[0] else -1
                    self.limits.check_depth(depth)
                parts.append(Text(character, False))

    def bracketed(self, parts: list[Part], pair: str, arithmetic: bool = False) -> None:
        """Read from just inside an opening bracket to just past its partner, which is left out."""
        start = self.position - 1
        self.limits.enter()
        if not self.unquoted(parts, pair[1], pair, arithmetic):
            raise Fault(f"an unclosed `{pair[0]}`", start)
        self.position += 1
        self.limits.leave()

    def arithmetic(self) -> Word | None:
        """After one `(`, read `(expression))`. None, with nothing read, for commands: `((a) )`."""
        if self.peek() != "(" or not self.may_guess():
            return None
        start = self.position
        self.position += 1
        expression = self._expression("()")
        if self.take(")"):
            return expression
        self.take_back_guess(start)
        return None

    def document(self, nested: bool = True) -> list[Part]:
        """All of the text as an unquoted heredoc's body, where an error waits until bash expands it."""
        parts: list[Part] = []
        depth = self.limits.depth
        try:
            self._quoted(parts, "", nested)
        except Fault as fault:
            self.limits.depth = depth
            rest = Unreadable(fault.problem, self.place(fault.position), self.place(len(self.text)))
            parts.append(Substitution(rest, True, self.text[fault.position :]))
        return parts

    def expansion_of(self, text: str, start: int) -> list[Part]:
        """A second expansion, of text that a first one made from what is written at `start`."""
        self.limits.read_again(len(text))
        return type(self)(text, self.limits, lambda position: self.place(start + position)).document()

    def _expression(self, pair: str) -> Word:
        start = self.position
        parts: list[Part] = []
        self.bracketed(parts, pair, arithmetic=True)
        return Word(_merged(parts), self.place(start), self.place(self.position - 1))

    def _single_quotes(self, parts: list[Part], start: int, expands: bool) -> None:
        end = self.text.find("'", self.position)
        if end < 0:
            raise Fault("an unclosed single quote", start)
        if expands:
            parts += self.excerpt(self.position, end).document()
        else:
            parts.append(Text(self.text[self.position : end], True))
        self.position = end + 1

    def _ansi_c_quotes(self, parts: list[Part], start: int, expands: bool) -> None:
        inside = self.position
        written = self.text[inside : self.closing("'", "single quote", start)]
        text = ansi_c(written).partition("\0")[0]
        parts += self.expansion_of(text, inside) if expands else [Text(text, True)]
        if expands and text != written:  # In a heredoc's body it is expanded without being decoded.
            parts += [part for part in self.expansion_of(written, inside) if not isinstance(part, Text)]

    def _double_quotes(self, parts: list[Part], start: int, nested: bool) -> None:
        count = len(parts)
        if not self._quoted(parts, '"', nested):
            raise Fault("an unclosed double quote", start)
        self.position += 1
        if len(parts) == count:
            parts.append(Text("", True))

    def _quoted(self, parts: list[Part], closer: str, nested: bool) -> bool:
        """Read as in double quotes, up to `"`, the `}` of `"${x:-...}"`, or the end. Was `closer` found?"""
        text = self.text
        escapable = "$`\\" + ('"' + closer if closer else "")
        while True:
            start = self.next_of(_IN_BRACKETS if closer == "}" else _IN_QUOTES, self.position)
            if start > self.position:
                parts.append(Text(text[self.position : start], True))
            self.position = start
            if start == len(text) or (character := text[start]) == closer:
                return start < len(text)
            self.position += 1
            if character == "\\":
                escaped = text[start + 1 : start + 2]
                self.position += len(escaped)
                if escaped != "\n":
                    parts.append(Text(escaped if escaped and escaped in escapable else "\\" + escaped, True))
            elif character == "$":
                if closer == "}" and self.take("'"):
                    self._ansi_c_quotes(parts, start, expands=True)
                else:
                    parts.append(self._dollar(start, True))
            elif character == "`":
                parts.append(self._backticks(start, True, closer == '"', nested))
            elif closer == "}" and character == '"':
                self._double_quotes(parts, start, nested)
            elif character == "'":
                self._apostrophe(parts, start)
            else:
                parts.append(Text(character, True))

    def _apostrophe(self, parts: list[Part], start: int) -> None:
        """In `"${x:-'a'}"`, the single quotes are text, and yet come in pairs."""
        parts.append(Text("'", True))
        self._single_quotes(parts, start, expands=True)
        parts.append(Text("'", True))

    def _backticks(self, start: int, quoted: bool, in_double_quotes: bool, nested: bool) -> Substitution:
        end = self.closing("`", "backtick", start)
        written = self.text[start + 1 : end]
        dropped = _ESCAPES_IN_BACKTICKS[in_double_quotes] if "\\" in written else ""
        self.limits.enter()
        body = self.excerpt(start + 1, end, dropped).program()
        if nested and '\\"' in written:
            # Inside another expansion, whether bash drops that backslash follows no simple rule.
            other = self.excerpt(start + 1, end, _ESCAPES_IN_BACKTICKS[not in_double_quotes]).program()
            body = Sequence((body, other))
        self.limits.leave()
        return Substitution(body, quoted, self.text[start : self.position])

    def _dollar(self, start: int, quoted: bool) -> Part:
        self.limits.count_token()
        character = self.peek()
        if character in SPECIAL_PARAMETERS:
            self.position += 1
            return Parameter(character, quoted, "$" + character)
        if character not in ("(", "[", "{"):
            name = self.name()
            return Parameter(name, quoted, "$" + name) if name else Text("$", quoted)
        self.position += 1
        if character == "{":
            return self._braced_commands(start, quoted) or self._parameter(start, quoted)
        if expression := self._expression("[]") if character == "[" else self.arithmetic():
            return Arithmetic(expression, quoted, self.text[start : self.position])
        body = self.commands_until(")", start)
        return Substitution(body, quoted, self.text[start : self.position])

    def _braced_commands(self, start: int, quoted: bool) -> Substitution | None:
        """`${ a; }` and `${| a; }` run commands since bash 5.3. Before it they are bad substitutions."""
        if self.peek() not in (" ", "\t", "\n", "|") or not self.may_guess():
            return None
        inside, depth = self.position, self.limits.depth
        self.take("|")
        try:
            body = self.commands_until("}", start)
        except Fault:
            self.limits.depth = depth
            self.take_back_guess(inside)
            return None
        return Substitution(body, quoted, self.text[start : self.position])

    def _parameter(self, start: int, quoted: bool) -> Parameter:
        self.limits.enter()
        inside = self.position
        prefix, name = self._prefix_and_name()
        subscript = operand = replacement = None
        operator = ""
        if name.isidentifier() and self.take("["):
            bracket = self.position - 1
            subscript = self._operand("]}", "[]", arithmetic=True)
            if not self.take("]"):
                raise Fault("an unclosed `[`", bracket)
        if name and self.peek() != "}":
            operator = next(filter(self.take, (*_OPERATORS, "*") if prefix == "!" else _OPERATORS), "")
        if operator == ":":
            operand = self._operand(":}", arithmetic=True)
            replacement = self._operand("}", arithmetic=True) if self.take(":") else None
        elif operator.startswith("/"):
            operand = self._operand("/}", first="/" if operator == "//" else "")
            replacement = self._operand("}") if self.take("/") else None
        elif operator:
            operand = self._operand("}", quoted=quoted and operator in DEFAULT_OPERATORS)
        elif not name or self.peek() != "}":
            if not subscript:
                self.position = inside
            prefix = name = ""
            operand = self._operand("}", quoted=quoted)
            if subscript:
                operand, subscript = operand._replace(parts=_merged([*subscript.parts, *operand.parts])), None
        if not self.take("}"):
            raise Fault("an unclosed `${`", start)
        self.limits.leave()
        source = self.text[start : self.position]
        return Parameter(name, quoted, source, prefix, subscript, operator, operand, replacement)

    def _prefix_and_name(self) -> tuple[str, str]:
        first = self.peek()
        if name := self.name():
            return "", name if name.isdigit() or name.isidentifier() else ""
        if first not in SPECIAL_PARAMETERS:
            return "", ""
        self.position += 1
        if first in "#!":
            if name := self.name():
                return first, name
            second, before = self.peek(), self.position
            if second in SPECIAL_PARAMETERS:
                self.position += 1
                if self.peek() == "}" or (first == "!" and second in "#@*"):
                    return first, second
                self.position = before
        return "", first

    def _operand(
        self, stops: str, nests: str = "", *, arithmetic: bool = False, quoted: bool = False, first: str = ""
    ) -> Word:
        """`first` is a stop that is text where it comes first, as in `${path////_}`."""
        start = self.position
        parts: list[Part] = [Text(first, False)] if first and self.take(first) else []
        if quoted:
            self._quoted(parts, stops, nested=True)
        else:
            self.unquoted(parts, stops, nests, arithmetic)
        return self.word(parts, start)


def _merged(parts: list[Part]) -> tuple[Part, ...]:
    if len(parts) < 2:
        return tuple(parts)
    merged: list[Part] = []
    run: list[Text] = []
    for part in (*parts, None):
        if run and not (type(part) is Text and part.quoted == run[0].quoted):
            merged.append(Text("".join([text.text for text in run]), run[0].quoted) if run[1:] else run[0])
            run = []
        if type(part) is Text:
            run.append(part)
        elif part:
            merged.append(part)
    return tuple(merged)
