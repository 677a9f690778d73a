"""`test`, `[ ]` and `[[ ]]`: deciding what known values decide, and learning that a variable is not empty."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.expansion import calculate, expand_one, expand_pattern
from cmdguard._analysis.languages.bash.lookup import known_not_empty
from cmdguard._analysis.languages.bash.shell import Abort
from cmdguard._analysis.languages.bash.state import (
    ARGUMENTS,
    CWD,
    GIVEN,
    INHERITED,
    Binding,
    Outcome,
    State,
    merge,
)
from cmdguard._analysis.languages.bash.syntax import tree
from cmdguard._core.paths import absolute
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Several, Value, is_certain, literal, maybe_empty, shown
from cmdguard._core.wildcards import matches

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import World

_FILE_TESTS = ("-d", "-e", "-f", "-h", "-L", "-r", "-s", "-w", "-x")
_ORDERS = {"-eq": (0,), "-ne": (-1, 1), "-lt": (-1,), "-le": (-1, 0), "-gt": (1,), "-ge": (0, 1)}
_INFIX = ("=", "==", "!=", "-a", "-o", *_ORDERS)
_MAX_TERMS = 200


class _Term(NamedTuple):
    value: Value
    word: tree.Word | None = None  # Where a test of the value is a test of the word's variable.
    pattern: str | None = None

    @property
    def text(self) -> str | None:
        return shown(self.value) if is_certain(self.value) else None


def run_test(world: World, node: tree.Test) -> Outcome:
    if node.arithmetic:
        for word in node.words:
            calculate(world, expand_one(world, word))
        return world.finish()
    terms: list[_Term] = []
    for word in node.words:
        try:
            terms.append(_term(world, word, is_pattern=bool(terms) and terms[-1].text in ("=", "==", "!=")))
        except Abort:
            if not any(term.text in ("&&", "||") for term in terms):
                raise
            world.scope.exits.append(Outcome(None, world.state))
            return world.finish()  # The shell may never come to this word.
    if any(term.text == "=~" for term in terms):
        world.state = world.state.bind("BASH_REMATCH", Binding((world.unknown("$BASH_REMATCH"),), wide=True))
    return _evaluate(world, terms, "||", "&&")


def _term(world: World, word: tree.Word, is_pattern: bool) -> _Term:
    if not is_pattern:
        return _Term(expand_one(world, word), word)
    pattern = expand_pattern(world, word)
    return _Term(() if pattern == "" else world.unknown("pattern"), None, pattern)


def run_brackets(world: World, values: list[Value], words: tuple[tree.Word, ...]) -> Outcome:
    """An unquoted unknown may be any number of words, so it decides nothing."""
    if len(values) > 4 and _has_operand_bang(values):
        return world.finish()  # In a long test, bash takes it for the operator.
    if any(
        not isinstance(part, tree.Text | tree.Array) and not part.quoted for w in words for part in w.parts
    ):
        if all(map(is_certain, values)):
            return _evaluate(world, list(map(_Term, values)), "-o", "-a")
        if len(words) != len(values) or not _is_sound_if_empty(values):
            return world.finish()
        start = world.state
        ok, failed = _evaluate(world, list(map(_Term, values, words)), "-o", "-a")
        return Outcome(ok or start, failed or start)
    if any(isinstance(value, Several) for value in values):
        return world.finish()
    paired = words if len(words) == len(values) else (None,) * len(values)
    return _evaluate(world, list(map(_Term, values, paired)), "-o", "-a")


def _is_sound_if_empty(values: list[Value]) -> bool:
    """`[ -z $X ]` and `[ x$X = x ]` are. `[ -n $X ]` and `[ -d $X ]` are not: they hold for an empty X."""
    texts = [_Term(value).text for value in values]
    texts = texts[1:] if texts[0] == "!" else texts
    if len(texts) == 3:
        return texts[1] in ("=", "==", "!=") and bool(texts[2]) and not maybe_empty(values[-3])
    return texts in ([None], ["-z", None])


def _has_operand_bang(values: list[Value]) -> bool:
    texts = [_Term(value).text for value in values]
    return texts[-1] == "!" or any(text == "!" and texts[n + 1] in _INFIX for n, text in enumerate(texts))


def _evaluate(world: World, terms: list[_Term], either: str, both: str) -> Outcome:
    texts = [term.text for term in terms]
    if "(" in texts or len(terms) > _MAX_TERMS:
        return world.finish()
    for operator in (either, both):
        if operator in texts[1:-1] and not (len(terms) == 3 and texts[1] != operator):
            cut = texts.index(operator, 1)
            left = _evaluate(world, terms[:cut], either, both)
            start = left.failed if operator == either else left.ok
            if start is None:
                return left
            world.state = start
            right = _evaluate(world, terms[cut + 1 :], either, both)
            if operator == either:
                return Outcome(merge(left.ok, right.ok), right.failed)
            return Outcome(right.ok, merge(left.failed, right.failed))
    if texts[:1] == ["!"] and len(terms) > 1 and not (len(terms) == 3 and texts[1] in ("=", "==", "!=")):
        return _negated(_evaluate(world, terms[1:], either, both))
    if len(terms) == 1 or (len(terms) == 2 and texts[0] in ("-n", "-z")):
        outcome = _has_text(world, terms[-1])
        return _negated(outcome) if len(terms) == 2 and texts[0] == "-z" else outcome
    if len(terms) == 2 and texts[0] in _FILE_TESTS:
        there = _has_text(world, terms[1]).ok
        if (
            texts[0] in ("-d", "-e", "-f", "-s")
            and texts[1]
            and (path := absolute(world.cwd, terms[1].value))
        ):
            found = world.state.found
            if texts[0] == "-d":
                return Outcome(
                    there and there.restored([CWD], world.state).having(found.with_folder(path)), world.state
                )
            return Outcome(there, world.state.having(found.without(path)))
        return Outcome(there, world.state)
    if len(terms) == 3 and texts[1] in ("=", "==", "!="):
        outcome = _equals(world, terms[0], terms[2])
        return _negated(outcome) if texts[1] == "!=" else outcome
    if len(terms) == 3 and texts[1] == "=~" and terms[0].text is None and _needs_a_character(texts[2] or ""):
        return Outcome(_has_text(world, terms[0]).ok, world.state)
    if len(terms) == 3 and texts[1] in _ORDERS and all(_is_number(text) for text in texts[::2]):
        first, second = (int(text or 0) for text in texts[::2])
        return _decided(world, (first > second) - (first < second) in _ORDERS[texts[1] or ""])
    return world.finish()


def _is_number(text: str | None) -> bool:
    digits = (text or "").removeprefix("-")
    return digits.isascii() and digits.isdigit() and len(digits) < 18 and str(int(digits)) == digits


def _equals(world: World, left: _Term, right: _Term) -> Outcome:
    if not right.value:
        return _negated(_has_text(world, left))
    if left.text is not None and right.pattern is not None:
        return _decided(world, matches(right.pattern, left.text))
    if left.text is not None and right.text is not None:
        return _decided(world, left.text == right.text)
    if (rest := _unpadded(left, right.text or right.pattern or "")) is not None:
        return _negated(_has_text(world, rest))
    is_needed = right.text or (right.pattern and not matches(right.pattern, ""))
    return Outcome(_has_text(world, left).ok, world.state) if is_needed else world.finish()


def _unpadded(term: _Term, pad: str) -> _Term | None:
    """Of `x$NAME` or `${NAME}x`, which old scripts compare with `x`, the variable."""
    parts = [part for part in term.word.parts if part != ("", True)] if term.word and pad.isalnum() else []
    for end, rest in (0, slice(1, None)), (-1, slice(-1)):
        is_written = len(parts) == 2 and isinstance(parts[end], tree.Text) and parts[end][0] == pad
        if term.word and is_written and term.value[end][:2] == ("text", pad):
            return _Term(term.value[rest], term.word._replace(parts=tuple(parts[rest])))
    return None


def _needs_a_character(regex: str) -> bool:
    """As `^[0-9]+$` does. Only its first part is looked at."""
    rest = regex.removeprefix("^").replace(":]", ":")
    if rest[:1] == "[":
        rest = rest[2:].partition("]")[2]
    elif rest[:1].isalnum() or rest[:1] in (".", "/", "-"):
        rest = rest[1:]
    else:
        return False
    return "|" not in regex and not rest.startswith(("*", "?", "{0", "{,"))


def _has_text(world: World, term: _Term) -> Outcome:
    if not term.value or not maybe_empty(term.value):
        return _decided(world, bool(term.value))
    return Outcome(not_empty(world, term.word, term.value), world.state)


def not_empty(world: World, word: tree.Word | None, value: Value) -> State:
    """The state in which a word that is just `"$name"` or `"${name:-}"` is known not to be empty."""
    parts = [part for part in word.parts if part != ("", True)] if word else []
    part = parts[0] if len(parts) == 1 and value else None
    if (
        not isinstance(part, tree.Parameter)
        or part.prefix
        or part.flags
        or part.subscript
        or part.operator not in ("", "-", ":-")
    ):
        return world.state
    if part.name.isidentifier() and len(world.binding(part.name).items or ()) <= 1:
        return world.state.bind(part.name, known_not_empty(world.binding(part.name), value))
    arguments = world.binding(ARGUMENTS)
    if arguments is INHERITED and _is_number(part.name):
        given = dict.fromkeys((*(world.binding(GIVEN).items or ()), literal(f"${part.name}")))
        return world.state.bind(GIVEN, Binding(tuple(given)))
    if _is_number(part.name) and 0 < int(part.name) <= len(arguments.items or ()) and not arguments.wide:
        items = list(arguments.items or ())
        items[int(part.name) - 1] = known_not_empty(arguments, value).value
        return world.state.bind(ARGUMENTS, arguments._replace(items=tuple(items)))
    return world.state


def _decided(world: World, truth: bool) -> Outcome:
    return Outcome(world.state, None) if truth else Outcome(None, world.state)


def _negated(outcome: Outcome) -> Outcome:
    return Outcome(outcome.failed, outcome.ok)
