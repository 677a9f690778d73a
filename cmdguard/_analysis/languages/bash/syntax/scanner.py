"""Reads bash from the original text, and writes the skeleton that tree-sitter is given.

`Reader` reads tokens and the insides of words, and `_Scanner` reads commands, which a word may hold again.
The skeleton has only keywords, operators and `_`: `if a >f⏎then ! b | c; fi` is `if _ ; then _ && _ ; fi`.
All else waits in a Slot, under its offset in the skeleton. tree-sitter accepts much that bash does not
(`fi` as a command, an empty `then`), so each token is checked here against what may come next.
"""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax.lowering import NOTHING, Slot, lower, sequence
from cmdguard._analysis.languages.bash.syntax.tree import (
    Arithmetic,
    Array,
    Assignment,
    Case,
    CaseArm,
    For,
    Node,
    Parameter,
    Part,
    Redirect,
    Sequence,
    Simple,
    Substitution,
    Test,
    Text,
    Unreadable,
    Word,
)
from cmdguard._analysis.parsing import Cursor, Fault, check_stages, ends_in_escape
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Protocol

    class Scanner(Protocol):
        def scan(self) -> None: ...

        def complete_commands(self) -> list[Node]:
            """Those that `scan` read, up to its Fault if it raised one."""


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
_MAX_FAULTS = 50
_ARM_ENDS = (";;", ";&", ";;&")
# For each part of a compound command, what may end it. The last is the one to name when none comes.
_ENDS = {
    "if": ("then",),
    "then": ("elif", "else", "fi"),
    "elif": ("then",),
    "else": ("fi",),
    "while": ("do",),
    "until": ("do",),
    "do": ("done",),
    "case": (*_ARM_ENDS, "esac"),
    "{": ("}",),
    "(": (")",),
}
_OPENERS = frozenset(("if", "while", "until", "for", "select", "case", "{", "(", "[["))
_CLOSERS = frozenset(end for ends in _ENDS.values() for end in ends)
_RESERVED = _OPENERS | _CLOSERS | {"!", "in", "]]", "function", "coproc"}
_DECLARERS = frozenset(("alias", "declare", "eval", "export", "let", "local", "readonly", "typeset"))
_SEPARATORS = frozenset((";", "&", "\n"))
_JOINERS = frozenset(("&&", "||", "|", "|&"))


class Reader(Cursor):
    """Methods that take `parts` append to it what they read. `nested` means inside brackets or `${ }`."""

    operators = OPERATORS
    start = 0  # Of the last token.
    in_substitution = False
    # Heredocs whose bodies follow this line: their place in a list of redirects, delimiter, and if quoted.
    heredocs: list[tuple[list[Redirect], int, str, bool]] | None = None

    def scanner(self, closer: str, start: int) -> Scanner:
        return _Scanner(self, closer, start)

    def program(self) -> Node:
        items: list[Node] = []
        depth = self.limits.depth
        for faults in range(1, _MAX_FAULTS + 1):
            scanner = self.scanner("", self.position)
            try:
                scanner.scan()
            except Fault as fault:
                self.limits.depth = depth
                error = self._skip_error(fault, give_up=faults == _MAX_FAULTS)
                self.read_heredocs()
                items += (*scanner.complete_commands(), error)
            else:
                items += scanner.complete_commands()
                break
        return sequence(items)

    def _skip_error(self, fault: Fault, give_up: bool) -> Unreadable:
        """Go on at the next line, unless errors have already made us read much of the text again."""
        end = self.text.find("\n", fault.position) + 1
        problem = fault.problem
        if end and self.text.endswith("\r\n", 0, end):
            problem += " (the line ends in CRLF, and bash reads the CR as text)"
        again = max(self.position - end, 0)
        if give_up or not end or self.limits.reread + again > self.limits.max_reread // 2:
            end, again = len(self.text), 0
        self.limits.read_again(again)
        self.position = end
        return Unreadable(problem, self.place(fault.position), self.place(end))

    def commands_until(self, closer: str, start: int) -> Node:
        outer = self.heredocs, self.in_substitution
        self.heredocs, self.in_substitution = None, closer == ")"
        self.limits.enter()
        try:
            scanner = self.scanner(closer, start)
            scanner.scan()
        finally:
            self.heredocs, self.in_substitution = outer
        self.limits.leave()
        items = scanner.complete_commands()
        if items and isinstance(items[0], Unreadable):
            raise Fault(items[0].problem, start)
        return sequence(items)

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
        from cmdguard._core.escapes import ansi_c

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


class _Open:
    """A compound command whose end has not come yet."""

    def __init__(self, keyword: str, start: int, slot: Slot, stages: int) -> None:
        self.keyword = self.part = keyword
        self.start = start
        self.slot = self.arm = slot
        self.stages = stages  # Of the pipeline that it is in.


class _Scanner:
    """One list of commands: a whole text, or the body of a substitution, which `closer` ends."""

    def __init__(self, reader: Reader, closer: str, start: int) -> None:
        self.reader = reader
        self.closer = closer
        self.start = start
        self.skeleton: list[str] = []
        self.length = 0
        self.slots: dict[int, Slot] = {}
        self.complete = 0  # The length of the skeleton of the complete top-level commands.
        self.open: list[_Open] = []
        self.stages = 1
        self.after_command = False
        self.needs_command: tuple[str, int] | None = None  # The token that needs one, and its position.

    def scan(self) -> None:
        reader = self.reader
        token = reader.token(COMMAND)
        while True:
            keyword = literal(token)
            if keyword == "" or (keyword == self.closer and not self.open):
                return self._finish(keyword)
            if keyword in _SEPARATORS or keyword in _JOINERS:
                self._operator(keyword)
                # The brace that closes `${ a; }` needs nothing to end it, as in `"${ a; }/b"`.
                is_closed = self.closer == "}" and not self.open and reader.to_token() == "}"
                token = "}" if is_closed and reader.take("}") else reader.token(COMMAND)
            elif keyword in _CLOSERS:
                token = self._end_part(keyword)
            elif self.after_command:
                raise reader.unexpected(token)
            else:
                token = self._command(token, keyword)

    def complete_commands(self) -> list[Node]:
        skeleton, slots = "".join(self.skeleton), self.slots
        if self.complete < self.length:
            skeleton = skeleton[: self.complete]
            slots = {offset: slot for offset, slot in slots.items() if offset < self.complete}
        items = lower(skeleton, slots)
        if items is None:
            start, end = self.reader.place(self.start), self.reader.place(self.reader.position)
            return [Unreadable("commands that tree-sitter does not read", start, end)]
        return items

    def _write(self, text: str, slot: Slot | None = None) -> None:
        if slot:
            self.slots[self.length] = slot
        self.skeleton.append(text)
        self.length += len(text)

    def _finish(self, keyword: str) -> None:
        reader = self.reader
        if self.open:
            last = self.open[-1]
            article = "an" if last.keyword in ("if", "until") else "a"
            raise Fault(f"{article} `{last.keyword}` with no `{_ENDS[last.part][-1]}`", last.start)
        if keyword != self.closer:
            raise Fault(f"an unclosed `{reader.text[self.start]}(`", self.start)
        if self.needs_command:
            raise Fault(f"a `{self.needs_command[0]}` with no command after it", self.needs_command[1])
        if reader.heredocs:
            # Whether the next lines are its body or commands depends on the version of bash.
            if reader.text.find("\n", reader.position, -1) >= 0:
                raise Fault("a heredoc whose body is outside its substitution", self.start)
            position, reader.position = reader.position, len(reader.text)
            reader.read_heredocs()
            reader.position = position
        self.complete = self.length

    def _operator(self, operator: str) -> None:
        if not self.after_command:
            if operator == "\n":
                return
            raise self.reader.unexpected(operator)
        self.after_command = False
        self.stages = self.stages + 1 if operator in ("|", "|&") else 1
        check_stages(self.stages)
        if operator in _JOINERS:
            # Where `|` and `&&` mix, tree-sitter groups them wrongly, in quadratic time and memory.
            self._write("&& ")
            self.needs_command = operator, self.reader.start
            return
        self._write("& " if operator == "&" else "; ")
        if not self.open:
            self.complete = self.length

    def _command(self, token: Token, keyword: str | None) -> Token:
        """Read a simple command or the head of a compound one. Like those below, return the next token."""
        reader = self.reader
        slot = Slot()
        if self.needs_command and self.needs_command[0] in _JOINERS:
            slot.joiner = self.needs_command[0]
        while self.stages == 1 and (keyword == "!" or (keyword == "time" and self._time_is_keyword())):
            slot.negated ^= keyword == "!"
            keyword = literal(token := reader.token(COMMAND))
            if keyword in ("", "\n", ";"):
                return self._leaf(slot, NOTHING, token)
        if keyword == "function":
            name = reader.expect_word(reader.token())
            return self._function(slot, name, reader.token(COMMAND))
        if keyword == "coproc":
            slot.background = True
            keyword = literal(token := reader.token(COMMAND))
        if keyword in _OPENERS:
            return self._compound(slot, keyword)
        if keyword in _RESERVED:
            raise reader.unexpected(token)
        return self._simple(slot, token, keyword)

    def _time_is_keyword(self) -> bool:
        """Drops `-p` and `--`. With another option it is the program, as it is in `sh`."""
        reader = self.reader
        start = reader.position
        for option in ("-p", "--"):
            before = self._skip_blanks()
            if not (reader.take(option) and reader.peek() in METACHARACTERS):
                reader.position = before
        self._skip_blanks()
        if reader.peek() != "-":
            return True
        reader.position = start
        return False

    def _skip_blanks(self) -> int:
        while self.reader.peek() in (" ", "\t"):
            self.reader.position += 1
        return self.reader.position

    def _simple(self, slot: Slot, token: Token, keyword: str | None) -> Token:
        reader = self.reader
        assignments: list[Assignment] = []
        words: list[Word] = []
        start = end = reader.start
        context = COMMAND
        while True:
            if type(token) is Word and reader.text[reader.position : reader.position + 1] not in ("<", ">"):
                words.append(token)
            elif type(token) is Assignment:
                assignments.append(token)
            elif reader.redirect(token, slot.redirects):
                context = ARGUMENT if words else LATE if assignments else COMMAND
            elif type(token) is Word:
                words.append(token)
            else:
                break
            end = reader.position
            if context >= COMMAND and words:
                context = DECLARED if context == COMMAND and literal(token) in _DECLARERS else ARGUMENT
                token = reader.token(context)
                if not (assignments or slot.redirects):
                    if slot.background and keyword and (opener := literal(token)) in _OPENERS:
                        return self._compound(slot, opener)  # `coproc NAME { ...; }`
                    if slot.background and literal(token) in _RESERVED:
                        raise reader.unexpected(token)
                    if token == "(":
                        return self._function(slot, words[0], token, needs_parentheses=True)
            else:
                token = reader.token(context)
        if end == start:
            raise reader.unexpected(token)
        command = Simple(tuple(assignments), tuple(words), (), reader.place(start), reader.place(end))
        return self._leaf(slot, command, token)

    def _leaf(self, slot: Slot, node: Node, following: Token) -> Token:
        slot.node = node
        self._write("_ ", slot)
        self.after_command, self.needs_command = True, None
        return following

    def _function(self, slot: Slot, name: Word, token: Token, needs_parentheses: bool = False) -> Token:
        reader = self.reader
        slot.function = "".join(part.text if isinstance(part, Text) else "$" for part in name.parts)
        if token == "(":
            self._skip_blanks()
            if reader.take(")"):
                token = "\n"
            elif needs_parentheses:
                raise reader.unexpected(token)
        if token == "\n":
            token = reader.token_after_newlines()
        if (keyword := literal(token)) not in _OPENERS:
            raise reader.unexpected(token)
        return self._compound(slot, keyword)

    def _compound(self, slot: Slot, keyword: str) -> Token:
        reader = self.reader
        start = reader.start
        if keyword == "[[":
            test = self._test(reader.conditional(), False, start)
            return self._leaf(slot, test, self._redirects(slot))
        if keyword == "(" and (expression := reader.arithmetic()):
            test = self._test((expression,), True, start)
            return self._leaf(slot, test, self._redirects(slot))
        reader.limits.enter()
        opened = _Open(keyword, start, slot, self.stages)
        self.open.append(opened)
        self.stages, self.needs_command = 1, (keyword, start)
        if keyword == "case":
            slot.node = Case(reader.expect_word(reader.token()), ())
            if literal(token := reader.token_after_newlines()) != "in":
                raise reader.unexpected(token)
            self._write("case _ in ", slot)
            return self._arm(opened)
        if keyword in ("for", "select"):
            self._for(opened)
        else:
            self._write(keyword + " ", slot)
        return reader.token(COMMAND)

    def _test(self, words: tuple[Word, ...], arithmetic: bool, start: int) -> Test:
        return Test(words, arithmetic, self.reader.place(start), self.reader.place(self.reader.position))

    def _redirects(self, slot: Slot) -> Token:
        reader = self.reader
        while reader.redirect(token := reader.token(), slot.redirects):
            pass
        if slot.redirects and type(token) is not str:
            raise reader.unexpected(token)
        return token

    def _for(self, loop: _Open) -> None:
        reader = self.reader
        token = reader.token()
        start = reader.start
        if token == "(" and loop.keyword == "for" and (expression := reader.arithmetic()):
            if sum(part.text.count(";") for part in expression.parts if isinstance(part, Text)) != 2:
                raise Fault("a `for ((` without three expressions", start)
            self._write("while ", loop.slot)
            self._write("_ ; do ", Slot(self._test((expression,), True, start)))
            token = reader.token()
        else:
            name, words = literal(reader.expect_word(token)) or "", None
            token = reader.token()
            if literal(token) == "{" or (token == "\n" and (token := reader.token_after_newlines()) == ";"):
                raise reader.unexpected(token)
            if literal(token) == "in":
                words = []
                while type(token := reader.token()) is Word:
                    words.append(token)
            loop.slot.node = For(name, None if words is None else tuple(words), NOTHING)
            self._write("for _ in _ ; do ", loop.slot)
        if token in (";", "\n"):
            token = reader.token_after_newlines()
        if (keyword := literal(token)) not in ("do", "{"):
            raise Fault(f"a `{loop.keyword}` with no `do`", loop.start)
        loop.part = keyword

    def _arm(self, case: _Open) -> Token:
        """The patterns of the next arm, or `esac`."""
        reader = self.reader
        case.part, self.needs_command = "case", None
        token = reader.token_after_newlines()
        if token == "":
            return token
        if literal(token) == "esac":
            return self._close("esac")
        patterns = [reader.expect_word(reader.token() if token == "(" else token)]
        while (token := reader.token()) == "|":
            patterns.append(reader.expect_word(reader.token()))
        if token != ")":
            raise reader.unexpected(token)
        case.arm = Slot()
        case.arm.arm = CaseArm(tuple(patterns), NOTHING, False)
        self._write("_ ) ", case.arm)
        return reader.token(COMMAND)

    def _end_part(self, keyword: str) -> Token:
        if self.needs_command or not self.open or keyword not in _ENDS[self.open[-1].part]:
            raise self.reader.unexpected(keyword)
        last = self.open[-1]
        if self.after_command:
            self._write("; ")
        self.after_command, self.stages = False, 1
        if last.arm.arm:
            last.arm.arm = last.arm.arm._replace(falls_through=keyword in (";&", ";;&"))
            self._write(";; ")
        if keyword in _ARM_ENDS:
            return self._arm(last)
        if keyword not in _ENDS:
            return self._close("done" if last.keyword in ("for", "select") else keyword)
        last.part, self.needs_command = keyword, (keyword, self.reader.start)
        self._write(keyword + " ")
        return self.reader.token(COMMAND)

    def _close(self, keyword: str) -> Token:
        closed = self.open.pop()
        self.reader.limits.leave()
        self._write(keyword + " ")
        self.after_command, self.stages = True, closed.stages
        return self._redirects(closed.slot)
