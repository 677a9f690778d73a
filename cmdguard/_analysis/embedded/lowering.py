"""JavaScript, Ruby and Perl as a Python syntax tree, so that one walker reads all four languages.

The reader knows calls, assignments, conditions, loops and functions, and steps over the rest.
"""

from __future__ import annotations

import ast

from cmdguard._analysis.embedded.tokens import Token, Tokenizer
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any

_END = Token("end", "", 0, 0, [], "\n")
_CONSTANTS = {"true": True, "false": False, "nil": None, "null": None, "undefined": None, "undef": None}
_CONDITIONS = ("if", "unless", "elsif", "while", "until", "switch", "catch", "case")
_MODIFIERS = ("if", "unless", "while", "until", "for", "foreach")
_RUBY_CLAUSES = ("else", "elsif", "when", "rescue", "ensure")
_IGNORED = (
    "await",
    "new",
    "async",
    "export",
    "void",
    "static",
    "yield",
    "my",
    "our",
    "local",
    "\\",
    "&",
    "::",
)
_OPERANDS = ("name", "number", "string", "command", "words", "glob", "pattern", "edit", "[", "(")
_BINDING = {"||": 4, "??": 4, "&&": 4, "or": 1, "and": 1, "?": 3}
_BINDING |= dict.fromkeys(("=", "+=", ".=", "-=", "*=", "||=", "&&=", "??="), 2)
_BINDING |= dict.fromkeys(("==", "!=", "===", "!==", "<", ">", "<=", ">=", "eq", "ne", "=~", "!~", ".."), 5)
_BINDING |= dict.fromkeys(("+", "-", ".", "<<"), 6) | dict.fromkeys(("*", "/", "%"), 7)


def parse(language: str, code: str) -> ast.Module:
    language = "javascript" if language == "mongo" else language
    return ast.Module(_Reader(language, Tokenizer(language, code).tokens()).block(), [])


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _call(function: ast.expr, args: list[ast.expr], start: int, end: int) -> ast.Call:
    return ast.Call(function, args, [], col_offset=start, end_col_offset=max(start, end))


def _function(name: str, parameters: list[Token], body: list[ast.stmt]) -> Any:
    """A definition, which the walker also takes as an expression."""
    names, rest, before = [], "@_", ","
    for token in parameters:
        if before == ",":
            names += [] if token.text in ("...", "*") else [token.text]
        elif before in ("...", "*"):
            rest = token.text
        before = token.text
    # What is destructured in a parameter hides outer names.
    hidden = [ast.arg(part.text) for token in parameters for part in token.parts if part.kind == "name"]
    arguments = ast.arguments([], [ast.arg(name) for name in names], ast.arg(rest), hidden, [], None, [])
    return ast.FunctionDef(name=name, args=arguments, body=body, decorator_list=[])


class _Reader:
    def __init__(self, language: str, tokens: list[Token]) -> None:
        self.language, self.tokens, self.index = language, tokens, 0
        self.is_ruby, self.is_perl = language == "ruby", language == "perl"
        self.is_javascript = language == "javascript"
        self.in_header = False  # In Ruby's `while x do`, the `do` starts no block of `x`.

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[self.index + ahead] if 0 <= self.index + ahead < len(self.tokens) else _END

    def take(self) -> Token:
        token = self.peek()
        self.index += token is not _END
        return token

    def accept(self, *texts: str) -> Token | None:
        return self.take() if self.peek().text in texts else None

    def inside(self, group: Token) -> _Reader:
        return _Reader(self.language, group.parts)

    def block(self, *ends: str) -> list[ast.stmt]:
        body: list[ast.stmt] = []
        while self.peek() is not _END and self.peek().text not in ends:
            index = self.index
            body += self.statement()
            self.index = max(self.index, index + 1)
        return body

    def body(self) -> list[ast.stmt]:
        if not self.is_ruby:
            body = self.inside(self.take()).block() if self.peek().kind == "{" else self.statement()
            self.accept(";")
            return body
        self.accept("then", "do")
        body = self.block("end", *_RUBY_CLAUSES)
        while clause := self.accept(*_RUBY_CLAUSES):
            test = self.expression() if clause.text in ("elsif", "when") else _name("")
            body.append(ast.If(test, self.block("end", *_RUBY_CLAUSES), []))
        self.accept("end")
        return body

    def header(self) -> ast.expr:
        if not self.is_ruby and self.peek().kind == "(":
            return self.group(self.take())
        self.in_header = True
        test = self.expression()
        self.in_header = False
        return test

    def statement(self) -> list[ast.stmt]:
        word = self.peek().text
        if word in (";", ",") or (word == "{" and not self.is_ruby):
            return [ast.If(_name(""), self.inside(self.take()).block(), [])] if word == "{" else []
        if word in _CONDITIONS and not (word == "case" and self.is_javascript):
            return [self.conditional()]
        if self.accept("for", "foreach"):
            return self.loop()
        if self.is_javascript and word == "import" and self.peek(1).text not in ("(", "."):
            return self.imports()
        if self.is_ruby and self.accept("include"):
            return [ast.ImportFrom(self.take().text, [ast.alias("*")], 0)]
        if self.accept(*(("const", "let", "var") if self.is_javascript else ("my", "our") * self.is_perl)):
            return self.declarations()
        statement: ast.stmt
        if self.accept("return"):
            statement = ast.Return(None if self.peek().text in _MODIFIERS else self.expression())
        elif self.accept(*(("continue", "break") if self.is_javascript else ("next", "last", "break"))):
            statement = ast.Continue()
        else:
            value: Any = self.expression()
            statement = value if isinstance(value, ast.stmt) else ast.Expr(value)
        return [
            statement
            if self.peek(-1).kind == "{" and isinstance(statement, ast.FunctionDef)
            else self.modified(statement)
        ]

    def modified(self, statement: ast.stmt) -> ast.stmt:
        """`unlink $f if -f $f`"""
        while not self.is_javascript and self.peek().text in _MODIFIERS:
            if self.is_ruby and self.peek().gap == "\n":
                break
            if self.take().text.startswith("for"):
                statement = ast.For(_name("$_"), ast.List(self.arguments(), ast.Load()), [statement], [])
            else:
                statement = ast.If(self.expression(), [statement], [])
        return statement

    def conditional(self) -> ast.If:
        self.take()
        first = last = ast.If(self.header() if self.peek().kind != "{" else _name(""), self.body(), [])
        while not self.is_ruby and (clause := self.accept("else", "elsif")):
            has_test = clause.text == "elsif" or self.accept("if")
            following = ast.If(self.header() if has_test else _name(""), self.body(), [])
            last.orelse, last = [following], following
        return first

    def loop(self) -> list[ast.stmt]:
        self.accept("await", "my")
        reader = self.inside(self.take()) if self.is_javascript else self
        reader.accept("const", "let", "var")
        target = _name("$_") if self.is_perl and self.peek().kind == "(" else reader.primary(is_target=True)
        if self.is_perl:
            return [ast.For(target, ast.List([self.header()], ast.Load()), self.body(), [])]
        if reader.accept("in" if self.is_ruby else "of"):
            return [
                ast.For(target, reader.header() if self.is_ruby else reader.expression(), self.body(), [])
            ]
        rest = [] if self.is_ruby else reader.block()
        return [*rest, ast.For(target, _name(""), self.body(), [])]

    def imports(self) -> list[ast.stmt]:
        targets: list[ast.expr] = []
        self.take()
        while self.peek().kind not in ("string", "end") and self.peek().text != ";":
            if not self.accept("*", "as", ",", ":", "from", "type", "=", "require"):
                if self.peek().kind == "(":
                    break
                targets.append(self.primary(is_target=True))
        return [ast.Assign(targets, _call(_name("import"), [self.primary()], 0, 0))]

    def declarations(self) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        while not statements or self.accept(","):
            target: Any = self.primary(is_target=True)
            if self.accept(":"):  # A TypeScript type.
                while self.peek().text not in ("=", ";") and self.peek().gap != "\n":
                    self.take()
            value = self.expression() if self.accept("=") else None
            if value and self.is_perl and (not isinstance(target, ast.Name) or target.id[:1] == "@"):
                value = ast.List([value], ast.Load())
            statements.append(self.modified(ast.AnnAssign(target, _name(""), value, 1)))
        return statements

    def expression(self, floor: int = 0) -> ast.expr:
        left: Any = self.postfix()
        while (binding := _BINDING.get(self.peek().text, 0)) > floor and not isinstance(
            left, ast.FunctionDef
        ):
            if self.is_ruby and self.peek().gap == "\n":
                break
            operator = self.take().text
            if operator == "?":
                chosen = self.expression(1)
                left = ast.IfExp(left, chosen, self.expression(1) if self.accept(":") else _name(""))
                continue
            changes = binding == 2 or self.peek().kind == "edit" or (operator == "<<" and self.is_ruby)
            if (
                binding in (1, 4)
                and self.peek().text in ("next", "last", "return")
                and not self.is_javascript
            ):
                self.take()
                left = ast.If(left, [ast.Continue()], [])
                continue
            right, target = self.expression(1 if binding == 2 else binding), left
            kinds = {
                "+": ast.Add,
                "+=": ast.Add,
                ".": ast.Add,
                ".=": ast.Add,
                "<<": ast.Add,
                "/": ast.Div,
                "%": ast.Mod,
            }
            if binding in (1, 4):
                joiner = ast.And if operator in ("&&", "and") else ast.Or
                if isinstance(left, ast.BoolOp) and isinstance(left.op, joiner):
                    left.values.append(right)
                else:
                    left = ast.BoolOp(joiner(), [left, right])
            else:
                left = right if operator == "=" else ast.BinOp(left, kinds.get(operator, ast.Sub)(), right)
            if changes:
                left = ast.NamedExpr(target, left)
        result: ast.expr = left
        return result

    def arguments(self, *, is_bare: bool = False, is_object: bool = False) -> list[ast.expr]:
        """A list with commas. Its `key: value` pairs become one dictionary, in the place of the first."""
        items: list[ast.expr] = []
        pairs = ast.Dict([], [])
        while self.peek() is not _END:
            index, token = self.index, self.peek()
            key: ast.expr | None = None
            if token.kind == "name" and self.peek(1).text in (
                ":",
                "as" * is_object or ":",
                "=>" * self.is_perl or ":",
            ):
                key, self.index = ast.Constant(token.text), index + 2
            is_spread = self.accept("...", "*", "**")
            value = self.expression(1 if is_bare else 0)
            if key is None and self.accept(":", "=>"):
                key, value = value, self.expression(1)
            elif key is None and is_object and not is_spread:
                key = ast.Constant(token.text)
            if key is not None or is_object:
                items += [] if pairs.keys else [pairs]
                pairs.keys.append(key)
                pairs.values.append(value)
            else:
                items.append(ast.Starred(value, ast.Load()) if is_spread else value)
            is_separated = self.accept(",") or (self.is_perl and token.kind == "{")
            if is_bare and not is_separated:
                break
            self.index = max(self.index, index + 1)
        return items

    def group(self, token: Token) -> ast.expr:
        reader = self.inside(token)
        if self.is_ruby:
            return _call(_function("", [], reader.block()), [], 0, 0)
        items = reader.arguments()
        return items[0] if len(items) == 1 else ast.List(items, ast.Load())

    def string(self, token: Token) -> ast.expr:
        parts = [ast.Constant(part.text) if part.kind == "text" else self.group(part) for part in token.parts]
        return ast.JoinedStr(parts)

    def primary(self, *, is_target: bool = False) -> Any:
        while self.peek().text in _IGNORED and self.peek(1).kind != "operator":
            self.take()
        token = self.peek()
        if token.text in (";", ",", ":", "end" * self.is_ruby or ";"):
            return _name("")
        if token.text in _CONDITIONS and self.is_ruby:
            return self.conditional()
        self.take()
        if token.text == "!" and self.accept("0"):
            return ast.Constant(True)
        if token.text in ("!", "not", "-", "+", "typeof"):
            return ast.UnaryOp(ast.Not(), self.expression(7))
        if self.is_javascript and not is_target:
            if token.kind == "(" and self.peek().text == ":" and self.peek(2).text in ("=>", "<"):
                self.skip_to("=>")
            if self.accept("=>"):
                is_block = self.peek().kind == "{"
                body: list[ast.stmt] = self.body() if is_block else [ast.Return(self.expression(1))]
                self.index -= self.peek(-1).text == ";"
                return _function("", token.parts if token.kind == "(" else [token], body)
        if token.kind == "name":
            return _name(token.text) if is_target else self.named(token)
        if token.kind in ("string", "template"):
            return self.string(token)
        if token.kind in ("command", "glob"):
            function = _name("`" if token.kind == "command" else "glob")
            return _call(function, [self.string(token)], token.start, token.end)
        if token.kind == "words":
            words = "".join(part.text if part.kind == "text" else "\0" for part in token.parts).split()
            return ast.List([_name("") if "\0" in w else ast.Constant(w) for w in words], ast.Load())
        if token.kind == "number":
            is_plain = (
                token.text.isdecimal() and len(token.text) < 9 and (token.text == "0" or token.text[0] != "0")
            )
            return ast.Constant(int(token.text) if is_plain else token.text)
        if token.kind == "(" and not (is_target and self.is_perl):
            return self.group(token)
        if token.kind in ("[", "("):
            return ast.List(self.inside(token).arguments(), ast.Load())
        if token.kind == "{":
            return (self.inside(token).arguments(is_object=True) or [ast.Dict([], [])])[0]
        return _name("$_" if token.kind == "pattern" else "")  # What a lone Perl pattern is matched against.

    def skip_to(self, text: str) -> None:
        """Step over a TypeScript return type."""
        self.index += next((ahead for ahead in range(24) if self.peek(ahead).text == text), 0)

    def named(self, token: Token) -> Any:
        word = token.text
        if word == "$" and self.peek().kind == "(":  # jQuery's, not the tag of a shell command.
            return _name("")
        if word in _CONSTANTS:
            return ast.Constant(_CONSTANTS[word])
        if word == {"javascript": "function", "ruby": "def", "perl": "sub"}[self.language]:
            self.accept("*")
            name = self.take().text if self.peek().kind == "name" else ""
            name = self.take().text if self.accept(".") else name
            parameters = self.take().parts if self.peek().kind == "(" else []
            if self.is_ruby and not parameters:
                while self.peek().gap != "\n" and self.peek().text not in (";", "="):
                    parameters.append(self.take())
            if self.is_ruby and self.accept("="):
                return _function(name, parameters, self.statement())
            if self.is_javascript and self.peek().text == ":":
                self.skip_to("{")
            body = self.body() if self.is_ruby else self.inside(self.take()).block()
            return _function(name, parameters, body)
        if (
            self.is_javascript
            and self.peek().kind == "("
            and self.peek(1).kind == "{"
            and self.peek(1).gap != "\n"
        ):
            # A method is no name in scope, but is read if its name is mentioned.
            return ast.ClassDef(
                name="",
                bases=[],
                keywords=[],
                decorator_list=[],
                body=[_function(word, self.take().parts, self.inside(self.take()).block())],
            )
        if self.is_ruby and word in ("begin", "class", "module"):
            return ast.If(_name(""), self.body(), [])
        if self.is_perl and word[0] in "$@" and self.peek().kind in ("[", "{") and not self.peek().gap:
            return _name(("@" if self.peek().kind == "[" else "%") + word[1:])
        return _name(word.lstrip("&"))

    def postfix(self) -> ast.expr:
        start, node = self.peek().start, self.primary()
        is_bracketed = self.peek(-1).kind == "("  # `(function () {})()`
        while (
            is_bracketed
            or not isinstance(node, ast.stmt)
            or (self.is_javascript and self.peek().kind == "(" and not self.peek().gap)
        ):
            token, last = self.peek(), self.peek(-1)
            is_function = last.kind == "name" and last.text[0] not in "$@%" and not self.is_javascript
            args: list[ast.expr] | None = None
            if token.text in (("->",) if self.is_perl else (".", "?.", "&.", "::")):
                self.take()
                if self.peek().kind != "name":
                    continue
                node = ast.Attribute(node, self.take().text, ast.Load())
                is_call = (
                    not self.is_javascript and self.peek().kind != "(" and self.peek(-1).text[0].islower()
                )
                if not is_call and not (self.is_ruby and self.peek(-1).text[0].islower()):
                    continue
                args = self.call_arguments(is_bare=self.is_ruby)
            elif token.kind == "(" and (self.is_javascript or is_function or not token.gap):
                args = self.call_arguments(is_bare=False)
            elif token.kind == "template":
                args = [self.string(self.take())]
            elif token.kind == "[" and (not token.gap or (self.is_javascript and token.gap != "\n")):
                node = ast.Subscript(node, self.group(self.take()), ast.Load())
            elif (
                token.kind == "{" and self.is_perl and not token.gap and not is_function and last.kind != "("
            ):
                is_word = len(self.take().parts) == 1 and token.parts[0].text.isidentifier()
                node = ast.Subscript(
                    node, ast.Constant(token.parts[0].text) if is_word else self.group(token), ast.Load()
                )
            elif self.is_javascript and token.text in ("as", "satisfies", "!") and token.gap != "\n":
                self.index += 1 if token.text == "!" else 2
            elif is_function and isinstance(node, ast.Name):
                index, args = self.index, self.call_arguments(is_bare=True)
                if self.index == index and not (self.is_perl and node.id[:1].islower()):
                    break
                args = args or ([_name("$_")] if node.id in ("unlink", "eval") else [])
            else:
                break
            if args is not None:
                node = _call(node, args, start, self.peek(-1).end)
        result: ast.expr = node
        return result

    def call_arguments(self, *, is_bare: bool) -> list[ast.expr]:
        """Arguments in brackets or, in Ruby and Perl, without; then Ruby's block."""
        token, args = self.peek(), []
        starts_operand = token.kind in _OPERANDS and token.text not in (
            *_MODIFIERS,
            *_BINDING,
            *_RUBY_CLAUSES,
            "do",
            "then",
            "end",
        )
        starts_operand |= token.text in ("*", "\\") and not self.peek(1).gap and bool(token.gap)
        if token.kind == "(" and not (self.is_ruby and token.gap == "\n"):
            args = self.inside(self.take()).arguments()
        elif is_bare and self.is_perl and token.kind == "{":
            args = [_function("", [], self.inside(self.take()).block())]
            args += self.arguments(is_bare=True) if self.peek(-2).text in ("map", "grep", "sort") else []
        elif (
            is_bare
            and starts_operand
            and (self.is_perl or token.gap == " " or (token.kind == "string" and not token.gap))
        ):
            args = self.arguments(is_bare=True)
        if self.is_ruby and (self.peek().kind == "{" or (self.peek().text == "do" and not self.in_header)):
            opener = self.take()
            reader = self.inside(opener) if opener.kind == "{" else self
            parameters = []
            if reader.accept("|"):
                while reader.peek() is not _END and not reader.accept("|"):
                    parameters.append(reader.take())
            parameters = parameters or [opener._replace(text="it", parts=[])]
            args.append(_function("", parameters, reader.block() if opener.kind == "{" else self.body()))
        return args
