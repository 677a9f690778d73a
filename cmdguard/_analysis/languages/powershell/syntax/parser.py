"""PowerShell's grammar, from a whole script down to its words. The tree's nodes are in `tree.py`."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell.syntax.cursor import (
    BLANKS,
    DASHES,
    DOUBLE_QUOTES,
    ENDS_A_WORD,
    NEWLINES,
    QUOTES,
    SINGLE_QUOTES,
    Cursor,
)
from cmdguard._analysis.languages.powershell.syntax.tree import (
    Array,
    Assignment,
    Binary,
    Block,
    Cast,
    Chain,
    Command,
    Declared,
    Definition,
    Element,
    Evaluated,
    Expression,
    ForEach,
    Function,
    Group,
    Hashtable,
    If,
    Index,
    Interpolated,
    Jump,
    Loop,
    Member,
    Number,
    Pipeline,
    Redirect,
    ScriptBlock,
    Statement,
    Switch,
    Ternary,
    Text,
    Try,
    TypeName,
    Unary,
    Unreadable,
    Variable,
)
from cmdguard._analysis.parsing import END, Fault, check_stages
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

_NAMED_BLOCKS = ("dynamicparam", "begin", "process", "end", "clean")
_ENDS_A_PIPELINE = NEWLINES + END + ";)}"
_VERBATIM = Text("--%", True)
_ENDS_A_COMMAND = _ENDS_A_PIPELINE + "|&"
_ENDS_A_PARAMETER = frozenset(ENDS_A_WORD + QUOTES + ".[:")
_ASSIGNMENTS = ("=", "+=", "*=", "/=", "%=", "??=", *[dash + "=" for dash in DASHES])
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
_ESCAPES = dict(zip("0abefnrtv", "\0\a\b\x1b\f\n\r\t\v", strict=True))
_IN_SINGLE_QUOTES = frozenset(SINGLE_QUOTES + END)
_IN_DOUBLE_QUOTES = frozenset(DOUBLE_QUOTES + "`$" + END)
_IN_HERE_STRING = frozenset(NEWLINES + "`$" + END)
_IN_SUBEXPRESSION = frozenset(DOUBLE_QUOTES + "`()" + END)
_IN_BARE_WORD = frozenset(ENDS_A_WORD + QUOTES + "`$")
_Parts = list[str | Expression]


class Parser(Cursor):
    # Statements and script blocks.

    def script(self) -> ScriptBlock:
        """After an error, reading goes on at the next line."""
        found: list[Statement] = []
        parameters: tuple[Declared, ...] = ()
        while True:
            try:
                if not found:
                    found += self._usings()
                    parameters = self._param_block()
                    if self._at_named_block():
                        return self._named_blocks(parameters, END, 0)
                while self.skip_lines(";") != END:
                    found.append(self.statement())
                return ScriptBlock(parameters, tuple(found), None, (), 0, self.length)
            except Fault as fault:
                self.limits.count_token()
                self.position = min(self.position, self.length)
                self.take_until(NEWLINES + END)
                found.append(Unreadable(fault.problem, fault.position, self.position))

    def script_block(self) -> ScriptBlock:
        self.skip_lines()
        start = self.here
        self.expect("{")
        parameters = self._param_block()
        if self._at_named_block():
            return self._named_blocks(parameters, "}", start)
        return ScriptBlock(parameters, self.statements("}"), None, (), start, self.here)

    def statements(self, closer: str) -> Block:
        found = []
        with self.limits:
            while self.skip_lines(";") != closer:
                if self.peek() == END:
                    raise self.fault(f"a missing `{closer}`")
                found.append(self.statement())
        self.position += 1
        return tuple(found)

    def statement(self) -> Statement:
        if self.peek() == ":" and self.peek(1).isalpha():
            start = self.position
            self.position += 1
            self.take_name()
            if not (self.skip_lines() and self.next_keyword() in ("for", "foreach", "while", "do", "switch")):
                self.position = start
        keyword = self.next_keyword()
        if keyword not in _READERS:
            return self.pipeline()
        self.limits.count_token()
        self.position += len(keyword)
        return _READERS[keyword](self, keyword)

    def _block(self) -> Block:
        self.expect("{")
        return self.statements("}")

    def _condition(self) -> Statement:
        self.expect("(")
        self.skip_lines()
        condition = self.pipeline()
        self.expect(")")
        return condition

    def _usings(self) -> list[Statement]:
        found = []
        while self.skip_lines(";") and self.next_keyword() == "using":
            found.append(self.statement())
        return found

    def _param_block(self) -> tuple[Declared, ...]:
        start = self.position
        while self.skip_lines() == "[":
            self.type_name()
        if self.take_keyword("param") and self.skip_lines() == "(":
            return self._parameters()
        self.limits.read_again(self.position - start)
        self.position = start
        return ()

    def _parameters(self) -> tuple[Declared, ...]:
        self.expect("(")
        found: list[Declared] = []
        while self.skip_lines() != ")":
            if found:
                self.expect(",")
            attributes = []
            while self.skip_lines() == "[":
                attributes.append(self.type_name())
            if not self.at_variable():
                raise self.unexpected()
            self.limits.count_token()
            name = self.variable().name
            default = self.expression(commas=False) if self.skip_lines() and self.take("=") else None
            found.append(Declared(name, tuple(attributes), default))
        self.position += 1
        return tuple(found)

    def _at_named_block(self) -> bool:
        self.skip_lines(";")
        return self.next_keyword() in _NAMED_BLOCKS

    def _named_blocks(self, parameters: tuple[Declared, ...], closer: str, start: int) -> ScriptBlock:
        blocks = {}
        while self._at_named_block():
            name = self.take_keyword(*_NAMED_BLOCKS)
            if name in blocks:
                raise self.fault(f"a second `{name}` block")
            blocks[name] = self._block()
        if not self.take(closer):
            raise self.unexpected()
        first = blocks.get("dynamicparam", ()) + blocks.get("begin", ())
        last = blocks.get("end", ()) + blocks.get("clean", ())
        return ScriptBlock(parameters, first, blocks.get("process"), last, start, min(self.here, self.length))

    def _if(self, keyword: str) -> If:
        clauses = []
        while keyword in ("if", "elseif"):
            clauses.append((self._condition(), self._block()))
            keyword = self.take_keyword("elseif", "else")
        return If(tuple(clauses), self._block() if keyword else ())

    def _while(self, keyword: str) -> Loop:
        return Loop(keyword, (), (self._condition(),), self._block(), ())

    def _do(self, keyword: str) -> Loop:
        body = self._block()
        if not self.take_keyword("while", "until"):
            raise self.fault("a `do` without `while` or `until`")
        return Loop(keyword, (), (self._condition(),), body, ())

    def _for(self, keyword: str) -> Loop:
        self.expect("(")
        parts: list[Block] = []
        for _ in range(3):
            parts.append(() if self.skip_lines() in ";)" else (self.pipeline(),))
            self.take(";")
        self.expect(")")
        return Loop(keyword, parts[0], parts[1], self._block(), parts[2])

    def _foreach(self, _: str) -> ForEach:
        self.expect("(")
        if not (self.skip_lines() and self.at_variable()):
            raise self.unexpected()
        name = self.variable().name
        self.skip_lines()
        if self.take_name().lower() != "in":
            raise self.fault("a `foreach` without `in`")
        self.skip_lines()
        items = self.pipeline()
        self.expect(")")
        return ForEach(name, items, self._block())

    def _switch(self, _: str) -> Switch:
        options, subject = [], None
        while self.skip_lines() in DASHES:
            options.append(self.take_until(ENDS_A_WORD)[1:].lower())
            if "file".startswith(options[-1]) and self.skip_lines():
                subject = self._statement_of(self.word().value)
        condition = subject or self._condition()
        self.expect("{")
        clauses = []
        with self.limits:
            while self.skip_lines(";") != "}":
                pattern = self.word().value
                assert pattern is not None
                clauses.append((pattern, self._block()))
        self.position += 1
        return Switch(tuple(options), condition, tuple(clauses))

    def _statement_of(self, expression: Expression | None) -> Statement:
        assert expression is not None
        return Pipeline((Evaluated(expression, (), self.here, self.here),))

    def _try(self, _: str) -> Try:
        body, handlers = self._block(), []
        while self.take_keyword("catch"):
            while self.skip_lines(",") == "[":
                self.type_name()
            handlers.append(self._block())
        if self.take_keyword("finally"):
            return Try(body, tuple(handlers), self._block())
        if not handlers:
            raise self.fault("a `try` without `catch` or `finally`")
        return Try(body, tuple(handlers), ())

    def _function(self, keyword: str) -> Function:
        self.skip_lines()
        if not (name := self.take_until(ENDS_A_WORD)):
            raise self.fault("a function with no name")
        parameters = self._parameters() if self.skip_lines() == "(" else ()
        block = self.script_block()
        if keyword == "filter" and block.process is None:
            block = block._replace(body=(), process=block.body)
        return Function(name, block._replace(parameters=parameters or block.parameters))

    def _jump(self, keyword: str) -> Jump:
        if self.skip_blanks() in _ENDS_A_PIPELINE:
            return Jump(keyword, None)
        if keyword in ("break", "continue"):
            return Jump(keyword, self._statement_of(self.word().value))
        return Jump(keyword, self.pipeline())

    def _using(self, keyword: str) -> Definition:
        while self.skip_blanks() not in _ENDS_A_PIPELINE:
            self.word(commas=True)
        return Definition(keyword, ())

    def _headed_block(self, keyword: str) -> Definition:
        """`trap [type] { }` and `data name { }`."""
        self.take_until("{" + END)
        return Definition(keyword, self._block())

    def _class(self, keyword: str) -> Definition:
        """A `class` or an `enum`. Of each member only the code is kept: a method's body, a field's value."""
        self.take_until("{;" + END)
        self.expect("{")
        found: list[Statement] = []
        with self.limits:
            while (character := self.skip_lines(";")) != "}":
                self.limits.count_token()
                if character == "[":
                    self.type_name()
                elif self.at_variable():
                    self.variable()
                elif self.take("="):
                    found.append(self._statement_of(self.expression()))
                elif character == "(":
                    parameters = self._parameters()
                    if self.skip_lines() and self.take(":") and self.skip_lines() and self.take_name():
                        self.take_until("{" + END)  # The call of a base class's constructor.
                    found.append(Function("", self.script_block()._replace(parameters=parameters)))
                elif not self.take_name():
                    raise self.unexpected()
        self.position += 1
        return Definition(keyword, tuple(found))

    def _reserved(self, keyword: str) -> Statement:
        raise self.fault(f"the reserved word `{keyword}`")

    # Pipelines, commands and their words.

    def pipeline(self) -> Statement:
        start = self.here
        stage = self._stage()
        if isinstance(stage, Evaluated) and not stage.redirects and (operator := self.take(*_ASSIGNMENTS)):
            if not isinstance(stage.expression, Variable | Member | Index | Cast | Array | Group):
                raise self.fault("an assignment to what is not a variable")
            self.skip_lines()
            with self.limits:
                return Assignment(stage.expression, operator, self.statement(), start, self.here)
        first, rest = self._stages(stage), []
        while operator := self.take("&&", "||"):
            self.skip_lines()
            rest.append((operator, self._stages(self._stage())))
        if not self.take("&") and self.peek() not in _ENDS_A_PIPELINE:
            raise self.unexpected()
        return Chain(first, tuple(rest)) if rest else first

    def _stages(self, first: Command | Evaluated) -> Pipeline:
        stages = [first]
        while self._take_pipe():
            self.skip_lines()
            if self.at_expression():
                raise self.fault("an expression after a pipe")
            stages.append(self._command())
            check_stages(len(stages))
        return Pipeline(tuple(stages))

    def _take_pipe(self) -> bool:
        """A pipe may also start the next line, or the first after lines of comments."""
        end = self.position
        while self.take("\r\n", "\n", "\r"):
            start = self.position
            if self.skip_blanks() in NEWLINES and "#" not in self.text[start : self.position]:
                break
        if not self.at("||") and self.take("|"):
            return True
        self.limits.read_again(self.position - end)
        self.position = end
        return False

    def _stage(self) -> Command | Evaluated:
        if not self.at_expression():
            return self._command()
        start = self.here
        expression = self.expression()
        end, redirects = self.here, []
        while self.skip_blanks() and (redirect := self._redirect()):
            redirects.append(redirect)
            end = self.here
        return Evaluated(expression, tuple(redirects), start, end)

    def _command(self) -> Command:
        start = end = self.here
        is_dot = self.peek() == "." and self.peek(1) in ENDS_A_WORD + QUOTES + "$"
        operator = self.take("&", ".") if is_dot or (self.at("&") and not self.at("&&")) else ""
        elements: list[Element] = []
        redirects = []
        with self.limits:
            while self.skip_blanks() not in _ENDS_A_COMMAND:
                if elements and (redirect := self._redirect()):
                    redirects.append(redirect)
                elif not elements:
                    elements.append(self.word())
                elif elements[-1].value == _VERBATIM:
                    elements.append(self._verbatim())
                else:
                    elements.append(self._parameter() or self.word(commas=True))
                end = self.here
        if not elements:
            raise self.unexpected()
        return Command(operator, tuple(elements), tuple(redirects), start, end)

    def _verbatim(self) -> Element:
        start, quoted = self.position, False
        while self.peek() not in NEWLINES + END and (quoted or not self.at("|", "&&")):
            quoted ^= self.peek() == '"'
            self.position += 1
        return Element("", Text(self.text[start : self.position], True), self.place(start), self.here)

    def _parameter(self) -> Element | None:
        start = self.position
        if self.peek() not in DASHES or not (self.peek(1).isalpha() or self.peek(1) in "_?"):
            return None
        name = self.take_until(_ENDS_A_PARAMETER)[1:]
        if self.peek() in QUOTES:
            self.position = start
            return None
        self.limits.count_token()
        value = self.word(commas=True).value if self.take(":") and self.skip_blanks() else None
        return Element(name, value, self.place(start), self.here)

    def word(self, commas: bool = False) -> Element:
        start = self.here
        items = [self._argument()]
        while commas and items[-1] != _VERBATIM:
            end = self.position
            if self.skip_blanks() != ",":
                self.position = end
                break
            self.position += 1
            self.skip_lines()
            items.append(self._argument())
        return Element("", items[0] if len(items) == 1 else Array(tuple(items)), start, self.here)

    def _argument(self) -> Expression:
        """A word that starts with a quote ends at the closing one: `"a"b` is two words."""
        start, character = self.position, self.peek()
        if character in _ENDS_A_COMMAND + ",<":
            raise self.unexpected()
        if self.at_variable() and not self.at("@{"):
            self.variable()
            is_whole, self.position = self.peek() in ENDS_A_WORD + ".[=" or self.at("::"), start
            if is_whole:
                return self.value(in_command=True)
        elif character == "]" or (character == "." and self.peek(1) in QUOTES + "$"):
            return Text(self.take(character), True)  # So `.$name` is the current folder, and a second word.
        elif character in QUOTES + "({@" or self.at("$("):
            return self.value(in_command=True)
        self.limits.count_token()
        return self.bare_word()

    def _redirect(self) -> Redirect | None:
        stream = self.peek() if self.peek() in "123456*" and self.peek(1) == ">" else ""
        if self.peek(len(stream)) != ">":
            return None
        self.position += len(stream) + 1
        if stream and self.take("&1", "&2"):
            return Redirect(stream, False, None)
        append = bool(self.take(">"))
        self.skip_blanks()
        return Redirect(stream or "1", append, self.word())

    # Expressions: values, members, casts and operators.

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
        with self.limits:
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
            with self.limits:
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
            with self.limits:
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
        self.limits.count_token()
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
        with self.limits:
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
            self.limits.count_token()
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

    # Strings, variables and bare words. The escape is a backtick: a backslash escapes nothing.

    def at_variable(self) -> bool:
        follower = self.peek(1)
        return self.peek() in "$@" and (follower.isalnum() or follower in "_?:^${")

    def variable(self) -> Variable:
        start, splatted = self.position, self.peek() == "@"
        self.position += 1
        if self.take("{"):
            name = ""
            while not self.take("}"):
                if self.peek() in "{" + END:
                    raise self.fault("an unclosed `${`", start)
                name += self._escape() if self.peek() == "`" else self.take_until("{}`" + END)
        elif not (name := self.take("$", "?", "^")):
            self.take(":")
            self.take_name("_?")
            while self.peek() == ":" and self.peek(1) != ":":
                self.position += 1
                self.take_name("_?")
            name = self.text[start + 1 : self.position]
        if not name or name.find(":") == len(name) - 1 > 0:
            raise self.fault("a variable with no name", start)
        return Variable(name, splatted)

    def string(self) -> Expression:
        parts: _Parts = []
        self._quoted(parts)
        return _joined(parts, bare=False)

    def bare_word(self) -> Expression:
        """A command's word that starts with no quote. Quotes and variables inside it still count."""
        parts: _Parts = []
        while True:
            parts.append(self.take_until(_IN_BARE_WORD))
            if self.peek() in ENDS_A_WORD:
                return _joined(parts, bare=True)
            if self.peek() in QUOTES:
                self._quoted(parts)
            else:
                parts.append(self._expansion())

    def here_string(self) -> Expression:
        start, expands = self.position, self.peek(1) in DOUBLE_QUOTES
        closers = [quote + "@" for quote in (DOUBLE_QUOTES if expands else SINGLE_QUOTES)]
        self.position += 2
        while self.peek() in BLANKS:
            self.position += 1
        if not self.take("\r\n", "\n", "\r"):
            raise self.fault("text after the start of a here-string", start)
        parts: _Parts = []
        newline = ""
        while not self.take(*closers):
            parts.append(newline)
            while not (newline := self.take("\r\n", "\n", "\r")):
                if self.peek() == END:
                    raise self.fault("an unclosed here-string", start)
                if not expands:
                    parts.append(self.take_until(NEWLINES + END))
                else:
                    parts.append(self.take_until(_IN_HERE_STRING) or self._expansion(in_here_string=True))
        return _joined(parts, bare=False)

    def _quoted(self, parts: _Parts) -> None:
        start = self.position
        is_single = self.peek() in SINGLE_QUOTES
        quotes = SINGLE_QUOTES if is_single else DOUBLE_QUOTES
        self.position += 1
        while True:
            parts.append(self.take_until(_IN_SINGLE_QUOTES if is_single else _IN_DOUBLE_QUOTES))
            if self.peek() == END:
                raise self.fault("an unclosed quote", start)
            if self.peek() not in quotes:
                parts.append(self._expansion())
            elif self.peek(1) in quotes:
                parts.append(self.peek(1))
                self.position += 2
            else:
                self.position += 1
                return

    def _expansion(self, in_here_string: bool = False) -> str | Expression:
        if self.peek() == "`":
            return self._escape()
        if self.peek(1) == "(":
            return self._subexpression(in_here_string)
        if not self.at_variable():
            return self.take("$")
        self.limits.count_token()
        return self.variable()

    def _escape(self) -> str:
        character = self.peek(1)
        if character == END:
            return self.take("`")
        self.position += 2
        if character != "u":
            return _ESCAPES.get(character, character)
        digits = self.take_name("") if self.take("{") else ""
        is_hex = 0 < len(digits) <= 6 and not digits.strip("0123456789abcdefABCDEF")
        if not (is_hex and self.take("}") and int(digits, 16) <= 0x10FFFF):
            raise self.fault("a malformed Unicode escape")
        return chr(int(digits, 16))

    def _subexpression(self, in_here_string: bool) -> Group:
        """Inside a string, PowerShell finds the end of `$(` by counting brackets, even quoted ones.

        It then reads what is between them, less the character that escapes each double quote.
        """
        start = self.position
        self.position += 2
        pieces: list[str] = []
        cuts: list[int] = []
        depth = 1
        while depth:
            pieces.append(self.take_until(_IN_SUBEXPRESSION))
            character = self.peek()
            if character == END:
                raise self.fault("an unclosed `$(`", start)
            if character in "()":
                depth += 1 if character == "(" else -1
            elif self.peek(1) in DOUBLE_QUOTES and not in_here_string:
                cuts.append(self.position - start - 2 - len(cuts))
                self.position += 1
            pieces.append(self.peek())
            self.position += 1
        self.limits.read_again(self.position - start)

        def place(position: int) -> int:
            if not cuts:
                return self.place(start + 2 + position)
            from bisect import bisect_left

            return self.place(start + 2 + position + bisect_left(cuts, position))

        inner = Parser("".join(pieces[:-1]), self.limits, place)
        return Group("$(", inner.statements(END), self.place(start), self.here)


def _joined(parts: _Parts, bare: bool) -> Expression:
    found: list[Expression] = []
    texts: list[str] = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
        else:
            found += (Text("".join(texts)), part)
            texts = []
    if not found:
        return Text("".join(texts), bare)
    return Interpolated((*found, Text("".join(texts))))


_READERS: dict[str, Callable[[Parser, str], Statement]] = {
    "if": Parser._if,
    "while": Parser._while,
    "do": Parser._do,
    "for": Parser._for,
    "foreach": Parser._foreach,
    "switch": Parser._switch,
    "try": Parser._try,
    "using": Parser._using,
    **dict.fromkeys(("function", "filter", "workflow"), Parser._function),
    **dict.fromkeys(("return", "exit", "throw", "break", "continue"), Parser._jump),
    **dict.fromkeys(("trap", "data"), Parser._headed_block),
    **dict.fromkeys(("class", "enum"), Parser._class),
    **dict.fromkeys(("from", "define", "var"), Parser._reserved),
}
