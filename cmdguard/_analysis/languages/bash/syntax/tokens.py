"""Tokens, and what is made of tokens but holds no commands: assignments, redirects, heredocs, `[[ ]]`."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax.cursor import ends_in_escape
from cmdguard._analysis.languages.bash.syntax.tree import (
    Array,
    Assignment,
    Parameter,
    Part,
    Redirect,
    Text,
    Word,
)
from cmdguard._analysis.languages.bash.syntax.words import IN_WORD, METACHARACTERS, WordReader
from cmdguard._analysis.parsing import Fault
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

# An operator is a string, and so is the end of the text: "".
Token = Word | Assignment | str

REDIRECTS = frozenset(("<", ">", ">>", ">|", "<>", "<&", ">&", "&>", "&>>", "<<<", "<<", "<<-"))
OPERATORS = REDIRECTS | {";;", ";&", ";;&", "&&", "||", "|&"}
_WORD_ENDS = frozenset(("", " ", "\t", "\n", ";", "&", "|", ")"))
_UNARY_TESTS = frozenset("-" + letter for letter in "abcdefghknoprstuvwxzGLNORS")
_BINARY_TESTS = (
    "=",
    "==",
    "!=",
    "=~",
    "<",
    ">",
    "-eq",
    "-ne",
    "-lt",
    "-le",
    "-gt",
    "-ge",
    "-nt",
    "-ot",
    "-ef",
)

# Where a word stands, which decides how bash reads it.
ARGUMENT = 0
DECLARED = 1  # After `local` and the like: `x=(a b)` is one word.
ELEMENT = 2  # In an array: `[a b]=c` is one word.
REGEX = 3  # After `=~`: so is `(a b)|c`.
COMMAND = 4  # Before a command's name: `x[a b]=(c d)` is an assignment.
LATE = 5  # After `x=1 >f`: still an assignment, but with no array and no blank in its subscript.

_new = tuple.__new__


def literal(token: Token) -> str | None:
    """An operator, or the text of a word with no quote or expansion in it."""
    if type(token) is Word:
        part = token.parts[0]
        return part.text if type(part) is Text and not part.quoted and len(token.parts) == 1 else None
    return token if type(token) is str else None


def _written_text(parts: Iterable[Part]) -> str:
    """The text that expanding `parts` may leave, without what variables and commands add."""
    pieces = []
    for part in parts:
        if isinstance(part, Text):
            pieces.append(part.text)
        elif isinstance(part, Parameter) and (word := part.replacement or part.operand):
            pieces.append(_written_text(word.parts))
    return "".join(pieces)


class TokenReader(WordReader):
    operators = OPERATORS
    start = 0  # Of the last token.
    in_substitution = False
    # Heredocs whose bodies follow this line: their place in a list of redirects, delimiter, and if quoted.
    heredocs: list[tuple[list[Redirect], int, str, bool]] | None = None

    def to_token(self) -> str:
        """Pass over blanks and a comment, and return the next token's first character."""
        self.limits.count_token()
        text, start = self.text, self.position
        while (character := text[start : start + 1]) in (" ", "\t", "\\"):
            if character != "\\":
                start += 1
            elif text.startswith("\n", start + 1):
                start += 2
            else:
                break
        if character == "#":
            start = text.find("\n", start) % (len(text) + 1)
            character = text[start : start + 1]
        self.position = self.start = start
        return character

    def token(self, context: int = ARGUMENT) -> Token:
        character = self.to_token()
        text, start = self.text, self.start
        token: Token
        if character not in METACHARACTERS:
            # Most words are plain, and this is where the time goes.
            end = self.next_of(IN_WORD, start)
            plain = text[start:end]
            if text[end : end + 1] in _WORD_ENDS and not (
                context and (context == REGEX or "=" in plain or "[" in plain)
            ):
                self.position = end
                return _new(Word, ((_new(Text, (plain, False)),), self.place(start), self.place(end)))
            if context >= COMMAND and character == "!" and self._take_before("!", "("):
                return self.word([Text("!", False)], start)  # Not an extglob, which would hide the commands.
            token = self._word(context)
        elif (context == REGEX and character in ("(", "|")) or self._at_process_substitution(character):
            token = self._word(context)
        else:
            token = self._operator(character)
        self.start = start
        return token

    def token_after_newlines(self, context: int = ARGUMENT) -> Token:
        while (token := self.token(context)) == "\n":
            pass
        return token

    def expect_word(self, token: Token) -> Word:
        if type(token) is not Word:
            raise self.unexpected(token)
        return token

    def unexpected(self, token: Token) -> Fault:
        if token in ("", "\n"):
            return Fault(f"an unexpected end of {'line' if token else 'text'}", self.start)
        name = literal(token) or ""
        shown = name.isascii() and name.isprintable() and 0 < len(name) < 20
        return Fault(f"an unexpected `{name}`" if shown else "an unexpected word", self.start)

    def _take_before(self, expected: str, following: str) -> bool:
        start = self.position
        if self.take(expected):
            end = self.position
            if self.take(following):
                self.position = end
                return True
        self.position = start
        return False

    def _at_process_substitution(self, character: str) -> bool:
        found = character in ("<", ">") and self._take_before(character, "(")
        self.position = self.start
        return found

    def _operator(self, operator: str) -> str:
        self.position += len(operator)
        if operator == "\n":
            if self.heredocs:
                self.read_heredocs()
        elif operator:
            while (character := self.peek()) and operator + character in self.operators:
                operator += character
                self.position += 1
        return operator

    def _word(self, context: int) -> Word | Assignment:
        start = self.position
        parts: list[Part] = []
        if context == ELEMENT and self.take("["):
            self._key(parts)
        elif context in (DECLARED, COMMAND, LATE) and (assignment := self._left_side(parts, context)):
            if context >= COMMAND:
                parts, start = [], self.position
            if context in (COMMAND, DECLARED) and self.take("("):
                self._array(parts)
            self._rest_of_word(parts)
            value = self.word(parts, start)
            return Assignment(assignment.name, value, *assignment[2:]) if context >= COMMAND else value
        self._rest_of_word(parts, context == REGEX)
        return self.word(parts, start)

    def _rest_of_word(self, parts: list[Part], regex: bool = False) -> None:
        while (stop := self.unquoted(parts, METACHARACTERS)) == "(" or (regex and stop == "|"):
            last = parts[-1] if parts else None
            if not (regex or (type(last) is Text and not last.quoted and last.text[-1] in "?*+@!")):
                return
            self.position += 1
            parts.append(Text(stop, False))
            if stop == "(":
                self.bracketed(parts, "()")
                parts.append(Text(")", False))

    def _left_side(self, parts: list[Part], context: int) -> Assignment | None:
        """Read as much of `name[subscript]+=` as there is. If all, return it, with an empty value."""
        if name := self.name():
            parts.append(Text(name, False))
        if not self._is_assignable(name):
            return None
        subscript = None
        if self.take("[") and not (subscript := self._subscript(parts, spaced=context == COMMAND)):
            return None
        operator = "=" if self.take("=") else "+=" if self.take("+=") else ""
        if not operator:
            return None
        parts.append(Text(operator, False))
        return Assignment(name, Word((), 0, 0), operator == "+=", subscript)

    def _is_assignable(self, name: str) -> bool:
        return name.isidentifier()

    def _subscript(self, parts: list[Part], spaced: bool) -> Word | None:
        """After `name[`: arithmetic if `]=` ends it; else None, having read it as part of a glob."""
        start = self.position
        stops = "]" if spaced else "]" + METACHARACTERS
        subscript = None
        parts.append(Text("[", False))
        self.limits.enter()
        if self.may_guess():
            inside: list[Part] = []
            self.unquoted(inside, stops, "[]", arithmetic=True)
            word = self.word(inside, start)
            if self._take_before("]", "=") or self._take_before("]", "+="):
                parts += (*inside, Text("]", False))
                subscript = word
            else:
                self.take_back_guess(start)
        if not subscript and not self.unquoted(parts, stops, "[]") and spaced:
            raise Fault("an unclosed `[`", start - 1)
        self.limits.leave()
        return subscript

    def _key(self, parts: list[Part]) -> None:
        """After the `[` of `x=([key]=value)`. bash expands it as a word, and the result as arithmetic."""
        start = self.position
        parts.append(Text("[", False))
        self.bracketed(parts, "[]")
        if self.peek() in ("=", "+"):
            again = self.expansion_of(_written_text(parts[1:]), start)
            parts += [part for part in again if not isinstance(part, Text)]
        parts.append(Text("]", False))

    def _array(self, parts: list[Part]) -> None:
        start = self.position - 1
        elements = []
        self.limits.enter()
        while (token := self.token_after_newlines(ELEMENT)) != ")":
            if token == "":
                raise Fault("an unclosed `(`", start)
            elements.append(self.expect_word(token))
        self.limits.leave()
        rest: list[Part] = []
        self._rest_of_word(rest)
        if not rest:
            parts.append(Array(tuple(elements)))
            return
        # `x=(a b)c` is a string.
        parts.append(Text("(", False))
        for index, element in enumerate(elements):
            parts += (Text(" ", True), *element.parts) if index else element.parts
        parts += (Text(")", False), *rest)

    def redirect(self, token: Token, redirects: list[Redirect]) -> bool:
        """If `token` starts a redirect, read it into `redirects`."""
        start = self.start
        descriptor = self._descriptor(token)
        operator = self.token() if descriptor else token
        if type(operator) is not str or operator not in REDIRECTS:
            return False
        while self.take(" ") or self.take("\t"):
            pass
        if operator in ("<&", ">&") and self.take("-"):  # A token by itself: `>&-a` runs `a`.
            target = self.word([Text("-", False)], self.position - 1)
        else:
            token = self.token()
            if type(token) is not Word or (self._descriptor(token) and operator not in ("<&", ">&")):
                raise Fault(f"a `{operator}` with no target", start)
            target = token
        if operator in ("<<", "<<-"):
            self.heredocs = self.heredocs or []
            self.heredocs.append((redirects, len(redirects), *self._delimiter(target)))
        redirects.append(Redirect(descriptor, operator, target))
        return True

    def _descriptor(self, token: Token) -> str:
        if type(token) is Word and self.text.startswith(("<", ">"), self.position):
            text = literal(token) or ""
            named = text[:1] == "{" and text[-1] == "}" and text[1:-1].partition("[")[0].isidentifier()
            if text.isascii() and (named or text.isdigit()):
                return text
        return ""

    def _delimiter(self, word: Word) -> tuple[str, bool]:
        pieces, quoted = [], False
        for part in word.parts:
            assert not isinstance(part, Array)
            if not isinstance(part, Text) and not set(part.source).isdisjoint("'\"\\("):
                raise Fault("a heredoc delimiter that shells read differently", self.start)
            pieces.append(part.text if isinstance(part, Text) else part.source)
            quoted |= part.quoted
        return "".join(pieces), quoted

    def read_heredocs(self) -> None:
        waiting, self.heredocs = self.heredocs or [], None
        for redirects, index, delimiter, quoted in waiting:
            descriptor, operator, _ = redirects[index]
            start, strips = self.position, operator == "<<-"
            end = self._skip_body(delimiter, quoted, strips)
            parts: list[Part]
            if quoted:
                body = self.text[start:end]
                if strips:
                    body = "\n".join([line.lstrip("\t") for line in body.split("\n")])
                parts = [Text(body, True)]
            else:
                dropped = r"(?m)^((?:\t|\\\n)+)|((?:\\\n)+)\t*|\\." if strips else ""
                if not strips and self.text.find("\\\n", start, end) >= 0:
                    dropped = r"(\\\n)|\\."
                parts = self.excerpt(start, end, dropped).document(nested=False) or [Text("", True)]
            redirects[index] = Redirect(
                descriptor, "<<", self.word(parts, start)._replace(end=self.place(end))
            )

    def _skip_body(self, delimiter: str, quoted: bool, strips: bool) -> int:
        """Move past a heredoc's last line, and return where its body ends."""
        text = self.text
        while (start := self.position) < len(text):
            end = text.find("\n", start) % (len(text) + 1)
            line = text[start:end]
            if not quoted and line[-1:] == "\\":
                pieces = []
                while end < len(text) and ends_in_escape(line):
                    pieces.append(line[:-1])
                    line = text[end + 1 : (end := text.find("\n", end + 1) % (len(text) + 1))]
                line = "".join(pieces) + line
            self.position = min(end + 1, len(text))
            stripped = line.lstrip("\t") if strips else line
            if delimiter in (line, stripped):
                return start
            # In `$( )`, bash also ends it at a line such as `EOF)`, and reads the rest of that as commands.
            if self.in_substitution and stripped.startswith(delimiter) and ")" in stripped[len(delimiter) :]:
                self.position = start
                self.take(line[: len(line) - len(stripped)] + delimiter)
                return start
        return len(text)

    def conditional(self) -> tuple[Word, ...]:
        """The words after `[[`, up to `]]`."""
        start, depth = self.start, 0
        words: list[Word] = []

        def keep(token: Token, operand: bool = False) -> str | None:
            if token == "":
                raise Fault("a `[[` with no `]]`", start)
            if operand and (type(token) is str or literal(token) == "]]"):
                raise self.unexpected(token)
            word = self.word([Text(token, False)], self.start) if type(token) is str else token
            words.append(self.expect_word(word))
            return literal(token)

        while True:
            token = self.token_after_newlines()
            if literal(token) in ("(", "!"):
                depth += keep(token) == "("
                continue
            if keep(token, operand=True) in _UNARY_TESTS:
                keep(self.token(), operand=True)
                token = self.token_after_newlines()
            elif literal(token := self.token()) in _BINARY_TESTS:
                keep(self.token(REGEX if keep(token) == "=~" else ARGUMENT), operand=True)
                token = self.token_after_newlines()
            while token == ")" and depth:
                depth -= 1
                keep(token)
                token = self.token_after_newlines()
            if literal(token) == "]]" and not depth:
                return tuple(words)
            if keep(token) not in ("&&", "||"):
                raise self.unexpected(token)
