"""Reads commands from the original text, and writes the repair that tree-sitter is given.

The repair holds only keywords, operators and `_`: `if a >f⏎then ! b | c; fi` is `if _ ; then _ && _ ; fi`.
All else waits in a Slot, under its offset in the repair. tree-sitter accepts much that bash does not
(`fi` as a command, an empty `then`), so each token is checked here against what may come next.
"""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax.lowering import NOTHING, Slot, lower, sequence
from cmdguard._analysis.languages.bash.syntax.tokens import (
    ARGUMENT,
    COMMAND,
    DECLARED,
    LATE,
    Token,
    TokenReader,
    literal,
)
from cmdguard._analysis.languages.bash.syntax.tree import (
    Assignment,
    Case,
    CaseArm,
    For,
    Node,
    Simple,
    Test,
    Text,
    Unreadable,
    Word,
)
from cmdguard._analysis.languages.bash.syntax.words import METACHARACTERS
from cmdguard._analysis.parsing import Fault, check_stages
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Protocol

    class Scanner(Protocol):
        def scan(self) -> None: ...

        def complete_commands(self) -> list[Node]:
            """Those that `scan` read, up to its Fault if it raised one."""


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


class Reader(TokenReader):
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
        self.repair: list[str] = []
        self.length = 0
        self.slots: dict[int, Slot] = {}
        self.complete = 0  # The length of the repair of the complete top-level commands.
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
                token = reader.token(COMMAND)
            elif keyword in _CLOSERS:
                token = self._end_part(keyword)
            elif self.after_command:
                raise reader.unexpected(token)
            else:
                token = self._command(token, keyword)

    def complete_commands(self) -> list[Node]:
        repair, slots = "".join(self.repair), self.slots
        if self.complete < self.length:
            repair = repair[: self.complete]
            slots = {offset: slot for offset, slot in slots.items() if offset < self.complete}
        items = lower(repair, slots)
        if items is None:
            start, end = self.reader.place(self.start), self.reader.place(self.reader.position)
            return [Unreadable("commands that tree-sitter does not read", start, end)]
        return items

    def _write(self, text: str, slot: Slot | None = None) -> None:
        if slot:
            self.slots[self.length] = slot
        self.repair.append(text)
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
