"""zsh's commands, by recursive descent.

Its short forms, such as `for x (a b) echo $x` and `if [[ -d a ]] { b }`, have no keyword that ends them, so
they are not written out for bash's parsers. Each becomes the node of its long form.
"""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax import tree
from cmdguard._analysis.languages.bash.syntax.lowering import NOTHING, sequence
from cmdguard._analysis.languages.bash.syntax.scanner import Reader
from cmdguard._analysis.languages.bash.syntax.tokens import ARGUMENT, COMMAND, DECLARED, Token
from cmdguard._analysis.languages.bash.syntax.tree import Assignment, Node, Redirect, Simple, Text, Word
from cmdguard._analysis.languages.zsh.syntax.compounds import CLOSERS, Compounds
from cmdguard._analysis.languages.zsh.syntax.tokens import ZshTokens
from cmdguard._analysis.parsing import Fault, check_stages

_DECLARERS = frozenset("declare export float integer local private readonly typeset".split())


class ZshReader(ZshTokens, Reader):
    def scanner(self, closer: str, start: int) -> _Commands:
        return _Commands(self, closer, start)


class _Commands(Compounds):
    """One list of commands: a whole text, or the body of a substitution, which `closer` ends."""

    def __init__(self, reader: ZshTokens, closer: str, start: int) -> None:
        super().__init__(reader)
        self._closer, self._start = closer, start
        self._items: list[Node] = []
        self._has_heredoc = False

    def scan(self) -> None:
        reader = self.reader
        outer, reader.in_braces = reader.in_braces, self._closer == "}"
        try:
            self.advance()
            self.list_into(self._items)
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

    def list_into(self, items: list[Node]) -> None:
        """Up to a closing keyword, or to a command with no separator after it, as in `if [[ a ]] { b }`."""
        while True:
            self.skip_separators()
            self.is_unended = False
            if self.keyword in CLOSERS:
                return
            node = self.sublist()
            items.append(tree.Subshell(node, True) if self.token == "&" else node)
            if self.token not in (";", "\n", "&"):
                self.is_unended = True
                return
            self.advance()

    def sublist(self) -> Node:
        first, rest = self._negatable(), []
        while (operator := self.keyword) in ("&&", "||"):
            self.advance()
            self.skip_separators()
            rest.append((operator, NOTHING if self.keyword in CLOSERS else self._negatable()))
        return tree.AndOr(first, tuple(rest)) if rest else first

    def _negatable(self) -> Node:
        is_negated = is_coprocess = False
        while (keyword := self.keyword) in ("!", "coproc"):
            is_negated, is_coprocess = is_negated ^ (keyword == "!"), is_coprocess or keyword == "coproc"
            self.advance()
        node = self._pipeline()
        node = tree.Subshell(node, True) if is_coprocess else node
        return tree.Not(node) if is_negated else node

    def _pipeline(self) -> Node:
        stages = [self.command()]
        while self.token in ("|", "|&"):
            check_stages(len(stages) + 1)
            pipe = self.token, self.reader.start
            self.advance()
            self.skip_separators()
            if self.keyword == "":
                raise Fault(f"a `{pipe[0]}` with no command after it", pipe[1])
            stages[-1] = self._piped(stages[-1], "1")
            stages.append(self._piped(self.command(), "0"))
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

    def command(self) -> Node:
        start = self.reader.start
        while self.keyword == "nocorrect":
            self.advance()
        redirects: list[Redirect] = []
        self._redirects(redirects)
        if self.keyword == "time":
            node = self._timed()
        elif (compound := self.compound()) is None:
            return self._simple(start, redirects)
        else:
            node = compound
        self._redirects(redirects)
        return tree.Redirected(node, self._kept(redirects)) if redirects else node

    def _timed(self) -> Node:
        self.reader.limits.enter()
        self.advance()
        if self.keyword == "-p":  # As bash means it.
            self.advance()
        node = NOTHING if self.keyword in CLOSERS or self.token in (";", "\n") else self._negatable()
        self.reader.limits.leave()
        return node

    def _redirects(self, redirects: list[Redirect]) -> None:
        while self.reader.redirect(self.token, redirects):
            self.advance()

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
        if (self.keyword in CLOSERS or self.keyword == "!") and not redirects:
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
            self.advance(context)
        if token == "()" and words and not assignments:
            return self.function(words, start)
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
            self.advance(ARGUMENT)

    def function(self, names: list[Word], start: int) -> Node:
        """At the `()` or the body. One with no name runs at once, with the words after it as arguments."""
        reader = self.reader
        reader.limits.enter()
        if self.token == "()":
            self.advance()
        self.skip_separators()
        redirects: list[Redirect] = []
        arguments: list[Word] = []
        if self.token == "{" and not names:
            body = self.braces(ARGUMENT)
            arguments = self._arguments(redirects)
        else:
            body = self.command()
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


def _frozen(node: Node) -> Node:
    """The tree with tuples for its lists. The commands inside its words have had their own turn."""

    def frozen(item: object) -> object:
        if not isinstance(item, tuple | list) or isinstance(item, Word):
            return item
        return tuple.__new__(tuple if isinstance(item, list) else type(item), map(frozen, item))

    whole = frozen(node)
    assert isinstance(whole, Node)
    return whole
