"""The insides of a zsh word: groups in patterns, `$a[1]:h`, and `${(flags)${nested}}`."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax.tree import Parameter, Part, Substitution, Text, Word
from cmdguard._analysis.languages.bash.syntax.words import (
    DEFAULT_OPERATORS,
    IN_WORD,
    SPECIAL_PARAMETERS,
    WordReader,
)
from cmdguard._analysis.parsing import Fault

MODIFY = "modify"  # The operator of `${x:h:t}`, whose operand is `h:t`.
BAD = "bad"  # That of what zsh calls a bad substitution.
PAIRS = {"(": ")", "[": "]", "{": "}", "<": ">"}

_NO_WORD = Word((), 0, 0)
_DEFAULTS = ("::=", *DEFAULT_OPERATORS)
# bash's `^`, `,` and `@` are errors here, but the host's shell may be bash after all.
_OPERATORS = (*_DEFAULTS, *":# :| :* :^^ :^ :/ %% % ## # // /# /% / ^^ ^ ,, , @ :".split())
_MODIFIERS = frozenset("aAcehlPqQrtu")
_ARGUMENTS_OF_FLAGS = {"j": 1, "s": 1, "g": 1, "I": 1, "Z": 1, "_": 1, "l": 3, "r": 3}
_IN_OPERAND = IN_WORD + "[]{}/:"
_LONGEST_SUBSCRIPT = 500


class ZshWords(WordReader):
    def _quoting(self, parts: list[Part], character: str, start: int) -> bool:
        """Read the quote, escape or expansion that this character, just passed, starts."""
        if character == '"':
            self._double_quotes(parts, start, nested=False)
        elif character == "'":
            self._single_quotes(parts, start, expands=False)
        elif character == "\\":
            escaped = self.text[start + 1 : start + 2]
            self.position += len(escaped)
            if escaped != "\n":
                parts.append(Text(escaped or "\\", True))
        elif character == "`":
            parts.append(self._backticks(start, False, False, False))
        elif character != "$":
            return False
        elif self.take("'"):
            self._ansi_c_quotes(parts, start, expands=False)
        else:
            parts.append(self._dollar(start, False))
        return True

    def _apostrophe(self, parts: list[Part], start: int) -> None:
        parts.append(Text("'", True))

    def _process_substitution(self, start: int) -> Substitution:
        body = self.commands_until(")", start)
        return Substitution(body, False, self.text[start : self.position], self.text[start])

    def _dollar(self, start: int, quoted: bool) -> Part:
        if self.peek() in ("(", "[", "{"):
            return super()._dollar(start, quoted)
        self.limits.count_token()
        after_dollar, flags = self.position, self._switches()
        prefix = self._prefix("#+", braced=False)
        if not (name := self._variable()):
            self.position = after_dollar
            return Text("$", quoted)
        subscript = self._bare_subscript(quoted)
        operand = self._bare_modifiers()
        source, operator = self.text[start : self.position], MODIFY if operand else ""
        return Parameter(name, quoted, source, prefix, subscript, operator, operand, None, flags, None)

    def _switches(self) -> tuple[tuple[str, Word], ...]:
        """`=`, `~` and `^` turn an option on for one expansion, and off if doubled."""
        switches = []
        while (character := self.peek()) in ("=", "~", "^"):
            self.position += 1
            switches.append((character + character if self.take(character) else character, _NO_WORD))
        return tuple(switches)

    def _prefix(self, prefixes: str, braced: bool) -> str:
        """`#` is the length of what follows, or else a parameter itself."""
        prefix, following = self.peek(), self.text[self.position + 1 : self.position + 3]
        first = following[:1]
        has_name = first.isalnum() or first in ("_", "@", "*") or (braced and first in ("$", '"', "`"))
        is_special = braced and (following[1:] == "}" or first in ("=", "~", "^") or following == ":-")
        if prefix and prefix in prefixes and (has_name or (is_special and prefix == "#" and first != "}")):
            self.position += 1
            return prefix
        return ""

    def _variable(self) -> str:
        start, first = self.position, self.peek()
        if first.isascii() and first.isdigit():
            name = self.name()
            digits = name[: len(name) - len(name.lstrip("0123456789"))]
            if digits != name:
                self.position = start + len(digits)
            return digits
        if first in SPECIAL_PARAMETERS:
            self.position += 1
            return first
        return self.name()

    def _bare_subscript(self, quoted: bool) -> Word | None:
        start = self.position + 1
        if not self.text.startswith("[", self.position) or (end := self._subscript_end(quoted)) is None:
            return None
        self.limits.enter()
        parts = self.excerpt(start, end).document()
        self.limits.leave()
        self.position = end + 1
        return self.word(parts, start)

    def _subscript_end(self, quoted: bool) -> int | None:
        """The `]` of `$a[...]`, if it is surely in the same word."""
        awaited: list[str] = []
        text, position = self.text, self.position
        ends, ends_outside_brackets = ('"`', "") if quoted else (";&\n`", " \t|<>")
        while (position := self.next_of(_IN_OPERAND, position)) < self.position + _LONGEST_SUBSCRIPT:
            self.limits.count_token()
            character = text[position : position + 1]
            if character in ends or (character in ends_outside_brackets and ")" not in awaited):
                return None
            if character == "\\":
                position += 1
            elif character in "'\"" and not quoted:
                position = text.find(character, position + 1) % (len(text) + 1)
            elif character in "([{":
                awaited.append(PAIRS[character])
            elif character in ")]}":
                if character != awaited.pop():
                    return None
                if not awaited:
                    return position
            position += 1
        return None

    def _bare_modifiers(self) -> Word | None:
        text, start = self.text, self.position
        while text.startswith(":", self.position):
            rest = text[self.position + 1 : self.position + _LONGEST_SUBSCRIPT]
            if rest[:1] in _MODIFIERS:
                self.position += 2
            elif rest.startswith(("s/", "gs/")):
                plain = rest[: self.next_of(IN_WORD, self.position) - self.position - 1]
                self.position += 1 + len("/".join(plain.split("/")[:3])) + (plain.count("/") > 2)
            else:
                break
        written = text[start + 1 : self.position]
        return self.word([Text(written, True)], start) if written else None

    def _parameter(self, start: int, quoted: bool) -> Parameter:
        self.limits.enter()
        flags = self._flags(start) + self._switches()
        prefix = self._prefix("#+!", braced=True)
        flags += self._switches()
        inner = self._nested(quoted)
        part = Parameter("" if inner else self._variable(), quoted, "", inner=inner)
        depth = 0
        while self.take("["):
            bracket = self.position - 1
            self.limits.check_depth(depth := depth + 1)
            if part.subscript:  # `${a[1][2]}` is `${${a[1]}[2]}`.
                part = Parameter("", quoted, "", inner=self.word([part._replace(source="${...}")], start))
            part = part._replace(subscript=self._stretch("]}", quoted))
            if not self.take("]"):
                raise Fault("an unclosed `[`", bracket)
        if self.peek() != "}":
            part = self._operation(part)
        if not self.take("}"):
            raise Fault("an unclosed `${`", start)
        self.limits.leave()
        if prefix == "!":  # As bash means it.
            prefix, flags = "", (*flags, ("k" if part.subscript else "P", _NO_WORD))
        return part._replace(source=self.text[start : self.position], prefix=prefix, flags=flags)

    def _flags(self, start: int) -> tuple[tuple[str, Word], ...]:
        flags: list[tuple[str, Word]] = []
        if not self.take("("):
            return ()
        while (letter := self.peek()) != ")":
            if not (letter.isalnum() or (letter and letter in "#%@~*_+-=^")):
                raise Fault("an error in the flags of a `${(`", start)
            self.limits.count_token()
            self.position += 1
            parts: list[Part] = []
            opener = self.peek()
            for _ in range(_ARGUMENTS_OF_FLAGS.get(letter, 0)):
                if opener and self.take(opener):
                    end = self.text.find(PAIRS.get(opener, opener), self.position)
                    if end < 0:
                        raise Fault("an error in the flags of a `${(`", start)
                    written = self.text[self.position : end]
                    is_number = letter in "lrI" and not parts
                    parts += self.expansion_of(written, self.position) if is_number else [Text(written, True)]
                    self.position = end + 1
            flags.append((letter, self.word(parts, start)))
        self.position += 1
        return tuple(flags)

    def _nested(self, quoted: bool) -> Word | None:
        start = self.position
        parts: list[Part] = []
        if self.text.startswith(("${", "$(", "$["), start):
            self.position += 1
            parts.append(self._dollar(start, quoted))
        elif self.text.startswith(('"', "`"), start):
            self.position += 1
            self._quoting(parts, self.text[start], start)
        return self.word(parts, start) if parts else None

    def _operation(self, part: Parameter) -> Parameter:
        operator, quoted = next(filter(self.take, _OPERATORS), BAD), part.quoted
        if operator == ":" and (self.peek() in _MODIFIERS or self.peek() in ("s", "g", "&", "f", "F", "w")):
            operator = MODIFY
        if operator == ":" or "/" in operator:
            separator, start = operator[-1] if operator == ":" else "/", self.position
            first: list[Part] = [Text("/", False)] if operator == "//" and self.take("/") else []
            operand = self.word([*first, *self._stretch(separator + "}", quoted).parts], start)
            replacement = self._stretch("}", quoted) if self.take(separator) else None
            return part._replace(operator=operator, operand=operand, replacement=replacement)
        if quoted and operator in _DEFAULTS:
            return part._replace(operator=operator, operand=self._operand("}", quoted=True))
        return part._replace(operator=operator, operand=self._stretch("}", quoted))

    def _stretch(self, stops: str, in_quotes: bool) -> Word:
        """A pattern or a subscript inside `${ }`. Only outside double quotes do plain braces nest."""
        text, begin = self.text, self.position
        parts: list[Part] = []
        braces = brackets = 0
        while True:
            start = self.next_of(_IN_OPERAND, self.position)
            if start > self.position:
                parts.append(Text(text[self.position : start], False))
            character = text[start : start + 1]
            is_inside = braces if character != "]" else brackets
            if not character or (character in stops and not is_inside):
                self.position = start
                return self.word(parts, begin)
            self.position = start + 1
            is_lone = character == "'" and in_quotes and self._is_lone_apostrophe()
            if is_lone or not self._quoting(parts, character, start):
                braces += (character == "{" and not in_quotes) - (character == "}")
                brackets += (character == "[") - (character == "]")
                parts.append(Text(character, False))

    def _is_lone_apostrophe(self) -> bool:
        """Inside double quotes, single ones hide neither the `}` nor a substitution."""
        return not self.text.startswith("'", self.next_of("'}\"`(", self.position))
