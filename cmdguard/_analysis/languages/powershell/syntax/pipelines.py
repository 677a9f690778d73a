"""Commands, their words and redirects, and the pipelines and assignments made of them."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell.syntax.expressions import Expressions
from cmdguard._analysis.languages.powershell.syntax.source import (
    DASHES,
    END,
    ENDS_A_WORD,
    MAX_STAGES,
    NEWLINES,
    QUOTES,
)
from cmdguard._analysis.languages.powershell.syntax.tree import (
    Array,
    Assignment,
    Cast,
    Chain,
    Command,
    Element,
    Evaluated,
    Expression,
    Group,
    Index,
    Member,
    Pipeline,
    Redirect,
    Statement,
    Text,
    Variable,
)
from cmdguard._core.model import LimitExceeded

ENDS_A_PIPELINE = NEWLINES + END + ";)}"
VERBATIM = Text("--%", True)
_ENDS_A_COMMAND = ENDS_A_PIPELINE + "|&"
_ENDS_A_PARAMETER = frozenset(ENDS_A_WORD + QUOTES + ".[:")
_ASSIGNMENTS = ("=", "+=", "*=", "/=", "%=", "??=", *[dash + "=" for dash in DASHES])


class Pipelines(Expressions):
    def pipeline(self) -> Statement:
        start = self.here
        stage = self._stage()
        if isinstance(stage, Evaluated) and not stage.redirects and (operator := self.take(*_ASSIGNMENTS)):
            if not isinstance(stage.expression, Variable | Member | Index | Cast | Array | Group):
                raise self.fault("an assignment to what is not a variable")
            self.skip_lines()
            with self.budget:
                return Assignment(stage.expression, operator, self.statement(), start, self.here)
        first, rest = self._stages(stage), []
        while operator := self.take("&&", "||"):
            self.skip_lines()
            rest.append((operator, self._stages(self._stage())))
        if not self.take("&") and self.peek() not in ENDS_A_PIPELINE:
            raise self.unexpected()
        return Chain(first, tuple(rest)) if rest else first

    def _stages(self, first: Command | Evaluated) -> Pipeline:
        stages = [first]
        while self._take_pipe():
            self.skip_lines()
            if self.at_expression():
                raise self.fault("an expression after a pipe")
            stages.append(self._command())
            if len(stages) > MAX_STAGES:
                raise LimitExceeded(f"more than {MAX_STAGES:,} stages in a pipeline")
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
        self.budget.read_again(self.position - end)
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
        with self.budget:
            while self.skip_blanks() not in _ENDS_A_COMMAND:
                if elements and (redirect := self._redirect()):
                    redirects.append(redirect)
                elif not elements:
                    elements.append(self.word())
                elif elements[-1].value == VERBATIM:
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
        self.budget.count_token()
        value = self.word(commas=True).value if self.take(":") and self.skip_blanks() else None
        return Element(name, value, self.place(start), self.here)

    def word(self, commas: bool = False) -> Element:
        start = self.here
        items = [self._argument()]
        while commas and items[-1] != VERBATIM:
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
        self.budget.count_token()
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
