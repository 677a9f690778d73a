"""Writing a call out again, with some of its words changed."""

from __future__ import annotations

from itertools import takewhile

from cmdguard._analysis.engine.calls import REMOTE_HOMES
from cmdguard._analysis.programs import arguments, program_name
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import after, known, known_prefix, literal, shown
from cmdguard._core.wildcards import fits

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    from cmdguard._analysis.programs import Grammars
    from cmdguard._analysis.programs.grammar import Grammar
    from cmdguard._core.model import Action, Call
    from cmdguard._core.values import Value

_PLAIN = {"powershell": "-_./:=+\\", "cmd": "-_./:=+\\@*?~,"}
_PLAIN_IN_BASH = "-_./:=+,@%~"
_POWERSHELL_QUOTES = "'\u2018\u2019\u201a\u201b"  # Any of them ends a string.
_NEXT = literal("word")


class Unspellable(Exception):
    """Something that a way needs is missing, or not known until the command runs."""


def quoted(text: str, shell: str) -> str:
    plain = _PLAIN.get(shell, _PLAIN_IN_BASH)
    if text and text[0] not in "~=" and all(c.isalnum() or c in plain for c in text):
        return text
    if shell == "cmd":
        if set(text) & set('"%'):
            raise Unspellable
        return f'"{text}"'
    if shell == "powershell":
        return "'" + "".join(c * 2 if c in _POWERSHELL_QUOTES else c for c in text) + "'"
    return "'" + text.replace("'", "'\\''") + "'"


class Spelled:
    """A call with the wrappers that it is written in: `sudo -u app`, `npx`, `docker exec db`, `ssh host`."""

    def __init__(self, call: Call, calls: Sequence[Call], grammars: Grammars, action: Action) -> None:
        self.call, self._calls, self._grammars, self._action = call, calls, grammars, action
        self.words = [shown(word) for word in call.argv[1:]]
        self._outermost = next(
            each for each in calls if each.site.span == call.site.span and each.doubt == call.doubt
        )
        self._shell = action.languages[0] if self._outermost.machine == "local" else "bash"
        self._home = REMOTE_HOMES.get(self._outermost.machine, action.home)
        name = program_name(call.argv[0]) or ""
        self._grammar = grammars.get(grammars.canonical(name))
        self.reading = arguments.read(grammars.canonical(name) or name, self._grammar, call.argv[1:])[0]

    def word(self, value: Value) -> str:
        """An unknown is kept only as the command itself spells it."""
        start = self._home + "/"
        if (
            self._shell == "bash"
            and known_prefix(value).startswith(start)
            and start not in self.call.site.text
        ):
            return "~/" + self.word(after(value, len(start)))
        if all(piece.kind == "text" for piece in value):
            return quoted(shown(value), self._shell)
        parts = []
        for piece in value:
            is_written = piece.text in self.call.site.source and not self.call.site.file
            if piece.kind == "text":
                parts.append(quoted(piece.text, self._shell))
            elif piece.kind == "glob" and " " not in piece.text:
                parts.append(piece.text)
            elif piece.kind == "unknown" and is_written and piece.text[:1] in "$%":
                parts.append(f'"{piece.text}"')
            else:
                raise Unspellable
        if parts[1:] and self._shell in _PLAIN and known(value) is None:
            raise Unspellable  # There, quoted parts side by side are not one word.
        return "".join(parts)

    def wrappers(self) -> str:
        """With the variables that are set for this command alone, and a space after it."""
        return "".join(word + " " for word in self._lead()[:-1])

    def _lead(self) -> list[str]:
        outer, count = self._outermost, len(self.call.argv) - 1
        start = len(outer.argv) - count
        if start < 1 or outer.argv[start:] != self.call.argv[1:]:
            outer, start = self.call, 1  # Its words came from elsewhere, as with xargs.
            if outer.machine != self._outermost.machine:
                raise Unspellable
        variables = self._outermost.env()
        typed = [word.partition("=")[0] for word in self.call.site.text.split() if "=" in word]
        given = {shown(word).partition("=")[0] for word in outer.argv}
        names = [name for name in dict.fromkeys(typed) if name in variables and name not in given]
        return [
            *(f"{name}={self.word(variables[name])}" for name in names),
            *map(self.word, outer.argv[:start]),
        ]

    def program(self) -> str:
        """All before the first word that is no option: `sudo git -C app`."""
        options = takewhile(lambda group: group[0], self._groups())
        return " ".join([*self._lead(), *(self.word(word) for _, words, _ in options for word in words)])

    def changed(self, changes: Mapping[str, str], keep: tuple[str, ...] | None) -> str:
        """docs/policy.md says what `change` and `keep` mean."""
        words, used, is_global = self._lead(), set(), True
        for name, group, grammar in self._groups():
            is_global &= bool(name)
            text = shown(group[0])
            key = next((key for key in changes if _names(key, name, text, grammar)), None)
            if key is None:
                if not name or keep is None or is_global or any(_names(k, name, text, grammar) for k in keep):
                    words += map(self.word, group)
            elif key not in used or "*" in changes[key]:
                words += [quoted(each, self._shell) for each in _new_words(key, changes[key], text)]
                used.add(key)
        if changes and not used - {"*"}:
            raise Unspellable
        return " ".join(_bundled(words, self.words))

    def _groups(self) -> Iterator[tuple[str, list[Value], Grammar]]:
        """Each option, by name and with its value, and each other word. A bundle is taken apart."""
        grammar, pending, has_options = self._grammar, list(self.call.argv[:0:-1]), True
        while pending:
            word = pending.pop()
            text = shown(word)
            has_options &= text != "--"
            if not (has_options and text[:1] == "-" and text[1:]):
                grammar = grammar.subcommands.get(grammar.aliases.get(text, ""), grammar)
                yield "", [word], grammar
                continue
            reading = arguments.read("", grammar, (word, _NEXT))[0]
            if len(reading.options) > 1 and known(word) and grammar.style != "go" and grammar.spellings:
                if not grammar.handler.startswith("search."):  # find's -name is no bundle.
                    pending.append(literal("-" + text[2:]))
                    yield reading.options[0][0], [literal(text[:2])], grammar
                    continue
            takes_value = pending and not reading.operands
            yield _option_name(text, grammar), [word, pending.pop()] if takes_value else [word], grammar

    def in_place(self, command: str) -> str:
        """The command, taken to the folder and the machine of the call."""
        outer, here = self._outermost, self._action.cwd
        folder = known(outer.cwd)
        if outer.machine == "local":
            return command if folder in (here, None) else _after_cd(folder or "", here, command, self._shell)
        if folder and folder != self._home:
            command = f"cd {quoted(folder, 'bash')} && {command}"
        sites = outer.site.chain()
        carrier = next((c for c in self._calls[::-1] if c.machine == "local" and c.site in sites), None)
        if carrier is None:
            raise Unspellable
        spelled = Spelled(carrier, self._calls, self._grammars, self._action)
        for start in range(len(spelled.words)):
            if " ".join(spelled.words[start:]) == outer.site.source:
                words = [*spelled._lead(), *map(spelled.word, carrier.argv[1 : start + 1])]
                return spelled.in_place(" ".join([*words, quoted(command, self._action.languages[0])]))
        raise Unspellable


def _after_cd(folder: str, here: str, command: str, shell: str) -> str:
    place = quoted(os.path.relpath(folder, here) if folder.startswith(here + "/") else folder, shell)
    if shell == "powershell":
        return f"Set-Location {place} -ErrorAction Stop; {command}"
    return f"cd {place} && {command}"


def _option_name(text: str, grammar: Grammar) -> str:
    """Options that a grammar files under one name are told apart by their spelling."""
    spelling = text.partition("=")[0]
    options = arguments.read("", grammar, (literal(spelling),))[0].options
    is_named = len(options) == 1 and options[0][0] not in ("setting", "other")
    return options[0][0] if is_named else spelling.lstrip("-") or spelling


def _names(key: str, option: str, text: str, grammar: Grammar) -> bool:
    """Whether a key stands for this option, in any of its spellings, or else for this word."""
    if key[0] == "-":
        return _option_name(key, grammar) == option
    return not option and fits(key, text)


def _new_words(key: str, new: str, old: str) -> list[str]:
    """With `"delete-*" = "describe-*"`, delete-table becomes describe-table."""
    head, _, tail = key.partition("*")
    return [word.replace("*", old[len(head) : len(old) - len(tail)]) for word in new.split()]


def _bundled(words: list[str], written: list[str]) -> list[str]:
    """What is left of `-rf` and `-fdx` is written as one word again."""
    letters = {"-" + letter for word in written if word[1:].isalpha() and word[2:] for letter in word[1:]}
    found: list[str] = []
    for word in words:
        if word in letters and word not in written and found and found[-1][:2] in letters:
            found[-1] += word[1]
        else:
            found.append(word)
    return found
