"""cmd's text to a tree. A command's words stay text, since variables are expanded before they are split."""

from __future__ import annotations

from cmdguard._analysis.parsing import END, Fault, PaddedText, ParseLimits, check_stages
from cmdguard._core.record import NamedTuple

_BLANKS = " \t\r,;"
_COMPARISONS = ("equ", "neq", "lss", "leq", "gtr", "geq")

Redirects = tuple[tuple[str, str], ...]
"""Each operator, such as `2>>`, with its word."""


class Simple(NamedTuple):
    text: str  # With its quotes, and without its carets and redirects.
    redirects: Redirects
    start: int
    end: int


class Chain(NamedTuple):
    """`a & b && c || d`, or the lines in brackets. The first operator is `&`."""

    links: tuple[tuple[str, Node], ...]
    redirects: Redirects = ()


class Pipe(NamedTuple):
    stages: tuple[Node, ...]


class If(NamedTuple):
    is_negated: bool
    test: tuple[str, ...]  # ("exist", path), or (operator, left, right).
    then: Node
    otherwise: Node


class For(NamedTuple):
    options: tuple[str, ...]  # `/r`, its folder, `/f`, its settings.
    variable: str
    items: Simple
    body: Node


class Label(NamedTuple):
    name: str


class Unreadable(NamedTuple):
    problem: str
    start: int
    end: int


Node = Simple | Chain | Pipe | If | For | Label | Unreadable
_NOTHING = Chain(())


def parse(text: str, limits: ParseLimits | None = None) -> list[Node]:
    """One node for each line, or for the lines that brackets join. Raises only LimitExceeded."""
    parser, lines = _Parser(text, limits or ParseLimits(len(text))), list[Node]()
    while parser.skip("\n") != END:
        start, parser.brackets = parser.position, 0
        try:
            lines.append(parser.line())
        except Fault as fault:
            parser.rest_of_line()
            lines.append(Unreadable(fault.problem, start, parser.position))
    return lines


def commands_in(node: Node) -> list[Simple]:
    """Those that this shell runs itself, as it does not the stages of a pipe."""
    if isinstance(node, Chain):
        parts: tuple[Node, ...] = tuple([link for _, link in node.links])
    elif isinstance(node, If):
        parts = node.then, node.otherwise
    elif isinstance(node, For):
        parts = (node.body,)
    else:
        return [node] if isinstance(node, Simple) else []
    return [command for part in parts for command in commands_in(part)]


class _Parser(PaddedText):
    def __init__(self, text: str, limits: ParseLimits) -> None:
        super().__init__(text.replace(END, " "), limits)
        self.brackets = 0

    def skip(self, also: str = "") -> str:
        while self.peek() in _BLANKS or self.peek() in also:
            self.position += 1
        return self.peek()

    def take_keyword(self, keyword: str) -> bool:
        self.skip()
        end = self.position + len(keyword)
        is_there = (
            self.text[self.position : end].lower() == keyword and self.text[end] in _BLANKS + '\n("/' + END
        )
        if is_there:
            self.position = end
        return is_there

    def rest_of_line(self) -> str:
        start, end = self.position, self.text.find("\n", self.position)
        self.position = self.text.index(END) if end < 0 else end
        return self.text[start : self.position]

    def scan(self, stops: str) -> str:
        """Up to one of the characters outside quotes. A caret escapes the next one, even a line's end."""
        found, is_quoted = [], False
        while (character := self.peek()) not in "\n" + END and (is_quoted or character not in stops):
            self.position += 1
            if character == "^" and not is_quoted:
                if self.take("\r\n", "\n") or self.peek() == END:
                    continue
                character = self.peek()
                self.position += 1
            elif character == '"':
                is_quoted = not is_quoted
            found.append(character)
        return "".join(found)

    def word(self, stops: str = "") -> str:
        self.skip()
        self.limits.count_token()
        return self.scan(_BLANKS + "&|<>" + stops + (")" if self.brackets else ""))

    def line(self) -> Node:
        if self.take(":"):
            return Label("".join(self.rest_of_line().lower().split()[:1]))
        with self.limits:
            links = [("&", self.pipe())]
            while operator := self.take("&&", "||", "&"):
                links.append((operator, self.pipe()))
        return links[0][1] if len(links) == 1 else Chain(tuple(links))

    def pipe(self) -> Node:
        stages = [self.command()]
        while self.skip() == "|" and not self.text.startswith("||", self.position):
            self.position += 1
            stages.append(self.command())
            check_stages(len(stages))
        return stages[0] if len(stages) == 1 else Pipe(tuple(stages))

    def command(self) -> Node:
        self.limits.count_token()
        self.skip("@")
        if self.take("("):
            return self.block()
        if self.take_keyword("rem"):
            self.rest_of_line()
            return _NOTHING
        if self.take_keyword("if"):
            return self.condition()
        return self.loop() if self.take_keyword("for") else self.simple()

    def block(self) -> Node:
        self.brackets += 1
        lines = []
        while self.skip("\n") != ")":
            if self.peek() == END:
                raise Fault("an unclosed `(`", self.position)
            lines.append(("&", self.line()))
        self.position += 1
        self.brackets -= 1
        redirects = []
        while self.skip() in "<>" or (self.peek().isdigit() and self.text[self.position + 1] == ">"):
            redirects.append(self.redirect(self.scan("<>")))
        return Chain(tuple(lines), tuple(redirects))

    def simple(self) -> Simple:
        start, texts, redirects = self.position, list[str](), list[tuple[str, str]]()
        while True:
            text = self.scan("&|<>)" if self.brackets else "&|<>")
            if self.peek() not in "<>":
                end = start + len(self.text[start : self.position].rstrip())
                return Simple("".join([*texts, text]), tuple(redirects), start, end)
            has_handle = text[-1:].isdigit() and not text[-2:-1].strip()
            texts.append(text[:-1] if has_handle else text)
            redirects.append(self.redirect(text[-1] if has_handle else ""))

    def redirect(self, handle: str) -> tuple[str, str]:
        operator = self.take(">>", ">&", "<&", ">", "<")
        if not (target := self.word()):
            raise Fault("a redirect with no file", self.position)
        return handle + operator, target

    def condition(self) -> If:
        self.take_keyword("/i")
        is_negated = self.take_keyword("not")
        first = self.word("=")
        if first.lower() in ("exist", "defined", "errorlevel", "cmdextversion"):
            test: tuple[str, ...] = (first.lower(), self.word())
        elif self.skip() and self.take("=="):
            test = ("equ", first, self.word())
        elif (operator := self.word().lower()) in _COMPARISONS:
            test = (operator, first, self.word())
        else:
            raise Fault("an `if` with no test", self.position)
        then = self.line()
        return If(is_negated, test, then, self.line() if self.take_keyword("else") else _NOTHING)

    def loop(self) -> For:
        words = []
        while not self.take_keyword("in"):
            words.append(self.word())
            if not words[-1]:
                raise Fault("a `for` without `in`", self.position)
        if not (words and self.skip() and self.take("(")):
            raise Fault("a `for` with no set", self.position)
        start, items = self.position, [self.scan(")")]
        while self.take("\n"):
            items.append(self.scan(")"))
        end = self.position
        if not (self.take(")") and self.take_keyword("do")):
            raise Fault("a `for` without `do`", self.position)
        return For(tuple(words[:-1]), words[-1][-1], Simple(" ".join(items), (), start, end), self.line())
