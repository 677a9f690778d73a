"""zsh's text to bash's tree, by recursive descent.

`ZshReader` reads what differs in tokens and words: a bracket may be part of a word, a brace may be a token
with no blank beside it, and there are `$a[1]:h` and `${(flags)${nested}}`. `_Commands` reads the commands.
Short forms, such as `for x (a b) echo $x`, have no keyword that ends them, so no skeleton is written for
tree-sitter. Each becomes the node of its long form.
"""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax import tree
from cmdguard._analysis.languages.bash.syntax.lowering import NOTHING, sequence
from cmdguard._analysis.languages.bash.syntax.scanner import (
    ARGUMENT,
    COMMAND,
    DECLARED,
    DEFAULT_OPERATORS,
    ELEMENT,
    IN_WORD,
    METACHARACTERS,
    OPERATORS,
    REGEX,
    SPECIAL_PARAMETERS,
    Reader,
    Token,
    literal,
)
from cmdguard._analysis.languages.bash.syntax.tree import (
    Assignment,
    Node,
    Parameter,
    Part,
    Redirect,
    Simple,
    Substitution,
    Text,
    Word,
)
from cmdguard._analysis.parsing import Fault, check_stages

# zsh's own operators, each with the one of bash that has the same effect.
_SAME_AS = {"&!": "&", "&|": "&", ";|": ";;&", ">!": ">", ">>!": ">>", ">>|": ">>"}
_SAME_AS |= dict.fromkeys(("&>!", "&>|", ">&!", ">&|"), "&>")
_SAME_AS |= dict.fromkeys(("&>>!", "&>>|", ">>&", ">>&!", ">>&|"), "&>>")
_IN_WORD = IN_WORD + "{}"
# In zsh `if(a)` is a pattern and an error. It is read as it is meant.
_BEFORE_A_BRACKET = ("!", "if", "elif", "then", "else", "while", "until", "for", "do", "time")
_BEFORE_A_TERM = ("[[", "(", "!", "&&", "||")
_LONGEST_RANGE = 42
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
_ARM_ENDS = (";;", ";&", ";;&")
_CLOSERS = frozenset(("", ")", "}", "then", "elif", "else", "fi", "do", "done", "esac", "end", *_ARM_ENDS))
_OPENERS = frozenset("( () { [[ if while until repeat for foreach select case function".split())
_DECLARERS = frozenset("declare export float integer local private readonly typeset".split())


class ZshReader(Reader):
    operators = OPERATORS | frozenset(_SAME_AS)
    in_braces = False  # Then a `}` ends a word, as in `{echo a}`.

    def scanner(self, closer: str, start: int) -> _Commands:
        return _Commands(self, closer, start)

    def token(self, context: int = ARGUMENT) -> Token:
        character = self.to_token()
        text, start = self.text, self.start
        token: Token
        if character == "(" and (self.take("()") or (context != COMMAND and self.take("( )"))):
            token = "()"
        elif context == COMMAND and character in ("(", "{"):
            self.position += 1
            token = character
        elif character in METACHARACTERS and character != "(" and not self._at_word(character, context):
            token = self._operator(character)
            if token in ("<<", ">>") and text.startswith("(", self.position):  # `>>(a)` is `> >(a)`.
                self.position -= 1
                token = character
            token = _SAME_AS.get(token, token)
        elif context == COMMAND and (keyword := self._keyword_before_bracket()):
            token = self.word([Text(keyword, False)], start)
        else:
            token = self._word(ARGUMENT if context == ELEMENT else context)
        self.start = start
        return token

    def _at_word(self, character: str, context: int) -> bool:
        is_range = character == "<" and self._range_at(self.start)
        return bool(
            is_range or self._at_process_substitution(character) or (context, character) == (REGEX, "|")
        )

    def _keyword_before_bracket(self) -> str:
        end = self.next_of(_IN_WORD, self.position)
        word = self.text[self.position : end]
        if word in _BEFORE_A_BRACKET and self.text.startswith("(", end):
            self.position = end
            return word
        return ""

    def _range_at(self, start: int) -> str:
        """`<1-10>` or `<->`."""
        inside, closer, _ = self.text[start + 1 : start + _LONGEST_RANGE].partition(">")
        return f"<{inside}>" if closer and inside.strip("0123456789") == "-" else ""

    def _is_assignable(self, name: str) -> bool:
        return name.isidentifier() or name.isdigit()

    def _descriptor(self, token: Token) -> str:
        descriptor = super()._descriptor(token)
        return "" if descriptor.isdigit() and len(descriptor) > 1 else descriptor

    def _rest_of_word(self, parts: list[Part], regex: bool = False) -> None:
        """Inside a group, a blank or a `|` is part of the word. A `;` still ends it."""
        text, groups, braces = self.text, 0, 0
        if not parts and not regex and self.take("=("):
            parts.append(self._process_substitution(self.position - 2))
        while True:
            start = self.next_of(_IN_WORD, self.position)
            if start > self.position:
                parts.append(Text(text[self.position : start], False))
            character, following = text[start : start + 1], text[start + 1 : start + 2]
            self.position = start + 1
            if self._quoting(parts, character, start):
                continue
            if character in ("<", ">") and self.take("("):
                parts.append(self._process_substitution(start))
                continue
            if character == "<" and (numbers := self._range_at(start)):
                character, self.position = numbers, start + len(numbers)
            elif character == "(" and (following != ")" or groups or regex):
                self.limits.check_depth(groups := groups + 1)
            elif character == ")" and groups:
                groups -= 1
            elif character == "{" or (character == "}" and braces):
                braces += 1 if character == "{" else -1
            elif character == "}":
                if (
                    self.in_braces
                    and (parts or start > self.start)
                    and following in METACHARACTERS
                    and not groups
                ):
                    break
            elif not character or not (
                (groups and character in " \t|") or (regex and (groups or character == "|"))
            ):
                break
            parts.append(Text(character, False))
        self.position = start

    def conditional(self) -> tuple[Word, ...]:
        """Modules add conditions with any number of operands, so only the brackets are checked."""
        start, depth = self.start, 0
        previous: str | None = "[["
        words: list[Word] = []
        while True:
            is_term = previous in _BEFORE_A_TERM
            while (character := self.to_token()) == "\n":
                self.token()
            if is_term and character == "(":
                self.position += 1
                token: Token = "("
            else:
                token = self.token(REGEX if previous == "=~" else ARGUMENT)
            previous = literal(token)
            if previous == "":
                raise Fault("a `[[` with no `]]`", start)
            if previous == "]]" and not depth and words:
                return tuple(words)
            depth += (token == "(") - (token == ")")
            self.limits.check_depth(depth)
            if depth < 0 or (type(token) is str and token not in ("(", ")", "&&", "||", "<", ">")):
                raise self.unexpected(token)
            words.append(
                self.word([Text(token, False)], self.start) if type(token) is str else self.expect_word(token)
            )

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


class _Commands:
    """One list of commands: a whole text, or the body of a substitution, which `closer` ends.

    `token` is the one that is next to be used, and each method leaves it just past what it read.
    """

    def __init__(self, reader: ZshReader, closer: str, start: int) -> None:
        self.reader = reader
        self.token: Token = ""
        self.keyword: str | None = ""  # The token's text, if that is plain.
        self.end = 0  # Of the token before it.
        self.is_unended = False  # The list that was just read has no separator after its last command.
        self._closer, self._start = closer, start
        self._items: list[Node] = []
        self._has_heredoc = False

    def scan(self) -> None:
        reader = self.reader
        outer, reader.in_braces = reader.in_braces, self._closer == "}"
        try:
            self._advance()
            self._list_into(self._items)
        finally:
            reader.in_braces = outer
        if self.keyword == "" and self._closer:
            raise Fault(f"an unclosed `{reader.text[self._start]}(`", self._start)
        if self.keyword != self._closer:
            del self._items[len(self._items) - self.is_unended :]
            raise reader.unexpected(self.token)
        if reader.heredocs:  # Its body is empty, and the next lines are commands.
            position, reader.position = reader.position, len(reader.text)
            reader.read_heredocs()
            reader.position = position

    def complete_commands(self) -> list[Node]:
        return [*map(_frozen, self._items)] if self._has_heredoc else self._items

    def _list_into(self, items: list[Node]) -> None:
        """Up to a closing keyword, or to a command with no separator after it, as in `if [[ a ]] { b }`."""
        while True:
            self._skip_separators()
            self.is_unended = False
            if self.keyword in _CLOSERS:
                return
            node = self._sublist()
            items.append(tree.Subshell(node, True) if self.token == "&" else node)
            if self.token not in (";", "\n", "&"):
                self.is_unended = True
                return
            self._advance()

    def _sublist(self) -> Node:
        first, rest = self._negatable(), []
        while (operator := self.keyword) in ("&&", "||"):
            self._advance()
            self._skip_separators()
            rest.append((operator, NOTHING if self.keyword in _CLOSERS else self._negatable()))
        return tree.AndOr(first, tuple(rest)) if rest else first

    def _negatable(self) -> Node:
        is_negated = is_coprocess = False
        while (keyword := self.keyword) in ("!", "coproc"):
            is_negated, is_coprocess = is_negated ^ (keyword == "!"), is_coprocess or keyword == "coproc"
            self._advance()
        node = self._pipeline()
        node = tree.Subshell(node, True) if is_coprocess else node
        return tree.Not(node) if is_negated else node

    def _pipeline(self) -> Node:
        stages = [self._command()]
        while self.token in ("|", "|&"):
            check_stages(len(stages) + 1)
            pipe = self.token, self.reader.start
            self._advance()
            self._skip_separators()
            if self.keyword == "":
                raise Fault(f"a `{pipe[0]}` with no command after it", pipe[1])
            stages[-1] = self._piped(stages[-1], "1")
            stages.append(self._piped(self._command(), "0"))
        return tree.Pipeline(tuple(stages)) if stages[1:] else stages[0]

    def _piped(self, stage: Node, descriptor: str) -> Node:
        """In zsh, `a >file | b` writes to both, and `a | b <file` reads both."""
        if not isinstance(stage, Simple | tree.Redirected) or not stage.redirects:
            return stage
        if isinstance(stage.redirects, list):
            stage.redirects.append(Redirect(descriptor, "|", stage.redirects[-1].target))
            return stage
        return stage._replace(
            redirects=(*stage.redirects, Redirect(descriptor, "|", stage.redirects[-1].target))
        )

    def _command(self) -> Node:
        start = self.reader.start
        while self.keyword == "nocorrect":
            self._advance()
        redirects: list[Redirect] = []
        self._redirects(redirects)
        if self.keyword == "time":
            node = self._timed()
        elif (compound := self._compound()) is None:
            return self._simple(start, redirects)
        else:
            node = compound
        self._redirects(redirects)
        return tree.Redirected(node, self._kept(redirects)) if redirects else node

    def _timed(self) -> Node:
        self.reader.limits.enter()
        self._advance()
        if self.keyword == "-p":  # As bash means it.
            self._advance()
        node = NOTHING if self.keyword in _CLOSERS or self.token in (";", "\n") else self._negatable()
        self.reader.limits.leave()
        return node

    def _redirects(self, redirects: list[Redirect]) -> None:
        while self.reader.redirect(self.token, redirects):
            self._advance()

    def _kept(self, redirects: list[Redirect]) -> tuple[Redirect, ...]:
        """A heredoc's body is put into the list when its line ends. Until `_frozen`, the node holds that."""
        if any(redirect.operator in ("<<", "<<-") for redirect in redirects):
            self._has_heredoc = True
            return redirects  # type: ignore[return-value]
        return tuple(redirects)

    def _simple(self, start: int, redirects: list[Redirect]) -> Node:
        reader, context = self.reader, COMMAND
        assignments: list[Assignment] = []
        words: list[Word] = []
        if (self.keyword in _CLOSERS or self.keyword == "!") and not redirects:
            raise reader.unexpected(self.token)
        while True:
            token: Token = self.token
            if type(token) is Assignment:
                assignments.append(token)
            elif reader.redirect(token, redirects):
                pass
            elif type(token) is not Word or (self.keyword == "}" and reader.in_braces):
                break
            elif words or self.keyword != "nocorrect":
                if not words:
                    context = DECLARED if self.keyword in _DECLARERS else ARGUMENT
                words.append(token)
            self._advance(context)
        if token == "()" and words and not assignments:
            return self._function(words, start)
        if not (words or assignments or redirects):
            raise reader.unexpected(token)
        place = reader.place(start), reader.place(self.end)
        return Simple(tuple(assignments), tuple(words), self._kept(redirects), *place)

    def _arguments(self, redirects: list[Redirect]) -> list[Word]:
        words: list[Word] = []
        while True:
            if not self.reader.redirect(self.token, redirects):
                if type(self.token) is not Word or self.keyword == "}":
                    return words
                words.append(self.token)
            self._advance(ARGUMENT)

    def _function(self, names: list[Word], start: int) -> Node:
        """At the `()` or the body. One with no name runs at once, with the words after it as arguments."""
        reader = self.reader
        reader.limits.enter()
        if self.token == "()":
            self._advance()
        self._skip_separators()
        redirects: list[Redirect] = []
        arguments: list[Word] = []
        if self.token == "{" and not names:
            body = self._braces(ARGUMENT)
            arguments = self._arguments(redirects)
        else:
            body = self._command()
        reader.limits.leave()
        place = reader.place(start), reader.place(self.end)

        def call(*texts: str) -> Simple:
            words = (*(Word((Text(text, True),), *place) for text in texts), *arguments)
            return Simple((), words, self._kept(redirects), *place)

        if not names:
            name = f"(anonymous {place[0]})"
            return tree.Sequence((tree.Function(name, body), call(name)))
        items: list[Node] = []
        for word in names:
            name = "".join(part.text if isinstance(part, Text) else "$" for part in word.parts)
            items.append(tree.Function(name, body))
            if name == "zshexit" or (name.startswith("TRAP") and name.isalnum()):
                items.append(call("trap", name, "ERR" if name.endswith("ERR") else "EXIT"))
        return sequence(items)

    def _advance(self, context: int = COMMAND) -> None:
        self.end = self.reader.position
        self.token = self.reader.token(context)
        self.keyword = literal(self.token)

    def _skip_separators(self, context: int = COMMAND) -> None:
        while self.token in (";", "\n"):
            self._advance(context)

    def _compound(self) -> Node | None:
        reader, keyword, start = self.reader, self.keyword, self.reader.start
        if keyword not in _OPENERS:
            return None
        if keyword == "[[":
            return self._test(reader.conditional(), False, start)
        if keyword == "(" and (expression := reader.arithmetic()):
            return self._test((expression,), True, start)
        if keyword in ("()", "function"):
            return self._function(self._function_names() if keyword == "function" else [], start)
        reader.limits.enter()
        node: Node
        if keyword == "(":
            node = tree.Subshell(self._enclosed(")"))
        elif keyword == "{":
            node = self._group()
        elif keyword == "if":
            node = self._if()
        elif keyword == "case":
            node = self._case()
        elif keyword in ("for", "foreach", "select"):
            node = self._for()
        else:
            node = self._while()
        reader.limits.leave()
        return node

    def _list(self) -> Node:
        """The commands after the present token."""
        items: list[Node] = []
        self._advance()
        self._list_into(items)
        return sequence(items)

    def _expect(self, closer: str, opener: str | None, start: int) -> None:
        if self.keyword == "":
            article = "an" if opener in ("if", "until") else "a"
            raise Fault(f"{article} `{opener}` with no `{closer}`", start)
        if self.keyword != closer:
            raise self.reader.unexpected(self.token)

    def _enclosed(self, closer: str, context: int = COMMAND) -> Node:
        reader = self.reader
        opener, start, outer = self.keyword, reader.start, reader.in_braces
        reader.in_braces |= closer == "}"
        body = self._list()
        self._expect(closer, opener, start)
        reader.in_braces = outer
        self._advance(context)
        return body

    def _braces(self, context: int = COMMAND) -> Node:
        body = self._enclosed("}", context)
        return body if isinstance(body, tree.Sequence) else tree.Sequence((body,))

    def _group(self) -> Node:
        body = self._braces()
        if self.keyword != "always":
            return body
        start = self.reader.start
        self._advance()
        self._skip_separators()
        self._expect("{", "always", start)
        return tree.Always(body, self._braces())

    def _test(self, words: tuple[Word, ...], arithmetic: bool, start: int) -> tree.Test:
        test = tree.Test(words, arithmetic, self.reader.place(start), self.reader.place(self.reader.position))
        self._advance()
        return test

    def _function_names(self) -> list[Word]:
        names = []
        self._advance()
        while type(self.token) is Word:
            if self.keyword not in ("-T", "--"):
                names.append(self.token)
            self._advance()
        if self.token == "(" and self.reader.take(" )"):
            self.token = "()"
        return names

    def _if(self) -> Node:
        start = self.reader.start
        branches: list[tuple[Node, Node]] = []
        while True:
            condition = self._list()
            is_braced = self.token == "{"
            if self.keyword in _CLOSERS:
                self._expect("then", "if", start)
                branches.append((condition, self._list()))
            elif is_braced:
                branches.append((condition, self._braces()))
            else:
                return tree.If((*branches, (condition, self._sublist())), None)
            if self.keyword != "elif":
                break
        otherwise = None
        if self.keyword == "else":
            self._advance()
            self._skip_separators()
            if is_braced and self.token == "{":
                return tree.If(tuple(branches), self._braces())
            items: list[Node] = []
            self._list_into(items)
            otherwise, is_braced = sequence(items), False
        if not is_braced:
            self._expect("fi", "if", start)
            self._advance()
        return tree.If(tuple(branches), otherwise)

    def _while(self) -> Node:
        reader, keyword, start = self.reader, self.keyword, self.reader.start
        if keyword == "repeat":
            self._advance(ARGUMENT)
            count = reader.expect_word(self.token)
            condition: Node = self._test(
                (count._replace(parts=(*count.parts, Text(" > _++", False))),), True, start
            )
        else:
            condition = self._list()
        return tree.While(tree.Not(condition) if keyword == "until" else condition, self._body())

    def _body(self) -> Node:
        self._skip_separators()
        if self.keyword == "do":
            return self._enclosed("done")
        if self.token == "{":
            return self._braces()
        return NOTHING if self.keyword in _CLOSERS else self._sublist()

    def _for(self) -> Node:
        reader, keyword = self.reader, self.keyword
        self._advance()
        start = reader.start
        if self.token == "(" and (expression := reader.arithmetic()):
            if sum(part.text.count(";") for part in expression.parts if isinstance(part, Text)) != 2:
                raise Fault("a `for ((` without three expressions", start)
            return tree.While(self._test((expression,), True, start), self._body())
        names: list[str] = []
        while not names or (type(self.token) is Word and self.keyword not in ("in", "do")):
            if not (self.keyword and self.keyword.replace("_", "a").isalnum()):
                raise reader.unexpected(self.token)
            names.append(self.keyword)
            self._advance()
        while self.token == "\n":
            self._advance()
        words = self._for_words()
        if keyword == "foreach" and self.keyword != "do":
            items: list[Node] = []
            self._list_into(items)
            self._expect("end", keyword, start)
            self._advance()
            return tree.For(" ".join(names), words, sequence(items))
        return tree.For(" ".join(names), words, self._body())

    def _for_words(self) -> tuple[Word, ...] | None:
        opener, words = self.keyword, []
        if opener not in ("in", "(", "()"):
            return None
        while opener != "()":
            self._advance(ARGUMENT)
            if type(self.token) is Word:
                words.append(self.token)
            elif self.token in ((")",) if opener == "(" else (";", "\n")):
                break
            elif self.token not in (";", "\n"):
                raise self.reader.unexpected(self.token)
        self._advance()
        self._skip_separators()
        return tuple(words)

    def _case(self) -> Node:
        reader, start = self.reader, self.reader.start
        self._advance(ARGUMENT)
        subject = reader.expect_word(self.token)
        self._advance()
        self._skip_separators()
        if self.token != "{":
            self._expect("in", "case", start)
        closer, outer = "}" if self.token == "{" else "esac", reader.in_braces
        reader.in_braces |= closer == "}"
        arms = []
        while (patterns := self._patterns(closer)) is not None:
            arms.append(tree.CaseArm(patterns, self._list(), self.token in _ARM_ENDS[1:]))
            if self.token not in _ARM_ENDS:
                break
        self._expect(closer, "case", start)
        reader.in_braces = outer
        self._advance()
        return tree.Case(subject, tuple(arms))

    def _patterns(self, closer: str) -> tuple[Word, ...] | None:
        """Up to an arm's `)`; None at the end of the `case`. A `(` may start a group: `(a|b)c)`."""
        reader = self.reader
        while (first := reader.to_token()) in (";", "\n"):
            reader.token()
        if first == "(" and reader.may_guess():
            start = reader.position
            reader.position += 1
            self._advance(ARGUMENT)
            patterns = self._alternatives()
            end = reader.position
            is_whole = reader.peek() in " \t\n;" and reader.to_token() not in ("|", ")")
            if patterns is not None and is_whole:
                reader.position = end
                return patterns
            reader.take_back_guess(start)
        self._advance(ARGUMENT)
        if self.keyword in (closer, ""):
            return None
        if first == "(" and type(self.token) is Word and reader.to_token() not in ("|", ")"):
            return (self.token,)  # It has a blank in it, which only a group can hold.
        if (patterns := self._alternatives()) is None:
            raise reader.unexpected(self.token)
        return patterns

    def _alternatives(self) -> tuple[Word, ...] | None:
        patterns = []
        while True:
            if type(self.token) is Word:
                patterns.append(self.token)
                self._advance(ARGUMENT)
            else:
                patterns.append(Word((Text("", True),), 0, 0))
            if self.token not in ("|", "||"):
                return tuple(patterns) if self.token == ")" else None
            self._advance(ARGUMENT)


def _frozen(node: Node) -> Node:
    """The tree with tuples for its lists. The commands inside its words have had their own turn."""

    def frozen(item: object) -> object:
        if not isinstance(item, tuple | list) or isinstance(item, Word):
            return item
        return tuple.__new__(tuple if isinstance(item, list) else type(item), map(frozen, item))

    whole = frozen(node)
    assert isinstance(whole, Node)
    return whole
