"""One tokenizer for JavaScript, Ruby and Perl. Brackets and interpolations nest as lists of tokens."""

from __future__ import annotations

import re

from cmdguard._core.record import NamedTuple

_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_LETTERS = "\\w\U000f0000-\U0010ffff"
_OPERATORS = r"=>|->|\?\.(?!\d)|&\.|::|\.\.\.?|<=>|[=!]==?|[=!]~|(?:&&|\|\||\?\?|<<|\*\*|[-+*/%<>|&.])=?|\S"
_BLANKS = {
    "javascript": r"//.*|/\*[\s\S]*?(?:\*/|\Z)|\A#!.*",
    "ruby": r"#.*|\\\r?\n|(?<![^\n])(?:=begin[\s\S]*?(?:\n=end.*|\Z)|__END__[\s\S]*)",
    "perl": r"#.*|(?<![^\n])(?:=[a-z][\s\S]*?(?:\n=cut.*|\Z)|__(?:END|DATA)__[\s\S]*)",
}
_NAMES = {
    "javascript": rf"[$#{_LETTERS}]+",
    "ruby": rf"(?:\$|@@?)?[{_LETTERS}]+(?:[?!](?!=))?|\$[^\s\w]",
    "perl": rf"(?:\$#?|@|%(?=[A-Za-z])|&(?=[A-Za-z]))?\$*[{_LETTERS}]+(?:::\w+)*|\$#|\$[^\s\w{{]|-[edfl]\b",
}
_INTERPOLATIONS = {"javascript": r"\$\{", "ruby": r"#\{", "perl": r"[$@]\{|[$@]\w+(?:::\w+)*"}
# After these words, as after an operator, a slash starts a regular expression.
_BEFORE_OPERAND = """return typeof case in of if unless elsif while until when and or not then else do split
    grep map puts print unlink system eval""".split()


class Token(NamedTuple):
    kind: str  # name, number, operator, string, command, words, glob, pattern, edit, or an opening bracket.
    text: str
    start: int
    end: int
    parts: list[Token]  # Within brackets, tokens; within a string, "text" and "{" tokens.
    gap: str  # What came before: "", " " or "\n".


class Tokenizer:
    def __init__(self, language: str, code: str) -> None:
        self.language, self.code, self.position = language, code, 0
        self.blank = re.compile(rf"[^\S\n]+|\n|{_BLANKS[language]}")
        self.word = re.compile(
            rf"(?P<number>\d\w*(?:\.\d+)?)|(?P<name>{_NAMES[language]})|(?P<operator>{_OPERATORS})"
        )
        self.heredocs: list[tuple[list[Token], str, bool]] = []

    def match(self, pattern: str) -> re.Match[str] | None:
        match = re.compile(pattern).match(self.code, self.position)
        self.position = match.end() if match else self.position
        return match

    def tokens(self, closer: str = "") -> list[Token]:
        tokens: list[Token] = []
        gap = "\n"
        while self.position < len(self.code):
            start = self.position
            if blank := self.blank.match(self.code, start):
                self.position, gap = blank.end(), "\n" if blank[0] == "\n" else gap or " "
                if blank[0] == "\n":
                    self.read_heredocs()
                continue
            char = self.code[start]
            if char in ")]}":
                self.position += 1
                if closer:
                    break
                continue
            kind, text, parts = self.quoted(tokens[-1] if tokens else None, gap) or self.plain(char)
            tokens.append(Token(kind, text, start, self.position, parts, gap))
            gap = ""
        return tokens

    def plain(self, char: str) -> tuple[str, str, list[Token]]:
        if char in "([{":
            self.position += 1
            return char, char, self.tokens(_CLOSERS[char])
        word = self.word.match(self.code, self.position)
        assert word and word.lastgroup
        self.position = word.end()
        return word.lastgroup, word[0], []

    def quoted(self, last: Token | None, gap: str) -> tuple[str, str, list[Token]] | None:
        char, is_javascript = self.code[self.position], self.language == "javascript"
        if char in "'\"`":
            self.position += 1
            kind = "string" if char != "`" else "template" if is_javascript else "command"
            return kind, "", self.string(char, char == "`" or (char == '"' and not is_javascript))
        if char not in "/%<:?qmsty":
            return None
        wants_operand = last is None or last.kind == "operator" or last.text in _BEFORE_OPERAND
        if last and not is_javascript and last.kind == "name" and last.text[0] not in "$@" and gap:
            wants_operand |= self.code[self.position + 1 : self.position + 2] not in " ="
        wants_operand |= gap == "\n" and self.language == "ruby"
        if char == "/" and wants_operand:
            if not is_javascript:
                self.position += 1
                self.string("/", False)
                return "pattern", "", []
            if self.match(r"/(?:\\.|\[(?:\\.|[^\]\\\n]){0,200}\]|[^/\\\n\[]){1,2000}+/\w*"):
                return "pattern", "", []
        if is_javascript:
            return None
        if wants_operand and (match := self.match(r"""<<[~-]?(?:(["'`])(.+?)\1|([A-Za-z_]\w*))""")):
            self.heredocs.append(([], match[2] or match[3], match[1] != "'"))
            return "command" if match[1] == "`" else "string", "", self.heredocs[-1][0]
        if self.language == "ruby":
            if (gap or wants_operand) and (match := self.match(r":(\w+[?!]?)")):
                return "string", "", [Token("text", match[1], 0, 0, [], "")]
            if wants_operand and self.match(r"\?\S(?!\w)"):
                return "pattern", "", []
            match = self.match(r"%([qQwWiIxr]?)([^\w\s=])") if wants_operand else None
        elif wants_operand and (match := self.match(r"<(?=[^<>\s]{0,200}[*?][^<>\s]{0,200}>)")):
            return "glob", "", self.string(">", True)
        else:
            is_name = last is not None and last.text in ("->", "sub", "-")
            match = None if is_name else self.match(r"(q[qwxr]?|[msy]|tr)(?:\s*([^\w\s#=,;)}])|([#,]))")
        if not match:
            return None
        style, opener = match[1], match[0][-1]
        kinds = {"w": "words", "i": "words", "x": "command", "r": "pattern", "m": "pattern"}
        parts = self.string(opener, style in ("", "Q", "W", "x", "qq", "qx"))
        if style in ("s", "y", "tr"):
            second = self.match(r"\s*(\S)") if opener in _CLOSERS else None
            self.string(second[1] if second else opener, False)
            self.match(r"[a-z]*")
            return "edit", "", []
        return kinds.get(style[-1:].lower(), "string"), "", parts

    def string(self, opener: str, interpolates: bool) -> list[Token]:
        """Read up to the closing quote; with no opener, to the end of the code."""
        closer, depth = _CLOSERS.get(opener, opener), 0
        stops = [r"\\[\s\S]", *map(re.escape, filter(None, (opener, closer)))]
        if interpolates:
            stops.append(_INTERPOLATIONS[self.language])
        elif self.language == "javascript":
            stops.append("\n")  # An apostrophe in JSX text must not swallow the lines after it.
        pattern, parts = re.compile("|".join([*stops, r"\Z"])), []
        while True:
            stop = pattern.search(self.code, self.position)
            assert stop
            parts.append(Token("text", self.code[self.position : stop.start()], 0, 0, [], ""))
            self.position, found = stop.end(), stop[0]
            if found in ("", "\n") or (found == closer and depth == 0):
                return parts
            if found in (opener, closer):
                depth += 1 if found == opener else -1
            elif found[0] != "\\":
                parts.append(Token("{", "{", stop.start(), self.position, self.interpolation(stop), ""))
                continue
            elif interpolates or self.language == "javascript":
                code = self.match(r"(?<=x)[\da-fA-F]{2}|(?<=u)[\da-fA-F]{4}")
                found = chr(int(code[0], 16)) if code else _ESCAPES.get(found[1], found[1])
            elif found[1] in ("\\", opener, closer):
                found = found[1]
            parts.append(Token("text", found, 0, 0, [], ""))

    def interpolation(self, start: re.Match[str]) -> list[Token]:
        if start[0].endswith("{"):
            tokens = self.tokens("}")
            if self.language == "perl" and tokens and tokens[0].text.isidentifier():
                tokens[0] = tokens[0]._replace(text=start[0][0] + tokens[0].text)
            return tokens
        tokens = [Token("name", start[0], *start.span(), [], "")]
        while index := self.match(r"(?:->)?(?:\{'?([$\w]+)'?\}|\[([-$\w]+)\])"):
            key = Token("number" if index[2] else "name", index[1] or index[2], *index.span(), [], "")
            bracket = "[" if index[2] else "{"
            tokens.append(Token(bracket, bracket, *index.span(), [key], ""))
        return tokens

    def read_heredocs(self) -> None:
        pending, self.heredocs = self.heredocs, []
        for parts, marker, interpolates in pending:
            code, start = self.code, self.position
            end = re.compile(rf"(?m)^[ \t]*{re.escape(marker)}\r?$|\Z").search(code, start)
            assert end
            if interpolates:
                self.code = code[: end.start()]
                parts += self.string("", True)
            else:
                parts.append(Token("text", code[start : end.start()], 0, 0, [], ""))
            self.code, self.position = code, min(end.end() + 1, len(code))
