"""zsh's tokens. A bracket may be part of a word, and a brace may be a token with no blank beside it."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.syntax.tokens import (
    ARGUMENT,
    COMMAND,
    ELEMENT,
    OPERATORS,
    REGEX,
    Token,
    TokenReader,
    literal,
)
from cmdguard._analysis.languages.bash.syntax.tree import Part, Text, Word
from cmdguard._analysis.languages.bash.syntax.words import IN_WORD, METACHARACTERS
from cmdguard._analysis.languages.zsh.syntax.words import ZshWords
from cmdguard._analysis.parsing import Fault

# zsh's own operators, each with the one of bash that has the same effect.
_SAME_AS = {"&!": "&", "&|": "&", ";|": ";;&", ">!": ">", ">>!": ">>", ">>|": ">>"}
_SAME_AS |= dict.fromkeys(("&>!", "&>|", ">&!", ">&|"), "&>")
_SAME_AS |= dict.fromkeys(("&>>!", "&>>|", ">>&", ">>&!", ">>&|"), "&>>")
_IN_WORD = IN_WORD + "{}"
# In zsh `if(a)` is a pattern and an error. It is read as it is meant.
_BEFORE_A_BRACKET = ("!", "if", "elif", "then", "else", "while", "until", "for", "do", "time")
_BEFORE_A_TERM = ("[[", "(", "!", "&&", "||")
_LONGEST_RANGE = 42


class ZshTokens(ZshWords, TokenReader):
    operators = OPERATORS | frozenset(_SAME_AS)
    in_braces = False  # Then a `}` ends a word, as in `{echo a}`.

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
