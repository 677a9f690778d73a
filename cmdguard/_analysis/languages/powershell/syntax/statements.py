"""Statements, script blocks and whole scripts."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell.syntax.pipelines import ENDS_A_PIPELINE, Pipelines
from cmdguard._analysis.languages.powershell.syntax.source import DASHES, END, ENDS_A_WORD, NEWLINES, Fault
from cmdguard._analysis.languages.powershell.syntax.tree import (
    Block,
    Declared,
    Definition,
    Evaluated,
    Expression,
    ForEach,
    Function,
    If,
    Jump,
    Loop,
    Pipeline,
    ScriptBlock,
    Statement,
    Switch,
    Try,
    Unreadable,
)
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

_NAMED_BLOCKS = ("dynamicparam", "begin", "process", "end", "clean")


class Statements(Pipelines):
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
                self.budget.count_token()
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
        with self.budget:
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
        self.budget.count_token()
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
        self.budget.read_again(self.position - start)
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
            self.budget.count_token()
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
        with self.budget:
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
        if self.skip_blanks() in ENDS_A_PIPELINE:
            return Jump(keyword, None)
        if keyword in ("break", "continue"):
            return Jump(keyword, self._statement_of(self.word().value))
        return Jump(keyword, self.pipeline())

    def _using(self, keyword: str) -> Definition:
        while self.skip_blanks() not in ENDS_A_PIPELINE:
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
        with self.budget:
            while (character := self.skip_lines(";")) != "}":
                self.budget.count_token()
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


_READERS: dict[str, Callable[[Statements, str], Statement]] = {
    "if": Statements._if,
    "while": Statements._while,
    "do": Statements._do,
    "for": Statements._for,
    "foreach": Statements._foreach,
    "switch": Statements._switch,
    "try": Statements._try,
    "using": Statements._using,
    **dict.fromkeys(("function", "filter", "workflow"), Statements._function),
    **dict.fromkeys(("return", "exit", "throw", "break", "continue"), Statements._jump),
    **dict.fromkeys(("trap", "data"), Statements._headed_block),
    **dict.fromkeys(("class", "enum"), Statements._class),
    **dict.fromkeys(("from", "define", "var"), Statements._reserved),
}
