"""zsh's compound commands, each in its long and its short forms."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax import tree
from cmdguard._analysis.languages.bash.syntax.lowering import NOTHING, sequence
from cmdguard._analysis.languages.bash.syntax.tokens import ARGUMENT, COMMAND, Token, literal
from cmdguard._analysis.languages.bash.syntax.tree import Node, Text, Word
from cmdguard._analysis.languages.zsh.syntax.tokens import ZshTokens
from cmdguard._analysis.parsing import Fault

_ARM_ENDS = (";;", ";&", ";;&")
CLOSERS = frozenset(("", ")", "}", "then", "elif", "else", "fi", "do", "done", "esac", "end", *_ARM_ENDS))
_OPENERS = frozenset("( () { [[ if while until repeat for foreach select case function".split())


class Compounds:
    """`token` is the one that is next to be used, and each method leaves it just past what it read."""

    def __init__(self, reader: ZshTokens) -> None:
        self.reader = reader
        self.token: Token = ""
        self.keyword: str | None = ""  # The token's text, if that is plain.
        self.end = 0  # Of the token before it.
        self.is_unended = False  # The list that was just read has no separator after its last command.

    def list_into(self, items: list[Node]) -> None:
        raise NotImplementedError

    def sublist(self) -> Node:
        raise NotImplementedError

    def function(self, names: list[Word], start: int) -> Node:
        raise NotImplementedError

    def advance(self, context: int = COMMAND) -> None:
        self.end = self.reader.position
        self.token = self.reader.token(context)
        self.keyword = literal(self.token)

    def skip_separators(self, context: int = COMMAND) -> None:
        while self.token in (";", "\n"):
            self.advance(context)

    def compound(self) -> Node | None:
        reader, keyword, start = self.reader, self.keyword, self.reader.start
        if keyword not in _OPENERS:
            return None
        if keyword == "[[":
            return self._test(reader.conditional(), False, start)
        if keyword == "(" and (expression := reader.arithmetic()):
            return self._test((expression,), True, start)
        if keyword in ("()", "function"):
            return self.function(self._function_names() if keyword == "function" else [], start)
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
        self.advance()
        self.list_into(items)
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
        self.advance(context)
        return body

    def braces(self, context: int = COMMAND) -> Node:
        body = self._enclosed("}", context)
        return body if isinstance(body, tree.Sequence) else tree.Sequence((body,))

    def _group(self) -> Node:
        body = self.braces()
        if self.keyword != "always":
            return body
        start = self.reader.start
        self.advance()
        self.skip_separators()
        self._expect("{", "always", start)
        return tree.Always(body, self.braces())

    def _test(self, words: tuple[Word, ...], arithmetic: bool, start: int) -> tree.Test:
        test = tree.Test(words, arithmetic, self.reader.place(start), self.reader.place(self.reader.position))
        self.advance()
        return test

    def _function_names(self) -> list[Word]:
        names = []
        self.advance()
        while type(self.token) is Word:
            if self.keyword not in ("-T", "--"):
                names.append(self.token)
            self.advance()
        if self.token == "(" and self.reader.take(" )"):
            self.token = "()"
        return names

    def _if(self) -> Node:
        start = self.reader.start
        branches: list[tuple[Node, Node]] = []
        while True:
            condition = self._list()
            is_braced = self.token == "{"
            if self.keyword in CLOSERS:
                self._expect("then", "if", start)
                branches.append((condition, self._list()))
            elif is_braced:
                branches.append((condition, self.braces()))
            else:
                return tree.If((*branches, (condition, self.sublist())), None)
            if self.keyword != "elif":
                break
        otherwise = None
        if self.keyword == "else":
            self.advance()
            self.skip_separators()
            if is_braced and self.token == "{":
                return tree.If(tuple(branches), self.braces())
            items: list[Node] = []
            self.list_into(items)
            otherwise, is_braced = sequence(items), False
        if not is_braced:
            self._expect("fi", "if", start)
            self.advance()
        return tree.If(tuple(branches), otherwise)

    def _while(self) -> Node:
        reader, keyword, start = self.reader, self.keyword, self.reader.start
        if keyword == "repeat":
            self.advance(ARGUMENT)
            condition: Node = self._test((reader.expect_word(self.token),), True, start)
        else:
            condition = self._list()
        return tree.While(tree.Not(condition) if keyword == "until" else condition, self._body())

    def _body(self) -> Node:
        self.skip_separators()
        if self.keyword == "do":
            return self._enclosed("done")
        if self.token == "{":
            return self.braces()
        return NOTHING if self.keyword in CLOSERS else self.sublist()

    def _for(self) -> Node:
        reader, keyword = self.reader, self.keyword
        self.advance()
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
            self.advance()
        while self.token == "\n":
            self.advance()
        words = self._for_words()
        if keyword == "foreach" and self.keyword != "do":
            items: list[Node] = []
            self.list_into(items)
            self._expect("end", keyword, start)
            self.advance()
            return tree.For(" ".join(names), words, sequence(items))
        return tree.For(" ".join(names), words, self._body())

    def _for_words(self) -> tuple[Word, ...] | None:
        opener, words = self.keyword, []
        if opener not in ("in", "(", "()"):
            return None
        while opener != "()":
            self.advance(ARGUMENT)
            if type(self.token) is Word:
                words.append(self.token)
            elif self.token in ((")",) if opener == "(" else (";", "\n")):
                break
            elif self.token not in (";", "\n"):
                raise self.reader.unexpected(self.token)
        self.advance()
        self.skip_separators()
        return tuple(words)

    def _case(self) -> Node:
        reader, start = self.reader, self.reader.start
        self.advance(ARGUMENT)
        subject = reader.expect_word(self.token)
        self.advance()
        self.skip_separators()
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
        self.advance()
        return tree.Case(subject, tuple(arms))

    def _patterns(self, closer: str) -> tuple[Word, ...] | None:
        """Up to an arm's `)`; None at the end of the `case`. A `(` may start a group: `(a|b)c)`."""
        reader = self.reader
        while (first := reader.to_token()) in (";", "\n"):
            reader.token()
        if first == "(" and reader.may_guess():
            start = reader.position
            reader.position += 1
            self.advance(ARGUMENT)
            patterns = self._alternatives()
            end = reader.position
            is_whole = reader.peek() in " \t\n;" and reader.to_token() not in ("|", ")")
            if patterns is not None and is_whole:
                reader.position = end
                return patterns
            reader.take_back_guess(start)
        self.advance(ARGUMENT)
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
                self.advance(ARGUMENT)
            else:
                patterns.append(Word((Text("", True),), 0, 0))
            if self.token not in ("|", "||"):
                return tuple(patterns) if self.token == ")" else None
            self.advance(ARGUMENT)
