"""Finding the secrets among a program's words. docs/grammars.md describes the marks."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import known
from cmdguard._core.wildcards import matches

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from cmdguard._core.model import Call

_PLACE = "SECRET"
_ANY_PROGRAM = ("SECRET | --password-stdin", "SECRET | --with-token", "SECRET | --token-stdin")
_SEPARATORS = str.maketrans(dict.fromkeys("'\"`/();|&", " "))
_BETWEEN_PORTS = str.maketrans(dict.fromkeys(":.,-", " "))
_USER_OPTIONS = ("-u", "--user", "--username", "--login")
_WORDS_OF_A_LOGIN = 5
_MAX_DEPTH = 3
_MAX_LINE = 4_000


class Secret(NamedTuple):
    """In `curl -u dev:hunter2`, the value hunter2 comes after `dev:`."""

    value: str
    after: str = ""  # Empty if it was piped in.


class Finder:
    def __init__(self, marks: Mapping[str, tuple[str, ...]]) -> None:
        self._marks = marks

    def in_call(self, call: Call) -> list[Secret]:
        """Variables and pipes have been followed, so this finds a secret wherever it was written."""
        program = _program(known(call.argv[0]) or "") if call.argv else ""
        if program not in self._marks and not call.stdin and len(call.argv) < _WORDS_OF_A_LOGIN:
            return []
        words = [known(word) or "" for word in call.argv[1:]]
        stdin = (known(call.stdin) or "") if call.stdin else ""
        marks = (*self._marks.get(program, ()), *_ANY_PROGRAM)
        secrets = [secret for mark in marks for secret in _marked(mark, words, stdin)]
        if program not in self._marks:
            secrets += _beside_a_user(words)
        return [secret for secret in secrets if secret.value]

    def in_text(self, text: str, depth: int = 0) -> list[Secret]:
        """For what was not followed: a branch not taken, a script being written, text that does not parse."""
        if depth > _MAX_DEPTH or not self._may_have_one(text):
            return []
        secrets = []
        for line in filter(self._may_have_one, text.replace("\\\n", " ").split("\n")):
            for words in _commands(line[:_MAX_LINE]):
                if not any([_program(word) in self._marks for word in words]):
                    secrets += _beside_a_user(words)
                for index, word in enumerate(words):
                    for mark in self._marks.get(_program(word), ()):
                        secrets += _marked(mark, words[index + 1 :], "")
                    if " " in word:
                        secrets += self.in_text(word, depth + 1)
        return [secret for secret in secrets if secret.value and secret.value[0] not in "$`"]

    def _may_have_one(self, text: str) -> bool:
        words = set(text.lower().translate(_SEPARATORS).split())
        return ("-p" in words and not words.isdisjoint(_USER_OPTIONS)) or any(
            all([_literal_start(part) in text or part.lower() in words for part in mark.split()])
            for program in words.intersection(self._marks)
            for mark in self._marks[program]
        )


def _beside_a_user(words: list[str]) -> list[Secret]:
    """For a program with no marks: `-p VALUE` among the same options as `-u NAME` is its password."""
    found: list[Secret] = []
    options: dict[str, str] = {}
    for before, word in zip(["", *words], [*words, ""], strict=True):
        if before.startswith("-") and word and not word.startswith("-"):
            options[before] = word
        elif not word.startswith("-"):  # An operand, or another program.
            if any([name.lower() in _USER_OPTIONS for name in options]):
                found += [Secret(options[name], name) for name in ("-p", "-P") if name in options]
            options = {}
    return [secret for secret in found if not _is_port_or_path(secret.value)]


def _is_port_or_path(value: str) -> bool:
    numbers = value.partition("/")[0].translate(_BETWEEN_PORTS).split()
    return value.startswith((".", "~")) or all([len(each) < 6 and each.isdecimal() for each in numbers])


def _program(word: str) -> str:
    return word.rpartition("/")[2].lower().removesuffix(".exe")


def _literal_start(part: str) -> str:
    return "" if part == "..." else part.partition(_PLACE)[0].partition("*")[0]


def _commands(line: str) -> Iterator[list[str]]:
    import shlex

    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:  # A quote that another line opens or closes.
        words = [word.strip("'\"") for word in line.split()]
    start = 0
    for end, word in enumerate([*words, ";"]):
        if word and not word.strip(";&|()<>"):
            yield words[start:end]
            start = end + 1


def _marked(mark: str, words: list[str], stdin: str) -> list[Secret]:
    """What one mark finds in the words after a program's name."""
    piped, pipe, rest = mark.partition("|")
    if pipe:
        before = piped.strip().removesuffix(_PLACE).lstrip("*")
        lines = stdin.splitlines() if all([_has(words, part) for part in rest.split()]) else []
        return [Secret(line.partition(before)[2] if before else line) for line in lines]
    *needed, last = mark.split()
    before = last.removesuffix(_PLACE)
    lead = needed.pop() if needed and not before.startswith("-") else ""
    if not all([_has(words, part) for part in needed]):
        return []
    found = []
    for index, word in enumerate(words):
        previous = words[index - 1] if index else ""
        if lead == "...":
            if index == len(words) - 1 and not word.startswith("-"):
                found.append(_split(word, before, previous))
        elif not lead or _is(previous, lead):
            found.append(_split(word, before, previous))
        elif before == "*=" and lead[0] != "-" and word[:1] != "-" and _has(words[:index], lead):
            found.append(_split(word, before, previous))  # As in `secrets set A=1 B=2`.
        elif lead.startswith("-") and word.startswith(lead + "="):
            found.append(_split(word[len(lead) + 1 :], before, lead + "="))
        elif len(lead) == 2 and lead[0] == "-" and word.startswith(lead) and not _is_long_option(word):
            found.append(_split(word[2:], before, lead))
    return found


def _is_long_option(word: str) -> bool:
    """Go's programs take `-password VALUE`, which is found by its name, and is no `-p` with a value."""
    return word.partition("=")[0].lower() in ("-password", "-passwd", "-pwd", "-token")


def _split(word: str, before: str, previous: str) -> Secret:
    """`before` is what the secret follows within its word: nothing, `-p`, or `*:` for all up to a colon."""
    if not before:
        return Secret(word, previous)
    head, separator, value = word.partition(before.lstrip("*"))
    return Secret(value, head + separator) if before.startswith("*") or not head else Secret("")


def _has(words: list[str], part: str) -> bool:
    return any([_is(word, part) for word in words])


def _is(word: str, part: str) -> bool:
    if not part.startswith("-"):
        return matches(part.lower(), word.lower())
    is_bundle = len(part) == 2 and 2 < len(word) < 7 and word[0] == "-" and word[1:].isalpha()
    return word == part or (is_bundle and word.endswith(part[1]))
