"""The one argument parser. It reads any program's words through that program's compiled grammar."""

from __future__ import annotations

from cmdguard._core.model import Command
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, after, is_wholly_unknown, known, known_prefix

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._analysis.programs.grammar import Grammar

_OFF = ("false", "0", "none")


class Arguments:
    """One reading of a call's words."""

    def __init__(self, name: str, grammar: Grammar) -> None:
        self.grammar = grammar  # That of the innermost subcommand.
        self.words = [name]
        self.options: list[tuple[str, Value]] = []
        self.operands: list[Value] = []
        self.separator: int | None = None  # How many operands came before `--`.
        self.doubtful = False  # An undeclared option stood before the subcommand or the wrapped command.
        self.levels = [grammar]

    def command(self) -> Command:
        words = (*self.words, *map(known, self.operands))
        return Command(words, tuple([(name, known(value)) for name, value in self.options]))

    def role(self, name: str) -> list[Value] | None:
        """The operands in a role: of `["sources...", "target"]`, all but the last, or the last."""
        roles = self.grammar.operands
        if name not in roles and name + "..." not in roles:
            return self.operands if name == "operands" else None
        many = next((n for n, role in enumerate(roles) if role.endswith("...")), len(roles))
        tail = max(len(self.operands) - len(roles[many + 1 :]), many)
        if name + "..." in roles:
            return self.operands[many:tail]
        index = roles.index(name)
        return self.operands[index if index < many else tail + index - many - 1 :][:1]


def read(name: str, grammar: Grammar, words: tuple[Value, ...]) -> list[Arguments]:
    """Where an undeclared option may or may not take the next word, there are two readings."""
    if grammar.style == "windows":
        return [_read_slashed(Arguments(name, grammar), words)]
    first = _read(Arguments(name, grammar), words, greedy=False)
    return [first, _read(Arguments(name, grammar), words, greedy=True)] if first.doubtful else [first]


def _read(found: Arguments, words: tuple[Value, ...], greedy: bool) -> Arguments:
    position = 0
    while position < len(words):
        word, grammar = words[position], found.grammar
        position += 1
        prefix = known_prefix(word)
        if found.separator is None and prefix.startswith("-") and (len(prefix) > 1 or len(word) > 1):
            if prefix == "--" and len(word) == 1:
                found.separator = len(found.operands)
                continue
            following = words[position] if position < len(words) else None
            position += _option(found, word, prefix, following, greedy)
            if found.options and found.options[-1][0] in grammar.final:
                break
        elif not found.operands and (name := grammar.aliases.get(known(word) or "")):
            found.grammar = grammar.subcommands[name]
            found.levels.append(found.grammar)
            found.words.append(name)
        else:
            if grammar.subcommands and not found.operands and words[position:] and is_wholly_unknown(word):
                found.doubtful = True  # In `kubectl $FLAGS delete`, it may hold options, or nothing.
                if greedy:
                    continue
            found.operands.append(word)
            if grammar.verbatim is not None and len(found.operands) > grammar.verbatim:
                break
    found.operands += words[position:]
    return found


def _read_slashed(found: Arguments, words: tuple[Value, ...]) -> Arguments:
    from cmdguard._analysis.programs.slashes import options_in
    from cmdguard._analysis.windows.environment import with_slashes

    rest = iter(words)
    for word in rest:
        if options := options_in(word, found.grammar):
            for name, kind, value in options:
                found.options.append((name, next(rest, ()) if kind == "option" and not value else value))
        elif not found.operands and (name := found.grammar.aliases.get((known(word) or "").lower(), "")):
            found.grammar = found.grammar.subcommands[name]
            found.levels.append(found.grammar)
            found.words.append(name)
        else:
            found.operands.append(with_slashes(word))
    return found


def _option(found: Arguments, word: Value, prefix: str, following: Value | None, greedy: bool) -> bool:
    """Record the option or bundle of options, and say whether it took the following word."""
    spellings, style = found.grammar.spellings, found.grammar.style
    spelling, equals, _ = prefix.partition("=")
    if not (prefix.startswith("--") or style == "go" or (len(spelling) > 2 and spelling in spellings)):
        for index in range(1, len(prefix)):
            name, kind = spellings.get("-" + prefix[index], (prefix[index], ""))
            rest = after(word, index + 1) if kind != "flag" else ()
            if not rest:
                if _record(found, name, kind, following, greedy):
                    return True
            elif kind:
                found.options.append((name, after(rest, 1) if known_prefix(rest)[:1] == "=" else rest))
                return False
            else:
                found.options.append((name, ()))
        return False

    bare = spelling.lstrip("-")
    entry = _lookup(spellings, spelling, style)
    if entry is None and bare.startswith("no-") and (negated := _lookup(spellings, "--" + bare[3:], style)):
        found.options = [option for option in found.options if option[0] != negated[0]]
        return False
    name, kind = entry or (bare, "")
    if not equals:
        return _record(found, name, kind, following, greedy)
    value = after(word, len(spelling) + 1)
    if kind == "flag" and (known(value) or "").lower() in _OFF:
        found.options = [option for option in found.options if option[0] != name]
    else:
        found.options.append((name, value))
    return False


def _lookup(spellings: Mapping[str, tuple[str, str]], spelling: str, style: str) -> tuple[str, str] | None:
    if spelling in spellings:
        return spellings[spelling]
    if style == "go":
        return spellings.get(spelling[1:]) or spellings.get("-" + spelling)
    if style == "gnu" and len(spelling) > 2:
        candidates = {entry for full, entry in spellings.items() if full.startswith(spelling)}
        return candidates.pop() if len(candidates) == 1 else None
    return None


def _record(found: Arguments, name: str, kind: str, following: Value | None, greedy: bool) -> bool:
    """An undeclared option leaves the next word as an operand, but a rule may still ask for it as a value."""
    takes = kind == "option"
    may_take = not kind and following is not None and not known_prefix(following).startswith("-")
    grammar = found.grammar
    has_subcommands = grammar.subcommands or not (grammar.effects or grammar.handler)
    if may_take and (grammar.verbatim is not None or (has_subcommands and not found.operands)):
        found.doubtful, takes = True, greedy
    if name == "h" and not kind and following is None:
        name = "help"  # With no value after it, an undeclared -h can hardly be anything else.
    found.options.append((name, following if following is not None and (takes or may_take) else ()))
    return takes
